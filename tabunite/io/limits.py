"""The sizes of table that TabUnite takes."""

from tabunite.errors import TabUniteError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_FILE_BYTES = 4 * 2**30
MAX_SHEET_ROWS = 1_048_575  # Excel's own limit, less the header


def check_size(rows: int, columns: int, source: object = "the table") -> None:
    if not columns:
        raise TabUniteError(f"{source} is empty")
    sizes = (
        (columns, MAX_COLUMNS, "columns"),
        (rows, MAX_ROWS, "rows"),
        (rows * columns, MAX_CELLS, "cells"),
    )
    for size, limit, unit in sizes:
        if size > limit:
            raise TabUniteError(
                f"{source} has {size:,} {unit}, past the limit of {limit:,}: use a part of it"
            )
    if not rows:
        raise TabUniteError(f"{source} is empty: it has a header but no rows")


def check_sheet_rows(rows: int) -> None:
    if rows > MAX_SHEET_ROWS:
        raise TabUniteError(f"an Excel sheet holds at most {MAX_SHEET_ROWS:,} rows: write CSV or Parquet")
