"""Choosing whole people among rows."""

import math

import numpy as np
import pandas as pd


def hold_out(people: np.ndarray | None, rows: int, share: float, most: int, seed: int) -> np.ndarray:
    """A mask of all the rows of a random `share` of the people, of `most` at the most, and never of all."""
    distinct, numbers = np.unique(np.arange(rows) if people is None else people, return_inverse=True)
    count = min(math.ceil(share * len(distinct)), most, len(distinct) - 1)
    return (np.random.default_rng(seed).permutation(len(distinct)) < count)[numbers]


def within_cap(people: np.ndarray | None, least: int) -> np.ndarray | slice:
    """The rows to learn from. Nobody keeps more than `least` people have, or a model learns that person."""
    if people is None:
        return slice(None)
    sizes = np.bincount(people)
    order = np.random.default_rng(0).permutation(len(people))
    turns = np.empty(len(people), int)
    turns[order] = pd.Series(people[order]).groupby(people[order]).cumcount()
    return turns < np.sort(sizes)[-min(least, len(sizes))]
