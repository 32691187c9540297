"""Rules that a user states: `a <= b`, `total = a + b`, `city -> state`, `size & box`."""

import re
from dataclasses import replace

from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError, unknown_name
from tabunite.fakes.column import FakeColumn
from tabunite.rules.base import Rule
from tabunite.rules.book import RuleBook
from tabunite.rules.combinations import make_combinations
from tabunite.rules.evidence import Evidence
from tabunite.rules.formula import Formula
from tabunite.rules.lookup import make_lookup
from tabunite.rules.order import Order, add_order, make_order

_FORMS = "a <= b, a < b, total = a + b - c, total = a * b, ratio = a / b, city -> state, or a & b"
_MOST_BROKEN = 0.2  # a few rows may be typing slips; more mean that the rule is wrong


def declare_rule(text: str, evidence: Evidence, book: RuleBook) -> None:
    rule, values = replace(parse_rule(text, evidence), declared=True), evidence.values
    # Rows whose labels are too rare to keep do not count against a rule.
    judged = parse_rule(text, replace(evidence, statistics=evidence.statistics.exact()))
    broken = int(judged.broken(values, evidence.columns).sum())
    if broken > _MOST_BROKEN * rule.present(values).sum():
        raise TabUniteError(f"rule {text!r} does not describe this table: {broken:,} of its rows break it")
    if isinstance(rule, Order):
        add_order(book, rule)
    elif not book.add(rule):
        raise TabUniteError(
            f"rule {text!r} conflicts with another: {rule.names[-1]!r} cannot follow from both"
        )


def parse_rule(text: str, evidence: Evidence) -> Rule:
    columns = evidence.columns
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
        return _listed_rule(text, names, evidence, is_lookup=operators == ["->"])
    if labelled := [name for name in names if not isinstance(columns[name], NumberColumn)]:
        raise TabUniteError(f"rule {text!r} needs numbers or dates, and {labelled[0]!r} holds neither")
    if len(operators) == 1 and operators[0] in ("<", "<=", ">", ">="):
        order = make_order(names if "<" in operators[0] else names[::-1], evidence)
        return replace(order, strict="=" not in operators[0])
    equals, *steps = operators
    ordered = [*names[1:], names[0]]
    if equals in ("=", "==") and set(steps) <= {"+", "-"}:
        return Formula(names=ordered, operation="sum", weights=[1.0, *(float(f"{step}1") for step in steps)])
    if equals in ("=", "==") and (set(steps) == {"*"} or steps == ["/"]):
        return Formula(names=ordered, operation="product" if "*" in steps else "quotient", weights=[])
    raise malformed


def _listed_rule(text: str, names: list[str], evidence: Evidence, is_lookup: bool) -> Rule:
    if is_lookup and (lookup := make_lookup(names, evidence)).keys:
        return lookup
    if not is_lookup and (listed := make_combinations(names, evidence)).rows:
        return listed
    raise TabUniteError(
        f"rule {text!r} cannot be kept: no combination is held by {evidence.statistics.least} people or more"
    )
