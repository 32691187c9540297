"""PostgreSQL, through psycopg. Rows go in with COPY, and keys are added once they are in."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Self

import psycopg
import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa
from psycopg.sql import SQL, Identifier
from pyarrow.csv import WriteOptions, write_csv
from sqlalchemy.dialects import postgresql

from tabunite.errors import TabUniteError
from tabunite.io.locations import Location, Url
from tabunite.io.sql.base import Spelled, Writable, name_of, server_engine, within_calendar
from tabunite.io.sql.planning import Plan
from tabunite.io.sql.types import SqlType

_COPIED_ROWS, _LONGEST_NAME = 100_000, 63
_AS_TEXT = ("other", "json", "uuid", "text", "varchar")  # the cast also takes the padding off CHAR


class Postgres(Writable):
    dialect = "postgresql"
    faults = (sa.exc.SQLAlchemyError, psycopg.Error)

    @classmethod
    @contextmanager
    def open(cls, location: Location, writable: bool) -> Iterator[Self]:
        assert isinstance(location, Url)
        waiting = {"connect_timeout": location.options.get("connect_timeout", 10)}
        # A reader sees all tables as they were at one moment, and the server refuses it any change.
        reading = {"isolation_level": "REPEATABLE READ", "postgresql_readonly": True}
        engine = server_engine(
            location,
            "postgresql+psycopg",
            connect_args=waiting,
            execution_options={} if writable else reading,
        )
        with engine.connect() as connection:
            database = cls(location, connection)
            for setting in ("TIME ZONE 'UTC'", "lock_timeout = '20s'", "standard_conforming_strings = on"):
                database.run(f"SET LOCAL {setting}")
            database.schema = database.schema or database.rows("SELECT current_schema()")[0][0] or "public"
            yield database

    def identity(self) -> str:
        # The server's own number, which its replicas share, and not any of its names.
        server = self.rows("SELECT system_identifier, current_database() FROM pg_control_system()")[0]
        return repr((*server, self.schema))

    def _relations(self, sorts: str) -> list[str]:
        query = (
            "SELECT relname FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace "
            "WHERE nspname = :schema AND strpos(:sorts, CAST(relkind AS text)) > 0 AND NOT relispartition"
        )
        return sorted(x for (x,) in self.rows(query, schema=self.schema, sorts=sorts))

    def table_names(self) -> list[str]:
        return self._relations("rp")  # a partition's rows are read through its parent

    def view_names(self) -> list[str]:
        return self._relations("vmf")

    def readable(self, column: Any, sort: SqlType | None) -> Any:
        if sort is None or (sort.family == "other" and not sort.depth):
            return sa.case(
                (column.is_not(None), sa.func.concat(column))
            )  # a cast would add /32 to an address
        if sort.family in _AS_TEXT:
            return sa.cast(column, postgresql.ARRAY(sa.Text) if sort.depth else sa.Text)
        if sort.family in ("date", "timestamp", "zoned") and not sort.depth:
            return within_calendar(column, sort)
        if sort.family == "decimal" and not sort.depth:
            return sa.func.nullif(column, sa.literal_column("'NaN'"))
        return column

    def accepts(self, cells: pa.Array, sort: SqlType) -> bool:
        texts = pc.unique(_as_text(cells) if sort.depth else cells.cast(pa.string())).drop_null().to_pylist()
        each = sa.func.unnest(sa.literal(texts, postgresql.ARRAY(sa.Text))).column_valued()
        try:
            with self.connection.begin_nested():
                self.rows(sa.select(sa.func.count(sa.cast(each, Spelled(str(sort))))))
        except sa.exc.DBAPIError:
            return False
        return True

    def enum(self, name: str, labels: Sequence[str]) -> sa.types.TypeEngine:
        """A type of that name is used if it has these labels, and is never changed: others may need it."""
        self._make_schema()
        query = (
            "SELECT typname, array_agg(CAST(enumlabel AS text) ORDER BY enumsortorder) FROM pg_type t "
            "JOIN pg_namespace n ON n.oid = typnamespace LEFT JOIN pg_enum ON enumtypid = t.oid "
            "WHERE nspname = :schema GROUP BY typname"
        )
        taken = dict(self.rows(query, schema=self.schema))
        names = [name, *(f"{name[:50]}_{number}" for number in range(2, len(taken) + 3))]
        name = next(each for each in names if taken.get(each, list(labels)) == list(labels))
        sort = postgresql.ENUM(*labels, name=name_of(name), schema=self._schema, create_type=False)
        if name not in taken:
            self.run(postgresql.CreateEnumType(sort))
        return sort

    def _make_schema(self) -> None:
        if not sa.inspect(self.connection).has_schema(name_of(self.schema or "")):
            self.run(sa.schema.CreateSchema(name_of(self.schema or "")))

    def _statement(self, template: str, names: Sequence[str], columns: Sequence[str] = ()) -> Any:
        tables = SQL(", ").join(Identifier(self.schema or "", name) for name in names)
        return SQL(template).format(tables=tables, columns=SQL(", ").join(map(Identifier, columns)))

    def drop(self, names: Sequence[str]) -> None:
        if names:  # together, as they may refer to each other; no CASCADE, which would reach other tables
            self.connection.connection.cursor().execute(self._statement("DROP TABLE {tables}", names))

    def create(self, plans: Sequence[Plan], tables: dict[str, sa.Table]) -> None:
        self._make_schema()
        for plan in plans:
            for name in (plan.name, *plan.cells.column_names):
                if len(name.encode()) > _LONGEST_NAME:
                    raise TabUniteError(
                        f"{name!r} is longer than PostgreSQL's {_LONGEST_NAME} bytes: rename it"
                    )
            table = tables[plan.name]
            self.run(sa.schema.CreateTable(table, include_foreign_key_constraints=[]))
            self._copy(plan)
            for name, column in plan.declared.columns.items():
                if column.counter and (last := plan.greatest(name)) > 0:
                    whole = self.connection.dialect.identifier_preparer.format_table(table).replace("%%", "%")
                    self.run(
                        "SELECT setval(pg_get_serial_sequence(:t, :c), :last)", t=whole, c=name, last=last
                    )
        for table in tables.values():
            for constraint in sorted(table.foreign_key_constraints, key=lambda each: list(each.column_keys)):
                self.run(sa.schema.AddConstraint(constraint))

    def _copy(self, plan: Plan) -> None:
        names = plan.cells.column_names
        statement = self._statement("COPY {tables} ({columns}) FROM STDIN (FORMAT csv)", [plan.name], names)
        with self.connection.connection.cursor().copy(statement) as copy:
            for batch in plan.cells.to_batches(_COPIED_ROWS):
                text = pa.BufferOutputStream()
                write_csv(
                    pa.table(list(map(_as_text, batch.columns)), names),
                    text,
                    WriteOptions(include_header=False),
                )
                copy.write(memoryview(text.getvalue()))


def _as_text(cells: pa.Array) -> pa.Array:
    """The types that Arrow cannot write as CSV, as PostgreSQL reads them."""
    if pa.types.is_duration(cells.type):
        return pc.binary_join_element_wise(cells.cast(pa.int64()).cast(pa.string()), "microseconds", " ")
    if pa.types.is_binary(cells.type):
        return pa.array([None if x is None else "\\x" + x.hex() for x in cells.to_pylist()], pa.string())
    if pa.types.is_list(cells.type):
        items = _as_text(cells.values).cast(pa.string())
        if not pa.types.is_list(cells.type.value_type):
            items = pc.binary_join_element_wise(
                '"', pc.replace_substring_regex(items, r'["\\]', r"\\\0"), '"', ""
            )
        joined = pc.binary_join(pa.ListArray.from_arrays(cells.offsets, items.fill_null("NULL")), ",")
        return pc.if_else(cells.is_valid(), pc.binary_join_element_wise("{", joined, "}", ""), None)
    return cells
