"""From modelled rows to a user's table: rounding, rules, fresh ids, stand-ins and dtypes."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.values import FakeValues
from tabunite.sampling.mending import mend
from tabunite.schema.table import Schema

_REPAIR_PASSES = 8
_FEWEST_ROWS = 16  # among which cells are worth exchanging
_FEWEST_VALID = 0.9  # below this share, redrawing would favour bland rows, so broken ones are mended by force


def make_valid(schema: Schema, values: Values, rng: np.random.Generator) -> np.ndarray:
    """Mend the rows that break a rule, and say which rows are valid. The others are to be redrawn."""
    valid = is_valid(schema, values)
    if len(valid) >= _FEWEST_ROWS and schema.exchanges and not valid.all():
        mend(schema, values, rng)
        valid = is_valid(schema, values)
    if len(valid) >= _FEWEST_ROWS and valid.mean() < _FEWEST_VALID:
        repair(schema, values, rng)
        valid = is_valid(schema, values)
    return valid


def is_valid(schema: Schema, values: Values) -> np.ndarray:
    """Which rows obey every rule, with no derived value past its column's range."""
    valid = np.all([column.allows(values[name]) for name, column in schema.columns.items()], axis=0)
    for rule in schema.rules:
        valid &= ~rule.broken(values, schema.columns)
    return valid & schema.structures.allows(values, schema.columns)


def repair(schema: Schema, values: Values, rng: np.random.Generator) -> None:
    for _ in range(_REPAIR_PASSES):
        if not any(rule.broken(values, schema.columns).any() for rule in schema.rules):
            return
        for rule in schema.rules:
            rule.repair(values, schema.columns, rng)
        for rule in schema.rules:
            rule.apply(values, schema.columns)


def render(schema: Schema, values: Values, fakes: FakeValues) -> pd.DataFrame:
    invented = fakes.fill(
        [(each, values[name]) for name, each in schema.columns.items() if isinstance(each, FakeColumn)],
        values,
    )
    for name, cells in invented.items():
        length = schema.layout.declared and schema.layout.declared.length_of(name)
        if length and schema.columns[name].kind != Kind.identifier and cells.dtype == object:
            invented[name] = cells.str.slice(stop=length).str.rstrip()  # to fit the database's column
    columns = {
        column.header: restore(column, invented[name] if name in invented else column.decode(values[name]))
        for name, column in schema.columns.items()
    }
    return replace(schema.layout, notes=()).attach(pd.DataFrame(schema.structures.join(columns)))


def restore(column: Column, plain: pd.Series) -> pd.Series:
    """In the dtype that the column came in."""
    restored = column.original.restore(plain)
    if not column.original.categorical:
        return restored
    if type(column) is not LabelColumn:
        return restored.astype(pd.CategoricalDtype(ordered=column.original.ordered))
    categories = column.original.restore(column.decode(np.arange(len(column.labels), dtype=float)))
    return restored.astype(pd.CategoricalDtype(pd.Index(categories), column.original.ordered))
