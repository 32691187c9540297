"""What every encoding offers.

An encoder works on a *modelled table*, which `tabunite.schema` makes from a user's: each column has a
`str` name and is either finite `float64` or `Categorical` with `str` labels. NaN is a missing cell in both.
"""

from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass
from typing import Self

import pandas as pd

from tabunite.bundle import Arrays, Bundle, revive
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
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

    def to_bundle(self) -> Bundle:
        """Its fields as JSON. One that holds arrays stores itself."""
        return Bundle(asdict(self))

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return revive(cls, bundle.meta)
