"""Sampling under conditions: first draw the conditioned cells, then let the flow complete the rows.

Conditioned columns are drawn one after another, the rarest first, each from its distribution given the
earlier ones and cut to its condition. Weighing a draw by the mass that the cuts kept makes the set of them
follow the joint conditional, however rare it is.
"""

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tabunite.conditions import Where
from tabunite.encoding.cuts import Cut
from tabunite.encoding.states import StateEncoder
from tabunite.models.stateflow.batches import scores_of
from tabunite.models.stateflow.imputation import blank_given, rest_distribution
from tabunite.models.stateflow.network import Given
from tabunite.models.stateflow.sampler import Sampler

_EASY_SHARE = 0.3  # a later range that this share of rows meets anyway is left to the caller, which is exact
_CANDIDATES = 2_048


class Steering:
    def __init__(self, encoder: StateEncoder, sampler: Sampler, where: Where) -> None:
        self._encoder, self._sampler = encoder, sampler
        cuts = [Cut.of(encoder, name, condition) for name, condition in where.items()]
        nothing = blank_given(sampler.space, 1)
        self._cuts = sorted(cuts, key=lambda cut: float(self._options(cut, nothing, is_first=True)[0].sum()))

    def _options(self, cut: Cut, given: Given, is_first: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """The chance of each allowed state and interval; the rest's Gaussian; the intervals' ends in it."""
        encoder, space, rows = self._encoder, self._sampler.space, given.indices.shape[1]
        chances = torch.ones(1, rows, device=space.device)
        if cut.name in encoder.discrete:
            every = (
                space.prior.expand(-1, rows)
                if is_first
                else space.softmax(self._sampler.from_given_alone(given).logits)
            )
            chances = every.split(space.sizes)[encoder.state_slot(cut.name)]
        mean, deviation = torch.zeros(rows, device=space.device), torch.ones(rows, device=space.device)
        if len(cut.levels) and not is_first:
            mean, deviation = rest_distribution(encoder, self._sampler, given, cut.name)
        edges = torch.special.ndtri(torch.from_numpy(cut.levels).to(space.device))
        spans = torch.special.ndtr((edges[..., None] - mean) / deviation)
        options = chances[cut.states].double()
        if len(cut.levels):
            in_rest = chances[len(encoder.numbers[cut.name].states)]
            options = torch.cat([options, in_rest * (spans[:, 1] - spans[:, 0])])
        return options, mean, deviation, spans

    def draw(self, rows: int, random: torch.Generator) -> Given:
        encoder, device = self._encoder, self._sampler.space.device
        candidates = rows if len(self._cuts) == 1 else max(2 * rows, _CANDIDATES)
        given = blank_given(self._sampler.space, candidates)
        weights = torch.ones(candidates, dtype=torch.double, device=device)
        for position, cut in enumerate(self._cuts):
            options, mean, deviation, spans = self._options(cut, given, is_first=position == 0)
            mass = options.sum(0)
            if position and len(cut.levels) and (mass * weights).sum() > _EASY_SHARE * weights.sum():
                continue
            weights *= mass
            chosen = torch.multinomial(options.T + 1e-300, 1, generator=random)[:, 0]
            if cut.name in encoder.discrete:
                slot = encoder.state_slot(cut.name)
                rest = [len(encoder.numbers[cut.name].states)] * len(cut.levels) if len(cut.levels) else []
                given.indices[slot] = torch.tensor([*cut.states, *rest], device=device)[chosen]
                given.has_index[slot] = True
            if len(cut.levels):
                slot, interval = encoder.curve_slot(cut.name), chosen - len(cut.states)
                low, high = spans[interval.clamp(min=0), :, torch.arange(candidates, device=device)].T
                inside = torch.lerp(
                    low, high, torch.rand(candidates, generator=random, device=device).double()
                )
                levels = torch.special.ndtr(mean + deviation * torch.special.ndtri(inside))
                given.scores[slot], given.has_score[slot] = scores_of(levels), interval >= 0
        if len(self._cuts) == 1:
            return given
        return given[torch.multinomial(weights + 1e-300, rows, replacement=True, generator=random)]

    def pin(self, table: pd.DataFrame, has_score: np.ndarray) -> None:
        for cut in self._cuts:
            if len(cut.bounds):
                cut.pin(table, has_score[self._encoder.curve_slot(cut.name)])
