"""Writing tables to a database, in one transaction."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd
import sqlalchemy as sa

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path
from tabunite.io.declared import listed
from tabunite.io.locations import Location, Url, dialect_of, file_of
from tabunite.io.sql.base import Spelled, Writable, name_of
from tabunite.io.sql.constraints import constrain
from tabunite.io.sql.opening import opened
from tabunite.io.sql.planning import Plan, plan_table
from tabunite.keys import KeyGraph

_ACTIONS = ("CASCADE", "SET NULL", "SET DEFAULT", "RESTRICT")
_SERIALS = {"SMALLINT": "SMALLSERIAL", "INTEGER": "SERIAL", "BIGINT": "BIGSERIAL"}


def write_database(
    frames: Mapping[str, pd.DataFrame],
    location: Location,
    keys: KeyGraph | None,
    replacing: bool,
    source: Path | None = None,
) -> list[str]:
    """Gives a note for each table that lacks something which its input declared."""
    file = file_of(location)
    if file is None or (file.is_file() and file.stat().st_size):
        return _write(frames, location, location, keys, replacing, commit=True)
    with atomic_path(file, source) as partial:
        return _write(frames, _at(partial, location), location, keys, replacing, commit=True)


def rehearse(frames: Mapping[str, pd.DataFrame], location: Location, replacing: bool) -> None:
    """Create the tables with no rows and take that back, to be refused now if it is to be refused later."""
    empty, file = {name: frame.iloc[:0] for name, frame in frames.items()}, file_of(location)
    with TemporaryDirectory() as folder:
        is_new = file is not None and not (file.is_file() and file.stat().st_size)
        _write(empty, _at(Path(folder, "trial"), location) if is_new else location, location, None, replacing)


def _at(file: Path, location: Location) -> Location:
    """The same kind of database in another file."""
    moved = Url(dialect_of(location) or "", "", "")
    moved.file, moved.schema = file, getattr(location, "schema", None)
    return moved


def _write(
    frames: Mapping[str, pd.DataFrame],
    location: Location,
    shown: Location,
    keys: KeyGraph | None,
    replacing: bool,
    commit: bool = False,
    checks: bool = True,
) -> list[str]:
    plans: dict[str, Plan] = {}
    try:
        with opened(location, writable=True, shown=shown) as database:
            assert isinstance(database, Writable)
            database.drop(_existing(database, frames, shown, replacing))
            plans = {name: plan_table(name, frame, database) for name, frame in frames.items()}
            for plan in plans.values():
                if not checks and plan.declared.checks:
                    plan.declared = replace(plan.declared, checks=())
                    plan.lose("its checks, as this database refused one")
            constrain(plans, keys, database.dialect)
            tables = _tables(plans, database)
            database.create(list(plans.values()), tables)
            for table in tables.values():
                for index in sorted(table.indexes, key=lambda each: str(each.name)):
                    database.run(sa.schema.CreateIndex(index))
            if commit:
                database.commit()
    except TabUniteError as error:
        # A check was tested in DuckDB, and may mean something else here. The rows matter more than it does.
        if not (checks and "check constraint" in str(error).lower()):
            raise
        return _write(frames, location, shown, keys, replacing, commit, checks=False)
    return [
        f"table {name!r} is written without {'; '.join(dict.fromkeys(plan.declared.lost))}"
        for name, plan in plans.items()
        if plan.declared.lost
    ]


def _existing(database: Writable, names: Mapping[str, Any], shown: Location, replacing: bool) -> list[str]:
    fold = str if database.dialect == "postgresql" else str.lower
    wanted = set(map(fold, names))
    existing = [name for name in database.table_names() if fold(name) in wanted]
    if existing and not replacing:
        raise TabUniteError(
            f"{shown} already has {listed(existing[:5])}{' and more' * (len(existing) > 5)}: "
            "choose another output, or say --replace"
        )
    for other in database.table_names() if existing else ():
        if other not in existing and any(
            key.table in existing for key in database.describe(other).foreign_keys
        ):
            raise TabUniteError(f"{shown} has a table {other!r} that refers to one which would be replaced")
    return existing


def _tables(plans: Mapping[str, Plan], database: Writable) -> dict[str, sa.Table]:
    metadata, dialect = sa.MetaData(schema=database.schema and name_of(database.schema)), database.dialect
    tables = {name: _table(plan, metadata, database) for name, plan in plans.items()}
    for name, plan in plans.items():
        for key in plan.declared.foreign_keys:
            actions = {"ondelete": key.on_delete.upper(), "onupdate": key.on_update.upper()}
            options: dict[str, Any] = {
                x: y for x, y in actions.items() if y in _ACTIONS and dialect != "duckdb"
            }
            if dialect == "postgresql" and key.columns in plan.orphaned:
                options["postgresql_not_valid"] = True
            own, theirs = _columns(tables[name], key.columns), _columns(tables[key.table], key.to)
            tables[name].append_constraint(sa.ForeignKeyConstraint(own, theirs, **options))
    return tables


def _columns(table: sa.Table, names: tuple[str, ...]) -> list[sa.Column]:
    by_name = {column.name: column for column in table.columns}
    return [by_name[name] for name in names]


def _table(plan: Plan, metadata: sa.MetaData, database: Writable) -> sa.Table:
    declared = plan.declared
    counts_on = [declared.columns[name].counter for name in declared.key] == ["autoincrement"]
    columns = [_column(plan, at, name, database, counts_on) for at, name in enumerate(declared.columns)]
    table = sa.Table(name_of(plan.name), metadata, *columns, sqlite_autoincrement=counts_on)
    if declared.key:
        table.append_constraint(sa.PrimaryKeyConstraint(*_columns(table, declared.key)))
    for names in declared.unique:
        table.append_constraint(sa.UniqueConstraint(*_columns(table, names)))
    for check in declared.checks:
        table.append_constraint(sa.CheckConstraint(sa.literal_column(check)))
    for column, own in zip(columns, declared.columns.values(), strict=True):
        if own.labels and not own.enum:
            table.append_constraint(sa.CheckConstraint(column.in_([sa.literal(x) for x in own.labels])))
    for at, names in enumerate(declared.indexes if database.dialect != "duckdb" else ()):
        digest = hashlib.sha256(plan.name.encode()).hexdigest()[:6]
        sa.Index(name_of(f"{plan.name[:12]}_{digest}_{at + 1}"), *_columns(table, names))
    return table


def _column(plan: Plan, at: int, name: str, database: Writable, counts_on: bool) -> sa.Column:
    own, sort = plan.declared.columns[name], plan.types[name]
    options: dict[str, Any] = {
        "server_default": sa.literal_column(f"({own.default})") if own.default else None
    }
    more = []
    if own.counter and database.dialect == "sqlite":
        sort = sa.Integer() if counts_on and name in plan.declared.key else sort
    elif own.counter == "serial" and database.dialect == "postgresql" and own.type in _SERIALS:
        sort, options = Spelled(_SERIALS[own.type]), {}
    elif own.counter and database.dialect == "postgresql":
        more, options = [sa.Identity(always=own.counter == "always")], {}
    elif own.counter:
        options = database.counter(plan, name)
    is_required = own.required or bool(more) or (name in plan.declared.key and database.dialect != "sqlite")
    # SQLAlchemy's own key for the column is plain, as it makes names of parameters from it.
    return sa.Column(
        name_of(name),
        sort,
        *more,
        key=f"c{at}",
        nullable=not is_required,
        autoincrement="auto" if more else False,
        **options,
    )
