"""The real rows of one level, while it is being fitted."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from tabunite.cells.structures import Structures
from tabunite.columns.base import Column, Values
from tabunite.privacy.statistics import Statistics
from tabunite.related.level import Level, Shape, Traits
from tabunite.related.memory import TICKS, before
from tabunite.related.rows import positions
from tabunite.related.sources import Source
from tabunite.rules.base import Rule
from tabunite.rules.evidence import Evidence
from tabunite.rules.order import Order
from tabunite.rules.together import Together
from tabunite.schema.table import Schema


@dataclass
class Study:
    """The real rows of one level, and what has been found about them so far."""

    source: Source
    shape: Shape
    rows: np.ndarray  # of the table
    owner: np.ndarray
    above: "Study | None"
    values: Values  # its own and the inherited
    columns: dict[str, Column]
    statistics: Statistics
    traits: Traits
    rules: list[Rule] = field(default_factory=list)
    users: list[str] = field(default_factory=list)  # the user's columns among the own and the inherited

    def carry(self, column: Column, cells: np.ndarray) -> None:
        self.columns[column.name], self.values[column.name] = column, cells
        self.traits.own.append(column.name)

    def inherit(self, name: str, there: str) -> None:
        assert self.above is not None
        self.traits.inherited[name], self.values[name] = there, self.above.values[there][self.owner]
        if there in self.above.columns:
            self.columns[name] = replace(self.above.columns[there], name=name, header=name)

    @property
    def schema(self) -> Schema:
        whole = self.source.table.schema
        structures = {
            name: each
            for name, each in whole.structures.by_name.items()
            if each.form_name in self.shape.cells or each.name in self.shape.cells
        }
        found = {"columns": dict(self.columns), "rules": self.rules, "structures": Structures(structures)}
        return replace(whole, rows=len(self.rows), **found)  # type: ignore[arg-type]

    @property
    def level(self) -> Level:
        return Level(self.shape, self.traits, self.schema.with_distinct_helpers())

    def evidence(self, names: Collection[str]) -> Evidence:
        values, columns = ({name: each[name] for name in names} for each in (self.values, self.columns))
        return replace(self.source.evidence, values=values, columns=columns, statistics=self.statistics)  # type: ignore[arg-type]

    def shown(self, names: Collection[str]) -> Values:
        """As a model could draw them, with the rows' ticks if there is a clock."""
        shown = {name: self.columns[name].as_shown(self.values[name]) for name in names}
        # A move is measured between the real numbers, and is itself cut off where too few people reach.
        shown |= {name: self.values[name] for name in self.traits.habits.moving if name in names}
        if self.traits.clock and (order := self.shape.order):
            shown[TICKS] = self.traits.clock.ticks(self.columns[order].as_shown(self.values[order]))
        return shown

    def turns(self) -> Iterator[np.ndarray]:
        """The first rows of all histories, then the second ones, and so on."""
        places = positions(self.owner)
        return iter(np.split(np.argsort(places, kind="stable"), np.bincount(places).cumsum()[:-1]))

    @property
    def counts(self) -> np.ndarray:
        return np.bincount(self.owner, minlength=len(self.above.rows) if self.above else 1)

    @property
    def bound(self) -> set[str]:
        """The columns whose values a total or a rule has a say in, other than that they rise row by row."""
        bound = {each.column for each in self.source.table.ties.totals}
        bound |= {name for each in self.traits.balances for name in each.names}
        for rule in self.rules:
            is_rising = isinstance(rule, Order) and rule.names[0] == before(rule.names[1])
            bound |= set() if is_rising or isinstance(rule, Together) else set(rule.names)
        return bound
