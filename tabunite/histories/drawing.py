"""Exactly so many rows of whole histories, laid out as the input's were."""

from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from math import ceil
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.labels import LabelColumn
from tabunite.conditions import Between, Condition, Where
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.histories.history import History
from tabunite.histories.joining import Joined, join_tables
from tabunite.related.model import RelatedModel
from tabunite.rules.base import meets
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.finish import is_valid, make_valid
from tabunite.sampling.unique import TakenKeys
from tabunite.schema.table import Schema

_SPARE = 1.08  # more people than should do, since a second draw costs more than they do
_MOST_CELLS = 4_000_000  # of one draw
_RAREST, _ENOUGH_TO_TELL = 0.01, 5_000  # the share of drawn rows that are of use, and the rows that show it


@dataclass
class HistoryDrawer:
    """Serves one sample, batch after batch."""

    schema: Schema
    history: History
    related: RelatedModel
    rng: np.random.Generator
    guard: CopyGuard | None
    single_rows: Callable[[int, Where], Values]  # for conditions that hardly any history meets
    made: Counter[str] = field(default_factory=Counter)  # units of each level

    def __post_init__(self) -> None:
        keys = self.schema.keys
        self.taken = TakenKeys(self.schema, filter(None, (keys.key, *keys.unique)))

    def take(self, rows: int, where: Where) -> Joined:
        """The last person's history is cut short. A condition on a changing column leaves rows out."""
        parts, kept, drawn, people = [], 0, 0, 0
        each = self.schema.rows / self.history.people
        most = ceil(_MOST_CELLS / len(self.schema.columns) / each)
        while kept < rows:
            is_rare = drawn > _ENOUGH_TO_TELL and kept < _RAREST * drawn
            if is_rare and not where:
                raise TabUniteError(
                    f"hardly any of {drawn:,} rows obeyed the table's rules: train with more effort"
                )
            if is_rare:
                new = self._numbered(
                    Joined.of_single_rows(self.single_rows(rows - kept, where), self.schema, self.history)
                )
                usable = np.arange(rows - kept)
            else:
                of_use = max(kept / people, _RAREST * each) if people else each
                asked = min(ceil((rows - kept) / of_use * _SPARE) + 2 + people * (not kept), most)
                new = self._numbered(self.draw(asked, where))
                usable, drawn, people = (
                    self._usable(new, where, rows - kept),
                    drawn + len(new),
                    people + asked,
                )
            parts.append(new.select(usable))
            kept += len(usable)
        return Joined.concatenate(parts)

    def draw(self, people: int, where: Where) -> Joined:
        top, seed = self.history.levels[0], int(self.rng.integers(2**31))
        on_people = {
            name: _wanted(self.schema.columns[name], condition)
            for name, condition in where.items()
            if name in top.columns and name not in top.gaps
        }
        try:
            frames = self.related.sample(seed, rows=people, where=on_people)
        except TabUniteError:
            if not on_people:
                raise
            frames = self.related.sample(seed, rows=people)  # the people's own range may be a little narrower
        return join_tables(frames, self.schema, self.history)

    def _numbered(self, new: Joined) -> Joined:
        for parents in new.parents.values():
            parents += self.made[self.history.levels[-1].table]
        for table, units in new.units.items():
            units += self.made[table]
            self.made[table] = int(units.max(initial=self.made[table])) + 1
        return new

    def _usable(self, new: Joined, where: Where, most: int) -> np.ndarray:
        is_good = self._make_valid(new.values)
        for name, condition in where.items():
            is_good &= meets(new.values[name], condition)
        if self.guard:
            is_good &= ~self.guard.copied(new.values)
        rows = np.flatnonzero(is_good)
        if not self.history.has_people:  # those that no row refers to are the ones to spare
            is_parent = np.isin(new.own[rows], list(new.parents.values()))
            rows = rows[np.argsort(~is_parent, kind="stable")]
        keyed = {name: cells[rows] for name, cells in (new.values | self._ids(new)).items()}
        return np.sort(rows[self.taken.claim(keyed, most)])

    def _ids(self, new: Joined) -> Values:
        """A number in the place of each id that is yet to be made up."""
        return {
            name: new.parents.get(name, new.units[level.table])
            for level in self.history.levels
            for name in level.columns
            if isinstance(self.schema.columns[name], FakeColumn)
        }

    def _make_valid(self, values: Values) -> np.ndarray:
        """Mend the rows that break a rule of the whole table, in their changing cells alone."""
        if (is_good := is_valid(self.schema, values)).all():
            return is_good
        mended = {name: cells.copy() for name, cells in values.items()}
        for rule in self.schema.rules:
            rule.apply(mended, self.schema.columns)
        make_valid(self.schema, mended, self.rng)
        for name in self.history.levels[-1].columns:
            values[name][~is_good] = mended[name][~is_good]
        return is_valid(self.schema, values)


def _wanted(column: Column, condition: Condition) -> Any:
    """A condition on values, as a user would state it of the cells that the related model knows."""

    def cells(values: Iterable[Any]) -> list[Any]:
        if isinstance(column, LabelColumn):
            return [None if each is None else column.labels[int(each)] for each in values]
        return [None if pd.isna(each) else each for each in column.decode(np.array(list(values), float))]

    if isinstance(condition, Between):
        return tuple(cells([condition.low, condition.high]))
    return cells(sorted(condition.values, key=str))
