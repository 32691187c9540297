"""Columns of labels: categories, scales, truth values and constants."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.columns.base import Column
from tabunite.columns.kinds import FAKE_KINDS, SCALES, Kind
from tabunite.columns.placeholders import placeholders
from tabunite.conditions import Condition, OneOf
from tabunite.personal.mentions import mask
from tabunite.privacy.statistics import Statistics
from tabunite.text.formats import MISSING_WORDS


@dataclass(frozen=True, kw_only=True)
class LabelColumn(Column):
    labels: list[str]
    plain_dtype: str = "object"
    has_placeholder: bool = False  # the last label is no real one, and stands for all that are rare
    is_masked: bool = False  # personal values inside labels give way to `[name]` and the like

    @classmethod
    def fit(cls, plain: pd.Series, statistics: Statistics, order: list[str] | None, **common: Any) -> Self:
        counts = statistics.counts(plain)
        shared = labels_of(counts.index.to_series()) if plain.dtype.kind == "O" else []
        if statistics.policy.is_safe and mask(shared) != shared:
            masks = masks_of(plain)
            plain, order = plain.map(masks), order and list(dict.fromkeys(masks.get(e, e) for e in order))
            counts, common["is_masked"] = statistics.counts(plain), True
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
        column = cls(labels=labels, plain_dtype=str(plain.dtype), withheld=withheld, **common)
        return (
            column._with_placeholder(plain, statistics)
            if labels and withheld and column.kind not in FAKE_KINDS
            else column
        )

    def _with_placeholder(self, plain: pd.Series, statistics: Statistics) -> Self:
        """Unless it would stand for too few people. Where the type can hold none, rare cells are emptied."""
        real = {_label(each) for each in plain.dropna().unique()}
        unused = [
            each
            for each in placeholders(self.labels, plain.dtype.kind, self.original.dtype)
            if each not in real
        ]
        chosen = statistics.fact(unused[:1], ~self.allows(self.encode(plain)))
        if chosen is None:
            return self
        return replace(
            self,
            labels=self.labels + chosen,
            has_placeholder=bool(chosen),
            has_missing=self.has_missing or not chosen,
        )

    def encode(self, plain: pd.Series) -> np.ndarray:
        """Labels that are not kept get indices past the end, so that they stay apart from each other."""
        codes, uniques = pd.factorize(plain.map(masks_of(plain)) if self.is_masked else plain)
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

    def as_shown(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.allows(values), values, len(self.labels) - 1 if self.has_placeholder else np.nan)

    def is_placeholder(self, values: np.ndarray) -> np.ndarray:
        return (values == len(self.labels) - 1) & self.has_placeholder

    @property
    def varies(self) -> bool:
        return len(self.labels) + self.has_missing > 1

    def to_modelled(self, values: np.ndarray) -> dict[str, Any]:
        codes = _codes(self.as_shown(values))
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
    is_text = plain.dtype == object and pd.api.types.infer_dtype(plain, skipna=False) == "string"
    return plain.tolist() if is_text else [_label(each) for each in plain.tolist()]


def masks_of(plain: pd.Series) -> dict[Any, str]:
    distinct = plain.dropna().drop_duplicates()
    return dict(zip(distinct, mask(labels_of(distinct)), strict=True))


def _codes(values: np.ndarray) -> np.ndarray:
    return np.nan_to_num(values, nan=-1).astype(np.int64)
