"""The sizes of table that TabUnite takes."""

from pathlib import Path

from tabunite.errors import TabUniteError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 2_000
MAX_CELLS = 500_000_000
MAX_FILE_BYTES = 4 * 2**30
MAX_CELL_BYTES = 2**20
MAX_LINE_BYTES = 2**24
# A file may unpack to this much, or to so many times its size: real tables seldom shrink a hundredfold.
FREELY_UNPACKED_BYTES, MAX_UNPACKING_RATIO = 2**26, 200
MAX_SHEET_ROWS = 1_048_575  # Excel's own limit, less the header


class NothingInFileError(TabUniteError):
    """The file has not even a header."""


def check_file(path: Path) -> None:
    if not path.is_file():
        raise TabUniteError(f"{path} is a folder, not a table" if path.is_dir() else f"{path}: no such file")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise TabUniteError(f"{path} is past the limit of {MAX_FILE_BYTES // 2**30} GB: use a part of it")


def check_size(rows: int, columns: int, source: object = "the table") -> None:
    check_limits(rows, columns, source)
    if not rows:
        raise TabUniteError(f"{source} is empty: it has a header but no rows")


def check_limits(rows: int, columns: int, source: object) -> None:
    """A table may have no rows, if it is one of many."""
    if not columns:
        raise NothingInFileError(f"{source} is empty")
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


def most_unpacked(path: Path, freely: int = FREELY_UNPACKED_BYTES) -> int:
    """How many bytes this file may unpack to."""
    return min(max(freely, MAX_UNPACKING_RATIO * path.stat().st_size), MAX_FILE_BYTES)


def check_unpacked(size: int, path: Path, freely: int = FREELY_UNPACKED_BYTES) -> None:
    if size > (limit := most_unpacked(path, freely)):
        raise TabUniteError(
            f"{path} unpacks to more than {limit // 2**20:,} MB, the limit for a file of its size: "
            "use a part of it, or save it without compression"
        )


def check_lines(lines: int, longest: int, path: Path) -> None:
    if lines > MAX_ROWS + 1:
        raise TabUniteError(f"{path} is past the limit of {MAX_ROWS:,} lines: use a part of it")
    if longest >= MAX_LINE_BYTES:
        raise TabUniteError(f"{path} has a line past the limit of {MAX_LINE_BYTES // 2**20} MB")


def check_padding(rows: int, columns: int, written: int, path: Path) -> None:
    """Before short rows are filled out. A cell takes four bytes, even if it is not among those `written`."""
    check_size(rows, columns, path)
    check_unpacked(4 * (rows * columns - written), path)


def check_cell_length(longest: int, source: object) -> None:
    if longest > MAX_CELL_BYTES:
        raise TabUniteError(
            f"{source} has a cell of {longest:,} bytes, past the limit of {MAX_CELL_BYTES // 2**20} MB"
        )


def check_sheet_rows(rows: int) -> None:
    if rows > MAX_SHEET_ROWS:
        raise TabUniteError(f"an Excel sheet holds at most {MAX_SHEET_ROWS:,} rows: write CSV or Parquet")
