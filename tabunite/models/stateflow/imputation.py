"""Best guesses for empty cells. They need no solver: at t = 0 the network gives each cell's distribution."""

from collections.abc import Collection

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr, ndtri
from torch import Tensor

from tabunite.encoding.states import StateEncoder
from tabunite.models.stateflow.batches import scores_of
from tabunite.models.stateflow.network import Given
from tabunite.models.stateflow.sampler import Sampler
from tabunite.models.stateflow.space import Space

_QUADRATURE = ndtri((np.arange(32) + 0.5) / 32)


def blank_given(space: Space, rows: int) -> Given:
    indices = torch.zeros(len(space.sizes), rows, dtype=torch.long, device=space.device)
    scores = torch.zeros(space.continuous, rows, device=space.device)
    return Given(indices, scores, indices.bool(), scores.bool())


def rest_distribution(
    encoder: StateEncoder, sampler: Sampler, given: Given, name: str
) -> tuple[Tensor, Tensor]:
    """Mean and deviation of a column's normal score, supposing that the cell is in none of its states."""
    if name in encoder.discrete:
        slot = encoder.state_slot(name)
        given = Given(given.indices.clone(), given.scores, given.has_index.clone(), given.has_score)
        given.indices[slot], given.has_index[slot] = len(encoder.numbers[name].states), True
    posterior, slot = sampler.from_given_alone(given), encoder.curve_slot(name)
    return posterior.mean[slot], posterior.log_deviation[slot].exp()


def given_cells(
    encoder: StateEncoder, table: pd.DataFrame, device: torch.device, whole: Collection[str] = ()
) -> Given:
    """The filled cells, and of the `whole` columns the empty ones too."""
    arrays = encoder.encode(table)
    has_index = np.zeros(arrays["indices"].shape, bool)
    for slot, name in enumerate(encoder.discrete):
        # A label that the model never saw tells it nothing.
        known = (
            table[name].isin(encoder.labels[name].names) if name in encoder.labels else table[name].notna()
        )
        has_index[:, slot] = known | (name in whole)
    parts = (
        arrays["indices"].astype(np.int64),
        (arrays["low"] + arrays["high"]) / 2,
        has_index,
        arrays["high"] - arrays["low"] < 1,
    )
    indices, levels, *flags = (torch.from_numpy(part.T.copy()).to(device) for part in parts)
    return Given(indices, scores_of(levels), *flags)


def fill(encoder: StateEncoder, sampler: Sampler, table: pd.DataFrame) -> pd.DataFrame:
    """The likeliest label and the expected number, for the fewest misses and least squared error."""
    space, filled = sampler.space, table.copy()
    given = given_cells(encoder, table, space.device)
    every = space.softmax(sampler.from_given_alone(given).logits).double().cpu().numpy()
    chances_of = dict(zip(encoder.discrete, np.split(every, np.cumsum(space.sizes)), strict=False))
    for name in table.columns:
        gaps = np.flatnonzero(table[name].isna())
        column = encoder.labels.get(name) or encoder.numbers[name]
        real_states = len(column) - column.has_missing
        if not len(gaps) or not real_states:
            continue
        chances = chances_of[name][:real_states, gaps] if name in chances_of else np.ones((1, len(gaps)))
        guesses = column.decode(chances.argmax(axis=0))
        if name in encoder.numbers:
            values = np.tile(encoder.numbers[name].states[:, None], len(gaps))
            if name in encoder.curves:
                rows = given[torch.from_numpy(gaps).to(space.device)]
                mean, deviation = (
                    part.cpu().numpy() for part in rest_distribution(encoder, sampler, rows, name)
                )
                rest = encoder.curves[name].value_at(ndtr(mean + deviation * _QUADRATURE[:, None]))
                values = np.vstack([values, rest.mean(axis=0)])
            guesses = np.average(values, axis=0, weights=chances)
        filled.loc[table.index[gaps], name] = np.asarray(guesses)
    return filled
