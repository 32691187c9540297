"""A column is computed from others by any expression: `total = price * quantity * (1 - discount)`."""

import re
from abc import abstractmethod
from dataclasses import dataclass, replace

import numpy as np

from tabunite.columns.base import Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Where
from tabunite.rules.base import Columns, Rule, ends, fill_gaps, number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.chance import slips
from tabunite.rules.evidence import Evidence
from tabunite.rules.expression import CALENDAR, evaluate

SPARE_ROWS = 10  # a fit through so many more rows than it has terms is no accident
_HALVINGS = 48


@dataclass(frozen=True, kw_only=True)
class Arithmetic(Rule):
    """What sums and other expressions share. A row with a special code in its columns is left alone."""

    slack: float = 0.0  # how far the result may be off, because its terms were rounded after it was computed
    reads_codes: bool = False  # unless what looked like codes are numbers to this rule

    @abstractmethod
    def compute(self, values: Values, columns: Columns) -> np.ndarray: ...

    @property
    def divides(self) -> bool:
        return "/" in self.describe()

    def numbers(self, values: Values, columns: Columns) -> Values:
        if self.reads_codes:
            return {name: values[name] for name in self.names}
        return super().numbers(values, columns)

    def tested(self, values: Values, columns: Columns) -> np.ndarray:
        return self.present(self.numbers(values, columns))

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        numbers, result = self.numbers(values, columns), number_column(columns, self.names[-1])
        exact = self.compute(numbers, columns)
        return ~is_rounded_from(numbers[result.name], exact, result, self.slack) & self.present(numbers)

    def apply(self, values: Values, columns: Columns) -> None:
        self.derive(values, columns)

    def derive(self, values: Values, columns: Columns, error: np.ndarray | float = 0.0) -> None:
        numbers, name = self.numbers(values, columns), self.names[-1]
        derived = number_column(columns, name).precision.round(self.compute(numbers, columns) + error)
        values[name] = np.where(self.present(numbers), derived, values[name])

    def deduce(self, values: Values, columns: Columns) -> None:
        *terms, result = self.names
        numbers = self.numbers(values, columns)
        fill_gaps(
            values[result], number_column(columns, result).precision.round(self.compute(numbers, columns))
        )
        for name in terms:
            column = number_column(columns, name)
            if np.isnan(values[name]).any() and not isinstance(column, DatetimeColumn):
                for solved in self._solutions(name, numbers, columns):
                    trial = numbers | {name: column.precision.snap(solved)}
                    is_right = ~self.broken(trial, columns) & self.present(trial)
                    fill_gaps(values[name], np.where(is_right, trial[name], np.nan))

    def _solutions(self, name: str, numbers: Values, columns: Columns) -> list[np.ndarray]:
        """The term that gives the result, supposing that the result is linear in it or in its reciprocal."""
        first, second = (
            self.compute(numbers | {name: np.full(len(numbers[name]), each)}, columns) for each in (1.0, 2.0)
        )
        with np.errstate(all="ignore"):
            along = (numbers[self.names[-1]] - first) / (second - first)
            return [1 + along, 1 / (1 - along / 2)]

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:
        for name in self.names[:-1]:
            rows = np.flatnonzero(self.broken(values, columns) & np.isnan(given[name]))
            column = number_column(columns, name)
            # A given result may come from one of the extremes, which lie outside the range that is kept.
            is_date = isinstance(column, DatetimeColumn)
            margin = (column.high - column.low) / 10
            limits = (
                max(column.low - margin, 0 if column.low >= 0 and not is_date else -np.inf),
                column.high + margin,
            )
            for end in column.precision.snap(np.array(limits)) if len(rows) else ():
                trial = self._bisect({each: values[each][rows] for each in self.names}, name, end, columns)
                fits = ~self.broken(trial, columns)
                values[name][rows[fits]], rows = trial[name][fits], rows[~fits]

    def _bisect(self, rows: Values, name: str, end: float, columns: Columns) -> Values:
        """With a term moved towards an end of its range, until the result is met or passed."""
        near, far = rows[name], np.full(len(rows[name]), end)
        is_above = self.compute(rows, columns) > rows[self.names[-1]]
        for _ in range(_HALVINGS):
            trial = rows | {name: number_column(columns, name).precision.snap((near + far) / 2)}
            is_short = self.broken(trial, columns) & (
                (self.compute(trial, columns) > rows[self.names[-1]]) == is_above
            )
            near, far = np.where(is_short, trial[name], near), np.where(is_short, far, trial[name])
        return rows | {name: far}


@dataclass(frozen=True, kw_only=True)
class Computed(Arithmetic):
    expression: str  # in which x0 is the first of `names`

    def compute(self, values: Values, columns: Columns) -> np.ndarray:
        terms = [values[name] for name in self.names[:-1]]
        if not CALENDAR.keys().isdisjoint(re.findall("[a-z]+", self.expression)):
            terms = [
                column.local(term) if isinstance(column := columns[name], DatetimeColumn) else term
                for name, term in zip(self.names, terms, strict=False)
            ]
        return evaluate(self.expression, terms)

    def permits(self, where: Where, columns: Columns) -> bool:
        *terms, (low, high) = (ends(where.get(name), number_column(columns, name)) for name in self.names)
        if any(least < most for least, most in terms):
            return True
        row = {
            name: np.array([each]) for name, (each, _) in zip(self.names, [*terms, (low, high)], strict=True)
        }
        self.derive(row, columns)
        return bool(low <= row[self.names[-1]][0] <= high)

    def describe(self) -> str:
        spelled = re.sub(r"\bx(\d+)\b", lambda term: self.names[int(term[1])], self.expression)
        return f"{self.names[-1]} = {spelled}"


def computed(result: str, expression: str, terms: list[str]) -> Computed:
    """From an expression in which `{0}` is the first term. The terms are put in the order of their use."""
    used = list(dict.fromkeys(map(int, re.findall(r"\{(\d+)\}", expression))))
    text = re.sub(r"\{(\d+)\}", lambda term: f"x{used.index(int(term[1]))}", expression)
    return Computed(names=[*(terms[at] for at in used), result], expression=text)


def is_rounded_from(
    result: np.ndarray, exact: np.ndarray, column: NumberColumn, slack: float = 0.0
) -> np.ndarray:
    decimals = column.precision.decimals
    slack += 1e-9 * max(-column.low, column.high) if decimals is None else 0.5001 / 10**decimals
    with np.errstate(invalid="ignore"):
        return np.abs(result - exact) <= slack + 1e-15 * np.abs(result)


def with_codes_read(rule: Arithmetic, evidence: Evidence) -> Arithmetic:
    """As a rule for the rows with codes too, if those obey it."""
    reading, rows = replace(rule, reads_codes=True), (evidence.values, evidence.columns)
    with_codes = reading.tested(*rows) & ~rule.tested(*rows)
    return reading if with_codes.any() and reading.broken(*rows)[with_codes].mean() < 0.1 else rule


def add_best_way(ways: list[Arithmetic], evidence: Evidence, book: RuleBook) -> None:
    """Of the ways to write one relation, the one that holds and whose result really is the result.

    A computed column loses its own frequent values, and a whole number may be rounded from anything. So the
    result is the column with the fewest ties; then one that is not divided, not subtracted, and comes last.
    """

    def distortion(way: Arithmetic) -> tuple[float, ...]:
        result = way.names[-1]
        ties = round(evidence.lumpiness[result], 2) if way.writes == [result] else 0
        subtracts = min(getattr(way, "weights", None) or [0]) < 0
        return ties, way.divides, subtracts, -evidence.names.index(result)

    exact = [way for way in ways if not way.slack]
    for way in sorted(exact or ways, key=distortion):
        if book.can_derive(way) and _is_evident(way, evidence, book):
            way = with_codes_read(way, evidence)
            if shared := evidence.statistics.fact(way, way.tested(evidence.values, evidence.columns)):
                book.add(shared)
                return


def nearly_holds(rule: Arithmetic, evidence: Evidence) -> bool:
    """A first look, at a few rows."""
    rows = (evidence.probe(rule.names), evidence.columns)
    return bool(rule.broken(*rows).sum() <= 4 + len(rows[0][rule.names[0]]) // 100)


def _is_evident(rule: Arithmetic, evidence: Evidence, book: RuleBook) -> bool:
    broken = rule.broken(evidence.values, evidence.columns)
    rows = rule.tested(evidence.values, evidence.columns) & evidence.unrepeated(rule.names) & ~broken
    # Rows that hold the result's commonest value, such as zero, fit nearly any formula.
    telling = rows.sum() - np.bincount(evidence.coded[rule.names[-1]][0][rows], minlength=1).max()
    count = evidence.statistics.people_in(broken)
    is_enough = telling >= len(rule.names) + SPARE_ROWS * (1 + count) and count <= slips(telling)
    # Two flags that differ in a few rows are not one flag with slips: one implies the other.
    is_of_flags = len(rule.names) == 2 and len(evidence.coded[rule.names[-1]][1]) == 2
    return bool(is_enough and not (count and is_of_flags) and book.excuse(broken))
