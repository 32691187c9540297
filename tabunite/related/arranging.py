"""Cutting a real table into levels, and putting each level's rows in order.

A table may imply levels above its own rows: the cells that are fixed for an owner, and either *batches*,
which share an id as a basket's items do, or *series*, such as a store's departments by week.
"""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.kinds import Kind
from tabunite.columns.numbers import NumberColumn
from tabunite.fakes.column import FakeColumn
from tabunite.keys import Reference
from tabunite.related.level import Shape, row_of, summary
from tabunite.related.rows import positions
from tabunite.related.sources import Source
from tabunite.rules.arithmetic import SPARE_ROWS
from tabunite.schema.keys.matching import combined, factorized

_NEARLY_ALL = 0.995
_ROWS_A_BATCH, _ROWS_A_SERIES = 1.2, 3
_LONG = 400  # rows in a history, each of which would cost a call of the networks
_DENSE = 0.25  # the share of a column's values that a typical history holds, from which they are ranked


@dataclass(frozen=True)
class Arranged:
    shape: Shape
    rows: np.ndarray  # for each of the level's rows, the table's row that stands for it
    owner: np.ndarray


@dataclass(frozen=True)
class _Grouping:
    what: str
    codes: np.ndarray  # for each of the table's rows
    keys: list[str]  # the columns that tell one owner's groups apart


def arrange(source: Source, reference: Reference | None, owner: np.ndarray) -> list[Arranged]:
    """`owner` is each row's place among the arranged rows of the table above. The lowest level comes last."""
    cutter = _Cutter(source, reference)
    found, parent = [], reference.table if reference else None
    left, scopes = (
        list(source.values),
        {frozenset(reference.columns): row_of(reference.table)} if reference else {},
    )
    order = cutter.order if reference else None
    when = cutter.sort_keys(order)
    for grouping in cutter.groupings(owner, order) if reference else ():
        groups = pd.factorize(combined([owner, grouping.codes]))[0]
        cells = cutter.fixed_within(groups, left, grouping.keys)
        if not cells or (order in cells and not grouping.keys):
            continue
        name, left = f"{source.name} ({grouping.what})", [each for each in left if each not in cells]
        shape = Shape(name, source.name, parent, cells, most=None if grouping.keys else 1)
        firsts = np.unique(groups, return_index=True)[1]
        sort_keys = pd.Series(when).groupby(groups).min().to_numpy()
        if grouping.what == "batches":
            start = summary(source.name, "start")
            shape = replace(shape, order=order if order in cells else cutter.clocked(order) and start)
            scopes[frozenset(grouping.keys)] = row_of(name)
        elif grouping.keys:
            shape = replace(shape, unique=[[row_of(str(parent)), *grouping.keys]])
        arranged, places = cutter.ordered(shape, firsts, owner[firsts], sort_keys)
        found.append(arranged)
        owner, parent, order = places[groups], name, order if order in left else None
    unique = list(cutter.unique(scopes))
    is_single = bool(reference) and [row_of(str(parent))] in unique
    shape = Shape(source.name, source.name, parent, left, order, unique=unique, most=1 if is_single else None)
    return [*found, cutter.ordered(shape, np.arange(len(owner)), owner, when)[0]]


def with_stretches(levels: list[Arranged], least: int, unbroken: Container[str]) -> list[Arranged]:
    """Long histories are cut into stretches, whose rows can be drawn side by side."""
    found: list[Arranged] = []
    for level in levels:
        shape, counts = level.shape, np.sort(np.bincount(level.owner))
        longest = counts[-least if len(counts) >= 2 * least else -1]
        if longest > _LONG and shape.parent and not shape.ranks and shape.name not in unbroken:
            size, name = 2 ** round(np.log2(longest) / 2 + 0.5), f"{shape.name} (stretches)"
            is_first, start = positions(level.owner) % size == 0, summary(shape.name, "start")
            if found and found[-1].shape.order == start:
                found[-1] = replace(found[-1], shape=replace(found[-1].shape, order=summary(name, "start")))
            above = Shape(
                name, shape.table, shape.parent, [], shape.order and start, stretch=(shape.name, size)
            )
            found.append(Arranged(above, level.rows[is_first], level.owner[is_first]))
            level = Arranged(replace(shape, parent=name), level.rows, is_first.cumsum() - 1)
        found.append(level)
    return found


class _Cutter:
    def __init__(self, source: Source, reference: Reference | None) -> None:
        self._source, self._owning = source, set(reference.columns if reference else ())
        self._columns, self._statistics = source.evidence.columns, source.evidence.statistics
        self._keys = [key for key in (source.keys.key, *source.keys.unique) if key]
        # Natural keys within an owner, without the owner's own columns.
        self._natural = [
            rest
            for key in self._keys
            if self._owning <= set(key)
            and (rest := [name for name in key if name not in self._owning])
            and all(name in self._columns and not self._is_made_up(name) for name in rest)
        ]

    def _is_made_up(self, name: str) -> bool:
        return isinstance(self._columns.get(name), FakeColumn)

    @property
    def order(self) -> str | None:
        """The declared one, or else a date in a natural key."""
        dates = (
            name for key in self._natural for name in key if isinstance(self._columns[name], DatetimeColumn)
        )
        return self._source.keys.order or next(dates, None)

    def clocked(self, name: str | None) -> str | None:
        """The column, if steps in it can be drawn. Rows may also be sorted by an id, which has none."""
        column = self._columns.get(name or "")
        if isinstance(column, NumberColumn):
            return name if column.low < column.high and not (column.codes or column.infinities) else None
        return name if not self._is_made_up(name or "") and len(getattr(column, "labels", ())) > 1 else None

    def sort_keys(self, order: str | None) -> np.ndarray:
        if order is None:
            return np.zeros(len(self._source.frame))
        if self.clocked(order):
            return self._columns[order].as_shown(self._source.values[order])
        codes, values = factorized(self._source.frame[order])
        return np.r_[values.argsort().argsort(), np.nan][codes]

    def _codes(self, name: str) -> np.ndarray:
        """From 0 up, with an empty cell as a value. Made-up columns are told apart by their real cells."""
        if name in self._source.frame and (self._is_made_up(name) or name not in self._columns):
            return factorized(self._source.frame[name])[0] + 1
        return pd.factorize(self._source.values[name])[0] + 1

    def groupings(self, owner: np.ndarray, order: str | None) -> Iterator[_Grouping]:
        yield _Grouping("fixed", owner, [])
        for name, column in self._columns.items():
            if column.kind == Kind.identifier and name in self._source.frame:
                codes = self._codes(name)
                codes = np.where(codes > 0, codes, codes.max() + 1 + np.arange(len(codes)))
                batches = len(pd.unique(combined([owner, codes])))
                if len(pd.unique(owner)) < batches <= len(codes) / _ROWS_A_BATCH:
                    yield _Grouping("batches", codes, [name])
                    return
        for key in self._natural:
            if self.clocked(order) in key and (others := [name for name in key if name != order]):
                codes = combined(map(self._codes, others))
                if len(pd.unique(combined([owner, codes]))) <= len(codes) / _ROWS_A_SERIES:
                    yield _Grouping("series", codes, others)
                    return

    def fixed_within(self, groups: np.ndarray, names: list[str], keys: list[str]) -> list[str]:
        """Those that vary, but hardly ever within a group. A structured cell's parts stay together."""
        first = np.unique(groups, return_index=True)[1][groups]
        is_later = first != np.arange(len(groups))
        if self._statistics.people_in(is_later) < SPARE_ROWS:
            return keys
        structures, totals = self._source.table.schema.structures, self._source.table.ties.totals
        whole = {name: getattr(structures.owner(name), "name", name) for name in names}
        fixed = set(keys)
        for name in set(whole.values()) - fixed - {each.column for each in totals}:
            codes = self._codes(name)
            differs, by_chance = (np.mean((codes != each[first])[is_later]) for each in (codes, codes[::-1]))
            # A flag that is seldom set would pass for fixed.
            if by_chance and differs <= (1 - _NEARLY_ALL) * by_chance:
                fixed.add(name)
        return [name for name in names if whole[name] in fixed]

    def unique(self, scopes: dict[frozenset[str], str]) -> Iterator[list[str]]:
        """Each key as names among a row's values. One with a made-up cell of the row's own needs no care."""
        for key in self._keys:
            rest, within = set(key), []
            for columns, name in scopes.items():
                if columns <= rest:
                    rest, within = rest - columns, [name]
            if not any(self._is_made_up(name) and self._whole(name) in rest for name in self._columns):
                parts = [name for name in self._columns if self._whole(name) in rest]
                yield from [[*within, *parts]] if within or parts else ()

    def _whole(self, name: str) -> str:
        return getattr(self._source.table.schema.structures.owner(name), "name", name)

    def ordered(
        self, shape: Shape, rows: np.ndarray, owner: np.ndarray, when: np.ndarray
    ) -> tuple[Arranged, np.ndarray]:
        """The level, and the place in it of each of these rows."""
        if shape.order in self._columns or shape.order in self._source.frame:
            shape = replace(shape, order=self.clocked(shape.order))
        own = [key[1:] for key in shape.unique if key[0] == row_of(str(shape.parent))]
        sets = [key[0] for key in own if len(key) == 1 and key[0] in shape.cells and self.clocked(key[0])]
        if shape.order is None and sets:
            cells = self._columns[sets[0]].as_shown(self._source.values[sets[0]])
            held = np.full(len(cells), np.nan)
            held[rows] = cells[rows]
            ranks = self._statistics.counts(held).sort_values(ascending=False, kind="stable").index
            if len(ranks) > 1 and np.median(np.bincount(owner)[owner]) >= _DENSE * len(ranks):
                shape = replace(shape, order=sets[0], ranks=ranks.tolist())
                when = ranks.get_indexer(pd.Index(cells[rows])) % (len(ranks) + 1)
        index = np.lexsort([when, owner])
        return Arranged(shape, rows[index], owner[index]), np.argsort(index)
