"""Each column as a few states, and a quick look at which states hardly ever meet.

All pairs of columns are screened by one matrix product, so that only a few are examined one by one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabunite.counting import count_codes
from tabunite.rules.book import RuleBook
from tabunite.rules.cells import Cells
from tabunite.rules.chance import log_chance_never
from tabunite.rules.evidence import Evidence
from tabunite.rules.lookup import Lookup
from tabunite.rules.together import Together

_FEW_NUMBERS = 31  # as many as a month has days
_FEW_LABELS = 300
_PILE = 0.01  # the share of rows from which zero, or an end of many values, is a state
_SCREENED_STATES = 2_400
_SCREENED_PRODUCTS = 4e9
_WORTH_A_LOOK = 7  # rows that independent columns would have put where next to none is
_NEAR_MISSES = (2, 3, 4)  # rows; a single one is as often a typo
_ACCIDENTS = 0.01  # the share of new rows that accidental gaps may bar
_FEWEST_ACCIDENTS = 2


@dataclass(frozen=True, eq=False)
class View:
    """A state for each of `values` and a last one for all others; or, without values, empty and filled."""

    name: str
    values: np.ndarray
    states: np.ndarray  # of each row; -1 for an empty cell among values

    @property
    def is_emptiness(self) -> bool:
        return not len(self.values)

    @property
    def size(self) -> int:
        return 2 if self.is_emptiness else len(self.values) + 1

    @cached_property
    def counts(self) -> np.ndarray:
        return count_codes(self.states, self.size)

    def cells(self, chosen: np.ndarray) -> Cells:
        """The test for the marked states, in its shortest form."""
        if self.is_emptiness:
            return Cells(negated=bool(chosen[1]))
        negated = bool(chosen[-1] if self.counts[-1] else 2 * chosen[:-1].sum() > len(self.values))
        return Cells(tuple(self.values[chosen[:-1] != negated].tolist()), negated=negated)


def views_of(evidence: Evidence, book: RuleBook) -> list[View]:
    sizes = {name: len(distinct) for name, (_, distinct) in evidence.coded.items()}
    lookups = [rule.names for rule in book.rules if isinstance(rule, Lookup)]
    twins = {result for key, result in lookups if sizes.get(key) == sizes.get(result)}
    views = [view for name in evidence.names if name not in twins and (view := _of_values(name, evidence))]
    led = {name for rule in book.rules if isinstance(rule, Together) for name in rule.names[1:]}
    return views + [
        View(name, np.array([]), (~np.isnan(evidence.values[name])).astype(np.int32))
        for name in evidence.gappy
        if name not in led
    ]


def _of_values(name: str, evidence: Evidence) -> View | None:
    codes, distinct = evidence.coded[name]
    counts = count_codes(codes)
    is_state = evidence.statistics.holders(codes, len(distinct)) >= evidence.statistics.least
    if name in evidence.numbers and len(distinct) > _FEW_NUMBERS:
        is_pile = (counts >= _PILE * counts.sum()) & (counts >= 5 * np.median(counts))
        is_pile &= np.isin(distinct, [0, distinct[0], distinct[-1]])
        is_state &= is_pile | np.isin(distinct, getattr(evidence.columns[name], "codes", ()))
    kept = np.sort(pd.Series(counts)[is_state].nlargest(_FEW_LABELS).index)
    state_of = np.r_[np.full(len(distinct), len(kept)), -1].astype(np.int32)
    state_of[kept] = np.arange(len(kept))
    states = state_of[codes]
    if evidence.statistics.people_in(states == len(kept)) < evidence.statistics.least:
        states[states == len(kept)] = -1  # too few to say anything about
    return View(name, distinct[kept], states) if len(kept) else None


@dataclass(frozen=True)
class Screen:
    """Some rows, with a column of ones and zeros for each of the views' commonest states."""

    rows: np.ndarray
    marks: np.ndarray
    starts: np.ndarray  # of each view's columns
    people_a_row: float

    @classmethod
    def of(cls, views: list[View], evidence: Evidence) -> "Screen":
        most = int(np.clip(_SCREENED_STATES // max(len(views), 1), 4, 40))
        sizes = [min(int(np.count_nonzero(view.counts)), most) for view in views]
        starts, width = np.cumsum([0, *sizes]), sum(sizes) + 10 * len(evidence.numbers)
        rows = evidence.shuffled[: int(np.clip(_SCREENED_PRODUCTS / max(width, 1) ** 2, 2_000, 30_000))]
        marks = np.zeros((len(rows), starts[-1]), np.float32)
        for view, start, size in zip(views, starts, sizes, strict=False):
            rank, states = np.argsort(np.argsort(-view.counts, kind="stable")), view.states[rows]
            marks[states >= 0, start + np.minimum(rank, size - 1)[states[states >= 0]]] = 1
        everybody = np.ones(len(evidence.shuffled), bool)
        return cls(rows, marks, starts[:-1], evidence.statistics.people_in(everybody) / len(everybody))

    def by_view(self, by_state: np.ndarray, axis: int) -> np.ndarray:
        return np.add.reduceat(by_state, self.starts, axis=axis)

    @cached_property
    def _tables(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For each two states: the rows with both, and of their views' table, with the first and in all."""
        counts = self.marks.T @ self.marks
        sizes = np.diff([*self.starts, len(counts)])
        margins = self.by_view(counts, 1)
        totals = np.maximum(self.by_view(margins, 0), 1).repeat(sizes, axis=0)
        return counts, margins.repeat(sizes, axis=1), totals.repeat(sizes, axis=1)

    def missing_pairs(self) -> np.ndarray:
        """For each two views, the rows that independence would put in their nearly empty cells."""
        counts, margins, totals = self._tables
        return self.by_view(self.by_view(missing(counts, margins / totals * margins.T), 0), 1)

    @cached_property
    def usual_log_chance(self) -> float:
        """How unlikely a gap must be, in this table, to be more than an accident of related columns.

        States that all but never meet are about as likely to meet 0 times as 2, 3 or 4 times. So those
        near misses count the accidents, each of which would bar about one in so many new rows.
        """
        if not len(self.starts):
            return 0.0
        counts, margins, totals = self._tables
        # For each state and view: the rows in all of its thin cells, and those that hold these cells' states.
        is_thin = counts <= max(_NEAR_MISSES)
        both, others = (self.by_view(each * is_thin, 1).astype(float) for each in (counts, margins.T))
        sizes = np.array([totals[:, self.starts], margins[:, self.starts], others]) - both
        chances = log_chance_never(*sizes[:, np.isin(both, _NEAR_MISSES)])
        borne = len(_NEAR_MISSES) * max(int(_ACCIDENTS * len(self.rows)), _FEWEST_ACCIDENTS)
        return float(np.sort(chances)[borne]) * self.people_a_row if len(chances) > borne else 0.0


def missing(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    return np.where(30 * counts <= expected, expected, 0)


def best_pairs(scores: np.ndarray, each: int) -> Iterator[tuple[int, int]]:
    """The cells that are among the `each` highest of their row and worth a look, the highest first."""
    columns = np.argsort(-scores, kind="stable")[:, :each]
    rows = np.broadcast_to(np.arange(len(scores))[:, None], columns.shape)
    for at in np.argsort(-scores[rows, columns], axis=None, kind="stable"):
        if scores[rows.flat[at], columns.flat[at]] >= _WORTH_A_LOOK:
            yield int(rows.flat[at]), int(columns.flat[at])
