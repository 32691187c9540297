"""Finding the rules that a table obeys. Each needs evidence that independent columns could not give."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from graphlib import TopologicalSorter
from itertools import combinations
from math import lgamma, log

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.columns.precision import safe_range
from tabunite.fakes.column import FakeColumn
from tabunite.rules.base import Columns, Combinations, Formula, Lookup, Order, Rule, number_column
from tabunite.rules.formula import candidate_formulas
from tabunite.rules.lookup import SCREENED_ROWS, Coded, calendar_lookups, candidate_lookups

MOST_COLUMNS = 200  # searched; the pairs grow with the square
_FALSE_ALARM = 1e-6  # the chance that a table of independent columns yields a rule of one sort
_FEW_NUMBERS = 31  # as many as a month has days


@dataclass
class RuleBook:
    """Rules so far. A column follows from at most one of them, and never from itself."""

    rules: list[Rule] = field(default_factory=list)
    sources: dict[str, list[str]] = field(default_factory=dict)

    def ancestors(self, name: str) -> set[str]:
        return {name}.union(*(self.ancestors(each) for each in self.sources.get(name, ())))

    def add(self, rule: Rule) -> bool:
        *terms, result = rule.names
        if rule.derives:
            if result in self.sources or any(result in self.ancestors(term) for term in terms):
                return False
            self.sources[result] = terms
        self.rules.append(rule)
        return True

    def covers(self, names: list[str], sort: type = Rule) -> bool:
        return any(isinstance(rule, sort) and set(names) <= set(rule.names) for rule in self.rules)

    def in_order(self) -> list[Rule]:
        rank = {name: at for at, name in enumerate(TopologicalSorter(self.sources).static_order())}
        return sorted(self.rules, key=lambda rule: rank[rule.names[-1]] if rule.derives else len(rank))


def find_rules(book: RuleBook, values: Values, columns: Columns, min_rows: int) -> None:
    names = [
        name
        for name, column in columns.items()
        if not isinstance(column, FakeColumn) and _has_values(column) and not np.isinf(values[name]).any()
    ][:MOST_COLUMNS]
    if len(names) < 2:
        return
    threshold = log(_FALSE_ALARM / len(names) ** 2)
    numbers = [name for name in names if isinstance(columns[name], NumberColumn)]
    for ways in candidate_formulas(values, columns, numbers) if len(numbers) > 1 else ():
        if not book.covers(ways[0].names, type(ways[0])):
            any(map(book.add, ways))
    coded = {name: pd.factorize(values[name], sort=True) for name in names}
    for search in (candidate_lookups, calendar_lookups):
        for lookup in search(values, columns, coded, min_rows, threshold):
            book.add(lookup)
    for pair in _ordered_pairs(values, columns, numbers, threshold):
        if not (book.covers(pair, Order) or book.covers(pair, Lookup) or _is_part_of_sum(pair, book, values)):
            add_order(book, make_order(pair, values, columns, min_rows))
    few = [name for name in names if len(coded[name][1]) <= (_FEW_NUMBERS if name in numbers else 300)]
    for first, second in combinations(few, 2):
        is_linked = first in book.ancestors(second) or second in book.ancestors(first)
        if not is_linked and not book.covers([first, second]):
            found = _combinations([first, second], coded, min_rows, threshold)
            book.rules += [found] if found else []


def _is_part_of_sum(pair: list[str], book: RuleBook, values: Values) -> bool:
    """Whether the order only says that a total is at least one of its parts."""
    return any(
        isinstance(rule, Formula)
        and set(rule.weights) == {1}
        and not rule.constant
        and pair[0] in rule.names
        and pair[1] == rule.names[-1]
        and not any((values[name] < 0).any() for name in rule.names)
        for rule in book.rules
    )


def _has_values(column: object) -> bool:
    return len(column.labels) > 1 if isinstance(column, LabelColumn) else column.low < column.high  # type: ignore[attr-defined]


def _ordered_pairs(
    values: Values, columns: Columns, names: list[str], threshold: float
) -> Iterator[list[str]]:
    if len(names) < 2:
        return
    stride = max(1, len(values[names[0]]) // SCREENED_ROWS)
    screened = np.column_stack([values[name][::stride] for name in names])
    scales = [
        (getattr(columns[name], "is_duration", None), number_column(columns, name).origin) for name in names
    ]
    holds = np.zeros((len(names), len(names)), bool)
    for at, name in enumerate(names):
        for other in np.flatnonzero(~(screened[:, [at]] > screened).any(axis=0)):
            if (
                other != at
                and scales[at] == scales[other]
                and number_column(columns, name).high >= number_column(columns, names[other]).low
            ):
                holds[at, other] = _log_chance_of_order(values[name], values[names[other]]) < threshold
    complete = np.array([not columns[name].has_missing for name in names])
    strictly = holds & ~holds.T
    implied = strictly[:, complete].astype(int) @ strictly[complete].astype(int) > 0
    yield from ([names[low], names[high]] for low, high in np.argwhere(strictly & ~implied))


def _log_chance_of_order(low: np.ndarray, high: np.ndarray) -> float:
    """The share of all pairings of the two columns in which the order holds; certainty if it does not."""
    if (low > high).any():
        return 0.0
    both = ~np.isnan(low + high)
    side = "right" if (low[both] < high[both]).all() else "left"
    low, high = np.sort(low[both])[::-1], np.sort(high[both])
    placed = np.arange(len(low))
    partners = len(high) - np.searchsorted(high, low, side) - placed  # type: ignore[call-overload]
    return float(np.log(partners / (len(high) - placed)).sum())


def make_order(names: list[str], values: Values, columns: Columns, min_rows: int) -> Order:
    low, high = (values[name] for name in names)
    holding = low <= high
    gap, high = (high - low)[holding], high[holding]
    if len(gap) < 2:
        return Order(names=names)
    ties = pd.Series(high[gap == 0]).value_counts()
    is_date = isinstance(columns[names[1]], DatetimeColumn)
    # Modelling the gap would blur the upper column's own frequent values, so it must have none.
    is_smooth = is_date or pd.Series(high).value_counts().iloc[0] <= max(0.02 * len(high), min_rows)
    spread = [np.ptp(np.quantile(each, [0.1, 0.9])) for each in (gap, high)]
    bounds = (
        safe_range(gap, min_rows)
        if is_smooth and spread[0] < (0.6 if is_date else 0.25) * spread[1]
        else None
    )
    often_equal = bool(ties.iloc[1:].sum() >= 0.05 * len(gap))
    return Order(
        names=names, strict=ties.empty, often_equal=often_equal, gap=list(bounds) if bounds else None
    )


def add_order(book: RuleBook, order: Order) -> None:
    if book.covers(order.names) or not book.add(order):
        book.add(replace(order, gap=None, often_equal=False))


def _combinations(names: list[str], coded: Coded, min_rows: int, threshold: float) -> Combinations | None:
    (first, firsts), (second, seconds) = (coded[name] for name in names)
    shape = (len(firsts) + 1, len(seconds) + 1)
    counts = np.bincount((first + 1) * shape[1] + second + 1, minlength=shape[0] * shape[1]).reshape(shape)[
        1:, 1:
    ]
    rows, empty = int(counts.sum()), counts == 0
    if not rows or not empty.any():
        return None
    chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / rows**2
    unused, rare = float(chance[empty].sum()), counts[counts < min_rows].sum()
    log_choices = lgamma(counts.size + 1) - lgamma(empty.sum() + 1) - lgamma((~empty).sum() + 1)
    # A closed list: much is ruled out, and so few combinations are seen once that none can be missing.
    is_closed = unused >= 0.2 and (counts == 1).sum() <= rows // 1000 and rare <= 0.02 * rows
    if is_closed and log_choices + rows * np.log1p(-unused) < threshold:
        cells, forbidden = counts >= min_rows, False
    else:
        cells, forbidden = empty & (rows * chance > log(counts.size) - threshold), True
    listed = [[float(firsts[row]), float(seconds[column])] for row, column in np.argwhere(cells)]
    return Combinations(names=names, rows=listed, forbidden=forbidden) if listed else None
