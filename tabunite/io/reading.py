"""The one way in which a user's file is read."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path

import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError, unknown_name
from tabunite.io.base import StoredTable, table_suffix
from tabunite.io.formats import format_of
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_FILE_BYTES
from tabunite.io.parsing import parse_table


def read_table(
    path: str | PathLike[str],
    *,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    kinds: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
) -> pd.DataFrame:
    """Read CSV, TSV, Parquet or Excel. How the file was spelled is kept in `attrs` for `write_table`.

    `day_first` settles dates such as 01/02/2024. `kinds` says what columns are before their text is parsed,
    as in `{"diagnosis": "category"}`, and the columns in `drop` are left out.
    """
    table, kinds = open_table(Path(path), sheet, encoding), kinds or {}
    indices = (table.cells.schema.pandas_metadata or {}).get("index_columns", [])
    names = [*table.cells.column_names, *(x["name"] for x in indices if isinstance(x, dict) and x["name"])]
    for what, given, known in (("column", [*kinds, *drop], names), ("kind", kinds.values(), list(Kind))):
        if strangers := [each for each in given if each not in known]:
            raise unknown_name(what, strangers[0], known)
    return read_companion(table, Layout(), day_first=day_first, kinds=kinds, drop=drop)


def read_companion(
    path: str | PathLike[str] | StoredTable,
    like: pd.DataFrame | Layout,
    *,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    kinds: Mapping[str, str] | None = None,
    drop: Collection[str] = (),
    strict: bool = False,
) -> pd.DataFrame:
    """Read more rows of a table that was read before, or that a model with this layout was fitted on.

    Alone, a short file may not show its date order or that `NA` is a label. It may lack any column.
    With `strict`, stray words stay in a column of numbers or dates that had none, to be counted as faults.
    """
    table = path if isinstance(path, StoredTable) else open_table(Path(path), sheet, encoding)
    like = like if isinstance(like, Layout) else Layout.of(like)
    if drop and not table.layout.has_header and table.cells.num_columns == len(like.text_formats):
        table = replace(table, cells=table.cells.rename_columns(list(like.text_formats)))  # already dropped
    cells = table.cells.select([name for name in table.cells.column_names if name not in drop])
    if not cells.num_columns:
        raise TabUniteError(f"every column of {table.path} is dropped")
    frame = parse_table(replace(table, cells=cells), like, day_first, kinds or {}, strict)
    return (
        frame.drop(columns=list(drop), errors="ignore") if drop else frame
    )  # a pandas index is in no column


def open_table(path: Path, sheet: str | None = None, encoding: str | None = None) -> StoredTable:
    """The table called `sheet`, or else the file's main one, with no text parsed yet."""
    if not path.is_file():
        raise TabUniteError(f"{path} is a folder, not a table" if path.is_dir() else f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TabUniteError(f"{path} is past the limit of {MAX_FILE_BYTES // 2**30} GB: use a part of it")
    source, _ = format_of(path)
    if source is None:
        raise TabUniteError(f"{path}: cannot read {table_suffix(path)}; use CSV, TSV, Parquet or Excel")
    tables = source(path, encoding)
    if sheet is not None and not tables.keys() & {sheet, ""}:
        raise unknown_name("sheet", sheet, tables)
    table = tables.get(sheet or "", next(iter(tables.values())))()
    name, count = Counter(table.cells.column_names).most_common(1)[0]
    if count > 1:
        raise TabUniteError(f"{path} has {count} columns called {name!r}: give each its own name")
    return table
