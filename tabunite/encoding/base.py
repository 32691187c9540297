"""What every encoding offers.

An encoder works on a *modelled table*, which `tabunite.schema` makes from a user's: each column has a
`str` name and is either finite `float64` or `Categorical` with `str` labels. NaN is a missing cell in both.
"""

from abc import ABC, abstractmethod
from typing import Self

import pandas as pd

from tabunite.bundle import Arrays, Bundle
from tabunite.privacy.statistics import Statistics


class Encoder(ABC):
    @classmethod
    @abstractmethod
    def fit(cls, table: pd.DataFrame, statistics: Statistics) -> Self:
        """All that is stored about the table's values comes from `statistics`."""

    @abstractmethod
    def encode(self, table: pd.DataFrame) -> Arrays:
        """Two-dimensional arrays with one row for each of the table's."""

    @abstractmethod
    def decode(self, arrays: Arrays) -> pd.DataFrame:
        """The modelled table that generated arrays stand for."""

    @abstractmethod
    def to_bundle(self) -> Bundle: ...

    @classmethod
    @abstractmethod
    def from_bundle(cls, bundle: Bundle) -> Self: ...
