"""A condition on a column, in terms of its states and levels."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.conditions import Between, Condition
from tabunite.encoding.states import StateEncoder
from tabunite.errors import TabUniteError

_NARROWEST = 1e-4  # the width, in levels, that one value of a continuous column stands for


@dataclass(frozen=True)
class Cut:
    """What a condition leaves of a column: some states, and some intervals of its continuous rest."""

    name: str
    states: np.ndarray
    bounds: np.ndarray  # one (low, high) of values for each interval
    levels: np.ndarray  # the same as levels

    @classmethod
    def of(cls, encoder: StateEncoder, name: str, condition: Condition) -> "Cut":
        column = encoder.labels.get(name) or encoder.numbers[name]
        values = pd.Series(column.decode(np.arange(len(column))))
        if isinstance(condition, Between):
            allowed = values.between(condition.low, condition.high).to_numpy()
            bounds = [(condition.low, condition.high)]
        else:
            wanted = condition.values - {None}
            allowed = values.isin(wanted).to_numpy()
            allowed[-1] |= column.has_missing and None in condition.values
            bounds = sorted(
                (value, value) for value in wanted - set(values) if isinstance(value, int | float)
            )
        kept, levels = np.empty((0, 2)), np.empty((0, 2))
        if curve := encoder.curves.get(name):
            inside = [
                (low, high) for low, high in bounds if low <= curve.values[-1] and high >= curve.values[0]
            ]
            kept = np.reshape(
                [(low, high) for low, high in inside if not (low == high and low in set(values))], (-1, 2)
            )
            low = curve.levels_of(kept[:, 0])[0].clip(max=1 - _NARROWEST)
            levels = np.column_stack([low, np.maximum(curve.levels_of(kept[:, 1])[1], low + _NARROWEST)])
        if not allowed.any() and not len(kept):
            raise TabUniteError(f"the model knows no value of {name!r} that meets the condition")
        return cls(name, np.flatnonzero(allowed), kept, levels)

    def pin(self, table: pd.DataFrame, steered: np.ndarray) -> None:
        """Give steered numbers the exact values asked for, which a trip through levels blurs."""
        values = table[self.name].to_numpy()[:, None]
        moved = values.clip(self.bounds[:, 0], self.bounds[:, 1])
        nearest = np.take_along_axis(moved, np.abs(moved - values).argmin(axis=1)[:, None], axis=1)
        table[self.name] = np.where(steered, nearest[:, 0], values[:, 0])
