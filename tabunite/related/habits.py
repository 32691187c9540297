"""What is followed along the histories of one level, and how that is chosen from the real ones."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.privacy.statistics import Statistics
from tabunite.related.rows import finite, means, positions, previous, ratio
from tabunite.related.series import SharedSeries
from tabunite.rules.base import Columns

_MOST_NUMBERS, _MOST_LABELS = 12, 6
_LONG = 8  # rows in the history of a typical row, from which recent ones tell more than all of them
# A network learns by itself how so few labels follow each other, unless they hardly ever change.
FEW_LABELS, _SELDOM_CHANGED = 16, 0.2
_LONGEST_PERIOD = 31
_MOST_TICKS, _ROWS_A_TICK, _EXPLAINED = 5_000, 10, 0.1
_SMOOTH, _MANY_VALUES = 0.25, 32  # the spread of its moves, as a share of the spread of a number
_FOLLOWS = 0.8  # the share of a column's labels that another column's tell, if it follows that one

Sort = Literal["mean", "unusual", "changed", "new", "gap"]


@dataclass(frozen=True)
class Tally:
    """A number for each row. The owner carries its mean, and each row is told what the rest must average.

    It is a number's value, the gap in time, or whether a label is not the commonest, differs from the one
    before it, or is new in its history.
    """

    column: str
    sort: Sort
    commonest: float = 0.0
    moves: bool = False  # the number changes so little that the change is drawn, and not the number
    period: int = 0  # in rows: 7 for a shop's days
    # The shared calendar: by what factor everybody's number differs from their own mean at each tick.
    ticks: list[float] = field(default_factory=list)
    factors: list[float] = field(default_factory=list)

    @property
    def name(self) -> str:
        return f"{self.sort} {self.column}" if self.column else self.sort

    def factors_at(self, ticks: np.ndarray) -> np.ndarray:
        if not self.ticks:
            return np.ones(len(ticks))
        at = np.searchsorted(self.ticks, ticks).clip(max=len(self.ticks) - 1)
        return np.where(np.take(self.ticks, at) == ticks, np.take(self.factors, at), 1.0)


@dataclass(frozen=True)
class Habits:
    tallies: list[Tally] = field(default_factory=list)
    followed: list[str] = field(default_factory=list)  # a row is told what these were in the row before
    recalled: list[str] = field(default_factory=list)  # labels that are drawn as "the one before" and so on
    series: list[SharedSeries] = field(default_factory=list)

    @property
    def planned(self) -> list[Tally | SharedSeries]:
        """What an owner may carry a column for."""
        return [*self.tallies, *self.series]

    @property
    def moving(self) -> list[str]:
        return [each.column for each in self.tallies if each.moves]


def find_habits(
    columns: Columns,
    shown: Values,
    owner: np.ndarray,
    ticks: np.ndarray | None,
    statistics: Statistics,
    whole: list[str],
) -> Habits:
    """`columns` are those that are drawn freely, and `ticks` say when each row is, if it has a time.

    Only the `whole` ones, which no structure, key or code has a say in, may be drawn from the row before.
    """
    is_later = positions(owner) > 0
    if not statistics.fact(True, is_later):
        return Habits()
    is_long = bool(np.median(np.bincount(owner)[owner]) >= _LONG)
    varying = {name: each for name, each in columns.items() if len(pd.unique(shown[name])) > 1}
    numbers = [name for name, each in varying.items() if isinstance(each, NumberColumn)][:_MOST_NUMBERS]
    labels = [name for name, each in varying.items() if isinstance(each, LabelColumn)]
    codes = {name: np.nan_to_num(shown[name], nan=-1) for name in labels}
    stickiness = {name: _stickiness(codes[name], owner) for name in labels}
    labels = sorted(labels, key=lambda name: -stickiness[name])[:_MOST_LABELS]
    tallies = [Tally("", "gap")] if ticks is not None else []
    for name in numbers:
        cells = finite(columns[name].without_codes(shown[name]))
        tally = _with_calendar(Tally(name, "mean"), cells, owner, ticks, statistics)
        if name in whole and type(columns[name]) is NumberColumn:
            factors = 1 if ticks is None else tally.factors_at(ticks)
            tally = replace(tally, moves=_is_smooth(cells / factors, owner))
        tallies.append(_with_period(tally, cells, owner, ticks) if is_long else tally)
    for name in labels:
        if not (counts := statistics.counts(codes[name])).empty:
            sorts: list[Sort] = ["unusual", "changed", "new"]
            is_kept = [counts.max() > 0.15 * len(owner), stickiness[name] > -0.5, len(counts) > 2]
            tallies += [
                Tally(name, sort, float(counts.index[int(counts.argmax())]))
                for sort in np.compress(is_kept, sorts).tolist()
            ]
    recalled: list[str] = []
    for name in sorted(labels, key=lambda name: -len(pd.unique(codes[name]))):
        size, changes = len(pd.unique(codes[name])), (codes[name] != previous(codes[name], owner))[is_later]
        is_apt = size > FEW_LABELS or (size > 4 and changes.mean() < _SELDOM_CHANGED)
        is_apt &= name in whole and stickiness[name] > 0.1
        if is_apt and not any(_follows(codes[name], codes[other]) for other in recalled):
            recalled.append(name)
    return Habits(tallies, [*numbers, *labels], recalled)


def _stickiness(codes: np.ndarray, owner: np.ndarray) -> float:
    """The share of a history's new labels that it has fewer than if labels were dealt out at random."""
    shuffled = np.random.default_rng(0).permutation(codes)
    real, by_chance = (len(pd.unique(owner * (codes.max() + 2) + each + 1)) for each in (codes, shuffled))
    first = len(pd.unique(owner))
    return 1 - (real - first + 1) / (by_chance - first + 1)


def _is_smooth(cells: np.ndarray, owner: np.ndarray) -> bool:
    moves = cells - previous(cells, owner)
    if len(pd.unique(cells)) < _MANY_VALUES or np.isfinite(moves).sum() < _MANY_VALUES:
        return False
    spreads = [np.ptp(np.quantile(each[np.isfinite(each)], [0.1, 0.9])) for each in (moves, cells)]
    return bool(spreads[0] < _SMOOTH * spreads[1] and np.mean(cells == 0) < 0.01)


def _follows(codes: np.ndarray, leader: np.ndarray) -> bool:
    pairs = pd.DataFrame({"leader": leader, "code": codes}).value_counts()
    told, guessed = pairs.groupby("leader").max().sum(), pairs.groupby("code").sum().max()
    return bool(told - guessed >= _FOLLOWS * (len(codes) - guessed))


def _with_calendar(
    tally: Tally, cells: np.ndarray, owner: np.ndarray, ticks: np.ndarray | None, statistics: Statistics
) -> Tally:
    usual = means(cells, owner, owner[-1] + 1)[owner]
    if ticks is None or np.mean(cells < 0) > 0.01:
        return tally
    ticks = np.where(np.isfinite(cells) & (usual > 0), ticks, np.nan)
    shared = statistics.counts(ticks, times=2).index
    at = shared.get_indexer(pd.Index(ticks))
    rows = at >= 0
    if not 1 < len(shared) <= min(_MOST_TICKS, rows.sum() / _ROWS_A_TICK):
        return tally
    relative = (cells[rows] / usual[rows]).clip(0, 20)  # so that each person counts alike
    # The middle half decides, unless it is all zeros, as on a day on which most shops are closed.
    is_middle = pd.Series(relative).groupby(at[rows]).rank(method="first", pct=True).between(0.25, 0.8)
    factors, plain = (
        means(each, at[rows], len(shared)) for each in (np.where(is_middle, relative, np.nan), relative)
    )
    if np.var(relative - plain[at[rows]]) >= (1 - _EXPLAINED - len(shared) / rows.sum()) * np.var(relative):
        return tally
    factors = np.where(factors > 0, factors, plain)
    return replace(tally, ticks=shared.tolist(), factors=factors.round(5).clip(1e-3).tolist())


def _with_period(tally: Tally, cells: np.ndarray, owner: np.ndarray, ticks: np.ndarray | None) -> Tally:
    """The shortest lag at which what the calendar leaves unexplained comes back clearly."""
    factors, owners = tally.factors_at(np.zeros(len(owner)) if ticks is None else ticks), owner[-1] + 1
    errors = cells - means(cells, owner, owners)[owner] * factors
    errors = ratio(errors, np.sqrt(means(errors**2, owner, owners))[owner])[:50_000]
    products = (errors * previous(errors, owner[: len(errors)], lag) for lag in range(_LONGEST_PERIOD + 2))
    echoes = np.array([np.nansum(each) / (np.isfinite(each).sum() + 100) for each in products])
    peaks = echoes[2:-1] - np.maximum(echoes[1:-2], echoes[3:])
    clear = np.flatnonzero((peaks > 0.1) & (echoes[2:-1] > 0.2))
    return replace(tally, period=int(clear[0]) + 2) if len(clear) else tally
