"""Puts each column's marginal right, which small errors in the earlier columns have shifted.

It is fitted once, to the model's own output, and stored. Rows stay independent draws: no row is ever
compared with another, with a real one or with a detector.
"""

from dataclasses import dataclass, field
from typing import Self

import numpy as np
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor

from tabunite.bundle import Bundle
from tabunite.errors import TabUniteError
from tabunite.models.autoregressive.axis import floats
from tabunite.models.autoregressive.mixture import Mixture, softmax
from tabunite.models.autoregressive.nodes import CurveNode, Node

_KNOTS = np.linspace(-5, 5, 31)
_ROUNDS = 4
_FURTHEST_SHIFT = 2.0  # in deviations of a score, given the earlier columns
_MOST_ROWS_FOR_SCORES = 8_192


def levels_below(low: np.ndarray, high: np.ndarray) -> np.ndarray:
    """The share of cells, each spread between two levels, below each knot."""
    levels, low, high = ndtr(_KNOTS), low[:_MOST_ROWS_FOR_SCORES, None], high[:_MOST_ROWS_FOR_SCORES, None]
    return (((levels - low) / (high - low + 1e-7)).clip(0, 1).sum(axis=0) + 10 * levels) / (len(low) + 10)


@dataclass
class Calibration:
    biases: dict[str, Tensor] = field(default_factory=dict)  # of each option's logit
    scores: dict[str, Tensor] = field(default_factory=dict)  # that the drawn ones at the knots stand for
    # While fitting: `levels_below` of a column that has links, whose other cells are not spread evenly.
    wanted: dict[str, np.ndarray] = field(default_factory=dict)

    def fit(self, node: Node, logits: Tensor, mixture: Mixture | None) -> None:
        prior = floats(node.prior, node.device)[:, None]
        bias = torch.zeros_like(prior)
        for _ in range(_ROUNDS):
            chances = softmax(logits + bias)
            bias += (prior / chances.mean(1, keepdim=True).clamp(min=1e-30)).log().clamp(-1, 1)
        self.biases[node.name] = found = bias
        if mixture and isinstance(node, CurveNode):
            weights = chances[node.rest, :_MOST_ROWS_FOR_SCORES] + 1e-20
            some = Mixture(*(part[:, :_MOST_ROWS_FOR_SCORES] for part in mixture))
            below = (some.below(floats(_KNOTS, node.device)) @ weights / weights.sum()).double().cpu().numpy()
            wanted = self.wanted.get(node.name, ndtr(_KNOTS))
            scores = np.interp(ndtri(below.clip(1e-7, 1 - 1e-7)), ndtri(wanted.clip(1e-9, 1 - 1e-9)), _KNOTS)
            # The real marginal is noisy too, and meeting it must not undo a tight relation.
            furthest = _FURTHEST_SHIFT * float(some.deviations()[weights >= weights.median()].median())
            scores = _KNOTS + furthest * np.tanh((scores - _KNOTS) / furthest)
            # Strictly rising, so that it has an inverse.
            self.scores[node.name] = found = floats(np.sort(scores) + 1e-4 * _KNOTS, node.device)
        if not (bias.isfinite().all() and found.isfinite().all()):
            raise TabUniteError("the model gave NaN while sampling; fit it again with a lower learning_rate")

    def adjust(self, name: str, drawn: Tensor) -> Tensor:
        places = ((drawn - _KNOTS[0]) / (_KNOTS[1] - _KNOTS[0])).nan_to_num_().clamp_(0, len(_KNOTS) - 1.001)
        knots, scores = places.long(), self.scores[name]
        return scores.take(knots).lerp_(scores[1:].take(knots), places.frac_())

    def undo(self, name: str, scores: Tensor) -> Tensor:
        """The drawn scores that `adjust` takes to these. Beyond the knots lie the whole tails."""
        known = self.scores[name].cpu().numpy()
        drawn = np.interp(scores.cpu().numpy(), known, _KNOTS, left=-40, right=40)
        drawn[0], drawn[1] = drawn[0].clip(max=_KNOTS[-1]), drawn[1].clip(min=_KNOTS[0])
        return floats(drawn, scores.device)

    def to_bundle(self) -> Bundle:
        names = {"biases": list(self.biases), "scores": list(self.scores)}
        arrays = {
            f"{kind}.{at}": tensor.cpu().numpy()
            for kind in names
            for at, tensor in enumerate(getattr(self, kind).values())
        }
        return Bundle(names, arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle, device: torch.device) -> Self:
        biases, scores = (
            {name: floats(bundle.arrays[f"{kind}.{at}"], device) for at, name in enumerate(bundle.meta[kind])}
            for kind in ("biases", "scores")
        )
        return cls(biases, scores)
