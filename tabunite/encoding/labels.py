"""A categorical column as indices."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class Labels:
    """Labels are 0 to K - 1, and a missing cell, if the column has any, is K."""

    names: list[str]
    ordered: bool
    has_missing: bool

    @classmethod
    def fit(cls, column: pd.Series, statistics: Statistics) -> Self:
        """The categories are the schema's labels, and so are no real values that it withheld."""
        has_missing = statistics.count(column.isna().to_numpy()) > 0
        return cls(list(column.cat.categories), bool(column.cat.ordered), has_missing)

    def __len__(self) -> int:
        return len(self.names) + self.has_missing

    @cached_property
    def _dtype(self) -> pd.CategoricalDtype:
        return pd.CategoricalDtype(pd.Index(self.names, dtype=object), self.ordered)

    def encode(self, column: pd.Series) -> np.ndarray:
        cells = pd.Categorical(column)
        places = np.append(self._dtype.categories.get_indexer(cells.categories), -1)
        codes = places.astype(np.int32)[cells.codes]
        return np.where(codes < 0, len(self) - 1, codes)

    def decode(self, indices: np.ndarray) -> pd.Categorical:
        codes = np.where(indices < len(self.names), indices, -1)
        return pd.Categorical.from_codes(codes, dtype=self._dtype)


def fit_labels(table: pd.DataFrame, statistics: Statistics) -> dict[str, Labels]:
    """Of each categorical column."""
    return {name: Labels.fit(table[name], statistics) for name in table.select_dtypes("category").columns}
