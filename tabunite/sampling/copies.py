"""Telling generated rows that copy a real one, and replacing them without bending the table."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.fakes.column import FakeColumn
from tabunite.rowhash import hash_rows
from tabunite.schema.table import Schema

_MOST_TWINS = 0.1


@dataclass(frozen=True)
class CopyGuard:
    """Hashes of the real rows that too few share. It lives in memory only, and is never saved."""

    names: list[str]
    hashes: np.ndarray
    invented: dict[str, pd.Series]

    @classmethod
    def of(cls, schema: Schema, real: pd.DataFrame) -> Self | None:
        if not schema.policy.is_safe:
            return None
        values = schema.values_of(real)
        made_up = {name: each for name, each in schema.columns.items() if isinstance(each, FakeColumn)}
        names = [name for name in schema.columns if name not in made_up]
        invented = {str(name): column.copy() for name, column in real.items() if str(name) in made_up}
        if not names:
            return cls(names, np.array([], np.uint64), invented)
        hashes, counts = np.unique(hash_rows([values[name] for name in names]), return_counts=True)
        # A row with a new id is still a copy, unless the rest is so coarse that real people often share it.
        always_new = any(each.labels == [each.FILLED] and not each.has_missing for each in made_up.values())
        is_coarse = counts[counts > 1].sum() > _MOST_TWINS * len(real)
        return cls(names, hashes[(counts < schema.policy.least_people) & ~(always_new & is_coarse)], invented)

    def copied(self, values: Values) -> np.ndarray:
        if not len(self.hashes):
            return np.zeros(len(next(iter(values.values()))), bool)
        hashes = hash_rows([values[name] for name in self.names])
        return self.hashes[np.minimum(np.searchsorted(self.hashes, hashes), len(self.hashes) - 1)] == hashes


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
