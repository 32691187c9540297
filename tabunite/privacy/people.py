"""Choosing whole people among rows."""

import math

import numpy as np


def hold_out(people: np.ndarray | None, rows: int, share: float, most: int, seed: int) -> np.ndarray:
    """A mask of all the rows of a random `share` of the people, of `most` at the most, and never of all."""
    distinct, numbers = np.unique(np.arange(rows) if people is None else people, return_inverse=True)
    count = min(math.ceil(share * len(distinct)), most, len(distinct) - 1)
    return (np.random.default_rng(seed).permutation(len(distinct)) < count)[numbers]
