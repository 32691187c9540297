"""The one way in which a user's file is read."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError, unknown_name
from tabunite.io.base import StoredTable
from tabunite.io.formats import source_of
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_FILE_BYTES
from tabunite.io.parsing import parse_table
from tabunite.settings import Config, Settings, TableSettings


def read_table(
    path: str | PathLike[str],
    *,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    kinds: Mapping[str, str] | None = None,
    config: Config = None,
) -> pd.DataFrame:
    """Read a table in its extension's format. How it was spelled is kept in `attrs` for `write_table`.

    `day_first` settles dates such as 01/02/2024. `kinds` says what columns are before their text is parsed,
    as in `{"diagnosis": "category"}`. `config` is a settings file, over which the other arguments win.
    """
    settings = Settings.load(config, day_first=day_first, sheet=sheet, encoding=encoding, kinds=kinds)
    table = open_table(Path(path), settings.sheet, settings.encoding)
    indices = (table.cells.schema.pandas_metadata or {}).get("index_columns", [])
    names = [name for name in table.cells.column_names if not name.startswith("__index_level_")]
    settings.check_columns([*names, *(x["name"] for x in indices if isinstance(x, dict) and x["name"])])
    return _parsed(table, Layout(), settings)


def read_companion(
    path: Path | StoredTable, like: pd.DataFrame | Layout, settings: TableSettings, strict: bool = False
) -> pd.DataFrame:
    """Read more rows of a table that was read before, or that a model with this layout was fitted on.

    Alone, a short file may not show its date order or that `NA` is a label. It may lack any column.
    With `strict`, stray words stay in a column of numbers or dates that had none, to be counted as faults.
    """
    table = path if isinstance(path, StoredTable) else open_table(path, settings.sheet, settings.encoding)
    like = like if isinstance(like, Layout) else Layout.of(like)
    kept = [name for name in like.text_formats if name not in settings.drop]
    if settings.drop and not table.layout.has_header and table.cells.num_columns == len(kept):
        table = replace(table, cells=table.cells.rename_columns(kept))  # the dropped ones are gone already
    return _parsed(table, like, settings, strict)


def _parsed(table: StoredTable, like: Layout, settings: TableSettings, strict: bool = False) -> pd.DataFrame:
    # A dropped column stays for now, as it may say whose rows these are. As text, nothing in it is a fault.
    kinds = settings.declared_kinds | dict.fromkeys(settings.drop, Kind.text)
    return parse_table(table, like, settings.day_first, kinds, strict=strict)


def open_table(path: Path, sheet: str | None = None, encoding: str | None = None) -> StoredTable:
    """The table called `sheet`, or else the file's main one, with no text parsed yet."""
    if not path.is_file():
        raise TabUniteError(f"{path} is a folder, not a table" if path.is_dir() else f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TabUniteError(f"{path} is past the limit of {MAX_FILE_BYTES // 2**30} GB: use a part of it")
    tables = source_of(path)(path, encoding)
    if sheet is not None and not tables.keys() & {sheet, ""}:
        raise unknown_name("sheet", sheet, tables)
    table = tables.get(sheet or "", next(iter(tables.values())))()
    name, count = Counter(table.cells.column_names).most_common(1)[0]
    if count > 1:
        raise TabUniteError(f"{path} has {count} columns called {name!r}: give each its own name")
    return table
