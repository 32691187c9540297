"""Where the real and the synthetic points lie, on a grid whose thin cells are left blank."""

from dataclasses import dataclass

import numpy as np

from tabunite.encoding.points import coordinate_pairs
from tabunite.metrics.tables import AlignedColumn, Rows, Tables
from tabunite.privacy.policy import SAFE
from tabunite.report.axes import bin_edges, safe_range, spelled

_TAIL = 0.01
_PEOPLE_A_CELL, _FEWEST_BINS, _MOST_BINS = 6, 4, 48
_FEWEST_PEOPLE = 40


@dataclass(frozen=True)
class PointMap:
    names: tuple[str, str]  # the latitude and the longitude
    ranges: list[tuple[str, str]]
    aspect: float  # its width over its height on the ground
    strengths: list[np.ndarray]  # of the real and the synthetic cells, in [0, 1] and with north on top
    unseen: list[float]  # the shares of their points that are in blank cells or off the map


def point_maps(tables: Tables) -> list[PointMap]:
    numbers = {each.name: each for each in tables.columns if each.kind == "number"}
    # A few stray values, such as 999 for no signal, leave a column one of degrees.
    reaches = {
        name: float(np.quantile(np.nan_to_num(np.abs(tables.train[each])), 1 - _TAIL))
        for name, each in numbers.items()
    }
    found = (_point_map([numbers[name] for name in pair], tables) for pair in coordinate_pairs(reaches))
    return list(filter(None, found))


def _point_map(columns: list[AlignedColumn], tables: Tables) -> PointMap | None:
    real, made = (_points(columns, rows) for rows in (tables.train, tables.synthetic))
    if real.headcount < _FEWEST_PEOPLE or not len(made):
        return None
    bins = int(np.clip((real.headcount / _PEOPLE_A_CELL) ** 0.5, _FEWEST_BINS, _MOST_BINS))
    edges = [bin_edges(*safe_range(real[each], real.whose, _TAIL), bins, False) for each in columns]
    shape = (len(edges[0]) + 1, len(edges[1]) + 1)
    shares, is_thin = [], np.zeros(np.prod(shape), bool)
    for rows in (real, made):
        cells = np.ravel_multi_index(
            [np.digitize(rows[x], y) for x, y in zip(columns, edges, strict=True)], shape
        )
        holders = rows.holders(cells, len(is_thin))
        is_thin |= (holders > 0) & (holders < SAFE.least_people)  # the real ones hide their synthetic twins
        counts = np.where(is_thin, 0, np.bincount(cells, minlength=len(is_thin)))
        shares.append(counts.reshape(shape)[-2:0:-1, 1:-1] / len(rows))
    most = max(each.max() for each in shares) or 1
    aspect = np.ptp(edges[1]) * np.cos(np.radians(edges[0].mean())) / np.ptp(edges[0])
    return PointMap(
        (columns[0].name, columns[1].name),
        [(spelled(x, each[0]), spelled(x, each[-1])) for x, each in zip(columns, edges, strict=True)],
        float(np.clip(aspect, 0.6, 2.5)),
        [(each / most) ** 0.4 for each in shares],
        [max(1 - float(each.sum()), 0) for each in shares],
    )


def _points(columns: list[AlignedColumn], rows: Rows) -> Rows:
    cells = Rows({column.name: rows[column] for column in columns}, rows.people)
    return cells.take(np.isfinite(rows[columns[0]] + rows[columns[1]]))
