"""A number as a choice among modes and an offset inside the chosen one (Xu et al. 2019)."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.mixture import BayesianGaussianMixture

from tabunite.privacy.statistics import Statistics

MOST_MODES = 10
REACH = 4  # standard deviations to either side of a mode's centre
_LEAST_WEIGHT = 0.005
_FIT_VALUES = 4_000


@dataclass(frozen=True)
class Modes:
    """Offsets lie in [-1, 1]. Modes are 0 to K - 1, and a missing cell, if the column has any, is K."""

    centres: list[float]
    radii: list[float]
    weights: list[float]
    low: float
    high: float
    has_missing: bool

    @classmethod
    def single(cls, column: np.ndarray, statistics: Statistics) -> Self:
        """Min-max scaling."""
        known = statistics.sorted(column)
        low, high = (float(known[0]), float(known[-1])) if len(known) else (0.0, 0.0)
        return cls(
            [low / 2 + high / 2], [high / 2 - low / 2 or 1.0], [1.0], low, high, len(known) < len(column)
        )

    @classmethod
    def mixture(cls, column: np.ndarray, statistics: Statistics) -> Self:
        """The modes that a variational Gaussian mixture keeps."""
        whole = cls.single(column, statistics)
        centre, radius = whole.centres[0], whole.radii[0]
        known = (statistics.sorted(column) - centre) / radius
        # Evenly spaced ranks stand for a long column better than a random sample does.
        fitted = known[np.linspace(0, len(known) - 1, min(len(known), _FIT_VALUES)).round().astype(int)]
        count = min(MOST_MODES, len(np.unique(fitted)), len(known) // (2 * statistics.least))
        if count < 2:
            return whole
        mixture = BayesianGaussianMixture(
            n_components=count, covariance_type="spherical", weight_concentration_prior=1e-3, random_state=0
        )
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # any mixture encodes
            mixture.fit(fitted[:, None])
        members = np.bincount(mixture.predict(known[:, None]), minlength=count)
        kept = (mixture.weights_ > _LEAST_WEIGHT) & (members >= statistics.least)
        centres = centre + radius * mixture.means_[kept, 0]
        radii = REACH * radius * np.sqrt(mixture.covariances_[kept])
        weights = mixture.weights_[kept].tolist()
        return cls(centres.tolist(), radii.tolist(), weights, whole.low, whole.high, whole.has_missing)

    def __len__(self) -> int:
        return len(self.centres) + self.has_missing

    def encode(self, values: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """Offsets and modes. A mode is drawn by its posterior, among those that reach the value."""
        missing = np.isnan(values)
        filled = np.where(missing, self.low, values).clip(self.low, self.high)
        offsets = (filled[:, None] - self.centres) / self.radii
        odds = np.log(self.weights) - np.log(self.radii) - (REACH * offsets) ** 2 / 2
        reaches = np.abs(offsets) <= 1
        drawn = np.where(reaches, odds + rng.gumbel(size=odds.shape), -np.inf).argmax(axis=1)
        nearest = ((np.abs(offsets) - 1) * self.radii).argmin(axis=1)
        modes = np.where(reaches.any(axis=1), drawn, nearest)
        chosen = offsets[np.arange(len(values)), modes].clip(-1, 1)
        return np.where(missing, 0, chosen), np.where(missing, len(self) - 1, modes)

    def decode(self, offsets: np.ndarray, modes: np.ndarray) -> np.ndarray:
        centres, radii = (np.r_[each, np.nan][modes] for each in (self.centres, self.radii))
        return (centres + radii * offsets.astype(np.float64)).clip(self.low, self.high)
