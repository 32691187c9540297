"""Errors in the tables of two and of three columns, as the papers on differential privacy measure them."""

import math
from itertools import combinations

import numpy as np
import pandas as pd

from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import AlignedColumn, Tables, finite

_MOST_SETS = {"pair_error": (2, 5_000), "triple_error": (3, 300)}


def score_crosstabs(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """The mean total variation distance in percent, with numbers cut at the real deciles."""
    if len(tables.columns) < 3:
        raise NotScorableError("there are fewer than three columns")
    cells = [_cells(column, tables) for column in tables.columns]
    real, made = len(tables.train), len(tables.synthetic)
    weights = np.r_[np.full(real, 1 / real), np.full(made, -1 / made)]
    for name, (size, most) in _MOST_SETS.items():
        errors = []
        for places in _sets(len(cells), size, most, rng):
            joint = np.zeros(len(weights), np.int64)
            for at in places:
                joint = pd.factorize(joint * (cells[at].max() + 1) + cells[at])[0]
            errors.append(50 * np.abs(np.bincount(joint, weights)).sum())
        scores.metrics[name] = float(np.mean(errors))


def _sets(columns: int, size: int, most: int, rng: np.random.Generator) -> list[tuple[int, ...]]:
    if math.comb(columns, size) <= most:
        return list(combinations(range(columns), size))
    found: set[tuple[int, ...]] = set()
    while len(found) < most:
        found.add(tuple(sorted(rng.choice(columns, size, replace=False).tolist())))
    return sorted(found)


def _cells(column: AlignedColumn, tables: Tables) -> np.ndarray:
    """Of the real rows, then the synthetic ones. A decile holds its upper end, so zeros stand apart."""
    values = np.r_[tables.train[column], tables.synthetic[column]]
    if not column.numeric:
        return values
    real = finite(tables.train[column])
    deciles = np.quantile(real, np.arange(1, 10) / 10) if len(real) else []
    return np.where(np.isnan(values), 0, 1 + np.searchsorted(deciles, values))
