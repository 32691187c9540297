"""A column is a sum, a product or a quotient of others: `total = net + tax`."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DAY
from tabunite.columns.kinds import Kind
from tabunite.conditions import Where
from tabunite.rules.arithmetic import Arithmetic
from tabunite.rules.base import Columns, Rule, ends, fill_gaps, jitter, number_column


@dataclass(frozen=True, kw_only=True)
class Formula(Arithmetic):
    operation: str  # sum, product or quotient
    weights: list[float]  # of a sum's terms
    constant: float = 0.0
    rescales: bool = False  # shares of a whole are brought to it in proportion

    @property
    def is_of_shares(self) -> bool:
        """Whether all its columns add up to the constant."""
        return set(self.weights) == {-1}

    @property
    def writes(self) -> list[str]:
        return self.names if self.is_of_shares else self.names[-1:]

    @property
    def pieces(self) -> list[Rule]:
        """No one share is to blame for a wrong sum, and mending would always change the same."""
        return [] if self.is_of_shares else [self]

    def compute(self, values: Values, columns: Columns) -> np.ndarray:
        terms = [values[name] for name in self.names[:-1]]
        with np.errstate(all="ignore"):
            if self.operation == "sum":
                weighted = (weight * term for weight, term in zip(self.weights, terms, strict=True))
                return sum(weighted, np.array(self.constant))
            return np.prod(terms, axis=0) if self.operation == "product" else terms[0] / terms[1]

    def apply(self, values: Values, columns: Columns) -> None:
        if not self.is_of_shares:
            self.derive(values, columns, self._rounding_error(values, columns))
        elif number_column(columns, self.names[-1]).kind != Kind.boolean:
            self._share_out(values, columns)

    def _rounding_error(self, values: Values, columns: Columns) -> np.ndarray | float:
        """As much as rounding takes from the terms, so that the sum is off as often as the real one."""
        if not self.slack:
            return 0.0
        terms = [number_column(columns, name) for name in self.names[: len(self.weights)]]
        lost = jitter(np.column_stack([values[term.name] for term in terms])) - 0.5
        errors = lost @ np.multiply(self.weights, [last_place(term.precision.decimals) for term in terms])
        return np.clip(errors, -self.slack, self.slack)

    def _share_out(self, values: Values, columns: Columns) -> None:
        numbers = self.numbers(values, columns)
        precisions = [number_column(columns, name).precision for name in self.names]
        shares = np.column_stack([numbers[name] for name in self.names])
        if self.rescales:
            # Small shares often heap on a floor, which scaling would smear, so the large ones give way.
            is_small = (
                shares < np.minimum(shares.mean(axis=1, keepdims=True), self.constant / shares.shape[1]) / 2
            )
            small = (shares * is_small).sum(axis=1)
            with np.errstate(all="ignore"):
                scale = (self.constant - small) / (shares.sum(axis=1) - small)
            scale[~np.isfinite(scale) | (shares < 0).any(axis=1) | ~self.broken(values, columns)] = 1
            scaled = np.where(is_small, shares, shares * scale[:, None])
            shares = np.column_stack(
                [each.snap(part) for each, part in zip(precisions, scaled.T, strict=True)]
            )
        # The largest in each row takes up what is still over, where it shows least.
        over = np.nan_to_num(self.constant - shares.sum(axis=1))
        over -= np.clip(over, -self.slack, self.slack)
        largest = np.nan_to_num(shares).argmax(axis=1)
        for at, name in enumerate(self.names):
            share = precisions[at].round(shares[:, at] + over * (largest == at))
            values[name] = np.where(np.isnan(share), values[name], share)

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        if not self.rescales:
            self.derive(values, columns, self._rounding_error(values, columns))
        elif (broken := self.broken(values, columns)).any() and not broken.all():
            donors = rng.choice(np.flatnonzero(~broken), broken.sum())
            for name in self.names:
                values[name][broken] = values[name][donors]

    def deduce(self, values: Values, columns: Columns) -> None:
        super().deduce(values, columns)
        # A term of a sum is known even if it is a date, or finer than the others.
        for name, weight in zip(self.names, self.weights, strict=False):
            numbers = self.numbers(values, columns)
            others = self.compute(numbers | {name: np.zeros(len(values[name]))}, columns)
            solved = (numbers[self.names[-1]] - others) / weight
            fill_gaps(values[name], number_column(columns, name).precision.round(solved))

    def permits(self, where: Where, columns: Columns) -> bool:
        *terms, (low, high) = (ends(where.get(name), number_column(columns, name)) for name in self.names)
        if self.operation == "quotient" or len(terms) > 10 or not np.isfinite(terms).all():
            return True
        corners = dict(zip(self.names, np.array(list(product(*terms))).T, strict=False))
        results = number_column(columns, self.names[-1]).precision.round(self.compute(corners, columns))
        return bool(results.min() - self.slack <= high and results.max() + self.slack >= low)

    def describe(self) -> str:
        return self.declaration + (f" (within {self.slack:g}, from rounding)" if self.slack else "")

    @property
    def declaration(self) -> str:
        *terms, result = self.names
        if self.is_of_shares:
            return f"{' + '.join(self.names)} = {self.constant:.10g}"
        if self.operation != "sum":
            return f"{result} = " + (" * " if self.operation == "product" else " / ").join(terms)
        named = {1: "{}", DAY: "{} days"}
        parts = [
            ("- " if weight < 0 else "+ ") + named.get(abs(weight), f"{abs(weight):.8g} * {{}}").format(term)  # type: ignore[call-overload]
            for weight, term in sorted(zip(self.weights, terms, strict=True), key=lambda each: each[0] < 0)
        ]
        parts += [f"{'-' if self.constant < 0 else '+'} {abs(self.constant):.10g}"] if self.constant else []
        return f"{result} = " + " ".join(parts).removeprefix("+ ")


def last_place(decimals: int | None) -> float:
    return 0.0 if decimals is None else 10.0**-decimals
