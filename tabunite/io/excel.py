"""Excel workbooks to a grid of text, and tables to workbooks."""

from collections.abc import Iterable
from dataclasses import replace
from datetime import datetime
from itertools import chain, zip_longest
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile, ZipInfo

import openpyxl
import pandas as pd
import pyarrow as pa
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
from openpyxl.writer.excel import ExcelWriter

from tabunite.errors import TabUniteError, unknown_name
from tabunite.io.grid import HEAD_ROWS, Grid, find_header, make_grid
from tabunite.io.layout import Layout
from tabunite.io.limits import check_sheet_rows
from tabunite.text.formats import TextFormat, spell_column

_EXACT_DIGITS = 15  # Excel keeps no more of a number


def read_sheet(path: Path, suffix: str, sheet: str | None = None) -> Grid:
    """The named sheet, or else the one with the most cells."""
    sheets, formats = _load_xls(path) if suffix == ".xls" else _load_xlsx(path)
    if sheet is not None and sheet not in sheets:
        raise unknown_name("sheet", sheet, sheets)
    sheet = sheet or max(
        sheets, key=lambda name: sum(cell is not None for row in sheets[name] for cell in row)
    )
    rows = [[_as_text(cell) for cell in row] for row in sheets[sheet]]
    if not any(map(any, rows)):
        raise TabUniteError(f"{path} is empty")
    at = find_header(rows[:HEAD_ROWS])
    if _has_second_header(rows[at:]):
        at += 1
    columns = list(zip_longest(*rows[at:], fillvalue=""))
    header = [column[0] for column in columns]
    cells = [pa.array(column[1:], pa.string()) for column in columns]
    grid = make_grid(path, header, cells, Layout(suffix, sheet=sheet))
    cell_formats = {
        header[at].strip(): each for at, each in formats.get(sheet, {}).items() if at < len(header)
    }
    return replace(grid, layout=replace(grid.layout, cell_formats=cell_formats))


def _has_second_header(rows: list[list[str]]) -> bool:
    """Whether a row of codes such as X1, X2 stands above the real names, and it has a gap that they fill."""
    return (
        len(rows) > 2
        and not all(rows[0])
        and all(cell[:1].isalpha() for cell in rows[1])
        and not any(cell[:1].isalpha() for cell in rows[2])
    )


def _load_xlsx(path: Path) -> tuple[dict[str, list[list[Any]]], dict[str, dict[int, str]]]:
    sheets: dict[str, list[list[Any]]] = {}
    formats: dict[str, dict[int, str]] = {}
    with path.open("rb") as file:
        try:
            for sheet in openpyxl.load_workbook(file, read_only=True, data_only=True).worksheets:
                sheet.reset_dimensions()  # some programs state them wrongly
                sheets[sheet.title] = [list(row) for row in sheet.iter_rows(values_only=True)]
                head = chain.from_iterable(sheet.iter_rows(max_row=HEAD_ROWS))
                formats[sheet.title] = {
                    cell.column - 1: cell.number_format
                    for cell in head
                    if cell.value is not None and cell.data_type in "nd"
                }
        except (BadZipFile, KeyError, SyntaxError) as error:
            raise TabUniteError(
                f"{path} is not a whole Excel workbook, or is locked with a password"
            ) from error
    return sheets, formats


def _load_xls(path: Path) -> tuple[dict[str, list[list[Any]]], dict[str, dict[int, str]]]:
    import xlrd

    try:
        frames = pd.read_excel(
            path, sheet_name=None, header=None, dtype=object, na_filter=False, engine="xlrd"
        )
    except (xlrd.XLRDError, xlrd.compdoc.CompDocError, IndexError) as error:
        raise TabUniteError(f"{path} is not a whole Excel workbook, or is locked with a password") from error
    return {str(name): frame.to_numpy().tolist() for name, frame in frames.items()}, {}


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


def write_sheet(frames: Iterable[pd.DataFrame], path: Path, layout: Layout) -> None:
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
