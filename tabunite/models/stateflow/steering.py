"""Sampling under conditions: first draw the conditioned cells, then let the flow complete the rows.

Conditioned columns are drawn one after another, the rarest first, each from its distribution given the
earlier ones and cut to its condition. Weighing a draw by the mass that the cuts kept makes the set of them
follow the joint conditional, however rare it is.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tabunite.conditions import Between, Condition, Where
from tabunite.encoding.states import StateEncoder
from tabunite.errors import TabUniteError
from tabunite.models.stateflow.batches import scores_of
from tabunite.models.stateflow.imputation import blank_given, rest_distribution
from tabunite.models.stateflow.network import Given
from tabunite.models.stateflow.sampler import Sampler

_NARROWEST = 1e-4  # the width, in levels, that one value of a continuous column stands for
_EASY_SHARE = 0.3  # a later range that this share of rows meets anyway is left to the caller, which is exact
_CANDIDATES = 2_048


@dataclass(frozen=True)
class _Cut:
    """What a condition leaves of a column: some states, and some intervals of its continuous rest."""

    name: str
    states: np.ndarray
    bounds: np.ndarray  # one (low, high) of values for each interval
    levels: np.ndarray  # the same as levels

    @classmethod
    def of(cls, encoder: StateEncoder, name: str, condition: Condition) -> "_Cut":
        column = encoder.labels.get(name) or encoder.numbers[name]
        values = pd.Series(column.decode(np.arange(len(column))))
        if isinstance(condition, Between):
            allowed = values.between(condition.low, condition.high).to_numpy()
            bounds = [(condition.low, condition.high)]
        else:
            wanted = condition.values - {None}
            allowed = values.isin(wanted).to_numpy()
            allowed[-1] |= column.has_missing and None in condition.values
            bounds = sorted(
                (value, value) for value in wanted - set(values) if isinstance(value, int | float)
            )
        kept, levels = np.empty((0, 2)), np.empty((0, 2))
        if curve := encoder.curves.get(name):
            inside = [
                (low, high) for low, high in bounds if low <= curve.values[-1] and high >= curve.values[0]
            ]
            kept = np.reshape(
                [(low, high) for low, high in inside if not (low == high and low in set(values))], (-1, 2)
            )
            low = curve.levels_of(kept[:, 0])[0].clip(max=1 - _NARROWEST)
            levels = np.column_stack([low, np.maximum(curve.levels_of(kept[:, 1])[1], low + _NARROWEST)])
        if not allowed.any() and not len(kept):
            raise TabUniteError(f"the model knows no value of {name!r} that meets the condition")
        return cls(name, np.flatnonzero(allowed), kept, levels)


class Steering:
    def __init__(self, encoder: StateEncoder, sampler: Sampler, where: Where) -> None:
        self._encoder, self._sampler = encoder, sampler
        cuts = [_Cut.of(encoder, name, condition) for name, condition in where.items()]
        nothing = blank_given(sampler.space, 1)
        self._cuts = sorted(cuts, key=lambda cut: float(self._options(cut, nothing, is_first=True)[0].sum()))

    def _options(self, cut: _Cut, given: Given, is_first: bool) -> tuple[Tensor, Tensor, Tensor, Tensor]:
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
        """Give steered numbers the exact values asked for, which a trip through levels blurs."""
        for cut in self._cuts:
            if len(cut.bounds):
                values = table[cut.name].to_numpy()[:, None]
                moved = values.clip(cut.bounds[:, 0], cut.bounds[:, 1])
                nearest = np.take_along_axis(moved, np.abs(moved - values).argmin(axis=1)[:, None], axis=1)
                steered = has_score[self._encoder.curve_slot(cut.name)]
                table[cut.name] = np.where(steered, nearest[:, 0], values[:, 0])
