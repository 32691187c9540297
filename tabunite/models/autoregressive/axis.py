"""A number column on three scales, as tables that take one look-up for each cell.

The *score* is the normal score of a value's quantile, in which the networks work. Sums are straight lines on
the *linear* scale, and products on the *log* scale, so anchors are fitted on those too.
"""

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor

from tabunite.encoding.numbers import Numbers

LINEAR, LOG, SCORE = range(3)

_CELLS = 4_096
_WIDEST_SCORE = 4.3
_GRID = np.linspace(-_WIDEST_SCORE, _WIDEST_SCORE, _CELLS)


def scores_of(levels: np.ndarray) -> np.ndarray:
    return ndtri(np.clip(levels, 1e-5, 1 - 1e-5))


def floats(array: np.ndarray, device: torch.device) -> Tensor:
    return torch.tensor(array, dtype=torch.float32, device=device)


class Axis:
    def __init__(self, numbers: Numbers, shares: np.ndarray, device: torch.device) -> None:
        if numbers.curve:
            values = numbers.curve.value_at(ndtr(_GRID))
            # All of a shared value's rows get the score of their middle.
            scores = scores_of(np.mean(numbers.curve.levels_of(values), axis=0))
        else:
            values, within = numbers.states, shares[: len(numbers.states)]
            scores = scores_of((within.cumsum() - within / 2) / within.sum())
        distinct, first = np.unique(values, return_index=True)
        below, self.centre, above = np.interp([-1, 0, 1], scores[first], distinct)
        self.spread = (above - below) / 2 or np.ptp(distinct) or 1.0
        known = np.r_[distinct, numbers.states]
        self.has_log = bool(known.min() >= 0 and known.max() > 0)
        self._shift = known[known > 0].min() if self.has_log and known.min() == 0 else 0.0
        self.ends = float(scores[0]), float(scores[-1])

        by_state = np.zeros((3, len(numbers)))
        state_scores = np.interp(numbers.states, distinct, scores[first])
        by_state[:, : len(numbers.states)] = self._scales(numbers.states, state_scores)
        self.by_state = floats(by_state, device)
        self._by_cell = floats(self._scales(values, scores), device)
        # The way back is even in a signed log of the value, which gives a long tail few of the cells.
        linear = (distinct - self.centre) / self.spread
        self._start, stop = _squeezed(torch.from_numpy(linear[[0, -1]])).tolist()
        self._cell_width = (stop - self._start) / (_CELLS - 1) or 1.0
        steps = np.linspace(self._start, stop, _CELLS)
        steps = np.sign(steps) * np.expm1(np.abs(steps))
        self._score_by_step = floats(np.interp(steps, linear, scores[first]), device)

    def _scales(self, values: np.ndarray, scores: np.ndarray) -> np.ndarray:
        logs = np.log((values + self._shift) / (self.centre + self._shift)) if self.has_log else scores
        return np.stack([((values - self.centre) / self.spread).clip(-1e15, 1e15), logs, scores])

    def at(self, scores: Tensor) -> Tensor:
        """The three scales of the values that these scores stand for."""
        return self._by_cell.index_select(1, _cell(scores, -_WIDEST_SCORE, _GRID[1] - _GRID[0]))

    def score_of(self, linear: Tensor) -> Tensor:
        steps = _cell(_squeezed(linear), self._start, self._cell_width)
        return self._score_by_step.index_select(0, steps.flatten()).view_as(steps)

    def linear_of(self, logs: Tensor) -> Tensor:
        return logs.clamp(max=60).expm1() * ((self.centre + self._shift) / self.spread)

    def linear_from(self, other: "Axis", linear: Tensor) -> Tensor:
        """Another column's values on this one's linear scale."""
        return linear * (other.spread / self.spread) + (other.centre - self.centre) / self.spread


def _squeezed(linear: Tensor) -> Tensor:
    return linear.abs().add_(1).log_().copysign_(linear)


def _cell(positions: Tensor, start: float, width: float) -> Tensor:
    return ((positions - start) / width + 0.5).nan_to_num_().clamp_(0, _CELLS - 1).long()
