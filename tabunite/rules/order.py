"""One column is never above another: `start <= end`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import permutations
from math import log

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DAY, DatetimeColumn
from tabunite.conditions import Where
from tabunite.rules.arithmetic import Arithmetic
from tabunite.rules.base import Columns, Rule, ends, number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.chance import slips
from tabunite.rules.evidence import Evidence
from tabunite.rules.lookup import Lookup


@dataclass(frozen=True, kw_only=True)
class Order(Rule):
    strict: bool = False
    often_equal: bool = False  # so a generated row just over the line was meant to be on it
    gap: list[float] | None = None  # its range, if the gap is too fine to learn from the two columns alone
    gap_suffix: str = field(default="", compare=False)  # keeps the gap's name apart from the user's columns
    marks_ties: bool = False  # the model learns of the gap only whether there is one
    by_day: bool = False  # a moment and a date, such as a due day, on which any time will do

    @property
    def gap_name(self) -> str:
        return f"{self.names[1]} (after {self.names[0]}){self.gap_suffix}"

    @property
    def derives(self) -> bool:
        return self.gap is not None or self.marks_ties

    @property
    def writes(self) -> list[str]:
        return self.names[1:] if self.derives or self.often_equal else []

    def sides(self, values: Values, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
        low, high = self.numbers(values, columns).values()
        if self.by_day and isinstance(column := columns[self.names[0]], DatetimeColumn):
            low = column.local(low) // DAY * DAY
        return low, high

    def gaps(self, values: Values, columns: Columns) -> np.ndarray:
        low, high = self.sides(values, columns)
        return np.clip(high - low, self.gap[0], self.gap[1]) if self.gap else np.abs(np.sign(high - low))

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        low, high = self.sides(values, columns)
        return low >= high if self.strict else low > high

    def apply(self, values: Values, columns: Columns) -> None:
        (low, high), drawn = self.sides(values, columns), values[self.names[1]]
        precision = number_column(columns, self.names[1]).precision
        if self.gap and self.gap_name in values:
            derived = low + np.clip(values[self.gap_name], self.gap[0], self.gap[1])
            column = number_column(columns, self.names[1])
            inside = (derived >= column.low) & (derived <= column.high)
            derived = np.where(inside, column.snap(derived), precision.snap(derived))
            values[self.names[1]] = np.where(np.isnan(derived + high), drawn, derived)
        elif self.marks_ties and self.gap_name in values:
            is_tie = (values[self.gap_name] < 0.5) & ~np.isnan(low + high)
            values[self.names[1]] = np.where(is_tie, precision.snap(low), drawn)
        elif self.often_equal:
            values[self.names[1]] = np.where(low > high, precision.snap(low), drawn)

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        broken = self.broken(values, columns)
        lower, higher = (number_column(columns, name) for name in self.names)
        low, high = values[lower.name][broken], values[higher.name][broken]
        values[lower.name][broken] = lower.snap(high - (low == high) * lower.precision.step)
        values[higher.name][broken] = higher.snap(low + (low == high) * higher.precision.step)

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:
        for at, name in ((1, self.names[1]), (0, self.names[0])):
            precision, (low, high) = number_column(columns, name).precision, self.sides(values, columns)
            least, most = self.gap or (self.strict * precision.step, np.inf)
            gaps = np.clip(high - low, least, most)
            move = np.isnan(given[name]) & (np.abs(high - low - gaps) > 0)
            values[name][move] = precision.snap(low + gaps if at else high - gaps)[move]

    def permits(self, where: Where, columns: Columns) -> bool:
        (least, _), (_, most) = (ends(where.get(name), number_column(columns, name)) for name in self.names)
        least -= DAY * self.by_day  # wherever on its day it lies
        return least < most or (least == most and not self.strict)

    def describe(self) -> str:
        low, high = self.names
        return f"{f'date({low})' if self.by_day else low} {'<' if self.strict else '<='} {high}"


def find_orders(evidence: Evidence, book: RuleBook) -> None:
    for pair in _ordered_pairs(evidence):
        if book.covers(pair, (Order, Lookup)) or _follows_from_formula(pair, book, evidence):
            continue
        if book.excuse(_bare_order(pair, evidence).broken(evidence.values, evidence.columns)):
            add_order(book, make_order(pair, evidence))


def _follows_from_formula(pair: list[str], book: RuleBook, evidence: Evidence) -> bool:
    """Whether the order holds however a formula's terms are paired, as a total is at least its parts."""
    for rule in book.about(pair):
        if isinstance(rule, Arithmetic) and rule.names[-1] in pair:
            rolled = {
                name: np.roll(cells, at)
                for at, (name, cells) in enumerate(evidence.probe(rule.names).items())
            }
            rule.derive(rolled, evidence.columns)
            if not _bare_order(pair, evidence).broken(rolled, evidence.columns).any():
                return True
    return False


def _bare_order(names: list[str], evidence: Evidence) -> Order:
    low, high = (evidence.columns[name] for name in names)
    are_dates = isinstance(low, DatetimeColumn) and isinstance(high, DatetimeColumn)
    return Order(names=names, by_day=are_dates and high.wall_clock and not low.wall_clock)  # type: ignore[attr-defined]


def _ordered_pairs(evidence: Evidence) -> Iterator[list[str]]:
    """Without those that follow from others, which are never even checked."""
    # Between two values there is no order to speak of, only an if-then.
    names = [name for name in evidence.numbers if len(evidence.coded[name][1]) > 2]
    if len(names) < 2:
        return
    holds = _screen(names, evidence)
    complete = np.array([not np.isnan(evidence.ordinary[name]).any() for name in names])
    checked = np.zeros_like(holds)
    while True:
        direct = holds & (holds[:, complete].astype(np.float32) @ holds[complete] == 0)
        if not (direct & ~checked).any():
            break
        for low, high in np.argwhere(direct & ~checked):
            holds[low, high] = _is_evident(_bare_order([names[low], names[high]], evidence), evidence)
        checked |= direct
    yield from ([names[low], names[high]] for low, high in np.argwhere(direct))


def _screen(names: list[str], evidence: Evidence) -> np.ndarray:
    """For each two columns, whether the first is hardly ever above the second, though their ranges meet."""
    columns = [number_column(evidence.columns, name) for name in names]
    screened = evidence.screened(names, ordinary=True)
    above = np.array([(cells[:, None] > screened).sum(axis=0) for cells in screened.T])
    dates = [at for at, column in enumerate(columns) if isinstance(column, DatetimeColumn)]
    for low, high in permutations(dates, 2):
        if (order := _bare_order([names[low], names[high]], evidence)).by_day:
            above[low, high] = order.broken(dict(zip(names, screened.T, strict=True)), evidence.columns).sum()
    scales = pd.factorize(pd.Series([(getattr(each, "is_duration", None), each.origin) for each in columns]))[
        0
    ]
    # Columns that meet only at zero, such as baths and square feet, are not of one kind.
    floors = [each.low or evidence.coded[each.name][1][1] for each in columns]
    meet = np.array([each.high + DAY * (at in dates) for at, each in enumerate(columns)])[:, None] >= floors
    return (above <= 6) & (above < above.T) & (scales[:, None] == scales) & meet


def _is_evident(order: Order, evidence: Evidence) -> bool:
    """By the share of all pairings of the two columns in which the order would hold."""
    low, high = order.sides(evidence.values, evidence.columns)
    broken, both = evidence.statistics.people_in(low > high), evidence.witnesses(low <= high)
    side = "right" if (low[both] < high[both]).all() else "left"
    low, high = np.sort(low[both])[::-1], np.sort(high[both])
    placed = np.arange(len(low))
    partners = len(high) - np.searchsorted(high, low, side) - placed  # type: ignore[call-overload]
    log_chance = float(np.log(partners / (len(high) - placed)).sum())
    return bool(broken <= slips(-log_chance) and log_chance + broken * log(len(both)) < evidence.threshold)


def make_order(names: list[str], evidence: Evidence) -> Order:
    bare = _bare_order(names, evidence)
    low, high = bare.sides(evidence.values, evidence.columns)
    holding, statistics = low <= high, evidence.statistics
    gaps = np.where(holding, high - low, np.nan)
    gap, high = gaps[holding], high[holding]
    if len(gap) < 2:
        return bare
    ties = pd.Series(high[gap == 0]).value_counts()
    is_date = isinstance(evidence.columns[names[1]], DatetimeColumn)
    # Modelling the gap would blur the upper column's own frequent values, so it must have none.
    is_smooth = is_date or pd.Series(high).value_counts().iloc[0] <= max(0.02 * len(high), statistics.least)
    spread = [np.ptp(np.quantile(each, [0.1, 0.9])) for each in (gap, high)]
    bounds = (
        statistics.range(gaps) if is_smooth and spread[0] < (0.6 if is_date else 0.25) * spread[1] else None
    )
    often_equal = bool(ties.iloc[1:].sum() >= 0.05 * len(gap))
    if often_equal and not bounds and not is_date:
        return replace(bare, marks_ties=True)
    return replace(bare, strict=ties.empty, often_equal=often_equal, gap=list(bounds) if bounds else None)


def add_order(book: RuleBook, order: Order) -> None:
    # Two terms of a formula keep their gap, which is often just what it computes.
    is_tied = any(
        rule.ties_values and not (rule.derives and rule.names[-1] not in order.names)
        for rule in book.about(order.names)
    )
    if is_tied or not book.add(order):
        book.add(replace(order, gap=None, often_equal=False, marks_ties=False))
