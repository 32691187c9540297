"""The real rows as the search for rules sees them."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from math import log

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.fakes.column import FakeColumn
from tabunite.privacy.statistics import Statistics
from tabunite.rowhash import hash_rows
from tabunite.rules.base import Columns, Rule

MOST_COLUMNS = 200  # searched; the pairs grow with the square
_FALSE_ALARM = 1e-6  # the chance that a table of independent columns yields a rule of one sort
_SCREENED_ROWS = 2_000


@dataclass(frozen=True)
class Evidence:
    """A search may read `values`, but what it keeps in a rule must come from `statistics`."""

    values: Values
    columns: Columns
    statistics: Statistics
    public: Collection[str] = ()  # columns whose rare labels are kept

    @cached_property
    def names(self) -> list[str]:
        """The columns that are searched."""
        return [name for name in self.columns if self._varies(name)][:MOST_COLUMNS]

    @cached_property
    def numbers(self) -> list[str]:
        return [name for name in self.names if isinstance(self.columns[name], NumberColumn)]

    @cached_property
    def coded(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each column, every row's index among the sorted distinct values, and those."""
        return {name: pd.factorize(self.values[name], sort=True) for name in self.names}

    @property
    def threshold(self) -> float:
        """A rule is found if independent columns would obey it with a log chance below this."""
        return log(_FALSE_ALARM / len(self.names) ** 2)

    def witnesses(self, rows: np.ndarray) -> np.ndarray:
        """One of the marked rows for each person, since a person's other rows are no new evidence."""
        people = self.statistics.people
        if people is None:
            return rows
        marked = self._shuffled[rows[self._shuffled]]
        chosen = np.full(people.max() + 1, -1)
        chosen[people[marked]] = marked
        return np.bincount(chosen + 1, minlength=len(rows) + 1)[1:] > 0

    @cached_property
    def _shuffled(self) -> np.ndarray:
        """The rows in no order: a person's first row is seldom a typical one."""
        return np.random.default_rng(0).permutation(len(next(iter(self.values.values()))))

    def unrepeated(self, names: list[str]) -> np.ndarray:
        """The rows that do not repeat, in these columns, an earlier row of the same person."""
        people, cells = self.statistics.people, [self.values[name] for name in names]
        if people is None:
            return np.ones(len(cells[0]), bool)
        return ~pd.Index(hash_rows([people.astype(float), *cells])).duplicated()

    def statistics_of(self, names: list[str]) -> Statistics:
        return self.statistics.exact() if set(names) <= set(self.public) else self.statistics

    def bars_a_public_label(self, rule: Rule) -> bool:
        """A list of what enough people hold would keep a rare label from coming out, however public it is."""
        rows = np.all([self.columns[name].allows(self.values[name]) for name in rule.names], axis=0)
        return not set(rule.names).isdisjoint(self.public) and bool(
            rule.broken(self.values, self.columns)[rows].any()
        )

    def screened(self, names: list[str]) -> np.ndarray:
        """Some rows to look at first, since nearly every candidate rule fails on these."""
        stride = max(1, len(self.values[names[0]]) // _SCREENED_ROWS)
        return np.column_stack([self.values[name][::stride] for name in names])

    def _varies(self, name: str) -> bool:
        column = self.columns[name]
        if isinstance(column, NumberColumn):
            return column.low < column.high and not np.isinf(self.values[name]).any()
        return (
            isinstance(column, LabelColumn) and not isinstance(column, FakeColumn) and len(column.labels) > 1
        )
