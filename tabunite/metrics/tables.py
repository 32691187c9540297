"""The common form in which every score sees the tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from tabunite.metrics.results import NotScorableError
from tabunite.rowhash import hash_rows

MISSING = 0  # the code of an empty cell


@dataclass(frozen=True, eq=False)
class AlignedColumn:
    """Numbers and dates are floats (dates in days, NaN when missing); all else is codes into `labels`."""

    name: str
    kind: str
    labels: np.ndarray | None = None  # shared by all the tables, in sorted order; labels[MISSING] is ""
    label_numbers: np.ndarray | None = None  # the labels' values, when every real label is a number

    @property
    def numeric(self) -> bool:
        return self.labels is None

    @property
    def label_count(self) -> int:
        return 0 if self.labels is None else len(self.labels)


@dataclass(frozen=True)
class Rows:
    """One array a column, so that a large frame's numbers are used in place."""

    values: dict[str, np.ndarray]

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def __getitem__(self, column: AlignedColumn) -> np.ndarray:
        return self.values[column.name]

    def take(self, index: np.ndarray | slice) -> "Rows":
        return Rows({name: values[index] for name, values in self.values.items()})

    def sample(self, limit: int, rng: np.random.Generator) -> "Rows":
        return self if len(self) <= limit else self.take(choose(len(self), limit, rng))

    def shuffled(self, rng: np.random.Generator) -> "Rows":
        return Rows({name: rng.permutation(values) for name, values in self.values.items()})

    def hashes(self, columns: Iterable[AlignedColumn]) -> np.ndarray:
        return hash_rows([self[column] for column in columns])


@dataclass(frozen=True)
class Tables:
    columns: list[AlignedColumn]  # those that are scored
    train: Rows
    synthetic: Rows
    holdout: Rows | None
    private: list[AlignedColumn] = field(default_factory=list)  # only searched for real values
    left_out: dict[str, str] = field(default_factory=dict)  # column name: why it is not scored
    target: AlignedColumn | None = None
    target_scale: str = "plain"
    no_holdout: str = "needs real holdout rows that the generator never saw"

    def require_holdout(self) -> Rows:
        if self.holdout is None:
            raise NotScorableError(self.no_holdout)
        return self.holdout

    def row_limit(self, cells: int) -> int:
        return cells // len(self.columns)


def choose(count: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """At most `limit` of `count` positions, in order."""
    return np.arange(count) if count <= limit else np.sort(rng.choice(count, limit, replace=False))


def finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def is_missing(column: AlignedColumn, values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if column.numeric else values == MISSING


def label_counts(column: AlignedColumn, rows: Rows) -> np.ndarray:
    return np.bincount(rows[column], minlength=column.label_count)
