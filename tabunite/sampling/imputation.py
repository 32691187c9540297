"""Filling a table's empty cells, and leaving every other cell as it is."""

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.arrow_types import MISFITS, as_type, family, plain_cells
from tabunite.columns.base import Column, Values
from tabunite.columns.numbers import NumberColumn
from tabunite.fakes.column import FakeColumn
from tabunite.models.base import Generator
from tabunite.rules.arithmetic import Arithmetic
from tabunite.rules.lookup import Lookup
from tabunite.sampling.finish import restore
from tabunite.schema.table import Schema
from tabunite.text.formats import TextFormat, is_missing_word, spell_column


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
        followers = [rule.names[-1] for rule in schema.rules if isinstance(rule, Arithmetic | Lookup)]
        in_rules = {name for rule in schema.rules for name in rule.names}
        # Of two terms, the coarser is guessed, since the finer can then be solved for.
        guessable.sort(key=lambda each: _fineness(schema.columns[each]))
        for name in sorted(guessable, key=lambda each: followers.index(each) if each in followers else -1):
            values[name][rows] = np.where(np.isnan(values[name][rows]), guessed[name], values[name][rows])
            if name in in_rules:
                _deduce(schema, values)
        _move_guesses(schema, values, given, followers)
        for rule in schema.rules * 2:  # twice, since an emptied cell may empty others
            rule.reconcile(values, given, schema.columns)
    filled = frame.copy()
    for at, name in enumerate(map(str, frame.columns)):
        if name in schema.structures.by_name:
            cells = frame.iloc[:, at].isna().to_numpy()
            made = _joined(
                schema, name, {each: schema.columns[each].as_shown(values[each][cells]) for each in guessable}
            )
            filled.isetitem(
                at, _fill(frame.iloc[:, at], cells, made).array if cells.any() else frame.iloc[:, at].array
            )
        elif name in guessable and (cells := np.isnan(given[name]) & ~np.isnan(values[name])).any():
            column = schema.columns[name]
            made = restore(column, column.decode(values[name][cells]))
            filled.isetitem(at, _fill(frame.iloc[:, at], cells, made).array)
    return filled


def _joined(schema: Schema, name: str, values: Values) -> pd.Series:
    """A cell stays empty if it needs a part that cannot be guessed."""
    empty = pd.Series([None] * len(next(iter(values.values()), [])), dtype=object)
    columns = {
        each.header: restore(each, each.decode(values[part])) if part in values else empty
        for part, each in schema.columns.items()
        if schema.structures.owner(part)
    }
    return schema.structures.join(columns)[schema.structures.by_name[name].header]


def _fineness(column: Column) -> float:
    if not isinstance(column, NumberColumn):
        return 0
    return (column.high - column.low) / column.precision.step if column.precision.step else np.inf


def _move_guesses(schema: Schema, values: Values, given: Values, followers: list[str]) -> None:
    """A guess that breaks a rule takes the nearest value, or the commonest label, that breaks the fewest."""
    pieces = [piece for rule in schema.rules for piece in rule.pieces]
    for name, column in schema.columns.items():
        rules = [rule for rule in pieces if name in rule.names]
        options = np.unique([each for rule in rules for each in rule.options(name, schema.columns)])
        if not len(options) or name in followers or isinstance(column, FakeColumn):
            continue
        names = {each for rule in rules for each in rule.names}
        fewest = np.sum([rule.broken(values, schema.columns) for rule in rules], axis=0)
        rows = np.flatnonzero(np.isnan(given[name]) & (fewest > 0))
        if not len(rows):
            continue
        trial, costs = {each: values[each][rows] for each in names}, []
        for option in options:
            trial[name] = np.full(len(rows), option)
            costs.append(np.sum([rule.broken(trial, schema.columns) for rule in rules], axis=0))
        if isinstance(column, NumberColumn):
            distances = np.abs(options[:, None] - values[name][rows])
        else:
            distances = np.outer([-np.sum(given[name] == each) for each in options], np.ones(len(rows)))
        best = np.lexsort((distances, costs), axis=0)[0]
        better = np.min(costs, axis=0) < fewest[rows]
        values[name][rows[better]] = options[best[better]]
        _follow(schema, values, given, rows[better])


def _follow(schema: Schema, values: Values, given: Values, rows: np.ndarray) -> None:
    """Compute the guessed followers of these rows again."""
    for rule in (each for each in schema.rules if isinstance(each, Arithmetic | Lookup)):
        part, result = {name: values[name][rows] for name in rule.names}, rule.names[-1]
        rule.apply(part, schema.columns)
        values[result][rows] = np.where(np.isnan(given[result][rows]), part[result], values[result][rows])


def _fill(column: pd.Series, cells: np.ndarray, made: pd.Series) -> pd.Series:
    dtype = column.dtype
    if isinstance(dtype, pd.ArrowDtype) and column.notna().any():
        return _fill_arrow(column, cells, made)
    merged = column.to_numpy(object, copy=True)
    if pd.api.types.infer_dtype(merged) == "string":
        made = _as_text(merged[cells], made)
    if isinstance(dtype, pd.CategoricalDtype):
        new = pd.Index(made.unique()).difference(dtype.categories)
        dtype = pd.CategoricalDtype([*dtype.categories, *new], dtype.ordered) if len(new) else dtype
    elif column.isna().all():
        dtype = made.dtype if cells.all() else np.dtype(object)
    elif dtype.kind in "iu" and made.dtype.kind == "f" and (made % 1 != 0).any():
        dtype = np.dtype(float)
    merged[cells] = made.to_numpy(object)
    return pd.Series(merged, dtype=object).astype(dtype)


def _fill_arrow(column: pd.Series, cells: np.ndarray, made: pd.Series) -> pd.Series:
    """Without Python objects, which have no room for a time's nanoseconds."""
    old, new = (plain_cells(pa.chunked_array(pa.array(each)), column.name) for each in (column, made))
    if pa.types.is_dictionary(old.type):
        old = old.cast(old.type.value_type)
    if family(old.type) == "string":
        new = pa.chunked_array([_as_text(old.filter(cells).to_numpy(), new.to_pandas())])
    rows = np.where(cells, len(old) + np.cumsum(cells) - 1, np.arange(len(old)))
    try:
        merged = pa.chunked_array([*old.chunks, *new.cast(old.type).chunks]).take(rows)
        return pd.Series(pd.arrays.ArrowExtensionArray(as_type(merged, pa.array(column).type)))
    except MISFITS:  # such as a fraction among whole numbers
        return _fill(column.astype(object), cells, made)


def _as_text(old: np.ndarray, made: pd.Series) -> pd.Series:
    """Guesses for a column of text. A stray word among its numbers is no gap, and stays."""
    is_gap = is_missing_word(pa.array(pd.Series(old, dtype="string").fillna(""), pa.string()))
    return spell_column(made, TextFormat()).to_pandas().where(is_gap, old)


def _deduce(schema: Schema, values: Values) -> None:
    for rule in schema.rules:
        rule.deduce(values, schema.columns)
