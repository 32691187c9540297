"""Drawing the histories of one level: a position at a time, for all owners at once."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.numbers import NumberColumn
from tabunite.related.clock import Window
from tabunite.related.lessons import CELLS, STEP, recalled
from tabunite.related.level import UNTIL, Level, row_of, summary
from tabunite.related.memory import TICKS
from tabunite.related.rows import Rows, following, join, select
from tabunite.related.stages import Blind, Stage
from tabunite.related.table import recomputed
from tabunite.rowhash import hash_rows
from tabunite.rules.base import number_column
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.mending import mend

_ROUNDS, _PLAIN_ROUNDS = 6, 2  # after the plain ones, rows are mended and a history may start at another time
_CHEAP_ROWS = 256  # a call of a network for this many rows costs little more than for one
_MOST_TRIES = 16


class UsedKeys:
    """The unique keys that a level's rows have taken so far. A key with an empty cell is nobody's."""

    def __init__(self, keys: list[list[str]]) -> None:
        self._used: list[tuple[list[str], set[int]]] = [(names, set()) for names in keys]

    def are_free(self, values: Values, rows: int) -> np.ndarray:
        free = np.ones(rows, bool)
        for names, used in self._used:
            hashes = hash_rows([values[name] for name in names]).tolist()
            free &= ~np.fromiter(map(used.__contains__, hashes), bool, rows)
        return free

    def take(self, values: Values, rows: np.ndarray) -> np.ndarray:
        """Those of these rows, which are free, that also differ from each other."""
        keyed = []
        for names, _ in self._used:
            cells = [values[name][rows] for name in names]
            keyed.append((hash_rows(cells), ~np.isnan(cells).any(axis=0)))
        repeats = [pd.Index(hashes).duplicated() & is_full for hashes, is_full in keyed]
        is_kept = ~np.any([np.zeros(len(rows), bool), *repeats], axis=0)
        for (_, used), (hashes, is_full) in zip(self._used, keyed, strict=True):
            used.update(hashes[is_kept & is_full].tolist())
        return rows[is_kept]


@dataclass
class Walk:
    level: Level
    stages: Mapping[str, Stage]
    guard: CopyGuard | None
    rng: np.random.Generator

    def histories(self, owners: Values, size: int) -> Rows:
        """A row for which nothing valid can be drawn is left out, so every rule and key holds in the rest."""
        level = self.level
        self._lineage = level.lineage(owners)
        self._memory = memory = level.memory(self._lineage, self._counts(size))
        self._used = UsedKeys(level.shape.unique)
        parts = [({name: np.zeros(0) for name in [*level.schema.columns, *self._lineage]}, np.zeros(0, int))]
        followed, failures = (
            [*level.traits.habits.followed, *level.traits.earlier, TICKS],
            np.zeros(size, int),
        )
        while len(at := np.flatnonzero(memory.left > 0)):
            # An owner whose row was not valid tries again while the others go on to their next one.
            values, found = self._attempt(at, failures[at])
            memory.record(found, {name: values[name] for name in followed})
            parts.append((values, found))
            failures[at] += 1
            failures[found] = 0
            # Those that are stuck have run out of time or of keys, or their owner's cells permit no row.
            memory.left[failures >= _ROUNDS] = 0
        owner = np.concatenate([found for _, found in parts])
        order = np.argsort(owner, kind="stable")
        values = select(join([values for values, _ in parts]), order)
        for name in level.traits.habits.moving:
            column = number_column(level.schema.columns, name)
            inside = _shifted_inside(values[name], owner[order], column)
            values[name] = (
                column.precision.snap(inside) if name in level.traits.earlier else column.snap(inside)
            )
        if level.shape.stretch and level.shape.order:
            values[UNTIL] = following(values[level.shape.order], owner[order])
        return Rows(values | {row_of(level.name): np.arange(len(owner), dtype=float)}, owner[order])

    def _counts(self, size: int) -> np.ndarray:
        rate, most = self.level.traits.rate, self.level.shape.most
        if rate is None:
            counts = np.nan_to_num(self._lineage[summary(self.level.name, "rows")])
        else:
            counts = np.diff(np.floor(rate * np.arange(size + 1) + self.rng.random())).clip(0, most or np.inf)
        return np.ceil(counts / self.level.shape.stretch[1]) if self.level.shape.stretch else counts

    def _attempt(self, at: np.ndarray, failures: np.ndarray) -> tuple[Values, np.ndarray]:
        """A valid row for as many of these owners as get one, and those owners."""
        tries = np.maximum(np.minimum(4**failures, _MOST_TRIES), min(_CHEAP_ROWS // len(at), 8))
        asked = np.repeat(at, tries)
        values, valid = self._propose(asked, np.repeat(failures >= _PLAIN_ROUNDS, tries))
        valid &= self._used.are_free(values, len(asked))
        if self.guard:
            valid &= ~self.guard.copied(values)
        rows = np.flatnonzero(valid)
        rows = self._used.take(values, rows[np.unique(asked[rows], return_index=True)[1]])
        return select(values, rows), asked[rows]

    def _propose(self, at: np.ndarray, is_forced: np.ndarray) -> tuple[Values, np.ndarray]:
        level, memory, schema = self.level, self._memory, self.level.schema
        given = level.given(self._lineage, memory, at)
        window = level.window(given, memory, at) if level.traits.clock else None
        known = level.modelled(given) | level.features(memory, at, window)
        step, valid = self._step(at, known, given, window, is_forced)
        given |= step | {name: np.zeros(len(at)) for name in level.traits.early}
        for rule in schema.rules:
            if rule.derives and rule.names[-1] in level.traits.early:
                rule.apply(given, schema.columns)
        bases = memory.bases(at, step[TICKS])
        if CELLS in self.stages:
            known |= level.modelled({name: given[name] for name in level.settled})
            table = self.stages[CELLS].draw(known | level.timed(memory, at, step[TICKS]), len(at), self.rng)
            table = table.assign(**{name: table[name] + each for name, each in bases.items()})
        elif level.traits.is_tiny:
            table = Blind(schema).sample(len(at), int(self.rng.integers(2**31)))
        else:
            table = pd.DataFrame(index=range(len(at)))
        values = schema.from_modelled(table, given)
        for name in bases:  # it may pass an end for now, where it would otherwise stall
            values[name] = number_column(schema.columns, name).precision.snap(table[name].to_numpy())
        for name, cells in memory.shared(at, step[TICKS]).items():
            values[name] = np.where(np.isnan(cells) | is_forced, values[name], cells)
        is_sound = self._obeys(values := self._balanced(values | given, at), is_forced)
        if (is_forced & ~is_sound).any():
            # Sound rows lend their cells, and stay as they are.
            mend(schema, mended := dict(values), self.rng, fixed=given)
            values = {
                name: np.where(is_forced & ~is_sound, mended[name], each) for name, each in values.items()
            }
            is_sound = self._obeys(values := self._balanced(values, at), is_forced)
        return values, valid & is_sound

    def _balanced(self, values: Values, at: np.ndarray) -> Values:
        schema, balances = self.level.schema, self.level.traits.balances
        for balance in balances:
            values = values | {
                balance.column: balance.compute(values, schema.columns, self._memory.done[at] == 0)
            }
        return recomputed(values, schema.rules, schema) if balances else values

    def _step(
        self,
        at: np.ndarray,
        known: dict[str, Any],
        given: Values,
        window: Window | None,
        is_forced: np.ndarray,
    ) -> tuple[Values, np.ndarray]:
        level, memory, clock, order = (
            self.level,
            self._memory,
            self.level.traits.clock,
            self.level.shape.order,
        )
        stage, columns = self.stages.get(STEP), level.schema.columns
        is_first = memory.done[at] == 0
        is_needed = level.traits.habits.recalled or not is_first.all()
        table = stage.draw(known, len(at), self.rng) if stage and is_needed else pd.DataFrame()
        step, valid = {TICKS: np.full(len(at), np.nan)}, np.ones(len(at), bool)
        if clock and window and order:
            ticks, valid = clock.from_modelled(table, window, self.rng)
            if (is_lost := is_forced & ~valid).any():  # the model's steps keep leaving the window
                by_chance, fits = clock.from_modelled(pd.DataFrame(), window, self.rng)
                ticks, valid = np.where(is_lost, by_chance, ticks), valid | (is_lost & fits)
            if (start := given.get(summary(level.name, "start"))) is not None:
                is_planned = is_first & ~is_forced & clock.fits(start := clock.ticks(start), window)
                ticks, valid = np.where(is_planned, start, ticks), valid | is_planned
            stays_empty = ~is_first & np.isnan(window.before)
            step[order] = clock.values(np.where(stays_empty, np.nan, ticks), columns[order])
            step[TICKS], valid = clock.ticks(step[order]), valid | stays_empty
        for name in level.traits.habits.recalled:
            step[name], is_held = memory.from_recalled(name, at, table[recalled(name)], self.rng)
            valid &= is_held
        return step, valid

    def _obeys(self, values: Values, is_forced: np.ndarray) -> np.ndarray:
        schema, valid = self.level.schema, np.ones(len(is_forced), bool)
        for name in set(self.level.traits.own) - set(self.level.traits.habits.moving):
            column, cells = schema.columns[name], values[name]
            # A running number, such as a sum so far, may have to pass the top of its range.
            may_pass = is_forced & (cells > getattr(column, "high", 0)) & (name in self.level.traits.earlier)
            valid &= column.allows(cells) | may_pass
        for rule in schema.rules:
            valid &= ~rule.broken(values, schema.columns)
        return valid & schema.structures.allows(values, schema.columns) if values else valid


def _shifted_inside(cells: np.ndarray, owner: np.ndarray, column: NumberColumn) -> np.ndarray:
    """A history that has wandered out of the column's range is moved back as a whole."""
    by_owner = pd.Series(cells).groupby(owner)
    below, above = column.low - by_owner.transform("min"), by_owner.transform("max") - column.high
    return cells + (below.clip(lower=0) - above.clip(lower=0)).to_numpy()
