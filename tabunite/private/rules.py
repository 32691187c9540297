"""Declared rules. None is found or checked against real rows. The lists that some need pass the ledger."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial, reduce

import numpy as np
import pandas as pd

from tabunite.columns.base import Column
from tabunite.columns.datetimes import DAY, DatetimeColumn
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError
from tabunite.privacy.policy import PAPER
from tabunite.privacy.statistics import Statistics
from tabunite.private.budget import Budget
from tabunite.private.domain import Found, Quantity, find_bins
from tabunite.private.kinds import Vote
from tabunite.rules.base import Rule, number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.codes import HAS_CODES
from tabunite.rules.combinations import Combinations
from tabunite.rules.declared import parse_rule
from tabunite.rules.evidence import Evidence
from tabunite.rules.formula import Formula
from tabunite.rules.lookup import Lookup
from tabunite.rules.order import Order, add_order
from tabunite.rules.permutation import Permutation
from tabunite.text.formats import TextFormat

_NARROW = 0.5  # a gap that spans less of its upper column's range is learned by itself


def gap_of(rule: Rule) -> str:
    """What the ledger calls the column of an order's gaps."""
    return "\0gap " + "\0".join(rule.names)


def declared_rules(
    texts: list[str],
    columns: Mapping[str, Column],
    text_formats: Mapping[str, TextFormat],
    votes: Mapping[str, Vote],
    budget: Budget,
    delta_share: float,
) -> tuple[list[Rule], dict[str, Found]]:
    """The rules, and the bins of their gaps."""
    # The parser asks for rows. It gets one that is made up, and what it concludes from that is undone.
    values = {name: np.array([getattr(each, "low", 0.0)]) for name, each in columns.items()}
    evidence = Evidence(values, columns, Statistics(PAPER), text_formats=text_formats)
    rules = {text: _bare(parse_rule(text, evidence), columns) for text in texts if HAS_CODES not in text}
    listed = {text: rule for text, rule in rules.items() if isinstance(rule, Lookup | Combinations)}
    orders = [rule for rule in rules.values() if isinstance(rule, Order)]
    for name in {name for rule in (*listed.values(), *orders) for name in rule.names}:
        budget.ledger.derive(_values_of(name), partial(_values, vote=votes[name], column=columns[name]), name)
    rules |= _with_lists(listed, budget, delta_share)
    gaps, book = _find_gaps(orders, columns, budget), RuleBook()
    for text, rule in rules.items():
        if isinstance(rule, Order):
            add_order(book, _with_gap(rule, gaps.get(gap_of(rule)), columns))
        elif not book.add(rule):
            raise TabUniteError(
                f"rule {text!r} conflicts with another: {rule.names[-1]!r} cannot follow from both"
            )
    return book.in_order(), gaps


def _bare(rule: Rule, columns: Mapping[str, Column]) -> Rule:
    rule = replace(rule, declared=True)
    if isinstance(rule, Order):
        low, high = (columns[name] for name in rule.names)
        are_dates = isinstance(low, DatetimeColumn) and isinstance(high, DatetimeColumn)
        return replace(rule, by_day=are_dates and low.splits_time and not high.splits_time)  # type: ignore[attr-defined]
    if isinstance(rule, Formula):
        return replace(rule, slack=0.0)
    return replace(rule, ranks=[]) if isinstance(rule, Permutation) else rule


def _values_of(name: str) -> str:
    return f"\0values {name}"


def _values(cells: object, vote: Vote, column: Column) -> np.ndarray:
    if isinstance(column, NumberColumn):
        return column.without_codes(column.precision.snap(vote.reader(cells)))
    assert isinstance(column, LabelColumn)
    found = pd.Index(column.labels, dtype=object).get_indexer(pd.Index(np.asarray(cells)))
    return np.where(found < 0, np.nan, found)


def _joined(*values: np.ndarray) -> np.ndarray:
    keys = reduce(
        lambda left, right: left + " " + right, (each.astype(str).astype(object) for each in values)
    )
    return np.where(np.isnan(sum(values)), np.array(None), keys)


def _with_lists(rules: Mapping[str, Rule], budget: Budget, delta_share: float) -> dict[str, Rule]:
    """With the combinations that many people hold. A key's result is its commonest."""
    for text, rule in rules.items():
        budget.ledger.derive(f"\0rule {text}", _joined, *map(_values_of, rule.names))
    readers = dict.fromkeys((f"\0rule {text}" for text in rules), np.asarray)
    found = budget.ledger.frequent("rules", 0.1 * budget.ledger.left, delta_share, readers)
    made: dict[str, Rule] = {}
    for (text, rule), keys in zip(rules.items(), found.values(), strict=True):
        rows = [list(map(float, key.split())) for key in keys]
        if not rows:
            raise TabUniteError(
                f"rule {text!r} cannot be kept: no combination is common enough for this epsilon"
            )
        if isinstance(rule, Lookup):
            results = dict(sorted({row[0]: row[1] for row in reversed(rows)}.items()))
            made[text] = replace(rule, keys=list(results), results=list(results.values()))
        elif isinstance(rule, Combinations):
            made[text] = replace(rule, rows=sorted(rows))
    return made


def _find_gaps(orders: list[Order], columns: Mapping[str, Column], budget: Budget) -> dict[str, Found]:
    quantities = {}
    for rule in orders:
        step = number_column(columns, rule.names[1]).precision.step

        def gaps(low: np.ndarray, high: np.ndarray, rule: Order = rule, step: float = step) -> np.ndarray:
            gap = high - (low // DAY * DAY if rule.by_day else low)
            return np.where(gap < 0, np.nan, np.rint(gap / step) if step else gap)

        budget.ledger.derive(gap_of(rule), gaps, *map(_values_of, rule.names))
        quantities[gap_of(rule)] = Quantity(step, may_heap=False)
    return find_bins(budget, quantities, least=0.01) if quantities else {}


def _with_gap(rule: Order, found: Found | None, columns: Mapping[str, Column]) -> Order:
    """Two columns' bins are too wide to keep a short stay between dates that span years."""
    if found is None:
        return rule
    bins, upper = found.bins, number_column(columns, rule.names[1])
    low, high = (float(each) * (bins.step or 1) for each in (np.nanmin(bins.lows), np.nanmax(bins.highs)))
    if high - low > _NARROW * (upper.high - upper.low):
        return rule
    return replace(rule, gap=[max(low + bins.step / 2, bins.step * rule.strict), high - bins.step / 2])
