"""Opening a database. Whatever goes wrong in it comes out as one line, with no password and no cell."""

import hashlib
import re
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout
from tabunite.io.locations import Location, Url, dialect_of, file_of

if TYPE_CHECKING:
    from tabunite.io.sql.base import Database

_WRITABLE = ("sqlite", "duckdb", "postgresql")


def _class_of(dialect: str | None) -> type["Database"]:
    if dialect == "sqlite":
        from tabunite.io.sql.sqlite import Sqlite

        return Sqlite
    if dialect == "duckdb":
        from tabunite.io.sql.duck import DuckDb

        return DuckDb
    if dialect == "postgresql":
        from tabunite.io.sql.postgres import Postgres

        return Postgres
    from tabunite.io.sql.base import Database

    return Database


@contextmanager
def opened(location: Location, writable: bool = False, shown: Location | None = None) -> Iterator["Database"]:
    """The database in a transaction that is rolled back, unless it is committed. Errors call it `shown`."""
    dialect, file, shown = dialect_of(location), file_of(location), shown or location
    if file and not writable and not file.is_file():
        raise TabUniteError(f"{file}: no such file")
    if writable and dialect not in _WRITABLE:
        raise TabUniteError(
            f"cannot write {shown}: name a PostgreSQL, SQLite or DuckDB database, or a folder"
        )
    faults: tuple[type[Exception], ...] = ()
    try:
        sort = _class_of(dialect)
        faults = sort.faults
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Did not recognize type")  # such a column is read as text
            with sort.open(location, writable) as database:
                yield database
        return
    except ImportError as error:
        package = {"psycopg": "'tabunite[postgres]'", "pymysql": "pymysql"}.get(error.name or "")
        problem = f"its driver, {error.name}, is not installed" + f": pip install {package}" * bool(package)
    except faults as error:
        first_line = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        problem = re.split(r""": ["']| with text """, first_line)[0]  # a cell may follow
    # Raised out here, so that the driver's error, which knows the password, is not its context.
    problem = location.hide_secrets(problem) if isinstance(location, Url) else problem
    raise TabUniteError(f"cannot {'write' if writable else 'read'} {shown}: {problem}")


def origin_of(location: Location, database: "Database | None" = None, writable: bool = False) -> str:
    """A digest that is the same for every spelling of a path or a URL."""
    if file := file_of(location):
        identity = str(file.resolve())
    elif database:
        identity = database.identity()
    else:
        with opened(location, writable) as database:
            identity = database.identity()
    return hashlib.sha256(identity.encode(errors="replace")).hexdigest()[:16]


def is_same(path: Path, other: Path) -> bool:
    return path.resolve() == other.resolve() or (path.exists() and other.exists() and path.samefile(other))


def check_not_input(output: Location, inputs: Iterable[Location], frames: Iterable[pd.DataFrame]) -> None:
    """The output must be neither an input nor where the frames, or their model's, were read from."""
    file, origins = file_of(output), {Layout.of(frame).origin for frame in frames}
    files = [each for each in map(file_of, inputs) if each]
    if not file:
        origins |= {origin_of(each) for each in inputs if not file_of(each)}
    if origin_of(output, writable=True) in origins or (file and any(is_same(file, each) for each in files)):
        raise TabUniteError(f"{output} is the input, which is never replaced: choose another output")
