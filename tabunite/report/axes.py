"""Bins and ticks at round values, so that no edge of a chart is a real row's value."""

from itertools import pairwise

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import EngFormatter, MaxNLocator

from tabunite.metrics.tables import AlignedColumn
from tabunite.privacy.policy import SAFE

Tick = tuple[float, str]  # its place in [0, 1], and its text, which may have two lines

_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999
_SECOND = 1 / 86_400
# For ticks at least this many days apart. Each says its year.
_DATE_FORMS = (
    (360, "%Y"),
    (28, "%b\n%Y"),
    (0.99, "%d %b\n%Y"),
    (59 * _SECOND, "%H:%M\n%d %b %Y"),
    (0.99 * _SECOND, "%H:%M:%S\n%d %b %Y"),
    (0, "%H:%M:%S.%f\n%d %b %Y"),
)
_CHARACTERS = 30  # that fit along the narrowest chart


def safe_range(values: np.ndarray, people: np.ndarray, tail: float) -> tuple[float, float]:
    """Short of the five most extreme people on each side, and of that share of the values."""
    by_person, ordered = pd.Series(values).groupby(people, sort=False), np.sort(values)
    cut = int(tail * len(values))
    low = max(np.sort(by_person.min())[SAFE.least_people - 1], ordered[cut])
    return low, max(low, min(np.sort(by_person.max())[-SAFE.least_people], ordered[-1 - cut]))


def bin_edges(low: float, high: float, bins: int, whole: bool) -> np.ndarray:
    """Each bin holds its lower edge. Whole numbers fill every bin alike."""
    if whole and high - low < bins:
        return np.arange(low - 1.5, high + 2)
    if high - low <= 1e-9 * abs(high):
        low, high = low - max(0.5, 0.01 * abs(low)), high + max(0.5, 0.01 * abs(high))
    edges = np.asarray(MaxNLocator(bins, integer=whole, steps=[1, 2, 4, 5, 10]).tick_values(low, high))
    return edges if edges[-1] > high else np.append(edges, 2 * edges[-1] - edges[-2])


def ticks(column: AlignedColumn, low: float, high: float, whole: bool) -> list[Tick]:
    if column.kind == "datetime":
        places = np.asarray(AutoDateLocator().tick_values(*num2date(np.clip([low, high], *_DAYS))))
    else:
        places = np.asarray(MaxNLocator(6, integer=whole, steps=[1, 2, 5, 10]).tick_values(low, high))
    places = places[(places >= low) & (places <= high)]
    for every in range(1, len(places) + 1):
        texts = _texts(column, places[::every], high - low)
        found = list(zip(((places[::every] - low) / (high - low)).tolist(), texts, strict=True))
        widest = max(len(line) for text in texts for line in text.split("\n")) + 1
        if all((second[0] - first[0]) * _CHARACTERS >= widest for first, second in pairwise(found)):
            return found
    return []


def _texts(column: AlignedColumn, places: np.ndarray, span: float) -> list[str]:
    if column.kind == "datetime":
        # The coarsest form that loses nothing: a tick at noon needs its time, however far away the next is.
        is_midnight = bool((np.abs(places - places.round()) < _SECOND / 2).all())
        moments, step = num2date(places), np.diff(places).min(initial=span)
        step = min(step, 0.5 if not is_midnight else 27 if any(each.day > 1 for each in moments) else step)
        step = min(step, 359 if any(each.month > 1 for each in moments) else step)
        form = next(form for days, form in _DATE_FORMS if step >= days)
        return [each.strftime(form).lstrip("0" if form.startswith("%d") else "") for each in moments]
    short = EngFormatter(sep="") if span >= 10_000 else "{:.10g}".format
    return [short(round(place, 12) + 0.0) for place in places]


def share_ticks(tallest: float) -> tuple[float, list[Tick]]:
    """The top of a y axis, and its ticks in percent."""
    places = MaxNLocator(3, steps=[1, 2, 5, 10]).tick_values(0, max(tallest, 1e-3))
    return places[-1], [(place / places[-1], f"{round(100 * place, 6):g}%") for place in places]


def spelled(column: AlignedColumn, value: float) -> str:
    if column.kind != "datetime":
        return f"{round(value, 12) + 0.0:.10g}"
    moment = num2date(np.clip(value, *_DAYS))
    return moment.strftime("%Y-%m-%d" if value == round(value) else "%Y-%m-%d %H:%M")
