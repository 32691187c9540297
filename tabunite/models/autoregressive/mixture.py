"""The distribution of a continuous cell's score: a mixture of logistic bumps."""

from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

BUMPS = 9
OUTPUTS = 3 * BUMPS
# Where each bump starts, in widths from its anchor. Bumps on one anchor must differ, or they stay alike.
OFFSETS = 0.7 * ndtri((np.array([1, 0, 2, 4, 3, 5, 7, 8, 6]) + 0.5) / BUMPS)

_SCALE = 0.42  # of a bump, in widths: with the offsets, the mixture starts about one width wide


def pick(weights: Tensor, uniforms: Tensor) -> Tensor:
    """A row of `weights` for each column, by the inverse of its distribution function."""
    cumulative = weights.cumsum(0)
    return (cumulative[:-1] <= uniforms * cumulative[-1]).sum(0)


class Mixture(NamedTuple):
    """Bumps run along the last dimension but one."""

    weights: Tensor
    centres: Tensor
    sharpness: Tensor  # one over the scale

    @classmethod
    def of(cls, outputs: Tensor, anchors: Tensor | float, widths: Tensor, offsets: Tensor) -> Self:
        logits, moves, log_scales = outputs.chunk(3, -2)
        sharpness = log_scales.clamp(-5, 3).neg().exp() / (widths * _SCALE)
        return cls(logits.softmax(-2), anchors + widths * (moves + offsets), sharpness)

    def masses(self, low: Tensor, high: Tensor) -> Tensor:
        """Each bump's weight between two scores. Unlike a difference of sigmoids, this is exact far out."""
        below_high = ((high - self.centres) * self.sharpness).clamp(min=-30).sigmoid()
        above_low = ((self.centres - low) * self.sharpness).clamp(min=-30).sigmoid()
        return self.weights * below_high * above_low * -((low - high) * self.sharpness).expm1()

    def below(self, scores: Tensor) -> Tensor:
        """The distribution function at each of `scores`, for every row."""
        return (((scores[:, None, None] - self.centres) * self.sharpness).sigmoid_() * self.weights).sum(1)

    def deviations(self) -> Tensor:
        """About the mean absolute deviation, to which a rare wide bump adds little."""
        mean = (self.weights * self.centres).sum(0)
        return (self.weights * ((self.centres - mean).abs() + 1.4 / self.sharpness)).sum(0)

    def draw(self, uniforms: Tensor) -> Tensor:
        centre, sharpness = self._of_bump(pick(self.weights, uniforms[0]))
        return centre + uniforms[1].logit(1e-7) / sharpness

    def draw_between(self, low: Tensor, high: Tensor, uniforms: Tensor) -> tuple[Tensor, Tensor]:
        """A score inside one of these intervals, and the weight of all of them."""
        masses = self.masses(low[:, None, None], high[:, None, None]).flatten(0, 1)
        chosen = pick(masses + 1e-36, uniforms[0])
        centre, sharpness = self._of_bump(chosen % BUMPS)
        low, high = low[chosen // BUMPS], high[chosen // BUMPS]
        ends = ((torch.stack([low, high]) - centre) * sharpness).clamp(-60, 60)
        below, above = (side[0].sigmoid().lerp(side[1].sigmoid(), uniforms[1]) for side in (ends, -ends))
        return (centre + (below.log() - above.log()) / sharpness).clamp(low, high), masses.sum(0)

    def _of_bump(self, bump: Tensor) -> tuple[Tensor, Tensor]:
        return self.centres.gather(0, bump[None])[0], self.sharpness.gather(0, bump[None])[0]
