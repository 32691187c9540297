"""A latitude and a longitude as one point, with the regions in which such points lie."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.encoding.labels import Labels
from tabunite.encoding.numbers import Numbers
from tabunite.privacy.regions import Regions
from tabunite.privacy.statistics import Statistics

_LATITUDES = {"lat", "latitude", "latitud", "latitudine", "breitengrad"}
_LONGITUDES = {"lon", "lng", "long", "longitude", "longitud", "longitudine", "längengrad"}
_HOLDS_TOGETHER = 0.8  # the share of the points' variance that a label such as a postcode explains


@dataclass(frozen=True)
class Point:
    latitude: str
    longitude: str
    area: str | None  # a column, each of whose values has regions of its own
    regions: Regions

    @property
    def names(self) -> list[str]:
        return [self.latitude, self.longitude]


def find_points(
    table: pd.DataFrame,
    areas: dict[str, Labels | Numbers],
    curves: dict[str, Numbers],
    statistics: Statistics,
) -> list[Point]:
    """Pairs of continuous columns whose headers differ only in such a word, and whose values are degrees."""
    reaches = {name: np.abs(each.curve.values).max() for name, each in curves.items() if each.curve}
    points = []
    for latitude, longitude in coordinate_pairs(reaches):
        names = [latitude, longitude]
        # A spike, such as the 0 of a receiver with no signal, is a state already.
        cells = np.column_stack([table[name].mask(table[name].isin(curves[name].states)) for name in names])
        is_point = ~np.isnan(cells).any(axis=1)
        roots = {name: area.encode(table[name]) for name, area in areas.items()}
        explained = {name: _explained(cells[is_point], codes[is_point]) for name, codes in roots.items()}
        area = max(explained, key=explained.__getitem__, default=None)
        if area is not None and explained[area] >= _HOLDS_TOGETHER:
            regions = statistics.regions(cells, roots[area], len(areas[area]))
        else:
            area, regions = None, statistics.regions(cells, np.zeros(len(table), int), 1)
        points.append(Point(latitude, longitude, area, regions))
    return points


def coordinate_pairs(reaches: Mapping[str, float]) -> list[tuple[str, str]]:
    """Each latitude with its longitude, given how far from zero each column's numbers reach."""
    latitudes, longitudes = _by_stem(reaches, _LATITUDES, 90), _by_stem(reaches, _LONGITUDES, 360)
    return [(name, longitudes[stem]) for stem, name in latitudes.items() if stem in longitudes]


def _by_stem(reaches: Mapping[str, float], words: set[str], limit: float) -> dict[tuple[str, ...], str]:
    found = {}
    for name, reach in reaches.items():
        parts = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())
        if words.intersection(parts) and reach <= limit:
            found[tuple(part for part in parts if part not in words)] = name
    return found


def _explained(points: np.ndarray, codes: np.ndarray) -> float:
    """R squared, adjusted for the number of labels."""
    freedom = len(points) - len(pd.unique(codes))
    if freedom < 1:
        return 0.0
    within = points - pd.DataFrame(points).groupby(codes).transform("mean").to_numpy()
    return float(1 - (within**2).sum() / freedom / (points.var(axis=0, ddof=1).sum() + 1e-30))
