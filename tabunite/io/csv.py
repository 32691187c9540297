"""Delimited text: CSV, TSV and the like."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from tabunite.errors import TabUniteError
from tabunite.io.base import COMPRESSIONS, StoredTable, table_suffix
from tabunite.io.grid import HEAD_ROWS, find_header, find_table
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_FILE_BYTES, check_size
from tabunite.text.formats import TextFormat, spell_column

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], StoredTable]]:
    text, encoding, has_mark = _decode(path, encoding)
    declared = re.match(r"sep=([ -~\t])(?=[\r\n])", text)
    text = text[declared.end() :] if declared else text  # its line end stays, and so do the line numbers
    head = "".join(text[: 2**21].lstrip("\r\n").splitlines(keepends=True)[: 5 * HEAD_ROWS])
    if not head.lstrip("\ufeff").strip():
        raise TabUniteError(f"{path} is empty")
    separator = declared[1] if declared else _find_separator(head)
    newline = re.search(r"\r\n|\n|\r", text)
    layout = Layout(table_suffix(path), separator, encoding, has_mark, newline[0] if newline else "\n")
    return {"": lambda: find_table(path, *_split(path, text, head, separator), layout, "none")}


def _decode(path: Path, encoding: str | None) -> tuple[str, str, bool]:
    """The text, its encoding, and whether it has a byte-order mark."""
    from bs4.dammit import UnicodeDammit

    with pa.input_stream(path) as stream:  # unpacks by the file's extension
        data = b"".join(islice(iter(lambda: stream.read(2**24), b""), MAX_FILE_BYTES // 2**24 + 1))
    if len(data) > MAX_FILE_BYTES:
        raise TabUniteError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 2**30} GB")
    try:
        given = codecs.lookup(encoding or "utf-8").name
    except LookupError:
        raise TabUniteError(f"unknown encoding {encoding!r}: give one such as cp1251 or gbk") from None
    if not data:
        return "", given, False
    # A byte-order mark, or letters in valid UTF-8, are no accident: they outrank a wrong `encoding`.
    decoded = UnicodeDammit(data, [given] * data.isascii(), user_encodings=["utf-8", given, "cp1252"])
    text, found = decoded.unicode_markup, decoded.original_encoding or given
    has_mark = decoded.detector.sniffed_encoding is not None
    is_wrong = encoding and not has_mark and found not in ("utf-8", given)
    if text is None or decoded.contains_replacement_characters or is_wrong:
        expected = encoding or "a known encoding"
        raise TabUniteError(f"{path} is not text in {expected}: save it as UTF-8, or give its --encoding")
    if "\0" in text:
        raise TabUniteError(f"{path} holds NUL bytes, so it is not text: use CSV, TSV, Parquet or Excel")
    return text, found, has_mark


def _find_separator(head: str) -> str:
    """The one that gives the most lines one width. Quoted cells may hold any, and so say nothing."""
    lines = re.findall(r"[^\r\n]+", re.sub(r'"[^"]*"|(?<![^,;|\t\r\n])"[^"]*\Z', "x", head))
    lines = [line for line in lines if line.strip() and not line.startswith("# ")][:HEAD_ROWS] or [head]
    if not re.search(r"[,;|\t]", lines[0]) and all(re.fullmatch(r"[-\d.]*(,\d+)?", x) for x in lines[1:]):
        return ";"  # one column of numbers, whose commas are decimal
    plain = re.sub(r"\d,\d|, ", "", "\n".join(lines))  # these commas may belong to a number or a phrase

    def agreement(separator: str) -> tuple[int, int]:
        rows, count = max((n, count) for count, n in Counter(x.count(separator) for x in lines).items())
        return (rows, plain.count(separator)) if count else (0, separator == ",")

    return max("\t,;|", key=agreement)


def _parse(text: str, separator: str, width: int, on_other: Callable[[InvalidRow], str]) -> pa.Table:
    """The rows that have `width` cells. `on_other` sees each of the rest, and says "skip" or "error"."""
    names = [str(at) for at in range(width)]
    return read_csv(
        pa.BufferReader(text.encode()),
        ReadOptions(column_names=names, use_threads=False, block_size=2**24),
        ParseOptions(delimiter=separator, newlines_in_values=True, invalid_row_handler=on_other),
        ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
    )


def _first_rows(path: Path, head: str, separator: str) -> list[list[str]]:
    """Titles and notes have widths of their own, and Arrow reads one width at a time."""
    wide: dict[int, int] = {}
    narrow = _parse(head, separator, 1, lambda row: wide.update({row.number: row.actual_columns}) or "skip")
    widths = [wide.get(at + 1, 1) for at in range(len(narrow) + len(wide))][:HEAD_ROWS]
    check_size(1, max(widths), path)
    tables = {width: _parse(head, separator, width, lambda _: "skip") for width in set(widths)}
    by_width = {width: iter(table[:HEAD_ROWS].to_pylist()) for width, table in tables.items()}
    rows = [list(next(by_width[width]).values()) for width in widths]
    return [[] if row[0].startswith("# ") and not any(row[1:]) else row for row in rows]


def _split(path: Path, text: str, head: str, separator: str) -> tuple[list[str], list[pa.Array]]:
    rows = _first_rows(path, head, separator)
    at = find_header(rows)
    header, body = rows[at], [row for row in rows[at + 1 :] if any(row)]
    if body and all(len(row) == len(header) + 1 and not row[-1].strip() for row in body[:-1] or body):
        header = [*header, ""]  # every row ends in a separator
    elif body and not header[-1].strip() and all(len(row) == len(header) - 1 for row in body[:-1] or body):
        header = header[:-1]
    others: list[InvalidRow] = []

    def on_other(row: InvalidRow) -> str:
        others.append(row)
        is_note = row.number <= at + 1 or row.text.startswith("# ")
        return "skip" if is_note or not row.text.replace(separator, "").strip() else "error"

    try:
        table = _parse(text, separator, len(header) or 1, on_other)
    except pa.ArrowInvalid as error:
        if not others or on_other(ragged := others.pop()) == "skip":
            raise TabUniteError(f"{path} cannot be read as a table: is a quote left open?") from error
        start = end = 0
        for row in others:
            found = re.compile(rf"(?<![^\r\n]){re.escape(row.text)}(?![^\r\n])").search(text, end)
            start, end = found.span() if found else (start, end)
        line = len(text[:start].splitlines()) + 1
        cells = f"has {ragged.actual_columns} cell(s), and the header has {len(header)}"
        raise TabUniteError(f"{path} has ragged rows: line {line} {cells}") from error
    table = table[at + 1 - sum(row.number <= at + 1 for row in others) :]
    check_size(len(table), len(header), path)
    if text.count('"') % 2 and "\n" in table.columns[-1][-1].as_py():
        raise TabUniteError(f"{path}: a quote opens in row {len(table)} and is never closed")
    return header, [column.combine_chunks() for column in table.columns]


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    suffix = table_suffix(target)
    keeps_separator = suffix == layout.suffix or (suffix == ".csv" and layout.separator != "\t")
    separator = layout.separator if keeps_separator else _SEPARATORS.get(suffix, layout.separator)
    encode = codecs.getincrementalencoder(layout.encoding)().encode

    def as_lines(columns: list[pa.Array]) -> bytes:
        quoted = [_quote(cells, separator, alone=len(columns) == 1) for cells in columns]
        lines = pc.binary_join_element_wise(*quoted, separator).cast(pa.large_string())
        newline = pa.scalar(layout.newline, pa.large_string())
        text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), newline)[0].as_py()
        try:
            return encode(text + layout.newline)
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise TabUniteError(f"{letter!r} cannot be written in the table's {layout.encoding}") from error

    with pa.output_stream(path, compression=COMPRESSIONS.get(target.suffix.lower())) as stream:
        stream.write(encode("\ufeff" * layout.byte_order_mark))
        for at, frame in enumerate(frames):
            if at == 0 and layout.has_header:
                stream.write(as_lines([pa.array([layout.headers.get(str(x), str(x))]) for x in frame]))
            if len(frame):
                pairs = [(cells, layout.text_formats.get(str(x), TextFormat())) for x, cells in frame.items()]
                stream.write(as_lines([spell_column(x, each).fill_null(each.missing) for x, each in pairs]))


def _quote(cells: pa.Array, separator: str, alone: bool) -> pa.Array:
    # In a table of one column, an unquoted empty cell would be a blank line.
    needs_quotes = pc.match_substring_regex(
        cells, rf'["\r\n\x{{{ord(separator):x}}}]' + ("|^$" if alone else "")
    )
    if not pc.any(needs_quotes).as_py():
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, cells)
