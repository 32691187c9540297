"""The distribution of a continuous cell's score: a mixture of logistic bumps."""

import math
from functools import cache
from typing import NamedTuple, Self

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

BUMPS = 12
OUTPUTS = 3 * BUMPS
# Where each bump starts, in widths from its anchor. Bumps on one anchor must differ, or they stay alike.
OFFSETS = 0.7 * ndtri((np.array([1, 0, 2, 4, 3, 8, 6, 5, 7, 10, 9, 11]) + 0.5) / BUMPS)

_SCALE = 0.42  # of a bump, in widths: with the offsets, the mixture starts about one width wide
_LOG_SCALES = -5, 3
_LEAST_MASS = 1e-14
_LOG2_E = 1 / math.log(2)


def softmax(logits: Tensor) -> Tensor:
    """Along the last dimension but one, where torch's own is several times slower, as is its `exp`."""
    odds = (logits - logits.amax(-2, keepdim=True)).clamp_(min=-50).mul_(_LOG2_E).exp2_()
    return odds.div_(odds.sum(-2, keepdim=True))


@cache
def _triangle(size: int, device: torch.device) -> Tensor:
    return torch.ones(size, size, device=device).tril_()


def pick(weights: Tensor, uniforms: Tensor) -> Tensor:
    """A row of `weights` for each column, by the inverse of its distribution function."""
    cumulative = _triangle(len(weights), weights.device) @ weights  # several times faster than `cumsum`
    return cumulative[:-1].le_(uniforms * cumulative[-1]).sum(0).long()


class Mixture(NamedTuple):
    """Bumps run along the last dimension but one."""

    weights: Tensor
    centres: Tensor
    sharpness: Tensor  # one over the scale

    @classmethod
    def of(
        cls, outputs: Tensor, anchors: Tensor | float, widths: Tensor, offsets: Tensor, odds: Tensor
    ) -> Self:
        logits, moves, log_scales = outputs.chunk(3, -2)
        sharpness = log_scales.clamp(*_LOG_SCALES).mul_(-_LOG2_E).exp2_().div_(widths * _SCALE)
        return cls(softmax(logits + odds), (moves + offsets).mul_(widths).add_(anchors), sharpness)

    def masses(self, low: Tensor, high: Tensor) -> Tensor:
        """Each bump's weight between two scores. Unlike a difference of sigmoids, this is exact far out."""
        below_high = ((high - self.centres) * self.sharpness).clamp(min=-30).sigmoid()
        above_low = ((self.centres - low) * self.sharpness).clamp(min=-30).sigmoid()
        return self.weights * below_high * above_low * -((low - high) * self.sharpness).expm1()

    def loss(self, low: Tensor, high: Tensor, outputs: Tensor, widths: Tensor) -> Tensor:
        """Minus the log of the sum of `masses`. It overwrites `outputs`, which made it, with its gradient."""
        to_high, to_low = (
            (high - self.centres).mul_(self.sharpness),
            (self.centres - low).mul_(self.sharpness),
        )
        below_high, above_low = (each.clamp(min=-20).sigmoid_() for each in (to_high, to_low))
        span = ((high - low) * self.sharpness).clamp_(1e-5, 30)
        inside = 1 - (span * -_LOG2_E).exp2_()
        masses = (self.weights * below_high).mul_(above_low).mul_(inside)
        total = masses.sum(-2, keepdim=True).add_(_LEAST_MASS)
        shares = masses.div_(total)
        of_logits, of_moves, of_scales = outputs.chunk(3, -2)
        torch.mul(self.weights, 1 - _LEAST_MASS / total, out=of_logits).sub_(shares)
        torch.sub(above_low, below_high, out=of_moves).mul_(self.sharpness).mul_(shares).mul_(widths)
        slopes = (
            to_high.addcmul_(to_high, below_high, value=-1).add_(to_low).addcmul_(to_low, above_low, value=-1)
        )
        slopes.addcdiv_(span, inside).sub_(span).mul_(shares)
        torch.ops.aten.hardtanh_backward.grad_input(slopes, of_scales, *_LOG_SCALES, grad_input=of_scales)
        return total.log_().neg_()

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
