"""The one door between real values and what is stored about them.

A column, a rule or an encoder may search the real rows as it likes, but all that it keeps of them is an
answer from here, or is computed from such answers. `tests/privacy/test_one_door.py` holds them to that.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from tabunite.privacy.policy import PAPER, Policy
from tabunite.rowhash import hash_rows

T = TypeVar("T")

_MOST_DECIMALS = 12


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
        people = np.count_nonzero(rows) if self.people is None else len(pd.unique(self.people[rows]))
        return fact if people >= self.least else None

    def counts(self, column: Any, times: int = 1) -> pd.Series:
        """The rows that hold each value, in rising order of the values that `times` enough people share."""
        codes, values = pd.factorize(column, sort=True)
        is_shared = self._holders(codes, len(values)) >= times * self.least
        return pd.Series(np.bincount(codes + 1, minlength=len(values) + 1)[1:], values)[is_shared]

    def combinations(self, columns: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The same for several columns at once: a row for each shared combination, and its count."""
        cells = np.column_stack(columns)
        hashes = pd.Series(hash_rows(columns), dtype="UInt64").mask(np.isnan(cells).any(axis=1))
        codes, values = pd.factorize(hashes)
        first = np.zeros(len(values) + 1, np.intp)
        first[codes] = np.arange(len(codes))
        shared = np.flatnonzero(self._holders(codes, len(values)) >= self.least)
        shared = shared[np.lexsort(cells[first[shared]].T[::-1])]
        return cells[first[shared]], np.bincount(codes + 1)[1:][shared]

    def range(self, column: np.ndarray) -> tuple[float, float] | None:
        """Ends that enough people reach, or None if there are too few to have any."""
        finite = column[np.isfinite(column)]
        if len(finite) < self.least:
            return None
        low, high = np.partition(finite, [self.least - 1, -self.least])[[self.least - 1, -self.least]]
        return (float(low), float(high)) if low <= high else None

    def precision(self, column: np.ndarray) -> tuple[int | None, int, int]:
        """The decimals, and the stride and offset in units of the last one, that all values keep to."""
        finite = column[np.isfinite(column)]
        for decimals in range(_MOST_DECIMALS + 1 if len(finite) else 0):
            if np.abs(finite).max() * 10**decimals > 2**52:
                break
            if all((np.round(part, decimals) == part).all() for part in (finite[:100], finite)):
                units = np.rint(finite * 10**decimals).astype(np.int64)
                stride = int(np.gcd.reduce(units - units[0])) or 1
                return decimals, stride, int(units[0] % stride)
        return None, 1, 0

    def quantile_knots(self, column: np.ndarray, levels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The quantile function near these levels, as the levels and values of a broken line.

        It is flat across a shared value. Each other knot is the mean of enough people's values.
        """
        ordered = np.sort(column[~np.isnan(column)])
        rows = len(ordered)
        distinct, starts, counts = np.unique(ordered, return_index=True, return_counts=True)
        shared = counts >= max(self.least, 2)
        window = min(self.least, rows)
        groups = np.unique(np.minimum(levels * rows // window, rows // window - 1).astype(int))
        members = groups[:, None] * window + np.arange(window)
        members = members[~np.repeat(shared, counts)[members].any(axis=1)]
        ranks = np.r_[starts[shared], (starts + counts)[shared], members.mean(axis=1) + 0.5]
        means = ordered[members].mean(axis=1).clip(ordered[members[:, 0]], ordered[members[:, -1]])
        knots = np.r_[distinct[shared], distinct[shared], means]
        order = np.lexsort((ranks, knots))
        return ranks[order] / rows, knots[order]

    def sorted(self, column: np.ndarray) -> np.ndarray:
        """The filled cells in rising order, with the outermost pooled."""
        ordered = np.sort(column[~np.isnan(column)])
        if len(ordered):
            low, high = (
                float(end[0] + (end - end[0]).mean())
                for end in (ordered[: self.least], ordered[-self.least :])
            )
            ordered = ordered.clip(low, high)
        return ordered

    def _holders(self, codes: np.ndarray, size: int) -> np.ndarray:
        """How many people hold each code. An empty cell has the code -1."""
        shifted = codes.astype(np.int64) + 1
        if self.people is not None:
            shifted = pd.unique(self.people.astype(np.int64) * (size + 1) + shifted) % (size + 1)
        return np.bincount(shifted, minlength=size + 1)[1:]
