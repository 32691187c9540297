"""Between the encoder's arrays and the cells of each column."""

from collections.abc import Collection, Iterable

import numpy as np
import torch
from scipy.special import ndtri
from torch import Tensor

from tabunite.bundle import Arrays
from tabunite.encoding.states import StateEncoder
from tabunite.models.autoregressive.axis import scores_of
from tabunite.models.autoregressive.nodes import Cells

_NARROWEST = 2e-3  # the width, as a score, that one value stands for


def link_sources(encoder: StateEncoder, given: Collection[str]) -> dict[str, list[str]]:
    """A given cell copies no other."""
    return {link.column: link.sources for link in encoder.links if link.column not in given}


def cells_of(encoder: StateEncoder, arrays: Arrays, linked: Collection[str] = ()) -> dict[str, Cells]:
    """Only in the `linked` columns may a cell's choice be a link."""
    indices = torch.tensor(arrays["indices"].T).long()
    choices = dict.fromkeys(encoder.names, torch.zeros(indices.shape[1], dtype=torch.long))
    choices |= zip(encoder.discrete, indices, strict=False)
    for link, chosen in zip(encoder.links, indices[len(encoder.discrete) :], strict=True):
        if link.column in linked:
            first_link = len(encoder.numbers[link.column])
            choices[link.column] = choices[link.column].where(chosen == 0, first_link + chosen - 1)
    middles = zip(encoder.curves, arrays["low"].T, arrays["high"].T, strict=True)
    scores = {name: torch.from_numpy(scores_of((low + high) / 2)).float() for name, low, high in middles}
    return {name: Cells(choices[name], scores.get(name)) for name in encoder.names}


def arrays_of(encoder: StateEncoder, parts: Iterable[dict[str, Cells]]) -> Arrays:
    """What the encoder decodes, from chunks of rows."""
    parts = list(parts)
    choices = {
        name: torch.cat([part[name].choices for part in parts]).cpu().numpy() for name in encoder.names
    }
    rows, links = len(choices[encoder.names[0]]), []
    for link in encoder.links:
        numbers = encoder.numbers[link.column]
        links.append((choices[link.column] - len(numbers) + 1).clip(0))
        choices[link.column] = np.where(links[-1], len(numbers.states), choices[link.column])
    indices = [*(choices[name] for name in encoder.discrete), *links]
    scores = (torch.cat([part[name].scores for part in parts]) for name in encoder.curves)  # type: ignore[misc]
    levels = [torch.special.ndtr(each.double()).cpu().numpy() for each in scores]
    return {"indices": np.reshape(indices, (-1, rows)).T, "levels": np.reshape(levels, (-1, rows)).T}


def intervals(low: np.ndarray, high: np.ndarray) -> Tensor:
    """The scores between which values lie, from their levels: the low ends, and the high."""
    low, high = (ndtri(levels.astype(float).clip(1e-9, 1 - 1e-9)) for levels in (low, high))
    margin = (_NARROWEST - (high - low)).clip(0) / 2
    return torch.from_numpy(np.stack([low - margin, high + margin])).float()
