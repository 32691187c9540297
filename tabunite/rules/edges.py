"""Where to draw a line between real values, without pointing to anybody's."""

import numpy as np

from tabunite.columns.base import Column
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.rules.evidence import Evidence

_STEPS = np.array([factor * 10.0**power for power in range(12, -10, -1) for factor in (5, 1)])
_PERIODS = ("10Y", "Y", "3M", "M", "D", "h", "m", "s")


def round_edge(
    low: float, high: float, name: str, evidence: Evidence, cells: np.ndarray, outwards: int = 0
) -> float:
    """The roundest value from `low` to `high`: people cut at round numbers and at the turn of a month.

    An edge so fine that too few of the people in `cells` lie within its last digit is rounded until enough
    do: down or up as `outwards` says, or else to the nearest.
    """
    fine = roundest(low, high, evidence.columns[name])
    marks = _marks(fine, evidence.columns[name])
    for around in marks[np.append(marks[:-1, 1] == fine, True).argmax() :: -1]:
        above, below = around[2] - fine, fine - around[1]
        nearest = 1 + int(below > 0 and (outwards > 0 if outwards else above < below))
        before, edge, after = around[nearest - 1 : nearest + 2]
        if evidence.statistics.people_in((cells >= before) & (cells <= after)) >= evidence.statistics.least:
            break
    return float(edge) + 0.0


def roundest(low: float, high: float, column: Column) -> float:
    return float(next((each for each in _marks(high, column)[:, 1] if each >= low), high))


def _marks(value: float, column: Column) -> np.ndarray:
    """For each step, the coarsest first: the last two multiples up to the value, and the next two."""
    if not isinstance(column, DatetimeColumn) or column.is_duration:
        return np.round((np.floor(value / _STEPS + 1e-9)[:, None] + np.arange(-1, 3)) * _STEPS[:, None], 10)
    moment = np.datetime64(int(value // 1), "s")
    starts = [(moment.astype(f"M8[{period}]") + np.arange(-1, 3)).astype("M8[s]") for period in _PERIODS]
    return np.array(starts).astype(float)
