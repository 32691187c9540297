"""DuckDB files, through DuckDB's own API. It reads PostgreSQL's SQL, so SQLAlchemy writes that for it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from graphlib import TopologicalSorter
from typing import Any, Self

import duckdb
import pyarrow as pa
import sqlalchemy as sa

from tabunite.io.declared import Declaration, DeclaredColumn, ForeignKey
from tabunite.io.locations import Location, file_of
from tabunite.io.sql.base import Spelled, Writable, name_of, within_calendar
from tabunite.io.sql.constraints import PLAIN_SQL, SEALED
from tabunite.io.sql.expressions import portable, texts_in
from tabunite.io.sql.planning import Plan
from tabunite.io.sql.types import SqlType

_ROWS = "tabunite's new rows"
_OURS = "database_name = current_database() AND schema_name = $schema"


class DuckDb(Writable):
    dialect = "duckdb"
    faults = (duckdb.Error, sa.exc.SQLAlchemyError)

    @classmethod
    @contextmanager
    def open(cls, location: Location, writable: bool) -> Iterator[Self]:
        file = file_of(location)
        assert file is not None
        if writable and file.is_file() and not file.stat().st_size:
            file.unlink()  # DuckDB takes an empty file for a damaged one
        with closing(duckdb.connect(file.resolve(), read_only=not writable, config=SEALED)) as connection:
            connection.execute("SET TimeZone = 'UTC'").begin()
            yield cls(location, connection)

    def run(self, statement: Any, **values: Any) -> Any:
        return self.connection.execute(_spelled(statement), values or None)

    def _listed(self, query: str, **values: Any) -> list[Any]:
        return self.rows(query, schema=self.schema or "main", **values)

    def table_names(self) -> list[str]:
        return sorted(
            name for (name,) in self._listed(f"SELECT table_name FROM duckdb_tables() WHERE {_OURS}")
        )

    def view_names(self) -> list[str]:
        query = f"SELECT view_name FROM duckdb_views() WHERE {_OURS} AND NOT internal"
        return sorted(name for (name,) in self._listed(query))

    def describe(self, name: str) -> Declaration:
        about, columns = f"WHERE {_OURS} AND table_name = $name", {}
        fields = "column_name, data_type, is_nullable, coalesce(column_default, '')"
        for column, sort, is_nullable, default in self._listed(
            f"SELECT {fields} FROM duckdb_columns() {about} ORDER BY column_index", name=name
        ):
            labels = tuple(texts_in(portable(sort[4:]) or "")) if sort.startswith("ENUM(") else None
            counts = default.startswith("nextval(")
            columns[column] = DeclaredColumn(
                "ENUM" if labels else sort if SqlType.parse(sort) else "",  # a struct may quote labels
                not is_nullable,
                labels,
                column if labels else "",
                default="" if counts else default,
                counter="serial" * counts,
            )
        found: dict[str, list[Any]] = defaultdict(list)
        fields = (
            "constraint_type, constraint_column_names, referenced_table, referenced_column_names, expression"
        )
        for sort, names, table, to, expression in self._listed(
            f"SELECT {fields} FROM duckdb_constraints() {about} ORDER BY constraint_index", name=name
        ):
            found[sort].append(
                ForeignKey(tuple(names), table, tuple(to)) if table else expression or tuple(names)
            )
        has_index = self._listed(f"SELECT 1 FROM duckdb_indexes() {about}", name=name)
        return Declaration(
            self.dialect,
            name,
            columns,
            next(iter(found["PRIMARY KEY"]), ()),
            tuple(found["UNIQUE"]),
            foreign_keys=tuple(found["FOREIGN KEY"]),
            checks=tuple(found["CHECK"]),
            lost=("its indexes",) * bool(has_index),
        )

    def readable(self, column: Any, sort: SqlType | None) -> Any:
        if sort is None or sort.depth:
            return column
        if sort.family == "duration":  # Arrow's own interval has months, which have no length
            return sa.func.epoch(column)
        if sort.family in ("date", "timestamp", "zoned") and sort.name != "TIMESTAMP_NS":
            return within_calendar(column, sort)
        return sa.cast(column, sa.Text) if sort.family == "other" else column

    def fetch(self, query: sa.Select) -> list[pa.ChunkedArray]:
        reader, batches = self.connection.sql(_spelled(query)).to_arrow_reader(), []
        for batch in reader:
            batches.append(batch)
            self.check_bytes(sum(each.nbytes for each in batches))
        return pa.Table.from_batches(batches, reader.schema).columns

    def accepts(self, cells: pa.Array, sort: SqlType) -> bool:
        with closing(duckdb.connect(config=SEALED)) as scratch:  # an error would end this transaction
            try:
                cast = duckdb.ColumnExpression("cell").cast(scratch.sqltype(str(sort)))
                scratch.from_arrow(pa.table({"cell": cells})).select(cast).to_arrow_table()
            except duckdb.Error:
                return False
        return True

    def nested(self, cells: pa.Array) -> sa.types.TypeEngine | None:
        return Spelled(str(self.connection.from_arrow(pa.table({"cell": cells[:0]})).types[0]))

    def enum(self, name: str, labels: Sequence[str]) -> sa.types.TypeEngine:
        spell = sa.String().literal_processor(PLAIN_SQL)
        return Spelled(f"ENUM({', '.join(map(spell, labels))})")

    def drop(self, names: Sequence[str]) -> None:
        parents = {x: {key.table for key in self.describe(x).foreign_keys} & set(names) - {x} for x in names}
        for name in list(TopologicalSorter(parents).static_order())[::-1]:
            self.run(sa.schema.DropTable(self.bare_table(name)))

    def counter(self, plan: Plan, name: str) -> dict[str, Any]:
        taken = {each for (each,) in self.rows("SELECT lower(sequence_name) FROM duckdb_sequences()")}
        stem = re.sub(r"[^a-z0-9]+", "_", f"next_{plan.name}_{name}".lower())
        unused = next(each for at in range(len(taken) + 1) if (each := f"{stem}_{at + 1}") not in taken)
        sequence = sa.Sequence(unused, start=max(plan.greatest(name), 0) + 1)
        self.run(sa.schema.CreateSequence(sequence))
        return {"server_default": sequence.next_value()}

    def create(self, plans: Sequence[Plan], tables: dict[str, sa.Table]) -> None:
        if self.schema:
            self.run(sa.schema.CreateSchema(name_of(self.schema), if_not_exists=True))
        by_name = {plan.name: plan for plan in plans}
        parents = {x.name: {key.table for key in x.declared.foreign_keys} - {x.name} for x in plans}
        for name in TopologicalSorter(parents).static_order():
            plan, table = by_name[name], tables[name]
            self.run(sa.schema.CreateTable(table))
            source: Any = sa.select(sa.literal_column("*")).select_from(sa.table(name_of(_ROWS)))
            for cells in plan.generations():  # DuckDB looks for a row's parent among earlier statements' rows
                self.connection.register(_ROWS, cells)
                self.run(table.insert().from_select(list(table.columns), source, include_defaults=False))
                self.connection.unregister(_ROWS)


def _spelled(statement: Any) -> str:
    if isinstance(statement, str):
        return statement
    return str(statement.compile(dialect=PLAIN_SQL, compile_kwargs={"literal_binds": True}))
