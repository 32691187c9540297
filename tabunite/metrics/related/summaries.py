"""One row of features for each parent: what its children add up to, or how its history runs."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from tabunite.metrics.related.database import Database, Side
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows
from tabunite.privacy.people import count_holders

Features = dict[AlignedColumn, np.ndarray]
_DECIMALS = 9  # so that the order in which floats were added leaves no trace


@dataclass(frozen=True)
class Groups:
    """Rows that each belong to one of `size` parents, or to none if their number is negative."""

    parents: np.ndarray
    size: int

    def total(self, values: np.ndarray) -> np.ndarray:
        is_known = (self.parents >= 0) & np.isfinite(values)
        return np.bincount(self.parents[is_known], values[is_known], self.size)

    @cached_property
    def count(self) -> np.ndarray:
        return self.total(np.ones(len(self.parents)))

    def mean(self, values: np.ndarray, less: int = 0) -> np.ndarray:
        filled = self.total(np.isfinite(values)) - less
        return self.total(values) / np.where(filled > 0, filled, np.nan)

    def centred(self, values: np.ndarray) -> np.ndarray:
        return (values - np.r_[self.mean(values), np.nan, np.nan][self.parents]).round(_DECIMALS)

    def deviation(self, values: np.ndarray) -> np.ndarray:
        return np.sqrt(self.mean(self.centred(values) ** 2, less=1))

    def correlation(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        first, second = self.centred(first + 0 * second), self.centred(second + 0 * first)
        spread = np.sqrt(self.total(first**2) * self.total(second**2))
        return (self.total(first * second) / np.where(spread > 0, spread, np.nan)).round(_DECIMALS)

    def extreme(self, which: np.ufunc, values: np.ndarray) -> np.ndarray:
        """`which` is `np.fmin` or `np.fmax`."""
        found = np.full(self.size + 2, np.nan)
        which.at(found, self.parents, values)
        return found[: self.size]

    def distinct(self, codes: np.ndarray) -> np.ndarray:
        is_known = (self.parents >= 0) & (codes != MISSING)
        return count_holders(self.parents[is_known], self.size, codes[is_known]).astype(float)


@dataclass(frozen=True)
class Histories:
    """A table's rows by owner and in order. Owners without a row are left out."""

    rows: Rows
    groups: Groups
    owners: np.ndarray  # the row of each group in the owners' table

    @classmethod
    def of(cls, database: Database, side: Side, table: str) -> "Histories":
        reference, rows = database.graph.owner(table), side.rows[table]
        assert reference is not None
        parents, order = side.families.parents[table, reference], order_column(database, table)
        index = np.lexsort([parents] if order is None else [rows[order], parents])
        index = index[parents[index] >= 0]
        numbers, owners = pd.factorize(parents[index])
        return cls(rows.take(index), Groups(numbers, len(owners)), owners)

    @cached_property
    def steps(self) -> Groups:
        """Each row but the first of all, as the end of a step within one history."""
        numbers = self.groups.parents
        return Groups(np.where(numbers[1:] == numbers[:-1], numbers[1:], -1), self.groups.size)


def order_column(database: Database, table: str) -> AlignedColumn | None:
    order = database.graph.tables[table].order
    return next((column for column in database.columns(table) if column.name == order), None)


def readable(values: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(values), values, np.nan)


def aggregates(database: Database, side: Side, table: str) -> Features:
    """A parent's columns, and for each child table its count, numbers' means and labels' distinct counts."""
    features = {column: side.rows[table][column] for column in database.columns(table)}
    links = [link for link in database.links if link[1].table == table]
    for link in links:
        child, groups = link[0], Groups(side.families.parents[link], side.size(table))
        is_ambiguous = sum(other == child for other, _ in links) > 1
        name = f"{child} by {'+'.join(link[1].columns)}" if is_ambiguous else child
        features |= _summed_up(name, groups, database.columns(child), side.rows[child], with_dates=False)
    return features


def portraits(database: Database, side: Side) -> Features:
    """Each person's own columns, and the aggregates of their rows in every table."""
    (person, _), *others = database.whose(side).items()
    features = {column: side.rows[person][column] for column in database.columns(person)}
    for table, whose in others:
        groups = Groups(whose, side.size(person))
        features |= _summed_up(table, groups, database.columns(table), side.rows[table], with_dates=True)
    return features


def _summed_up(
    table: str, groups: Groups, columns: list[AlignedColumn], rows: Rows, with_dates: bool
) -> Features:
    features = {_number(f"{table}: count"): groups.count}
    for column in columns:
        if not column.numeric:
            features[_number(f"{table}: distinct {column.name}")] = groups.distinct(rows[column])
        elif with_dates or column.kind != "datetime":
            features[_number(f"{table}: mean {column.name}")] = groups.mean(rows[column]).round(_DECIMALS)
    return features


def sequence_features(database: Database, table: str, histories: Histories) -> Features:
    groups, order = histories.groups, order_column(database, table)
    last = np.cumsum(groups.count).astype(int) - 1
    first = last + 1 - groups.count.astype(int)
    features = {_number("length"): groups.count}
    for column in database.columns(table):
        values = histories.rows[column]
        for name, ends in (("first", first), ("last", last)):
            features[AlignedColumn(f"{name} {column.name}", column.kind, column.labels)] = values[ends]
        for name, found in _course(column, values, histories, column is order):
            features[_number(f"{name} {column.name}")] = found
    for column in database.repeated:
        cells = histories.rows.hashes([column])
        features[_number(f"changes of {column.name}")] = histories.steps.mean(1.0 * (cells[1:] != cells[:-1]))
    return features


def _course(
    column: AlignedColumn, values: np.ndarray, histories: Histories, is_order: bool
) -> Iterator[tuple[str, np.ndarray]]:
    groups, steps = histories.groups, histories.steps
    if not column.numeric:
        yield "changes of", steps.mean((values[1:] != values[:-1]).astype(float))
        return
    values = readable(values)
    moves = np.diff(values).round(_DECIMALS)
    if is_order:
        yield "mean gap in", steps.mean(moves)
        yield "deviation of the gaps in", steps.deviation(moves)
        yield "least gap in", steps.extreme(np.fmin, moves)
        yield "greatest gap in", steps.extreme(np.fmax, moves)
    if not (is_order and column.kind == "datetime"):
        yield "mean", groups.mean(values)
        yield "deviation of", groups.deviation(values)
        yield "autocorrelation of", steps.correlation(values[1:], values[:-1])
        yield "mean step of", steps.mean(np.abs(moves))


def _number(name: str) -> AlignedColumn:
    return AlignedColumn(name, "number")
