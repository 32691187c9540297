"""One column is never above another: `start <= end`."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.conditions import Where
from tabunite.rules.base import Columns, Rule, ends, number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.evidence import Evidence
from tabunite.rules.formula import Formula
from tabunite.rules.lookup import Lookup


@dataclass(frozen=True, kw_only=True)
class Order(Rule):
    strict: bool = False
    often_equal: bool = False  # so a generated row just over the line was meant to be on it
    gap: list[float] | None = None  # its range, if the gap is too fine to learn from the two columns alone
    gap_suffix: str = field(default="", compare=False)  # keeps the gap's name apart from the user's columns

    @property
    def gap_name(self) -> str:
        return f"{self.names[1]} (after {self.names[0]}){self.gap_suffix}"

    @property
    def derives(self) -> bool:
        return self.gap is not None

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        low, high = (values[name] for name in self.names)
        return low >= high if self.strict else low > high

    def apply(self, values: Values, columns: Columns) -> None:
        low, high = (values[name] for name in self.names)
        precision = number_column(columns, self.names[1]).precision
        if self.gap and self.gap_name in values:
            derived = low + np.clip(values[self.gap_name], self.gap[0], self.gap[1])
            column = number_column(columns, self.names[1])
            inside = (derived >= column.low) & (derived <= column.high)
            derived = np.where(inside, column.snap(derived), precision.snap(derived))
            values[self.names[1]] = np.where(np.isnan(derived + high), high, derived)
        elif self.often_equal:
            values[self.names[1]] = np.where(low > high, precision.snap(low), high)

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        broken = self.broken(values, columns)
        lower, higher = (number_column(columns, name) for name in self.names)
        low, high = values[lower.name][broken], values[higher.name][broken]
        values[lower.name][broken] = lower.snap(high - (low == high) * lower.precision.step)
        values[higher.name][broken] = higher.snap(low + (low == high) * higher.precision.step)

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:
        broken, (low, high) = self.broken(values, columns), self.names
        for name, other, direction in ((high, low, 1), (low, high, -1)):
            precision, move = number_column(columns, name).precision, broken & np.isnan(given[name])
            values[name][move] = precision.snap(
                values[other][move] + direction * self.strict * precision.step
            )
            broken &= ~move

    def permits(self, where: Where, columns: Columns) -> bool:
        (least, _), (_, most) = (ends(where.get(name), number_column(columns, name)) for name in self.names)
        return least < most or (least == most and not self.strict)

    def describe(self) -> str:
        return (" < " if self.strict else " <= ").join(self.names)


def find_orders(evidence: Evidence, book: RuleBook) -> None:
    for pair in _ordered_pairs(evidence) if len(evidence.numbers) > 1 else ():
        if not (
            book.covers(pair, Order)
            or book.covers(pair, Lookup)
            or _is_part_of_sum(pair, book, evidence.values)
        ):
            add_order(book, make_order(pair, evidence))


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


def _ordered_pairs(evidence: Evidence) -> Iterator[list[str]]:
    names, values, columns = evidence.numbers, evidence.values, evidence.columns
    screened = evidence.screened(names)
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
                log_chance = _log_chance_of_order(values[name], values[names[other]], evidence)
                holds[at, other] = log_chance < evidence.threshold
    complete = np.array([not columns[name].has_missing for name in names])
    strictly = holds & ~holds.T
    implied = strictly[:, complete].astype(int) @ strictly[complete].astype(int) > 0
    yield from ([names[low], names[high]] for low, high in np.argwhere(strictly & ~implied))


def _log_chance_of_order(low: np.ndarray, high: np.ndarray, evidence: Evidence) -> float:
    """The share of all pairings of the two columns in which the order holds; certainty if it does not."""
    if (low > high).any():
        return 0.0
    both = ~np.isnan(low + high)
    side = "right" if (low[both] < high[both]).all() else "left"
    both = evidence.witnesses(both)
    low, high = np.sort(low[both])[::-1], np.sort(high[both])
    placed = np.arange(len(low))
    partners = len(high) - np.searchsorted(high, low, side) - placed  # type: ignore[call-overload]
    return float(np.log(partners / (len(high) - placed)).sum())


def make_order(names: list[str], evidence: Evidence) -> Order:
    low, high = (evidence.values[name] for name in names)
    holding, statistics = low <= high, evidence.statistics
    gaps = np.where(holding, high - low, np.nan)
    gap, high = gaps[holding], high[holding]
    if len(gap) < 2:
        return Order(names=names)
    ties = pd.Series(high[gap == 0]).value_counts()
    is_date = isinstance(evidence.columns[names[1]], DatetimeColumn)
    # Modelling the gap would blur the upper column's own frequent values, so it must have none.
    is_smooth = is_date or pd.Series(high).value_counts().iloc[0] <= max(0.02 * len(high), statistics.least)
    spread = [np.ptp(np.quantile(each, [0.1, 0.9])) for each in (gap, high)]
    bounds = (
        statistics.range(gaps) if is_smooth and spread[0] < (0.6 if is_date else 0.25) * spread[1] else None
    )
    often_equal = bool(ties.iloc[1:].sum() >= 0.05 * len(gap))
    return Order(
        names=names, strict=ties.empty, often_equal=often_equal, gap=list(bounds) if bounds else None
    )


def add_order(book: RuleBook, order: Order) -> None:
    if book.covers(order.names) or not book.add(order):
        book.add(replace(order, gap=None, often_equal=False))
