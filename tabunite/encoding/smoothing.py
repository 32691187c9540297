"""Takes the sampling noise out of a quantile curve.

A knot every few rows gives the density a ripple that no fresh row shares, and a detector adds those ripples
up over the columns. So the knots keep their values, and the rows between them are shared out afresh. They
follow a bell at first, which is corrected at ever finer scales, as far as chance cannot explain its misses.
"""

import numpy as np
from scipy.ndimage import gaussian_filter1d, median_filter
from scipy.special import expit, xlogy

from tabunite.encoding.curve import QuantileCurve

_CLEAR = 3.0  # standard errors
_ALWAYS_CORRECTED = 20  # scales of at least this part of the curve


def smoothed(curve: QuantileCurve, rows: int, step: float) -> QuantileCurve:
    """`step` is the column's precision. A shared value stands for all that is rounded to it."""
    values, first, knots = np.unique(curve.values, return_index=True, return_counts=True)
    if len(values) < 4:
        return curve
    levels = np.c_[curve.levels[first], curve.levels[first + knots - 1]]
    gaps = np.r_[np.inf, np.diff(values), np.inf]
    reach = np.minimum(np.c_[gaps[:-1], gaps[1:]], step) / 2 * (knots > 1)[:, None]
    edges, counts = (values[:, None] + reach * [-1, 1]).ravel(), np.diff(levels.ravel()).clip(0) * rows
    below, middle, above = np.interp([0.16, 0.5, 0.84], curve.levels, curve.values)
    bell = np.diff(expit(2 * np.arcsinh((edges - middle) * 2 / (above - below or np.ptp(values)))))
    has_room = (np.diff(edges) > 1e-3 * step) & (bell > 0)
    if counts[has_room].sum() < 1:
        return curve
    counts[has_room] = _denoised(counts[has_room], bell[has_room])
    smooth = np.minimum(curve.levels[0] + np.r_[0, counts.cumsum()] / rows, curve.levels[-1])
    # Beside a shared value the curve jumps to the edge of its cell, or rounding would bring it other rows.
    places = np.maximum.accumulate(np.c_[edges[::2], values, values, edges[1::2]].ravel()[1:-1])
    line = np.stack([np.repeat(smooth, 2)[1:-1], places])
    return QuantileCurve(*line[:, np.r_[True, np.diff(line).any(axis=0)]].copy())


def _denoised(counts: np.ndarray, bell: np.ndarray) -> np.ndarray:
    """A heap or a gap keeps its own count, and says nothing of its neighbours."""
    usual = bell * median_filter(counts / bell, 9, mode="mirror")
    is_plain = _surprise(counts, usual) < 1.5 * _CLEAR
    if not counts[is_plain].any():
        return counts
    real, fitted = counts[is_plain], bell[is_plain] * counts[is_plain].sum() / bell[is_plain].sum()
    scales, coarse = np.geomspace(len(real) / 2, 0.2, 14), len(real) / _ALWAYS_CORRECTED
    for scale in (*scales, coarse):  # the last puts back what the fine ones have shifted
        # The sums of a window, which holds one cell at the finest scale.
        seen, expected = gaussian_filter1d([real, fitted], scale, truncate=3) * max(3.5 * scale, 1)
        misses = _surprise(seen, expected) ** 2 + 1e-9
        trust = np.maximum(1 - _CLEAR**2 / misses, 1 - 1 / misses.mean()).clip(0)
        trust = 1 if scale >= coarse else trust
        fitted = fitted * (1 + trust * ((seen + 1e-9) / (expected + 1e-9) - 1))
        fitted *= real.sum() / fitted.sum()
    denoised = counts.copy()
    denoised[is_plain] = fitted
    return denoised


def _surprise(counts: np.ndarray, expected: np.ndarray) -> np.ndarray:
    """Poisson's deviance, in standard errors."""
    return np.sqrt(2 * (xlogy(counts, counts / (expected + 1e-9)) - counts + expected).clip(0))
