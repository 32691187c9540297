"""The one way in which a user's file is read."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError, unknown_name
from tabunite.io.base import StoredTable
from tabunite.io.cropping import crop
from tabunite.io.formats import source_of
from tabunite.io.grid import Grid
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_FILE_BYTES
from tabunite.io.names import are_personal, check_duplicates, hiding_personal
from tabunite.io.parsing import parse_table
from tabunite.settings import Config, Settings, TableSettings


def read_table(
    path: str | PathLike[str],
    *,
    day_first: bool | None = None,
    sheet: str | None = None,
    header: int | str | None = None,
    encoding: str | None = None,
    kinds: Mapping[str, str] | None = None,
    config: Config = None,
) -> pd.DataFrame:
    """Read a table in its extension's format. How it was spelled is kept in `attrs` for `write_table`.

    `header` is the header's line, counted from 1, or lines such as `"3-4"`, or `"none"`.
    `day_first` settles dates such as 01/02/2024. `kinds` says what columns are before their text is parsed,
    as in `{"diagnosis": "category"}`. `config` is a settings file, over which the other arguments win.
    """
    settings = Settings.load(
        config, day_first=day_first, sheet=sheet, header=header, encoding=encoding, kinds=kinds
    )
    table = open_table(Path(path), settings)
    indices = (table.cells.schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in table.cells.column_names if not name.startswith("__index_level_")]
    names += [each["name"] for each in indices if isinstance(each, dict) and each["name"]]
    with hiding_personal(settings, names):
        settings.check_columns(names)
    return _parsed(table, Layout(), settings)


def read_companion(
    path: Path | StoredTable, like: pd.DataFrame | Layout, settings: TableSettings, strict: bool = False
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
    return _parsed(table, like, settings, strict)


def _parsed(table: StoredTable, like: Layout, settings: TableSettings, strict: bool = False) -> pd.DataFrame:
    # A dropped column stays for now, as it may say whose rows these are. As text, nothing in it is a fault.
    kinds = settings.declared_kinds | dict.fromkeys(settings.drop, Kind.text)
    with hiding_personal(settings, table.cells.column_names):
        return parse_table(table, like, settings.day_first, kinds, strict=strict)


def open_table(path: Path, settings: TableSettings | None = None, like: Layout | None = None) -> StoredTable:
    """The table that `settings` name, or else the file's main one, with no text parsed yet.

    If it has more rows of a table that was read before, that one's layout, `like`, says what its header is.
    """
    settings, like = settings or TableSettings(), like or Layout()
    if not path.is_file():
        raise TabUniteError(f"{path} is a folder, not a table" if path.is_dir() else f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TabUniteError(f"{path} is past the limit of {MAX_FILE_BYTES // 2**30} GB: use a part of it")
    with hiding_personal(settings):
        return _chosen_table(path, settings, like)


def _chosen_table(path: Path, settings: TableSettings, like: Layout) -> StoredTable:
    tables = source_of(path)(path, settings.encoding)
    if settings.sheet is not None and not tables.keys() & {settings.sheet, ""}:
        shown = np.where(are_personal(list(tables)), "(one named after a person)", list(tables))
        raise unknown_name("sheet", settings.sheet, shown)
    table = tables.get(settings.sheet or "", next(iter(tables.values())))()
    if isinstance(table, Grid):
        if len(tables) > 1 and settings.sheet is None:
            note = f"left out {len(tables) - 1} other sheet(s): choose one with --sheet"
            table = replace(table, layout=replace(table.layout, notes=(note, *table.layout.notes)))
        lines = settings.header_lines if like.has_header else range(0)
        table = crop(table, lines, like.text_formats, settings.drop)
    check_duplicates(table.cells.column_names, path)
    return table
