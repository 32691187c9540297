"""SQLite files. A column's declared type is a wish there, which its cells need not follow."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import groupby
from typing import Any, Self

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from tabunite.io.declared import Declaration, DeclaredColumn, ForeignKey
from tabunite.io.locations import Location, file_of
from tabunite.io.sql.base import Writable
from tabunite.io.sql.expressions import checks_in
from tabunite.io.sql.planning import Plan

_INSERTED_ROWS = 50_000
_SHADOWS = "content|data|idx|docsize|config|segments|segdir|stat|node|parent|rowid"  # of a virtual table


class Sqlite(Writable):
    dialect = "sqlite"

    @classmethod
    @contextmanager
    def open(cls, location: Location, writable: bool) -> Iterator[Self]:
        file = file_of(location)
        assert file is not None
        address = f"{file.resolve().as_uri()}?mode={'rwc' if writable else 'ro'}"
        engine = sa.create_engine(
            "sqlite://",
            creator=lambda: sqlite3.connect(address, uri=True, isolation_level=None),
            poolclass=sa.NullPool,
            hide_parameters=True,
        )
        with engine.connect() as connection:
            # The driver would begin no transaction before a CREATE or a SELECT.
            connection.exec_driver_sql("BEGIN IMMEDIATE" if writable else "BEGIN")
            yield cls(location, connection)

    def _definitions(self, sort: str) -> dict[str, str]:
        found = self.rows("SELECT name, sql FROM sqlite_master WHERE type = :sort ORDER BY name", sort=sort)
        return {name: sql for name, sql in found if not name.startswith("sqlite_")}

    def table_names(self) -> list[str]:
        others = self.view_names()
        return [name for name in self._definitions("table") if name not in others]

    def view_names(self) -> list[str]:
        tables = self._definitions("table")
        virtual = [re.escape(name) for name, sql in tables.items() if sql.startswith("CREATE VIRTUAL")]
        pattern = f"(?:{'|'.join(virtual)})(?:_(?:{_SHADOWS}))?"
        return [*self._definitions("view"), *(x for x in tables if virtual and re.fullmatch(pattern, x))]

    def _columns(self, table: str) -> list[Any]:
        return self.rows('SELECT name, type, "notnull", dflt_value, pk FROM pragma_table_xinfo(:t)', t=table)

    def _key(self, table: str) -> tuple[str, ...]:
        return tuple(each.name for each in sorted(self._columns(table), key=lambda each: each.pk) if each.pk)

    def describe(self, name: str) -> Declaration:
        # SQLAlchemy finds keys by searching the table's definition, which misses them behind odd names.
        definition, key = self._definitions("table")[name], self._key(name)
        columns = {
            each.name: DeclaredColumn(each.type, bool(each.notnull), default=each.dflt_value or "")
            for each in self._columns(name)
        }
        if len(key) == 1 and columns[key[0]].type.upper() == "INTEGER":
            counter = "autoincrement" if re.search(r"(?i)\bAUTOINCREMENT\b", definition) else "rowid"
            columns[key[0]] = replace(columns[key[0]], counter=counter)
        unique: list[tuple[str, ...]] = []
        indexes: list[tuple[str, ...]] = []
        lost = []
        for index in self.rows("SELECT * FROM pragma_index_list(:t) WHERE origin <> 'pk'", t=name)[::-1]:
            names = tuple(x for (x,) in self.rows("SELECT name FROM pragma_index_info(:i)", i=index.name))
            if index.partial or None in names:
                lost.append("an index that is not on plain columns")
            else:
                (unique if index.unique else indexes).append(names)
        links = self.rows("SELECT * FROM pragma_foreign_key_list(:t) ORDER BY id, seq", t=name)
        references = tuple(self._foreign_key(list(each)) for _, each in groupby(links, lambda row: row.id))
        checks = tuple(checks_in(definition))
        return Declaration(
            self.dialect, name, columns, key, tuple(unique), tuple(indexes), references, checks, tuple(lost)
        )

    def _foreign_key(self, links: list[Any]) -> ForeignKey:
        """A reference may spell its table and its columns in any case, or leave the columns out."""
        first = links[0]
        table = {name.lower(): name for name in self.table_names()}.get(first.table.lower(), first.table)
        spelled = {each.name.lower(): each.name for each in self._columns(table)}
        to = tuple(spelled.get(x.to.lower(), x.to) for x in links) if first.to else self._key(table)
        return ForeignKey(
            tuple(x._mapping["from"] for x in links), table, to, first.on_delete, first.on_update
        )

    def drop(self, names: Sequence[str]) -> None:
        for name in names:
            self.run(sa.schema.DropTable(self.bare_table(name)))

    def create(self, plans: Sequence[Plan], tables: dict[str, sa.Table]) -> None:
        for plan in plans:
            table = tables[plan.name]
            self.run(sa.schema.CreateTable(table))
            insert = str(table.insert().compile(self.connection))
            for batch in plan.cells.to_batches(_INSERTED_ROWS):
                if len(batch):
                    rows = list(zip(*map(_values, batch.columns), strict=True))
                    self.connection.exec_driver_sql(insert, rows)


def _values(cells: pa.Array) -> list[Any]:
    if pa.types.is_timestamp(cells.type):
        text = pc.replace_substring(cells.cast(pa.string()), ".000000", "")
        return pc.replace_substring(text, "Z", "+00:00").to_pylist()
    if pa.types.is_duration(cells.type):
        return pc.divide(cells.cast(pa.int64()).cast(pa.float64(), safe=False), 1e6).to_pylist()
    if pa.types.is_temporal(cells.type):
        return pc.replace_substring(cells.cast(pa.string()), ".000000", "").to_pylist()
    return (cells.cast(pa.string()) if pa.types.is_decimal(cells.type) else cells).to_pylist()
