"""Finding where a number stops for some rows: each grade has its pay band, and nobody under 18 is married.

Any two related columns leave a corner empty. It is a rule if the rows run up to its edge as to a wall, or if
a label keeps far away from most of the number's range.
"""

from collections import Counter
from dataclasses import dataclass, replace
from functools import cached_property
from math import log

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from tabunite.rules.base import number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.cells import Cells
from tabunite.rules.chance import log_chance_apart, slips
from tabunite.rules.edges import round_edge
from tabunite.rules.evidence import Evidence
from tabunite.rules.if_then import IfThen, found_if_then
from tabunite.rules.views import Screen, View, best_pairs, missing

_MANY_VALUES = 12  # fewer are states, which `exclusions` searches
_TAILS = np.array([0.01, 0.03, 0.1, 0.25, 0.5])
_PARTNERS = 6  # examined for each number
_LOOSE_PARTNERS = 2  # of those, the ones whose ranges are kept without a wall
_FEWEST = 17  # people in a group that has a range
_LATE = 10  # of its rows that were due before a group begins
_NEAR = 50  # the people next to an edge, by whom its shape is judged
# The outermost fifth of them takes up about 0.2 of their span at a wall, and 0.5 or more in a tail.
_WALL = 0.31
_THICK = 0.3  # and at a wall the group is at least so common, relative to how common it is in its range
_WALLED_OFF = 0.01  # the share of rows that must lie beyond a wall,
_KEPT_OFF = 0.2  # and beyond an end that is none
_DUE_IN_CORNER = 12  # people, if the two numbers were only correlated


@dataclass(frozen=True)
class _End:
    edge: float
    share_beyond: float
    stands_alone: bool  # no row of any group lies just beyond it


@dataclass(frozen=True)
class _Number:
    """One end of a number column. Upper ends are turned over, so that every edge is a lower one."""

    name: str
    sign: int
    evidence: Evidence
    rising: np.ndarray  # the rows that hold a number
    usual_log_chance: float

    @cached_property
    def order(self) -> np.ndarray:
        return self.rising[:: self.sign]

    @cached_property
    def cells(self) -> np.ndarray:
        return self.sign * self.evidence.values[self.name][self.order]

    @cached_property
    def is_witness(self) -> np.ndarray:
        return self.evidence.witnesses(~np.isnan(self.evidence.ordinary[self.name]))[self.order]

    @property
    def step(self) -> float:
        return number_column(self.evidence.columns, self.name).precision.step

    def within(self, edge: float) -> Cells:
        return Cells(low=edge) if self.sign > 0 else Cells(high=edge)

    def end_of(self, members: np.ndarray, others: np.ndarray, may_be_loose: bool = False) -> _End | None:
        """Where a group stops, among the rows that could have been in it. Both are masks in this order."""
        counted = (members | others) & self.is_witness
        group, people = self.cells[members & counted], np.count_nonzero(counted)
        if len(group) < _FEWEST:
            return None
        strays, reach, is_wall = self._shape(group, np.flatnonzero(members[counted]))
        last = group[strays]
        stretch = np.searchsorted(self.cells, last)
        beyond = np.count_nonzero(counted[:stretch])
        if beyond < people * (_WALLED_OFF if is_wall else _KEPT_OFF if may_be_loose else 1):
            return None
        stands_alone = not stretch or self.cells[stretch - 1] < last - 2 * max(reach, self.step)
        # That a group avoids a pile of zeros says nothing of where it begins.
        zeros = 0 if stands_alone else np.count_nonzero(counted[:stretch] & (self.cells[:stretch] == 0))
        log_chance = log_chance_apart(people - zeros, len(group), beyond - zeros, strays) + log(people)
        if log_chance > min(self.evidence.threshold, self.usual_log_chance * (1 + strays)):
            return None
        if self.evidence.statistics.people is not None and not strays:
            last = self.cells[members][0]
        edge = self._edge(last, reach, is_wall, members)
        outside, inside = np.split(self.cells, [np.searchsorted(self.cells, self.sign * edge)])
        if len(outside) <= (0 if is_wall else _KEPT_OFF * len(self.cells) / 2) or not len(inside):
            return None
        # Where one value lies inside, or only zero outside, the search among states has had its say.
        is_new = inside[0] < inside[-1] and (stands_alone or outside.any())
        return _End(edge, beyond / people, stands_alone) if is_new else None

    def _shape(self, group: np.ndarray, ranks: np.ndarray) -> tuple[int, float, bool]:
        """How many lie far out by themselves, how far the next few reach, and whether those meet a wall."""
        near, spread = min(_NEAR, len(group) * 3 // 5), self._spread(group)
        tries = range(1, min(slips(len(group)), len(group) - near) + 1)
        gaps = (at for at in tries if 5 * (spread[at] - spread[at - 1]) > spread[at + near - 1] - spread[at])
        strays, few = max(gaps, default=0), near // 5
        spread, ranks = spread[strays:] - spread[strays], ranks[strays:] - ranks[strays] + 1
        is_thick = few / ranks[few - 1] >= _THICK * len(ranks) / ranks[-1]
        return strays, spread[few - 1], bool(is_thick and spread[few - 1] <= _WALL * spread[near - 1])

    def _spread(self, group: np.ndarray) -> np.ndarray:
        """The outermost values, with equal ones spread evenly over the step that they were rounded to."""
        outer = group[: _NEAR + slips(len(group))]
        first, after = (np.searchsorted(group, outer, side) for side in ("left", "right"))
        return outer + self.step * (np.arange(len(outer)) - first) / (after - first)

    def _edge(self, last: float, reach: float, is_wall: bool, members: np.ndarray) -> float:
        """A round number at or just past the last value. In a tail it must not point to the last person."""
        cells = self.evidence.values[self.name]
        if not is_wall:
            cells = np.full(len(cells), np.nan)
            cells[self.order[members]] = self.sign * self.cells[members]
        is_shared = (cells == self.sign * last).sum() >= self.evidence.statistics.least
        leeway = 0 if is_shared or (is_wall and reach < 10 * self.step) else reach / 3 if is_wall else reach
        if not (is_wall or is_shared):  # a tail goes on, and the next rows would lie just past its last one
            last -= reach
        low, high = sorted((self.sign * last, self.sign * (last - leeway)))
        return round_edge(low, high, self.name, self.evidence, cells, outwards=-self.sign)


def find_ranges(views: list[View], screen: Screen, evidence: Evidence, book: RuleBook) -> None:
    names = [name for name in evidence.moderate if len(evidence.coded[name][1]) > _MANY_VALUES]
    if not names:
        return
    cells = np.column_stack([evidence.ordinary[name][screen.rows] for name in names])
    tails, filled = _tails(cells), (~np.isnan(cells)).astype(np.float32)
    ends: dict[str, tuple[_Number, _Number]] = {}

    def ends_of(name: str) -> tuple[_Number, _Number]:
        if name not in ends:
            numbers = evidence.ordinary[name]
            rising = np.argsort(numbers)[: np.count_nonzero(~np.isnan(numbers))]
            ends[name] = (
                _Number(name, 1, evidence, rising, screen.usual_log_chance),
                _Number(name, -1, evidence, rising, screen.usual_log_chance),
            )
        return ends[name]

    if views:
        by_state = _missing_in_tails(screen.marks, tails, filled).max(axis=3).sum(axis=2)
        scores = screen.by_view(by_state, 0).T
        scores[np.array(names, object)[:, None] == np.array([view.name for view in views], object)] = 0
        looks: Counter[int] = Counter()
        for at, of in best_pairs(scores, _PARTNERS):
            looks[at] += 1
            _by_state(views[of], ends_of(names[at]), looks[at] <= _LOOSE_PARTNERS, book)
    corners = _missing_in_tails(tails.reshape(len(tails), -1), tails, filled)
    corners = corners.reshape(len(names), 2, len(_TAILS), len(names), 2, len(_TAILS))
    for at, of in best_pairs(corners.max(axis=(1, 2, 4, 5)) * (1 - np.eye(len(names))), 2):
        if not book.ties([names[at], names[of]]) and not book.covers([names[at], names[of]]):
            side, level, other_side, _ = np.unravel_index(
                corners[at, :, :, of].argmax(), corners.shape[1:3] * 2
            )
            _corner(ends_of(names[at])[side], _TAILS[level], ends_of(names[of])[other_side], book)


def _tails(cells: np.ndarray) -> np.ndarray:
    """By row, column, end and level: whether the cell is among the outermost. Ties stay on the inner side."""
    ordered, last = np.sort(cells, axis=0), np.maximum((~np.isnan(cells)).sum(axis=0) - 1, 0)
    low, high = (
        np.take_along_axis(ordered, (np.outer(at, last)).astype(int), 0).T for at in (_TAILS, 1 - _TAILS)
    )
    return np.stack([cells[:, :, None] < low, cells[:, :, None] > high], axis=2).astype(np.float32)


def _missing_in_tails(marks: np.ndarray, tails: np.ndarray, filled: np.ndarray) -> np.ndarray:
    """By marked group, column, end and level: how many of the group a tail lacks, if it has next to none."""
    counts = (marks.T @ tails.reshape(len(tails), -1)).reshape(-1, *tails.shape[1:])
    shares = tails.sum(axis=0) / np.maximum(filled.sum(axis=0), 1)[:, None, None]
    return missing(counts, (marks.T @ filled)[:, :, None, None] * shares)


def _by_state(view: View, ends: tuple[_Number, _Number], may_be_loose: bool, book: RuleBook) -> None:
    evidence, name = ends[0].evidence, ends[0].name
    # A label that is computed from the number needs no range, but for the gaps between its bands.
    is_band = book.sources.get(view.name) == [name] and not view.is_emptiness
    if book.ties([view.name, name]) and not (is_band or view.is_emptiness):
        return
    may_be_loose &= view.name not in evidence.numbers and not view.is_emptiness
    soles = {} if is_band else _add_sole_states(view, ends, book)
    ranges: dict[int, Cells] = {}
    for number in ends if view.name not in evidence.numbers or view.size <= _MANY_VALUES + 1 else ():
        states, (sole, share) = view.states[number.order], soles.get(number.sign, (-1, 0))
        for state in _late_states(states):
            members = states == state
            end = number.end_of(members, ~members & (states >= 0), may_be_loose)
            if (
                end
                and (state == sole or end.share_beyond > 1.15 * share)
                and (end.stands_alone or not is_band)
            ):
                within = ranges.get(state, Cells())
                ranges[state] = (
                    replace(within, low=end.edge) if number.sign > 0 else replace(within, high=end.edge)
                )
    for state, within in ranges.items():
        cells = evidence.values[name][view.states == state]
        if np.nanmin(cells) < np.nanmax(cells) or not book.covers([view.name, name]):
            _add([view.name, name], [view.cells(np.arange(view.size) == state), within], evidence, book)


def _late_states(states: np.ndarray) -> list[int]:
    """Of rows in order, the states that begin so much later than by chance as to be worth a look."""
    states = states[states >= 0].astype(np.int16)
    counts = np.bincount(states)
    large = np.flatnonzero(counts >= _FEWEST)
    spared = slips(counts[large])
    begins = np.argsort(states, kind="stable")[(np.cumsum(counts) - counts)[large] + spared] / max(
        len(states), 1
    )
    return large[-counts[large] * np.log1p(-begins) > _LATE + 2 * spared].tolist()


def _add_sole_states(
    view: View, ends: tuple[_Number, _Number], book: RuleBook
) -> dict[int, tuple[int, float]]:
    """Add the rules that past some edge there is one state only. For each end, it and its share of rows."""
    evidence, names, found = ends[0].evidence, [ends[0].name, view.name], {}
    for number in ends:
        states = view.states[number.order]
        sole = int(np.bincount(states[states >= 0][:10], minlength=1).argmax())
        if end := number.end_of((states != sole) & (states >= 0), states == sole):
            tests = [number.within(end.edge).opposite, view.cells(np.arange(view.size) == sole)]
            if _add(names, tests, evidence, book, both_ways=True):
                return dict.fromkeys((1, -1), (-1, 1.0))
            if _add(names, tests, evidence, book):
                found[number.sign] = sole, end.share_beyond
    return found


def _corner(first: _Number, level: float, second: _Number, book: RuleBook) -> None:
    """Two numbers that both end at a wall: `if age < 18 then hours <= 20`."""
    evidence = first.evidence

    def end(number: _Number, other: _Number, edge: float) -> _End | None:
        cells, column = evidence.values[other.name][number.order], evidence.columns[other.name]
        inside = other.within(edge)
        return number.end_of(inside.opposite.holds(cells, column), inside.holds(cells, column))

    then = end(second, first, first.sign * first.cells[int(level * (len(first.cells) - 1))])
    when = then and end(first, second, then.edge)
    if not (then and when):
        return
    # Either way round says the same, and the rarer condition reads better.
    if then.share_beyond < when.share_beyond:
        first, second, when, then = second, first, then, when
    tests = [first.within(when.edge).opposite, second.within(then.edge)]
    cells = evidence.values[first.name][second.order]
    depths = first.sign * cells[tests[0].holds(cells, evidence.columns[first.name])]
    # A square corner, and no slope: the rows far past the first edge come up to the second as often as any.
    is_square = len(depths) and (depths[:20] <= np.median(depths)).sum() >= 6
    if is_square and _due_by_correlation([first.name, second.name], tests, evidence) >= _DUE_IN_CORNER:
        _add([first.name, second.name], tests, evidence, book)


def _due_by_correlation(names: list[str], tests: list[Cells], evidence: Evidence) -> float:
    """How many people would break the rule if its two numbers were merely as correlated as they are."""
    rows = evidence.witnesses(~np.isnan(sum(evidence.ordinary[name] for name in names)))
    first, second = (evidence.values[name][rows] for name in names)
    scores = [ndtri(pd.Series(each).rank().to_numpy() / (len(each) + 1)) for each in (first, second)]
    correlation = np.corrcoef(scores)[0, 1] * (1 if tests[1].low is None else -1)
    edge = ndtri(tests[1].holds(second, evidence.columns[names[1]]).mean())
    means = correlation * scores[0][tests[0].holds(first, evidence.columns[names[0]])]
    return float(ndtr((means - edge) / np.sqrt(max(1 - correlation**2, 1e-9))).sum())


def _add(
    names: list[str], tests: list[Cells], evidence: Evidence, book: RuleBook, both_ways: bool = False
) -> bool:
    bare, rows = IfThen(names=names, tests=tests, both_ways=both_ways), (evidence.values, evidence.columns)
    broken = bare.broken(*rows)
    if evidence.statistics.people_in(broken) > slips(
        bare.tested(*rows).sum()
    ) or evidence.bars_a_public_label(bare):
        return False
    rule = found_if_then(names, tests, evidence, both_ways)
    return rule is not None and book.excuse(broken) and book.add(rule)
