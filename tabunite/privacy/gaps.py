"""Stretches of days in which nothing happens, though the days around them are busy."""

import numpy as np
import pandas as pd

_NEIGHBOURS = 50  # visits on each side of a gap, from which its usual rate is taken
_SURPRISE = 3.0  # nats, beyond those that looking at so many gaps accounts for
_MOST_GAPS = 2_000
_BLUR = 7


def find_gaps(days: np.ndarray, people: np.ndarray, least: int, by_weekday: bool) -> list[tuple[int, int]]:
    """The first and last day of each. A long one ends on a round number, unless the next day is shared."""
    visits = pd.DataFrame({"day": days.astype(np.int64), "person": people}).drop_duplicates()["day"]
    busy, counts = np.unique(visits, return_counts=True)
    if len(busy) < 2:
        return []
    # Time runs as fast as its weekday is busy, so that a quiet weekend is no surprise.
    pace = np.bincount(busy % 7, counts, 7) * 7 / counts.sum() if by_weekday else np.ones(7)

    def time_before(day: np.ndarray) -> np.ndarray:
        return day // 7 * 7 + np.r_[0, pace.cumsum()][day % 7]

    at = np.flatnonzero(np.diff(busy) > 1)
    first, last, passed = busy[at] + 1, busy[at + 1] - 1, counts.cumsum()
    start = np.searchsorted(passed, passed[at] - _NEIGHBOURS, "right")
    stop = np.searchsorted(passed, passed[at] + _NEIGHBOURS).clip(max=len(busy) - 1)
    length = time_before(last + 1) - time_before(first)
    around = time_before(busy[stop] + 1) - time_before(busy[start]) - length
    seen = passed[stop] - passed[start] + counts[start]
    # The chance that all those visits miss the gap.
    surprise = seen * np.log1p(length / around)
    if least > 1:
        # Where a week's gap is a surprise, so many come that somebody on the next day is none.
        is_short = last - first < _BLUR
        first = np.where(is_short | (counts[at] >= least), first, (first // _BLUR + 1) * _BLUR)
        last = np.where(is_short | (counts[at + 1] >= least), last, last // _BLUR * _BLUR - 1)
    kept = np.flatnonzero((surprise > _SURPRISE + np.log(len(busy))) & (first <= last))
    kept = np.sort(kept[np.argsort(-surprise[kept], kind="stable")[:_MOST_GAPS]])
    return list(zip(first[kept].tolist(), last[kept].tolist(), strict=True))
