"""Date and time columns. Hour and weekday are modelled apart, or their rhythm would be smoothed away."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Between, Condition, OneOf
from tabunite.privacy.statistics import Statistics

DAY = 86_400
CALENDAR_PARTS = ("weekday", "month", "hour", "day", "year")
_LAST_MICROSECOND = 253_402_300_799_999_999
_FEW_VALUES = 128  # so few that a model learns each one by itself
_CHI_SQUARE_6_AT_1E4 = 27.9
_YEARS_FOR_A_PATTERN = 2
_DAYS_BEFORE_MONTH = np.cumsum([0, 31, 29, 31, 30, 31, 30, 31, 31, 30, 31, 30])


def calendar_part(seconds: np.ndarray, part: str) -> np.ndarray:
    """One of `CALENDAR_PARTS` of each moment, or the values themselves for no part."""
    if not part:
        return seconds
    moments = pd.DatetimeIndex(np.floor(np.nan_to_num(seconds)).astype(np.int64).view("M8[s]"))
    return np.where(np.isnan(seconds), np.nan, getattr(moments, part))


def _day_of_leap_year(seconds: np.ndarray) -> np.ndarray:
    days = np.nan_to_num(seconds // DAY, posinf=0, neginf=0).astype(np.int64).view("M8[D]")
    months = days.astype("M8[M]")
    found = _DAYS_BEFORE_MONTH[months.view(np.int64) % 12] + (days - months).view(np.int64)
    return np.where(np.isfinite(seconds), found, np.nan)


def _is_within(days: np.ndarray, spans: tuple[tuple[int, int], ...]) -> np.ndarray:
    return np.searchsorted(np.ravel(np.add(spans, [0, 1])), days, "right") % 2 == 1


def _month_edges(seconds: np.ndarray, edge: int) -> np.ndarray:
    middle = (np.nan_to_num(seconds) + 15 * DAY).astype(np.int64).view("M8[s]")
    return np.where(
        np.isnan(seconds), np.nan, middle.astype("M8[M]").astype("M8[s]").view(np.int64) + edge * DAY
    )


@dataclass(frozen=True, kw_only=True)
class DatetimeColumn(NumberColumn):
    is_duration: bool = False
    wall_clock: bool = False  # dates in a time zone count local days, whatever the offset
    month_edge: int | None = None  # 0 if all are a month's first day, -1 if its last
    splits_time: bool = False
    keeps_hours: bool = False  # a moment past an end moves by days, as the end's own hour may be nobody's
    weekdays: tuple[int, ...] = ()  # those that occur, if some are busier than others
    closed: tuple[tuple[int, int], ...] = ()  # the first and last day of each holiday or closed season
    closed_yearly: tuple[tuple[int, int], ...] = ()  # the same, as days of a leap year

    @classmethod
    def fit(cls, plain: pd.Series, statistics: Statistics, **common: Any) -> Self | None:
        present, is_duration = plain.dropna(), plain.dtype.kind == "m"
        is_dated = not is_duration and bool((present == present.dt.normalize()).all())
        column = cls(is_duration=is_duration, wall_clock=is_dated, **common)
        values = column.encode(plain)
        fitted = column._fit_range(values, statistics)
        if fitted is None or is_duration:
            return fitted
        if is_dated and (present.dt.is_month_start.all() or present.dt.is_month_end.all()):
            edge = 0 if present.dt.is_month_start.all() else -1
            low, high = _month_edges(np.array([fitted.low, fitted.high]), edge).tolist()
            return replace(fitted, month_edge=edge, low=low, high=high)
        seconds = values[~np.isnan(values)]
        if fitted.precision.step <= DAY:
            fitted = fitted._with_closed_days(np.where(fitted.allows(values), values, np.nan), statistics)
        if len(pd.unique(seconds)) <= _FEW_VALUES or fitted.precision.step > DAY:
            return fitted
        days = seconds // DAY
        counts = np.bincount((days % 7).astype(int), minlength=7)
        is_uneven = ((counts - counts.mean()) ** 2 / counts.mean()).sum() > _CHI_SQUARE_6_AT_1E4
        weekdays = (
            statistics.counts(values // DAY % 7).index
            if is_uneven and len(pd.unique(days)) > _FEW_VALUES
            else ()
        )
        splits_time = fitted.precision.step < DAY and fitted.high - fitted.low > 2 * DAY
        return replace(
            fitted, splits_time=splits_time, keeps_hours=splits_time, weekdays=tuple(map(int, weekdays))
        )

    def _with_closed_days(self, seconds: np.ndarray, statistics: Statistics) -> Self:
        """In a thin table, a holiday shows only when the years are added up."""
        closed = statistics.gaps(seconds // DAY, by_weekday=True)
        has_years = self.high - self.low > _YEARS_FOR_A_PATTERN * 365 * DAY
        yearly = statistics.gaps(_day_of_leap_year(seconds), by_weekday=False) if has_years else []
        return replace(self, closed=tuple(closed), closed_yearly=tuple(yearly))

    @property
    def _time_name(self) -> str:
        return f"{self.name} (time of day)"

    @property
    def _weekday_name(self) -> str:
        return f"{self.name} (weekday)"

    def encode(self, plain: pd.Series) -> np.ndarray:
        if plain.dtype.kind not in "Mm":
            return np.full(len(plain), np.nan)  # an empty column has no type of its own
        if not self.is_duration and plain.dt.tz:
            plain = plain.dt.tz_localize(None) if self.wall_clock else plain.dt.tz_convert(None)
        return np.where(plain.isna(), np.nan, plain.dt.as_unit("us").to_numpy().view(np.int64) / 1e6)

    def decode(self, values: np.ndarray) -> pd.Series:
        seconds, fraction = np.divmod(np.nan_to_num(values), 1)
        micros = seconds.astype(np.int64) * 10**6 + np.rint(
            np.round(fraction, self.precision.decimals or 6) * 1e6
        ).astype(np.int64)
        micros = np.minimum(micros, _LAST_MICROSECOND)  # which a float rounds up into the year 10000
        moments = pd.Series(micros.view("m8[us]" if self.is_duration else "M8[us]")).mask(np.isnan(values))
        return self.original.localize(moments, self.wall_clock)

    def allows(self, values: np.ndarray) -> np.ndarray:
        closed_days = [each for each in range(7) if self.weekdays and each not in self.weekdays]
        allowed = super().allows(values) & ~np.isin(values // DAY % 7, closed_days)
        if self.closed:
            allowed &= ~_is_within(values // DAY, self.closed)
        if self.closed_yearly:
            allowed &= ~_is_within(_day_of_leap_year(values), self.closed_yearly)
        return allowed | np.isin(values, self.codes)

    def local(self, values: np.ndarray) -> np.ndarray:
        """As the clock on the wall shows them, since days and birthdays are local."""
        if self.original.zone is None or self.wall_clock or self.is_duration:
            return values
        return replace(self, wall_clock=True).encode(self.decode(values))

    def snap(self, values: np.ndarray) -> np.ndarray:
        if self.month_edge is not None:
            return np.clip(_month_edges(values, self.month_edge), self.low, self.high)
        return super().snap(values)

    def to_modelled(self, values: np.ndarray) -> dict[str, Any]:
        seconds = np.clip(values, self.low, self.high)
        modelled: dict[str, Any] = {self.name: seconds}
        if self.splits_time:
            modelled = {
                self.name: seconds // DAY * DAY,
                self._time_name: (values if self.keeps_hours else seconds) % DAY,
            }
        if self.weekdays:
            codes = np.nan_to_num(seconds // DAY % 7, nan=-1).astype(int)
            modelled[self._weekday_name] = pd.Categorical.from_codes(codes, pd.Index(list("0123456")))
        return modelled

    def from_modelled(self, table: pd.DataFrame) -> np.ndarray:
        seconds = table[self.name].to_numpy(np.float64)
        if self.splits_time or self.weekdays:
            start_of_day = 0 if self.splits_time else self.low % DAY
            days = np.rint((seconds - start_of_day) / DAY)
            if self.weekdays:
                wanted = table[self._weekday_name].astype(float).to_numpy()
                days += np.nan_to_num((wanted - days + 3) % 7 - 3)
            time = np.nan_to_num(table[self._time_name].to_numpy()) if self.splits_time else start_of_day
            if self.keeps_hours:
                days = np.clip(days, np.ceil((self.low - time) / DAY), np.floor((self.high - time) / DAY))
            seconds = days * DAY + time
        return self.snap(seconds)

    def steer(self, condition: Condition) -> dict[str, Condition]:
        steering = super().steer(condition)
        within = steering[self.name]
        if isinstance(within, OneOf):
            modelled = self.to_modelled(
                np.array([np.nan if each is None else each for each in within.values], float)
            )
            options = {
                name: {None if pd.isna(each) else each for each in cells} for name, cells in modelled.items()
            }
            return {
                name: OneOf(frozenset(each))
                for name, each in options.items()
                if name == self.name or None not in each
            }
        if self.splits_time:
            steering[self.name] = Between(within.low // DAY * DAY, within.high // DAY * DAY)
        if self.splits_time and within.low // DAY == within.high // DAY:
            steering[self._time_name] = Between(within.low % DAY, within.high % DAY)
        days = np.arange(within.low // DAY, min(within.high // DAY, within.low // DAY + 6) + 1)
        if open_days := {str(int(day % 7)) for day in days if day % 7 in self.weekdays and len(days) < 7}:
            steering[self._weekday_name] = OneOf(frozenset(open_days))
        return steering
