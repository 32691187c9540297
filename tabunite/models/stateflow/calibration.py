"""Takes out the bias that few solver steps leave in each column's marginal.

It is fitted once, to the model's own output, and stored. Rows stay independent draws: no row is ever
compared with another, or with a real one.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from tabunite.bundle import Arrays
from tabunite.encoding.states import StateEncoder

GAINS = (0.7, 0.5, 0.35, 0.25)  # falling, so that later rounds average out the noise of earlier ones
_GRID = np.r_[0, 0.01, 0.03, np.linspace(0.07, 0.93, 15), 0.97, 0.99, 1]
_PRIOR_ROWS = 10  # a state seen in only a few generated rows is barely corrected


@dataclass(frozen=True)
class Calibration:
    bias: np.ndarray  # for each state, added to its logit
    knots: np.ndarray  # for each continuous slot, the generated levels that stand for those of the grid

    @classmethod
    def neutral(cls, encoder: StateEncoder) -> Self:
        return cls(np.zeros(sum(encoder.sizes)), np.tile(_GRID, (len(encoder.curves), 1)))

    def adjust(self, levels: np.ndarray) -> np.ndarray:
        adjusted = [np.interp(slot, knots, _GRID) for slot, knots in zip(levels, self.knots, strict=True)]
        return np.reshape(adjusted, levels.shape)

    def refined(
        self, encoder: StateEncoder, shares: np.ndarray, generated: Arrays, gain: float
    ) -> "Calibration":
        """One round. `generated` is a decoded sample, encoded again, so that links have had their effect."""
        indices = generated["indices"]
        counts = np.bincount(
            (indices + np.cumsum([0, *encoder.sizes])[:-1]).ravel().astype(int), minlength=len(shares)
        )
        bias = self.bias + gain * np.log2((shares * len(indices) + _PRIOR_ROWS) / (counts + _PRIOR_ROWS))
        knots = self.knots.copy()
        for slot, (low, high) in enumerate(zip(generated["low"].T, generated["high"].T, strict=True)):
            is_rest = high - low < 1
            low, high = low[is_rest, None], high[is_rest, None]
            below = ((_GRID[1:-1] - low) / (high - low + 1e-7)).clip(0, 1).sum(axis=0)
            knots[slot, 1:-1] += gain * (_GRID[1:-1] * len(low) - below) / (len(low) + _PRIOR_ROWS)
        return Calibration(bias, np.sort(knots.clip(0, 1), axis=1))
