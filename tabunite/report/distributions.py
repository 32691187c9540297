"""Real against synthetic, one column at a time, showing nothing that only a few real people hold."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd
from matplotlib.dates import AutoDateLocator, num2date
from matplotlib.ticker import EngFormatter, MaxNLocator

from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, finite, is_missing, label_counts
from tabunite.personal.mentions import mask
from tabunite.privacy.policy import SAFE

SHOWN_LABELS = 7
BINS = 24
_TAIL = 0.005  # of the real values on each side, left to the outer bins so that the body stays readable
_DAYS = (-719_162, 2_932_896)  # the years 1 to 9999
_DATE_FORMS = ((1100, "%Y"), (100, "%Y-%m"), (3, "%m-%d"))  # of the ticks, for an axis of more days than this


@dataclass(frozen=True)
class Bar:
    label: str
    real: float  # shares of all rows
    synthetic: float


@dataclass(frozen=True)
class Distribution:
    bars: list[Bar]  # none when too few real rows are filled to show any
    ticks: list[tuple[float, str]] = field(default_factory=list)  # of a histogram: place in [0, 1] and text
    empty: Bar | None = None


def distribution(column: AlignedColumn, train: Rows, synthetic: Rows) -> Distribution:
    gaps = [is_missing(column, rows[column]).mean() for rows in (train, synthetic)]
    empty = Bar("empty", *gaps) if any(gaps) else None
    if column.labels is not None:
        return Distribution(_label_bars(column, column.labels, train, synthetic), empty=empty)
    real = np.sort(finite(train[column]))
    filled = Rows({column.name: train[column]}, train.people).take(np.isfinite(train[column]))
    if filled.headcount < 2 * SAFE.least_people:
        return Distribution([], empty=empty)
    by_person, tail = pd.Series(filled[column]).groupby(filled.whose, sort=False), int(_TAIL * len(real))
    low = max(np.sort(by_person.min())[SAFE.least_people - 1], real[tail])
    high = min(np.sort(by_person.max())[-SAFE.least_people], real[-1 - tail])
    whole = column.kind != "datetime" and bool((real == real.round()).all()) and max(-low, high) < 2**52
    edges = _edges(low, high, whole)
    real_counts, synthetic_counts = (
        np.histogram(values.clip(edges[0], edges[-1]), edges)[0]
        for values in (real, finite(synthetic[column]))
    )
    holders = filled.holders(np.digitize(filled[column], edges[1:-1]), len(edges) - 1)
    # A copy would show a lone real value through its synthetic twin, so thin bins go on both sides.
    is_thin = (holders > 0) & (holders < SAFE.least_people)
    real_shares, synthetic_shares = (
        np.where(is_thin | (counts < SAFE.least_people), 0, counts) / len(rows)
        for counts, rows in ((real_counts, train), (synthetic_counts, synthetic))
    )
    bars = [Bar("", *shares) for shares in zip(real_shares, synthetic_shares, strict=True)]
    return Distribution(bars, _ticks(column, edges[0], edges[-1], whole), empty)


def _label_bars(column: AlignedColumn, labels: np.ndarray, train: Rows, synthetic: Rows) -> list[Bar]:
    real, made = label_counts(column, train), label_counts(column, synthetic)
    real[MISSING] = made[MISSING] = 0
    held = np.flatnonzero((train.holders(train[column], len(labels)) >= SAFE.least_people) & (real > 0))
    commonest = held[np.argsort(-real[held], kind="stable")[:SHOWN_LABELS]]
    shown = commonest[np.isin(commonest, held[np.array(mask(labels[held]), object) == labels[held]])]
    bars = [Bar(labels[code], real[code] / len(train), made[code] / len(synthetic)) for code in shown]
    real[shown] = made[shown] = 0
    if real.any() or made.any():
        bars.append(Bar("(all others)", real.sum() / len(train), made.sum() / len(synthetic)))
    return bars


def _edges(low: float, high: float, whole: bool) -> np.ndarray:
    """Round numbers, so that no edge is a real row's value. Whole numbers never straddle one."""
    if whole and high - low < BINS:
        return np.arange(low - 1.5, high + 2)
    if high - low <= 1e-9 * abs(high):
        low, high = low - max(0.5, 0.01 * abs(low)), high + max(0.5, 0.01 * abs(high))
    return np.asarray(MaxNLocator(BINS, integer=whole, steps=[1, 2, 4, 5, 10]).tick_values(low, high))


def _ticks(column: AlignedColumn, low: float, high: float, whole: bool) -> list[tuple[float, str]]:
    if column.kind == "datetime":
        places = AutoDateLocator(minticks=2, maxticks=5).tick_values(*num2date(np.clip([low, high], *_DAYS)))
        form = next((form for days, form in _DATE_FORMS if high - low > days), "%H:%M")
        texts = [moment.strftime(form) for moment in num2date(places)]
    else:
        places = MaxNLocator(4, integer=whole).tick_values(low, high)
        short = EngFormatter(sep="") if high - low >= 10_000 else "{:.8g}".format
        texts = [short(round(place, 12)) for place in places]
    ticks = [((place - low) / (high - low), text) for place, text in zip(places, texts, strict=True)]
    return [(place, text) for place, text in ticks if 0 <= place <= 1]
