"""The cells of a workbook's sheets, as text. Only cells that hold something take memory."""

import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from io import BytesIO, StringIO
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile
from zlib import error as ZlibError

from tabunite.errors import TabUniteError
from tabunite.io.grid import Merge
from tabunite.io.limits import check_unpacked
from tabunite.io.wording import are_date_serials

EXACT_DIGITS = 15  # Excel keeps no more of a number
_FREELY_UNPACKED_BYTES = 2**22  # less than for text, as XML is slow to read
# Built-in formats for dates in East Asia and Thailand, which a workbook names by number alone.
_REGIONAL_DATES = {*range(27, 32), 36, *range(50, 55), 57, 58, *range(71, 75), 77, 81}
_SERIALS = range(367, 73_051)  # 1901 to 2099
_ISO_DATE = "yyyy-mm-dd"
_WRITTEN_BY_A_LIBRARY = 124_519  # the version of Excel's calculator that such libraries claim


@dataclass
class Sheet:
    name: str
    is_visible: bool
    epoch: datetime
    # By column, from 0: the line, value and number format of each cell.
    cells: dict[int, list[tuple[int, Any, str]]] = field(default_factory=lambda: defaultdict(list))
    merges: list[Merge] = field(default_factory=list)
    uncomputed: list[tuple[int, int]] = field(default_factory=list)

    @property
    def size(self) -> int:
        return sum(map(len, self.cells.values()))

    def texts(self, column: int) -> tuple[list[str], str]:
        """The column's cells, and the usual format of its numbers."""
        cells = self.cells[column]
        formats = Counter(form for _, value, form in cells if type(value) in (int, float, datetime))
        usual = formats.most_common(1)[0][0] if formats else "General"
        if formats.keys() == {"General"} and are_date_serials(
            [x for _, x, _ in cells[:10] if isinstance(x, str)],
            (x for _, x, _ in cells if type(x) in (int, float)),
        ):
            usual = _ISO_DATE
        spell = {form: self._speller(form, usual) for form in formats}
        return [spell[form](x) if type(x) in (int, float) else _plain(x) for _, x, form in cells], usual

    def texts_alone(self, column: int) -> dict[int, str]:
        """The column's cells by line, each read by its own format whatever the others are."""
        cells = self.cells.get(column, [])
        spell = {form: self._speller(form, "General") for form in {form for _, _, form in cells}}
        return {line: spell[form](x) if type(x) in (int, float) else _plain(x) for line, x, form in cells}

    def _speller(self, form: str, usual: str) -> Callable[[float], str]:
        from openpyxl.styles.numbers import STRIP_RE, is_date_format, is_timedelta_format
        from openpyxl.utils.datetime import from_excel

        def has_day(form: str) -> bool:
            letters = set(STRIP_RE.sub("", form.split(";")[0]).lower())
            return is_date_format(form) and bool(letters & {*"dy"} or not letters & {*"hs"})

        def as_moment(serial: float) -> str:
            return _plain(from_excel(serial, self.epoch) if 0 <= serial < 2_958_466 else serial)

        if is_timedelta_format(form):
            return _duration
        if has_day(form):
            return as_moment
        if is_date_format(form):  # a clock, which past 24 hours shows only a part of the value
            return lambda serial: as_moment(serial) if 0 <= serial < 1 or serial > 366 else _duration(serial)
        if form == "General" and is_timedelta_format(usual):  # a cell that has lost its column's format
            return _duration
        if form == "General" and has_day(usual):
            return lambda serial: as_moment(serial) if int(serial) in _SERIALS else _plain(serial)
        return _plain


def _plain(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.{EXACT_DIGITS}g}"
    return str(value).removesuffix(" 00:00:00") if isinstance(value, datetime) else str(value)


def _duration(days: float) -> str:
    seconds, thousandths = divmod(round(abs(days) * 86_400_000), 1000)
    clock = f"{'-' * (days < 0)}{seconds // 3600}:{seconds // 60 % 60:02}:{seconds % 60:02}"
    return f"{clock}.{thousandths:03}" if thousandths else clock


@contextmanager
def _whole(path: Path, *faults: type[Exception]) -> Iterator[None]:
    """A library's own errors and warnings may quote cells, so none is passed on."""
    faults += (LookupError, ValueError, TypeError, EOFError)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except TabUniteError:
        raise
    except faults:
        raise TabUniteError(f"{path} is not a whole Excel workbook, or is locked with a password") from None


def load_xlsx(path: Path, most_rows: int | None = None) -> list[Sheet]:
    import openpyxl

    with (
        _whole(path, BadZipFile, ZlibError, SyntaxError),
        ZipFile(packed := BytesIO(path.read_bytes())) as parts,
    ):
        check_unpacked(sum(part.file_size for part in parts.infolist()), path, _FREELY_UNPACKED_BYTES)
        book = openpyxl.load_workbook(packed, read_only=True, keep_links=False)
        return [_xlsx_sheet(book, sheet, most_rows) for sheet in book.worksheets]


def _xlsx_sheet(book: Any, stored: Any, most_rows: int | None) -> Sheet:
    # openpyxl's own rows are padded out to the farthest cell, and tell neither merges nor bare formulas.
    from openpyxl.cell.read_only import ReadOnlyCell
    from openpyxl.worksheet._reader import FORMULA_TAG, WorkSheetParser

    sheet, formulas = Sheet(stored.title, stored.sheet_state == "visible", book.epoch), {}

    class Parser(WorkSheetParser):
        def parse_cell(self, element: Any) -> dict[str, Any]:
            cell = super().parse_cell(element)
            if element.find(FORMULA_TAG) is not None:
                place = cell["row"], cell["column"] - 1
                formulas[place] = cell["value"]
                if cell["value"] is None and element.get("t") != "str":
                    sheet.uncomputed.append(place)
                    cell["value"] = 0
            return cell

    formats = defaultdict(
        lambda: "General",
        {
            at: _ISO_DATE
            if style.numFmtId in _REGIONAL_DATES
            else ReadOnlyCell(stored, 1, 1, None, style_id=at).number_format
            for at, style in enumerate(book._cell_styles)
        },
    )
    with stored._get_source() as xml:
        parser = Parser(xml, stored._shared_strings, data_only=True)
        for line, row in islice(parser.parse(), most_rows):
            for cell in row:
                if cell["value"] not in (None, ""):
                    sheet.cells[cell["column"] - 1].append((line, cell["value"], formats[cell["style_id"]]))
    for each in parser.merged_cells.mergeCell if parser.merged_cells else ():
        sheet.merges.append(
            Merge(range(each.min_row, each.max_row + 1), range(each.min_col - 1, each.max_col))
        )
    calculator = book.calculation and book.calculation.calcId
    if calculator == _WRITTEN_BY_A_LIBRARY and len(formulas) > 4 and set(formulas.values()) == {0}:
        sheet.uncomputed = list(formulas)  # some store 0 for each result
    return sheet


def load_xls(path: Path) -> list[Sheet]:
    import xlrd

    with _whole(path, xlrd.XLRDError, xlrd.compdoc.CompDocError, AssertionError):
        book = xlrd.open_workbook(path, StringIO(), formatting_info=True, ragged_rows=True)
        return [_xls_sheet(book, sheet) for sheet in book.sheets()]


def _xls_sheet(book: Any, stored: Any) -> Sheet:
    import xlrd

    sheet = Sheet(
        stored.name, not stored.visibility, datetime(1904, 1, 1) if book.datemode else datetime(1899, 12, 30)
    )
    readers: dict[int, Callable[[Any], Any]] = {
        xlrd.XL_CELL_BOOLEAN: bool,
        xlrd.XL_CELL_ERROR: xlrd.error_text_from_code.get,
    }
    for line, row in enumerate(stored.get_rows(), 1):
        for column, cell in enumerate(row):
            if cell.value != "":
                form = book.format_map[book.xf_list[cell.xf_index].format_key].format_str
                form = form or (_ISO_DATE if cell.ctype == xlrd.XL_CELL_DATE else "General")
                value = readers[cell.ctype](cell.value) if cell.ctype in readers else cell.value
                sheet.cells[column].append((line, value, form))
    sheet.merges = [Merge(range(a + 1, b + 1), range(c, d)) for a, b, c, d in stored.merged_cells]
    return sheet
