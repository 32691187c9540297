"""The precision of a numeric column."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Precision:
    """Values are `offset` plus a multiple of `stride`, both counted in units of the last decimal."""

    decimals: int | None = None  # None: as many as a float holds
    stride: int = 1
    offset: int = 0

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
