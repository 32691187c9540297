"""Replacing rows without bending the table."""

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.rowhash import hash_rows
from tabunite.schema.table import Schema

_POINT_MASS = 0.1  # of the copies


def shortfall(schema: Schema, copies: Values, spares: Values) -> int:
    """How many copies would lose a trait for want of spare rows that have it, in the worst trait."""
    count = len(next(iter(copies.values())))
    return max((_wanting(trait, count, 1) for trait in _traits(schema, copies, spares)), default=0)


def _wanting(trait: np.ndarray, copies: int, spares_count_as: float) -> int:
    asked, offered = (np.bincount(side, minlength=trait.max() + 1) for side in np.split(trait, [copies]))
    return int(np.maximum(asked - spares_count_as * offered, 0).sum())


def match_replacements(schema: Schema, copies: Values, spares: Values) -> np.ndarray:
    """For each copy, a spare row that shares as many of its coarse traits as can be had.

    Rows that coincide with real ones by chance are not a random part of the table: rows with a debt
    of zero do so far more often than others. Any spare row in their place would shrink that share.
    """
    count, offered = (len(next(iter(rows.values()))) for rows in (copies, spares))
    # Traits are given up from the last, so those that random spares would bend most come first.
    traits = sorted(
        _traits(schema, copies, spares),
        key=lambda trait: -_wanting(trait, count, count / offered) / trait.max() ** 0.5,
    )[:12]
    chosen, free = np.full(count, -1), np.ones(len(next(iter(spares.values()))), bool)
    for depth in range(len(traits), -1, -1):
        keys = hash_rows([np.zeros(count + len(free)), *traits[:depth]])
        sides = []
        for rows, side in ((np.flatnonzero(chosen < 0), keys[:count]), (np.flatnonzero(free), keys[count:])):
            waiting = pd.DataFrame({"key": side[rows], "row": rows})
            sides.append(waiting.assign(turn=waiting.groupby("key").cumcount()))
        pairs = sides[0].merge(sides[1], on=["key", "turn"])
        chosen[pairs["row_x"].to_numpy()], free[pairs["row_y"].to_numpy()] = pairs["row_y"], False
    return chosen


def _traits(schema: Schema, copies: Values, spares: Values) -> list[np.ndarray]:
    """Small whole numbers for the copies and then the spares: labels, point masses and eighths of numbers."""
    traits = []
    for name, column in schema.columns.items():
        cells = np.nan_to_num(np.concatenate([copies[name], spares[name]]), nan=-1e300)
        if isinstance(column, LabelColumn):
            traits.append(pd.factorize(cells)[0])
            continue
        shares = pd.Series(cells[: len(copies[name])]).value_counts(normalize=True)
        masses = shares.index[shares >= _POINT_MASS]
        traits.append(masses.get_indexer(pd.Index(cells)) + 1)
        traits.append(np.searchsorted(np.quantile(cells, np.linspace(0, 1, 9)[1:-1], method="lower"), cells))
    return [each for each in traits if np.ptp(each)]
