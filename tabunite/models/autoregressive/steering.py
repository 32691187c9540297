"""Sampling under conditions, from the model's own conditional distribution.

A conditioned cell is drawn inside its condition, and the chance of that is the row's weight. What is left is
to draw the uniform numbers behind the *earlier* cells in proportion to the weight. Where weights differ
little, rejection does that exactly. Otherwise sequential Monte Carlo does it at a cost that hardly grows
with the condition's rarity: raise the weights' power to 1 in steps, resampling and moving the rows each time.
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

_FEWEST_CANDIDATES = 2_048
_LEAST_ACCEPTED = 0.06
_KEPT_BY_A_STEP = 0.35  # the effective share of the rows after one step's weights
_MOST_STEPS = 12
_MOVES, _LAST_MOVES = 3, 7
_LEAST_MOVE = 0.08


class Steering:
    def __init__(self, encoder: StateEncoder, sampler: Sampler, where: Where) -> None:
        self._sampler = sampler
        self._cuts = {name: Cut.of(encoder, name, condition) for name, condition in where.items()}
        self._nodes = [node for node in sampler.nodes if node.name in where]
        self._limits = {node.name: self._limit(node, self._cuts[node.name]) for node in self._nodes}
        self._depth = sampler.nodes.index(self._nodes[-1]) + 1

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

    def draw(self, rows: int, random: torch.Generator) -> dict[str, Cells]:
        uniforms = self._sampler.uniforms(rows, random)
        uniforms[: self._depth] = torch.special.ndtr(self._noise(rows, random))
        return self._sampler.walk(uniforms, limits=self._limits).cells

    def _weigh(self, noise: Tensor) -> Tensor:
        return self._sampler.walk(torch.special.ndtr(noise), limits=self._limits).log_weights

    def _noise(self, rows: int, random: torch.Generator) -> Tensor:
        """Normal numbers for the cells up to the last conditioned one."""
        size, device = max(rows, _FEWEST_CANDIDATES), self._sampler.device
        kept: list[Tensor] = []
        highest = -math.inf
        while sum(each.shape[2] for each in kept) < rows:
            noise = torch.randn(self._depth, UNIFORMS, size, generator=random, device=device)
            log_weights = self._weigh(noise)
            highest = max(highest, float(log_weights.max()))
            chances = (log_weights - highest).exp()
            if chances.mean() < _LEAST_ACCEPTED:
                return self._tempered(noise, log_weights, random)[..., :rows]
            kept.append(noise[..., torch.rand(size, generator=random, device=device) < chances])
        return torch.cat(kept, 2)[..., :rows]

    def _tempered(self, noise: Tensor, log_weights: Tensor, random: torch.Generator) -> Tensor:
        size, device, power = noise.shape[2], noise.device, 0.0
        fractions = torch.logspace(0, -3, 25, device=device)[:, None]
        for step in range(1, _MOST_STEPS + 1):
            weights = (fractions * (1 - power) * log_weights).softmax(1)
            is_gentle = weights.square().sum(1) * size * _KEPT_BY_A_STEP <= 1
            chosen = 0 if step == _MOST_STEPS else min(int((~is_gentle).sum()), len(fractions) - 1)
            power += float(fractions[chosen]) * (1 - power)
            marks = torch.randperm(size, generator=random, device=device) + 0.5
            parents = torch.searchsorted(weights[chosen].cumsum(0)[:-1], marks / size)
            noise, log_weights = noise[..., parents], log_weights[parents]
            for _ in range(_MOVES if chosen else _LAST_MOVES):
                noise, log_weights = self._move(noise, log_weights, power, random)
            if not chosen:
                break
        return noise

    def _move(
        self, noise: Tensor, log_weights: Tensor, power: float, random: torch.Generator
    ) -> tuple[Tensor, Tensor]:
        """A Metropolis step with Crank-Nicolson proposals, which keep normal noise normal, of many sizes."""
        sizes, luck = torch.rand(2, noise.shape[2], generator=random, device=noise.device)
        sizes = _LEAST_MOVE**sizes
        fresh = torch.randn(noise.shape, generator=random, device=noise.device)
        proposed = noise * (1 - sizes**2).sqrt() + fresh * sizes
        proposed_weights = self._weigh(proposed)
        is_taken = luck.log() < power * (proposed_weights - log_weights)
        return proposed.where(is_taken, noise), proposed_weights.where(is_taken, log_weights)

    def pin(self, table: pd.DataFrame) -> None:
        for node in self._nodes:
            if isinstance(node, CurveNode) and len((cut := self._cuts[node.name]).bounds):
                values = table[node.name]
                cut.pin(table, (values.notna() & ~values.isin(node.numbers.decode(cut.states))).to_numpy())
