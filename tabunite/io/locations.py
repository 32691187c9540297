"""Where tables are: a path or a database's URL. A URL shows its password to nothing but the driver."""

import re
from os import PathLike, fspath
from pathlib import Path
from urllib.parse import parse_qsl, unquote

from tabunite.errors import TabUniteError

DATABASE_SUFFIXES = {
    **dict.fromkeys((".sqlite", ".sqlite3", ".db", ".db3", ".s3db"), "sqlite"),
    **dict.fromkeys((".duckdb", ".ddb"), "duckdb"),
}
_DIALECTS = {"postgres": "postgresql"}
# One slash too, which is what `Path` leaves of two. A drive such as `C:/` has a single letter.
_URL = re.compile(r"([A-Za-z][\w.-]+)(\+\w+)?://?(.*)", re.DOTALL)
# The last @ ends the password, so that no piece of one is ever taken for the host.
_SERVER = re.compile(
    r"(?:(?P<user>[^:/]*)(?::(?P<password>.*))?@)?(?P<host>\[[\w:.%]+\]|[\w.%-]*)(?::(?P<port>\d{1,5}))?"
    r"(?:/(?P<database>[^@]*))?",
    re.DOTALL,
)


class Url:
    """A database's address. As text it has neither the password nor the options, which may hold one."""

    def __init__(self, scheme: str, driver: str, rest: str) -> None:
        self.dialect, self.driver = _DIALECTS.get(scheme, scheme), driver
        address, *query = re.split(r"\?(?=\w+=)", rest, maxsplit=1)
        self.options = dict(parse_qsl("".join(query)))
        self.schema = self.options.pop("schema", None)
        is_file = self.dialect in DATABASE_SUFFIXES.values()
        self.file = Path(unquote(address).removeprefix("/")) if is_file else None
        server = _SERVER.fullmatch("" if is_file else address)
        self.is_valid = server is not None
        self.parts = {key: unquote(x) for key, x in (server.groupdict() if server else {}).items() if x}

    def __str__(self) -> str:
        if self.file:
            return str(self.file)
        forms = {"user": "{}@", "host": "{}", "port": ":{}", "database": "/{}"}
        shown = "".join(form.format(self.parts[key]) for key, form in forms.items() if key in self.parts)
        return f"{self.dialect}://{shown or '...'}" + (f"?schema={self.schema}" if self.schema else "")

    __repr__ = __str__

    def hide_secrets(self, message: str) -> str:
        secrets = [
            x for key, x in (self.parts | self.options).items() if re.search("(?i)pass|pwd|secret", key)
        ]
        for secret in sorted(secrets, key=len, reverse=True):
            message = message.replace(secret, "***")
        return hide_passwords(message)


Location = Path | Url
AnyLocation = str | PathLike[str] | Url


def locate(where: AnyLocation) -> Location:
    if isinstance(where, Url):
        return where
    # SQLAlchemy's own URL hides its password as text.
    text = where.render_as_string(False) if hasattr(where, "render_as_string") else fspath(where)
    if match := _URL.fullmatch(text.strip().removeprefix("jdbc:")):
        return Url(match[1].lower(), (match[2] or "")[1:], match[3])
    return Path(text)


def hide_passwords(message: str) -> str:
    """For a message that quotes what a user typed. A port and a database are no password."""
    message = re.sub(r"(\w://?[^:/\s]*:)(?!\d{1,5}/[^@\s]*(?:\s|$)).*@", r"\1***@", message)
    return re.sub(r"(?i)(password=|pwd=)[^&\s]+", r"\1***", message)


def file_of(location: Location) -> Path | None:
    return location.file if isinstance(location, Url) else location


def dialect_of(location: Location) -> str | None:
    """Which database this is, if any. A file's first bytes count for more than its extension."""
    if isinstance(location, Url):
        if not location.is_valid or location.dialect in ("http", "https", "ftp", "s3", "gs", "file"):
            raise TabUniteError(
                f"this {location.dialect}:// address is no database URL: give a file, a folder, or "
                "postgresql://USER@HOST:PORT/DATABASE"
            )
        return location.dialect
    named = None if location.is_dir() else DATABASE_SUFFIXES.get(location.suffix.lower())
    if named and location.is_file():
        with location.open("rb") as file:
            head = file.read(12)
        return "duckdb" if head[8:] == b"DUCK" else "sqlite" if head.startswith(b"SQLite") else named
    return named
