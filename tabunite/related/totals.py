"""A cell that follows from the rows under it: an order's total, a count of visits, the latest date."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.privacy.statistics import Statistics
from tabunite.related.rows import means
from tabunite.rules.arithmetic import SPARE_ROWS, is_rounded_from
from tabunite.rules.base import Columns
from tabunite.rules.chance import slips

_MOST_TERMS, _MOST_FACTORS = 30, 8

How = Literal["count", "sum", "mean", "min", "max"]


@dataclass(frozen=True)
class Total:
    column: str
    table: str  # of the rows, which may lie several tables below
    how: How
    terms: tuple[str, ...] = ()  # columns of `table`, which are multiplied in each row
    childless: Literal["zero", "empty", "drawn"] = "drawn"  # the cell of an owner without such rows

    def compute(self, values: Values, owner: np.ndarray, owners: int) -> np.ndarray:
        """NaN for an owner without rows. A row whose owner is negative has none."""
        with np.errstate(invalid="ignore"):  # an infinity times zero
            cells = np.prod([np.ones(len(owner)), *(values[name] for name in self.terms)], axis=0)
        is_filled = np.isfinite(cells) & (owner >= 0)
        cells, owner = cells[is_filled], owner[is_filled]
        if self.how == "mean":
            return means(cells, owner, owners)
        if self.how in ("count", "sum"):
            return np.where(np.bincount(owner, minlength=owners), np.bincount(owner, cells, owners), np.nan)
        found = np.full(owners, np.nan)
        (np.fmin if self.how == "min" else np.fmax).at(found, owner, cells)
        return found

    def apply(self, drawn: np.ndarray, column: NumberColumn, values: Values, owner: np.ndarray) -> np.ndarray:
        exact = column.precision.round(self.compute(values, owner, len(drawn)))
        if self.childless == "empty":
            return exact
        exact = np.where(np.isnan(exact), 0 if self.childless == "zero" else drawn, exact)
        return np.where(np.isnan(drawn), np.nan, exact)

    def describe(self, table: str) -> str:
        terms = " * ".join(f"{self.table}.{name}" for name in self.terms) or self.table
        return f"{table}.{self.column} = {self.how}({terms})"


def find_totals(
    above: tuple[Columns, Values],
    table: str,
    below: tuple[Columns, Values],
    owner: np.ndarray,
    statistics: Statistics,
) -> list[Total]:
    """Those columns of the owners that the rows of `table` add up to. `statistics` are the owners'."""
    open_columns = {name: each for name, each in above[0].items() if isinstance(each, NumberColumn)}
    found = []
    for candidate in _candidates(table, below[0]) if open_columns else ():
        exact = candidate.compute(below[1], owner, len(next(iter(above[1].values()))))
        has_several = np.bincount(owner, minlength=len(exact)) > 1
        is_date = any(isinstance(below[0][name], DatetimeColumn) for name in candidate.terms)
        for name, column in list(open_columns.items()):
            cells = above[1][name]
            if is_date == isinstance(column, DatetimeColumn) and _holds(
                cells, exact, column, has_several, statistics
            ):
                found.append(_with_childless(replace(candidate, column=name), cells[np.isnan(exact)]))
                del open_columns[name]
    return found


def _candidates(table: str, columns: Columns) -> Iterator[Total]:
    numbers = {name: each for name, each in columns.items() if isinstance(each, NumberColumn)}
    amounts = [name for name, each in numbers.items() if not isinstance(each, DatetimeColumn)][:_MOST_TERMS]
    yield Total("", table, "count")
    # A product comes first: where nearly every quantity is 1, the sum of the prices all but fits too.
    yield from (Total("", table, "sum", pair) for pair in combinations(amounts[:_MOST_FACTORS], 2))
    for name in list(numbers)[:_MOST_TERMS]:
        ways: tuple[How, ...] = ("sum", "mean", "min", "max") if name in amounts else ("min", "max")
        yield from (Total("", table, how, (name,)) for how in ways)


def _holds(
    cells: np.ndarray,
    exact: np.ndarray,
    column: NumberColumn,
    has_several: np.ndarray,
    statistics: Statistics,
) -> bool:
    tested = np.isfinite(cells + exact)
    fits = is_rounded_from(cells, exact, column) & tested
    if fits.sum() < max(0.9 * tested.sum(), SPARE_ROWS):
        return False
    # The commonest value, such as zero, fits nearly any total.
    telling = fits & has_several & (cells != pd.Series(cells[fits]).mode()[0])
    broken, witnesses = statistics.people_in(tested & ~fits), statistics.people_in(telling)
    return bool(witnesses >= SPARE_ROWS * (1 + broken) and broken <= slips(witnesses))


def _with_childless(total: Total, cells: np.ndarray) -> Total:
    if len(cells) and np.isnan(cells).all():
        return replace(total, childless="empty")
    is_zero = total.how in ("count", "sum") and not np.nan_to_num(cells).any()
    return replace(total, childless="zero") if is_zero else total
