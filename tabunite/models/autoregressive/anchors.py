"""Anchors: simple formulas of the earlier columns that say where a number is likely to lie.

A network is slow to learn a tight relation, and on a small table never does. So each bump of a column's
mixture starts at an anchor, about as wide as that anchor's error, and the network moves it from there.
"""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tabunite.models.autoregressive.axis import LINEAR, LOG, SCORE, Axis
from tabunite.models.autoregressive.selection import select

FITS, RIDGES = 3, 3

# With more terms an anchor finds the sums that hold exactly, and the last column of one loses its own shape.
_MOST_TERMS = 3
_THRESHOLD = 8.0
_FEWEST_PEOPLE = 10
_NARROWEST = 0.02
_RIDGE_WIDTH = 0.1
_RATIO_STEP = 0.04
_RATIO_BINS = 600
_RIDGE_CLEARANCE = 12  # bins on each side of a ridge, in which no second one is looked for


@dataclass(frozen=True)
class Anchor:
    """A weighted sum of features, on one of the axis's scales."""

    scale: int = SCORE
    terms: tuple[int, ...] = ()
    weights: tuple[float, ...] = ()
    intercept: float = 0.0
    width: float = 1.0  # its usual error, as a score
    is_ridge: bool = False  # it holds closely for some of the rows, and says nothing of the others

    def scores(self, axis: Axis, board: Tensor) -> Tensor:
        total = torch.full_like(board[0], self.intercept)
        for term, weight in zip(self.terms, self.weights, strict=True):
            total.add_(board[term], alpha=weight)
        if self.scale == SCORE:
            return total.clamp_(*axis.ends)
        return axis.score_of(axis.linear_of(total) if self.scale == LOG else total)


def fit_anchors(
    axis: Axis,
    target: Tensor,
    board: Tensor,
    rows: Tensor,
    terms: dict[int, list[int]],
    axes: dict[int, Axis],
    people: float,
) -> list[Anchor]:
    """A robust fit on each scale, the closest first, and then ridges.

    `target` holds the column's three scales, in these `rows` of the board. `terms` names the features
    that a fit on each scale may use, and `axes` those that are a number's linear scale.
    """
    if people < _FEWEST_PEOPLE:
        return [Anchor()] * (FITS + RIDGES)
    fits = []
    for scale in (SCORE, LINEAR, LOG) if axis.has_log else (SCORE, LINEAR):
        rough = _regress(
            scale, board[terms[scale]][:, rows].double().numpy(), target[scale].double().numpy(), people
        )
        fit = Anchor(scale, tuple(terms[scale][term] for term in rough.terms), rough.weights, rough.intercept)
        errors = (target[SCORE] - fit.scores(axis, board)[rows]).abs()
        width = max(float((errors.median() / 0.675 * errors.square().mean().sqrt()).sqrt()), _NARROWEST)
        if fit.terms and width < 1.1:
            fits.append(Anchor(scale, fit.terms, fit.weights, fit.intercept, width))
    fits = [*sorted(fits, key=lambda fit: fit.width), *[Anchor()] * FITS][:FITS]
    ridges = _ridges(axis, target[LINEAR], board[list(axes)][:, rows], axes, people)
    return [*fits, *ridges, *[Anchor(), *fits][: RIDGES - len(ridges)]]


def _regress(scale: int, features: np.ndarray, target: np.ndarray, people: float) -> Anchor:
    """Scores have no outliers. On the other scales, rows are weighed again and again by Cauchy's rule."""
    weights = np.full(len(target), 1 / len(target))
    for _ in range(1 if scale == SCORE else 4):
        means, mean = features @ weights, target @ weights
        x, y = (features - means[:, None]) * weights**0.5, (target - mean) * weights**0.5
        terms = select(x, y[None], people / len(target) / (weights @ weights), _MOST_TERMS, _THRESHOLD)
        slopes = np.linalg.lstsq(x[terms] @ x[terms].T, x[terms] @ y, rcond=None)[0]
        intercept = mean - slopes @ means[terms]
        errors = np.abs(target - slopes @ features[terms] - intercept)
        weights = 1 / (1 + (errors / (2.5 * np.median(errors) + 1e-9)) ** 2)
        weights /= weights.sum()
    return Anchor(scale, tuple(terms), tuple(slopes.tolist()), float(intercept))


def _ridges(
    axis: Axis, linear: Tensor, earlier: Tensor, axes: dict[int, Axis], people: float
) -> list[Anchor]:
    """Ratios to an earlier number that many rows keep, as a least payment is a share of the bill."""
    if not axes:
        return []
    own = linear.double().numpy() * axis.spread + axis.centre
    spreads, centres = np.array([(each.spread, each.centre) for each in axes.values()]).T[..., None]
    sources = earlier.double().numpy() * spreads + centres
    sources[np.abs(sources) < 1e-4 * spreads] = 0
    real, by_chance = (_ratio_bins(values, sources) for values in (own, np.roll(own, len(own) // 3)))
    chance = _window_counts(by_chance)
    is_left, is_open = np.ones(len(own), bool), np.ones(chance.shape, bool)
    ridges: list[Anchor] = []
    while len(ridges) < RIDGES:
        counts = _window_counts(real[:, is_left])
        sides = (np.roll(counts, 6, axis=1) + np.roll(counts, -6, axis=1)) / 2
        usual = np.maximum(chance * is_left.mean(), sides)
        surprise = (counts * np.log((counts + 1) / (usual + 1)) - counts + usual) * (counts > usual) * is_open
        source, ratio_bin = np.unravel_index(surprise.argmax(), surprise.shape)
        if surprise[source, ratio_bin] < max(10 / people, 0.005) * len(own):
            break
        is_on = is_left & (np.abs(real[source] - ratio_bin) <= 1)
        ratio, (row, other) = np.mean(own[is_on] / sources[source, is_on]), list(axes.items())[source]
        weight, intercept = ratio * other.spread, ratio * other.centre - axis.centre
        ridges.append(
            Anchor(LINEAR, (row,), (weight / axis.spread,), intercept / axis.spread, _RIDGE_WIDTH, True)
        )
        is_left &= ~is_on
        is_open[source, max(ratio_bin - _RIDGE_CLEARANCE, 0) : ratio_bin + _RIDGE_CLEARANCE] = False
    return ridges


def _ratio_bins(own: np.ndarray, sources: np.ndarray) -> np.ndarray:
    """Bin 0 takes what is no ratio of two numbers of one sign, or is a very large or small one."""
    with np.errstate(all="ignore"):
        bins = np.log(own / sources) / _RATIO_STEP + _RATIO_BINS / 2
    return np.where((bins >= 3) & (bins < _RATIO_BINS - 1), bins, 0).astype(int)


def _window_counts(bins: np.ndarray) -> np.ndarray:
    flat = (bins + _RATIO_BINS * np.arange(len(bins))[:, None]).ravel()
    counts = np.bincount(flat, minlength=_RATIO_BINS * len(bins)).reshape(len(bins), _RATIO_BINS)
    counts[:, 0] = 0
    return counts + np.roll(counts, 1, axis=1) + np.roll(counts, -1, axis=1)
