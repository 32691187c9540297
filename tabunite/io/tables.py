"""Reading many tables at once: a folder, a workbook's sheets or a database."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from pathlib import Path

import pandas as pd

from tabunite.columns.identifiers import ID_HEADER
from tabunite.columns.kinds import Kind
from tabunite.columns.personal import header_words
from tabunite.errors import TabUniteError
from tabunite.io import excel, folders, sheets
from tabunite.io.base import StoredTable
from tabunite.io.declared import listed
from tabunite.io.destinations import check_destination, holds_only_many, write_tables
from tabunite.io.formats import format_of
from tabunite.io.layout import Layout
from tabunite.io.limits import NothingInFileError, check_file
from tabunite.io.locations import AnyLocation, Location, dialect_of, locate
from tabunite.io.names import are_personal, hiding_personal
from tabunite.io.parsing import DateOrderError
from tabunite.io.reading import check_columns, cropped, open_table, parsed, read_companion
from tabunite.io.sql.opening import origin_of
from tabunite.keys import TableKeys
from tabunite.settings import Config, Settings, TableSettings

__all__ = ["check_destination", "declared_keys", "holds_many", "notes_of", "read_tables", "write_tables"]

Frames = Mapping[str, pd.DataFrame]
Stored = tuple[dict[str, StoredTable], list[str]]  # and notes on what was left out


def holds_many(source: AnyLocation, config: Config = None, destination: AnyLocation | None = None) -> bool:
    """Whether the source is to be read with `read_tables`, and not as one table.

    A workbook is, if its sheets seem related or the settings or the destination are made for many tables.
    """
    location, settings = locate(source), Settings.load(config)
    if isinstance(location, Path) and location.is_dir():
        return True
    if settings.sheet is not None:
        return False
    is_for_many = destination is not None and holds_only_many(locate(destination))
    if dialect_of(location):
        from tabunite.io.sql.reading import count_tables

        return count_tables(location) > 1
    if not _is_workbook(location):
        return False
    if len(settings.tables) > 1:
        return True
    assert isinstance(location, Path)
    if len(headers := sheets.sheet_headers(location)) < 2:
        return False
    is_for_one = destination is not None and not is_for_many and not _is_workbook(locate(destination), True)
    return is_for_many or (not is_for_one and sheets.are_related(headers))


def _is_workbook(location: Location, may_be_new: bool = False) -> bool:
    if not isinstance(location, Path) or not (may_be_new or location.is_file()):
        return False
    found = format_of(location)
    return found is not None and found.source is excel.source


def read_tables(
    source: AnyLocation, config: Config = None, like: Frames | None = None
) -> dict[str, pd.DataFrame]:
    """Read each table of a folder, a workbook, a SQLite or DuckDB file, or a database URL.

    `config` is a settings file, whose `[tables.NAME]` say how each table is read. A table's spelling, and all
    that a database declares of it, is kept in `attrs` for `write_tables`. For synthetic or held-out tables
    give the real ones as `like`, so that they are read in the same way.
    """
    location, settings, like = locate(source), Settings.load(config), like or {}

    def settings_of(names: Collection[str]) -> dict[str, TableSettings]:
        if not like:
            settings.check_tables(names)
            _check_table_names(names, settings)
        return {name: settings.of_table(name) for name in names}

    stored, notes = _stored(location, settings_of, settings.person_table() or None, like)
    if not stored:
        raise TabUniteError(f"{location} holds no table" + "".join(f"; {note}" for note in notes))
    own = {name: settings.of_table(name) for name in stored}
    frames, doubts = {}, {}
    for name, table in stored.items():
        try:
            frames[name] = _frame(name, table, own[name], like)
        except DateOrderError as error:
            doubts[name] = error
    orders = {Layout.of(frame).day_first for frame in frames.values()} - {None}
    for name, doubt in doubts.items():  # the other tables' dates settle it, if they agree
        if len(orders) != 1:
            raise doubt
        frames[name] = _frame(
            name, stored[name], own[name].model_copy(update={"day_first": True in orders}), like
        )
    first = Layout.of(frames[name := next(iter(stored))])
    replace(first, source_notes=tuple(notes)).attach(frames[name])
    return {name: frames[name] for name in stored}


def _check_table_names(names: Collection[str], settings: Settings) -> None:
    if settings.policy == "safe" and not settings.public_names and are_personal(list(names)).any():
        raise TabUniteError(
            f"the name of table {are_personal(list(names)).argmax() + 1} holds a personal value, which the "
            "output would repeat: rename it; if the names are public, say --public-names"
        )


def _frame(name: str, table: StoredTable, settings: TableSettings, like: Frames) -> pd.DataFrame:
    if name in like:
        return read_companion(table, like[name], settings, strict=True)
    try:
        check_columns(table, settings)
    except TabUniteError as error:
        raise TabUniteError(f"table {name!r}: {error}") from None
    frame = parsed(table, Layout(), settings)
    # Among quantities a stray word is read as empty, but a key such as `A12` among numbers is a key.
    keys = {*(settings.key or ()), *(x for each in settings.references or () for x in each.columns)}
    mixed = [
        column
        for column, text_format in Layout.of(frame).text_formats.items()
        if text_format.stray_cells and (column in keys or re.search(ID_HEADER, header_words(column)))
    ]
    kinds = dict.fromkeys(mixed, str(Kind.identifier)) | settings.kinds
    return parsed(table, Layout(), settings.model_copy(update={"kinds": kinds})) if mixed else frame


def _stored(
    location: Location,
    settings_of: Callable[[Collection[str]], Mapping[str, TableSettings]],
    person: str | None,
    like: Frames,
) -> Stored:
    if dialect_of(location):
        from tabunite.io.sql.reading import read_all

        return read_all(location, settings_of, person)
    assert isinstance(location, Path)
    layouts = {name: Layout.of(frame) for name, frame in like.items()}
    if _is_workbook(location):
        stored, notes = _sheets(location, settings_of, layouts)
    elif not location.is_dir():
        check_file(location)
        raise TabUniteError(f"{location} is one table: give a folder, a workbook or a database")
    elif database := folders.only_database(location):
        stored, notes = _stored(database, settings_of, person, like)
        return stored, [f"read {database.name}, the only database in {location}", *notes]
    else:
        stored, notes = _files(location, settings_of, layouts)
    origin = origin_of(location)
    return {name: replace(x, layout=replace(x.layout, origin=origin)) for name, x in stored.items()}, notes


def _files(
    folder: Path,
    settings_of: Callable[[Collection[str]], Mapping[str, TableSettings]],
    like: Mapping[str, Layout],
) -> Stored:
    files, others = folders.table_files(folder)
    stored, blank = {}, []
    for name, settings in settings_of(files).items() if files else ():
        try:
            table = open_table(files[name], settings, like.get(name), may_be_empty=True)
        except NothingInFileError:
            blank.append(files[name].name)
            continue
        if _is_prose(table):
            others.append(files[name])
        else:
            stored[name] = replace(
                table, layout=replace(table.layout, extension=folders.extension(files[name]))
            )
    left_out = {"not tables": [path.name + "/" * path.is_dir() for path in others], "empty": blank}
    return stored, [_left_out(names, why) for why, names in left_out.items() if names]


def _is_prose(table: StoredTable) -> bool:
    if table.layout.suffix not in (".txt", ".text") or table.cells.num_columns > 1:
        return False
    lines = [*table.cells.column_names, *table.cells[0][:20].to_pylist()]
    return sum(len(line.split()) for line in lines) > 2 * len(lines)


def _sheets(
    path: Path,
    settings_of: Callable[[Collection[str]], Mapping[str, TableSettings]],
    like: Mapping[str, Layout],
) -> Stored:
    check_file(path)
    grids, left_out = {}, dict[str, list[str]]()
    for sheet in excel.load(path):
        grid = excel.grid_of(path, sheet) if sheet.size and sheet.is_visible else None
        why = sheets.why_no_table(sheet.name, grid) if grid else "hidden" if sheet.size else "blank"
        if grid and (not why or sheet.name in like):
            grids[sheet.name] = grid
        else:
            left_out.setdefault(f"{why}", []).append(sheet.name)
    stored = {}
    for name, settings in settings_of(grids).items() if grids else ():
        try:
            with hiding_personal(settings):
                stored[name] = cropped(grids[name], settings, like.get(name, Layout()), may_be_empty=True)
        except TabUniteError as error:
            raise TabUniteError(f"sheet {name!r}: {error}") from None
    return stored, [_left_out(names, why) for why, names in left_out.items()]


def _left_out(names: list[str], why: str) -> str:
    shown = [name for name, is_personal in zip(names, are_personal(names), strict=True) if not is_personal][
        :20
    ]
    more = f"{len(names) - len(shown)} more" if len(shown) < len(names) else ""
    return f"left out as {why}: {' and '.join(filter(None, (listed(shown), more)))}"


def declared_keys(frames: Frames) -> dict[str, TableKeys]:
    """The keys of those tables that came from a database, as far as the frames still have their columns."""
    found = {name: Layout.of(frame).declared for name, frame in frames.items()}
    return {
        name: declared.without(declared.columns.keys() - set(map(str, frames[name].columns))).keys
        for name, declared in found.items()
        if declared
    }


def notes_of(frames: Frames) -> list[str]:
    """What the reader left out, assumed or sampled."""
    layouts = {name: Layout.of(frame) for name, frame in frames.items()}
    return [
        *(note for layout in layouts.values() for note in layout.source_notes),
        *(f"{name}: {note}" for name, layout in layouts.items() for note in layout.notes),
    ]
