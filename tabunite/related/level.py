"""All that is kept about one level of the forest, besides its networks.

A *level* is a table, or a part of one: the baskets that a table of items implies, or its series.
"""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from tabunite.bundle import Bundle, revive
from tabunite.columns.base import Values
from tabunite.columns.datetimes import DAY
from tabunite.columns.dtypes import OriginalDtype
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.related.balances import Balance
from tabunite.related.clock import Clock, Window
from tabunite.related.habits import Habits
from tabunite.related.memory import TICKS, Memory, before
from tabunite.rules.base import Rule
from tabunite.rules.order import Order
from tabunite.schema.table import Schema

PERSON = "(person)"  # among real rows' values: whose each is
UNTIL = "(until)"  # among a stretch's values, and those of its rows: when the next stretch begins


def summary(level: str, what: str) -> str:
    """The name of a column in which an owner sums up its history at that level."""
    return f"({level}: {what})"


def helper_column(name: str, low: float = -np.inf, high: float = np.inf) -> NumberColumn:
    """A number that is no column of the user's."""
    return NumberColumn(kind=Kind.number, low=low, high=high, **_as_helper(name))


def helper_labels(name: str, size: int) -> LabelColumn:
    return LabelColumn(kind=Kind.category, labels=list(map(str, range(size))), **_as_helper(name))


def _as_helper(name: str) -> dict[str, Any]:
    return {
        "name": name,
        "header": name,
        "reason": "",
        "original": OriginalDtype("object"),
        "has_missing": False,
    }


def row_of(level: str) -> str:
    """Among a row's values: which row of that level it is, or lies under."""
    return f"(row of {level})"


@dataclass(frozen=True)
class Shape:
    """Where a level stands, and what its keys demand."""

    name: str  # a table's lowest level has the table's name
    table: str
    parent: str | None
    cells: list[str]  # the table's columns that differ from one of these rows to the next
    order: str | None = None
    ranks: list[float] = field(default_factory=list)  # as in `Clock`
    unique: list[list[str]] = field(default_factory=list)  # names among a row's values
    most: int | None = None  # rows in one history, where the keys say so
    # In a level of stretches: the level whose long histories they cut up, and how many of its rows each has.
    stretch: tuple[str, int] | None = None


@dataclass(frozen=True)
class Traits:
    """What fitting found."""

    own: list[str]  # the schema's columns that are drawn: the cells, and the summaries of the levels below
    inherited: dict[str, str] = field(default_factory=dict)  # each given column's name in the level above
    earlier: list[str] = field(default_factory=list)  # own columns whose value a row before is in a rule
    early: list[str] = field(default_factory=list)  # those that follow from the time and the given columns
    balances: list[Balance] = field(default_factory=list)
    clock: Clock | None = None
    habits: Habits = field(default_factory=Habits)
    rate: float | None = None  # rows an owner, where the owners are too few to carry a count each
    quantiles: list[float] = field(default_factory=list)  # of the count that a top row carries
    is_tiny: bool = False  # its rows are too few people's to train on


@dataclass(frozen=True)
class Level:
    shape: Shape
    traits: Traits
    schema: Schema  # of its own columns and the given ones, with the rules among all of them

    @property
    def name(self) -> str:
        return self.shape.name

    @cached_property
    def settled(self) -> list[str]:
        """The own columns that are known once the step is taken, before the rest of the row is drawn."""
        order = [self.shape.order] if self.shape.order and self.traits.clock else []
        return [*order, *self.traits.habits.recalled, *self.traits.early]

    def lineage(self, owners: Values) -> Values:
        """What the owners hand down, under the names that it has here."""
        return {name: owners[above] for name, above in self.traits.inherited.items()}

    def memory(self, lineage: Values, counts: np.ndarray) -> Memory:
        names = {each.name: summary(self.name, each.name) for each in self.traits.habits.planned}
        plans = {tally: lineage[name] for tally, name in names.items() if name in lineage}
        return Memory(self.traits.habits, self.schema.columns, counts, plans)

    def given(self, lineage: Values, memory: Memory, at: np.ndarray) -> Values:
        """The values that are known before the next row of each of these owners is."""
        inherited = {name: cells[at] for name, cells in lineage.items()}
        if self.shape.stretch:
            below, size = self.shape.stretch
            total = inherited.get(summary(self.name, "rows"), size * (memory.done[at] + memory.left[at]))
            inherited[summary(below, "rows")] = np.minimum(total - size * memory.done[at], size) * 1.0
        return inherited | {before(name): memory.previous(name, at) for name in self.traits.earlier}

    def window(self, given: Values, memory: Memory, at: np.ndarray) -> Window:
        """When the next row may be. A rule such as `birth <= visit` narrows that."""
        clock, order = self.traits.clock, self.shape.order
        assert clock is not None
        floor, ceiling = (np.full(len(at), end, float) for end in clock.ends)
        if UNTIL in given:
            ceiling = np.fmin(ceiling, clock.ticks(given[UNTIL]) - clock.least_gap)
        for rule in self.schema.rules:
            if type(rule) is Order and order in rule.names and not clock.ranks and not clock.is_monthly:
                low, high = rule.names
                if low in given:
                    earliest = given[low] // DAY * DAY if rule.by_day else given[low]
                    floor = np.fmax(floor, self.schema.columns[low].without_codes(earliest))
                if high in given:
                    latest = self.schema.columns[high].without_codes(given[high])
                    ceiling = np.fmin(ceiling, latest + (DAY - clock.unit) * rule.by_day)
        earlier, left, gap = memory.previous(TICKS, at), memory.left[at] * 1.0, clock.least_gap
        # Room is kept for the rows that follow, as far as there is any.
        ceiling = np.clip(ceiling - (left - 1) * gap, np.fmax(floor, earlier + gap), ceiling)
        return Window(earlier, floor, ceiling, left)

    def features(self, memory: Memory, at: np.ndarray, window: Window | None) -> dict[str, Any]:
        """Modelled columns about a history so far, from which its next step is drawn."""
        features, clock = memory.features(at), self.traits.clock
        if clock and window:
            features |= clock.features(window, memory.needed("gap", at)) | {"(ticks before)": window.before}
        return features

    def timed(self, memory: Memory, at: np.ndarray, ticks: np.ndarray) -> dict[str, Any]:
        """Those that can be added once the step is known."""
        return memory.expectations(at, ticks) | {"(gap)": ticks - memory.previous(TICKS, at)}

    def modelled(self, values: Values) -> dict[str, Any]:
        """The modelled form of some of its columns."""
        found: dict[str, Any] = {}
        for name in (name for name in self.schema.columns if name in values):
            found |= self.schema.as_modelled(name, self.schema.own_columns(name, values[name]))
        return found

    @property
    def crossing(self) -> list[Rule]:
        """The rules that tie a row to its ancestors, or to the row before it."""
        return [rule for rule in self.proper_rules if not set(rule.names) <= set(self.traits.own)]

    @property
    def proper_rules(self) -> list[Rule]:
        """Without those about the summaries that it carries, which are no part of the output."""
        summaries = set(self.traits.own) - set(self.shape.cells)
        return [rule for rule in self.schema.rules if summaries.isdisjoint(rule.names)]

    def to_bundle(self) -> Bundle:
        found = {"shape": asdict(self.shape), "traits": asdict(self.traits)}
        return Bundle(found | {"schema": self.schema.to_bundle().meta})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        shape, traits = revive(Shape, bundle.meta["shape"]), revive(Traits, bundle.meta["traits"])
        return cls(shape, traits, Schema.from_bundle(bundle.part("schema")))
