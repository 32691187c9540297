"""Telling equal rows by a hash."""

from collections.abc import Sequence

import numpy as np


def hash_rows(columns: Sequence[np.ndarray]) -> np.ndarray:
    """64 bits a row, equal for rows whose numbers are equal."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in columns:
        # Adding zero makes -0.0 the same as 0.0, and NaNs have many bit patterns.
        hashes ^= np.where(np.isnan(column), np.nan, column + np.float64(0)).view(np.uint64)
        for multiplier in (0xBF58476D1CE4E5B9, 0x94D049BB133111EB):  # SplitMix64's mixing
            hashes ^= hashes >> np.uint64(31)
            hashes *= np.uint64(multiplier)
    return hashes
