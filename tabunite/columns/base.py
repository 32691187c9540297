"""What is kept of each column.

Between a user's table and the modelled one lie its *values*: one float array a column, holding numbers,
seconds since 1970 or the indices of labels, with NaN for a missing cell. Rules and conditions work on those.
"""

from abc import ABC, abstractmethod
from collections.abc import Container
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.dtypes import OriginalDtype
from tabunite.columns.kinds import Kind
from tabunite.conditions import Condition

Values = dict[str, np.ndarray]


def select_rows(values: Values, rows: np.ndarray) -> Values:
    return {name: column[rows] for name, column in values.items()}


def join_rows(parts: list[Values]) -> Values:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def unused_name(name: str, taken: Container[str]) -> str:
    """For a column of our own, which must not pass for one of the user's."""
    return unused_name(f"{name}_", taken) if name in taken else name


@dataclass(frozen=True, kw_only=True)
class Column(ABC):
    name: str
    header: Any  # the name as the table had it, which need not be a string
    kind: Kind
    reason: str
    original: OriginalDtype
    has_missing: bool
    withheld: int = 0  # cells whose rare label or extreme value was replaced

    @abstractmethod
    def encode(self, plain: pd.Series) -> np.ndarray: ...

    @abstractmethod
    def decode(self, values: np.ndarray) -> pd.Series: ...

    @abstractmethod
    def allows(self, values: np.ndarray) -> np.ndarray:
        """Which values may be emitted."""

    def is_placeholder(self, values: np.ndarray) -> np.ndarray:
        """Which values stand for any of the rare ones, and so are bound by no list of real ones."""
        return np.zeros(len(values), bool)

    def without_codes(self, values: np.ndarray) -> np.ndarray:
        """With the special codes emptied, which are no amounts to add up or to compare."""
        return values

    @abstractmethod
    def as_shown(self, values: np.ndarray) -> np.ndarray:
        """Real values as a model that knew them by heart would emit them."""

    @abstractmethod
    def to_modelled(self, values: np.ndarray) -> dict[str, Any]:
        """The modelled columns that stand for this one: none, if there is nothing to learn."""

    @abstractmethod
    def from_modelled(self, table: pd.DataFrame) -> np.ndarray: ...

    @abstractmethod
    def steer(self, condition: Condition) -> dict[str, Condition]:
        """A condition on values as conditions on modelled columns."""
