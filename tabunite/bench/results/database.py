"""`results.duckdb`: views over the store's files, beside any tables that the user keeps there.

Any open connection locks writers out, so nothing depends on writing here, and the file is never replaced.
"""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

import duckdb

from tabunite.bench.cache.fingerprints import fingerprint
from tabunite.bench.cache.home import Home
from tabunite.bench.results import views
from tabunite.errors import TabUniteError

_MARK = "TabUnite view "  # opens the comment on each of our views; the fingerprint of its SQL follows


def refresh(home: Home) -> bool:
    """Bring the database's views up to date, and say whether it was free to be written."""
    try:
        with duckdb.connect(home.database) as connection:
            _sync(connection, home)
    except duckdb.Error:
        return False
    return True


def in_memory(home: Home) -> duckdb.DuckDBPyConnection:
    """A connection with every view, which neither needs nor locks the database file."""
    connection = duckdb.connect()
    _sync(connection, home)
    return connection


@contextmanager
def query(home: Home, sql: str) -> Iterator[duckdb.DuckDBPyRelation | None]:
    """Run a user's statements and yield the rows of the last, if it has any."""
    try:
        with _connect(home, sql) as connection:
            yield connection.sql(sql)
    except duckdb.Error as error:
        # What follows the blank line only points at a place in the query.
        raise TabUniteError(" ".join(str(error).partition("\n\n")[0].split())) from error


def as_records(rows: duckdb.DuckDBPyRelation) -> list[dict[str, Any]]:
    """Rows as JSON can hold them: dates as text, and NaN and infinity as null."""
    texts = rows.set_alias("tabunite_row").project("to_json(tabunite_row)").fetchall()
    return json.loads(f"[{','.join(text for (text,) in texts)}]", parse_constant=lambda _: None)


@contextmanager
def _connect(home: Home, sql: str) -> Iterator[duckdb.DuckDBPyConnection]:
    only_reads = all(each.type == duckdb.StatementType.SELECT for each in duckdb.extract_statements(sql))
    try:
        connection = duckdb.connect(home.database)
    except duckdb.Error as error:
        problem = f"cannot open results.duckdb ({str(error).splitlines()[0].partition('. See also')[0]})"
        if not only_reads:
            raise TabUniteError(f"{problem}, so nothing was changed") from error
        print(f"tabunite: {problem}; answering without your own tables", file=sys.stderr)
        connection = in_memory(home)
    try:
        with connection:
            _sync(connection, home)
            yield connection
    finally:
        if not only_reads:
            refresh(home)  # puts back any view that the statements dropped or replaced


def _sync(connection: duckdb.DuckDBPyConnection, home: Home) -> None:
    listing = "SELECT view_name, comment FROM duckdb_views() WHERE schema_name = 'main' AND NOT internal"
    comments = dict(connection.execute(listing).fetchall())
    for name, sql in views.definitions(home).items():
        comment = _MARK + fingerprint(sql)
        is_users = (
            name not in views.CORE and name in comments and not (comments[name] or "").startswith(_MARK)
        )
        if comments.get(name) != comment and not is_users:
            quoted = '"' + name.replace('"', '""') + '"'
            # A user's table may hold the name, or a sample may be damaged until the next run rebuilds it.
            with suppress(duckdb.CatalogException, duckdb.InvalidInputException, duckdb.IOException):
                connection.execute(f"CREATE OR REPLACE VIEW {quoted} AS {sql}")
                connection.execute(f"COMMENT ON VIEW {quoted} IS '{comment}'")
