"""A sparse regression on a few rows, which says where an exact formula is worth checking."""

import numpy as np

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.rules.arithmetic import SPARE_ROWS
from tabunite.rules.evidence import Evidence

_PROBES = 3  # of different rows, so that a typo cannot spoil all
_PROBE_ROWS = 80
_SEARCHED_ROWS = 3_000
_MOST_TERMS = 7
_CLOSE = 0.05  # a fit that leaves less of the result's spread is checked exactly


def amounts(evidence: Evidence) -> Values:
    """Some rows of the columns that it makes sense to multiply."""
    return {
        name: evidence.sample.ordinary[name][:_SEARCHED_ROWS]
        for name in evidence.moderate
        if not isinstance(evidence.columns[name], DatetimeColumn)
    }


def probes(features: np.ndarray, target: int) -> list[np.ndarray]:
    """Separate sets of rows that have the target, and as many of the other features as can be had."""
    finite = np.isfinite(features)
    rows = np.flatnonzero(finite[:, target])
    if len(rows) <= SPARE_ROWS:
        return []
    # A feature that few rows have would pick odd rows, so it does not count.
    finite = finite[rows][:, finite[rows].mean(axis=0) > 0.8]
    rows = rows[np.argsort(-finite.sum(axis=1), kind="stable")]
    count = int(np.clip(len(rows) // 25, 1, _PROBES))
    return np.array_split(rows[: count * _PROBE_ROWS], count)


def regress(features: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The few features that explain the target and their weights, by forward selection; none if none do.

    It starts from the best pair, since a quotient may be related to neither of its terms alone.
    """
    none = np.array([], int), np.array([])
    centred, left = features - features.mean(axis=0), target - target.mean()
    norms, spread = np.linalg.norm(centred, axis=0), np.linalg.norm(left)
    norms[norms < 1e-9] = np.inf
    if features.shape[1] < 2 or not 1e-9 < spread < np.inf:
        return none
    rest, left = centred / norms, left / spread
    gram, fits = rest.T @ rest, rest.T @ left
    explained = fits**2 + (fits[:, None] - gram * fits) ** 2 / np.maximum(1 - gram**2, 1e-9)
    first_two = np.unravel_index((explained - 9 * np.eye(len(gram))).argmax(), gram.shape)
    chosen: list[int] = []
    while len(chosen) < min(_MOST_TERMS, len(target) - SPARE_ROWS + 2) and left @ left > 1e-18:
        sizes = (rest**2).sum(axis=0)
        gains = np.where(sizes > 1e-12, (rest.T @ left) ** 2 / np.maximum(sizes, 1e-12), -1)
        best = first_two[len(chosen)] if len(chosen) < 2 else gains.argmax()
        if gains[best] < 0:
            break
        direction = rest[:, best] / np.sqrt(sizes[best])
        rest, left = rest - np.outer(direction, direction @ rest), left - direction * (direction @ left)
        chosen.append(int(best))
    if np.linalg.norm(left) > _CLOSE:
        return none
    # What was chosen on the way, and is not needed in the end, goes again.
    floor = max(4 * (left @ left), 1e-16)
    for at in chosen[::-1]:
        others = (
            centred[:, [each for each in chosen if each != at]]
            / norms[[each for each in chosen if each != at]]
        )
        unit = (target - target.mean()) / spread
        if (
            others.size
            and np.sum((unit - others @ np.linalg.lstsq(others, unit, rcond=None)[0]) ** 2) < floor
        ):
            chosen.remove(at)
    weights = np.linalg.lstsq(centred[:, chosen] / norms[chosen], target - target.mean(), rcond=None)[0]
    return np.array(chosen, int), weights / norms[chosen]
