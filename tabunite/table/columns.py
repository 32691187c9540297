"""What is kept of each column.

Between a user's table and the modelled one lie its *values*: one float array a column, holding numbers,
seconds since 1970 or the indices of labels, with NaN for a missing cell. Rules and conditions work on those.
"""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.conditions import Between, Condition, OneOf
from tabunite.table.identifiers import IdFormat
from tabunite.table.kinds import SCALES, Kind
from tabunite.table.precision import Precision, safe_range
from tabunite.table.spelling import MISSING_WORDS, is_missing_word
from tabunite.table.storage import Storage

Values = dict[str, np.ndarray]


@dataclass(frozen=True, kw_only=True)
class Column(ABC):
    name: str
    header: Any  # the name as the table had it, which need not be a string
    kind: Kind
    reason: str
    storage: Storage
    has_missing: bool
    withheld: int = 0  # cells whose rare label or extreme value was replaced

    @abstractmethod
    def encode(self, plain: pd.Series) -> np.ndarray: ...

    @abstractmethod
    def decode(self, values: np.ndarray) -> pd.Series: ...

    @abstractmethod
    def allows(self, values: np.ndarray) -> np.ndarray:
        """Which values may be emitted."""

    @abstractmethod
    def to_modelled(self, values: np.ndarray) -> dict[str, Any]:
        """The modelled columns that stand for this one: none, if there is nothing to learn."""

    @abstractmethod
    def from_modelled(self, table: pd.DataFrame) -> np.ndarray: ...

    @abstractmethod
    def steer(self, condition: Condition) -> dict[str, Condition]:
        """A condition on values as conditions on modelled columns."""


@dataclass(frozen=True, kw_only=True)
class LabelColumn(Column):
    labels: list[str]
    plain_dtype: str = "object"

    @classmethod
    def fit(cls, plain: pd.Series, min_rows: int, order: list[str] | None, **common: Any) -> Self:
        counts = plain.value_counts(sort=False).sort_index()
        labels = [_label(each) for each in counts.index[counts >= min_rows]]
        if common["kind"] == Kind.ordered and order is None:
            scale = next(
                (s for s in SCALES if {each.strip().lower() for each in labels} <= {*s, *MISSING_WORDS}), None
            )
            order = scale and sorted(
                labels, key=lambda each: (*MISSING_WORDS, *scale).index(each.strip().lower())
            )
        if order:
            kept = set(labels)
            labels = [each for each in order if each in kept]
        withheld = int(counts[counts < min_rows].sum())
        return cls(labels=labels, plain_dtype=str(plain.dtype), withheld=withheld, **common)

    def encode(self, plain: pd.Series) -> np.ndarray:
        """Labels that are not kept get indices past the end, so that they stay apart from each other."""
        codes, uniques = pd.factorize(plain)
        known = pd.Index(self.labels, dtype=object).get_indexer(
            pd.Index([_label(each) for each in uniques], dtype=object)
        )
        indices = np.where(known < 0, len(self.labels) + np.arange(len(known)), known)
        return np.append(indices, np.nan)[codes]

    def decode(self, values: np.ndarray) -> pd.Series:
        labels: Any = pd.Series(self.labels, dtype=object)
        if self.plain_dtype == "boolean":
            labels = (labels == "True").astype("boolean")
        elif self.plain_dtype.startswith("datetime"):
            labels = pd.to_datetime(labels, format="ISO8601", utc=self.storage.zone is not None)
            labels = (
                labels if self.storage.zone is None else self.storage.localize(labels.dt.tz_localize(None))
            )
        else:
            labels = labels.map(int) if "Int" in self.plain_dtype else labels
            labels = labels.astype(pd.api.types.pandas_dtype(self.plain_dtype))
        return pd.Series(labels.array.take(_codes(values), allow_fill=True), dtype=labels.dtype)

    def allows(self, values: np.ndarray) -> np.ndarray:
        return ~(values >= len(self.labels))

    @property
    def varies(self) -> bool:
        return len(self.labels) + self.has_missing > 1

    def to_modelled(self, values: np.ndarray) -> dict[str, Any]:
        codes = _codes(np.where(self.allows(values), values, np.nan))
        labels = pd.Categorical.from_codes(
            codes, pd.Index(self.labels, dtype=object), self.kind == Kind.ordered
        )
        return {self.name: labels} if self.varies else {}

    def from_modelled(self, table: pd.DataFrame) -> np.ndarray:
        if not self.varies:
            return np.full(len(table), 0.0 if self.labels else np.nan)
        codes = pd.Categorical(table[self.name], categories=self.labels).codes
        return np.where(codes < 0, np.nan, codes.astype(np.float64))

    def steer(self, condition: Condition) -> dict[str, Condition]:
        assert isinstance(condition, OneOf)
        labels = frozenset(None if each is None else self.labels[int(each)] for each in condition.values)
        return {self.name: OneOf(labels)} if self.varies else {}


def _label(value: Any) -> str:
    return str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def labels_of(plain: pd.Series) -> list[str]:
    return [_label(each) for each in plain.tolist()]


def _codes(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, nan=-1).astype(np.int64)


@dataclass(frozen=True, kw_only=True)
class InventedColumn(LabelColumn):
    """Ids, personal values and prose. All that is learned is whether a cell is filled, empty or `NA`."""

    sort: str = ""
    id_format: IdFormat | None = None
    style: dict[str, Any] = field(default_factory=dict)

    FILLED = "(filled)"

    @classmethod
    def states(cls, plain: pd.Series) -> pd.Series:
        codes, uniques = pd.factorize(plain)
        states = np.full(len(uniques) + 1, cls.FILLED, object)
        if plain.dtype.kind == "O":
            is_marker = np.flatnonzero(is_missing_word(pa.array(uniques, pa.string())))
            states[is_marker] = uniques[is_marker]
        states[-1] = None
        return pd.Series(states[codes])

    def encode(self, plain: pd.Series) -> np.ndarray:
        return super().encode(self.states(plain))


@dataclass(frozen=True, kw_only=True)
class NumberColumn(Column):
    precision: Precision = field(default_factory=Precision)
    low: float = 0.0
    high: float = 0.0
    infinities: list[int] = field(default_factory=list)  # the signs of those that are common enough to keep
    whole_dtype: str = ""
    origin: int = 0  # subtracted from whole numbers past 2^53, which a float cannot hold
    exact: list[int] = field(default_factory=list)  # common ones that are still too far from the origin

    @classmethod
    def fit(cls, plain: pd.Series, min_rows: int, **common: Any) -> Self | None:
        """None if the column has too few values for any to be shown."""
        column = cls(whole_dtype=str(plain.dtype) if plain.dtype.kind in "iub" else "", **common)
        if plain.dtype.kind in "iu" and plain.astype(float).abs().max() >= 2**53:
            counts = plain.value_counts()
            origin = int(np.sort(plain.dropna().to_numpy())[plain.count() // 2]) // 10**9 * 10**9
            origin = origin if abs(origin) >= 2**52 else 0
            exact = sorted(
                int(each) for each in counts.index[counts >= min_rows] if abs(int(each) - origin) >= 2**52
            )
            column = replace(column, origin=origin, exact=exact)
        return column._fit_range(column.encode(plain), min_rows)

    def _fit_range(self, values: np.ndarray, min_rows: int) -> Self | None:
        bounds = safe_range(values, min_rows)
        if bounds is None:
            return None
        infinities = [sign for sign in (-1, 1) if (values == sign * np.inf).sum() >= min_rows]
        fitted = replace(
            self, precision=Precision.fit(values), low=bounds[0], high=bounds[1], infinities=infinities
        )
        return replace(fitted, withheld=int((~fitted.allows(values)).sum()))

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
            values, np.multiply(self.infinities, np.inf)
        )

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
        values = self.snap(modelled)
        for sign in self.infinities:
            values[np.abs(modelled - self._beyond(sign)) < (self.high - self.low + 1) / 2] = sign * np.inf
        return values

    def steer(self, condition: Condition) -> dict[str, Condition]:
        if isinstance(condition, Between):
            return {self.name: Between(max(condition.low, self.low), min(condition.high, self.high))}
        return {self.name: condition}
