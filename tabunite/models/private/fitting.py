"""Fitting the mixture to noisy measurements, by Adam on gradients that are written out.

The loss is the measurements' negative log likelihood, plus a penalty on each column's mutual information
with the component. The sum of those bounds the total correlation, so the mixture keeps no
dependence that the measurements do not ask for.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from tabunite.models.private.bins import Bins

_FLOAT = np.float32


@dataclass(frozen=True)
class Measurement:
    """The mean over rows of the outer product of the features of up to three columns' states, with noise."""

    columns: tuple[int, ...]
    features: tuple[np.ndarray, ...]
    means: np.ndarray
    deviation: float | np.ndarray


def outer_mean(weights: np.ndarray, features: Sequence[np.ndarray]) -> np.ndarray:
    """That mean under a mixture. For each column, `features` has their means in each component."""
    return (_outer(weights, features[:-1]) @ features[-1].T).reshape([len(each) for each in features])


def _outer(weights: np.ndarray, features: Sequence[np.ndarray]) -> np.ndarray:
    product = weights[None]
    for each in features:
        product = (product[:, None] * each).reshape(-1, len(weights))
    return product


class MixtureFit:
    def __init__(
        self, columns: Sequence[Bins], components: int, smoothness: float, rng: np.random.Generator
    ) -> None:
        self._bases = [_basis(bins, smoothness) for bins in columns]
        self._priors = [np.log(bins.masses).astype(_FLOAT)[:, None] for bins in columns]
        self._cuts = np.cumsum([1, *(basis.shape[1] for basis in self._bases)])
        # A column for each component: the logit of its weight, and then its coefficients on each basis.
        self.parameters = 0.3 * rng.standard_normal((self._cuts[-1], components), _FLOAT)
        self.parameters[0] = 0

    @property
    def weights(self) -> np.ndarray:
        return softmax(self.parameters[0])

    @property
    def chances(self) -> list[np.ndarray]:
        return [np.exp(each) for each in self.log_chances()]

    def log_chances(self) -> list[np.ndarray]:
        """For each column, of each state in each component."""
        found = []
        for basis, prior, start in zip(self._bases, self._priors, self._cuts, strict=False):
            logits = basis @ self.parameters[start : start + basis.shape[1]] + prior
            logits -= logits.max(axis=0)
            np.maximum(logits, -30, out=logits)  # any less, and products would be slow denormal floats
            found.append(logits - np.log(np.exp(logits).sum(axis=0)))
        return found

    def gradient(self, measurements: Sequence[Measurement], penalties: Sequence[float]) -> np.ndarray:
        weights, logs = self.weights, self.log_chances()
        chances = [np.exp(each) for each in logs]
        # The loss's slope in each chance, over its component's weight.
        slopes = [
            penalty * (log - np.log(each @ weights)[:, None])
            for penalty, log, each in zip(penalties, logs, chances, strict=True)
        ]
        by_weight = sum((slope * each).sum(axis=0) for slope, each in zip(slopes, chances, strict=True))
        for each in measurements:
            means = [features @ chances[at] for at, features in zip(each.columns, each.features, strict=True)]
            pulls = _pulls(each, weights, means)
            by_weight += (pulls[0] * means[0]).sum(axis=0)
            for at, features, pull in zip(each.columns, each.features, pulls, strict=True):
                slopes[at] += features.T @ pull
        rows = [(by_weight - by_weight @ weights)[None]]
        for basis, slope, each in zip(self._bases, slopes, chances, strict=True):
            slope *= each
            slope -= each * slope.sum(axis=0)
            rows.append(basis.T @ slope)
        return np.concatenate(rows) * weights

    def improve(
        self, measurements: Sequence[Measurement], penalties: Sequence[float], steps: int, rate: float
    ) -> None:
        first, second = np.zeros_like(self.parameters), np.zeros_like(self.parameters)
        rates = np.ones((len(first), 1), _FLOAT)
        rates[0] = 0.2  # a component that loses its weight early never comes back
        for step in range(1, steps + 1):
            gradient = self.gradient(measurements, penalties)
            first += 0.1 * (gradient - first)
            second += 0.02 * (gradient * gradient - second)
            pace = (
                rate
                * min(step / 10, 1, 2 * (1 - (step - 1) / steps))
                * (1 - 0.98**step) ** 0.5
                / (1 - 0.9**step)
            )
            self.parameters -= pace * rates * first / (np.sqrt(second) + 1e-6)


def _pulls(measurement: Measurement, weights: np.ndarray, means: list[np.ndarray]) -> list[np.ndarray]:
    """For each column, the slope of the measurement's loss in its features' means, over the weights."""
    if len(means) == 1:
        residual = (means[0] @ weights - measurement.means) / measurement.deviation**2
        return [residual[:, None].repeat(len(weights), axis=1)]
    leading = means[0] if len(means) == 2 else (means[0][:, None] * means[1]).reshape(-1, len(weights))
    residual = leading @ (means[-1] * weights).T - measurement.means.reshape(len(leading), -1)
    residual /= measurement.deviation**2
    pull, last = residual @ means[-1], residual.T @ leading
    if len(means) == 2:
        return [pull, last]
    pull = pull.reshape(len(means[0]), len(means[1]), -1)
    return [(pull * means[1]).sum(axis=1), (pull * means[0][:, None]).sum(axis=0), last]


def _basis(bins: Bins, smoothness: float) -> np.ndarray:
    """Labels move one by one. Numbers move in waves, the slow ones most, and frequent ones alone too."""
    alone = np.eye(bins.size, dtype=_FLOAT)
    if bins.labels is not None or bins.size < 4:
        return alone
    widths = np.minimum(bins.masses, 2 / bins.size) + 0.25 / bins.size
    places, orders = (widths.cumsum() - widths / 2) / widths.sum(), np.arange(1, min(bins.size, 16))
    waves = np.cos(np.pi * places[:, None] * orders) / orders**smoothness
    is_single = np.bincount(bins.states, np.less(bins.lows, bins.highs)) == 0
    return np.hstack([waves, alone * np.where(is_single, 0.7, 0.1)]).astype(_FLOAT)
