"""Where to draw a line between real values, without pointing to anybody's."""

import numpy as np

from tabunite.columns.datetimes import DatetimeColumn
from tabunite.rules.evidence import Evidence

_STEPS = np.array([factor * 10.0**power for power in range(12, -10, -1) for factor in (5, 1)])
_PERIODS = ("10Y", "Y", "3M", "M", "D", "h", "m", "s")


def edge_between(low: float, high: float, name: str, evidence: Evidence) -> float:
    """Where the range of `high` starts, above `low`: people cut at round numbers and at the turn of a month.

    An edge so fine that too few people lie within its last digit is rounded until enough do.
    """
    column = evidence.columns[name]
    marks = _period_marks if isinstance(column, DatetimeColumn) and not column.is_duration else _round_marks
    floors = marks(high)[:, 1]
    fits = np.flatnonzero(floors >= low)
    at = fits[0] if len(fits) else len(floors) - 1
    for around in marks(floors[at])[at::-1]:
        nearest = 1 + int(around[2] - floors[at] < floors[at] - around[1])
        before, edge, after = around[nearest - 1 : nearest + 2]
        if evidence.statistics.fact(True, (evidence.values[name] > before) & (evidence.values[name] < after)):
            break
    return float(np.nextafter(edge, np.inf) if edge == low else edge)


def _round_marks(value: float) -> np.ndarray:
    """For each step, the coarsest first: the last two multiples up to the value, and the next two."""
    return np.round((np.floor(value / _STEPS + 1e-9)[:, None] + np.arange(-1, 3)) * _STEPS[:, None], 10)


def _period_marks(seconds: float) -> np.ndarray:
    moment = np.datetime64(int(seconds // 1), "s")
    starts = [(moment.astype(f"M8[{period}]") + np.arange(-1, 3)).astype("M8[s]") for period in _PERIODS]
    return np.array(starts).astype(float)
