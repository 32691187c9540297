"""Ways to spoil some columns of each row, for an autoencoder to restore."""

from collections.abc import Callable

import torch
from torch import Tensor

from tabunite.models.gan.space import RealPoints

_NOISE_DEVIATION = 0.5  # the paper's N(0, 0.25)


class Corruption:
    """x' = m x + (1 - m) replacement, where the mask m keeps or drops all the places of a column together."""

    def __init__(self, scheme: str, rate: float, real: RealPoints, random: torch.Generator) -> None:
        self._replacement, self._rate, self._random = SCHEMES[scheme], rate, random
        self._space, self._mean = real.space, real.mean()

    def __call__(self, points: Tensor) -> Tensor:
        draws = torch.rand(self._space.columns, len(points), generator=self._random, device=points.device)
        spoiled = (draws < self._rate).float()[self._space.owners].T
        return torch.lerp(points, self._replacement(points, self._mean, self._random), spoiled)


def _another_row(points: Tensor, mean: Tensor, random: torch.Generator) -> Tensor:
    """Round a random ring, so that no row is its own donor. A donor is noise, and takes no gradient."""
    ring = torch.randperm(len(points), generator=random, device=points.device)
    return points.detach()[ring.roll(1)[ring.argsort()]]


def _with_noise(points: Tensor, mean: Tensor, random: torch.Generator) -> Tensor:
    return points + _NOISE_DEVIATION * torch.randn(points.shape, generator=random, device=points.device)


SCHEMES: dict[str, Callable[[Tensor, Tensor, torch.Generator], Tensor]] = {
    "swap": _another_row,
    "none": lambda points, mean, random: points,
    "dropout": lambda points, mean, random: torch.zeros_like(mean),
    "mean": lambda points, mean, random: mean,
    "noise": _with_noise,
}
