"""Rules that a user states: `a <= b`, `total = a + b`, `city -> state`, `if a = x then b is empty`."""

import re
from dataclasses import replace

import numpy as np

from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError, unknown_name
from tabunite.fakes.column import FakeColumn
from tabunite.rules.arithmetic import Arithmetic, computed, with_codes_read
from tabunite.rules.base import Rule, number_column
from tabunite.rules.book import RuleBook
from tabunite.rules.codes import HAS_CODES, make_codes
from tabunite.rules.combinations import make_combinations
from tabunite.rules.evidence import Evidence
from tabunite.rules.expression import FUNCTIONS, evaluate
from tabunite.rules.formula import Formula
from tabunite.rules.if_then import parse_bound, parse_if_then
from tabunite.rules.lookup import make_lookup
from tabunite.rules.order import Order, add_order, make_order
from tabunite.rules.permutation import ALL_DIFFER, make_permutation
from tabunite.rules.sums import with_slack
from tabunite.rules.together import TOGETHER, Together

_FORMS = (
    "a <= b; a >= 0; total = a * b * (1 - c); a + b = 100; age = years(a, b); city -> state; a & b; "
    f"if a = x then b is empty; a, b{TOGETHER}; a, b{ALL_DIFFER}; a{HAS_CODES}-8|-9"
)
_MOST_BROKEN = 0.2  # a few rows may be typing slips; more mean that the rule is wrong
_NUMBER = r"(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"


def declare_rule(text: str, evidence: Evidence, book: RuleBook) -> None:
    rule, rows = replace(parse_rule(text, evidence), declared=True), (evidence.values, evidence.columns)
    # Rows whose labels are too rare to keep do not count against a rule.
    judged = parse_rule(text, replace(evidence, statistics=evidence.statistics.exact()))
    broken = int(judged.broken(*rows).sum())
    if broken > _MOST_BROKEN * rule.tested(*rows).sum():
        raise TabUniteError(f"rule {text!r} does not describe this table: {broken:,} of its rows break it")
    if isinstance(rule, Order):
        add_order(book, rule)
    elif not book.add(rule):
        raise TabUniteError(
            f"rule {text!r} conflicts with another: {rule.names[-1]!r} cannot follow from both"
        )


def parse_rule(text: str, evidence: Evidence) -> Rule:
    text = text.strip()
    if stated := parse_if_then(text, evidence) or parse_bound(text, evidence):
        return stated
    if HAS_CODES in text:
        return _codes(text, evidence)
    if text.endswith(TOGETHER):
        return Together(names=_listed(text, TOGETHER, evidence))
    if text.endswith(ALL_DIFFER):
        return _permutation(text, evidence)
    names, form = _form(text, evidence)
    _refuse_made_up(names, text, evidence)
    if form == "#->#" or re.fullmatch("#(&#)+", form):
        return _listed_rule(text, _distinct(names, text), evidence, is_lookup="->" in form)
    if len(names) < 2:
        raise _malformed(text)
    _need_numbers(names, text, evidence)
    if compared := re.fullmatch(r"(?:#|date\(#\))([<>])(=?)(?:#|date\(#\))", form):
        order = make_order(_distinct(names, text)[:: 1 if compared[1] == "<" else -1], evidence)
        return replace(order, strict=not compared[2])
    return with_codes_read(_arithmetic(text, names, form, evidence), evidence)


def _form(text: str, evidence: Evidence) -> tuple[list[str], str]:
    """The columns that are named, and the rest without spaces and with a `#` for each column."""
    calls = "|".join(FUNCTIONS)
    known = rf"(?:{calls})(?=\()|(?P<name>{evidence.name_pattern})|'[^']*'|{_NUMBER}(?!\w)|[-+*/&<>=(),]"
    names, form = [], ""
    for token in re.finditer(rf"{known}|(?P<unknown>[^-+*/&<>=(),\s]+)", text):
        if token["unknown"]:
            raise unknown_name(f"column in rule {text!r}:", token[0], evidence.columns)
        names += [token[0]] if token["name"] else []
        form += "#" if token["name"] else token[0]
    return names, form.replace("==", "=")


def _arithmetic(text: str, names: list[str], form: str, evidence: Evidence) -> Arithmetic:
    ordered, steps = [*names[1:], names[0]], form[3::2]
    if shares := re.fullmatch(rf"#(?:\+#)+=({_NUMBER})", form):
        whole = Formula(names=_distinct(names, text), operation="sum", weights=[-1.0] * (len(names) - 1))
        return with_slack(replace(whole, constant=float(shares[1]), rescales=True), evidence)
    if not form.startswith("#=") or names[0] in names[1:]:
        raise _malformed(text)
    if re.fullmatch("#=#([-+]#)*", form) and len(set(names)) == len(names):
        weights = [1.0, *(float(f"{step}1") for step in steps)]
        return with_slack(Formula(names=ordered, operation="sum", weights=weights), evidence)
    if re.fullmatch(r"#=#((\*#)+|/#)", form) and len(set(names)) == len(names):
        return Formula(names=ordered, operation="product" if "*" in steps else "quotient", weights=[])
    terms = iter(names[1:])
    spaced = re.sub(
        r"'[^']*'|(?<=[#)\d.])(\*\*|[-+*/])", lambda each: f" {each[1]} " if each[1] else each[0], form[2:]
    )
    numbered = re.sub("#", lambda _: f"{{{names.index(next(terms))}}}", spaced.replace(",", ", "))
    rule = computed(names[0], numbered, names)
    try:
        evaluate(rule.expression, [np.zeros(1)] * len(rule.names))
    except (SyntaxError, TypeError, ValueError, RecursionError) as error:
        raise _malformed(text) from error
    return rule


def _codes(text: str, evidence: Evidence) -> Rule:
    name = text.rpartition(HAS_CODES)[0]
    if name not in evidence.columns:
        raise unknown_name(f"column in rule {text!r}:", name, evidence.columns)
    _need_numbers([name], text, evidence)
    if not (column := number_column(evidence.columns, name)).codes:
        raise _too_rare(text, "none of these codes is", evidence)
    return make_codes(column)


def _permutation(text: str, evidence: Evidence) -> Rule:
    names = _listed(text, ALL_DIFFER, evidence)
    _refuse_made_up(names, text, evidence)
    if any(isinstance(evidence.columns[name], NumberColumn) for name in names):
        _need_numbers(names, text, evidence)
    return make_permutation(names, evidence)


def _listed(text: str, ending: str, evidence: Evidence) -> list[str]:
    names, form = _form(text.removesuffix(ending), evidence)
    if not re.fullmatch("#(,#)+", form):
        raise _malformed(text)
    return _distinct(names, text)


def _listed_rule(text: str, names: list[str], evidence: Evidence, is_lookup: bool) -> Rule:
    if is_lookup and (lookup := make_lookup(names, evidence)).keys:
        return lookup
    if not is_lookup and (listed := make_combinations(names, evidence)).rows:
        return listed
    raise _too_rare(text, "no combination is", evidence)


def _distinct(names: list[str], text: str) -> list[str]:
    if len(set(names)) < len(names):
        raise _malformed(text)
    return names


def _refuse_made_up(names: list[str], text: str, evidence: Evidence) -> None:
    if made_up := [name for name in names if isinstance(evidence.columns[name], FakeColumn)]:
        raise TabUniteError(
            f"rule {text!r} names {made_up[0]!r}, whose values are made up: declare another kind for it"
        )


def _need_numbers(names: list[str], text: str, evidence: Evidence) -> None:
    if labelled := [name for name in names if not isinstance(evidence.columns[name], NumberColumn)]:
        raise TabUniteError(f"rule {text!r} needs numbers or dates, and {labelled[0]!r} holds neither")


def _too_rare(text: str, what: str, evidence: Evidence) -> TabUniteError:
    return TabUniteError(
        f"rule {text!r} cannot be kept: {what} held by {evidence.statistics.least} people or more"
    )


def _malformed(text: str) -> TabUniteError:
    return TabUniteError(f"cannot read rule {text!r}; write one of: {_FORMS}")
