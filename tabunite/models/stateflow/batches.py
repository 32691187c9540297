"""Training batches: rows on their way from noise, some of them with cells given."""

from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn.functional import pad

from tabunite.bundle import Arrays
from tabunite.models.stateflow.network import Given
from tabunite.models.stateflow.space import Space

_LATEST_TIME = 0.985
_MOST_FAVOURED_CELLS = 8_000_000
_MORE_THAN_ONE_GIVEN = 0.3


def scores_of(levels: Tensor) -> Tensor:
    return torch.special.ndtri(levels.clamp(1e-5, 1 - 1e-5))


@dataclass(frozen=True)
class Batch:
    indices: Tensor
    scores: Tensor
    x_t: Tensor
    t: Tensor
    given: Given


class Batches:
    """Half of the rows with given cells are picked for one rare cell, which is then among the given.

    Rare classes and tails are what people steer to. Picking by a given cell alone leaves the other columns'
    conditional distribution as it is, and the square root keeps a rare row from being learned by heart.
    """

    def __init__(self, space: Space, arrays: Arrays, taught: Tensor, always_given: list[int]) -> None:
        self._space, self._always_given = space, always_given
        self._cells = [torch.from_numpy(arrays[name]).to(space.device) for name in ("indices", "low", "high")]
        self._slots = len(space.sizes) + space.continuous
        self._pool = taught[: _MOST_FAVOURED_CELLS // self._slots]
        indices, low, high = (cells[self._pool] for cells in self._cells)
        tail_share = 0.505 - ((low + high) / 2 - 0.5).abs()
        favour = torch.cat([space.prior[indices + space.starts.T, 0], tail_share], dim=1).rsqrt()
        self._favour = (favour / favour.sum(0) / self._slots).flatten().cumsum(0, dtype=torch.double)

    def noisy(self, rows: Tensor, given_share: float) -> Batch:
        space, device, size = self._space, self._space.device, len(rows)
        helped = int(size * given_share)
        picked = helped // 2
        cells = torch.searchsorted(self._favour[:-1], torch.rand(picked, dtype=torch.double, device=device))
        rows = torch.cat([self._pool[cells // self._slots], rows[picked:]])
        is_given = torch.rand(self._slots, helped, device=device) < torch.rand(helped, device=device)
        is_given[:, :picked] &= torch.rand(picked, device=device) < _MORE_THAN_ONE_GIVEN
        is_given[cells % self._slots, torch.arange(picked, device=device)] = True
        if self._always_given:
            is_given = pad(is_given, (0, size - helped))
            is_given[self._always_given] = True

        indices, low, high = (each[rows].T.contiguous() for each in self._cells)
        indices, scores = indices.long(), scores_of(torch.lerp(low, high, torch.rand_like(low)))
        told = slice(is_given.shape[1])
        given = Given(indices[:, told], scores[:, told], *is_given.split([len(indices), len(scores)]))
        # One time from each of `size` equal strata, which steadies the gradient.
        t = (torch.randperm(size, device=device) + torch.rand(1, size, device=device)) * (_LATEST_TIME / size)
        t[:, :helped].square_()  # imputing and steering ask at t = 0
        x_1 = torch.cat([space.codes(indices), scores])
        return Batch(indices, scores, torch.lerp(torch.randn_like(x_1), x_1, t), t, given)
