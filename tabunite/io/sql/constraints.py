"""Which keys and checks hold in the rows to be written. One that does not is left out, and that is said."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa
from sqlalchemy.dialects.postgresql.base import PGDialect

from tabunite.columns.arrow_types import MISFITS
from tabunite.io.declared import Columns, ForeignKey, listed
from tabunite.io.sql.expressions import columns_in, portable
from tabunite.io.sql.planning import Plan
from tabunite.io.sql.types import SqlType, conform
from tabunite.keys import KeyGraph, TableKeys

PLAIN_SQL = PGDialect(paramstyle="qmark")  # quotes as the standard says, and doubles no %
PLAIN_SQL._backslash_escapes = False
SEALED: dict[str, Any] = {"enable_external_access": False}  # DuckDB opens no other file and no address
_MOST_GENERATIONS = 1_000
_EMPTY, _ORPHAN = -1, -2


def constrain(plans: Mapping[str, Plan], keys: KeyGraph | None, dialect: str) -> None:
    for name, plan in plans.items():
        _add_keys(plan, keys.tables.get(name, TableKeys()) if keys else TableKeys())
        _keep_checks(plan)
    kept: dict[str, list[ForeignKey]] = {name: [] for name in plans}
    references = [(plan, key) for plan in plans.values() for key in plan.declared.foreign_keys]
    # Required ones first, so that where DuckDB cannot have a cycle, it is opened at an optional one.
    for plan, key in sorted(references, key=lambda each: each[0].cells[each[1].columns[0]].null_count > 0):
        if why := _why_not(plan, key, plans, kept, dialect):
            plan.lose(f"the foreign key {listed(key.columns)}, as {why}")
        else:
            kept[plan.name].append(key)
    for name, plan in plans.items():
        in_order = tuple(key for key in plan.declared.foreign_keys if key in kept[name])
        plan.declared = replace(plan.declared, foreign_keys=in_order)


def _add_keys(plan: Plan, found: TableKeys) -> None:
    """The declared keys, and those that were given or inferred."""
    declared, has_all = plan.declared, set(plan.cells.column_names).issuperset
    key = declared.key or (found.key if has_all(found.key) else ())
    unique = [x for x in dict.fromkeys([*declared.unique, found.key, *found.unique]) if x and x != key]
    if any(plan.cells[name].null_count for name in key):
        plan.lose(f"the primary key {listed(key)}, which has empty cells")
        key, unique = (), [key, *unique]
    holding = []
    for columns in filter(has_all, filter(None, [key, *unique])):
        if _index(plan.cells.select(columns).drop_null()).is_unique:
            holding.append(columns)
        else:
            plan.lose(f"the unique key {listed(columns)}, which has repeats")
    known = {each.columns for each in declared.foreign_keys}
    more = [ForeignKey(x.columns, x.table, x.to) for x in found.references if x.columns not in known]
    plan.declared = replace(
        plan.declared,
        key=key if key in holding else (),
        unique=tuple(each for each in holding if each != key),
        foreign_keys=tuple(each for each in (*declared.foreign_keys, *more) if has_all(each.columns)),
    )


def _index(cells: pa.Table) -> pd.Index:
    columns = [each.to_pandas(integer_object_nulls=True) for each in cells.columns]
    return pd.Index(columns[0]) if len(columns) == 1 else pd.MultiIndex.from_arrays(columns)


def _keep_checks(plan: Plan) -> None:
    kept = []
    for text in plan.declared.checks:
        check = portable(text, plan.cells.column_names)
        if check and _holds(check, plan.cells):
            kept.append(check)
        else:
            plan.lose(f"a check on {listed(columns_in(text))}, which the new rows do not all pass")
    plan.declared = replace(plan.declared, checks=tuple(kept))


def _holds(check: str, cells: pa.Table) -> bool:
    columns = {
        x: pa.nulls(len(cells)) if cells[x].null_count == len(cells) else cells[x] for x in columns_in(check)
    }
    with closing(duckdb.connect(config=SEALED)) as scratch:
        try:
            return not scratch.from_arrow(pa.table(columns)).filter(f"NOT ({check})").limit(1).fetchall()
        except duckdb.Error:
            return False


def _why_not(
    plan: Plan, key: ForeignKey, plans: Mapping[str, Plan], kept: dict[str, list[ForeignKey]], dialect: str
) -> str:
    parent = plans.get(key.table)
    if parent is None or len(key.to) != len(key.columns):
        return "its table is not in the output"
    if set(key.to) not in map(set, (parent.declared.key, *parent.declared.unique)):
        return "what it refers to is not unique"
    if not _take_types(plan, key.columns, parent, key.to, dialect):
        return "its type is not that of its parent"
    own, theirs = plan.cells.select(key.columns), parent.cells.select(key.to)
    filled, named = (
        np.all([x.is_valid().to_numpy() for x in each.columns], axis=0) for each in (own, theirs)
    )
    places = _index(theirs.filter(named)).get_indexer(_index(own.filter(filled)))
    parents = np.full(len(own), _EMPTY)
    parents[filled] = np.append(np.flatnonzero(named), _ORPHAN)[places]
    if (parents == _ORPHAN).any():
        if dialect == "duckdb" or key not in plan.source_keys:
            return "some rows have no parent"
        plan.orphaned.add(key.columns)
    if dialect == "duckdb" and not (
        _has_depths(plan, parents) if parent is plan else not _reaches(key.table, plan.name, kept)
    ):
        return "DuckDB cannot fill a cycle of keys"
    return ""


def _take_types(plan: Plan, columns: Columns, parent: Plan, to: Columns, dialect: str) -> bool:
    """A reference must be comparable with its parent's key, and DuckDB wants the very same type."""
    for name, other in zip(columns, to, strict=True):
        own, sort = (SqlType.parse(x.declared.columns[y].type) for x, y in ((plan, name), (parent, other)))
        is_alike = own and sort and dialect != "duckdb" and own.family[:3] == sort.family[:3]
        if (
            str(plan.types[name].compile(PLAIN_SQL)) == str(parent.types[other].compile(PLAIN_SQL))
            or is_alike
        ):
            continue
        cells = plan.cells[name].combine_chunks()
        try:
            fitted = sort and conform(cells.cast(parent.cells[other].type), sort, dialect)
        except MISFITS:
            return False
        if fitted is None:
            return False
        plan.cells = plan.cells.set_column(plan.cells.column_names.index(name), name, fitted)
        plan.types[name] = parent.types[other]
    return True


def _reaches(start: str, goal: str, kept: dict[str, list[ForeignKey]]) -> bool:
    return start == goal or any(_reaches(key.table, goal, kept) for key in kept[start] if key.table != start)


def _has_depths(plan: Plan, parents: np.ndarray) -> bool:
    """Whether the rows can be put in generations, by this and the table's other references to itself."""
    links = [*plan.self_links, parents]
    depths = np.zeros(len(parents), int)
    for _ in range(_MOST_GENERATIONS):
        deeper = np.max([np.where(each < 0, 0, depths[each] + 1) for each in links], axis=0)
        if (deeper == depths).all():
            plan.self_links, plan.depths = links, depths
            return True
        depths = deeper
    return False
