"""Fitting a schema to a user's table: kinds, rules, and what must not be kept."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from tabunite.cells.codes import Codes, are_short
from tabunite.cells.structures import Structures
from tabunite.columns.base import Column
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.dtypes import unwrap
from tabunite.columns.inference import Examined
from tabunite.columns.kinds import FAKE_KINDS, LABEL_KINDS, Kind
from tabunite.columns.labels import LabelColumn, labels_of
from tabunite.columns.numbers import NumberColumn
from tabunite.columns.placeholders import SHORTEST
from tabunite.errors import TabUniteError
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.ids import IdFormat
from tabunite.fakes.roles import fit_people
from tabunite.fakes.styles import FORMATTED_SORTS, find_style
from tabunite.io.layout import Layout
from tabunite.io.limits import check_size
from tabunite.io.names import check_names, hiding_personal
from tabunite.privacy.policy import Policy
from tabunite.privacy.statistics import Statistics
from tabunite.rules.base import Rule
from tabunite.rules.book import RuleBook
from tabunite.rules.codes import make_codes, set_codes_apart
from tabunite.rules.declared import declare_rule
from tabunite.rules.evidence import Evidence
from tabunite.rules.finding import find_rules
from tabunite.rules.wanted import text_format_of
from tabunite.schema.splitting import split_table
from tabunite.schema.table import Schema
from tabunite.settings import TableSettings

_RECURRING = 0.9  # with fewer distinct values than this share of its cells, a code repeats


def fit_schema(frame: pd.DataFrame, settings: TableSettings, policy: Policy) -> tuple[Schema, Evidence]:
    """The schema, and beside it the real rows that it was fitted to."""
    if not isinstance(frame, pd.DataFrame):
        raise TabUniteError(
            f"expected a pandas DataFrame, not {type(frame).__name__}: read files with read_table"
        )
    check_size(*frame.shape)
    if len(frame) < 2 * policy.least_people:
        raise TabUniteError(
            f"the table has {len(frame)} row(s), too few to hide any: it needs {2 * policy.least_people}"
        )
    if policy.is_safe:
        check_names(frame, settings)
    with hiding_personal(settings, frame.columns):
        schema, evidence = fit_columns(frame, settings, policy)
        return with_rules(schema, evidence, settings.rules), evidence


def fit_columns(
    frame: pd.DataFrame, settings: TableSettings, policy: Policy, people: np.ndarray | None = None
) -> tuple[Schema, Evidence]:
    """The schema without its rules. `people` says whose each row is, where another table knows that."""
    settings.check_columns(frame.columns)
    split = split_table(frame, settings, policy, people)
    person, structures = split.person, split.structures
    if person:
        person.require(structures.beside(frame, split.frame), 2 * policy.least_people)
    statistics, columns, values = Statistics(policy, split.people), {}, {}
    layout = Layout.of(frame)
    for header, examined in split.examined.items():
        if str(header) in settings.drop:
            continue
        is_public = str(header) in settings.public and examined.inference.kind in LABEL_KINDS
        answers = statistics.exact() if is_public else statistics
        is_of_code = isinstance(structures.owner(str(header)), Codes)
        column = _fit_column(header, examined, split.frame[header], answers, is_of_code)
        column = _within_declared_length(column, layout)
        if isinstance(column, NumberColumn):
            text_format = text_format_of(column, layout.text_formats)
            column = set_codes_apart(column, examined.plain, statistics, settings.rules, text_format)
        columns[column.name], values[column.name] = column, column.encode(examined.plain)
    plains = {str(header): examined.plain for header, examined in split.examined.items()}
    for column in fit_people(columns, plains, values, statistics):
        columns[column.name], values[column.name] = column, column.encode(plains[column.name])
    parts = {name for each in structures for name in each.names} - {
        each.form_name for each in structures if not structures.owner(each.name)
    }
    evidence = Evidence(values, columns, statistics, settings.public, layout.text_formats, parts)
    layout = _shown_layout(layout.harmless([*columns, *structures.by_name]), evidence, structures)
    layout = _with_shown_declaration(layout, columns, settings)
    return Schema(policy, len(frame), columns, [], layout, person, structures), evidence


def with_rules(
    schema: Schema,
    evidence: Evidence,
    declared: Iterable[str],
    fixed: Collection[str] = (),
    keeps: Callable[[Rule], bool] = lambda rule: True,
) -> Schema:
    """With the declared rules, and the found ones that it `keeps`. None computes a `fixed` column."""
    columns, book = dict(schema.columns), RuleBook(sources={name: [] for name in fixed})
    for text in declared:
        declare_rule(text, evidence, book)
    for column in columns.values():
        if isinstance(column, NumberColumn) and column.codes:
            book.add(make_codes(column))
    if schema.policy.is_safe:
        find_rules(evidence, book)
    rules = [rule for rule in book.in_order() if rule.declared or keeps(rule)]
    for name in (rule.names[-1] for rule in rules if rule.derives):
        # A derived moment gets its hour from its source, so the model need not learn it twice.
        if isinstance(derived := columns[name], DatetimeColumn):
            open_days = derived.weekdays if len(derived.weekdays) < 7 else ()
            columns[name] = replace(derived, splits_time=False, weekdays=open_days)
    rules = _beyond_structures(rules, replace(evidence, columns=columns), schema.structures)
    return replace(schema, columns=columns, rules=rules).with_distinct_helpers()


def _beyond_structures(rules: list[Rule], evidence: Evidence, structures: Structures) -> list[Rule]:
    """Without those that only say which parts a form has. They hold among shuffled parts too."""
    columns, rng = evidence.columns, np.random.default_rng(0)
    padded = structures.padded(evidence.values, columns, seed=0)
    drawn = {name: rng.permutation(cells) for name, cells in padded.items() if structures.owner(name)}
    structures.conform(shuffled := dict(drawn), columns, drawn)

    def is_implied(rule: Rule) -> bool:
        is_on_parts = len(rule.names) > 1 and set(rule.names) <= shuffled.keys()
        return is_on_parts and not (rule.declared or rule.derives or rule.broken(shuffled, columns).any())

    return [rule for rule in rules if not is_implied(rule)]


def _shown_layout(layout: Layout, evidence: Evidence, structures: Structures) -> Layout:
    """A value label is a real value, so it stays only if what it labels is common and is shown."""
    variables = {
        name: each.only(set()) for name, each in layout.variables.items() if name in structures.by_name
    }
    for name, column in evidence.columns.items():
        if variable := layout.variables.get(name):
            shown: set[object] = set()
            if variable.value_labels and type(column) is LabelColumn:
                shown = set(
                    column.decode(np.arange(len(column.labels) - column.has_placeholder, dtype=float))
                )
            elif variable.value_labels and isinstance(column, NumberColumn):
                shown = set(evidence.statistics.counts(evidence.values[name]).index)
            variables[name] = variable.only(shown)
    return replace(layout, variables=variables)


def _with_shown_declaration(layout: Layout, columns: dict[str, Column], settings: TableSettings) -> Layout:
    """A database's enums, checks and defaults may quote no value but the labels that are shown."""
    if not layout.declared:
        return layout
    labels = {name: each.labels for name, each in columns.items() if type(each) is LabelColumn}
    return replace(layout, declared=layout.declared.without(settings.drop).showing(labels, settings.public))


def _within_declared_length(column: Column, layout: Layout) -> Column:
    """`(other)` does not fit a column such as CHAR(2)."""
    if type(column) is LabelColumn and column.has_placeholder and column.plain_dtype == "object":
        length = layout.declared and layout.declared.length_of(column.name)
        if length and len(column.labels[-1]) > length and SHORTEST not in column.labels:
            return replace(column, labels=[*column.labels[:-1], SHORTEST])
    return column


def _fit_column(
    header: Any, examined: Examined, original: pd.Series, statistics: Statistics, is_of_code: bool
) -> Column:
    plain, kind = examined.plain, examined.inference.kind
    common: dict[str, Any] = {
        "name": str(header),
        "header": header if isinstance(header, str | int | float) else str(header),
        "kind": kind,
        "reason": examined.inference.reason,
        "original": examined.original.with_exact(original, plain, statistics),
        "has_missing": statistics.count(plain.isna().to_numpy()) > 0,
    }
    if kind in FAKE_KINDS:
        return _fit_invented(examined, statistics, common, is_of_code)
    is_flag = kind == Kind.boolean and plain.dtype.kind in "iuf"
    if (kind in (Kind.number, Kind.datetime) or is_flag) and plain.dtype.kind != "O":
        fitted = (DatetimeColumn if plain.dtype.kind in "Mm" else NumberColumn).fit(
            plain, statistics, **common
        )
        if fitted:
            return fitted
    order = None
    if examined.original.categorical:
        order = labels_of(unwrap(original.cat.categories.to_series(), parse_text=False)[0])
    return LabelColumn.fit(plain, statistics, order, **common)


def _fit_invented(
    examined: Examined, statistics: Statistics, common: dict[str, Any], is_of_code: bool
) -> FakeColumn:
    states, sort = FakeColumn.states(examined.plain), examined.inference.sort
    column = FakeColumn.fit(states, statistics, None, **common)
    distinct = examined.plain[states == FakeColumn.FILLED].drop_duplicates()
    real = pd.Series(labels_of(distinct), dtype=object)
    if real.empty:
        return column
    if examined.plain.dtype.kind not in "Oiuf":
        raise TabUniteError(
            f"column {column.name!r} holds dates or truth values, so it cannot be of kind {column.kind}"
        )
    is_number = examined.plain.dtype.kind != "O"
    is_coded = column.kind == Kind.personal and not sort and real.head(200).str.contains(r"\d").mean() > 0.5
    has_format = column.kind == Kind.identifier or sort in FORMATTED_SORTS or is_coded or is_number
    filled = (states == FakeColumn.FILLED).to_numpy()
    holders = None if statistics.people is None else statistics.people[distinct.index]
    recurs = is_of_code and len(real) < _RECURRING * filled.sum() and are_short(real.to_numpy())
    fit_format = IdFormat.fit_recurring if recurs else IdFormat.fit
    form: dict[str, Any] = {
        "id_format": fit_format(real, holders) if has_format else None,
        "style": find_style(real),
    }
    return replace(
        column, sort=sort, plain_dtype=str(examined.plain.dtype), **statistics.fact(form, filled) or {}
    )
