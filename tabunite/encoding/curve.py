"""A column's quantile function, as a broken line that gives no single row away."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

from tabunite.privacy.statistics import Statistics

# Evenly spaced normal scores crowd knots into the tails, where a straight line fits worst.
_LEVELS = np.r_[np.linspace(0, 1, 400), ndtr(np.linspace(-5, 5, 200))]


@dataclass(frozen=True)
class QuantileCurve:
    levels: np.ndarray
    values: np.ndarray

    @classmethod
    def fit(cls, column: np.ndarray, statistics: Statistics) -> Self:
        return cls(*statistics.quantile_knots(column, _LEVELS))

    def value_at(self, levels: np.ndarray) -> np.ndarray:
        return np.interp(levels, self.levels, self.values)

    def levels_of(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest level that give each value."""
        low = -np.interp(-values, -self.values[::-1], -self.levels[::-1])
        high = np.interp(values, self.values, self.levels)
        # Beyond its end knots the line is flat.
        return np.where(values <= self.values[0], 0, low), np.where(values >= self.values[-1], 1, high)
