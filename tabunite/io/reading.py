"""Reading a user's file as a typed table."""

from collections.abc import Collection
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tabunite.errors import TabUniteError
from tabunite.io.formats import PARQUET, SHEETS, table_suffix
from tabunite.io.grid import Grid, type_columns
from tabunite.io.limits import MAX_FILE_BYTES, check_size

_NULLABLE = {
    getattr(pa, f"{sign}int{bits}")(): f"{sign.upper()}Int{bits}"
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
}


def read_table(
    path: str | PathLike[str],
    *,
    day_first: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    as_text: Collection[str] = (),
) -> pd.DataFrame:
    """Read CSV, TSV, Parquet or Excel. How the file was spelled is kept in `attrs` for `write_table`.

    `day_first` settles dates such as 01/02/2024, and the columns in `as_text` are left unparsed.
    """
    grid = read_grid(Path(path), sheet, encoding)
    return _read_parquet(Path(path)) if grid is None else type_columns(grid, day_first, as_text)


def read_grid(path: Path, sheet: str | None = None, encoding: str | None = None) -> Grid | None:
    """The file's cells as text, or None for Parquet, whose cells have types of their own."""
    if not path.is_file():
        raise TabUniteError(f"{path} is a folder, not a table" if path.is_dir() else f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TabUniteError(f"{path} is past the limit of {MAX_FILE_BYTES // 2**30} GB: use a part of it")
    suffix = table_suffix(path)
    if suffix in PARQUET:
        return None
    if suffix in SHEETS:
        from tabunite.io.excel import read_sheet

        return read_sheet(path, suffix, sheet)
    if suffix in (".json", ".jsonl", ".zip", ".ods", ".tabunite"):
        raise TabUniteError(f"{path}: cannot read {suffix} as a table; use CSV, TSV, Parquet or Excel")
    from tabunite.io.csv import read_delimited

    return read_delimited(path, suffix, encoding)


def _read_parquet(path: Path) -> pd.DataFrame:
    try:
        with pq.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, len(file.schema_arrow), path)
            table = file.read()
    except pa.ArrowInvalid as error:
        raise TabUniteError(f"{path} is not a whole Parquet file: it is truncated or another kind") from error
    names = pd.Index(table.column_names)
    if names.has_duplicates:
        raise TabUniteError(f"{path} has two columns called {names[names.duplicated()][0]!r}: rename one")
    frame = table.to_pandas()
    frame = frame.reset_index(drop=not all(frame.index.names) or frame.index.name in frame.columns)
    for name, column in zip(names, table.columns, strict=True):
        # Left alone, whole numbers beside a null would become floats and lose their last digits.
        if column.type in _NULLABLE and name in frame and frame[name].dtype.kind == "f":
            dtype = pd.api.types.pandas_dtype(_NULLABLE[column.type])
            frame[name] = column.to_pandas(types_mapper={column.type: dtype}.get)
    return frame
