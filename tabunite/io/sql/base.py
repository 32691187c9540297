"""An open database, in one transaction. Statements are SQLAlchemy's objects, so a name stays a name."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import pyarrow as pa
import sqlalchemy as sa

from tabunite.columns.arrow_types import MISFITS
from tabunite.errors import TabUniteError
from tabunite.io.declared import Declaration, DeclaredColumn, ForeignKey
from tabunite.io.limits import MAX_FILE_BYTES
from tabunite.io.locations import Location, Url
from tabunite.io.sql.types import SqlType

if TYPE_CHECKING:
    from tabunite.io.sql.planning import Plan

_BATCH_CELLS = 20_000


def name_of(text: str) -> sa.quoted_name:
    return sa.quoted_name(text, quote=True)


class Database:
    """Any database that SQLAlchemy can read. The subclasses know more of theirs, and can write it."""

    dialect = ""
    faults: tuple[type[Exception], ...] = (sa.exc.SQLAlchemyError, NotImplementedError)

    def __init__(self, location: Location, connection: Any) -> None:
        self.location, self.connection = location, connection
        self.schema = location.schema if isinstance(location, Url) else None
        self.dialect = self.dialect or connection.dialect.name

    @classmethod
    @contextmanager
    def open(cls, location: Location, writable: bool) -> Iterator[Self]:
        """Nothing is kept unless `commit` is called."""
        assert isinstance(location, Url)
        is_mysql = location.dialect in ("mysql", "mariadb")
        driver = "+".join(filter(None, (location.dialect, location.driver or "pymysql" * is_mysql)))
        with server_engine(location, driver).connect() as connection:
            if is_mysql:
                connection.exec_driver_sql("START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
            yield cls(location, connection)

    def run(self, statement: Any, **values: Any) -> Any:
        return self.connection.execute(
            sa.text(statement) if isinstance(statement, str) else statement, values
        )

    def rows(self, statement: Any, **values: Any) -> list[Any]:
        return list(self.run(statement, **values).fetchall())

    def commit(self) -> None:
        self.connection.commit()

    def identity(self) -> str:
        """The same for every address of these tables."""
        return str(self.location)

    def table_names(self) -> list[str]:
        return sorted(sa.inspect(self.connection).get_table_names(self._schema))

    def view_names(self) -> list[str]:
        """What has rows but is no table of its own."""
        return sorted(sa.inspect(self.connection).get_view_names(self._schema))

    @property
    def _schema(self) -> sa.quoted_name | None:
        return name_of(self.schema) if self.schema else None

    def table(self, declared: Declaration) -> sa.TableClause:
        columns: list[Any] = [sa.column(name_of(name)) for name in declared.columns]
        return sa.table(name_of(declared.table), *columns, schema=self._schema)

    def describe(self, name: str) -> Declaration:
        """With the checks and defaults as the database spells them."""
        inspector, where = sa.inspect(self.connection), (name_of(name), self._schema)
        references, lost = [], []
        for each in inspector.get_foreign_keys(*where):
            if each["referred_schema"] not in (None, self.schema):
                lost.append("a foreign key to another schema")
                continue
            actions = (each.get("options", {}).get(key) or "" for key in ("ondelete", "onupdate"))
            columns, to = tuple(each["constrained_columns"]), tuple(each["referred_columns"])
            references.append(ForeignKey(columns, each["referred_table"], to, *actions))
        unique = [tuple(each["column_names"]) for each in inspector.get_unique_constraints(*where)]
        indexes: list[tuple[str, ...]] = []
        for index in inspector.get_indexes(*where):
            options = index.get("dialect_options", {})
            if None in index["column_names"] or any(re.search("where|using", key) for key in options):
                lost.append("an index that is not on plain columns")
            else:
                (unique if index["unique"] else indexes).append(tuple(map(str, index["column_names"])))
        return Declaration(
            self.dialect,
            name,
            {each["name"]: self._column(each) for each in inspector.get_columns(*where)},
            tuple(inspector.get_pk_constraint(*where)["constrained_columns"]),
            tuple(dict.fromkeys(unique)),  # a constraint has an index too
            tuple(indexes),
            tuple(references),
            tuple(each["sqltext"] for each in inspector.get_check_constraints(*where)),
            tuple(lost),
        )

    def _column(self, found: Any) -> DeclaredColumn:
        sort, default = found["type"], found["default"] or ""
        sort = getattr(sort, "data_type", sort)  # of a domain
        column = DeclaredColumn(required=not found["nullable"], default=default)
        if identity := found.get("identity"):
            column = replace(column, counter="always" if identity["always"] else "identity")
        elif default.startswith("nextval(") or found.get("autoincrement") is True:
            column = replace(column, counter="serial", default="")
        if isinstance(sort, sa.Enum):
            return replace(column, type="ENUM", labels=tuple(sort.enums), enum=sort.name or "enum")
        if isinstance(sort, sa.ARRAY) and isinstance(sort.item_type, sa.Enum):
            return replace(column, type="TEXT[]")
        if isinstance(sort, sa.types.NullType):
            return column
        spelled = sort.compile(self.connection.dialect)
        return replace(column, type=re.sub(" (?:COLLATE|CHARACTER SET|UNSIGNED).*", "", spelled))

    def readable(self, column: Any, sort: SqlType | None) -> Any:
        """What to select for a column, so that the driver gives plain values."""
        return column

    def fetch(self, query: sa.Select) -> list[pa.ChunkedArray]:
        columns: list[list[pa.Array]] = [[] for _ in query.selected_columns]
        rows, size = max(1, _BATCH_CELLS // len(columns)), 0
        for batch in self.run(query.execution_options(yield_per=rows)).partitions(rows):
            for chunks, values in zip(columns, zip(*batch, strict=True), strict=True):
                chunks.append(_as_array(values))
                size += chunks[-1].nbytes
            self.check_bytes(size)
        return list(map(_joined, columns))

    def check_bytes(self, size: int) -> None:
        if size > MAX_FILE_BYTES:
            limit = f"{MAX_FILE_BYTES // 2**30} GB"
            raise TabUniteError(
                f"{self.location} has a table past the limit of {limit}: drop its largest column"
            )


class Writable(Database, ABC):
    def bare_table(self, name: str) -> sa.Table:
        return sa.Table(name_of(name), sa.MetaData(), schema=self._schema)

    def accepts(self, cells: pa.Array, sort: SqlType) -> bool:
        """Whether the cells are values of a type that only the database knows, such as an address."""
        return True

    def nested(self, cells: pa.Array) -> sa.types.TypeEngine | None:
        """The database's own type for these records or lists, if it has one."""
        return None

    def enum(self, name: str, labels: Sequence[str]) -> sa.types.TypeEngine | None:
        """An enum type, if the database has them."""
        return None

    def counter(self, plan: "Plan", name: str) -> dict[str, Any]:
        """What a column needs, beyond SQLAlchemy's own arguments, to number new rows."""
        return {}

    @abstractmethod
    def drop(self, names: Sequence[str]) -> None: ...

    @abstractmethod
    def create(self, plans: Sequence["Plan"], tables: dict[str, sa.Table]) -> None:
        """Create the tables with their keys, and fill them."""


class Spelled(sa.types.UserDefinedType):
    """A type by its name, which `SqlType` or the database itself has spelled."""

    cache_ok = True

    def __init__(self, text: str) -> None:
        self.text = text

    def get_col_spec(self, **options: Any) -> str:
        return self.text


def within_calendar(column: Any, sort: SqlType) -> Any:
    """Python has no `infinity`, so the first and the last day that it knows stand in."""
    first, last = (sa.cast(sa.literal(day), Spelled(str(sort))) for day in ("0001-01-01", "9999-12-31"))
    return sa.case((column > last, last), (column < first, first), else_=column)


def server_engine(url: Url, driver: str, **options: Any) -> sa.Engine:
    parts = url.parts
    address = sa.URL.create(
        driver,
        parts.get("user"),
        parts.get("password"),
        parts.get("host", "").strip("[]") or None,
        int(parts["port"]) if "port" in parts else None,
        parts.get("database"),
        url.options,
    )
    return sa.create_engine(address, poolclass=sa.NullPool, hide_parameters=True, **options)


def _as_array(values: Sequence[Any]) -> pa.Array:
    """A column of SQLite may mix types, and is then text."""
    try:
        return pa.array(values, from_pandas=True)
    except MISFITS:
        return pa.array([None if each is None else str(each) for each in values], pa.string())


def _joined(chunks: list[pa.Array]) -> pa.ChunkedArray:
    try:
        tables = [pa.table([chunk], [""]) for chunk in chunks or [pa.nulls(0)]]
        return pa.concat_tables(tables, promote_options="permissive")[0]
    except MISFITS:
        return pa.chunked_array([_as_array([each for chunk in chunks for each in chunk.to_pylist()])])
