"""Counting and choosing whole people among rows."""

import math
from collections.abc import Mapping

import numpy as np
import pandas as pd

from tabunite.counting import count_codes
from tabunite.rowhash import hash_rows

_HOLD_OUT_STREAM = 7_919
_FIXED = 0.9  # the share of people's later rows that repeat their first one's cell, in a fixed column


def count_holders(codes: np.ndarray, size: int, people: np.ndarray | None) -> np.ndarray:
    """How many people hold each of `size` codes. An empty cell has the code -1."""
    if people is not None:
        codes = pd.unique(people.astype(np.int64) * (size + 1) + codes + 1) % (size + 1) - 1
    return count_codes(codes, size)


def fixed_columns(columns: Mapping[str, np.ndarray], people: np.ndarray) -> list[str]:
    """Those that stay the same from one of a person's rows to the next. None do if nobody recurs."""
    _, first, person = np.unique(people, return_index=True, return_inverse=True)
    later = np.flatnonzero(first[person] != np.arange(len(people)))
    if not len(later):
        return []
    earlier = first[person[later]]
    hashes = ((name, hash_rows([cells])) for name, cells in columns.items())  # so that NaN equals NaN
    return [name for name, each in hashes if np.mean(each[later] == each[earlier]) >= _FIXED]


def hold_out(people: np.ndarray | None, rows: int, share: float, most: int, seed: int) -> np.ndarray:
    """A mask of all the rows of a random `share` of the people, of `most` at the most, and never of all."""
    distinct, numbers = np.unique(np.arange(rows) if people is None else people, return_inverse=True)
    count = min(math.ceil(share * len(distinct)), most, len(distinct) - 1)
    # A stream of its own: a table that was shuffled with this same seed would have its extremes held out.
    rng = np.random.default_rng([seed, _HOLD_OUT_STREAM])
    return (rng.permutation(len(distinct)) < count)[numbers]


def within_cap(people: np.ndarray | None, least: int) -> np.ndarray | slice:
    """The rows to learn from. Nobody keeps more than `least` people have, or a model learns that person."""
    if people is None:
        return slice(None)
    sizes = np.bincount(people)
    order = np.random.default_rng(0).permutation(len(people))
    turns = np.empty(len(people), int)
    turns[order] = pd.Series(people[order]).groupby(people[order]).cumcount()
    return turns < np.sort(sizes)[-min(least, len(sizes))]
