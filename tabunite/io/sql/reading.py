"""A database's tables as Arrow cells, in the types that it declares."""

import re
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from tabunite.columns.arrow_types import MISFITS, plain_cells, spell_arrow_type
from tabunite.columns.personal import header_words, names_a_person
from tabunite.errors import TabUniteError, unknown_name
from tabunite.io.base import StoredTable
from tabunite.io.declared import Declaration, listed
from tabunite.io.layout import Layout
from tabunite.io.locations import Location
from tabunite.io.names import are_personal
from tabunite.io.sql.base import Database
from tabunite.io.sql.expressions import listed_labels, portable
from tabunite.io.sql.opening import opened, origin_of
from tabunite.io.sql.subsets import choose_subset
from tabunite.io.sql.types import INTEGERS, SqlType, conform
from tabunite.io.variables import Variable
from tabunite.settings import TableSettings

_MOST_WORDS = 100
_OF_A_SORT = r"(?:type|status|state|role|kind|level|tier|class|category|gender|sex)$"
_WORD = re.compile(r"[a-z]{1,20}(?:[-_ ][a-z]{1,12}){0,2}|[A-Z]{1,20}(?:[-_][A-Z]{1,12}){0,2}")
_EMPTY_TYPES = {
    **dict.fromkeys(INTEGERS, pa.int64()),
    **dict.fromkeys(("float", "decimal"), pa.float64()),
    "bool": pa.bool_(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "zoned": pa.timestamp("us", "UTC"),
    "binary": pa.binary(),
}


def count_tables(location: Location) -> int:
    with opened(location) as database:
        return len(database.table_names())


def read_one(location: Location, settings: TableSettings) -> StoredTable:
    """The table or the view that `settings` name, or else the only table."""
    with opened(location) as database:
        names = _table_names(database, may_be_none=bool(settings.sheet))
        if settings.sheet is None and len(names) > 1:
            raise TabUniteError(
                f"{location} has {len(names)} tables: choose one with --table, or use read_tables"
            )
        if (name := settings.sheet or names[0]) not in (known := [*names, *database.view_names()]):
            raise unknown_name("table", name, known)
        return _read(database, {name: settings}, None)[name]


def read_all(
    location: Location,
    settings_of: Callable[[Collection[str]], Mapping[str, TableSettings]],
    person: str | None,
) -> tuple[dict[str, StoredTable], list[str]]:
    """Every table, and notes on what else the database has."""
    with opened(location) as database:
        views = database.view_names()
        notes = [f"left out {len(views)} view(s) or virtual table(s): {listed(views[:10])}"] * bool(views)
        return _read(database, settings_of(_table_names(database)), person), notes


def _table_names(database: Database, may_be_none: bool = False) -> list[str]:
    if not (names := database.table_names()) and not may_be_none:
        where = (
            f" in the schema {database.schema!r}: name another with ?schema=NAME" if database.schema else ""
        )
        raise TabUniteError(f"{database.location} has no table{where}")
    return names


def _read(
    database: Database, settings: Mapping[str, TableSettings], person: str | None
) -> dict[str, StoredTable]:
    described = {name: _portable(database.describe(name)) for name in settings}
    tables = {name: database.table(each) for name, each in described.items()}
    subset = choose_subset(database, described, tables, settings, person)
    cells = {}
    for name, declared in described.items():
        table, types = tables[name], [SqlType.parse(each.type) for each in declared.columns.values()]
        selected = (database.readable(x, sort).label(None) for x, sort in zip(table.c, types, strict=True))
        query = sa.select(*selected).select_from(table).where(*subset.conditions.get(name, ()))
        if database.dialect not in ("sqlite", "duckdb"):  # a server's own order changes from day to day
            query = query.order_by(*(table.c[each] for each in declared.key))
        cells[name] = pa.table(database.fetch(query), list(declared.columns))
    notes, origin = subset.close(cells), origin_of(database.location, database)
    layouts = {name: Layout(notes=notes.get(name, ()), origin=origin) for name in settings}
    path = Path(str(database.location))
    return {x: _stored(path, cells[x], described[x], layouts[x], settings[x].public) for x in settings}


def _portable(declared: Declaration) -> Declaration:
    """With its checks and defaults in the shared part of SQL, and its foreign keys in the columns' order."""
    columns, checks, lost = dict(declared.columns), [], list(declared.lost)
    for text in declared.checks:
        if (check := portable(text, columns, declared.dialect)) is None:
            lost.append("a check that is not plain enough to be carried safely")
        elif (found := listed_labels(check)) and not columns[found[0]].labels:
            columns[found[0]] = replace(columns[found[0]], labels=found[1])
        else:
            checks.append(check)
    for name, column in columns.items():
        default = portable(column.default, dialect=declared.dialect) or ""
        if column.default and not default:
            lost.append(f"the default of {name!r}")
        # DuckDB's enums are often made from the data, as from a categorical of pandas.
        is_typed = declared.dialect != "duckdb" or not column.enum
        is_vocabulary = is_typed and _are_plain_words(name, column.labels or ())
        columns[name] = replace(
            column, default="" if default == "NULL" else default, is_vocabulary=is_vocabulary
        )
    places = {name: at for at, name in enumerate(columns)}
    references = sorted(declared.foreign_keys, key=lambda key: (places[key.columns[0]], key.table))
    return replace(
        declared, columns=columns, checks=tuple(checks), foreign_keys=tuple(references), lost=tuple(lost)
    )


def _are_plain_words(name: str, labels: tuple[str, ...]) -> bool:
    header = header_words(name)
    is_of_people = (names_a_person(header) or header.endswith(" by")) and not re.search(_OF_A_SORT, header)
    is_plain = 0 < len(labels) <= _MOST_WORDS and all(map(_WORD.fullmatch, labels))
    return is_plain and not is_of_people and not are_personal([each.title() for each in labels]).any()


def _stored(
    path: Path, cells: pa.Table, declared: Declaration, layout: Layout, public: Collection[str]
) -> StoredTable:
    columns, variables, loose, held = {}, {}, [], {}
    for name, column in declared.columns.items():
        sort = SqlType.parse(column.type) or SqlType("")
        typed = _typed(plain_cells(cells[name], name).combine_chunks(), sort, declared.dialect)
        if typed is None:
            loose.append(name)
        columns[name] = cells[name].cast(pa.string()) if typed is None else typed
        is_text = pa.types.is_string(columns[name].type)
        # In SQLite text may well be a date, which is for the reader to find out.
        arrow_type = "" if is_text and declared.dialect == "sqlite" else spell_arrow_type(columns[name].type)
        variables[name] = Variable(arrow_type, is_json=sort.family == "json" and not sort.depth)
        if quoted := sorted(declared.texts(name)):
            present = (
                pc.is_in(pa.array(quoted), columns[name]).to_pylist() if is_text else [False] * len(quoted)
            )
            held[name] = [text for text, is_held in zip(quoted, present, strict=True) if is_held]
    layout = replace(layout, variables=variables, declared=declared.showing(held, public))
    return StoredTable(path, pa.table(columns), layout, "per column", tuple(loose))


def _typed(cells: pa.Array, sort: SqlType, dialect: str) -> pa.Array | None:
    """None for text in a column that is declared as something else, which is parsed as a CSV file's is."""
    if pa.types.is_dictionary(cells.type):
        return cells.dictionary_decode()
    if sort.depth:
        return cells
    if pa.types.is_null(cells.type):
        return cells.cast(_EMPTY_TYPES.get(sort.family, pa.string()))
    if pa.types.is_string(cells.type):
        return None if sort.family in _EMPTY_TYPES and sort.family != "binary" else cells
    if sort.family == "duration" and not pa.types.is_duration(cells.type):  # as seconds
        return pc.round(pc.multiply(cells.cast(pa.float64()), 1e6)).cast(pa.int64()).cast(pa.duration("us"))
    if getattr(cells.type, "tz", None):
        return cells.cast(pa.timestamp(cells.type.unit, "UTC"))
    with suppress(*MISFITS):
        if sort.family == "decimal" and sort.sizes and not (*sort.sizes, 0)[1]:
            return cells.cast(pa.int64())
    if sort.family == "bool" or (sort.family == "decimal" and sort.sizes):
        exact = conform(cells, sort, "postgresql")
        return cells if exact is None else exact
    return cells
