"""How well a score ranks members above outsiders. scikit-learn's versions cost more to import than to run."""

import math

import numpy as np

from tabunite.metrics.results import Gated


def roc_curve(scores: np.ndarray, members: int) -> tuple[np.ndarray, np.ndarray]:
    """The shares of outsiders and of members at or above each score. The members' scores come first."""
    distinct, ranks = np.unique(-scores, return_inverse=True)
    false_alarms, caught = (
        np.append(0, np.bincount(side, minlength=len(distinct)).cumsum() / len(side))
        for side in (ranks[members:], ranks[:members])
    )
    return false_alarms, caught


def area_under_curve(scores: np.ndarray, members: int) -> Gated:
    false_alarms, caught = roc_curve(scores, members)
    noise = math.sqrt((len(scores) + 1) / (12 * members * (len(scores) - members)))
    return Gated(float(np.trapezoid(caught, false_alarms)), 0.5, noise)
