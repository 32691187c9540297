"""Columns of labels: categories, scales, truth values and constants."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.columns.base import Column
from tabunite.columns.kinds import SCALES, Kind
from tabunite.conditions import Condition, OneOf
from tabunite.privacy.statistics import Statistics
from tabunite.text.formats import MISSING_WORDS


@dataclass(frozen=True, kw_only=True)
class LabelColumn(Column):
    labels: list[str]
    plain_dtype: str = "object"

    @classmethod
    def fit(cls, plain: pd.Series, statistics: Statistics, order: list[str] | None, **common: Any) -> Self:
        counts = statistics.counts(plain)
        labels = [_label(each) for each in counts.index]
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
        withheld = statistics.count(plain.notna().to_numpy()) - int(counts.sum())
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
            labels = pd.to_datetime(labels, format="ISO8601", utc=self.original.zone is not None)
            labels = (
                labels if self.original.zone is None else self.original.localize(labels.dt.tz_localize(None))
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
