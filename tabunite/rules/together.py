"""Cells that are filled together or empty together: the columns that describe a garage."""

from dataclasses import dataclass

import numpy as np

from tabunite.columns.base import Values
from tabunite.conditions import OneOf, Where
from tabunite.rules.base import Columns, Rule
from tabunite.rules.book import RuleBook
from tabunite.rules.chance import log_chance_apart, slips
from tabunite.rules.evidence import Evidence

TOGETHER = " are filled together"


@dataclass(frozen=True, kw_only=True)
class Together(Rule):
    derives = False
    ties_values = False

    @property
    def pieces(self) -> list[Rule]:
        return [Together(names=[self.names[0], name]) for name in self.names[1:]]

    def asks_emptiness(self, name: str) -> bool:
        return name in self.names

    def _empty(self, values: Values) -> np.ndarray:
        return np.isnan([values[name] for name in self.names])

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        empty = self._empty(values)
        return np.asarray(empty.any(axis=0) & ~empty.all(axis=0))

    def tested(self, values: Values, columns: Columns) -> np.ndarray:
        return np.asarray(~self._empty(values).all(axis=0))

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:
        """Where nothing was given and one cell has to stay empty, all do."""
        rows = self._empty(given).all(axis=0) & self._empty(values).any(axis=0)
        for name in self.names:
            values[name][rows] = np.nan

    def permits(self, where: Where, columns: Columns) -> bool:
        asked = [where[name] for name in self.names if name in where]
        may_be_empty = [isinstance(each, OneOf) and None in each.values for each in asked]
        return all(may_be_empty) or OneOf(frozenset([None])) not in asked

    def describe(self) -> str:
        return ", ".join(self.names) + TOGETHER


def find_together(evidence: Evidence, book: RuleBook) -> None:
    names, sample = evidence.gappy, evidence.sample
    if len(names) < 2:
        return
    empty = np.isnan([sample.values[name] for name in names]).astype(np.float32)
    only = empty @ (1 - empty).T
    is_alike = only + only.T <= 2 + 0.05 * np.minimum(empty.sum(axis=1), (1 - empty).sum(axis=1))
    left = set(range(len(names)))
    # The column that most others match exactly has no slip of its own, so it leads its group.
    for first in np.argsort(-(only + only.T == 0).sum(axis=1), kind="stable"):
        if first not in left:
            continue
        left.remove(first)
        others = [at for at in np.flatnonzero(is_alike[first]) if at in left]
        others = [at for at in others if _go_together(names[first], names[at], evidence, book)]
        if others:
            left -= set(others)
            book.add(Together(names=[names[at] for at in sorted([first, *others])]))


def _go_together(first: str, second: str, evidence: Evidence, book: RuleBook) -> bool:
    one, other = (np.isnan(evidence.values[name]) for name in (first, second))
    witnesses = evidence.witnesses(np.ones(len(one), bool))
    people, empty, filled = witnesses.sum(), (one & witnesses).sum(), (~other & witnesses).sum()
    return bool(
        log_chance_apart(people, empty, filled, (one & ~other & witnesses).sum()) < evidence.threshold
        and evidence.statistics.people_in(one != other) <= slips(min(empty, people - empty))
        and book.excuse(one != other)
    )
