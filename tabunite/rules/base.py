"""Rules that hold in every row. They work on values (see `columns`), and a missing cell breaks none."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.datetimes import DAY, calendar_part
from tabunite.columns.kinds import Kind
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Between, Condition, OneOf, Where
from tabunite.rowhash import hash_rows

Columns = Mapping[str, Column]


def meets(values: np.ndarray, condition: Condition) -> np.ndarray:
    if isinstance(condition, Between):
        return (values >= condition.low) & (values <= condition.high)
    present = [each for each in condition.values if each is not None]
    return np.isin(values, present) | (np.isnan(values) & (None in condition.values))


def _ends(condition: Condition | None, column: NumberColumn) -> tuple[float, float]:
    if isinstance(condition, Between):
        return max(condition.low, column.low), min(condition.high, column.high)
    if condition is None:
        return column.low, column.high
    numbers = (
        [-np.inf, np.inf] if None in condition.values else [float(each or 0) for each in condition.values]
    )
    return min(numbers), max(numbers)


def number_column(columns: Columns, name: str) -> NumberColumn:
    column = columns[name]
    assert isinstance(column, NumberColumn)
    return column


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    names: list[str]  # of its columns; where one follows from the others, it is the last
    declared: bool = False

    @abstractmethod
    def broken(self, values: Values, columns: Columns) -> np.ndarray: ...

    @abstractmethod
    def permits(self, where: Where, columns: Columns) -> bool:
        """False if no row can meet both the rule and these conditions on values."""

    @abstractmethod
    def describe(self) -> str: ...

    @property
    def derives(self) -> bool:
        return True

    def apply(self, values: Values, columns: Columns) -> None:  # noqa: B027
        """Compute what follows from the other columns."""

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        """Mend rows by force, for when too many are broken to redraw them."""
        self.apply(values, columns)

    def present(self, values: Values) -> np.ndarray:
        return ~np.any([np.isnan(values[name]) for name in self.names], axis=0)


@dataclass(frozen=True, kw_only=True)
class Order(Rule):
    strict: bool = False
    often_equal: bool = False  # so a generated row just over the line was meant to be on it
    gap: list[float] | None = None  # its range, if the gap is too fine to learn from the two columns alone

    @property
    def gap_name(self) -> str:
        return f"{self.names[1]} (after {self.names[0]})"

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

    def permits(self, where: Where, columns: Columns) -> bool:
        (least, _), (_, most) = (_ends(where.get(name), number_column(columns, name)) for name in self.names)
        return least < most or (least == most and not self.strict)

    def describe(self) -> str:
        return (" < " if self.strict else " <= ").join(self.names)


@dataclass(frozen=True, kw_only=True)
class Formula(Rule):
    operation: str  # sum, product or quotient
    weights: list[float]  # of a sum's terms
    constant: float = 0.0

    def compute(self, values: Mapping[str, Any]) -> np.ndarray:
        terms = [values[name] for name in self.names[:-1]]
        with np.errstate(all="ignore"):
            if self.operation == "sum":
                weighted = (weight * term for weight, term in zip(self.weights, terms, strict=True))
                return sum(weighted, np.array(self.constant))
            return np.prod(terms, axis=0) if self.operation == "product" else terms[0] / terms[1]

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        return ~is_rounded_from(
            values[self.names[-1]], self.compute(values), number_column(columns, self.names[-1])
        ) & self.present(values)

    def apply(self, values: Values, columns: Columns) -> None:
        if set(self.weights) != {-1}:
            self._derive(values, columns)
        elif number_column(columns, self.names[-1]).kind != Kind.boolean:
            # Shares of a fixed whole: the largest in each row takes up the slack, where it shows least.
            shares = np.column_stack([values[name] for name in self.names])
            slack = np.nan_to_num(self.constant - shares.sum(axis=1))
            largest = np.nan_to_num(shares).argmax(axis=1)
            for at, name in enumerate(self.names):
                values[name] = number_column(columns, name).precision.round(
                    shares[:, at] + slack * (largest == at)
                )

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        self._derive(values, columns)

    def _derive(self, values: Values, columns: Columns) -> None:
        name = self.names[-1]
        derived = number_column(columns, name).precision.round(self.compute(values))
        values[name] = np.where(self.present(values), derived, values[name])

    def permits(self, where: Where, columns: Columns) -> bool:
        *terms, (low, high) = (_ends(where.get(name), number_column(columns, name)) for name in self.names)
        if self.operation == "quotient" or len(terms) > 10 or not np.isfinite(terms).all():
            return True
        corners = self.compute(dict(zip(self.names, np.array(list(product(*terms))).T, strict=False)))
        corners = number_column(columns, self.names[-1]).precision.round(corners)
        return bool(corners.min() <= high and corners.max() >= low)

    def describe(self) -> str:
        *terms, result = self.names
        if self.operation != "sum":
            return f"{result} = " + (" * " if self.operation == "product" else " / ").join(terms)
        named = {1: "{}", DAY: "{} days"}
        parts = [
            ("- " if weight < 0 else "+ ") + named.get(abs(weight), f"{abs(weight):.8g} * {{}}").format(term)  # type: ignore[call-overload]
            for weight, term in sorted(zip(self.weights, terms, strict=True), key=lambda each: each[0] < 0)
        ]
        parts += [f"{'-' if self.constant < 0 else '+'} {abs(self.constant):.10g}"] if self.constant else []
        return f"{result} = " + " ".join(parts).removeprefix("+ ")


def is_rounded_from(result: np.ndarray, exact: np.ndarray, column: NumberColumn) -> np.ndarray:
    decimals = column.precision.decimals
    slack = 1e-9 * max(-column.low, column.high) if decimals is None else 0.5001 / 10**decimals
    with np.errstate(invalid="ignore"):
        return np.abs(result - exact) <= slack + 1e-15 * np.abs(result)


@dataclass(frozen=True, kw_only=True)
class Lookup(Rule):
    """Each value of one column goes with one value of another: a city has its state."""

    keys: list[float]
    results: list[float]
    banded: bool = False  # keys are the starts of ranges: an age has its age group
    part: str = ""  # keys are this part of a date: a day has its weekday's name

    @property
    def is_plain(self) -> bool:
        """Whether the keys are the column's own values."""
        return not self.banded and not self.part

    def expected(self, keys: np.ndarray) -> np.ndarray:
        keys = calendar_part(keys, self.part)
        if self.banded:
            at = np.where(
                np.isnan(keys), -1, np.maximum(np.searchsorted(self.keys, keys, side="right") - 1, 0)
            )
        else:
            at = pd.Index(self.keys, dtype=float).get_indexer(pd.Index(keys))
        return np.append(self.results, np.nan)[at]

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        return (self.expected(values[self.names[0]]) != values[self.names[1]]) & self.present(values)

    def apply(self, values: Values, columns: Columns) -> None:
        expected, result = self.expected(values[self.names[0]]), values[self.names[1]]
        values[self.names[1]] = np.where(np.isnan(expected + result), result, expected)

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        unknown = np.isnan(self.expected(values[self.names[0]])) & self.present(values)
        if self.is_plain:
            values[self.names[0]][unknown] = rng.choice(self.keys, unknown.sum())
        self.apply(values, columns)

    def permits(self, where: Where, columns: Columns) -> bool:
        return not self.is_plain or _any_row_meets(
            np.column_stack([self.keys, self.results]), self.names, where
        )

    def describe(self) -> str:
        return " -> ".join(self.names) + ("" if self.is_plain else f" (by {self.part or 'range'})")


@dataclass(frozen=True, kw_only=True)
class Combinations(Rule):
    rows: list[list[float]]
    forbidden: bool = False  # the rows never occur, rather than being the only ones that do

    @property
    def derives(self) -> bool:
        return False

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        listed = np.isin(
            hash_rows([values[name] for name in self.names]), hash_rows(list(np.array(self.rows).T))
        )
        return (listed == self.forbidden) & self.present(values)

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        broken = self.broken(values, columns)
        if broken.any() and not broken.all():
            donors = pick_donors(values[self.names[0]], broken, ~broken, rng)
            for name in self.names:
                values[name][broken] = values[name][donors]

    def permits(self, where: Where, columns: Columns) -> bool:
        if not self.forbidden:
            return _any_row_meets(np.array(self.rows), self.names, where)
        conditions = [where.get(name) for name in self.names]
        choices = [each.values for each in conditions if isinstance(each, OneOf)]
        return len(choices) < len(conditions) or any(list(row) not in self.rows for row in product(*choices))

    def describe(self) -> str:
        how = "never occur" if self.forbidden else "are the only ones"
        return f"{' & '.join(self.names)}: {len(self.rows):,} combination(s) {how}"


def _any_row_meets(rows: np.ndarray, names: list[str], where: Where) -> bool:
    conditions = {at: where[name] for at, name in enumerate(names) if name in where}
    if (
        any(isinstance(each, OneOf) and None in each.values for each in conditions.values())
        or len(conditions) < 2
    ):
        return True
    return bool(np.all([meets(rows[:, at], each) for at, each in conditions.items()], axis=0).any())


def pick_donors(
    groups: np.ndarray, needy: np.ndarray, able: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each needy row, a random able row: from the same group if it has one."""
    candidates = np.flatnonzero(able)
    candidates = candidates[np.argsort(groups[candidates], kind="stable")]
    first, last = (np.searchsorted(groups[candidates], groups[needy], side) for side in ("left", "right"))
    alone = first == last
    return candidates[rng.integers(np.where(alone, 0, first), np.where(alone, len(candidates), last))]
