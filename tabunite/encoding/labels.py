"""A categorical column as indices."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd


@dataclass(frozen=True)
class Labels:
    """Labels are 0 to K - 1, and a missing cell, if the column has any, is K."""

    names: list[str]
    ordered: bool
    has_missing: bool

    @classmethod
    def fit(cls, column: pd.Series) -> Self:
        return cls(list(column.cat.categories), bool(column.cat.ordered), bool(column.isna().any()))

    def __len__(self) -> int:
        return len(self.names) + self.has_missing

    def encode(self, column: pd.Series) -> np.ndarray:
        codes = pd.Categorical(column, categories=self.names).codes.astype(np.int32)
        return np.where(codes < 0, len(self) - 1, codes)

    def decode(self, indices: np.ndarray) -> pd.Categorical:
        codes = np.where(indices < len(self.names), indices, -1)
        return pd.Categorical.from_codes(codes, pd.Index(self.names, dtype=object), self.ordered)


def is_categorical(column: pd.Series) -> bool:
    return isinstance(column.dtype, pd.CategoricalDtype)
