"""One table as related tables, and the values of their joined rows.

The one table's schema has already found each column's kind and withheld what is rare. So the related tables
hold plain numbers, dates and labels under keys of their own, and it makes up and spells all the rest.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.datetimes import DatetimeColumn
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.errors import TabUniteError
from tabunite.histories.history import History, Level, gap_column, key_column, parent_column
from tabunite.histories.levels import RealLevel, find_levels
from tabunite.keys import KeyGraph
from tabunite.models.registry import DEFAULT_MODEL
from tabunite.rules.evidence import Evidence
from tabunite.schema.keys.finding import find_keys
from tabunite.schema.keys.matching import column_of, parent_rows
from tabunite.schema.keys.roles import ranks_of
from tabunite.schema.modelled import learned_values
from tabunite.schema.table import Schema
from tabunite.settings import Settings

_IN_ORDER = 0.98  # the share of steps that go one way, in rows that are sorted


@dataclass(frozen=True)
class Split:
    history: History
    frames: dict[str, pd.DataFrame]
    graph: KeyGraph
    settings: Settings


def split_table(
    frame: pd.DataFrame, schema: Schema, evidence: Evidence, settings: Settings, seed: int = 0
) -> Split | None:
    """None if nobody has a history and no row refers to another, or if the settings ask for single rows."""
    if not (settings.history and schema.policy.is_safe and settings.model in (None, DEFAULT_MODEL)):
        if settings.references:
            raise TabUniteError(
                "`references` within one table need the default model and policy, and no --no-history"
            )
        return None
    real = find_levels(schema, evidence, frame)
    if len(real) == 1 and settings.order:
        raise TabUniteError(
            f"{settings.order!r} can order nobody's rows, as no person has several different ones: "
            "name the column that says whose a row is with --person"
        )
    if len(real) == 1 and not schema.keys.references:
        return None
    names = [*["people", *(f"groups {at}" for at in range(1, len(real) - 1))][: len(real) - 1], "rows"]
    levels = [
        Level(name, tuple(each.usual), each.ids, each.gaps) for name, each in zip(names, real, strict=True)
    ]
    frames = _frames(
        frame, schema, learned_values(schema, evidence, np.random.default_rng(seed), seed), levels, real
    )
    order = _declared_order(schema, settings, levels)
    tables = {
        each.table: _table_settings(schema, levels, at, frames, order) for at, each in enumerate(levels)
    }
    of_related = Settings.load(
        {"tables": tables, "person": names[0], "policy": schema.policy.name, "public_names": True},
        report=settings.report,
    )
    graph = find_keys(frames, of_related)
    levels = [replace(level, order=graph.tables[level.table].order) for level in levels]
    return Split(
        _with_row_order(frame, schema, evidence.values, levels, real),
        frames,
        graph,
        of_related,
    )


def _frames(
    frame: pd.DataFrame, schema: Schema, values: Values, levels: list[Level], real: list[RealLevel]
) -> dict[str, pd.DataFrame]:
    frames = {}
    for at, (level, own) in enumerate(zip(levels, real, strict=True)):
        first = np.unique(own.units, return_index=True)[1]
        columns: dict[str, Any] = {key_column(schema, level): np.arange(len(first)) + 1}
        if at:
            columns[key_column(schema, levels[at - 1])] = real[at - 1].units[first] + 1
        columns |= {
            name: _as_cells(schema.columns[name], values[name][rows]) for name, rows in own.usual.items()
        }
        frames[level.table] = pd.DataFrame(columns)
    rows = frames[levels[-1].table]
    for name in (name for level in levels for name in level.gaps):
        rows[gap_column(schema, name)] = np.isnan(values[name])
    for reference in schema.keys.references:
        parents = pd.Series(parent_rows(frame, reference, frame) + 1, dtype="Int64")
        rows[parent_column(schema, reference)] = parents.where(parents > 0)
    return frames


def _as_cells(column: Column, values: np.ndarray) -> Any:
    if isinstance(column, LabelColumn):
        codes = np.nan_to_num(column.as_shown(values), nan=-1).astype(int)
        return pd.Categorical.from_codes(
            codes, pd.Index(column.labels, dtype=object), column.kind == Kind.ordered
        )
    return column.decode(values).array


def _declared_order(schema: Schema, settings: Settings, levels: list[Level]) -> str | bool | None:
    if not (order := settings.order):
        return order
    structure = schema.structures.by_name.get(order)
    parts = [
        name
        for name in (structure.names if structure else ())
        if isinstance(schema.columns.get(name), DatetimeColumn)
    ]
    name = parts[0] if parts else order
    if name not in schema.columns or name in levels[0].columns:
        raise TabUniteError(
            f"{order!r} cannot put a person's rows in order: it is dropped, or fixed for a person"
        )
    if isinstance(column := schema.columns[name], LabelColumn) and column.kind not in (
        Kind.ordered,
        Kind.category,
    ):
        raise TabUniteError(f"{order!r} cannot put a person's rows in order: it is of kind {column.kind}")
    return name


def _table_settings(
    schema: Schema, levels: list[Level], at: int, frames: dict[str, pd.DataFrame], order: str | bool | None
) -> dict[str, Any]:
    level, columns = levels[at], {name: schema.columns[name] for name in levels[at].columns}
    labels = [name for name, column in columns.items() if isinstance(column, LabelColumn)]
    kinds = {name: str(x.kind) for name, x in columns.items() if name not in labels or x.kind == Kind.ordered}
    references = [{"columns": key_column(schema, above), "table": above.table} for above in levels[:at][-1:]]
    if level is levels[-1]:
        references += [
            {"columns": parent_column(schema, x), "table": level.table} for x in schema.keys.references
        ]
    said = {
        "key": key_column(schema, level),
        "references": references,
        "lookup": False,
        "kinds": kinds,
        "public": labels,
    }
    if at == 0:
        said["unique"] = []
    elif declared := _declared_keys(schema, levels[at - 1], level):
        said["unique"] = declared
    if order is False or order in level.columns:
        said["order"] = order
    return said


def _declared_keys(schema: Schema, above: Level, level: Level) -> list[list[str]]:
    """Those that say what may occur once in one owner's rows, as a patient's id and a day do."""
    rests = [
        set(key) - set(above.ids)
        for key in (schema.keys.key, *schema.keys.unique)
        if set(key) & set(above.ids)
    ]
    return [
        [key_column(schema, above), *sorted(rest)] for rest in rests if rest and rest <= set(level.columns)
    ]


def _direction(steps: np.ndarray) -> int:
    signs = np.sign(steps[~np.isnan(steps) & (steps != 0)])
    return int(np.sign(signs.mean())) if len(signs) and abs(signs.mean()) >= 2 * _IN_ORDER - 1 else 0


def _with_row_order(
    frame: pd.DataFrame, schema: Schema, values: Values, levels: list[Level], real: list[RealLevel]
) -> History:
    for at, (level, above) in enumerate(zip(levels[1:], real, strict=False), 1):
        if level.order:
            rows = np.argsort(above.units, kind="stable")
            steps = np.diff(values[level.order][rows])[np.diff(above.units[rows]) == 0]
            levels[at] = replace(level, direction=_direction(steps))
    history, people = History(tuple(levels), int(real[0].units.max()) + 1), real[0].units
    is_grouped = bool(np.count_nonzero(np.diff(people)) * _IN_ORDER <= people.max())
    top = set(levels[0].columns) & set(map(str, frame.columns)) if is_grouped and history.has_people else ()
    ids = (name for name, column in schema.columns.items() if name in top and column.kind == Kind.identifier)
    by_id = next((x for x in ids if _direction(np.diff(ranks_of(column_of(frame, x))) * 1.0) > 0), None)
    by_time = _direction(np.diff(values[history.order])) if history.order and not is_grouped else 0
    return replace(history, is_grouped=is_grouped, by_id=by_id, by_time=by_time)
