"""Rules that a user states: `a <= b`, `total = a + b`, `city -> state`, `size & box`."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError, unknown_name
from tabunite.fakes.column import FakeColumn
from tabunite.rules.base import Columns, Combinations, Formula, Order, Rule
from tabunite.rules.finding import RuleBook, add_order, make_order
from tabunite.rules.lookup import make_lookup

_FORMS = "a <= b, a < b, total = a + b - c, total = a * b, ratio = a / b, city -> state, or a & b"
_MOST_BROKEN = 0.2  # a few rows may be typing slips; more mean that the rule is wrong


def declare_rule(book: RuleBook, text: str, values: Values, columns: Columns, min_rows: int) -> None:
    rule = replace(_parse(text, values, columns, min_rows), declared=True)
    # Rows whose labels are too rare to keep do not count against a rule.
    judged = _parse(text, values, columns, 1)
    broken = int(judged.broken(values, columns).sum())
    if broken > _MOST_BROKEN * rule.present(values).sum():
        raise TabUniteError(f"rule {text!r} does not describe this table: {broken:,} of its rows break it")
    if isinstance(rule, Order):
        add_order(book, rule)
    elif not book.add(rule):
        raise TabUniteError(
            f"rule {text!r} conflicts with another: {rule.names[-1]!r} cannot follow from both"
        )


def _parse(text: str, values: Values, columns: Columns, min_rows: int) -> Rule:
    # Column names may hold spaces and operators, so they are matched first, the longest first.
    known = "|".join(rf"(?<!\w){re.escape(name)}(?!\w)" for name in sorted(columns, key=len, reverse=True))
    tokens = re.findall(rf"{known}|->|[<>=]=?|[-+*/&]|[^-+*/&<>=\s]+", text)
    names, operators = tokens[::2], tokens[1::2]
    for name in names:
        if name not in columns:
            raise unknown_name(f"column in rule {text!r}:", name, columns)
        if isinstance(columns[name], FakeColumn):
            raise TabUniteError(
                f"rule {text!r} names {name!r}, whose values are made up: declare another kind for it"
            )
    malformed = TabUniteError(f"cannot read rule {text!r}; write one of: {_FORMS}")
    if len(names) != len(operators) + 1 or not operators or len(set(names)) < len(names):
        raise malformed
    if operators == ["->"] or set(operators) == {"&"}:
        return _listed_rule(text, names, values, min_rows, is_lookup=operators == ["->"])
    if labelled := [name for name in names if not isinstance(columns[name], NumberColumn)]:
        raise TabUniteError(f"rule {text!r} needs numbers or dates, and {labelled[0]!r} holds neither")
    if len(operators) == 1 and operators[0] in ("<", "<=", ">", ">="):
        order = make_order(names if "<" in operators[0] else names[::-1], values, columns, min_rows)
        return replace(order, strict="=" not in operators[0])
    equals, *steps = operators
    ordered = [*names[1:], names[0]]
    if equals in ("=", "==") and set(steps) <= {"+", "-"}:
        return Formula(names=ordered, operation="sum", weights=[1.0, *(float(f"{step}1") for step in steps)])
    if equals in ("=", "==") and (set(steps) == {"*"} or steps == ["/"]):
        return Formula(names=ordered, operation="product" if "*" in steps else "quotient", weights=[])
    raise malformed


def _listed_rule(text: str, names: list[str], values: Values, min_rows: int, is_lookup: bool) -> Rule:
    if is_lookup and (lookup := make_lookup(names, values, min_rows)).keys:
        return lookup
    counts = pd.DataFrame({name: values[name] for name in names}).value_counts().sort_index()
    rows = np.array(counts.index[counts >= min_rows].tolist()).tolist()
    if is_lookup or not rows:
        raise TabUniteError(
            f"rule {text!r} cannot be kept: no combination is held by {min_rows} rows or more"
        )
    return Combinations(names=names, rows=rows)
