"""The paper's encoding of numbers: scikit-learn's quantile-to-normal map, in a form that can be stored."""

import numpy as np
from scipy.special import ndtr, ndtri

_EDGE = 1e-7  # the smallest and largest values map to about -5.2 and 5.2


def fit_quantiles(values: np.ndarray, rows_each: int) -> np.ndarray:
    count = min(max(min(len(values) // 30, 1000), 10), len(values) // rows_each)
    return np.quantile(values if len(values) else [0.0], np.linspace(0, 1, max(count, 2)))


def to_normal(values: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    levels = np.linspace(0, 1, len(quantiles))
    # From above and from below, so that a tie lands in the middle of its levels.
    level = (np.interp(values, quantiles, levels) - np.interp(-values, -quantiles[::-1], -levels[::-1])) / 2
    level[values >= quantiles[-1]] = 1
    level[values <= quantiles[0]] = 0
    return ndtri(level.clip(_EDGE, 1 - _EDGE))


def from_normal(scores: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
    return np.interp(ndtr(scores), np.linspace(0, 1, len(quantiles)), quantiles)
