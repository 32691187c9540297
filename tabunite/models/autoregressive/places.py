"""Moves each drawn point a little, to where real points lie: out of the lake, and onto the avenue.

The real points were halved again and again, down to regions of a few people. The model's own points are
halved in the same way, once, and a point that falls in one of their regions is then drawn afresh around the
mean of the real region that matches it. Near points stay near, so what the networks learned is kept. A point
moves as soon as it is drawn, so the later columns, such as a trip's duration, fit its final place.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr
from torch import Tensor

from tabunite.encoding.points import Point
from tabunite.encoding.spikes import SpikeEncoder
from tabunite.models.autoregressive.axis import floats, scores_of
from tabunite.models.autoregressive.nodes import Cells

ROWS_PER_REGION = 12  # drawn for each region of the forest, half of which are leaves


@dataclass(frozen=True)
class Place:
    encoder: SpikeEncoder
    point: Point
    cuts: np.ndarray  # where the model's points are halved

    @classmethod
    def fit(cls, encoder: SpikeEncoder, point: Point, drawn: list[dict[str, Cells]]) -> Self:
        """A region that none of the drawn points reached is cut at its mean."""
        regions = point.regions
        place = cls(encoder, point, np.nan_to_num(regions.means[np.arange(len(regions.axes)), regions.axes]))
        _, degrees, roots = map(np.concatenate, zip(*map(place._located, drawn), strict=True))
        _descend(point, degrees, roots, place.cuts, fits=True)
        return place

    def _located(self, cells: Mapping[str, Cells]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rows that have a point of their own, its coordinates, and its root."""
        point, is_own, degrees = self.point, [], []
        for name in point.names:
            scores = cells[name].scores
            assert scores is not None
            is_own.append((cells[name].choices == len(self.encoder.numbers[name].states)).cpu().numpy())
            degrees.append(self.encoder.curves[name].value_at(ndtr(scores.double().cpu().numpy())))
        roots = cells[point.area].choices.cpu().numpy() if point.area else np.zeros(len(is_own[0]), int)
        rows = np.flatnonzero(is_own[0] & is_own[1] & ~np.isnan(point.regions.means[roots, 0]))
        return rows, np.column_stack(degrees)[rows], roots[rows]

    def moved(
        self, cells: Mapping[str, Cells], uniforms: Tensor, intervals: Mapping[str, Tensor | None]
    ) -> dict[str, Cells]:
        """The point's two columns. It stays where it is if it would leave the scores' `intervals`."""
        regions, (rows, degrees, roots) = self.point.regions, self._located(cells)
        leaves = _descend(self.point, degrees, roots, self.cuts, fits=False)
        north, both, east = regions.covariances[leaves].T
        # Evenly within a box as wide as the covariance says: a normal tail would end in the water.
        first, second = (uniforms.cpu().numpy()[:, rows] - 0.5) * 12**0.5
        slope, up = both / (north + 1e-30), first * north**0.5
        across = up * slope + second * (east - slope * both).clip(0) ** 0.5
        degrees = regions.means[leaves].T + np.stack([up, across])
        scores = {
            name: floats(scores_of(np.mean(self.encoder.curves[name].levels_of(each), 0)), uniforms.device)
            for name, each in zip(self.point.names, degrees, strict=True)
        }
        moves = torch.ones(len(rows), dtype=torch.bool, device=uniforms.device)
        for name, each in scores.items():
            if (ends := intervals.get(name)) is not None:
                moves &= ((ends[0, :, None] <= each) & (each <= ends[1, :, None])).any(0)
        at = torch.from_numpy(rows).to(uniforms.device)[moves]
        return {
            name: replace(cells[name], scores=cells[name].scores.index_copy(0, at, each[moves]))  # type: ignore[union-attr]
            for name, each in scores.items()
        }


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
