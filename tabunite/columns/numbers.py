"""Number columns: their range and precision."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.columns.base import Column
from tabunite.columns.heaping import Heaping
from tabunite.columns.kinds import Kind
from tabunite.conditions import Between, Condition
from tabunite.precision import Precision
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Column):
    precision: Precision = field(default_factory=Precision)
    low: float = 0.0
    high: float = 0.0
    infinities: list[int] = field(default_factory=list)  # the signs of those that are common enough to keep
    whole_dtype: str = ""
    origin: int = 0  # subtracted from whole numbers past 2^53, which a float cannot hold
    exact: list[int] = field(default_factory=list)  # common ones that are still too far from the origin
    codes: list[float] = field(default_factory=list)  # special ones outside the range: -9, 99999
    heaping: Heaping | None = None

    @classmethod
    def fit(cls, plain: pd.Series, statistics: Statistics, **common: Any) -> Self | None:
        """None if the column has too few values for any to be shown."""
        column = cls(whole_dtype=str(plain.dtype) if plain.dtype.kind in "iub" else "", **common)
        if plain.dtype.kind in "iu" and plain.astype(float).abs().max() >= 2**53:
            middle = int(np.sort(plain.dropna().to_numpy())[plain.count() // 2]) // 10**9 * 10**9
            origin = statistics.fact(middle if abs(middle) >= 2**52 else 0, plain.notna().to_numpy()) or 0
            exact = [each for each in map(int, statistics.counts(plain).index) if abs(each - origin) >= 2**52]
            column = replace(column, origin=origin, exact=exact)
        fitted = column._fit_range(values := column.encode(plain), statistics)
        if fitted is None or fitted.origin:
            return fitted
        return replace(fitted, heaping=Heaping.fit(values, fitted.precision, statistics))

    def _fit_range(self, values: np.ndarray, statistics: Statistics) -> Self | None:
        bounds = statistics.range(values)
        if bounds is None:
            return None
        infinities = [sign for sign in (-1, 1) if statistics.fact(sign, values == sign * np.inf)]
        precision = statistics.precision(values)
        fitted = replace(self, precision=precision, low=bounds[0], high=bounds[1], infinities=infinities)
        return replace(fitted, withheld=statistics.count(~fitted.allows(values)))

    def encode(self, plain: pd.Series) -> np.ndarray:
        if self.origin:
            plain = plain.astype(object).where(plain.notna(), np.nan) - self.origin
        return plain.to_numpy(np.float64, na_value=np.nan)

    def decode(self, values: np.ndarray) -> pd.Series:
        numbers = pd.Series(values)
        if self.origin or self.exact or (self.whole_dtype and max(-self.low, self.high) >= 2**52):
            exact = {float(each - self.origin): each for each in self.exact}
            limits = np.iinfo(self.whole_dtype.lower())
            codes, uniques = pd.factorize(values)
            whole = [
                exact.get(each, min(max(round(each) + self.origin, limits.min), limits.max))
                for each in uniques
            ]
            return pd.Series(pd.array(whole, dtype=self.whole_dtype).take(codes, allow_fill=True))  # type: ignore[call-overload]
        return numbers.astype(pd.api.types.pandas_dtype(self.whole_dtype)) if self.whole_dtype else numbers

    def allows(self, values: np.ndarray) -> np.ndarray:
        return ~((values < self.low) | (values > self.high)) | np.isin(
            values, [*np.multiply(self.infinities, np.inf), *self.codes]
        )

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        # Zero may stand apart like a code, and is still an amount.
        codes = [each for each in self.codes if each or self.kind == Kind.datetime]
        return np.where(np.isin(values, codes), np.nan, values) if codes else values

    def as_shown(self, values: np.ndarray) -> np.ndarray:
        is_special = (np.isinf(values) & self.allows(values)) | np.isin(values, self.codes)
        return np.where(is_special, values, self.snap(values))

    def snap(self, values: np.ndarray) -> np.ndarray:
        return np.clip(self.precision.snap(values), self.low, self.high)

    def _beyond(self, sign: int) -> float:
        """The finite number that stands for an infinity in the modelled table."""
        return (self.high if sign > 0 else self.low) + sign * (self.high - self.low + 1)

    def to_modelled(self, values: np.ndarray) -> dict[str, Any]:
        modelled = np.clip(values, self.low, self.high)
        for sign in self.infinities:
            modelled[values == sign * np.inf] = self._beyond(sign)
        return {self.name: modelled}

    def from_modelled(self, table: pd.DataFrame) -> np.ndarray:
        modelled = table[self.name].to_numpy(np.float64)
        values = self.snap(self.heaping.round(modelled) if self.heaping else modelled)
        for sign in self.infinities:
            values[np.abs(modelled - self._beyond(sign)) < (self.high - self.low + 1) / 2] = sign * np.inf
        return values

    def steer(self, condition: Condition) -> dict[str, Condition]:
        if isinstance(condition, Between):
            return {self.name: Between(max(condition.low, self.low), min(condition.high, self.high))}
        return {self.name: condition}
