"""The one way in which a user's file is read."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.errors import unknown_name
from tabunite.io.base import StoredTable
from tabunite.io.cropping import crop
from tabunite.io.formats import source_of
from tabunite.io.grid import Grid
from tabunite.io.layout import Layout
from tabunite.io.limits import check_file, check_size
from tabunite.io.locations import AnyLocation, Location, dialect_of, locate
from tabunite.io.names import are_personal, check_duplicates, hiding_personal
from tabunite.io.parsing import parse_table
from tabunite.settings import Config, Settings, TableSettings


def read_table(
    path: AnyLocation,
    *,
    day_first: bool | None = None,
    sheet: str | None = None,
    header: int | str | None = None,
    encoding: str | None = None,
    kinds: Mapping[str, str] | None = None,
    config: Config = None,
) -> pd.DataFrame:
    """Read a table in its extension's format. How it was spelled is kept in `attrs` for `write_table`.

    In a workbook or a database, `sheet` chooses the table.
    `header` is the header's line, counted from 1, or lines such as `"3-4"`, or `"none"`.
    `day_first` settles dates such as 01/02/2024. `kinds` says what columns are before their text is parsed,
    as in `{"diagnosis": "category"}`. `config` is a settings file, over which the other arguments win.
    """
    settings = Settings.load(
        config, day_first=day_first, sheet=sheet, header=header, encoding=encoding, kinds=kinds
    )
    table = open_table(locate(path), settings)
    check_columns(table, settings)
    return parsed(table, Layout(), settings)


def check_columns(table: StoredTable, settings: TableSettings) -> None:
    """Refuse a table whose columns are not those of the settings."""
    indices = (table.cells.schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in table.cells.column_names if not name.startswith("__index_level_")]
    names += [each["name"] for each in indices if isinstance(each, dict) and each["name"]]
    with hiding_personal(settings, names):
        settings.check_columns(names)


def read_companion(
    path: Location | StoredTable, like: pd.DataFrame | Layout, settings: TableSettings, strict: bool = False
) -> pd.DataFrame:
    """Read more rows of a table that was read before, or that a model with this layout was fitted on.

    Alone, a short file may not show its date order or that `NA` is a label. It may lack any column.
    With `strict`, stray words stay in a column of numbers or dates that had none, to be counted as faults.
    """
    like = like if isinstance(like, Layout) else Layout.of(like)
    table = path if isinstance(path, StoredTable) else open_table(path, settings, like)
    kept = [name for name in like.text_formats if name not in settings.drop]
    if settings.drop and not table.layout.has_header and table.cells.num_columns == len(kept):
        table = replace(table, cells=table.cells.rename_columns(kept))  # the dropped ones are gone already
    return parsed(table, like, settings, strict)


def parsed(table: StoredTable, like: Layout, settings: TableSettings, strict: bool = False) -> pd.DataFrame:
    # A dropped column stays for now, as it may say whose rows these are. As text, nothing in it is a fault.
    kinds = settings.declared_kinds | dict.fromkeys(settings.drop, Kind.text)
    with hiding_personal(settings, table.cells.column_names):
        return parse_table(table, like, settings.day_first, kinds, strict=strict)


def open_table(
    path: Location,
    settings: TableSettings | None = None,
    like: Layout | None = None,
    may_be_empty: bool = False,
) -> StoredTable:
    """The table that `settings` name, or else the file's main one, with no text parsed yet.

    If it has more rows of a table that was read before, that one's layout, `like`, says what its header is.
    """
    settings, like = settings or TableSettings(), like or Layout()
    with hiding_personal(settings):
        if dialect_of(path):
            from tabunite.io.sql.reading import read_one

            table = read_one(path, settings)
        else:
            assert isinstance(path, Path)
            table = _chosen_table(path, settings, like, may_be_empty)
    if not may_be_empty:
        check_size(table.cells.num_rows, table.cells.num_columns, path)
    return table


def _chosen_table(path: Path, settings: TableSettings, like: Layout, may_be_empty: bool) -> StoredTable:
    check_file(path)
    tables = source_of(path)(path, settings.encoding)
    if settings.sheet is not None and not tables.keys() & {settings.sheet, ""}:
        shown = np.where(are_personal(list(tables)), "(one named after a person)", list(tables))
        raise unknown_name("sheet", settings.sheet, shown)
    table = tables.get(settings.sheet or "", next(iter(tables.values())))()
    if isinstance(table, Grid):
        if len(tables) > 1 and settings.sheet is None:
            note = f"left out {len(tables) - 1} other sheet(s): choose one with --sheet"
            table = replace(table, layout=replace(table.layout, notes=(note, *table.layout.notes)))
        return cropped(table, settings, like, may_be_empty)
    check_duplicates(table.cells.column_names, path)
    return table


def cropped(grid: Grid, settings: TableSettings, like: Layout, may_be_empty: bool) -> StoredTable:
    lines = settings.header_lines if like.has_header else range(0)
    table = crop(grid, lines, like.text_formats, settings.drop, may_be_empty)
    check_duplicates(table.cells.column_names, grid.path)
    return table
