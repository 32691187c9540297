"""A table as cells of text, read so that no row has a say in how another is read.

The usual reader looks at all rows to find the header, the encoding and each column's type. Here those come
from the header line, the settings and the types that a file declares, and no single row is ever an error.
"""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import date, datetime, time
from decimal import Decimal
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from tabunite.columns.arrow_types import plain_cells
from tabunite.columns.dtypes import OriginalDtype, unwrap
from tabunite.errors import TabUniteError, check_name
from tabunite.io import arrow, csv, excel, parquet
from tabunite.io.base import StoredTable, table_suffix
from tabunite.io.decoding import unpacked
from tabunite.io.formats import source_of
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_LINE_BYTES, check_size
from tabunite.io.names import are_personal, check_duplicates, hiding_personal
from tabunite.io.variables import Variable
from tabunite.io.workbooks import load_xls, load_xlsx
from tabunite.settings import Settings
from tabunite.text.dates import looks_like_date
from tabunite.text.numbers import looks_like_number

# What a cell of an object column may be. Which of them a column holds is put to the vote.
OBJECTS = ("text", False, 0, 0.5, Decimal("0.5"), date(2000, 1, 1), datetime(2000, 1, 1), time())
NOT_NAMES = (
    "the column names look like a row of the table, and under --epsilon they come out as they are: "
    "say --header none if the file has no header, --header LINE if it comes later, or else --public-names"
)
_MARKS = {codecs.BOM_UTF8: "utf-8", codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


@dataclass(frozen=True)
class DeclaredType:
    original: OriginalDtype
    plain: str  # the dtype that `unwrap` makes of it
    order: tuple[str, ...] = ()  # of an ordered category. It sorts the labels that come out, and adds none

    @classmethod
    def like(cls, example: pd.Series) -> "DeclaredType":
        plain, original = unwrap(example, parse_text=False)
        return cls(original, str(plain.dtype))

    @property
    def kind(self) -> str:
        return pd.api.types.pandas_dtype(self.plain).kind


@dataclass(frozen=True)
class RawTable:
    cells: dict[str, pa.Array]  # private, as are `objects`
    layout: Layout
    types: dict[str, DeclaredType] = field(default_factory=dict)  # none, in a text file
    objects: dict[str, pa.Array] = field(default_factory=dict)  # each cell's place in OBJECTS, as text
    headers: dict[str, Any] = field(default_factory=dict)  # the names that were not text


def raw_table(source: Any, settings: Settings) -> RawTable:
    """`source` is a DataFrame or a file's path. The dropped columns are left out, but for the person's."""
    with hiding_personal(settings):
        table = (
            _of_frame(source, settings) if isinstance(source, pd.DataFrame) else _of_file(source, settings)
        )
    names = list(table.cells)
    check_size(max(len(table.cells[names[0]]), 1) if names else 0, len(names))
    words = pa.array(
        [name for name in names if name not in settings.drop and name not in table.headers], pa.string()
    )
    is_value = looks_like_number(words) | looks_like_date(words) | are_personal(words.to_pylist())
    if is_value.any() and not settings.public_names:
        raise TabUniteError(NOT_NAMES)
    with hiding_personal(settings, names):
        settings.check_columns(names)
    kept = {
        name: x for name, x in table.cells.items() if name not in settings.drop or name == settings.person
    }
    return replace(table, cells=kept)


def _of_file(source: Any, settings: Settings) -> RawTable:
    path = Path(source) if isinstance(source, str | Path) else None
    if path is None or path.is_dir():
        raise TabUniteError(
            "--epsilon protects one table in a file or a DataFrame, and no related tables yet"
        )
    if not path.is_file():
        raise TabUniteError(f"{path}: no such file")
    if table_suffix(path) in (".jsonl", ".ndjson"):
        return _of_records(_text(path, settings)[0], settings)
    if source_of(path) is csv.source:
        return _of_text(path, settings)
    if source_of(path) is excel.source:
        return _of_sheet(path, settings)
    if source_of(path) in (parquet.source, arrow.source):
        return _of_typed(path, settings)
    raise TabUniteError(
        f"--epsilon cannot read {path}, as one cell there may change how others are read: "
        "save the table as CSV, Excel, JSON Lines, Parquet or Arrow"
    )


def _text(path: Path, settings: Settings) -> tuple[str, Layout]:
    """A byte that is not UTF-8 is read as Windows-1252, and has no bearing on any other."""
    data = unpacked(path)
    mark = next((each for each in _MARKS if data.startswith(each)), b"")
    try:
        encoding = codecs.lookup(_MARKS.get(mark) or settings.encoding or "utf-8").name
    except LookupError:
        raise TabUniteError(f"unknown encoding {settings.encoding!r}: give one such as cp1251") from None
    text = data[len(mark) :].decode(encoding, "surrogateescape" if encoding == "utf-8" else "replace")
    if not text.isascii():
        text = re.sub("[\udc80-\udcff]", lambda x: bytes([ord(x[0]) % 256]).decode("cp1252", "replace"), text)
    return text, Layout(table_suffix(path), encoding=encoding, byte_order_mark=bool(mark))


def _header_lines(settings: Settings) -> range:
    lines = range(1, 2) if settings.header_lines is None else settings.header_lines
    if len(lines) > 1:
        raise TabUniteError("under --epsilon the header must be one line")
    return lines


def _of_sheet(path: Path, settings: Settings) -> RawTable:
    """The first visible sheet, and not the fullest. Only the columns that have a name are read."""
    sheets = load_xls(path) if table_suffix(path) == ".xls" else load_xlsx(path)
    named = {each.name: each for each in sorted(sheets, key=lambda each: not each.is_visible)}
    sheet = named[check_name("sheet", settings.sheet or next(iter(named), ""), named)]
    top, columns = _header_lines(settings).start, [sheet.texts_alone(at) for at in sorted(sheet.cells)]
    if not (columns := [each for each in columns if each.get(top, "").strip()]):
        raise TabUniteError(f"under --epsilon {path} needs a header: name its line with --header")
    check_duplicates(names := [each[top].strip() for each in columns], path)
    lines = sorted({line for each in columns for line in each if line > top})
    cells = (pa.array([each.get(line) for line in lines], pa.string()) for each in columns)
    return RawTable(dict(zip(names, cells, strict=True)), Layout(table_suffix(path), sheet=sheet.name))


def _of_text(path: Path, settings: Settings) -> RawTable:
    text, layout = _text(path, settings)
    lines = _header_lines(settings)
    top = re.match(rf"(?:[^\r\n]*+(?:\r\n|\n|\r)){{{max(lines.start - 1, 0)}}}([^\r\n]+)(\r\n|\n|\r)?", text)
    if not top:
        raise TabUniteError(
            f"{path} has no header on line {max(lines.start, 1)}: name its line with --header"
        )
    if lines and re.search("[\0\ufffd]", top[1]):
        raise TabUniteError(
            f"{path} is not text in {layout.encoding}: save it as UTF-8, or give its --encoding"
        )
    separator = max(",\t;|", key=re.sub(r'"[^"]*"', "", top[1]).count)
    layout = replace(layout, separator=separator, newline=top[2] or "\n", has_header=bool(lines))
    written = _fields(top[1], separator)
    names = [(each.strip() if lines else "") or f"column_{at + 1}" for at, each in enumerate(written)]
    check_duplicates(names, path)
    columns = _split(
        _without_open_quotes(text[top.end() if lines else 0 :], separator), separator, len(names)
    )
    headers = {name: each for name, each in zip(names, written, strict=True) if lines and name != each}
    return RawTable(dict(zip(names, columns, strict=True)), replace(layout, headers=headers))


def _fields(row: str, separator: str) -> list[str]:
    mark = re.escape(separator)
    found = re.findall(rf'(?:"((?:[^"]|"")*+)"|([^{mark}]*)){mark}', row + separator)
    return [quoted.replace('""', '"') or plain for quoted, plain in found]


def _without_open_quotes(text: str, separator: str) -> str:
    """A quote that opens a cell and closes none would swallow the rows after it."""
    inside = rf"[^{re.escape(separator)}\r\n]"
    sound = re.compile(rf'(?:[^"]++|(?<={inside})"|"(?:[^"]++|"")*+"(?!{inside}))*+')
    pieces, at = [], 0
    while at < len(text):
        end = sound.match(text, at).end()  # type: ignore[union-attr]
        pieces.append(text[at:end])
        at = end + 1
    return "'".join(pieces)


def _split(text: str, separator: str, width: int) -> list[pa.Array]:
    """A short row gets empty cells. One with filled cells past the header's last is left out."""
    names, others = [str(at) for at in range(width)], []

    def put_aside(row: InvalidRow) -> str:
        cells = _fields(row.text, separator)
        if not any(cells[width:]):
            others.append(cells[:width] + [""] * (width - len(cells)))
        return "skip"

    table = read_csv(
        pa.BufferReader(f"\n{text}\n".encode()),
        ReadOptions(column_names=names, use_threads=False, block_size=4 * MAX_LINE_BYTES),
        ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=put_aside),
        ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )
    rest = [pa.array([row[at] for row in others], pa.string()) for at in range(width)]
    return [
        pa.concat_arrays([*column.chunks, more]) for column, more in zip(table.columns, rest, strict=True)
    ]


def _of_records(text: str, settings: Settings) -> RawTable:
    """The first record's keys stand for a header, unless the settings list the `columns`."""

    def parsed() -> Iterator[dict[str, Any]]:
        for line in text.split("\n"):
            with suppress(ValueError, RecursionError):
                if isinstance(record := json.loads(line), dict):
                    yield record

    records = list(parsed())
    names = settings.columns or list(chain(*records[:1]))
    table = RawTable({}, Layout())
    for name in names:
        _add_objects(table, name, (record.get(name) for record in records))
    return table


def _of_typed(path: Path, settings: Settings) -> RawTable:
    stored = source_of(path)(path, None)[""]()
    assert isinstance(stored, StoredTable)
    check_duplicates(stored.cells.column_names, path)
    # The usual reader gives Spark's timestamps another unit if one of them lies far off.
    columns = pq.read_metadata(path).schema if source_of(path) is parquet.source else ()
    of_spark = {each.path for each in columns if each.physical_type == "INT96"}
    table = RawTable({}, Layout())  # without what an earlier reading may have noted in the file
    for name, cells in zip(stored.cells.column_names, stored.cells.columns, strict=True):
        cells = cells.cast(pa.timestamp("us"), safe=False) if name in of_spark else cells
        if not name.startswith("__index_level_"):
            _add_typed(table, name, cells, settings)
            is_own = name not in of_spark and not pa.types.is_dictionary(cells.type)
            table.layout.variables[name] = Variable(stored.layout.variables[name].arrow_type * is_own)
    return table


def _of_frame(frame: pd.DataFrame, settings: Settings) -> RawTable:
    if Layout.of(frame).text_formats:
        raise TabUniteError(
            "read_table chose this table's types and spelling by looking at every row, which epsilon cannot "
            "cover: give `fit` the file's path instead"
        )
    check_duplicates(list(map(str, frame.columns)))
    table = RawTable({}, Layout(), headers={str(x): x for x in frame.columns if isinstance(x, int)})
    for header, column in frame.items():
        name, dtype = str(header), column.dtype
        if isinstance(dtype, pd.CategoricalDtype):
            labels = _of_frame(dtype.categories.to_frame(name=name), settings)
            codes = column.cat.codes.to_numpy()
            declared = labels.types.get(name, DeclaredType(OriginalDtype("object"), "object"))
            table.cells[name] = labels.cells[name].take(pa.array(codes, mask=codes < 0))
            table.types[name] = _as_category(declared, labels.cells[name], bool(dtype.ordered))
        elif pd.api.types.is_object_dtype(dtype):
            _add_objects(table, name, column.where(column.notna(), None))
        else:
            plain = column.dt.to_timestamp() if isinstance(dtype, pd.PeriodDtype) else column
            is_plain = dtype.kind != "c" and not isinstance(dtype, pd.SparseDtype)
            cells = pa.array(plain, from_pandas=True) if is_plain else pa.nulls(len(frame), pa.binary())
            cells = cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])
            _add_typed(table, name, plain_cells(cells, name), settings, dtype)
    return table


def _as_category(declared: DeclaredType, labels: pa.Array, is_ordered: bool) -> DeclaredType:
    order = tuple(dict.fromkeys(pc.utf8_trim_whitespace(labels).to_pylist()))
    original = replace(declared.original, categorical=True, ordered=is_ordered)
    return DeclaredType(original, declared.plain, order if is_ordered else ())


def _add_objects(table: RawTable, name: str, cells: Iterable[Any]) -> None:
    places = {type(each): str(at) for at, each in enumerate(OBJECTS)} | {pd.Timestamp: "6", type(None): ""}
    cells = list(cells)
    texts = [None if each is None else str(each).encode(errors="replace") for each in cells]
    table.cells[name] = pa.array(texts, pa.string())
    table.objects[name] = pa.array([places.get(type(each), "0") for each in cells], pa.string())


def _add_typed(
    table: RawTable, name: str, cells: pa.ChunkedArray, settings: Settings, dtype: Any = None
) -> None:
    """`dtype` is that of a DataFrame's column."""
    sort = cells.type.value_type if pa.types.is_dictionary(cells.type) else cells.type
    sort = pa.string() if pa.types.is_null(sort) else sort
    is_text = sort in (pa.string(), pa.large_string())
    if not (is_text or pa.types.is_primitive(sort) or pa.types.is_decimal(sort)):
        if name not in settings.drop or name == settings.person:
            raise TabUniteError(
                f"column {name!r} has a type that --epsilon cannot take: convert it or drop it"
            )
        table.cells[name] = pa.nulls(len(cells), pa.string())
        return
    example = pa.array(["text" if is_text else False if sort == pa.bool_() else 0], sort)
    if isinstance(dtype, pd.ArrowDtype):
        declared = DeclaredType.like(pd.Series(pd.arrays.ArrowExtensionArray(example)))
    else:
        declared = DeclaredType.like(example.to_pandas() if dtype is None else pd.Series([], dtype=dtype))
    if pa.types.is_dictionary(cells.type):
        labels = _as_text(cells.unify_dictionaries().combine_chunks().dictionary.cast(sort))
        declared = _as_category(declared, labels, cells.type.ordered)
    table.cells[name], table.types[name] = _as_text(cells.cast(sort).combine_chunks()), declared


def _as_text(cells: pa.Array) -> pa.Array:
    """Moments as the clock on the wall shows them, and durations in seconds."""
    if pa.types.is_boolean(cells.type):
        return pc.if_else(cells, "True", "False")
    if pa.types.is_duration(cells.type):
        seconds = np.timedelta64(1, cells.type.unit) / np.timedelta64(1, "s")
        cells = pc.multiply(cells.cast(pa.int64()).cast(pa.float64(), safe=False), seconds)
    elif pa.types.is_timestamp(cells.type) and cells.type.tz:
        cells = pc.local_timestamp(cells)
    return cells.cast(pa.string())
