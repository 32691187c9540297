"""A user's conditions, checked against the plan and turned into conditions on values."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.cells.base import listing
from tabunite.cells.distinct import Distinct
from tabunite.columns.base import Column
from tabunite.columns.datetimes import DAY, DatetimeColumn
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn, labels_of
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Between, Condition, OneOf, Where
from tabunite.errors import TabUniteError, unknown_name
from tabunite.fakes.column import FakeColumn
from tabunite.rules.base import meets
from tabunite.schema.table import Schema
from tabunite.text.formats import TextFormat, parse_column

UserWhere = Mapping[Any, Any] | Iterable[str] | str


@dataclass(frozen=True)
class _Range:
    low: Any = None
    high: Any = None
    open: bool = False


@dataclass(frozen=True)
class _Except:
    value: Any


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
        text_format = column.original.text_format or schema.layout.text_formats.get(column.name, TextFormat())
        condition = _condition(column, text_format, wanted)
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
    return {
        name: each
        for column, condition in resolved.items()
        for name, each in schema.as_modelled(column, schema.columns[column].steer(condition)).items()
    }


def _split(text: str, schema: Schema) -> tuple[str, Any]:
    names = "|".join(map(re.escape, sorted(schema.columns, key=len, reverse=True)))
    match = re.fullmatch(rf"(?s)\s*({names}|.+?)\s*(!=|>=|<=|=|<|>)\s*(.*)", text)
    if not match:
        raise TabUniteError(
            f"cannot read the condition {text!r}; write COL=VALUE, COL=LOW..HIGH or COL>=VALUE"
        )
    name, operator, value = match.groups()
    if operator in ("=", "!="):
        return name, value if operator == "=" else _Except(value)
    return name, _one_sided(operator, value)


def _one_sided(operator: str, limit: str) -> _Range:
    is_open = "=" not in operator
    return _Range(limit, None, is_open) if ">" in operator else _Range(None, limit, is_open)


def _condition(column: Column, text_format: TextFormat, wanted: Any) -> Condition:
    if isinstance(column, FakeColumn):
        raise TabUniteError(
            f"column {column.name!r} is of kind {column.kind}: its values are made up and cannot be chosen"
        )
    if isinstance(wanted, _Except):
        if not isinstance(column, LabelColumn):
            raise TabUniteError(f"!= works on labels; for {column.name!r}, use < or >")
        unwanted = _condition(column, text_format, wanted.value)
        return OneOf(frozenset(float(at) for at in range(len(column.labels))) - unwanted.values)  # type: ignore[union-attr]
    if isinstance(wanted, str) and not (isinstance(column, LabelColumn) and wanted in column.labels):
        if ".." in wanted:
            wanted = _Range(*(end.strip() or None for end in wanted.split("..", 1)))  # type: ignore[arg-type]
        elif "|" in wanted:
            wanted = wanted.split("|")
        elif isinstance(column, NumberColumn) and wanted[:1] in ("<", ">"):
            wanted = _one_sided(wanted[:2], wanted.lstrip("<>= "))
    is_ranked = isinstance(column, NumberColumn)
    if isinstance(wanted, Between):
        low, high = (None if math.isinf(end) else end for end in (wanted.low, wanted.high))
        wanted = _Range(low, high)
    elif isinstance(wanted, tuple) and len(wanted) == 2 and is_ranked:
        wanted = _Range(*wanted)
    if isinstance(wanted, _Range):
        return _range(column, text_format, wanted)
    choices = (
        wanted.values
        if isinstance(wanted, OneOf)
        else wanted
        if pd.api.types.is_list_like(wanted)
        else [wanted]
    )
    values = frozenset(_value(column, text_format, each) for each in choices)
    if len(choices) == 1 and None not in values and _is_whole_day(column, next(iter(choices))):
        return _range(column, text_format, _Range(*choices, *choices))
    return OneOf(values)


def _is_whole_day(column: Column, value: Any) -> bool:
    """Whether a date without a time is asked of a column that has times."""
    return (
        isinstance(column, DatetimeColumn)
        and not column.is_duration
        and column.precision.step < DAY
        and ":" not in str(value)
    )


def _range(column: Column, text_format: TextFormat, wanted: _Range) -> Condition:
    if isinstance(column, LabelColumn) and column.kind != Kind.ordered and column.plain_dtype == "object":
        raise TabUniteError(f"column {column.name!r} has no order: name its labels, as in {column.name}=a|b")
    is_numbered = isinstance(column, LabelColumn) and column.plain_dtype in ("Int64", "UInt64", "float64")
    low, high = (
        default
        if end is None
        else _number(column, text_format, end)
        if is_numbered
        else _value(column, text_format, end)
        for end, default in ((wanted.low, -np.inf), (wanted.high, np.inf))
    )
    if low is None or high is None:
        raise TabUniteError(f"a range on {column.name!r} needs a value at its end")
    low += (DAY - 1e-6) * (wanted.open and _is_whole_day(column, wanted.low))
    high += (DAY - 1e-6) * (not wanted.open and _is_whole_day(column, wanted.high))
    between = Between(
        *(
            (float(np.nextafter(low, np.inf)), float(np.nextafter(high, -np.inf)))
            if wanted.open
            else (low, high)
        )
    )
    if not isinstance(column, LabelColumn):
        return between
    ranks = np.array(column.labels, float) if is_numbered else np.arange(len(column.labels))
    inside = np.flatnonzero(meets(ranks, between)).astype(float)
    return OneOf(frozenset(inside[~column.is_placeholder(inside)].tolist()))


def _parsed(text_format: TextFormat, text: str) -> Any:
    point = text_format.number.point if text_format.number and "," in text else "."
    day_first = text_format.date.day_first if text_format.date else None
    return parse_column(pa.array([text]), "date" if text_format.date else "", point, day_first, insist=True)[
        0
    ][0]


def _number(column: Column, text_format: TextFormat, value: Any) -> float:
    number: Any = _parsed(text_format, value) if isinstance(value, str) else value
    if not isinstance(number, Real | np.bool_ | Decimal):
        raise TabUniteError(f"column {column.name!r} holds numbers, and {value!r} is not one")
    origin = column.origin if isinstance(column, NumberColumn) else 0
    return float(int(number) - origin if origin else number)  # type: ignore[arg-type]


def _value(column: Column, text_format: TextFormat, value: Any) -> float | None:
    if (
        isinstance(column, LabelColumn)
        and (label := labels_of(pd.Series([value], dtype=object))[0]) in column.labels
        and value is not None
    ):
        return float(column.labels.index(label))
    if pd.isna(value) or value in ("", text_format.missing):
        return None
    if isinstance(column, LabelColumn):
        spelled = [each.strip().lower() for each in column.labels]
        for text in (label, *labels_of(pd.Series([_parsed(text_format, label)]))):
            if spelled.count(text.strip().lower()) == 1:
                return float(spelled.index(text.strip().lower()))
        raise TabUniteError(
            f"{unknown_name(f'value of {column.name}:', value, column.labels)} (rare labels are not kept)"
        )
    if not isinstance(column, DatetimeColumn):
        return _number(column, text_format, value)
    try:
        moment = _parsed(text_format, value) if isinstance(value, str) and not column.is_duration else value
        plain = pd.Series([pd.Timedelta(moment) if column.is_duration else pd.Timestamp(str(moment))])
    except ValueError as error:
        raise TabUniteError(
            f"column {column.name!r} holds dates, and {value!r} is not one: write 2024-01-31"
        ) from error
    is_naive = not column.is_duration and plain.dt.tz is None
    return float(column.encode(column.original.localize(plain, wall_clock=True) if is_naive else plain)[0])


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
            return Between(float(low), float(high))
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
        not isinstance(column, NumberColumn) or column.snap(values)[0] == value
    )
