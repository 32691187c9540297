"""The one door between real values and what is stored about them.

A column, a rule or an encoder may search the real rows as it likes, but all that it keeps of them is an
answer from here, or is computed from such answers. `tests/privacy/test_one_door.py` holds them to that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tabunite.counting import count_codes
from tabunite.precision import Precision
from tabunite.privacy.gaps import find_gaps
from tabunite.privacy.people import count_holders
from tabunite.privacy.policy import PAPER, Policy
from tabunite.privacy.regions import Regions, find_regions
from tabunite.rowhash import hash_rows

T = TypeVar("T")

_BLURRED_OVER = 2  # people further in, among whose values a round end is looked for
_POOLS_KEPT = 0.9  # pools are widened until this share of them hold enough people


@dataclass(frozen=True, eq=False)
class Statistics:
    """Answers about the columns of one table: exact under `paper`, and under `safe` only what people share.

    A column has a cell for each row of the table. Empty cells never count, so NaN leaves a row out.
    """

    policy: Policy
    people: np.ndarray | None = None  # a number for each row, from 0 up; None: each row is another person

    @property
    def least(self) -> int:
        """How many people must share a value for it to be told."""
        return self.policy.least_people

    def exact(self) -> "Statistics":
        """For values that are public, and for checks whose result is not kept."""
        return Statistics(PAPER)

    def count(self, rows: np.ndarray) -> int:
        """How many rows a mask marks."""
        return int(np.count_nonzero(rows))

    def fact(self, fact: T, rows: np.ndarray) -> T | None:
        """Something that each of the marked rows bears out, such as a format, if enough people do."""
        return fact if self.people_in(rows) >= self.least else None

    def counts(self, column: Any, times: int = 1) -> pd.Series:
        """The rows that hold each value, in rising order of the values that `times` enough people share."""
        codes, values = pd.factorize(column, sort=True)
        is_shared = self.holders(codes, len(values)) >= times * self.least
        return pd.Series(count_codes(codes, len(values)), values)[is_shared]

    def combinations(self, columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The same for several columns at once: a row for each shared combination, and its count."""
        cells = np.column_stack(columns)
        hashes = pd.Series(hash_rows(columns), dtype="UInt64").mask(np.isnan(cells).any(axis=1))
        codes, values = pd.factorize(hashes)
        first = np.zeros(len(values) + 1, np.intp)
        first[codes] = np.arange(len(codes))
        shared = np.flatnonzero(self.holders(codes, len(values)) >= self.least)
        shared = shared[np.lexsort(cells[first[shared]].T[::-1])]
        return cells[first[shared]], count_codes(codes)[shared]

    def range(self, column: np.ndarray) -> tuple[float, float] | None:
        """Ends that enough people reach, or None if too few have a value. Neither is a rare real value."""
        lows, highs = self._outermost(column)
        if len(lows) < self.least:
            return None
        low, high = lows[self.least - 1], highs[self.least - 1]
        if low >= high:
            return (
                (float(low), float(high))
                if self.people_in(column == low) >= self.least and low == high
                else None
            )
        ends = (
            self._end(column, low, min(lows[-1], high), -1),
            self._end(column, high, max(highs[-1], low), 1),
        )
        return min(ends), max(ends)

    def precision(self, column: np.ndarray) -> Precision:
        """Without lone values among shared ones, of which a stride or an offset could be a copy."""
        finite = np.isfinite(column)
        rare = finite & ~self.is_shared(column)
        return Precision.of(column[finite & ~rare if self.people_in(rare) < self.least else finite])

    def quantile_knots(self, column: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The quantile function near these levels, as the levels and values of a broken line.

        It is flat across a shared value. Each other knot is the mean of a pool of enough people's values.
        """
        order = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
        ordered = column[order]
        distinct, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
        shared = self.is_shared(column)[order[starts]] & (counts > 1)
        pools = self._pools(order, levels)
        pools = pools[~np.repeat(shared, counts)[pools].any(axis=1)]
        if not len(pools) and not shared.any():
            pools = np.arange(len(order))[None]
        ranks = np.r_[starts[shared], (starts + counts)[shared], pools.mean(axis=1) + 0.5]
        means = ordered[pools].mean(axis=1).clip(ordered[pools[:, 0]], ordered[pools[:, -1]])
        knots = np.r_[distinct[shared], distinct[shared], means]
        rising = np.lexsort((ranks, knots))
        return ranks[rising] / len(order), knots[rising]

    def sorted(self, column: np.ndarray) -> np.ndarray:
        """The filled cells in rising order. Those that are not shared are read off the quantile function."""
        rows = np.count_nonzero(~np.isnan(column))
        if self.least == 1 or not rows:
            return np.sort(column)[:rows]
        levels = (np.arange(rows) + 0.5) / rows
        return np.interp(levels, *self.quantile_knots(column, levels))

    def gaps(self, days: np.ndarray, by_weekday: bool) -> list[tuple[int, int]]:
        """The first and last of each stretch of these whole numbers that is too empty for chance."""
        is_day = np.isfinite(days)
        people = np.arange(len(days)) if self.people is None else self.people
        return find_gaps(days[is_day], people[is_day], self.least, by_weekday)

    def regions(self, points: np.ndarray, roots: np.ndarray, size: int) -> Regions:
        """Where the points of each of `size` roots lie, as means and covariances over enough people."""
        is_point = ~np.isnan(points).any(axis=1)
        people = np.arange(len(points)) if self.people is None else self.people
        return find_regions(points[is_point], roots[is_point], size, people[is_point], self.least)

    def _outermost(self, column: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The few lowest and the few highest finite values, outermost first, and one of each person's."""
        finite, few = np.isfinite(column), self.least + _BLURRED_OVER
        lows = highs = pd.Series(column[finite])
        if self.people is not None:
            by_person = lows.groupby(self.people[finite], sort=False)
            lows, highs = by_person.min(), by_person.max()
        return lows.nsmallest(few).to_numpy(), highs.nlargest(few).to_numpy()

    def _end(self, column: np.ndarray, reached: float, further_in: float, sign: int) -> float:
        """The last value that enough people reach if they share it, or else a round number just inside."""
        if self.people_in(column == reached) >= self.least:
            return float(reached)
        neighbour = sign * float(
            (sign * column)[np.isfinite(column) & (sign * column < sign * reached)].max()
        )
        width, precision = max(abs(reached - neighbour), abs(reached - further_in)), self.precision(column)
        for step in 10.0 ** (np.ceil(np.log10(width)) - np.arange(4)):
            end = float(precision.snap(np.array(sign * np.floor(sign * reached / step) * step)))
            if 0 < sign * (reached - end) < width and not (column == end).any():
                return end
        # Every number here is somebody's, so none of them stands out.
        return neighbour if self.people_in(column == neighbour) >= self.least else float(reached)

    def _pools(self, order: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """Stretches of ranks near these levels, one a row, that do not overlap and hold enough people."""
        rows, width = len(order), min(self.least, len(order))
        while True:
            numbers = np.unique(np.minimum(levels * rows // width, rows // width - 1).astype(int))
            pools = numbers[:, None] * width + np.arange(width)
            if self.people is None:
                return pools
            people = 1 + np.count_nonzero(np.diff(np.sort(self.people[order[pools]])), axis=1)
            if np.mean(people >= self.least) >= _POOLS_KEPT or width == rows:
                return pools[people >= self.least]
            width = min(width * 3 // 2 + 1, rows)

    def people_in(self, rows: np.ndarray) -> int:
        """Like `holders` and `is_shared`, this serves a search, and is never stored."""
        return int(np.count_nonzero(rows)) if self.people is None else len(pd.unique(self.people[rows]))

    def is_shared(self, column: np.ndarray) -> np.ndarray:
        """For each row, whether enough people hold its value. It is for choosing rows, and never stored."""
        codes, values = pd.factorize(column)
        return np.append(self.holders(codes, len(values)) >= self.least, False)[codes]

    def holders(self, codes: np.ndarray, size: int) -> np.ndarray:
        """How many people hold each code. An empty cell has the code -1."""
        return count_holders(codes, size, self.people)
