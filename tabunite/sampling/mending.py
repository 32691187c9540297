"""Mending rows that break a rule without bending any column.

Redrawing a broken row, or overwriting its cell, makes rarer whatever rules are about. So a broken row
exchanges the cell with another row, and each column keeps the values that it was drawn with. The columns are
settled one after another, each against those before it, so that mending one rule never breaks another.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import product

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.conditions import Where
from tabunite.rules.base import Columns, Rule
from tabunite.schema.table import Schema

_ROUNDS = 30
_COPIES = 8
_PROPOSALS = 2_000  # tried in a round at the least, which costs little more than one
_SLOW = 0.98  # a way of mending is given up once a round leaves this share of the broken rows


@dataclass(frozen=True, kw_only=True)
class _Allowed(Rule):
    """A computed value must lie in its column's range."""

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        return ~columns[self.names[0]].allows(values[self.names[0]])

    def permits(self, where: Where, columns: Columns) -> bool:
        return True

    def describe(self) -> str:
        return f"{self.names[0]} is in range"


def mend(schema: Schema, values: Values, rng: np.random.Generator, fixed: Collection[str] = ()) -> None:
    """Rows for which no other row has a fitting cell stay broken. No cell of a `fixed` column moves."""
    sources = {rule.names[-1]: rule.names[:-1] for rule in schema.rules if rule.derives}
    written = dict.fromkeys(name for rule in schema.rules for name in rule.writes)
    checks = [
        *(piece for rule in schema.rules for piece in rule.pieces),
        *(_Allowed(names=[each]) for each in written),
    ]
    cells = {name: column.copy() for name, column in values.items()}
    cells |= {rule.gap_name: rule.gaps(values, schema.columns) for rule in schema.gaps}
    alive = np.ones(len(next(iter(values.values()))), bool)
    settled: list[Rule] = []
    for name, due in _in_order(checks, sources):
        broken = [rule.broken(cells, schema.columns) & alive for rule in due]
        needy = np.flatnonzero(np.any(broken, axis=0))
        # If the column's own cell cannot mend a row, that of another column in the broken rules may.
        others = (other for rule, rows in zip(due, broken, strict=True) if rows.any() for other in rule.names)
        movable = (each for each in _with_sources([name, *others], sources) if each not in fixed)
        movers = [_Mover(each, schema, settled, due, cells, rng) for each in movable]
        # The ways that bend the least come first.
        for way, mover in product((_Mover.exchange, _Mover.copy_common, _Mover.copy_any), movers):
            if len(needy):
                needy = way(mover, needy, alive)
        alive[needy] = False
        settled += due
    values |= {name: cells[name] for name in values}


def _in_order(checks: list[Rule], sources: dict[str, list[str]]) -> Iterator[tuple[str, list[Rule]]]:
    """Each column with the rules that it completes. Next comes the one most tied to those before it."""
    waiting, by_name = [set(rule.names) for rule in checks], defaultdict(list)
    for at, rule in enumerate(checks):
        for name in dict.fromkeys(rule.names):
            by_name[name].append(at)
    terms = {name for each in sources.values() for name in each}
    ties = dict.fromkeys(by_name, 0)
    while ties:
        ready = [name for name in ties if ties.keys().isdisjoint(sources.get(name, ()))]
        name = max(ready, key=lambda each: (each in sources, ties[each], each in terms))
        del ties[name]
        for at in by_name[name]:
            waiting[at].remove(name)
            for other in waiting[at]:
                ties[other] += 1
        if due := [checks[at] for at in by_name[name] if not waiting[at]]:
            yield name, due


def _repeat(mend_some: Callable[[np.ndarray], np.ndarray], needy: np.ndarray) -> np.ndarray:
    for _ in range(_ROUNDS):
        before = len(needy)
        needy = np.setdiff1d(needy, mend_some(needy), assume_unique=True) if before else needy
        if len(needy) >= _SLOW * before:
            break
    return needy


def _with_sources(names: list[str], sources: dict[str, list[str]]) -> list[str]:
    found = list(dict.fromkeys(names))
    for name in found:
        found += [each for each in sources.get(name, ()) if each not in found]
    return found


@dataclass(frozen=True)
class _Mover:
    """Moves the cells of one column between rows, and recomputes what follows from them."""

    name: str
    schema: Schema
    settled: list[Rule]
    due: list[Rule]  # which the needy rows break
    cells: Values
    rng: np.random.Generator

    @cached_property
    def _moved(self) -> list[str]:
        """With its gap from another column; and the form of a structured cell, with the parts that it has."""
        structures, names = self.schema.structures, [self.name]
        if any(each.form_name == self.name for each in structures):
            names = [
                name for name in self.schema.columns if structures.owner(name) is structures.owner(self.name)
            ]
        return [*names, *(rule.gap_name for rule in self.schema.gaps if rule.names[1] in names)]

    @cached_property
    def _effects(self) -> tuple[list[Rule], set[str]]:
        """The rules to apply again, and the columns that may change."""
        steps, changed = [], set(self._moved)
        for rule in self.schema.rules:
            if rule.writes and not changed.isdisjoint(rule.names):
                steps.append(rule)
                changed.update(rule.writes)
        return steps, changed

    @cached_property
    def _earlier(self) -> list[Rule]:
        return [rule for rule in self.settled if not self._effects[1].isdisjoint(rule.names)]

    @cached_property
    def _read(self) -> set[str]:
        names = {
            name for rule in (*self._effects[0], *self._earlier, *self.due) for name in rule.names
        } | self._effects[1]
        return names | {rule.gap_name for rule in self.schema.gaps if rule.names[1] in names}

    def exchange(self, needy: np.ndarray, alive: np.ndarray) -> np.ndarray:
        """Like the other ways, it returns the rows that are still needy."""
        needy = _repeat(self._among_needy, needy)
        return _repeat(lambda rows: self._with_sound_rows(rows, alive), needy)

    def copy_common(self, needy: np.ndarray, alive: np.ndarray) -> np.ndarray:
        """A rare value may fit only because too little is known of it, so these tries are few."""
        givers = self.rng.choice(np.flatnonzero(alive), _COPIES * len(needy))
        return np.setdiff1d(needy, self._copy(needy, givers), assume_unique=True)

    def copy_any(self, needy: np.ndarray, alive: np.ndarray) -> np.ndarray:
        one_each = np.flatnonzero(~pd.Index(self.cells[self.name]).duplicated())
        return _repeat(
            lambda rows: self._copy(rows, self.rng.choice(one_each, max(4 * len(rows), _PROPOSALS))), needy
        )

    def _among_needy(self, needy: np.ndarray) -> np.ndarray:
        """Two broken rows often have just what the other lacks, and then no sound row is touched."""
        pairs = self.rng.permutation(needy)[: len(needy) // 2 * 2].reshape(2, -1)
        takers = pairs.ravel()
        trial = self._trial(takers, pairs[::-1].ravel())
        is_harmless, sound = self._is_harmless(takers, trial), self._obey(self.due, trial)
        kept = np.tile(is_harmless.reshape(2, -1).all(axis=0) & sound.reshape(2, -1).any(axis=0), 2)
        self._keep(takers, trial, kept)
        return takers[kept & sound]

    def _with_sound_rows(self, needy: np.ndarray, alive: np.ndarray) -> np.ndarray:
        others = np.setdiff1d(np.flatnonzero(alive), needy, assume_unique=True)
        partners = self.rng.choice(others, min(len(others), max(3 * len(needy), _PROPOSALS)), replace=False)
        takers = np.resize(self.rng.permutation(needy), len(partners))
        trial, sound = self._try(takers, partners)
        returned, is_sound_too = self._try(partners[sound], takers[sound])
        # The nearest value that fits does the least harm to all else that the two cells went with.
        changes = np.abs(self.cells[self.name][takers] - self.cells[self.name][partners])[sound]
        fits = np.flatnonzero(is_sound_too)[np.argsort(changes[is_sound_too], kind="stable")]
        fits = fits[np.unique(takers[sound][fits], return_index=True)[1]]
        self._keep(takers, trial, np.flatnonzero(sound)[fits])
        self._keep(partners[sound], returned, fits)
        return takers[sound][fits]

    def _copy(self, needy: np.ndarray, givers: np.ndarray) -> np.ndarray:
        takers = np.resize(needy, len(givers))
        trial, sound = self._try(takers, givers)
        fits = np.flatnonzero(sound)
        fits = fits[np.unique(takers[fits], return_index=True)[1]]
        self._keep(takers, trial, fits)
        return takers[fits]

    def _try(self, takers: np.ndarray, givers: np.ndarray) -> tuple[Values, np.ndarray]:
        trial = self._trial(takers, givers)
        return trial, self._is_harmless(takers, trial) & self._obey(self.due, trial)

    def _is_harmless(self, takers: np.ndarray, trial: Values) -> np.ndarray:
        """An empty cell breaks no rule about values, but it is no way to mend one."""
        harmless = self._obey(self._earlier, trial)
        if not any(rule.asks_emptiness(self.name) for rule in self.due):
            harmless &= np.isnan(trial[self.name]) == np.isnan(self.cells[self.name][takers])
        return harmless

    def _trial(self, takers: np.ndarray, givers: np.ndarray) -> Values:
        """The takers' rows with the givers' cells."""
        trial = {name: self.cells[name][givers if name in self._moved else takers] for name in self._read}
        for rule in self._effects[0]:
            rule.apply(trial, self.schema.columns)
        return trial

    def _obey(self, rules: list[Rule], trial: Values) -> np.ndarray:
        sound = np.ones(len(trial[self.name]), bool)
        for rule in rules:
            sound &= ~rule.broken(trial, self.schema.columns)
        return sound

    def _keep(self, rows: np.ndarray, trial: Values, chosen: np.ndarray) -> None:
        for name in self._effects[1]:
            self.cells[name][rows[chosen]] = trial[name][chosen]
