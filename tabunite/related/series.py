"""Whole series of a number that several people share, as the stores of one region share a fuel price."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tabunite.privacy.statistics import Statistics
from tabunite.related.rows import means, previous, summed_hashes
from tabunite.rowhash import hash_rows

_MOST_SERIES, _MOST_CELLS = 16, 100_000
_FEWEST_CHANGES, _FEWEST_VALUES = 2, 12
_LEAST_SHARE = 0.2  # of the histories


@dataclass(frozen=True)
class SharedSeries:
    """An owner carries which of them it has, or else the number after the last."""

    column: str
    ticks: list[float]
    courses: list[list[float | None]]  # each one's value at each tick

    @property
    def name(self) -> str:
        return f"series of {self.column}"

    @classmethod
    def find(
        cls, column: str, cells: np.ndarray, ticks: np.ndarray, owner: np.ndarray, statistics: Statistics
    ) -> tuple[Self, np.ndarray] | None:
        """With the one that each row's history has. Histories of few values agree only by chance."""
        has_ties = (ticks == previous(ticks, owner)).any()
        if has_ties or np.isinf(cells).any() or len(pd.unique(cells)) < _FEWEST_VALUES:
            return None
        owners = owner[-1] + 1
        hashes = summed_hashes(hash_rows([ticks, cells]), owner, owners)[owner]
        changes = np.bincount(owner, np.abs(cells - previous(cells, owner)) > 0)[owner]
        is_apt = (changes >= _FEWEST_CHANGES) & np.isfinite(ticks)
        codes = np.where(is_apt, pd.factorize(hashes)[0], np.nan)
        shared = statistics.counts(codes).nlargest(_MOST_SERIES).index
        which = shared.get_indexer(pd.Index(codes))
        has_one = which >= 0
        times, at = np.unique(ticks[has_one], return_inverse=True)
        if (
            np.nanmean(means(has_one * 1.0, owner, owners)) < _LEAST_SHARE
            or len(times) * len(shared) > _MOST_CELLS
        ):
            return None
        courses = np.full((len(shared), len(times)), np.nan)
        courses[which[has_one], at] = cells[has_one]
        listed = np.where(np.isnan(courses), None, courses).tolist()  # type: ignore[call-overload]
        return cls(column, times.tolist(), listed), np.where(has_one, which, len(shared))

    @cached_property
    def _table(self) -> np.ndarray:
        return np.pad(np.array(self.courses, float), (0, 1), constant_values=np.nan)

    def at(self, which: np.ndarray, ticks: np.ndarray) -> np.ndarray:
        """NaN for an owner who has none, or at a time that its series lacks."""
        series = np.nan_to_num(which, nan=-1).astype(int)
        return self._table[series, pd.Index(self.ticks).get_indexer(pd.Index(ticks))]
