"""Replacing rows without bending the table."""

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.rowhash import hash_rows
from tabunite.schema.table import Schema


def match_replacements(schema: Schema, copies: Values, spares: Values) -> np.ndarray:
    """For each copy, a spare row that shares as many of its coarse traits as can be had.

    Rows that coincide with real ones by chance are not a random part of the table: rows with a debt
    of zero do so far more often than others. Any spare row in their place would shrink that share.
    """
    count = len(next(iter(copies.values())))
    traits = sorted(
        _traits(schema, {name: np.concatenate([copies[name], spares[name]]) for name in copies}, count),
        key=np.max,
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


def _traits(schema: Schema, values: Values, copies: int) -> list[np.ndarray]:
    traits = []
    for name, column in schema.columns.items():
        cells = np.nan_to_num(values[name], nan=-1e300)
        if isinstance(column, LabelColumn):
            traits.append(pd.factorize(cells)[0].astype(float))
            continue
        shares = pd.Series(cells[:copies]).value_counts(normalize=True)
        if shares.iloc[0] >= 0.2:
            traits.append((cells == shares.index[0]).astype(float))
        traits.append(
            np.searchsorted(np.quantile(cells, np.linspace(0, 1, 9)[1:-1], method="lower"), cells).astype(
                float
            )
        )
    return [each for each in traits if np.ptp(each)]
