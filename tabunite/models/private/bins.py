"""A modelled column as bins: labels, single numbers and intervals, which are grouped into a few states."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from tabunite.conditions import Between, Condition


@dataclass(frozen=True)
class Bins:
    """The mixture draws a state. Within that, a bin is drawn by its share, whatever the rest of the row."""

    shares: list[float]  # of all rows
    states: list[int]
    labels: list[str | None] | None = None  # of a column of labels; None is the bin of the empty cells
    # Of a column of numbers, each bin's ends, counted in steps. Equal ends are one value, and NaN is empty.
    lows: tuple[float, ...] = ()
    highs: tuple[float, ...] = ()
    step: float = 0.0  # 0: numbers have every digit, and the ends are plain numbers
    hidden: tuple[int, ...] = ()  # bins that real rows fall into, and that are never drawn

    @cached_property
    def size(self) -> int:
        return max(self.states) + 1

    @cached_property
    def masses(self) -> np.ndarray:
        return np.bincount(self.states, self.shares)

    @cached_property
    def within(self) -> np.ndarray:
        """Each bin's share of its state."""
        shares = np.array(self.shares) / self.masses[self.states]
        shares[list(self.hidden)] = 0
        return shares

    @cached_property
    def is_empty(self) -> np.ndarray:
        return np.isnan(self.lows) if self.labels is None else pd.isna(np.array(self.labels, object))

    def locate(self, cells: Any) -> np.ndarray:
        """The bin of each label, or number in steps. One that has none gets a near or a common bin."""
        usual = int(np.argmax(self.shares))
        if self.labels is not None:
            found = pd.Index(self.labels, dtype=object).get_indexer(pd.Index(cells, dtype=object))
            return np.where(found < 0, usual, found)
        lows, highs = np.array(self.lows), np.array(self.highs)
        points, spans = (
            np.flatnonzero(each)[np.argsort(lows[each])] for each in (lows == highs, lows < highs)
        )
        found = np.full(len(cells), usual)
        if len(near := spans if len(spans) else points):
            found = near[np.searchsorted((highs[near[:-1]] + lows[near[1:]]) / 2, cells)]
        if len(points) and len(spans):
            nearest = points[np.searchsorted(lows[points], cells).clip(max=len(points) - 1)]
            found = np.where(lows[nearest] == cells, nearest, found)
        return np.where(np.isnan(cells), self.is_empty.argmax() if self.is_empty.any() else usual, found)

    def in_steps(self, numbers: np.ndarray) -> np.ndarray:
        return np.rint(numbers / self.step) if self.step else numbers

    def ends(self, condition: Between | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Of the part of each bin that meets the condition. Where none does, the low end is the higher."""
        lows, highs = np.array(self.lows), np.array(self.highs)
        if condition is None:
            return lows, highs
        low, high = self.in_steps(np.array([condition.low, condition.high])) + np.array([-0.5, 0.5]) * bool(
            self.step
        )
        return np.maximum(lows, low), np.minimum(highs, high)

    def chances(self, condition: Condition) -> np.ndarray:
        """For each bin, the chance that a cell of it meets the condition."""
        if not isinstance(condition, Between):
            if self.labels is not None:
                return np.array([each in condition.values for each in self.labels], float)
            parts = [
                self.is_empty if x is None else self.chances(Between(float(x), float(x)))
                for x in condition.values
            ]
            return np.sum(parts, axis=0, dtype=float)
        (lows, highs), widths = self.ends(condition), np.subtract(self.highs, self.lows)
        # Without steps one exact value has no width, and is still asked of the bin that it lies in.
        return np.where(
            lows <= highs,
            np.divide(highs - lows + 1e-9 * widths, widths, np.ones(len(lows)), where=widths > 0),
            0,
        )

    def draw(self, bins: np.ndarray, rng: np.random.Generator, condition: Condition | None = None) -> Any:
        """A cell from each of these bins, which meets the condition if its bin can."""
        if self.labels is not None:
            return pd.Categorical(self.labels)[bins]
        lows, highs = (
            each[bins] for each in self.ends(condition if isinstance(condition, Between) else None)
        )
        numbers, rows, points = (
            lows.copy(),
            np.flatnonzero(lows < highs),
            np.intersect1d(self.lows, self.highs),
        )
        for _ in range(4):  # a value that has a bin of its own must not come from the interval around it too
            numbers[rows] = rng.uniform(lows[rows], highs[rows])
            numbers[rows] = np.rint(numbers[rows]) if self.step else numbers[rows]
            rows = rows[np.isin(numbers[rows], points)]
        numbers *= self.step or 1
        if condition is not None and not isinstance(condition, Between):
            for value in rng.permutation([float(each) for each in condition.values if each is not None]):
                numbers[self.chances(Between(value, value))[bins] > 0] = value
        return numbers
