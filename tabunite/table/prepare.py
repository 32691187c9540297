"""From a user's table to the modelled one: kinds, rules, and what must not be kept."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.policy import Policy
from tabunite.table.columns import Column, InventedColumn, LabelColumn, NumberColumn, Values, labels_of
from tabunite.table.declared_rules import declare_rule
from tabunite.table.identifiers import IdFormat
from tabunite.table.kinds import INVENTED_KINDS, Examined, Kind, examine
from tabunite.table.layout import Layout
from tabunite.table.limits import check_size
from tabunite.table.moments import MomentColumn
from tabunite.table.plan import Plan
from tabunite.table.rule_finding import RuleBook, find_rules
from tabunite.table.rules import Lookup, pick_donors
from tabunite.table.storage import unwrap
from tabunite.table.styles import FORMATTED_SORTS, find_style


def prepare(
    frame: pd.DataFrame,
    policy: Policy,
    kinds: Mapping[Any, str] | None = None,
    rules: Iterable[str] = (),
    seed: int = 0,
) -> tuple[Plan, pd.DataFrame]:
    """The plan that `finish` needs, and the modelled table that an encoder learns from."""
    plan, values = make_plan(frame, policy, kinds, rules)
    rng = np.random.default_rng(seed)
    _replace_rare_labels(plan, values, rng)
    table = plan.to_modelled(values)
    for name, column in table.items():
        # A helper column is given a value where its own column is empty, so that it never decides emptiness.
        if name not in plan.columns and column.hasnans and column.notna().any():
            empty = column.isna().to_numpy()
            table.loc[empty, name] = column.array[rng.choice(np.flatnonzero(~empty), empty.sum())]
        if name not in plan.columns and isinstance(column.dtype, pd.CategoricalDtype):
            table[name] = table[name].cat.remove_unused_categories()
    return plan, table


def make_plan(
    frame: pd.DataFrame, policy: Policy, kinds: Mapping[Any, str] | None = None, rules: Iterable[str] = ()
) -> tuple[Plan, Values]:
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
        if isinstance(derived := columns[name], MomentColumn):
            open_days = derived.weekdays if len(derived.weekdays) < 7 else ()
            columns[name] = replace(derived, splits_time=False, weekdays=open_days)
    return Plan(policy, len(frame), columns, book.in_order(), Layout.of(frame)), values


def _fit_column(header: Any, examined: Examined, original: pd.Series, min_rows: int) -> Column:
    plain, kind = examined.plain, examined.inference.kind
    common: dict[str, Any] = {
        "name": str(header),
        "header": header if isinstance(header, str | int | float) else str(header),
        "kind": kind,
        "reason": examined.inference.reason,
        "storage": examined.storage,
        "has_missing": bool(plain.hasnans),
    }
    if kind in INVENTED_KINDS:
        return _fit_invented(examined, min_rows, common)
    is_flag = kind == Kind.boolean and plain.dtype.kind in "iuf"
    if (kind in (Kind.number, Kind.datetime) or is_flag) and plain.dtype.kind != "O":
        fitted = (MomentColumn if plain.dtype.kind in "Mm" else NumberColumn).fit(plain, min_rows, **common)
        if fitted:
            return fitted
    order = None
    if examined.storage.categorical:
        order = labels_of(unwrap(original.cat.categories.to_series(), parse_text=False)[0])
    return LabelColumn.fit(plain, min_rows, order, **common)


def _fit_invented(examined: Examined, min_rows: int, common: dict[str, Any]) -> InventedColumn:
    states, sort = InventedColumn.states(examined.plain), examined.inference.sort
    column = InventedColumn.fit(states, min_rows, None, **common)
    real = pd.Series(
        labels_of(examined.plain[states == InventedColumn.FILLED].drop_duplicates()), dtype=object
    )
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


def _replace_rare_labels(plan: Plan, values: Values, rng: np.random.Generator) -> None:
    """Each takes a common label of its column: a rare city, that of another city in its state."""
    lookups = [rule for rule in plan.rules if isinstance(rule, Lookup)]
    for name, column in plan.columns.items():
        rare = ~column.allows(values[name])
        if not isinstance(column, LabelColumn) or not rare.any():
            continue
        if not column.labels:
            values[name][rare] = np.nan
            continue
        followers = [values[rule.names[1]] for rule in lookups if rule.names[0] == name]
        groups = np.nan_to_num(followers[-1], nan=-np.inf) if followers else np.zeros(plan.rows)
        values[name][rare] = values[name][pick_donors(groups, rare, ~rare & ~np.isnan(values[name]), rng)]
