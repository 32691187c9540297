"""A number column as states (values common enough to be categories) and a continuous rest."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.encoding.curve import QuantileCurve
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class Numbers:
    """Indices run over the states in rising order, then the rest if there is one, then missing if any is."""

    states: np.ndarray
    curve: QuantileCurve | None
    has_missing: bool

    @classmethod
    def fit(
        cls,
        column: np.ndarray,
        statistics: Statistics,
        most_states: int,
        state_share: float,
        spike: float = 0.0,
    ) -> Self:
        filled, shared = statistics.count(~np.isnan(column)), statistics.counts(column)
        has_missing = filled < len(column)
        # A state takes some tens of rows to learn, so small tables get fewer.
        if len(shared) <= min(most_states, filled / 30) and filled - shared.sum() <= 0.01 * filled:
            return cls(shared.index.to_numpy(float), None, has_missing)
        common = statistics.counts(column, times=4)
        states = common.index[common >= state_share * filled].to_numpy(float)
        states = _spikes(states, shared, filled, spike) if spike else states
        rest = np.where(np.isin(column, states), np.nan, column)
        if len(states) and not statistics.fact(True, ~np.isnan(rest)):
            return cls(states, None, has_missing)
        return cls(states, QuantileCurve.fit(rest, statistics), has_missing)

    def __len__(self) -> int:
        return len(self.states) + (self.curve is not None) + self.has_missing

    def encode(self, column: pd.Series) -> np.ndarray:
        values = column.to_numpy()
        # Where there is no continuous rest, a rare value joins the nearest state.
        indices = np.searchsorted((self.states[1:] + self.states[:-1]) / 2, values)
        if self.curve is not None:
            indices = np.where(np.isin(values, self.states), indices, len(self.states))
        return np.where(np.isnan(values), len(self) - 1, indices).astype(np.int32)

    def decode(self, indices: np.ndarray, levels: np.ndarray | None = None) -> np.ndarray:
        values = np.r_[self.states, np.nan, np.nan][indices]
        if self.curve is not None and levels is not None:
            is_rest = indices == len(self.states)
            values[is_rest] = self.curve.value_at(levels[is_rest])
        return values


def _spikes(values: np.ndarray, shared: pd.Series, filled: int, times: float) -> np.ndarray:
    """Those that have `times` the median count of their six neighbours."""
    if filled - shared.sum() > filled / 2:
        return values  # most neighbours are too rare to have been counted
    around = shared.rolling(7, center=True, min_periods=1)
    usual = around.quantile(0.4)  # which leaves the value itself out, if it is the largest
    return values[(shared >= times * usual)[values].to_numpy()]
