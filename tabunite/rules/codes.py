"""Special codes among numbers and dates: -9 for "refused", 9999-12-31 for "still open".

The model learns which code a cell holds as a label, beside the numbers, so nothing falls between the two.
"""

import re
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.datetimes import DatetimeColumn, calendar_part
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Between, Condition, OneOf, Where
from tabunite.privacy.statistics import Statistics
from tabunite.rules.base import Columns, Rule, meets, number_column
from tabunite.rules.cells import spell
from tabunite.rules.wanted import parse_condition
from tabunite.text.formats import TextFormat

HAS_CODES = " has codes "
_NO_CODE = "none"
_NINES = re.compile(r"9*[789]|99+\d|77+|88+|99+\.9|999+\.9+")
_MOST_CODES = 8  # at either end
_MANY_VALUES = 32


@dataclass(frozen=True, kw_only=True)
class Codes(Rule):
    """The codes themselves are the column's, since they are among the values that it allows."""

    wording: str

    @property
    def helper(self) -> str:
        return f"{self.names[0]} (code)"

    derives = False

    @property
    def pieces(self) -> list[Rule]:
        return []

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        return np.zeros(len(values[self.names[0]]), bool)

    def permits(self, where: Where, columns: Columns) -> bool:
        return True

    def describe(self) -> str:
        return self.wording

    def to_modelled(self, cells: np.ndarray, columns: Columns) -> dict[str, Any]:
        """The column's own modelled columns, empty where it holds a code, and the label of the code."""
        column = number_column(columns, self.names[0])
        at = pd.Index(column.codes).get_indexer(pd.Index(cells)) + 1
        labels = pd.Categorical.from_codes(np.where(np.isnan(cells), -1, at), pd.Index(_labels(column)))
        return column.to_modelled(np.where(at > 0, np.nan, cells)) | {self.helper: labels}

    def from_modelled(self, table: pd.DataFrame, values: Values, columns: Columns) -> np.ndarray:
        column = number_column(columns, self.names[0])
        cells, at = values[column.name], pd.Categorical(table[self.helper], categories=_labels(column)).codes
        return np.where((at > 0) & ~np.isnan(cells), np.take(column.codes, np.maximum(at, 1) - 1), cells)

    def steer(self, condition: Condition, columns: Columns) -> dict[str, Condition]:
        column = number_column(columns, self.names[0])
        labels = np.array(_labels(column)[1:])[meets(np.array(column.codes), condition)].tolist()
        if isinstance(condition, OneOf):
            condition = OneOf(condition.values - set(column.codes))
        if isinstance(condition, Between) or condition.values:
            return {self.helper: OneOf(frozenset([*labels, _NO_CODE]))} | (
                {} if labels else column.steer(condition)
            )
        return {self.helper: OneOf(frozenset(labels)), **column.steer(Between(column.low, column.high))}


def _labels(column: NumberColumn) -> list[str]:
    return [_NO_CODE, *(f"code {at}" for at in range(len(column.codes)))]


def make_codes(column: NumberColumn) -> Codes:
    return Codes(names=[column.name], wording=column.name + HAS_CODES + spell(tuple(column.codes), column))


def set_codes_apart(
    column: NumberColumn, plain: pd.Series, statistics: Statistics, rules: list[str], text_format: TextFormat
) -> NumberColumn:
    """The column fitted to its ordinary values alone, with the codes that `rules` state or are found."""
    values = column.encode(plain)
    can_hide_codes = statistics.policy.is_safe and not (np.abs(values) >= 2**52).any() and not column.origin
    is_code = np.isin(values, _find_codes(values, column, statistics) if can_hide_codes else [])
    for name, _, stated in (text.strip().rpartition(HAS_CODES) for text in rules):
        for code in re.split(r"\||, ", stated) if name == column.name else ():
            is_code |= meets(values, parse_condition(column, text_format, code.strip()))
    if not is_code.any():
        return column
    common = {each.name: getattr(column, each.name) for each in fields(Column)}
    ordinary = type(column).fit(plain.mask(is_code), statistics, **common)
    if ordinary is None:
        return column
    codes = statistics.counts(np.where(is_code, ordinary.encode(plain), np.nan)).index
    return replace(ordinary, codes=codes.tolist()) if len(codes) else column


def _find_codes(values: np.ndarray, column: NumberColumn, statistics: Statistics) -> list[float]:
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    found: list[float] = []
    for search in (_usual_codes, _far_code, _far_code):
        for _ in range(2):  # the low end, then the high one
            if (outer := search(distinct, counts, column)) and counts[:outer].max() >= statistics.least:
                found += distinct[:outer].tolist()
                distinct, counts = distinct[outer:], counts[outer:]
            distinct, counts = distinct[::-1], counts[::-1]
    return found


def _usual_codes(distinct: np.ndarray, counts: np.ndarray, column: NumberColumn) -> int:
    """How many of the first values are written as codes usually are, and stand apart from the next ones."""
    most = max(min(_MOST_CODES, len(distinct) - 3), 0)
    if isinstance(column, DatetimeColumn):
        years = calendar_part(distinct[:most], "year")
        is_usual = ((years <= 1900) | (years >= 2099) | (distinct[:most] == 0)) & (not column.is_duration)
    else:
        is_usual = np.array([bool(_NINES.fullmatch(f"{abs(each):.12g}")) for each in distinct[:most]], bool)
        if (distinct < 0).sum() <= most:
            is_usual |= (distinct[:most] < 0) & (distinct[:most] % 1 == 0)
        is_usual &= most > 0 and distinct[0] not in (7, 8)  # which are codes only beside a 9
    for outer in range(int(np.cumprod(is_usual).sum()), 0, -1):
        spacings = np.abs(np.diff(distinct[outer - 1 : outer + 6]))
        hole, piled = spacings[0] / spacings[1:].mean() - 1, counts[:outer].sum()
        is_pile = len(distinct) >= _MANY_VALUES and counts[outer - 1] >= 5 * np.median(counts[outer:][:10])
        if (hole >= 1 and hole * piled >= 10) or is_pile:
            return outer
    return 0


def _far_code(distinct: np.ndarray, counts: np.ndarray, column: NumberColumn) -> int:
    """One, if the first value lies as far from a spread of others as those are wide by half."""
    if len(distinct) <= _MANY_VALUES:
        return 0
    gap = abs(distinct[1] - distinct[0])
    return int(gap > 0.5 * abs(distinct[-1] - distinct[1]) and gap > 2 * abs(distinct[6] - distinct[1]))
