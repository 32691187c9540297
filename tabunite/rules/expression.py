"""Arithmetic on columns, as text: `x0 * x1 * (1 - x2)`. Python parses it, and it is never executed."""

import ast
from collections.abc import Callable, Sequence
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.datetimes import DAY, calendar_part
from tabunite.precision import Precision


def _months(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Whole ones, each complete on the day of the month on which the first began."""
    year, month, day = (
        calendar_part(end, each) - calendar_part(start, each) for each in ("year", "month", "day")
    )
    return 12 * year + month - (day < 0)


def _week(seconds: np.ndarray) -> np.ndarray:
    """As ISO 8601 counts them: a week belongs to the year of its Thursday."""
    thursday = seconds + (3 - calendar_part(seconds, "weekday")) * DAY
    return (calendar_part(thursday, "dayofyear") - 1) // 7 + 1


def _round(number: np.ndarray, decimals: Any = 0) -> np.ndarray:
    return Precision(int(np.clip(np.max(decimals), -12, 12))).round(number)


CALENDAR: dict[str, Callable[..., Any]] = {
    "years": lambda start, end: _months(start, end) // 12,
    "months": _months,
    "days": lambda start, end: (end - start) // DAY,
    "date": lambda seconds: seconds // DAY * DAY,
    "week": _week,
    **{
        part: partial(calendar_part, part=part)
        for part in ("year", "quarter", "month", "day", "weekday", "hour", "dayofyear")
    },
}
FUNCTIONS: dict[str, Callable[..., Any]] = CALENDAR | {
    "abs": lambda number: np.abs(number),
    "floor": lambda number: np.floor(number + 1e-9),
    "ceil": lambda number: np.ceil(number - 1e-9),
    "round": _round,
    "min": lambda *numbers: reduce(np.minimum, numbers),
    "max": lambda *numbers: reduce(np.maximum, numbers),
}
_OPERATORS: dict[type, Callable[..., Any]] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.Pow: np.power,
    ast.USub: np.negative,
}


def evaluate(expression: str, terms: Sequence[np.ndarray]) -> np.ndarray:
    """With `terms` for x0, x1 and so on. SyntaxError, TypeError or ValueError if it is not arithmetic."""
    with np.errstate(all="ignore"):
        return _value(_tree(expression), {f"x{at}": term for at, term in enumerate(terms)})


@lru_cache(maxsize=1024)
def _tree(expression: str) -> ast.expr:
    return ast.parse(expression.strip(), mode="eval").body


def _value(node: ast.expr, terms: dict[str, np.ndarray]) -> np.ndarray:
    match node:
        case ast.Name(name) if name in terms:
            return terms[name]
        case ast.Constant(int() | float() as number):
            return np.array([number], float)
        case ast.Constant(str() as date):
            return np.array([pd.Timestamp(date).timestamp()])
        case ast.UnaryOp(operator, operand) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](_value(operand, terms))
        case ast.BinOp(left, operator, right) if type(operator) in _OPERATORS:
            return _OPERATORS[type(operator)](_value(left, terms), _value(right, terms))
        case ast.Call(ast.Name(name), arguments, []) if name in FUNCTIONS:
            return FUNCTIONS[name](*(_value(each, terms) for each in arguments))
    raise SyntaxError(ast.unparse(node))
