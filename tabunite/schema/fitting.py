"""From a user's table to the modelled one: kinds, rules, and what must not be kept."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.dtypes import unwrap
from tabunite.columns.inference import Examined, examine
from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.columns.labels import LabelColumn, labels_of
from tabunite.columns.numbers import NumberColumn
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.ids import IdFormat
from tabunite.fakes.styles import FORMATTED_SORTS, find_style
from tabunite.io.layout import Layout
from tabunite.io.limits import check_size
from tabunite.privacy.policy import Policy
from tabunite.rules.base import Lookup, pick_donors
from tabunite.rules.declared import declare_rule
from tabunite.rules.finding import RuleBook, find_rules
from tabunite.schema.table import Schema


def prepare(
    frame: pd.DataFrame,
    policy: Policy,
    kinds: Mapping[Any, str] | None = None,
    rules: Iterable[str] = (),
    seed: int = 0,
) -> tuple[Schema, pd.DataFrame]:
    """The plan that `finish` needs, and the modelled table that an encoder learns from."""
    schema, values = fit_schema(frame, policy, kinds, rules)
    rng = np.random.default_rng(seed)
    _replace_rare_labels(schema, values, rng)
    table = schema.to_modelled(values)
    for name, column in table.items():
        # A helper column is given a value where its own column is empty, so that it never decides emptiness.
        if name not in schema.columns and column.hasnans and column.notna().any():
            empty = column.isna().to_numpy()
            table.loc[empty, name] = column.array[rng.choice(np.flatnonzero(~empty), empty.sum())]
        if name not in schema.columns and isinstance(column.dtype, pd.CategoricalDtype):
            table[name] = table[name].cat.remove_unused_categories()
    return schema, table


def fit_schema(
    frame: pd.DataFrame, policy: Policy, kinds: Mapping[Any, str] | None = None, rules: Iterable[str] = ()
) -> tuple[Schema, Values]:
    if not isinstance(frame, pd.DataFrame):
        raise TabUniteError(
            f"expected a pandas DataFrame, not {type(frame).__name__}: read files with read_table"
        )
    check_size(*frame.shape)
    if len(frame) < 2 * policy.min_rows:
        raise TabUniteError(
            f"the table has {len(frame)} row(s), too few to hide any: it needs {2 * policy.min_rows}"
        )
    columns, values = {}, {}
    for (header, examined), (_, original) in zip(examine(frame, kinds).items(), frame.items(), strict=True):
        column = _fit_column(header, examined, original, policy.min_rows)
        columns[column.name], values[column.name] = column, column.encode(examined.plain)
    book = RuleBook()
    for text in [rules] if isinstance(rules, str) else rules:
        declare_rule(book, text, values, columns, policy.min_rows)
    if policy.finds_rules:
        find_rules(book, values, columns, policy.min_rows)
    for name in book.sources:
        # A derived moment gets its hour from its source, so the model need not learn it twice.
        if isinstance(derived := columns[name], DatetimeColumn):
            open_days = derived.weekdays if len(derived.weekdays) < 7 else ()
            columns[name] = replace(derived, splits_time=False, weekdays=open_days)
    return Schema(policy, len(frame), columns, book.in_order(), Layout.of(frame)), values


def _fit_column(header: Any, examined: Examined, original: pd.Series, min_rows: int) -> Column:
    plain, kind = examined.plain, examined.inference.kind
    common: dict[str, Any] = {
        "name": str(header),
        "header": header if isinstance(header, str | int | float) else str(header),
        "kind": kind,
        "reason": examined.inference.reason,
        "original": examined.original,
        "has_missing": bool(plain.hasnans),
    }
    if kind in FAKE_KINDS:
        return _fit_invented(examined, min_rows, common)
    is_flag = kind == Kind.boolean and plain.dtype.kind in "iuf"
    if (kind in (Kind.number, Kind.datetime) or is_flag) and plain.dtype.kind != "O":
        fitted = (DatetimeColumn if plain.dtype.kind in "Mm" else NumberColumn).fit(plain, min_rows, **common)
        if fitted:
            return fitted
    order = None
    if examined.original.categorical:
        order = labels_of(unwrap(original.cat.categories.to_series(), parse_text=False)[0])
    return LabelColumn.fit(plain, min_rows, order, **common)


def _fit_invented(examined: Examined, min_rows: int, common: dict[str, Any]) -> FakeColumn:
    states, sort = FakeColumn.states(examined.plain), examined.inference.sort
    column = FakeColumn.fit(states, min_rows, None, **common)
    real = pd.Series(labels_of(examined.plain[states == FakeColumn.FILLED].drop_duplicates()), dtype=object)
    if real.empty:
        return column
    if examined.plain.dtype.kind not in "Oiuf":
        raise TabUniteError(
            f"column {column.name!r} holds dates or truth values, so it cannot be of kind {column.kind}"
        )
    is_number = examined.plain.dtype.kind != "O"
    is_coded = column.kind == Kind.personal and not sort and real.head(200).str.contains(r"\d").mean() > 0.5
    has_format = column.kind == Kind.identifier or sort in FORMATTED_SORTS or is_coded or is_number
    id_format = IdFormat.fit(real, min_rows) if has_format else None
    return replace(
        column, sort=sort, id_format=id_format, style=find_style(real), plain_dtype=str(examined.plain.dtype)
    )


def _replace_rare_labels(schema: Schema, values: Values, rng: np.random.Generator) -> None:
    """Each takes a common label of its column: a rare city, that of another city in its state."""
    lookups = [rule for rule in schema.rules if isinstance(rule, Lookup)]
    for name, column in schema.columns.items():
        rare = ~column.allows(values[name])
        if not isinstance(column, LabelColumn) or not rare.any():
            continue
        if not column.labels:
            values[name][rare] = np.nan
            continue
        followers = [values[rule.names[1]] for rule in lookups if rule.names[0] == name]
        groups = np.nan_to_num(followers[-1], nan=-np.inf) if followers else np.zeros(schema.rows)
        values[name][rare] = values[name][pick_donors(groups, rare, ~rare & ~np.isnan(values[name]), rng)]
