"""What a user asks of one column, in a `--where` or in a rule, as a condition on its values."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.base import Column
from tabunite.columns.datetimes import DAY, DatetimeColumn
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn, labels_of
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Between, Condition, OneOf
from tabunite.errors import TabUniteError, unknown_name
from tabunite.fakes.column import FakeColumn
from tabunite.rules.base import meets
from tabunite.text.formats import TextFormat, parse_column


@dataclass(frozen=True)
class _Range:
    low: Any = None
    high: Any = None
    open: bool = False


@dataclass(frozen=True)
class Except:
    value: Any


def text_format_of(column: Column, in_file: Mapping[str, TextFormat]) -> TextFormat:
    return column.original.text_format or in_file.get(column.name, TextFormat())


def one_sided(operator: str, limit: str) -> _Range:
    is_open = "=" not in operator
    return _Range(limit, None, is_open) if ">" in operator else _Range(None, limit, is_open)


def parse_condition(column: Column, text_format: TextFormat, wanted: Any) -> Condition:
    if isinstance(column, FakeColumn):
        raise TabUniteError(
            f"column {column.name!r} is of kind {column.kind}: its values are made up and cannot be chosen"
        )
    if isinstance(wanted, Except):
        if not isinstance(column, LabelColumn):
            raise TabUniteError(f"!= works on labels; for {column.name!r}, use < or >")
        unwanted = parse_condition(column, text_format, wanted.value)
        return OneOf(frozenset(float(at) for at in range(len(column.labels))) - unwanted.values)  # type: ignore[union-attr]
    if isinstance(wanted, str) and not (isinstance(column, LabelColumn) and wanted in column.labels):
        if ".." in wanted:
            wanted = _Range(*(end.strip() or None for end in wanted.split("..", 1)))  # type: ignore[arg-type]
        elif "|" in wanted:
            wanted = wanted.split("|")
        elif isinstance(column, NumberColumn) and wanted[:1] in ("<", ">"):
            wanted = one_sided(wanted[:2], wanted.lstrip("<>= "))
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
    parsed, _ = parse_column(
        pa.array([text]), "date" if text_format.date else "", point, day_first, insist=True
    )
    return parsed[0]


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
        plain = pd.Series(
            [pd.Timedelta(moment)] if column.is_duration else pd.date_range(str(moment), periods=1, unit="us")
        )
    except ValueError as error:
        raise TabUniteError(
            f"column {column.name!r} holds dates, and {value!r} is not one: write 2024-01-31"
        ) from error
    is_naive = not column.is_duration and plain.dt.tz is None
    return float(column.encode(column.original.localize(plain, wall_clock=True) if is_naive else plain)[0])
