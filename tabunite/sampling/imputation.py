"""Filling a table's empty cells, and leaving every other cell as it is."""

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.numbers import NumberColumn
from tabunite.fakes.column import FakeColumn
from tabunite.models.base import Generator
from tabunite.rules.base import Formula, Lookup, Order, number_column
from tabunite.sampling.finish import restore
from tabunite.schema.table import Schema


def impute(schema: Schema, generator: Generator, frame: pd.DataFrame, seed: int) -> pd.DataFrame:
    """Ids, personal values and prose cannot be guessed, so their empty cells stay empty."""
    given = schema.values_of(frame)
    values = {name: column.copy() for name, column in given.items()}
    _deduce(schema, values)
    guessable = [name for name, column in schema.columns.items() if not isinstance(column, FakeColumn)]
    rows = np.flatnonzero(np.any([np.isnan(values[name]) for name in guessable], axis=0))
    if len(rows):
        known = {name: column[rows] for name, column in values.items()}
        guessed = schema.from_modelled(generator.impute(schema.to_modelled(known), seed))
        # What follows from other columns waits until those are filled, to agree with them.
        followers = [rule.names[-1] for rule in schema.rules if isinstance(rule, Formula | Lookup)]
        in_rules = {name for rule in schema.rules for name in rule.names}
        for name in sorted(guessable, key=lambda each: followers.index(each) if each in followers else -1):
            values[name][rows] = np.where(np.isnan(values[name][rows]), guessed[name], values[name][rows])
            if name in in_rules:
                _deduce(schema, values)
        _reconcile(schema, values, given)
    filled = frame.copy()
    for at, name in enumerate(map(str, frame.columns)):
        if name in guessable and (cells := np.isnan(given[name]) & ~np.isnan(values[name])).any():
            column = schema.columns[name]
            made = restore(column, column.decode(values[name][cells]))
            filled.isetitem(at, _fill(frame.iloc[:, at], cells, made).array)
    return filled


def _fill(column: pd.Series, cells: np.ndarray, made: pd.Series) -> pd.Series:
    dtype = column.dtype
    if isinstance(dtype, pd.CategoricalDtype):
        new = pd.Index(made.unique()).difference(dtype.categories)
        dtype = pd.CategoricalDtype(dtype.categories.append(new), dtype.ordered) if len(new) else dtype
    elif column.isna().all():
        dtype = made.dtype if cells.all() else np.dtype(object)
    elif dtype.kind in "iu" and made.dtype.kind == "f" and (made % 1 != 0).any():
        dtype = np.dtype(float)
    merged = column.to_numpy(object, copy=True)
    merged[cells] = made.to_numpy(object)
    return pd.Series(merged, dtype=object).astype(dtype)


def _deduce(schema: Schema, values: Values) -> None:
    """Fill the cells that a rule determines exactly."""
    for rule in schema.rules:
        *terms, result = rule.names
        if isinstance(rule, Lookup):
            _fill_gaps(values[result], rule.expected(values[terms[0]]))
            if rule.is_plain and len(set(rule.results)) == len(rule.results):
                _fill_gaps(
                    values[terms[0]],
                    Lookup(names=rule.names, keys=rule.results, results=rule.keys).expected(values[result]),
                )
        elif isinstance(rule, Formula):
            _fill_gaps(
                values[result], number_column(schema.columns, result).precision.round(rule.compute(values))
            )
            for name in terms if rule.operation != "quotient" else ():
                at_zero, at_one = (
                    rule.compute(values | {name: np.full(len(values[name]), each)}) for each in (0.0, 1.0)
                )
                with np.errstate(all="ignore"):
                    solved = (values[result] - at_zero) / (
                        rule.weights[terms.index(name)] if rule.weights else at_one
                    )
                _fill_gaps(values[name], number_column(schema.columns, name).precision.round(solved))


def _fill_gaps(column: np.ndarray, deduced: np.ndarray) -> None:
    gaps = np.isnan(column) & np.isfinite(deduced)
    column[gaps] = deduced[gaps]


def _reconcile(schema: Schema, values: Values, given: Values) -> None:
    """Move a guessed cell that contradicts a given one."""
    for rule in schema.rules:
        broken = rule.broken(values, schema.columns)
        first, last = rule.names[0], rule.names[-1]
        if isinstance(rule, Order):
            for name, other, direction in ((last, first, 1), (first, last, -1)):
                column = schema.columns[name]
                assert isinstance(column, NumberColumn)
                move = broken & np.isnan(given[name])
                values[name][move] = column.precision.snap(
                    values[other][move] + direction * rule.strict * column.precision.step
                )
                broken &= ~move
        elif isinstance(rule, Lookup) and rule.is_plain:
            fitting = pd.Series(values[last]).map(dict(zip(rule.results, rule.keys, strict=True))).to_numpy()
            move = broken & np.isnan(given[first]) & ~np.isnan(fitting)
            values[first][move] = fitting[move]
