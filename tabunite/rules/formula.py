"""A column is a sum, a product or a quotient of others: `total = net + tax`."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DAY, DatetimeColumn
from tabunite.columns.kinds import Kind
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Where
from tabunite.rules.base import Columns, Rule, ends, fill_gaps, number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.evidence import Evidence

_FITTED_ROWS = 5_000
_PROBE_ROWS = 12
_SPARE_ROWS = 10  # a fit through so many more rows than it has terms is no accident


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

    def deduce(self, values: Values, columns: Columns) -> None:
        *terms, result = self.names
        fill_gaps(values[result], number_column(columns, result).precision.round(self.compute(values)))
        for at, name in enumerate(terms if self.operation != "quotient" else ()):
            at_zero, at_one = (
                self.compute(values | {name: np.full(len(values[name]), each)}) for each in (0.0, 1.0)
            )
            with np.errstate(all="ignore"):
                solved = (values[result] - at_zero) / (self.weights[at] if self.weights else at_one)
            fill_gaps(values[name], number_column(columns, name).precision.round(solved))

    def permits(self, where: Where, columns: Columns) -> bool:
        *terms, (low, high) = (ends(where.get(name), number_column(columns, name)) for name in self.names)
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


def find_formulas(evidence: Evidence, book: RuleBook) -> None:
    for ways in _candidates(evidence) if len(evidence.numbers) > 1 else ():
        if not book.covers(ways[0].names, Formula):
            shared = (evidence.statistics.fact(way, way.present(evidence.values)) for way in ways)
            any(map(book.add, filter(None, shared)))


def _candidates(evidence: Evidence) -> Iterator[list[Formula]]:
    """For each relation that holds in every row, the ways to write it, the least distorting first."""
    names, values, columns = evidence.numbers, evidence.values, evidence.columns
    rows = len(values[names[0]])
    sample = np.random.default_rng(0).permutation(rows)[:_FITTED_ROWS]
    matrix = np.column_stack([values[name][sample] for name in names])
    # The result is computed from the terms and loses its own point masses, so it should have the fewest.
    lumpiness = {
        name: (pd.Series(matrix[:, at]).value_counts(normalize=True) ** 2).sum()
        for at, name in enumerate(names)
    }

    def is_evident(formula: Formula) -> bool:
        present = formula.present(values) & evidence.unrepeated(formula.names)
        counts = pd.Series(values[formula.names[-1]][present]).value_counts()
        return (
            counts.iloc[1:].sum() >= len(formula.names) + _SPARE_ROWS
            and not formula.broken(values, columns).any()
        )

    for formula in _products(matrix, columns, names):
        if is_evident(formula):
            yield [formula]
    for terms, weights in _linear_relations(matrix, names):
        ways = (_solve_for(name, terms, weights, values, columns) for name in terms)
        if holding := [each for each in ways if each and is_evident(each)]:
            yield sorted(holding, key=lambda way: (round(lumpiness[way.names[-1]], 2), min(way.weights) < 0))


def _products(matrix: np.ndarray, columns: Columns, names: list[str]) -> Iterator[Formula]:
    usable = [
        at
        for at, name in enumerate(names)
        if not isinstance(columns[name], DatetimeColumn) and len(pd.unique(matrix[:, at])) > 2
    ]
    telling = (np.isfinite(matrix) & (matrix != 0) & (matrix != 1))[:, usable].sum(axis=1)
    probe = matrix[np.argsort(-telling, kind="stable")[:_PROBE_ROWS]][:, usable]
    for operation, combine in (("product", np.multiply), ("quotient", np.divide)):
        with np.errstate(all="ignore"):
            combined = combine(probe[:, :, None], probe[:, None, :])
        for result, name in enumerate(names[at] for at in usable):
            target = probe[:, result, None, None]
            matches = is_rounded_from(target, combined, number_column(columns, name))
            holds = (matches | np.isnan(combined + target)).all(axis=0) & (matches & (target != 0)).any(
                axis=0
            )
            for first, second in np.argwhere(np.triu(holds, 1) if operation == "product" else holds)[:5]:
                if len({first, second, result}) == 3:
                    yield Formula(
                        names=[names[usable[first]], names[usable[second]], name],
                        operation=operation,
                        weights=[],
                    )


def _linear_relations(matrix: np.ndarray, names: list[str]) -> Iterator[tuple[list[str], np.ndarray]]:
    """Sets of columns, with weights under which their sum is nearly constant."""
    present = np.isfinite(matrix)
    seen: set[tuple[str, ...]] = set()
    tried: set[tuple[int, ...]] = set()
    # One pass for each pattern of missing cells, over the columns that are filled in nearly all of its rows.
    for anchor in np.argsort(-present.sum(axis=0), kind="stable"):
        rows = present[:, anchor]
        kept = np.flatnonzero(present[rows].mean(axis=0) >= 0.8) if rows.any() else np.array([], int)
        if tuple(kept) in tried or len(tried) >= 8:
            continue
        tried.add(tuple(kept))
        block = matrix[present[:, kept].all(axis=1)][:, kept]
        for terms, weights in _dependent_columns(block) if len(block) > _SPARE_ROWS else ():
            if (found := tuple(names[at] for at in kept[terms])) not in seen:
                seen.add(found)
                yield list(found), weights


def _dependent_columns(block: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    centred = block - block.mean(axis=0)
    with np.errstate(over="ignore"):
        norms = np.linalg.norm(centred, axis=0)
    basis: list[int] = []
    orthonormal = np.zeros((len(norms), len(block)))
    triangle = np.zeros((len(norms), len(norms)))
    for at in np.flatnonzero((norms > 0) & np.isfinite(norms)):
        size = len(basis)
        if size + _SPARE_ROWS > len(block):
            return
        residual, projection = centred[:, at] / norms[at], np.zeros(size)
        for _ in range(2):  # twice, against cancellation
            step = orthonormal[:size] @ residual
            residual, projection = residual - step @ orthonormal[:size], projection + step
        left = float(np.linalg.norm(residual))
        if left < 0.05:
            inverse = np.linalg.inv(triangle[:size, :size])
            noise = max(left, 1e-9) / np.sqrt(len(block) - size) * np.linalg.norm(inverse, axis=1)
            terms = np.array(basis)[np.abs(inverse @ projection) > 6 * noise]
            if 0 < len(terms) <= 30:
                fitted = np.linalg.lstsq(centred[:, terms] / norms[terms], centred[:, at], rcond=None)[0]
                yield np.append(terms, at), np.append(fitted / norms[terms], -1)
        if left > 1e-8:
            orthonormal[size], triangle[:size, size], triangle[size, size] = residual / left, projection, left
            basis.append(int(at))


def _solve_for(
    result: str, terms: list[str], weights: np.ndarray, values: Values, columns: Columns
) -> Formula | None:
    """The formula for `result` with the roundest weights that reproduce it."""
    at = terms.index(result)
    others, fitted = [each for each in terms if each != result], np.delete(-weights / weights[at], at)
    column = number_column(columns, result)
    if any(number_column(columns, each).origin for each in terms):
        return None
    for digits in (1, 2, 3, 4, 6, 12):
        rounded = [
            float(f"{each:.{digits}g}") if abs(abs(each) / DAY - 1) > 1e-3 else float(np.sign(each) * DAY)
            for each in fitted
        ]
        formula = Formula(names=[*others, result], operation="sum", weights=rounded)
        offsets = (values[result] - formula.compute(values))[formula.present(values)]
        middle = float(offsets.max() + offsets.min()) / 2
        if not is_rounded_from(offsets, np.array(middle), column).all():
            continue
        for constant in (0.0, *(round(middle, decimals) for decimals in (0, 2, 9))):
            if is_rounded_from(offsets, np.array(constant), column).all():
                return replace(formula, constant=constant)
    return None
