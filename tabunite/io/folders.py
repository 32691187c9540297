"""A folder with one file for each table."""

import os
import re
import secrets
import shutil
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import unquote

import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.io.base import COMPRESSIONS, table_suffix
from tabunite.io.declared import listed
from tabunite.io.formats import format_of, sink_of
from tabunite.io.layout import Layout
from tabunite.io.locations import DATABASE_SUFFIXES

_PROSE = re.compile(r"(?i)(?:read.?me|licen[cs]e|copying|notice|change.?log|citation|requirements|todo)\b.*")
_ABOUT = re.compile(r"(?i)(?:.*[-_. ])?(?:schema|meta.?data|datapackage|manifest|config|settings)")
_LEFT_BEHIND = (".", "~$", "__MACOSX")  # by systems and by Excel
_UNSAFE = re.compile(r'[/\\:*?"<>|\x00-\x1f]|^[.~_ ]|%(?=[0-7][0-9A-F])')  # in a file's name, on some system
_WRITTEN_AS = {".xls": ".xlsx", ".xlsm": ".xlsx", ".por": ".sav"}


def table_files(folder: Path) -> tuple[dict[str, Path], list[Path]]:
    """Each table's file by the table's name, and whatever else the folder holds."""
    files: dict[str, Path] = {}
    others = []
    for path in sorted(folder.iterdir()):
        if not _is_a_table(path):
            others.append(path)
        elif (twin := files.setdefault(table_name(path), path)) != path:
            raise TabUniteError(f"{folder} has {twin.name} and {path.name}, which are one table: keep one")
    return files, others


def _is_a_table(path: Path) -> bool:
    suffix, name = table_suffix(path), table_name(path)
    if path.is_dir() or path.name.startswith(_LEFT_BEHIND) or not suffix or not format_of(path):
        return False
    return not {".txt": _PROSE, ".text": _PROSE, ".json": _ABOUT}.get(suffix, re.compile("")).fullmatch(name)


def only_database(folder: Path) -> Path | None:
    """The database in a folder that has one, and no table beside it."""
    files, others = table_files(folder)
    found = [path for path in others if path.suffix.lower() in DATABASE_SUFFIXES and path.is_file()]
    return found[0] if len(found) == 1 and not files else None


def extension(path: Path) -> str:
    """All that follows the table's name: `.CSV.gz`."""
    return Path(path.stem).suffix + path.suffix if path.suffix.lower() in COMPRESSIONS else path.suffix


def table_name(path: Path) -> str:
    return re.sub(r"%[0-7][0-9A-F]", lambda code: unquote(code[0]), path.name.removesuffix(extension(path)))


def split_pattern(destination: Path) -> tuple[Path, str]:
    """The folder, and the extension that `folder/*.csv` asks for."""
    is_pattern = destination.name.startswith("*.")
    return (destination.parent, destination.name[1:]) if is_pattern else (destination, "")


def file_names(frames: Mapping[str, pd.DataFrame], wanted: str) -> dict[str, str]:
    """A table keeps its file's format. A sheet becomes CSV, and any other table Parquet, for its types."""
    names = {}
    for name, frame in frames.items():
        layout = Layout.of(frame)
        own = layout.extension or (".csv" if layout.suffix else ".parquet")
        ending = wanted or _WRITTEN_AS.get(own.lower(), own)
        names[name] = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", name) + ending
        if not re.fullmatch(r"(?:\.\w+){1,2}", ending) or not name or len(names[name].encode()) > 255:
            raise TabUniteError(f"table {name!r} cannot be a file that ends in {ending!r}: rename it")
        sink_of(Path(names[name]))
    return names


def in_the_way(folder: Path, names: Collection[str], replacing: bool) -> list[Path]:
    """The files of these tables that the folder has already, in whichever format."""
    wanted = set(map(str.lower, names))
    present = sorted(folder.iterdir()) if folder.is_dir() else []
    found = [
        path for path in present if format_of(path) and path.suffix and table_name(path).lower() in wanted
    ]
    if found and not replacing:
        some = listed([path.name for path in found[:5]]) + " and more" * (len(found) > 5)
        raise TabUniteError(f"{folder} already has {some}: choose another output, or say --replace")
    if folders := [path for path in found if path.is_dir()]:
        raise TabUniteError(f"cannot write {folders[0]}: it is a folder")
    return found


@contextmanager
def staged(folder: Path, replaced: Collection[Path]) -> Iterator[Path]:
    """A hidden folder to write in. Its files reach `folder` only if the block ends without an error."""
    folder = folder.resolve()
    stage = (folder if folder.exists() else folder.parent) / f".{secrets.token_hex(4)}.partial"
    new, old = stage / "new", stage / "old"
    stage.mkdir(0o700)
    try:
        new.mkdir()
        old.mkdir()
        yield new
        if not folder.exists():
            new.rename(folder)
            return
        for path in replaced:
            with suppress(FileNotFoundError):
                shutil.copymode(path, new / path.name)
        _move_all(
            [*((x, old / x.name) for x in replaced), *((x, folder / x.name) for x in sorted(new.iterdir()))]
        )
    finally:
        shutil.rmtree(stage)


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    done = []
    try:
        for start, end in moves:
            if os.path.lexists(end):
                raise TabUniteError(f"{end} appeared while the tables were written, and was left as it is")
            start.rename(end)
            done.append((start, end))
    except BaseException:
        for start, end in reversed(done):
            end.rename(start)
        raise
