"""The real rows as the search for rules sees them."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import log

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Condition
from tabunite.counting import count_codes
from tabunite.fakes.column import FakeColumn
from tabunite.privacy.statistics import Statistics
from tabunite.rowhash import hash_rows
from tabunite.rules.base import Columns, Rule, number_column
from tabunite.rules.wanted import parse_condition, text_format_of
from tabunite.text.formats import TextFormat

MOST_COLUMNS = 200  # searched; the pairs grow with the square
_FALSE_ALARM = 1e-6  # the chance that a table of independent columns yields a rule of one sort
_SCREENED_ROWS = 2_000
_SAMPLED_ROWS = 10_000
_LARGEST = 1e30


@dataclass(frozen=True)
class Evidence:
    """A search may read `values`, but what it keeps in a rule must come from `statistics`."""

    values: Values
    columns: Columns
    statistics: Statistics
    public: Collection[str] = ()  # columns whose rare labels are kept
    text_formats: Mapping[str, TextFormat] = field(default_factory=dict)  # in which declared values are read
    formed: Collection[str] = ()  # parts of structured cells, which their cell's form leaves empty

    @cached_property
    def names(self) -> list[str]:
        """The columns that are searched."""
        return [name for name in self.columns if self._varies(name)][:MOST_COLUMNS]

    @cached_property
    def numbers(self) -> list[str]:
        return [name for name in self.names if isinstance(self.columns[name], NumberColumn)]

    @cached_property
    def moderate(self) -> list[str]:
        """The numbers that are of a size to do arithmetic with."""
        columns = [number_column(self.columns, name) for name in self.numbers]
        return [
            each.name
            for each in columns
            if not each.origin and 1 / _LARGEST < max(-each.low, each.high) < _LARGEST
        ]

    @cached_property
    def gappy(self) -> list[str]:
        """The columns, of any kind, in which it is searched whether a cell is empty."""
        return [name for name in self.columns if self._has_gaps(name)][:MOST_COLUMNS]

    @cached_property
    def ordinary(self) -> Values:
        """The values without their special codes."""
        return {name: column.without_codes(self.values[name]) for name, column in self.columns.items()}

    @cached_property
    def lumpiness(self) -> dict[str, float]:
        """For each number, the chance that two rows tie."""
        counts = {name: count_codes(self.coded[name][0]) for name in self.numbers}
        return {name: float(((each / each.sum()) ** 2).sum()) for name, each in counts.items()}

    @cached_property
    def coded(self) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """For each column, every row's index among the sorted distinct values, and those."""
        return {name: pd.factorize(self.values[name], sort=True) for name in self.names}

    @property
    def threshold(self) -> float:
        """A rule is found if independent columns would obey it with a log chance below this."""
        return log(_FALSE_ALARM / max(len(self.names), len(self.gappy), 2) ** 2)

    def witnesses(self, rows: np.ndarray) -> np.ndarray:
        """One of the marked rows for each person, since a person's other rows are no new evidence."""
        people = self.statistics.people
        if people is None:
            return rows
        marked = self.shuffled[rows[self.shuffled]]
        chosen = np.full(people.max() + 1, -1)
        chosen[people[marked]] = marked
        return count_codes(chosen, len(rows)) > 0

    @cached_property
    def shuffled(self) -> np.ndarray:
        """The rows in no order: a person's first row is seldom a typical one."""
        return np.random.default_rng(0).permutation(len(next(iter(self.values.values()))))

    @cached_property
    def sample(self) -> "Evidence":
        """Some of the rows, to look at first. Nothing is kept from these."""
        rows = self.shuffled[:_SAMPLED_ROWS]
        return replace(self, values={name: cells[rows] for name, cells in self.values.items()})

    def probe(self, names: list[str]) -> Values:
        """A few rows in which each of these columns holds an ordinary number."""
        cells = [self.sample.ordinary[name] for name in names]
        rows = np.flatnonzero(~np.isnan(sum(cells)))[:_SCREENED_ROWS]
        return {name: each[rows] for name, each in zip(names, cells, strict=True)}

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

    @cached_property
    def name_pattern(self) -> str:
        """Column names may hold spaces and operators, so they are matched first, the longest first."""
        return "|".join(
            rf"(?<!\w){re.escape(name)}(?!\w)" for name in sorted(self.columns, key=len, reverse=True)
        )

    def condition(self, name: str, wanted: str) -> Condition:
        column = self.columns[name]
        return parse_condition(column, text_format_of(column, self.text_formats), wanted)

    def screened(self, names: list[str], ordinary: bool = False) -> np.ndarray:
        """Some rows to look at first, since nearly every candidate rule fails on these."""
        values = self.sample.ordinary if ordinary else self.sample.values
        return np.column_stack([values[name][:_SCREENED_ROWS] for name in names])

    def _has_gaps(self, name: str) -> bool:
        column = self.columns[name]
        if (
            type(column) is LabelColumn
            and column.withheld >= self.statistics.least
            and not column.has_placeholder
        ):
            return False  # its rare labels come out as empty cells
        return (
            column.has_missing
            and name not in self.formed
            and 0 < np.isnan(self.values[name]).sum() < len(self.values[name])
        )

    def _varies(self, name: str) -> bool:
        column = self.columns[name]
        if isinstance(column, NumberColumn):
            return column.low < column.high and not np.isinf(self.values[name]).any()
        return (
            isinstance(column, LabelColumn) and not isinstance(column, FakeColumn) and len(column.labels) > 1
        )
