"""A map cut into regions that each hold enough people: a quantile function in two dimensions."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_MOST_LEAVES = 4_096


@dataclass(frozen=True)
class Regions:
    """A forest, with its roots first and each level before the next. Arrays have a row for each region."""

    children: np.ndarray  # the first of its two halves, or -1 for a leaf
    axes: np.ndarray  # the coordinate by which it was halved
    means: np.ndarray  # NaN in a root of too few people
    covariances: np.ndarray  # the first coordinate's variance, the covariance, and the second's variance


def find_regions(points: np.ndarray, roots: np.ndarray, size: int, people: np.ndarray, least: int) -> Regions:
    """Halve each root's points at the median of their longer side, while both halves hold `least` people."""
    aspect = np.cos(np.radians(np.median(points[:, 0]))) ** 2 if len(points) else 1.0
    regions, first, levels = roots.astype(np.int64), 0, []
    fewest_rows = 2 * len(points) / _MOST_LEAVES
    while size:
        holders, weights = _people(regions, size, people)
        means, covariances = _moments(points, regions, size, weights)
        means[holders < least], covariances[holders < least] = np.nan, 0
        axes = (covariances[:, 2] * aspect > covariances[:, 0]).astype(np.int64)
        counts = np.bincount(regions, minlength=size)
        ranks = np.empty(len(regions), np.int64)
        ranks[np.lexsort((points[np.arange(len(points)), axes[regions]], regions))] = np.arange(len(regions))
        is_upper = ranks - (counts.cumsum() - counts)[regions] >= counts[regions] / 2
        halves = _people(2 * regions + is_upper, 2 * size, people)[0].reshape(size, 2)
        is_halved = (halves.min(axis=1) >= max(least, 3)) & (counts >= fewest_rows)
        children = 2 * (is_halved.cumsum() - 1)
        first += size
        levels.append((np.where(is_halved, first + children, -1), axes, means, covariances))
        goes_on, size = is_halved[regions], 2 * int(is_halved.sum())
        points, people, regions = points[goes_on], people[goes_on], (children[regions] + is_upper)[goes_on]
    return Regions(*map(np.concatenate, zip(*levels, strict=True)))


def _people(regions: np.ndarray, size: int, people: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many are in each region, and weights under which one person's many visits count as one."""
    visits, pairs = pd.factorize(people.astype(np.int64) * size + regions)
    holders = np.bincount(pairs % size, minlength=size)
    return holders, 1 / (np.bincount(visits)[visits] * holders[regions])


def _moments(
    points: np.ndarray, regions: np.ndarray, size: int, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    def mean_of(*columns: np.ndarray) -> np.ndarray:
        return np.column_stack([np.bincount(regions, weights * each, size) for each in columns]).astype(float)

    means = mean_of(*points.T)
    north, east = (points - means[regions]).T
    return means, mean_of(north * north, north * east, east * east)
