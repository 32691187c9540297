"""Moves each drawn point a little, to where real points lie: out of the lake, and onto the avenue.

The real points were halved again and again, down to regions of a few people. The model's own points are
halved in the same way, once, and a point that falls in one of their regions is then drawn afresh around the
mean of the real region that matches it. Near points stay near, so what the networks learned is kept.
"""

import numpy as np
import pandas as pd

from tabunite.encoding.points import Point
from tabunite.encoding.spikes import SpikeEncoder

ROWS_PER_REGION = 12  # drawn for each region of the forest, half of which are leaves


def _located(encoder: SpikeEncoder, point: Point, table: pd.DataFrame) -> tuple[np.ndarray, ...]:
    """The rows that have this point, their coordinates, and their roots."""
    is_point = [table[name].notna() & ~table[name].isin(encoder.numbers[name].states) for name in point.names]
    roots = (
        np.zeros(len(table), int)
        if point.area is None
        else encoder.discrete[point.area].encode(table[point.area])
    )
    rows = np.flatnonzero(is_point[0] & is_point[1] & ~np.isnan(point.regions.means[roots, 0]))
    return rows, table[point.names].to_numpy()[rows], roots[rows].astype(int)


def _descend(
    point: Point, cells: np.ndarray, regions: np.ndarray, cuts: np.ndarray, fits: bool
) -> np.ndarray:
    """The leaf of each point. If it `fits`, the cuts are first put at the medians of these points."""
    children, axes = point.regions.children, point.regions.axes
    while len(rows := np.flatnonzero(children[regions] >= 0)):
        at = regions[rows]
        values = cells[rows, axes[at]]
        if fits:
            medians = pd.Series(values).groupby(at).median()
            cuts[medians.index] = medians
        regions[rows] = children[at] + (values > cuts[at])
    return regions


def fit_cuts(encoder: SpikeEncoder, point: Point, drawn: pd.DataFrame) -> np.ndarray:
    """Where the model's points are halved. A region that none of them reached is cut at its mean."""
    regions = point.regions
    cuts = np.nan_to_num(regions.means[np.arange(len(regions.axes)), regions.axes])
    _, cells, roots = _located(encoder, point, drawn)
    _descend(point, cells, roots, cuts, fits=True)
    return cuts


def moved(
    encoder: SpikeEncoder, point: Point, cuts: np.ndarray, table: pd.DataFrame, rng: np.random.Generator
) -> pd.DataFrame:
    """The point's two columns."""
    rows, cells, roots = _located(encoder, point, table)
    leaves = _descend(point, cells, roots, cuts, fits=False)
    north, both, east = point.regions.covariances[leaves].T
    # Even within the region's own box, as wide as its covariance says: a normal tail would end in the water.
    first, second = rng.uniform(-(3**0.5), 3**0.5, (2, len(rows)))
    slope = both / (north + 1e-30)
    steps = np.column_stack([first * north**0.5, first * north**0.5 * slope])
    steps[:, 1] += second * (east - slope * both).clip(0) ** 0.5
    points = table[point.names].copy()
    points.iloc[rows] = point.regions.means[leaves] + steps
    return points
