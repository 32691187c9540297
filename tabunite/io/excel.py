"""Excel workbooks. Their libraries are imported only when one is read or written."""

from collections.abc import Callable, Iterable
from datetime import datetime
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import pandas as pd
import pyarrow as pa

from tabunite.errors import TabUniteError
from tabunite.io.base import StoredTable, table_suffix
from tabunite.io.grid import HEAD_ROWS, find_header, find_table
from tabunite.io.layout import Layout
from tabunite.io.limits import check_sheet_rows
from tabunite.text.formats import TextFormat, spell_column

_EXACT_DIGITS = 15  # Excel keeps no more of a number
_DAMAGED = "is not a whole Excel workbook, or is locked with a password"
_Sheet = tuple[list[list[Any]], dict[int, str]]  # its rows, and the number formats of its columns


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], StoredTable]]:
    """The sheets, the one with the most cells first."""
    sheets = _load_xls(path) if table_suffix(path) == ".xls" else _load_xlsx(path)
    names = sorted(sheets, key=lambda name: -sum(cell is not None for row in sheets[name][0] for cell in row))
    return {name: partial(_read_sheet, path, name, *sheets[name]) for name in names}


def _read_sheet(path: Path, sheet: str, values: list[list[Any]], formats: dict[int, str]) -> StoredTable:
    rows = [[_as_text(cell) for cell in row] for row in values]
    if not any(map(any, rows)):
        raise TabUniteError(f"{path} is empty")
    at = find_header(rows[:HEAD_ROWS])
    if _has_second_header(rows[at:]):
        at += 1
    columns = list(zip_longest(*rows[at:], fillvalue=""))
    header = [column[0] for column in columns]
    cells = [pa.array(column[1:], pa.string()) for column in columns]
    named = {header[at].strip(): each for at, each in formats.items() if at < len(header)}
    layout = Layout(table_suffix(path), sheet=sheet, cell_formats=named)
    return find_table(path, header, cells, layout, "per cell")


def _has_second_header(rows: list[list[str]]) -> bool:
    """Whether a row of codes such as X1, X2 stands above the real names, and it has a gap that they fill."""
    return (
        len(rows) > 2
        and not all(rows[0])
        and all(cell[:1].isalpha() for cell in rows[1])
        and not any(cell[:1].isalpha() for cell in rows[2])
    )


def _load_xlsx(path: Path) -> dict[str, _Sheet]:
    import openpyxl

    sheets = {}
    with path.open("rb") as file:
        try:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                head = chain.from_iterable(sheet.iter_rows(max_row=HEAD_ROWS))
                numbers = (cell for cell in head if cell.value is not None and cell.data_type in "nd")
                formats = {cell.column - 1: cell.number_format for cell in numbers}
                sheets[sheet.title] = [list(row) for row in sheet.iter_rows(values_only=True)], formats
        except (BadZipFile, KeyError, SyntaxError) as error:
            raise TabUniteError(f"{path} {_DAMAGED}") from error
    return sheets


def _load_xls(path: Path) -> dict[str, _Sheet]:
    import xlrd

    try:
        frames = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="xlrd")
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, IndexError) as error:
        raise TabUniteError(f"{path} {_DAMAGED}") from error
    return {str(name): (frame.to_numpy().tolist(), {}) for name, frame in frames.items()}


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return f"{cell:.{_EXACT_DIGITS}g}"
    if isinstance(cell, datetime):
        return str(cell).removesuffix(" 00:00:00")
    return "" if cell is None else str(cell)


class _TimelessZip(ZipFile):
    """Stamps no clock on its members, so that the same table gives the same bytes."""

    def open(self, name: Any, mode: Any = "r", *arguments: Any, **options: Any) -> Any:
        if isinstance(name, ZipInfo):
            name.date_time = (1980, 1, 1, 0, 0, 0)
        return super().open(name, mode, *arguments, **options)


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    import openpyxl
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.writer.excel import ExcelWriter

    batches: list[pd.DataFrame] = []
    for frame in frames:
        batches.append(frame)
        check_sheet_rows(sum(map(len, batches)))
    book = openpyxl.Workbook(write_only=True)
    book.properties.created = book.properties.modified = datetime(2000, 1, 1)
    sheet = book.create_sheet(layout.sheet)

    def cell(value: Any, number_format: str | None = None) -> Any:
        if isinstance(value, str):
            made = WriteOnlyCell(sheet, ILLEGAL_CHARACTERS_RE.sub("", value))
            made.data_type = "s"  # or `=1+1` would become a formula
            return made
        if value is None or number_format in (None, "General"):
            return value
        made = WriteOnlyCell(sheet, value)
        made.number_format = number_format
        return made

    names = [str(name) for name in batches[0].columns]
    formats = [layout.cell_formats.get(name) for name in names]
    if layout.has_header:
        sheet.append([cell(layout.headers.get(name, name)) for name in names])
    for frame in batches:
        columns = [
            _cell_values(column, layout.text_formats.get(str(name), TextFormat()))
            for name, column in frame.items()
        ]
        for row in zip(*columns, strict=True):
            sheet.append(list(map(cell, row, formats)))
    ExcelWriter(book, _TimelessZip(path, "w", ZIP_DEFLATED)).save()


def _cell_values(column: pd.Series, text_format: TextFormat) -> list[Any]:
    kind = column.dtype.kind
    too_long = kind in "iu" and bool((column.dropna().abs() >= 10**_EXACT_DIGITS).any())
    has_unit = text_format.number is not None and bool(text_format.number.prefix or text_format.number.suffix)
    if too_long or has_unit or (kind == "M" and (column.dt.tz or (column.dt.year < 1900).any())):
        return spell_column(column, text_format).fill_null(text_format.missing).to_pylist()
    values = column.astype(object)
    if pd.api.types.infer_dtype(values.dropna()) in ("period", "interval", "bytes"):
        values = values.astype(str)
    if kind == "M" and text_format.date and "{Y" not in text_format.date.template.upper():
        values = column.dt.time
    elif kind == "M" and (column.dropna() == column.dropna().dt.normalize()).all():
        values = column.dt.date
    elif kind == "f":
        values = values.mask(column == float("inf"), "inf").mask(column == float("-inf"), "-inf")
    return values.where(column.notna(), text_format.missing or None).tolist()
