"""Two numbers that are often exactly equal, and else in no order: a garage is as old as its house.

A model that draws each by itself only comes close. So it learns whether they are equal, and one is copied.
"""

from dataclasses import dataclass

import numpy as np

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.conditions import Where
from tabunite.rules.base import Columns
from tabunite.rules.book import RuleBook
from tabunite.rules.evidence import Evidence
from tabunite.rules.order import Order

_MANY_VALUES = 31  # fewer are learned one by one
_OFTEN = 0.15  # of the rows
_BEYOND_CHANCE = 4  # times as often as two values drawn apart would tie
_FEWEST = 30  # people


@dataclass(frozen=True, kw_only=True)
class Ties(Order):
    """No row breaks it."""

    marks_ties: bool = True

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        return np.zeros(len(values[self.names[0]]), bool)

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:
        pass

    def permits(self, where: Where, columns: Columns) -> bool:
        return True

    def describe(self) -> str:
        return f"{self.names[1]} often equals {self.names[0]}"


def find_ties(evidence: Evidence, book: RuleBook) -> None:
    names = [
        name
        for name in evidence.moderate
        if len(evidence.coded[name][1]) > _MANY_VALUES
        and not isinstance(evidence.columns[name], DatetimeColumn)
    ]
    if len(names) < 2:
        return
    cells = evidence.screened(names, ordinary=True)
    cells[cells == 0] = np.nan
    shares = np.triu([(column[:, None] == cells).mean(axis=0) for column in cells.T], 1)
    for first, second in sorted(np.argwhere(shares >= _OFTEN), key=lambda at: -shares[at[0], at[1]]):
        pair = [names[first], names[second]]
        by_chance = (cells[:, first] == np.roll(cells[:, second], 1)).mean()
        is_equal = evidence.ordinary[pair[0]] == evidence.ordinary[pair[1]]
        is_evident = shares[first, second] > _BEYOND_CHANCE * by_chance
        if is_evident and evidence.statistics.people_in(is_equal) >= _FEWEST and not book.ties(pair):
            ways = Ties(names=pair), Ties(names=pair[::-1])
            book.add(max(ways, key=book.can_derive))
