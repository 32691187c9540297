"""A column as a few named groups, none of which fewer than five real people are in."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, is_missing, label_counts
from tabunite.personal.mentions import mask
from tabunite.privacy.policy import SAFE
from tabunite.report.axes import spelled

EMPTY = "(empty)"
_FEWEST_TO_CUT = 4 * SAFE.least_people


def shown_labels(column: AlignedColumn, train: Rows, most: int) -> np.ndarray:
    """The codes of the commonest labels that enough people hold, and that name nobody."""
    assert column.labels is not None
    counts = label_counts(column, train)
    held = np.flatnonzero(train.holders(train[column], column.label_count) >= SAFE.least_people)
    held = held[held != MISSING]
    plain = held[np.array(mask(column.labels[held]), object) == column.labels[held]]
    return plain[np.argsort(-counts[plain], kind="stable")[:most]]


@dataclass(frozen=True)
class Levels:
    column: AlignedColumn
    names: list[str]
    edges: np.ndarray  # of a number's ranges
    numbers: np.ndarray  # the level of each label or range, or -1

    @classmethod
    def of(cls, column: AlignedColumn, train: Rows, most: int = 8) -> "Levels":
        """Its commonest labels, or the quarters of its numbers, and its empty cells."""
        edges = np.empty(0)
        if column.labels is not None:
            names = [EMPTY, *map(str, column.labels[1:])]
            wanted = [*shown_labels(column, train, most), MISSING]
        else:
            edges = _quartiles(column, train)
            texts = [spelled(column, edge) for edge in edges]
            middle = (f"over {low}, up to {high}" for low, high in pairwise(texts))
            names = [EMPTY, f"up to {texts[0]}", *middle, f"over {texts[-1]}"] if texts else [EMPTY, "filled"]
            wanted = [*range(1, len(names)), MISSING]
        holders = train.holders(_cells(column, edges, train), len(names))
        kept = [each for each in wanted if holders[each] >= SAFE.least_people]
        numbers = np.full(len(names), -1)
        numbers[kept] = range(len(kept))
        return cls(column, [names[each] for each in kept], edges, numbers)

    def codes(self, rows: Rows) -> np.ndarray:
        """Each row's level, or -1."""
        return self.numbers[_cells(self.column, self.edges, rows)]


def _cells(column: AlignedColumn, edges: np.ndarray, rows: Rows) -> np.ndarray:
    values = rows[column]
    if not column.numeric:
        return values.astype(np.intp)
    return np.where(is_missing(column, values), MISSING, 1 + np.searchsorted(edges, values))


def _quartiles(column: AlignedColumn, train: Rows) -> np.ndarray:
    """Rounded, and of one row a person, so that none is somebody's own value."""
    filled = Rows({column.name: train[column]}, train.people).take(np.isfinite(train[column]))
    if filled.headcount < _FEWEST_TO_CUT:
        return np.empty(0)
    values = filled.one_each(np.random.default_rng(0))[column]
    low, *quartiles, high = np.quantile(values, [0.1, 0.25, 0.5, 0.75, 0.9], method="lower")
    step = 10 ** np.floor(np.log10((high - low or abs(high) or 1) / 5))
    if (values == values.round()).all():
        step = max(step, 1)
    return np.unique((np.array(quartiles) / step).round() * step)
