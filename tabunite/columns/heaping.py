"""How round a column's numbers are: most prices end in 000, and only infants' ages have fractions."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import nnls
from scipy.special import bdtrc

from tabunite.precision import Precision
from tabunite.privacy.statistics import Statistics
from tabunite.rowhash import hash_rows

_MOST_STEPS = 12
_STEPS_IN_SPREAD = 4  # the middle half of the values spans so many of the coarsest steps, or more
_HEAPED = 0.2  # of the values must lie on some step's multiples, beyond those that chance puts there
_FALSE_ALARM = 1e-6
_EXAMINED = 20_000


@dataclass(frozen=True)
class Heaping:
    """A model learns common values one by one. These are the shares of the others that keep to each step."""

    steps: list[float]  # from the column's own step up
    shares: list[float]
    by_size: dict[str, list[float]]  # in their place, for the powers of ten that enough people's values have

    @classmethod
    def fit(cls, values: np.ndarray, precision: Precision, statistics: Statistics) -> Self | None:
        rows = np.isfinite(values) & ~statistics.is_shared(values)
        examined = np.flatnonzero(rows)[:: 1 + np.count_nonzero(rows) // _EXAMINED]
        rare = values[examined]
        if not len(rare) or not precision.step or precision.offset:
            return statistics.fact(None, rows)
        steps = _steps(precision.step, np.ptp(np.quantile(values[np.isfinite(values)], [0.25, 0.75])))
        is_on = _are_multiples(rare[:, None], steps)
        counts, chances = is_on.sum(axis=0), steps[0] / steps
        is_heaped = (counts / len(rare) > chances + _HEAPED) & (
            bdtrc(np.maximum(counts - 1, 0), len(rare), chances) < _FALSE_ALARM
        )
        if not is_heaped.any():
            return statistics.fact(None, rows)
        sizes, by_size = _sizes(rare), {}
        for size in np.unique(sizes):
            holders = np.bincount(examined[sizes == size], minlength=len(values)) > 0
            if statistics.people_in(holders) >= 2 * statistics.least:
                by_size[str(size)] = _shares(is_on[sizes == size], steps)
        return statistics.fact(cls(steps.tolist(), _shares(is_on, steps), by_size), rows)

    def round(self, drawn: np.ndarray) -> np.ndarray:
        """A value that is exact already was drawn as a common one, or was asked for, and stays."""
        rows = np.flatnonzero(np.isfinite(drawn))
        rows = rows[~_are_multiples(drawn[rows], np.array(self.steps[0]))]
        free = drawn[rows]
        sizes, which = np.unique(_sizes(free), return_inverse=True)
        shares = np.array([self.by_size.get(str(size), self.shares) for size in sizes])
        ends = shares.reshape(-1, len(self.steps)).cumsum(axis=1)[which]
        luck = hash_rows([free]) / 2**64 * ends[:, -1]
        steps = np.array(self.steps)[(ends[:, :-1] < luck[:, None]).sum(axis=1)]
        rounded = drawn.copy()
        rounded[rows] = np.where(np.abs(free) < steps, free, np.rint(free / steps) * steps)  # never to zero
        return rounded


def _steps(finest: float, spread: float) -> np.ndarray:
    """The finest, and those of 1, 5, 10, 50 and so on that are multiples of it."""
    powers = 10.0 ** (np.floor(np.log10(finest)) + np.arange(_MOST_STEPS // 2))
    steps = np.outer(powers, [1, 5]).ravel().round(12)
    fits = (
        (steps > 1.5 * finest)
        & (steps * _STEPS_IN_SPREAD <= spread)
        & _are_multiples(steps, np.array(finest))
    )
    return np.r_[finest, steps[fits]]


def _are_multiples(values: np.ndarray, steps: np.ndarray) -> np.ndarray:
    return np.abs(values - np.rint(values / steps) * steps) < 1e-3 * steps.min()


def _sizes(values: np.ndarray) -> np.ndarray:
    return np.floor(np.log10(np.maximum(np.abs(values), 1e-12))).astype(int)


def _shares(is_on: np.ndarray, steps: np.ndarray) -> list[float]:
    """What was rounded to one step lies on a coarser one's multiples now and then, so this solves for it."""
    shares, _ = nnls(np.minimum(steps / steps[:, None], 1), is_on.mean(axis=0))
    return shares.round(2).tolist()
