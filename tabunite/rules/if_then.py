"""What a cell may hold when others hold certain values: `if age < 18 then marital = single`.

Without an `if`, it is a constant bound: `age >= 0`. The searches are in `exclusions` and `ranges`.
"""

import re
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from tabunite.columns.base import Column, Values
from tabunite.columns.labels import LabelColumn
from tabunite.conditions import Between, Condition, Where
from tabunite.errors import TabUniteError, unknown_name
from tabunite.rules.base import Columns, Rule, meets
from tabunite.rules.cells import Cells
from tabunite.rules.evidence import Evidence

_TEST = r"\s*(!=|<=|>=|==?|<|>|is (?:not )?(?:empty|filled)\b)"


@dataclass(frozen=True, kw_only=True)
class IfThen(Rule):
    tests: list[Cells]  # one for each column: where the others hold, the last must
    both_ways: bool = False  # and only there
    wording: str = ""

    derives = False
    ties_values = False

    def _conditions(self, values: Values, columns: Columns) -> np.ndarray:
        met = np.ones(len(values[self.names[-1]]), bool)
        for name, test in zip(self.names[:-1], self.tests, strict=False):
            met &= test.holds(values[name], columns[name])
        return met

    def _failed_conditions(self, values: Values, columns: Columns) -> np.ndarray:
        tests = zip(self.names[:-1], self.tests, strict=False)
        return np.any([test.opposite.holds(values[name], columns[name]) for name, test in tests], axis=0)

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        then, last = self.tests[-1], (values[self.names[-1]], columns[self.names[-1]])
        broken = self._conditions(values, columns) & then.opposite.holds(*last)
        if self.both_ways:
            broken |= self._failed_conditions(values, columns) & then.holds(*last)
        return broken

    def tested(self, values: Values, columns: Columns) -> np.ndarray:
        met = self._conditions(values, columns)
        return met | self.broken(values, columns) if self.both_ways else met

    def asks_emptiness(self, name: str) -> bool:
        return any(
            test.asks_emptiness for each, test in zip(self.names, self.tests, strict=True) if each == name
        )

    def options(self, name: str, columns: Columns) -> list[float]:
        return self.tests[self.names.index(name)].examples(columns[name])

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:
        """A cell that must be empty has no value to guess."""
        broken = self.broken(values, columns)
        for name, test in zip(self.names, self.tests, strict=True):
            if test.asks_emptiness:
                is_guess = np.isnan(given[name]) & ~np.isnan(values[name])
                values[name][broken & is_guess] = np.nan
                broken &= ~is_guess

    def permits(self, where: Where, columns: Columns) -> bool:
        if not set(self.names) <= set(where) or len(self.names) > 3:
            return True
        tries = [
            _examples_within(where[name], test, columns[name])
            for name, test in zip(self.names, self.tests, strict=True)
        ]
        rows = np.array(list(product(*tries)), float).reshape(-1, len(self.names))
        return not len(rows) or not self.broken(dict(zip(self.names, rows.T, strict=True)), columns).all()

    def describe(self) -> str:
        return self.wording


def _examples_within(condition: Condition, test: Cells, column: Column) -> list[float]:
    if not isinstance(condition, Between):
        return [np.nan if each is None else float(each) for each in condition.values]
    examples = np.array([condition.low, condition.high, *test.examples(column)])
    return examples[meets(examples, condition)].tolist()


def make_if_then(names: list[str], tests: list[Cells], columns: Columns, both_ways: bool = False) -> IfThen:
    *conditions, then = (test.describe(columns[name]) for name, test in zip(names, tests, strict=True))
    when = " and ".join(conditions)
    wording = f"{then} exactly when {when}" if both_ways else f"if {when} then {then}" if when else then
    return IfThen(names=names, tests=tests, both_ways=both_ways, wording=wording)


def found_if_then(
    names: list[str], tests: list[Cells], evidence: Evidence, both_ways: bool = False
) -> IfThen | None:
    """The rule, if enough people bear it out."""
    bare = IfThen(names=names, tests=tests)
    shared = evidence.statistics.fact(tests, bare.tested(evidence.values, evidence.columns))
    return make_if_then(names, shared, evidence.columns, both_ways) if shared else None


def parse_if_then(text: str, evidence: Evidence) -> IfThen | None:
    """None if the text is of another form. A value may hold `and` or `then`, so these must lead to a test."""
    clause = rf"(?=(?:{evidence.name_pattern}){_TEST})"
    if parts := re.fullmatch(rf"(?s)if\s+(.+?)\s+then\s+{clause}(?P<then>.+)", text) or re.fullmatch(
        r"(?s)if\s+(.+?)\s+then\s+(?P<then>.+)", text
    ):
        when, then, both_ways = parts[1], parts["then"], False
    elif parts := re.fullmatch(r"(?s)(.+?)\s+exactly when\s+(.+)", text):
        when, then, both_ways = parts[2], parts[1], True
    else:
        return None
    starts = [0, *(each.end() for each in re.finditer(rf"\s+and\s+{clause}", when)), len(when)]
    clauses = [re.sub(r"\s+and\s+$", "", when[a:b]) for a, b in pairwise(starts)]
    names, tests = zip(*(_parse_test(each, text, evidence) for each in (*clauses, then)), strict=True)
    return make_if_then(list(names), list(tests), evidence.columns, both_ways)


def parse_bound(text: str, evidence: Evidence) -> IfThen | None:
    """`age >= 0`, `share = 0..100` or `0 <= share <= 100`. None if the text is of another form."""
    names, constant = evidence.name_pattern, r"[-+]?[\d.][\d.,:/ -]*"
    both = re.fullmatch(rf"({constant})<=\s*({names})\s*<=\s*({constant})", text)
    clause = f"{both[2]} = {both[1].strip()}..{both[3]}" if both else text
    if not re.fullmatch(rf"(?:{names})\s*(?:[<>]=?\s*{constant}|=\s*{constant}\.\.{constant})", clause):
        return None
    name, test = _parse_test(clause, text, evidence)
    return make_if_then([name], [test], evidence.columns)


def _parse_test(clause: str, text: str, evidence: Evidence) -> tuple[str, Cells]:
    parts = re.fullmatch(rf"(?s)({evidence.name_pattern}|.+?){_TEST}\s*(.*)", clause.strip())
    if not parts:
        raise TabUniteError(
            f"cannot read {clause!r} in rule {text!r}; write COL = VALUE, COL < VALUE or COL is empty"
        )
    name, operator, wanted = parts.groups()
    if name not in evidence.columns:
        raise unknown_name(f"column in rule {text!r}:", name, evidence.columns)
    if operator.startswith("is "):
        return name, Cells(negated=("not" in operator) != ("filled" in operator))
    # `< 18` is kept as the opposite of `>= 18`, so that no edge lies a hair beside a number.
    wanted = {"<": "{}..", ">=": "{}..", ">": "..{}", "<=": "..{}"}.get(operator, "{}").format(wanted)
    condition, negated = evidence.condition(name, wanted), operator in ("!=", "<", ">")
    if isinstance(condition, Between):
        low, high = (None if np.isinf(end) else float(end) for end in (condition.low, condition.high))
        return name, Cells(low=low, high=high, negated=negated)
    values = tuple(sorted(float(each) for each in condition.values if each is not None))
    if (values and None in condition.values) or not condition.values:
        kind = (
            "no label" if isinstance(evidence.columns[name], LabelColumn) and not values else "an empty cell"
        )
        raise TabUniteError(
            f"{clause!r} in rule {text!r} names {kind}: list values, or write {name} is empty"
        )
    return name, Cells(values, negated=negated)
