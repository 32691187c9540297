"""A column's quantile function, as a broken line that gives no single row away."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import ndtr

_BODY_KNOTS = 400
_TAIL_KNOTS = 200


@dataclass(frozen=True)
class QuantileCurve:
    """Flat across a value that enough rows share; elsewhere each knot is the mean of as many rows."""

    levels: np.ndarray
    values: np.ndarray

    @classmethod
    def fit(cls, values: np.ndarray, min_rows: int) -> Self:
        ordered = np.sort(values)
        rows = len(ordered)
        distinct, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
        shared = counts >= max(min_rows, 2)
        window = min(min_rows, rows)
        # Evenly spaced normal scores crowd knots into the tails, where a straight line fits worst.
        wanted = np.r_[np.linspace(0, 1, _BODY_KNOTS), ndtr(np.linspace(-5, 5, _TAIL_KNOTS))]
        groups = np.unique(np.minimum(wanted * rows // window, rows // window - 1).astype(int))
        members = groups[:, None] * window + np.arange(window)
        members = members[~np.repeat(shared, counts)[members].any(axis=1)]
        ranks = np.r_[starts[shared], (starts + counts)[shared], members.mean(axis=1) + 0.5]
        means = ordered[members].mean(axis=1).clip(ordered[members[:, 0]], ordered[members[:, -1]])
        knots = np.r_[distinct[shared], distinct[shared], means]
        order = np.lexsort((ranks, knots))
        return cls(ranks[order] / rows, knots[order])

    def value_at(self, levels: np.ndarray) -> np.ndarray:
        return np.interp(levels, self.levels, self.values)

    def levels_of(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The lowest and the highest level that give each value."""
        low = -np.interp(-values, -self.values[::-1], -self.levels[::-1])
        high = np.interp(values, self.values, self.levels)
        # Beyond its end knots the line is flat.
        return np.where(values <= self.values[0], 0, low), np.where(values >= self.values[-1], 1, high)
