"""Sampling under conditions, from the model's own conditional distribution.

A conditioned cell is drawn inside its condition, and the chance of that is the row's weight. What is left is
to draw the noise behind the *earlier* cells in proportion to the weight. Where weights differ little,
rejection does that exactly. Otherwise the noise is first tilted towards the condition, and sequential Monte
Carlo does the rest: it raises the weights' power to 1 in steps, and resamples and moves the rows each time.
"""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tabunite.conditions import Where
from tabunite.encoding.cuts import Cut
from tabunite.encoding.states import StateEncoder
from tabunite.models.autoregressive.axis import floats
from tabunite.models.autoregressive.cells import intervals
from tabunite.models.autoregressive.nodes import Cells, CurveNode, Node
from tabunite.models.autoregressive.sampler import UNIFORMS, Limit, Members, Sampler

_TRIAL_ROWS = 1_024
_LEAST_ACCEPTED = 0.2
_KEPT_BY_A_TILT, _KEPT_BY_A_STEP = 0.1, 0.2  # the effective share of the rows under one step's weights
_DISTINCT, _DISTINCT_AT_LAST = 0.7, 0.97  # the share of the rows that moving must have made different
_MOST_TILTS, _MOST_STEPS, _MOST_MOVES = 4, 12, 8
_LEAST_MOVE = 0.05


def _gentle_step(log_weights: Tensor, kept: float) -> tuple[float, Tensor]:
    """The highest power, up to 1, that leaves a share `kept` of the rows effective, and the weights at it."""
    powers = torch.logspace(0, -3, 25, device=log_weights.device)
    weights = (powers[:, None] * log_weights).softmax(1)
    is_harsh = weights.square().sum(1) * len(log_weights) * kept > 1
    chosen = min(int(is_harsh.sum()), len(powers) - 1)
    return float(powers[chosen]), weights[chosen]


class Steering:
    def __init__(
        self, encoder: StateEncoder, sampler: Sampler, where: Where, random: torch.Generator
    ) -> None:
        self._sampler = sampler
        self._cuts = {name: Cut.of(encoder, name, condition) for name, condition in where.items()}
        self._nodes = [node for node in sampler.nodes if node.name in where]
        self._limits = {node.name: self._limit(node, self._cuts[node.name]) for node in self._nodes}
        self._depth = sampler.nodes.index(self._nodes[-1]) + 1
        self._tilt = torch.zeros(self._depth, UNIFORMS, 1, device=sampler.device)
        self._fit_tilt(random)

    def _limit(self, node: Node, cut: Cut) -> Limit:
        kept = np.isin(np.arange(len(node.shares)), cut.states).astype(float)
        if node.groups is not None:
            members = Members(node.groups, node.shares * kept, node.device)
            return Limit(floats(members.masses / node.prior, node.device)[:, None], members)
        if not (isinstance(node, CurveNode) and len(cut.levels)):
            return Limit(floats(kept, node.device)[:, None])
        kept[node.rest] = kept[len(node.numbers) :] = 1
        scores = intervals(*cut.levels.T).to(node.device)
        uncalibrated = self._sampler.calibration.undo(node.name, scores)
        return Limit(floats(kept, node.device)[:, None], None, scores, uncalibrated)

    def _fit_tilt(self, random: torch.Generator) -> None:
        """The cross-entropy method: move the noise's mean to where the weight is, as far as that is clear."""
        for _ in range(_MOST_TILTS):
            noise = self._fresh(_TRIAL_ROWS, random)
            log_weights = self._weigh(noise)
            if not self._tilt.any() and (log_weights - log_weights.max()).exp().mean() >= _LEAST_ACCEPTED:
                return
            fraction, weights = _gentle_step(log_weights, _KEPT_BY_A_TILT)
            move = noise @ weights
            is_clear = move.abs() > 2.5 * weights.norm()
            self._tilt += (move * is_clear)[..., None]
            if fraction == 1 or not is_clear.any():
                return

    def draw(self, rows: int, random: torch.Generator) -> dict[str, Cells]:
        uniforms = self._sampler.uniforms(rows, random)
        uniforms[: self._depth] = torch.special.ndtr(self._noise(rows, random) + self._tilt)
        return self._sampler.walk(uniforms, limits=self._limits).cells

    def _fresh(self, rows: int, random: torch.Generator) -> Tensor:
        return torch.randn(self._depth, UNIFORMS, rows, generator=random, device=self._sampler.device)

    def _weigh(self, noise: Tensor) -> Tensor:
        """The log of the weight, less what the tilt has already made up."""
        walk = self._sampler.walk(
            torch.special.ndtr(noise + self._tilt), limits=self._limits, moves_points=False
        )
        return walk.log_weights - self._tilt.flatten() @ noise.flatten(0, 1)

    def _noise(self, rows: int, random: torch.Generator) -> Tensor:
        """Normal numbers for the cells up to the last conditioned one."""
        size, highest = max(rows, _TRIAL_ROWS // 2), -math.inf
        kept: list[Tensor] = []
        while sum(each.shape[2] for each in kept) < rows:
            noise = self._fresh(size, random)
            log_weights = self._weigh(noise)
            highest = max(highest, float(log_weights.max()))
            chances = (log_weights - highest).exp()
            if chances.mean() < _LEAST_ACCEPTED:
                return self._tempered(noise, log_weights, random)[..., :rows]
            kept.append(noise[..., torch.rand(size, generator=random, device=noise.device) < chances])
        return torch.cat(kept, 2)[..., :rows]

    def _tempered(self, noise: Tensor, log_weights: Tensor, random: torch.Generator) -> Tensor:
        size, power = noise.shape[2], 0.0
        for step in range(1, _MOST_STEPS + 1):
            fraction, weights = _gentle_step(
                (1 - power) * log_weights, _KEPT_BY_A_STEP * (step < _MOST_STEPS)
            )
            power += fraction * (1 - power)
            marks = torch.randperm(size, generator=random, device=noise.device) + 0.5
            parents = torch.searchsorted(weights.cumsum(0)[:-1], marks / size)
            noise, log_weights = noise[..., parents], log_weights[parents]
            for _ in range(_MOST_MOVES):
                noise, log_weights = self._move(noise, log_weights, power, random)
                if len(noise[0, 0].unique()) >= (_DISTINCT_AT_LAST if fraction == 1 else _DISTINCT) * size:
                    break
            if fraction == 1:
                break
        return noise

    def _move(
        self, noise: Tensor, log_weights: Tensor, power: float, random: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """A Metropolis step with Crank-Nicolson proposals, which keep normal noise normal, of many sizes."""
        sizes, luck = torch.rand(2, noise.shape[2], generator=random, device=noise.device)
        sizes = _LEAST_MOVE**sizes
        proposed = noise * (1 - sizes**2).sqrt() + self._fresh(len(sizes), random) * sizes
        proposed_weights = self._weigh(proposed)
        is_taken = luck.log() < power * (proposed_weights - log_weights)
        return proposed.where(is_taken, noise), proposed_weights.where(is_taken, log_weights)

    def pin(self, table: pd.DataFrame) -> None:
        for node in self._nodes:
            if isinstance(node, CurveNode) and len((cut := self._cuts[node.name]).bounds):
                values = table[node.name]
                cut.pin(table, (values.notna() & ~values.isin(node.numbers.decode(cut.states))).to_numpy())
