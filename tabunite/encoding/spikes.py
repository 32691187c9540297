"""The default model's encoding: that of `states`, with states only for spikes, and with points on a map."""

from dataclasses import asdict, dataclass, field, replace
from typing import ClassVar, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle
from tabunite.encoding.labels import Labels
from tabunite.encoding.numbers import Numbers
from tabunite.encoding.points import Point, find_points
from tabunite.encoding.smoothing import smoothed
from tabunite.encoding.states import StateEncoder
from tabunite.privacy.regions import Regions
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class SpikeEncoder(StateEncoder):
    # A state has no place among the other values, so on a rounded column only a heap should be one.
    SPIKE: ClassVar[float] = 2.5

    points: list[Point] = field(default_factory=list)

    @classmethod
    def fit(cls, table: pd.DataFrame, statistics: Statistics) -> Self:
        fitted = super().fit(table, statistics)
        curves = {name: _smooth(fitted.numbers[name], table[name], statistics) for name in fitted.curves}
        areas: dict[str, Labels | Numbers] = {
            name: column for name, column in fitted.discrete.items() if name not in curves
        }
        points = find_points(table, areas, curves, statistics)
        return replace(fitted, numbers=fitted.numbers | curves, points=points)

    def to_bundle(self) -> Bundle:
        bundle = super().to_bundle()
        regions = {
            f"point{at}.{name}": array
            for at, point in enumerate(self.points)
            for name, array in asdict(point.regions).items()
        }
        points = [[*point.names, point.area] for point in self.points]
        return Bundle(bundle.meta | {"points": points}, bundle.arrays | regions)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        points = []
        for at, (latitude, longitude, area) in enumerate(bundle.meta["points"]):
            regions = Regions(*(bundle.arrays[f"point{at}.{name}"] for name in Regions.__dataclass_fields__))
            points.append(Point(latitude, longitude, area, regions))
        return replace(super().from_bundle(bundle), points=points)


def _smooth(numbers: Numbers, column: pd.Series, statistics: Statistics) -> Numbers:
    assert numbers.curve
    rest = column.mask(column.isin(numbers.states)).to_numpy()
    rows, step = statistics.count(~np.isnan(rest)), statistics.precision(rest).step
    return replace(numbers, curve=smoothed(numbers.curve, rows, step))
