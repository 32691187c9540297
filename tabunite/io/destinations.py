"""Writing many tables at once, and refusing before any training what could not be written."""

import os
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path
from tabunite.io import excel, folders, sheets
from tabunite.io.formats import format_of
from tabunite.io.layout import Layout
from tabunite.io.locations import AnyLocation, Location, Url, dialect_of, file_of, locate
from tabunite.io.sql.opening import check_not_input, is_same
from tabunite.io.writing import check_outputs, check_permission, check_writable, only_table, write_table
from tabunite.keys import KeyGraph

Frames = Mapping[str, pd.DataFrame]


def write_tables(
    frames: Frames,
    destination: AnyLocation,
    keys: KeyGraph | None = None,
    replace: bool = False,
    source: AnyLocation | None = None,
) -> list[str]:
    """Write tables to a folder, a workbook, a SQLite or DuckDB file, or a database URL: all of them or none.

    In a folder each table keeps its format, unless the destination is like `folder/*.csv`. A database gets
    the types and constraints that the tables were read with, and the `keys`. What it could not get is
    returned, as notes. Tables that exist are replaced only with `replace`, and those of the input never.
    If the rows are real, name where they came from as `source`: the new files are no more readable.
    """
    location, origin = locate(destination), locate(source) if source else None
    _check(location, frames, [origin] if origin else [], replace)
    private = file_of(origin) if origin else None
    if dialect_of(location):
        from tabunite.io.sql.writing import write_database

        return write_database(frames, location, keys, replace, private)
    assert isinstance(location, Path)
    if _is_workbook(location):
        with atomic_path(location, private) as partial:
            excel.write_sheets({name: ([frame], Layout.of(frame)) for name, frame in frames.items()}, partial)
        return []
    folder, wanted = folders.split_pattern(location)
    with folders.staged(folder, folders.in_the_way(folder, frames, replace)) as stage:
        for name, file in folders.file_names(frames, wanted).items():
            write_table(frames[name], stage / file, private)
    return []


def check_destination(
    destination: AnyLocation,
    frames: Frames | pd.DataFrame | None = None,
    inputs: Sequence[AnyLocation | None] = (),
    replace: bool = False,
    many: bool = True,
) -> None:
    """Refuse a destination that cannot take tables like these, or that is one of the `inputs`.

    With no `frames`, only what does not depend on them is checked. In a database it is tried, with no rows.
    """
    location, given = locate(destination), [locate(each) for each in inputs if each]
    if not (many or dialect_of(location)):
        assert isinstance(location, Path) and not isinstance(frames, Mapping)
        check_outputs(given, [location])
        check_writable(location, None if frames is None else len(frames), frames)
        return
    tables = only_table(frames, location) if isinstance(frames, pd.DataFrame) else frames
    _check(location, tables, given, replace)
    if dialect_of(location):
        from tabunite.io.sql.writing import rehearse

        rehearse(tables or {}, location, replace)


def holds_only_many(location: Location) -> bool:
    """Whether this is a folder or a database. A name without an extension is a new folder."""
    if isinstance(location, Url) or dialect_of(location):
        return True
    return location.is_dir() or not location.suffix or location.name.startswith("*.")


def _is_workbook(path: Path) -> bool:
    return path.suffix.lower() == ".xlsx" and not holds_only_many(path)


def _check(location: Location, frames: Frames | None, inputs: Sequence[Location], replace: bool) -> None:
    if frames is not None and not (
        isinstance(frames, Mapping)
        and frames
        and all(isinstance(name, str) and isinstance(each, pd.DataFrame) for name, each in frames.items())
    ):
        raise TabUniteError("expected a dict of DataFrames by name: write one table with write_table")
    frames, is_database = frames or {}, dialect_of(location)
    target = location if isinstance(location, Url) else folders.split_pattern(location)[0]
    file = file_of(location)
    if file and (is_database or _is_workbook(file)):
        check_outputs(inputs, [file])
    check_not_input(target, inputs, frames.values())
    if is_database:
        return
    assert isinstance(location, Path)
    if not _is_workbook(location):
        _check_folder(location, frames, inputs, replace)
        return
    if location.exists() and not replace:
        raise TabUniteError(f"{location} exists: choose another output, or say --replace")
    sheets.check_sheet_names(frames, location)
    for frame in frames.values():
        check_writable(location, len(frame))


def _check_folder(destination: Path, frames: Frames, inputs: Iterable[Location], replace: bool) -> None:
    folder, wanted = folders.split_pattern(destination)
    if not folder.is_dir() and (os.path.lexists(folder) or (folder.suffix and format_of(folder))):
        raise TabUniteError(
            f"{folder} can hold only one table: name a folder, a workbook (.xlsx) or a database, "
            "or choose one table with --table"
        )
    if not folder.parent.is_dir():
        raise TabUniteError(f"cannot write {folder}: there is no folder {folder.parent}")
    check_permission((folder if folder.is_dir() else folder.parent) / ".new")
    if wanted:
        check_writable(Path(f"table{wanted}"))
    names = folders.file_names(frames, wanted)
    if len(set(map(str.lower, names.values()))) < len(names):
        raise TabUniteError("two tables' names differ only in case, which many folders ignore: rename one")
    for name, file in names.items():
        check_writable(folder / file, len(frames[name]), frames[name])
    for path in folders.in_the_way(folder, frames, replace):
        for each in filter(None, map(file_of, inputs)):
            if any(is_same(path, other) for other in (each.iterdir() if each.is_dir() else [each])):
                raise TabUniteError(f"{path} would replace the input {each}: choose another folder")
        check_permission(path)
