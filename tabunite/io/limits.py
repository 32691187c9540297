"""The sizes of table that TabUnite takes."""

from pathlib import Path

from tabunite.errors import TabUniteError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_FILE_BYTES = 4 * 2**30
MAX_CELL_BYTES = 2**20
# A file may unpack to this much, or to so many times its size: real tables seldom shrink a hundredfold.
FREELY_UNPACKED_BYTES, MAX_UNPACKING_RATIO = 2**26, 200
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


def most_unpacked(path: Path) -> int:
    """How many bytes this file may unpack to."""
    return min(max(FREELY_UNPACKED_BYTES, MAX_UNPACKING_RATIO * path.stat().st_size), MAX_FILE_BYTES)


def check_unpacked(size: int, path: Path) -> None:
    if size > (limit := most_unpacked(path)):
        raise TabUniteError(
            f"{path} unpacks to more than {limit // 2**20:,} MB, the limit for a file of its size: "
            "use a part of it, or save it without compression"
        )


def check_cell_length(longest: int, source: object) -> None:
    if longest > MAX_CELL_BYTES:
        raise TabUniteError(
            f"{source} has a cell of {longest:,} bytes, past the limit of {MAX_CELL_BYTES // 2**20} MB"
        )


def check_sheet_rows(rows: int) -> None:
    if rows > MAX_SHEET_ROWS:
        raise TabUniteError(f"an Excel sheet holds at most {MAX_SHEET_ROWS:,} rows: write CSV or Parquet")
