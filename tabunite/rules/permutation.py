"""Columns that never repeat each other: ranks given to options, a first and a second choice."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations
from math import log

import numpy as np

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.labels import LabelColumn
from tabunite.conditions import OneOf, Where
from tabunite.rules.base import Columns, Rule, jitter, number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.chance import slips
from tabunite.rules.evidence import Evidence

ALL_DIFFER = " all differ"
_MOST_RANKS = 50
_PROBE_ROWS = 500


@dataclass(frozen=True, kw_only=True)
class Permutation(Rule):
    ranks: list[float] = field(default_factory=list)  # if a full row of numbers always holds just these

    derives = False

    @property
    def writes(self) -> list[str]:
        return self.names if self.ranks else []

    @property
    def pieces(self) -> list[Rule]:
        return [Permutation(names=list(pair)) for pair in combinations(self.names, 2)]

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        return (np.diff(np.sort(_comparable(self.names, values, columns))) == 0).any(axis=1)

    def tested(self, values: Values, columns: Columns) -> np.ndarray:
        return (~np.isnan(_comparable(self.names, values, columns))).sum(axis=1) > 1

    def apply(self, values: Values, columns: Columns) -> None:
        """The ranks go to the columns in the order of their drawn values, which moves each the least."""
        if self.ranks:
            drawn = _comparable(self.names, values, columns)
            order = np.lexsort((jitter(drawn), drawn))
            ranked = np.take(self.ranks, order.argsort(axis=1))
            for at, name in enumerate(self.names):
                values[name] = np.where(np.isnan(drawn).any(axis=1), values[name], ranked[:, at])

    def options(self, name: str, columns: Columns) -> list[float]:
        if isinstance(column := columns[name], LabelColumn):
            return list(map(float, range(len(column.labels))))
        numbers = number_column(columns, name)
        return self.ranks or numbers.snap(np.linspace(numbers.low, numbers.high, _MOST_RANKS)).tolist()

    def permits(self, where: Where, columns: Columns) -> bool:
        def only(name: str) -> np.ndarray:
            asked = where.get(name)
            is_fixed = isinstance(asked, OneOf) and len(asked.values) == 1
            return np.array(list(asked.values) if is_fixed else [None], float)  # type: ignore[union-attr]

        return not self.broken({name: only(name) for name in self.names}, columns)[0]

    def describe(self) -> str:
        return ", ".join(self.names) + ALL_DIFFER


def _comparable(names: list[str], values: Values, columns: Columns) -> np.ndarray:
    """A column for each name, in which one label has one number. Rare labels and codes equal nothing."""
    numbers: dict[str, int] = {}
    cells = []
    for name in names:
        if isinstance(column := columns[name], LabelColumn):
            labels = column.labels[: len(column.labels) - column.has_placeholder]
            known = [*(numbers.setdefault(label, len(numbers)) for label in labels), np.nan]
            cells.append(np.take(known, np.fmin(values[name], len(labels)).astype(int)))
        else:
            cells.append(column.without_codes(values[name]))
    return np.column_stack(cells)


def make_permutation(names: list[str], evidence: Evidence) -> Permutation:
    if not set(names) <= set(evidence.numbers):
        return Permutation(names=names)
    rows = np.sort(_comparable(names, evidence.values, evidence.columns))
    sets, counts = evidence.statistics.combinations(list(rows.T))
    is_full = len(sets) == 1 and counts[0] >= 0.8 * (~np.isnan(rows).any(axis=1)).sum() and len(names) > 2
    return Permutation(names=names, ranks=sets[0].tolist() if is_full else [])


def find_permutations(evidence: Evidence, book: RuleBook) -> None:
    ranked = [
        name
        for name in evidence.numbers
        if len(evidence.coded[name][1]) <= _MOST_RANKS
        and not isinstance(evidence.columns[name], DatetimeColumn)
    ]
    for names in (ranked, [name for name in evidence.names if name not in evidence.numbers]):
        names = [name for name in names if len(evidence.coded[name][1]) > 2]
        for group in _groups(names, evidence) if len(names) > 1 else ():
            rule = make_permutation(group, evidence)
            if book.excuse(rule.broken(evidence.values, evidence.columns)):
                book.add(rule)


def _groups(names: list[str], evidence: Evidence) -> Iterator[list[str]]:
    cells = _comparable(names, evidence.values, evidence.columns)
    probe = _comparable(names, evidence.sample.values, evidence.columns)[:_PROBE_ROWS]
    seldom_equal = np.array([(probe == column[:, None]).sum(axis=0) <= 4 for column in probe.T])
    # Columns that merely lie one below the other are in an order, not a permutation.
    crossing = np.array([(probe < column[:, None]).sum(axis=0) > 4 for column in probe.T])
    kept = [set(np.unique(column[~np.isnan(column)])) for column in probe.T]
    are_alike = np.array([[2 * len(one & other) >= len(one | other) for other in kept] for one in kept])
    candidates, left = seldom_equal & crossing & crossing.T & are_alike, set(range(len(names)))
    for first in range(len(names)):
        group = [first]
        for other in np.flatnonzero(candidates[first]).tolist() if first in left else ():
            if other in left and candidates[other, group].all():
                group += [other] if _log_chance(cells[:, [first, other]], evidence) < 0 else []
        # The pairs of a group hang together, so each column is judged against all of those before it.
        if len(group) > 1 and _log_chance(cells[:, group], evidence) < evidence.threshold:
            left -= set(group)
            yield [names[at] for at in group]


def _log_chance(cells: np.ndarray, evidence: Evidence) -> float:
    """That no column would repeat one before it, if they were independent; certainty if too many do."""
    repeats = (np.diff(np.sort(cells)) == 0).any(axis=1)
    seen = cells[evidence.witnesses(~repeats)]
    distinct, codes = np.unique(seen, return_inverse=True)
    codes, expected = codes.reshape(seen.shape), 0.0
    for at in range(1, seen.shape[1]):
        filled = ~np.isnan(seen[:, at])
        shares = np.bincount(codes[filled, at], minlength=len(distinct)) / max(filled.sum(), 1)
        expected += shares[codes[filled, :at]].sum()
    broken = evidence.statistics.people_in(repeats)
    return broken * log(len(cells)) - expected if broken <= slips(expected) else 0.0
