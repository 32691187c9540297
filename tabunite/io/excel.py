"""Excel workbooks. Their libraries are imported only when one is read or written."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from datetime import datetime, timedelta
from functools import partial
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.dtypes import holds_containers
from tabunite.io.base import table_suffix
from tabunite.io.grid import FAR, MOST_STRAY_CELLS, Grid
from tabunite.io.layout import Layout, left_out
from tabunite.io.limits import NothingInFileError, check_padding, check_sheet_rows, check_unpacked
from tabunite.io.workbooks import EXACT_DIGITS, Sheet, load_xls, load_xlsx
from tabunite.text.formats import TextFormat, spell_column

_LAST_SECOND = datetime(9999, 12, 31, 23, 59, 59)  # any later moment is rounded to a day that Excel lacks
_CLOCK = re.compile(r"(\d{1,8}):(\d\d):(\d\d(?:\.\d+)?)")


def load(path: Path, most_rows: int | None = None) -> list[Sheet]:
    """The sheets. The rows past `most_rows` may be missing."""
    return load_xls(path) if table_suffix(path) == ".xls" else load_xlsx(path, most_rows)


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], Grid]]:
    """The sheets that hold anything: the visible ones first, and among them the fullest."""
    sheets = sorted(
        (each for each in load(path) if each.size), key=lambda each: (not each.is_visible, -each.size)
    )
    if not sheets:
        raise NothingInFileError(f"{path} is empty")
    return {sheet.name: partial(grid_of, path, sheet) for sheet in sheets}


def grid_of(path: Path, sheet: Sheet) -> Grid:
    """Without the rows and columns that hold nothing, so that a far cell costs what a near one does."""
    used, far = sorted(sheet.cells), []
    while len(used) > 1 and used[-1] - used[-2] > FAR and len(sheet.cells[used[-1]]) <= MOST_STRAY_CELLS:
        far += [line for line, _, _ in sheet.cells[used.pop()]]
    notes = (left_out(np.sort(far), "stray cell(s) beside the table"),) if far else ()
    lines = np.unique([line for column in used for line, _, _ in sheet.cells[column]])
    check_padding(len(lines), len(used), sheet.size, path)
    columns, formats, size = [], {}, 0
    for at, column in enumerate(used):
        texts, formats[at] = sheet.texts(column)
        check_unpacked(size := size + sum(map(len, texts)), path)  # any number of cells may share one text
        cells = np.full(len(lines), "", object)
        cells[np.searchsorted(lines, [line for line, _, _ in sheet.cells[column]])] = np.array(texts, object)
        columns.append(pa.array(cells, pa.string()))
    merges = [
        replace(each, columns=range(*np.searchsorted(used, [each.columns.start, each.columns.stop])))
        for each in sheet.merges
    ]
    return Grid(
        path,
        Layout(table_suffix(path), sheet=sheet.name, notes=notes),
        "per cell",
        columns,
        lines,
        merges=[each for each in merges if each.columns],
        number_formats=formats,
        uncomputed=[(line, bisect_left(used, column)) for line, column in sheet.uncomputed],
    )


class _TimelessZip(ZipFile):
    """Stamps no clock on its members, so that the same table gives the same bytes."""

    def open(self, name: Any, mode: Any = "r", *arguments: Any, **options: Any) -> Any:
        if isinstance(name, ZipInfo):
            name.date_time = (1980, 1, 1, 0, 0, 0)
        return super().open(name, mode, *arguments, **options)


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    batches: list[pd.DataFrame] = []
    for frame in frames:
        batches.append(frame)
        check_sheet_rows(sum(map(len, batches)))
    write_sheets({layout.sheet: (batches, layout)}, path)


def write_sheets(tables: Mapping[str, tuple[list[pd.DataFrame], Layout]], path: Path) -> None:
    import openpyxl
    from openpyxl.writer.excel import ExcelWriter

    book = openpyxl.Workbook(write_only=True)
    book.properties.created = book.properties.modified = datetime(2000, 1, 1)
    for name, (batches, layout) in tables.items():
        _fill(book.create_sheet(name), batches, layout)
    ExcelWriter(book, _TimelessZip(path, "w", ZIP_DEFLATED)).save()


def _fill(sheet: Any, batches: list[pd.DataFrame], layout: Layout) -> None:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, WriteOnlyCell
    from openpyxl.styles.numbers import is_timedelta_format

    def cell(value: Any, number_format: str | None = None) -> Any:
        if (
            isinstance(value, str)
            and is_timedelta_format(number_format)
            and (clock := _CLOCK.fullmatch(value))
        ):
            value = timedelta(hours=int(clock[1]), minutes=int(clock[2]), seconds=float(clock[3]))
        elif isinstance(value, datetime):
            value = min(value, _LAST_SECOND)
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


def _cell_values(column: pd.Series, text_format: TextFormat) -> list[Any]:
    kind = column.dtype.kind
    too_long = kind in "iu" and bool((column.dropna().abs() >= 10**EXACT_DIGITS).any())
    has_unit = text_format.number is not None and bool(text_format.number.prefix or text_format.number.suffix)
    is_far_or_zoned = kind == "M" and (column.dt.tz or (column.dt.year < 1900).any())
    if too_long or has_unit or is_far_or_zoned or (kind == "O" and holds_containers(column)):
        return spell_column(column, text_format).fill_null(text_format.missing).to_pylist()
    values = column.astype(object)
    if pd.api.types.infer_dtype(values.dropna()) in ("period", "interval", "bytes"):
        values = values.map(str)
    if kind == "M" and text_format.date and "{Y" not in text_format.date.template.upper():
        values = column.dt.time
    elif kind == "M" and (column.dropna() == column.dropna().dt.normalize()).all():
        values = column.dt.date
    elif kind == "f":
        values = values.mask(column == float("inf"), "inf").mask(column == float("-inf"), "-inf")
    return values.where(column.notna(), text_format.missing or None).tolist()
