"""The common form in which every score sees the tables."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from tabunite.metrics.results import NotScorableError
from tabunite.privacy.people import count_holders, fixed_columns
from tabunite.rowhash import hash_rows

MISSING = 0  # the code of an empty cell
NO_HOLDOUT = "needs real holdout rows that the generator never saw"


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
    people: np.ndarray | None = None  # whose each row is, numbered across the tables; None: nobody recurs

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def __getitem__(self, column: AlignedColumn) -> np.ndarray:
        return self.values[column.name]

    def take(self, index: np.ndarray | slice) -> "Rows":
        people = None if self.people is None else self.people[index]
        return Rows({name: values[index] for name, values in self.values.items()}, people)

    def sample(self, limit: int, rng: np.random.Generator) -> "Rows":
        return self if len(self) <= limit else self.take(choose(len(self), limit, rng))

    def shuffled(self, rng: np.random.Generator) -> "Rows":
        return Rows({name: rng.permutation(values) for name, values in self.values.items()})

    def hashes(self, columns: Iterable[AlignedColumn]) -> np.ndarray:
        return hash_rows([self[column] for column in columns])

    @property
    def whose(self) -> np.ndarray:
        return np.arange(len(self)) if self.people is None else self.people

    @cached_property
    def headcount(self) -> int:
        return len(self) if self.people is None else len(pd.unique(self.people))

    def one_each(self, rng: np.random.Generator) -> "Rows":
        """A random row of each person."""
        if self.people is None:
            return self
        order = rng.permutation(len(self))
        return self.take(np.sort(order[np.unique(self.people[order], return_index=True)[1]]))

    def holders(self, codes: np.ndarray, count: int) -> np.ndarray:
        """How many people hold each of `count` codes, given the code of every row."""
        return count_holders(codes, count, self.people)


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
    no_holdout: str = NO_HOLDOUT
    extra: list[AlignedColumn] = field(default_factory=list)  # filled in the synthetic table alone
    missing: list[str] = field(default_factory=list)  # real columns that the synthetic table lacks
    person: str = ""  # who counts as one, in words, if people recur

    @cached_property
    def outsiders(self) -> Rows | None:
        """The holdout rows of people who have no training row."""
        if self.holdout is None or self.holdout.people is None:
            return self.holdout
        outside = np.flatnonzero(~np.isin(self.holdout.people, self.train.whose))
        return self.holdout.take(outside) if len(outside) else None

    @cached_property
    def views(self) -> list[list[AlignedColumn]]:
        """What a person is known by: whole rows and, if people recur, the cells that are fixed for them."""
        if self.train.headcount == len(self.train):
            return [self.columns]
        names = fixed_columns({column.name: self.train[column] for column in self.columns}, self.train.whose)
        fixed = [column for column in self.columns if column.name in names]
        return [self.columns, fixed] if 1 < len(fixed) < len(self.columns) else [self.columns]

    def require_outsiders(self) -> Rows:
        self.require_holdout()
        if self.outsiders is None:
            raise NotScorableError("everyone in the holdout has rows in the real table too")
        return self.outsiders

    def require_holdout(self) -> Rows:
        if self.holdout is None:
            raise NotScorableError(self.no_holdout)
        return self.holdout

    def people_in(self, rows: int) -> float:
        """How many people this many rows stand for, in a standard error."""
        return max(rows * self.train.headcount / len(self.train), 1)

    def row_limit(self, cells: int) -> int:
        return cells // len(self.columns)


def choose(count: int, limit: int, rng: np.random.Generator) -> np.ndarray:
    """At most `limit` of `count` positions, in order."""
    return np.arange(count) if count <= limit else np.sort(rng.choice(count, limit, replace=False))


def stack(first: Rows, second: Rows) -> Rows:
    values = {name: np.concatenate([cells, second.values[name]]) for name, cells in first.values.items()}
    if first.people is None or second.people is None:
        return Rows(values)
    return Rows(values, np.concatenate([first.people, second.people]))


def finite(values: np.ndarray) -> np.ndarray:
    return values[np.isfinite(values)]


def is_missing(column: AlignedColumn, values: np.ndarray) -> np.ndarray:
    return np.isnan(values) if column.numeric else values == MISSING


def label_counts(column: AlignedColumn, rows: Rows) -> np.ndarray:
    return np.bincount(rows[column], minlength=column.label_count)
