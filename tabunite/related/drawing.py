"""Drawing whole families: top rows, then everything under them, again where that copies a real family."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from tabunite.columns.base import Values
from tabunite.conditions import Where
from tabunite.errors import TabUniteError
from tabunite.models.base import Generator
from tabunite.related.guard import Guard
from tabunite.related.lessons import CELLS
from tabunite.related.level import Level, row_of, summary
from tabunite.related.links.absent import PRESENT, STATE
from tabunite.related.plan import Plan
from tabunite.related.quotas import within_quotas
from tabunite.related.rows import Rows, join, select
from tabunite.related.stages import Blind, Stage
from tabunite.related.table import recomputed
from tabunite.related.totals import Total
from tabunite.related.walking import UsedKeys, Walk
from tabunite.rules.base import meets, number_column
from tabunite.sampling.drawing import RowDrawer
from tabunite.sampling.mending import mend

_REDRAWS = 8
_FEWEST_FOR_QUOTAS, _MOST_SPARES = 100, 5_000
_DRAWS_A_KEY = 20  # a grid of keys that is full takes about the logarithm of its size


@dataclass(frozen=True)
class FamilyDrawer:
    plan: Plan
    stages: Mapping[str, Mapping[str, Stage]]
    guard: Guard | None
    rng: np.random.Generator

    def families(self, top: str, rows: int, groups: list[Where], meets_quotas: bool = False) -> Rows:
        """`groups` are the conditions of equal shares of the top rows."""
        level = self.plan.levels[top]
        used, sizes = UsedKeys(level.shape.unique), np.bincount(np.arange(rows) % len(groups))
        parts = [self._top_rows(level, int(count), x, used) for count, x in zip(sizes, groups, strict=False)]
        values = join(parts)
        counted = [each for each in self.plan.children(top) if each.traits.quantiles]
        if counted and meets_quotas and rows >= _FEWEST_FOR_QUOTAS and not level.shape.unique:
            values = join([values, self._top_rows(level, min(rows // 2, _MOST_SPARES), groups[0], used)])
            counts = [values[each.traits.inherited[summary(each.name, "rows")]] for each in counted]
            quantiles = [each.traits.quantiles for each in counted]
            values = select(values, within_quotas(counts, quantiles, rows, self.rng))
        size = len(next(iter(values.values()))) if values else rows
        values = select(values, self.rng.permutation(size)) if len(parts) > 1 else values
        values[row_of(top)] = np.arange(size, dtype=float)
        of_all = {name: each for name, each in groups[0].items() if each == groups[-1][name]}
        return self._complete(level, Rows(values, np.zeros(size, np.int64)), of_all)

    def _top_rows(self, level: Level, rows: int, where: Where, used: UsedKeys) -> Values:
        if not level.schema.columns:
            return {}
        stage = self.stages[level.name].get(CELLS)
        generator = stage.generator if stage else cast(Generator, Blind(level.schema))
        guard = self.guard.levels[level.name].rows if self.guard else None
        drawer, missing = RowDrawer(level.schema, generator, self.rng, guard=guard), rows
        parts: list[Values] = []
        for _ in range(_DRAWS_A_KEY):
            values = drawer.take(size := max(rows, 256) if parts else rows, where)
            fresh = np.flatnonzero(used.are_free(values, size) & ~self._is_hollow(level, values))
            fresh = UsedKeys(level.shape.unique).take(values, fresh)[:missing]
            parts.append(select(values, used.take(values, fresh)))
            if not (missing := missing - len(fresh)):
                break
        # The outermost keys of a full grid are cut off like any extreme, so it comes out a little smaller.
        if missing > 0.1 * rows + 2 * level.schema.policy.least_people:
            raise TabUniteError(
                f"table {level.name!r} has keys for only about {rows - missing:,} rows: ask for fewer"
            )
        return join(parts)

    def _is_hollow(self, level: Level, values: Values) -> np.ndarray | np.bool_:
        """Rows that should be there, but leave a cell empty as only the stand-ins for missing owners do."""
        labels = getattr(level.schema.columns.get(STATE), "labels", [])
        if PRESENT not in labels:
            return np.False_
        filled = [name for name in self.plan.links.tables[level.name].filled or () if name in values]
        empty = [
            np.isnan(values[name]) for name in filled if getattr(level.schema.columns[name], "labels", True)
        ]
        return (values[STATE] == labels.index(PRESENT)) & np.any(empty, axis=0)

    def _complete(self, level: Level, rows: Rows, where: Where) -> Rows:
        """With all the rows under them, and their totals."""
        if not self.plan.children(level.name):
            return rows
        drawn = self._with_descendants(level, rows)
        for _ in range(_REDRAWS):
            if not len(
                again := np.flatnonzero(self._is_copy(level, drawn) | self._is_broken(level, drawn, where))
            ):
                return drawn
            drawn = drawn.replacing(again, self._with_descendants(level, rows.take(again)))
        return self._last_resort(level, drawn, where)

    def _with_descendants(self, level: Level, rows: Rows) -> Rows:
        children = self.plan.children(level.name)
        # Those that make up a total come first, so that the others see the true one.
        for child in sorted(children, key=lambda child: not self._totals(level, child)):
            guard = self.guard.levels[child.name].rows if self.guard else None
            histories = Walk(child, self.stages[child.name], guard, self.rng).histories(
                rows.values, len(rows)
            )
            rows = replace(rows, below=rows.below | {child.name: self._complete(child, histories, {})})
            rows = self._with_totals(level, rows, child)
        return rows

    def _totals(self, level: Level, child: Level) -> list[Total]:
        totals = self.plan.tables[level.name].ties.totals if level.name in self.plan.tables else []
        return [each for each in totals if self.plan.path(level.name, each.table)[0] is child]

    def _with_totals(self, level: Level, rows: Rows, child: Level) -> Rows:
        values, totals = dict(rows.values), self._totals(level, child)
        for total in totals:
            column, below = (
                number_column(level.schema.columns, total.column),
                self.plan.gather(rows, level.name, total.table),
            )
            values[total.column] = total.apply(values[total.column], column, *below)
        return replace(rows, values=recomputed(values, level.schema.rules, level.schema)) if totals else rows

    def _is_copy(self, level: Level, rows: Rows) -> np.ndarray:
        return self.guard.copied(level.name, rows) if self.guard else np.zeros(len(rows), bool)

    def _is_broken(self, level: Level, rows: Rows, where: Where) -> np.ndarray:
        """Whether its totals make a row break a rule, or miss a condition."""
        broken = np.zeros(len(rows), bool)
        if level.name in self.plan.tables and self.plan.tables[level.name].ties.totals:
            for rule in level.proper_rules:
                broken |= rule.broken(rows.values, level.schema.columns)
            for name, condition in where.items():
                broken |= ~meets(rows.values[name], condition)
        return broken

    def _last_resort(self, level: Level, rows: Rows, where: Where) -> Rows:
        """A lasting copy loses its descendants. A row that its totals still break is mended, or goes."""
        rows = rows.without_descendants(self._is_copy(level, rows))
        for child in self.plan.children(level.name):
            rows = self._with_totals(level, rows, child)
        if not (broken := self._is_broken(level, rows, where)).any():
            return rows
        below = (each for each in self.plan.levels.values() if self.plan.path(level.name, each.name))
        bound = {name for each in below for rule in each.crossing for name in rule.names}
        totals = {each.column for each in self.plan.tables[level.name].ties.totals}
        keyed = {name for key in level.shape.unique for name in key}
        free = {name for name in level.shape.cells if f"{level.name}.{name}" not in bound}
        free -= {*totals, *keyed, *where, *level.settled, *level.traits.earlier}
        mend(
            replace(level.schema, rules=level.proper_rules),
            values := dict(rows.values),
            self.rng,
            fixed=values.keys() - free,
        )
        rows = replace(rows, values=values)
        broken = self._is_broken(level, rows, where)
        return rows.take(np.flatnonzero(~broken))
