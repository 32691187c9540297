"""Intervals for a column of numbers: a public ladder of magnitudes, refined where noisy counts find rows."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.interpolate import PchipInterpolator

_ROUND = np.array([1, 2, 5])
_ALONE, _NEAR = 4.5, 2.0  # deviations from which an interval has rows: by itself, and beside one that has
_BEYOND = 3.2  # the same for one that extends the range
_TAIL = 3  # an end interval is at most this many times as wide as its rows need at its neighbour's density
_PIECES = 4


@dataclass(frozen=True)
class Grid:
    edges: np.ndarray  # rising. An interval holds its upper edge, so that a bound such as 100 is not passed
    rows: np.ndarray  # about how many each interval holds
    half: float  # 0.5 for whole numbers, between which the edges then lie, and otherwise 0
    is_bounded: bool  # its outer edges are public

    @classmethod
    def first(cls, is_whole: bool, ends: tuple[float, float] | None) -> Self:
        ladder, half = np.outer(10.0 ** np.arange(0 if is_whole else -12, 28), _ROUND).ravel(), 0.5 * is_whole
        edges = np.r_[-ladder[::-1] - half, -half or -1e-300, [half] * is_whole, ladder + half]
        if ends:
            low, high = np.nextafter(ends[0], -np.inf) - half, ends[1] + half
            edges = np.r_[low, edges[(edges > low + half) & (edges < high)], high]
        return cls(edges, np.zeros(len(edges) - 1), half, bool(ends))

    def counted(self, counts: np.ndarray, deviation: float, points: np.ndarray) -> Self:
        """Without the edges that have no rows near them. `points` are frequent values, counted apart."""
        is_filled = counts > (_NEAR + 1 if self.rows.any() else _ALONE) * deviation
        if not self.rows.any():  # rows that are spread over a power of ten may stand out only together
            together = np.convolve(counts, np.ones(3))[1:-1] > _ALONE * deviation * 3**0.5
            is_filled |= together & (counts > _NEAR * deviation)
        for _ in range(3):
            is_filled |= _beside(is_filled) & (counts > _NEAR * deviation)
        has_point = np.histogram(points, self.edges + 1e-9 * np.abs(self.edges) * (not self.half))[0] > 0
        is_near = _beside(is_filled | has_point)
        is_kept = np.r_[is_near, False] | np.r_[False, is_near]
        is_kept[[0, -1]] |= self.is_bounded
        if not is_kept.any():
            return self if self.rows.any() else replace(self, edges=self.edges[:0], rows=self.rows[:0])
        below = np.r_[0, np.where(is_filled, counts, 0).cumsum()]
        return replace(self, edges=self.edges[is_kept], rows=np.diff(below[is_kept]))

    def is_coarse(self, deviation: float) -> bool:
        is_heavy = self.rows > max(0.3 * self.rows.sum(), 10 * deviation)
        return bool((is_heavy & (np.diff(self.edges) > 2 * self.half)).any())

    def split(self, rows: float) -> Self:
        """With each interval cut at round numbers, into parts of about so many rows."""
        edges = [self.edges]
        for low, high, held in zip(self.edges, self.edges[1:], self.rows, strict=False):
            if held > 1.4 * rows:
                wanted = max((high - low) * rows / held, 2 * self.half)
                steps = np.r_[_ROUND, 2.5, 10] * 10 ** np.floor(np.log10(wanted))
                steps = steps[steps % 1 == 0] if self.half else steps
                step = steps[np.abs(np.log(steps / wanted)).argmin()]
                cuts = np.arange(np.floor(low / step), np.ceil(high / step) + 1) * step + self.half
                edges.append(cuts[(cuts > low + 0.3 * step) & (cuts < high - 0.3 * step)])
        finer = np.unique(np.concatenate(edges))
        if not len(finer):
            return self
        return replace(
            self, edges=finer, rows=np.diff(np.interp(finer, self.edges, np.r_[0, self.rows.cumsum()]))
        )

    def pieces(self, counts: np.ndarray, deviation: float) -> list[np.ndarray]:
        """For each interval that has rows, the ends and rows of pieces that follow the density's slope.

        `counts` begin with what lies below the grid, and end with what lies above it.
        """
        edges = np.r_[-np.inf, self.edges, np.inf]
        is_inside = np.isfinite(np.diff(edges))
        is_expected = np.r_[False, self.rows > 4 * deviation, False][: len(counts)]
        is_sure = counts > np.where(is_expected, _NEAR, _BEYOND) * deviation
        if not (is_sure & is_inside).any():  # within public ends, the rows are then spread evenly
            is_even = self.is_bounded and counts.sum() > _NEAR * deviation * len(counts) ** 0.5
            return [np.array([[self.edges[0], self.edges[-1], counts.sum()]])] if is_even else []
        first, last = np.flatnonzero(is_sure)[[0, -1]]
        if self.is_bounded:
            first, last = max(first, 1), min(last, len(counts) - 2)
        edges, counts = edges[first : last + 2], counts[first : last + 1]
        counts = np.where(counts > np.where(is_expected[first : last + 1], 0, _NEAR) * deviation, counts, 0)
        edges = self._with_tails(edges, counts)
        if np.isinf(edges[0]):
            edges, counts = edges[1:], counts[1:]
        if np.isinf(edges[-1]):
            edges, counts = edges[:-1], counts[:-1]
        below, made = PchipInterpolator(edges, np.r_[0, counts.cumsum()]), []
        for at in np.flatnonzero(counts):
            cuts = np.unique(self._snap(np.linspace(edges[at], edges[at + 1], _PIECES + 1)))
            made.append(np.column_stack([cuts[:-1], cuts[1:], np.diff(below(cuts)).clip(1e-6)]))
        return [each for each in made if len(each)]

    def _snap(self, edges: np.ndarray) -> np.ndarray:
        return np.floor(edges) + 0.5 if self.half else edges

    def _with_tails(self, edges: np.ndarray, counts: np.ndarray) -> np.ndarray:
        """An end interval may be far wider than its few rows reach: three years may lie in 2000 to 5000."""
        edges = edges.copy()
        for end, inward in ((0, 1), (-1, -1)) if len(counts) > 1 else ():
            inner, near = edges[end + inward], abs(edges[end + 2 * inward] - edges[end + inward])
            if counts[end + inward] and np.isfinite(near):
                reach = max(_TAIL * near * counts[end] / counts[end + inward], 2 * self.half, near / 100)
                outer = inner - inward * min(reach, abs(edges[end] - inner))
                edges[end] = self._snap(np.maximum(outer, -self.half) if inner > 0 else outer)
        return edges


def _beside(marked: np.ndarray) -> np.ndarray:
    """The marked ones and their neighbours."""
    return marked | np.r_[False, marked[:-1]][: len(marked)] | np.r_[marked[1:], False][: len(marked)]
