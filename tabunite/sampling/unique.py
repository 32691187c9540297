"""Rows that never repeat a key of a single table, such as a store and a day."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.columns.base import Values, join_rows, select_rows
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Where
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.rowhash import hash_rows
from tabunite.rules.base import meets
from tabunite.sampling.copies import CopyGuard
from tabunite.schema.table import Schema

_FEWEST_DRAWN = 2_000  # once a first draw has fallen short
_CROWDED = 0.3  # with fewer new keys than this share of a draw, rows are moved to free times
_MOST_SLOTS = 5_000_000
_LONGEST = 10  # times the real period, to which a full series goes on


class TakenKeys:
    """The keys that one sample has used, batch after batch. An empty cell or a placeholder uses none."""

    def __init__(self, schema: Schema, keys: Iterable[Sequence[str]]) -> None:
        self.schema, self.hashes = schema, {tuple(key): np.empty(0, np.uint64) for key in keys}

    def claim(self, values: Values, most: int) -> np.ndarray:
        """The first rows, `most` at the most, whose keys are all free. Those are then taken."""
        rows, hashes = np.arange(len(next(iter(values.values())))), {}
        for key, taken in self.hashes.items():
            hashes[key] = hash_rows([values[name] for name in key])
            is_free = ~pd.Index(np.r_[taken, hashes[key][rows]]).duplicated()[len(taken) :]
            for name in key:
                is_free |= np.isnan(cells := values[name][rows]) | self.schema.columns[name].is_placeholder(
                    cells
                )
            rows = rows[is_free]
        for key, each in hashes.items():
            self.hashes[key] = np.r_[self.hashes[key], each[rows[:most]]]
        return rows[:most]


def drawn_keys(schema: Schema) -> list[tuple[str, ...]]:
    """The keys that do not hold by themselves, as those with a fresh id in them do."""
    keys = filter(None, (schema.keys.key, *schema.keys.unique))
    return [key for key in keys if not any(isinstance(schema.columns[name], FakeColumn) for name in key)]


class UniqueRows:
    """Draws until the keys are new. Where few are left, a row is moved to a free time of its own series.

    When every time is taken, the series go on past their real end.
    """

    def __init__(self, schema: Schema, draw: Callable[[int, Where], Values], guard: CopyGuard | None) -> None:
        self.schema, self.draw, self.guard = schema, draw, guard
        self.keys = drawn_keys(schema)
        self.taken, self.times = TakenKeys(schema, self.keys), np.empty(0)
        numbers = [each for name in self.keys[0] if isinstance(each := schema.columns[name], NumberColumn)]
        self.time = max(reversed(numbers), key=lambda each: isinstance(each, DatetimeColumn), default=None)

    def take(self, rows: int, where: Where) -> Values:
        parts: list[Values] = []
        while rows:
            drawn = self.draw(max(2 * rows, _FEWEST_DRAWN) if parts else rows, where)
            kept = self.taken.claim(drawn, rows)
            found, count = [select_rows(drawn, kept)], len(kept)
            others = np.delete(np.arange(len(drawn[self.keys[0][0]])), kept)
            if self.time:
                self.times = np.union1d(self.times, drawn[self.time.name][np.isfinite(drawn[self.time.name])])
            if parts and count < min(rows, _CROWDED * (count + len(others))):
                for goes_on in (False, True):
                    if self.time and count < (1 if goes_on else rows):
                        moved = self._moved(select_rows(drawn, others), self.time, where, rows * goes_on)
                        found.append(select_rows(moved, kept := self.taken.claim(moved, rows - count)))
                        count += len(kept)
                if not count:
                    self._start_anew()
            parts += found
            rows -= count
        return join_rows(parts)

    def _moved(self, rows: Values, time: NumberColumn, where: Where, more: int) -> Values:
        """The rows for which their series has a free time, once there are times for `more` rows."""
        key = self.keys[0]
        series = hash_rows([np.zeros(len(rows[time.name])), *(rows[x] for x in key if x != time.name)])
        _, first, series = np.unique(series, return_index=True, return_inverse=True)
        self._go_on(time, -(-more // len(first)))
        times = self.times[meets(self.times, where[time.name])] if time.name in where else self.times
        times = times[-(_MOST_SLOTS // len(first)) :]
        slots = {name: rows[name][first].repeat(len(times)) for name in key}
        slots[time.name] = np.tile(times, len(first))
        free = np.flatnonzero(~np.isin(hash_rows(list(slots.values())), self.taken.hashes[key]))
        starts = np.searchsorted(free // max(len(times), 1), np.arange(len(first) + 1))
        places = starts[series] + pd.Series(series).groupby(series).cumcount().to_numpy()
        has_place = np.flatnonzero(places < starts[series + 1])
        moved = select_rows(rows, has_place) | {time.name: slots[time.name][free[places[has_place]]]}
        for rule in self.schema.rules:
            rule.apply(moved, self.schema.columns)
        is_good = ~self.guard.copied(moved) if self.guard else np.ones(len(has_place), bool)
        for rule in self.schema.rules:
            is_good &= ~rule.broken(moved, self.schema.columns)
        for name, condition in where.items():
            is_good &= meets(moved[name], condition)
        return select_rows(moved, np.flatnonzero(is_good))

    def _go_on(self, time: NumberColumn, count: int) -> None:
        if count and len(self.times) > 1:
            longer = replace(time, high=time.low + _LONGEST * (time.high - time.low))
            is_monthly = isinstance(time, DatetimeColumn) and time.month_edge is not None
            step = np.diff(self.times).mean() if is_monthly else np.diff(self.times).min()
            later = longer.snap(self.times[-1] + step * np.arange(1, 2 * count + 7))
            self.times = np.union1d(self.times, later[longer.allows(later)][:count])

    def _start_anew(self) -> None:
        """A key that was only found must not keep a caller from the rows that were asked for."""
        keys = self.schema.keys
        if keys.key in self.keys or keys.reasons.get("unique") == "declared":
            raise TabUniteError(
                f"the key ({', '.join(self.keys[0])}) has no more values to give: ask for fewer rows"
            )
        self.taken = TakenKeys(self.schema, self.keys)
