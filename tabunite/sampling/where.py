"""A user's conditions, checked against the schema and turned into conditions on values."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from tabunite.cells.base import listing
from tabunite.cells.distinct import Distinct
from tabunite.columns.base import Column
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Between, Condition, OneOf, Where
from tabunite.errors import TabUniteError, unknown_name
from tabunite.rules.base import meets
from tabunite.rules.wanted import Except, one_sided, parse_condition, text_format_of
from tabunite.schema.table import Schema

UserWhere = Mapping[Any, Any] | Iterable[str] | str


def resolve(schema: Schema, where: UserWhere | None) -> dict[str, Condition]:
    """Conditions on values. One that no row can meet is refused here, before anything is drawn.

    A mapping gives each column a value, a list of values, a `(low, high)` pair or None for an empty cell.
    Text is as on the command line: `plan=basic|plus`, `age=30..40`, `age>=65`, `plan!=basic`.
    """
    texts = [where] if isinstance(where, str) else where or ()
    asked = where.items() if isinstance(where, Mapping) else [_split(text, schema) for text in texts]
    resolved: dict[str, Condition] = {}
    for header, wanted in (each for pair in asked for each in _on_parts(schema, *pair)):
        if str(header) not in schema.columns:
            raise unknown_name("column", header, schema.columns)
        column = schema.columns[str(header)]
        text_format = text_format_of(column, schema.layout.text_formats)
        condition = parse_condition(column, text_format, wanted)
        resolved[column.name] = _possible(column, _both(resolved.get(column.name), condition))
    for rule in schema.rules:
        if resolved.keys() & rule.names and not rule.permits(resolved, schema.columns):
            raise TabUniteError(f"no row can meet these conditions, because of the rule {rule.describe()}")
    return resolved


def _on_parts(schema: Schema, header: Any, wanted: Any) -> list[tuple[Any, Any]]:
    """A structured column can be asked for an empty cell or for one whole cell."""
    structure = schema.structures.by_name.get(str(header))
    if structure and (
        wanted is None or (isinstance(wanted, str) and (not wanted or wanted in structure.literals))
    ):
        return [(structure.form_name, wanted)]
    if structure is None or structure.name in schema.columns:
        return [(header, wanted)]
    cell = pd.Series([wanted], dtype=object)
    if not isinstance(wanted, str) or structure.forms_of(Distinct.of(cell)).forms[0] is None:
        parts = listing([part.name for part in structure.parts], most=12)
        raise TabUniteError(
            f"column {structure.name!r} has parts: ask for one whole cell, or for any of {parts}"
        )
    split = schema.structures.split(cell.to_frame(structure.name))
    return [(name, [cells[0]]) for name, cells in split.items() if cells.notna()[0]]


def steering(schema: Schema, resolved: Where) -> dict[str, Condition]:
    return {name: each for asked in resolved.items() for name, each in schema.steer(*asked).items()}


def _split(text: str, schema: Schema) -> tuple[str, Any]:
    names = "|".join(map(re.escape, sorted(schema.columns, key=len, reverse=True)))
    match = re.fullmatch(rf"(?s)\s*({names}|.+?)\s*(!=|>=|<=|=|<|>)\s*(.*)", text)
    if not match:
        raise TabUniteError(
            f"cannot read the condition {text!r}; write COL=VALUE, COL=LOW..HIGH or COL>=VALUE"
        )
    name, operator, value = match.groups()
    if operator in ("=", "!="):
        return name, value if operator == "=" else Except(value)
    return name, one_sided(operator, value)


def _both(first: Condition | None, second: Condition) -> Condition:
    if first is None:
        return second
    if isinstance(first, Between) and isinstance(second, Between):
        return Between(max(first.low, second.low), min(first.high, second.high))
    listed, other = (first, second) if isinstance(first, OneOf) else (second, first)
    assert isinstance(listed, OneOf)
    return OneOf(frozenset(each for each in listed.values if meets(np.array([each], float), other)[0]))


def _possible(column: Column, condition: Condition) -> Condition:
    """The part of the condition that the column can meet."""
    if isinstance(condition, Between):
        assert isinstance(column, NumberColumn)
        step, ends = column.precision.step, np.clip([condition.low, condition.high], column.low, column.high)
        ends = column.precision.snap(ends)
        low, high = column.precision.snap(
            ends + step * np.array([int(ends[0] < condition.low), -int(ends[1] > condition.high)])
        )
        if (
            low <= high
            and meets(np.array([low, high]), condition).all()
            and column.low <= low
            and high <= column.high
        ):
            # A code that lies in the range, as 99999 in `income>=5000`, is no amount and is left out.
            return Between(float(low), float(high))
        if codes := {each for each in column.codes if condition.low <= each <= condition.high}:
            return OneOf(frozenset(codes))
    elif kept := {each for each in condition.values if _can_hold(column, each)}:
        return OneOf(frozenset(kept))
    if isinstance(condition, OneOf) and condition.values == {None}:
        raise TabUniteError(f"no row can meet the condition on {column.name!r}: it has no empty cells")
    limits = ""
    if isinstance(column, NumberColumn):
        low, high = column.decode(np.array([column.low, column.high]))
        steps = (
            f" in steps of {column.precision.step:g}"
            if type(column) is NumberColumn and column.precision.step
            else ""
        )
        limits = f": its values run from {low} to {high}{steps}"
    raise TabUniteError(f"no row can meet the condition on {column.name!r}{limits}")


def _can_hold(column: Column, value: Any) -> bool:
    if value is None:
        return column.has_missing
    values = np.array([value])
    return bool(column.allows(values)[0]) and (
        not isinstance(column, NumberColumn) or column.as_shown(values)[0] == value
    )
