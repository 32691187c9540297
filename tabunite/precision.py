"""The precision of a numeric column."""

from dataclasses import dataclass
from typing import Self

import numpy as np

_MOST_DECIMALS = 12


@dataclass(frozen=True)
class Precision:
    """Values are `offset` plus a multiple of `stride`, both counted in units of the last decimal."""

    decimals: int | None = None  # None: as many as a float holds
    stride: int = 1
    offset: int = 0

    @classmethod
    def of(cls, numbers: np.ndarray) -> Self:
        """The coarsest that all these finite numbers keep to."""
        for decimals in range(_MOST_DECIMALS + 1 if len(numbers) else 0):
            if np.abs(numbers).max() * 10**decimals > 2**52:
                break
            if all((np.round(part, decimals) == part).all() for part in (numbers[:100], numbers)):
                units = np.rint(numbers * 10**decimals).astype(np.int64)
                stride = int(np.gcd.reduce(units - units[0])) or 1
                return cls(decimals, stride, int(units[0] % stride))
        return cls()

    @property
    def step(self) -> float:
        return 0.0 if self.decimals is None else self.stride / 10**self.decimals

    def snap(self, values: np.ndarray) -> np.ndarray:
        if self.decimals is None:
            return values
        scale = 10.0**self.decimals
        return (
            np.rint((values * scale - self.offset) / self.stride) * self.stride + self.offset
        ) / scale + 0.0

    def round(self, values: np.ndarray) -> np.ndarray:
        """To the column's decimals, halves away from zero as on an invoice."""
        if self.decimals is None:
            return values
        scale = 10.0**self.decimals
        return np.sign(values) * np.floor(np.abs(values) * scale + 0.5 + 1e-7) / scale + 0.0
