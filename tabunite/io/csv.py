"""Delimited text: CSV, TSV and the like."""

import codecs
import re
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import ConvertOptions, InvalidRow, ParseOptions, ReadOptions, read_csv

from tabunite.errors import TabUniteError
from tabunite.io.base import COMPRESSIONS, table_suffix
from tabunite.io.decoding import decode
from tabunite.io.grid import HEAD_ROWS, Grid
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_LINE_BYTES, NothingInFileError, check_cell_length, check_padding
from tabunite.text.formats import TextFormat, spell_column

_SEPARATORS = {".csv": ",", ".tsv": "\t", ".tab": "\t"}


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], Grid]]:
    text, encoding, has_mark = decode(path, encoding)
    declared = re.match(r"sep=([ -~\t])(?=[\r\n])", text)
    text = text[declared.end() :] if declared else text  # its line end stays, and so do the line numbers
    head = "".join(text[: 2**21].lstrip("\r\n").splitlines(keepends=True)[: 5 * HEAD_ROWS])
    if not head.lstrip("\ufeff").strip():
        raise NothingInFileError(f"{path} is empty")
    lines = _plain_lines(head)
    separator = declared[1] if declared else _find_separator(lines)
    width = Counter(line.count(separator) for line in lines).most_common(1)[0][0] + 1
    newline = re.search(r"\r\n|\n|\r", text)
    layout = Layout(table_suffix(path), separator, encoding, has_mark, newline[0] if newline else "\n")
    return {"": lambda: _split(path, text, width, layout)}


def _plain_lines(head: str) -> list[str]:
    """Without comments or quoted cells, which may hold any separator and so say nothing."""
    lines = re.findall(r"[^\r\n]+", re.sub(r'"[^"]*"|(?<![^,;|\t\r\n])"[^"]*\Z', "x", head))
    return [line for line in lines if line.strip() and not line.startswith("# ")][:HEAD_ROWS] or [head]


def _find_separator(lines: list[str]) -> str:
    """The one that gives the most lines one width."""
    if not re.search(r"[,;|\t]", lines[0]) and all(re.fullmatch(r"[-\d.]*(,\d+)?", x) for x in lines[1:]):
        return ";"  # one column of numbers, whose commas are decimal
    plain = re.sub(r"\d,\d|, ", "", "\n".join(lines))  # these commas may belong to a number or a phrase

    def agreement(separator: str) -> tuple[int, int]:
        counts = [line.count(separator) for line in lines]
        rows, count = max((n, count) for count, n in Counter(counts).items())
        if _has_a_header(lines, separator):  # then shorter lines leave off their last cells, or are notes
            rows, count = max(rows * bool(count), sum(map(bool, counts))), 1
        return (rows, plain.count(separator)) if count else (0, separator == ",")

    return max("\t,;|", key=agreement)


def _has_a_header(lines: list[str], separator: str) -> bool:
    """Whether the first of the widest lines holds names, and not a cell's own list or sentence."""
    top = max(range(len(lines)), key=lambda at: lines[at].rstrip(separator).count(separator))
    names = {name.strip() for name in lines[top].split(separator)} - {""}
    below = [line.split(separator) for line in lines[top + 1 :]]
    is_phrase = f"{separator} " in lines[top] or not all(re.search(r"[^\W\d]", name) for name in names)
    is_followed = not top or sum(len(cells) > 1 for cells in below) > (separator == "|")
    if len(names) < 2 or is_phrase or not is_followed:
        return False
    return names.isdisjoint(cell.strip() for cells in below for cell in cells)


def _parse(path: Path, text: str, separator: str, width: int) -> tuple[pa.Table, list[InvalidRow]]:
    """The rows that have `width` cells, with the blank lines; and the other rows."""
    names, others = [str(at) for at in range(width)], []

    def put_aside(row: InvalidRow) -> str:
        others.append(row)
        return "skip"

    try:
        table = read_csv(
            pa.BufferReader(text.encode()),
            ReadOptions(column_names=names, use_threads=False, block_size=MAX_LINE_BYTES),
            ParseOptions(
                delimiter=separator,
                newlines_in_values=True,
                ignore_empty_lines=False,
                invalid_row_handler=put_aside,
            ),
            ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid:  # whose own message quotes the row
        raise TabUniteError(f"{path} cannot be read as a table: is a quote left open?") from None
    return table, others


def _split(path: Path, text: str, width: int, layout: Layout) -> Grid:
    """Arrow reads one width at a time: first the usual one, then the other rows padded to the widest."""
    separator, count = layout.separator, max(text.count("\n"), text.count("\r")) + 1
    check_padding(count, width, len(text), path)
    table, others = _parse(path, text, separator, width)
    columns, widths = [column.combine_chunks() for column in table.columns], np.full(len(table), width)
    is_open = False
    if others:
        check_cell_length(max(len(row.text) // row.actual_columns for row in others), path)
        widest = max(width, *(row.actual_columns for row in others))
        check_padding(len(table) + len(others), widest, len(text), path)
        padded = "".join(f"{row.text}{separator * (widest - row.actual_columns)}\n" for row in others)
        rest, unpadded = _parse(path, "\n" + padded, separator, widest)
        is_open, is_other = bool(unpadded), np.zeros(len(table) + len(others), bool)
        is_other[[row.number - 1 for row in others]] = True
        order = np.where(is_other, len(table) + is_other.cumsum(), (~is_other).cumsum() - 1)
        order = order.clip(max=len(table) + len(rest) - 1)
        columns += [pa.repeat("", len(table))] * (widest - width)
        columns = [
            pa.concat_arrays([a, *b.chunks]).take(order) for a, b in zip(columns, rest.columns, strict=True)
        ]
        widths = np.full(len(order), width)
        widths[is_other] = [row.actual_columns for row in others]
    heights = np.ones(len(widths), int)
    for column in columns if '"' in text and count > len(widths) + 1 else ():
        heights += pc.count_substring(column, layout.newline[-1]).to_numpy()
    ends = heights.cumsum() + 1
    last = columns[widths[-1] - 1][-1].as_py()
    if is_open or (text.count('"') % 2 and "\n" in last and not text.rstrip().endswith('"')):
        raise TabUniteError(f"{path}: a quote opens on line {ends[-1] - heights[-1]} and is never closed")
    return Grid(path, layout, "none", columns, ends - heights, widths, next_lines=ends)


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
        except UnicodeEncodeError as error:  # which holds the rows
            letter = f"the letter U+{ord(error.object[error.start]):04X}"
        raise TabUniteError(f"{letter} cannot be written in the table's {layout.encoding}")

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
