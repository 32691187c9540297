"""Real against synthetic, one column at a time, showing nothing that only a few real people hold."""

from dataclasses import dataclass, field

import numpy as np

from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, finite, is_missing, label_counts
from tabunite.privacy.policy import SAFE
from tabunite.report.axes import Tick, bin_edges, safe_range, share_ticks, ticks
from tabunite.report.levels import shown_labels

SHOWN_LABELS = 7
_BINS = (24, 16, 12, 8, 6, 4, 3)  # tried in turn, until few rows lie in hidden bins
_MOST_HIDDEN = 0.04
_TAIL = 0.005  # of the real values on each side, left off the axis so that the body stays readable


@dataclass(frozen=True)
class Bar:
    label: str
    real: float  # shares of all rows or, in a histogram, of the filled cells
    synthetic: float
    is_hidden: bool = False  # fewer than five real people are in it, and perhaps none


@dataclass(frozen=True)
class Distribution:
    bars: list[Bar]  # none when too few real rows are filled to show any
    empty: Bar | None = None
    # Of a histogram:
    ticks: list[Tick] = field(default_factory=list)
    shares: list[Tick] = field(default_factory=list)
    top: float = 1.0  # the share at the top of the chart
    hidden_height: float = 0.0
    beyond: Bar | None = None  # the cells that lie off the axis


def distribution(column: AlignedColumn, train: Rows, synthetic: Rows) -> Distribution:
    if not (len(train) and len(synthetic)):
        return Distribution([])
    real_gaps, made_gaps = (is_missing(column, rows[column]).mean() for rows in (train, synthetic))
    empty = Bar("empty", real_gaps, made_gaps) if real_gaps or made_gaps else None
    if column.labels is not None:
        return Distribution(_label_bars(column, column.labels, train, synthetic), empty)
    filled = Rows({column.name: train[column]}, train.people).take(np.isfinite(train[column]))
    if filled.headcount < 2 * SAFE.least_people:
        return Distribution([], empty)
    return _histogram(column, filled, finite(synthetic[column]), empty)


def _histogram(column: AlignedColumn, filled: Rows, made: np.ndarray, empty: Bar | None) -> Distribution:
    real = filled[column]
    low, high = safe_range(real, filled.whose, _TAIL)
    whole = bool((real == real.round()).all()) and max(-low, high) < 2**52
    most = max(int(1.5 * filled.headcount**0.5), _BINS[-1])
    one_each = [int(high - low) + 1] if whole and high - low < _BINS[0] else []
    for bins in [*one_each, *(each for each in _BINS if each <= most)]:
        edges = bin_edges(low, high, bins, whole)
        places = np.digitize(real, edges)
        holders, counts = (
            filled.holders(places, len(edges) + 1),
            np.bincount(places, minlength=len(edges) + 1),
        )
        is_hidden = holders < SAFE.least_people
        if counts[1:-1][is_hidden[1:-1]].sum() <= _MOST_HIDDEN * len(real):
            break
    made_counts = np.bincount(np.digitize(made, edges), minlength=len(edges) + 1)
    # A copy would show a lone real value through its synthetic twin, so thin bins go on both sides.
    is_thin = (is_hidden & (holders > 0)) | (made_counts < SAFE.least_people)
    real_shares = np.where(is_hidden, 0, counts)[1:-1] / len(real)
    made_shares = np.where(is_thin, 0, made_counts)[1:-1] / max(len(made), 1)
    bars = [Bar("", *each) for each in zip(real_shares, made_shares, is_hidden[1:-1], strict=True)]
    beyond = Bar("beyond", counts[[0, -1]].sum() / len(real), made_counts[[0, -1]].sum() / max(len(made), 1))
    hidden_height = SAFE.least_people / filled.headcount
    tallest = max(real_shares.max(), made_shares.max(), hidden_height)
    top, shares = share_ticks(tallest)
    across = ticks(column, edges[0], edges[-1], whole)
    return Distribution(bars, empty, across, shares, top, hidden_height, beyond)


def _label_bars(column: AlignedColumn, labels: np.ndarray, train: Rows, synthetic: Rows) -> list[Bar]:
    real, made = label_counts(column, train), label_counts(column, synthetic)
    real[MISSING] = made[MISSING] = 0
    shown = shown_labels(column, train, len(labels))
    # The commonest, and those whose share changed most.
    change = np.abs(real[shown] / len(train) - made[shown] / len(synthetic))
    is_chosen = np.arange(len(shown)) < SHOWN_LABELS - 2
    is_chosen[np.argsort(np.where(is_chosen, 1, -change), kind="stable")[:2]] = True
    shown = shown[is_chosen]
    bars = [Bar(labels[code], real[code] / len(train), made[code] / len(synthetic)) for code in shown]
    real[shown] = made[shown] = 0
    if real.any() or made.any():
        bars.append(Bar("(all others)", real.sum() / len(train), made.sum() / len(synthetic)))
    return bars
