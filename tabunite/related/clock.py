"""Time as steps from one row of a history to the next.

A step is one of the common gaps, such as a week, or else it has a *pace*. The pace is measured on the
calendar that all histories share, where a busy day is long and a holiday takes no time. If the rows that are
left fell at random on what is left of that calendar, it would be exponential with mean 1. So a model has only
to learn how a history differs from that, and no step runs past the end.
"""

from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.columns.base import Column
from tabunite.columns.datetimes import DAY, DatetimeColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.encoding.curve import QuantileCurve
from tabunite.privacy.statistics import Statistics

STEP, PACE, TIME, WAIT = "(step)", "(pace)", "(time of day)", "(wait)"
_LATER, _SAME_DAY, _EMPTY, _COMMON_GAP = range(4)  # the kinds of step; the other common gaps follow
_MOST_GAPS, _COMMON, _USUAL = 16, 0.01, 0.1
_MOST_DAYS = 40_000


@dataclass(frozen=True)
class Window:
    """What is known of a step before it is taken, in ticks."""

    before: np.ndarray  # NaN in a first row
    floor: np.ndarray
    ceiling: np.ndarray
    left: np.ndarray  # rows, with this one


@dataclass(frozen=True)
class Clock:
    """It counts *ticks*: a column's own values, or months, or places in `ranks`."""

    unit: float  # the least gap, or 0 for a continuous column
    is_monthly: bool = False
    splits_time: bool = False  # the calendar holds days, and the time of day is drawn apart
    ranks: list[float] = field(
        default_factory=list
    )  # of a set that has no order: its values, commonest first
    ends: tuple[float, float] = (0.0, 0.0)
    gaps: list[float] = field(default_factory=list)
    day_gaps: list[float] = field(default_factory=list)  # in whole days, at any time of day
    levels: list[float] = field(default_factory=list)  # with `knots`, the calendar's quantile function
    knots: list[float] = field(default_factory=list)
    has_empty: bool = False
    is_regular: bool = False  # every step is the one common gap, so none has to be drawn

    @classmethod
    def fit(
        cls,
        column: Column,
        cells: np.ndarray,
        earlier: np.ndarray,
        statistics: Statistics,
        ranks: list[float],
    ) -> Self:
        """`earlier` holds the cell before each of `cells` in its history."""
        clock = cls(1.0, ranks=ranks, ends=(0, len(ranks or getattr(column, "labels", "")) - 1))
        if isinstance(column, NumberColumn) and not ranks:
            is_dated = isinstance(column, DatetimeColumn) and not column.is_duration
            is_monthly = getattr(column, "month_edge", None) is not None
            splits = is_dated and column.precision.step < DAY and column.high - column.low > 2 * DAY
            clock = cls(1.0 if is_monthly else column.precision.step, is_monthly, splits and not is_monthly)
            low, high = clock.ticks(np.array([column.low, column.high])).tolist()
            clock = replace(clock, ends=(low, high))
        now, before = clock.ticks(cells), clock.ticks(earlier)
        gaps = np.round(now - before, 6)
        common = _common_gaps(gaps, clock.unit, statistics)
        is_odd = ~np.isnan(before) & ~np.isin(gaps, common)
        clock = replace(clock, gaps=common, is_regular=len(common) == 1 and not statistics.fact(True, is_odd))
        if clock.splits_time:
            days = np.where(np.isin(gaps, clock.gaps), np.nan, now // DAY - before // DAY)
            clock = replace(clock, day_gaps=_common_gaps(np.where(days > 0, days, np.nan), 1, statistics))
        calendar = clock._fit_calendar(column, np.where(gaps == 0, np.nan, now), np.isnan(gaps), statistics)
        has_empty = bool(statistics.fact(True, np.isnan(now)))
        return replace(clock, levels=calendar[0].tolist(), knots=calendar[1].tolist(), has_empty=has_empty)

    def _fit_calendar(
        self, column: Column, ticks: np.ndarray, is_first: np.ndarray, statistics: Statistics
    ) -> tuple[np.ndarray, np.ndarray]:
        """First rows are left out, since their owners say when they are. Every tick keeps a little room."""
        ticks = self._coarse(ticks)
        later = np.where(is_first, np.nan, ticks)
        ticks = later if statistics.range(later) else ticks
        low, high = self._coarse(np.array(self.ends)) + self._half * np.array([-1, 1])
        if not statistics.range(ticks):
            return np.array([0.0, 1.0]), np.array([low, high])
        curve = QuantileCurve.fit(ticks, statistics)
        levels, knots = np.r_[0, curve.levels, 1], np.r_[low, curve.values, high]
        levels = 0.999 * levels + 0.001 * (knots - low) / ((high - low) or 1)
        day = 1 if self.splits_time else DAY
        if not (getattr(column, "weekdays", ()) and 2 * self._half == day and high - low < _MOST_DAYS * day):
            return levels, knots
        # In a thin table the quantile function is smooth, and would lose the rhythm of the week.
        edges = np.arange(low, high + day / 2, day)
        masses, weekdays = (
            np.diff(np.interp(edges, knots, levels)),
            ((edges[1:] - day / 2) // day % 7).astype(int),
        )
        wanted = statistics.counts(ticks // day % 7).reindex(np.arange(7.0), fill_value=0).to_numpy()
        masses = masses * (wanted / np.bincount(weekdays, masses, 7).clip(1e-12))[weekdays] + 1e-9
        return np.r_[0, masses.cumsum() / masses.sum()], edges

    def ticks(self, values: np.ndarray) -> np.ndarray:
        if self.ranks:
            places = pd.Index(self.ranks).get_indexer(pd.Index(values))
            return np.where(places < 0, np.nan, places)
        if self.is_monthly:
            months = np.nan_to_num(values + 15 * DAY).astype(np.int64).view("M8[s]").astype("M8[M]")
            return np.where(np.isnan(values), np.nan, months.view(np.int64))
        return values

    def values(self, ticks: np.ndarray, column: Column) -> np.ndarray:
        whole = np.nan_to_num(ticks).clip(*self.ends)
        if self.ranks:
            whole = np.array(self.ranks)[whole.astype(int)]
        elif self.is_monthly:
            whole = whole.astype(np.int64).view("M8[M]").astype("M8[s]").view(np.int64).astype(float)
        if isinstance(column, NumberColumn) and not self.ranks:
            whole = column.snap(whole)
        return np.where(np.isnan(ticks), np.nan, whole)

    @property
    def least_gap(self) -> float:
        return self.gaps[0] if self.is_regular else self.unit * (0 not in self.gaps)

    def _coarse(self, ticks: np.ndarray) -> np.ndarray:
        return ticks // DAY if self.splits_time else ticks

    @property
    def _half(self) -> float:
        return 0.5 if self.splits_time else self.unit / 2

    @cached_property
    def _calendar(self) -> QuantileCurve:
        return QuantileCurve(np.array(self.levels), np.array(self.knots))

    def _level(self, ticks: np.ndarray, side: int) -> np.ndarray:
        """How much of the calendar has passed when these ticks begin (-1) or end (1)."""
        return self._calendar.levels_of(self._coarse(ticks) + side * self._half)[side > 0]

    def _room(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        low = np.fmax(self._level(window.before, 1), self._level(window.floor, -1))
        return low, (self._level(window.ceiling, 1) - low).clip(1e-12)

    def _pace(self, levels: np.ndarray, window: Window) -> np.ndarray:
        low, room = self._room(window)
        return -window.left * np.log1p(-((levels - low) / room).clip(1e-9, 1 - 1e-6))

    def features(self, window: Window, usual_gap: np.ndarray) -> dict[str, np.ndarray]:
        """What a model is told of the window, and the pace that the owner's usual gap would have."""
        middle = window.before + np.maximum(usual_gap, 2 * self._half * (DAY if self.splits_time else 1))
        levels = (self._level(middle, -1) + self._level(middle, 1)) / 2
        features = {"(room)": (window.ceiling - window.before) / window.left}
        features["(usual pace)"] = self._pace(levels, window)
        return features | ({"(time before)": window.before % DAY} if self.splits_time else {})

    @cached_property
    def _steps(self) -> pd.Index:
        common = [f"gap {at}" for at in range(len(self.gaps) + len(self.day_gaps))]
        return pd.Index(["later", "later that day", "empty", *common], dtype=object)

    def to_modelled(self, now: np.ndarray, window: Window, rng: np.random.Generator) -> dict[str, Any]:
        if self.is_regular:
            return {}
        days = self._coarse(now) - self._coarse(window.before)
        exact = pd.Index(self.gaps, dtype=float).get_indexer(pd.Index(np.round(now - window.before, 6)))
        by_days = pd.Index(self.day_gaps, dtype=float).get_indexer(pd.Index(days))
        steps = np.select(
            [
                np.isnan(window.before),
                np.isnan(now),
                exact >= 0,
                by_days >= 0,
                (days == 0) & self.splits_time,
            ],
            [-1, _EMPTY, _COMMON_GAP + exact, _COMMON_GAP + len(self.gaps) + by_days, _SAME_DAY],
            _LATER,
        )
        begins, ends = self._level(now, -1), self._level(now, 1)
        pace = self._pace(begins + rng.random(len(now)) * (ends - begins), window)
        modelled = {STEP: pd.Categorical.from_codes(steps, self._steps)}
        numbers = {PACE: (steps == _LATER, pace)}
        if self.splits_time:
            numbers[TIME] = (steps == _LATER) | (steps >= _COMMON_GAP + len(self.gaps)), now % DAY
            numbers[WAIT] = steps == _SAME_DAY, now - window.before
        return modelled | {name: np.where(used, each, np.nan) for name, (used, each) in numbers.items()}

    def from_modelled(
        self, table: pd.DataFrame, window: Window, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """The next ticks, and which lie in the window. What the table leaves out is left to chance."""
        rows, before, usual = len(window.left), window.before, _COMMON_GAP if self.is_regular else _LATER

        def number(name: str, chance: np.ndarray) -> np.ndarray:
            cells = table[name].to_numpy() if name in table else chance
            return np.where(np.isnan(cells), chance, cells)

        steps = pd.Categorical(table[STEP], self._steps).codes if STEP in table else np.full(rows, usual)
        is_known = (steps >= 0) | np.isnan(before) | (STEP not in table)
        steps = np.where(np.isnan(before), _LATER, steps.clip(0))
        low, room = self._room(window)
        levels = low - room * np.expm1(-number(PACE, rng.exponential(size=rows)) / window.left)
        ticks = self._calendar.value_at(levels)
        if self._half:
            origin = self._coarse(np.array(self.ends[0]))
            ticks = origin + np.rint((ticks - origin) / (2 * self._half)) * 2 * self._half
            ticks = np.fmax(ticks, self._coarse(before) + 2 * self._half)
        gaps = np.r_[0, 0, 0, self.gaps, self.day_gaps][steps]
        is_exact = (steps >= _COMMON_GAP) & (steps < _COMMON_GAP + len(self.gaps))
        if self.splits_time:
            days = np.where(steps == _LATER, ticks, before // DAY + gaps)
            waited = before + np.maximum(number(WAIT, rng.random(rows) * (DAY - before % DAY)), self.unit)
            ticks = np.where(steps == _SAME_DAY, waited, days * DAY + number(TIME, rng.random(rows) * DAY))
            is_known &= (steps != _SAME_DAY) | (waited // DAY == before // DAY)
        ticks = np.where(steps == _EMPTY, np.nan, np.where(is_exact, before + gaps, ticks))
        return ticks, is_known & self.fits(ticks, window)

    def fits(self, ticks: np.ndarray, window: Window) -> np.ndarray:
        slack = self.unit / 4  # for the error in a sum of floats
        is_inside = (ticks >= window.floor - slack) & (ticks <= window.ceiling + slack)
        return is_inside | (np.isnan(ticks) & self.has_empty)


def _common_gaps(gaps: np.ndarray, unit: float, statistics: Statistics) -> list[float]:
    """All of them if they are few. Otherwise zero, and those that stand out from their neighbours."""
    shares = statistics.counts(gaps) / max(statistics.count(~np.isnan(gaps)), 1)
    commonest = shares.nlargest(_MOST_GAPS)
    if commonest.sum() < 1 - _COMMON:
        near = np.round(commonest.index.to_numpy(float)[:, None] + unit * np.array([-2, -1, 1, 2]), 6)
        usual = np.median(shares.reindex(near.ravel(), fill_value=0).to_numpy().reshape(near.shape), axis=1)
        commonest = commonest[((commonest >= _COMMON) & (commonest > 1.5 * usual)) | (commonest >= _USUAL)]
    return sorted({*map(float, commonest.index), *([0.0] if 0 in shares.index else [])})
