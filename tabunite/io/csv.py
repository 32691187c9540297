"""CSV and TSV files to a grid of text."""

import csv
import io
import re
from collections import Counter
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.csv
from bs4.dammit import UnicodeDammit

from tabunite.errors import TabUniteError
from tabunite.io.grid import HEAD_ROWS, Grid, find_header, make_grid
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_FILE_BYTES, check_size

_HEAD_CHARACTERS = 2**21


def read_delimited(path: Path, suffix: str, encoding: str | None = None) -> Grid:
    with pa.input_stream(path) as stream:  # unpacks by the file's extension
        data = b"".join(islice(iter(lambda: stream.read(2**24), b""), MAX_FILE_BYTES // 2**24 + 1))
    if not data:
        raise TabUniteError(f"{path} is empty")
    if len(data) > MAX_FILE_BYTES:
        raise TabUniteError(f"{path} unpacks to more than the limit of {MAX_FILE_BYTES // 2**30} GB")
    decoded = UnicodeDammit(data, [encoding] if encoding else [], user_encodings=["utf-8", "cp1252"])
    if decoded.unicode_markup is None or decoded.contains_replacement_characters:
        raise TabUniteError(f"{path} is not text in a known encoding: save it as UTF-8, or give --encoding")
    text = decoded.unicode_markup
    if not text.strip():
        raise TabUniteError(f"{path} is empty")
    if "\0" in text:
        raise TabUniteError(
            f"{path} holds NUL bytes, so it is not a text table: use CSV, TSV, Parquet or Excel"
        )
    declared = re.match(r"sep=(.)(?:\r\n|\n|\r)", text)
    text = text[declared.end() :] if declared else text
    separator = declared[1] if declared else _sniff_separator(text)
    newline = re.search(r"\r\n|\n|\r", text)
    has_mark = decoded.detector.sniffed_encoding is not None
    layout = Layout(
        suffix, separator, decoded.original_encoding or "utf-8", has_mark, newline[0] if newline else "\n"
    )
    header, cells = _split(path, text, separator, lines_before=bool(declared))
    return make_grid(path, header, cells, layout)


def _sniff_separator(text: str) -> str:
    lines = text[:_HEAD_CHARACTERS].splitlines()[:HEAD_ROWS]
    if not re.search(r"[,;|\t]", lines[0]) and all(
        re.fullmatch(r"[-\d.]*(?:,\d+)?", each) for each in lines[1:]
    ):
        return ";"  # one column of numbers, whose commas are decimal
    # Quoted cells may hold any separator, and so say nothing about the file's.
    sample = re.sub(r'"[^"]*"', "x", "\n".join(line for line in lines if line.strip()))
    with TemporaryDirectory() as folder, duckdb.connect() as connection:
        # DuckDB sniffs only files. This one gets the punctuation, and none of the user's values.
        skeleton = Path(folder, "head.csv")
        skeleton.write_text(re.sub(r"[^,;|\t\n]+", "x", sample) + "\n")
        query = (
            "SELECT Delimiter FROM sniff_csv(?, header=false, all_varchar=true, ignore_errors=true, skip=?)"
        )
        found = {
            connection.execute(query, [str(skeleton), skip]).fetchall()[0][0]
            for skip in (0, sample.count("\n") // 2)
        }

    def agreement(separator: str) -> tuple[bool, int, bool]:
        width, rows = Counter(line.count(separator) for line in sample.split("\n")).most_common(1)[0]
        return width > 0, rows, separator != ","

    return max(sorted(found), key=agreement)


def _split(path: Path, text: str, separator: str, lines_before: int) -> tuple[list[str], list[pa.Array]]:
    head = io.StringIO(text[:_HEAD_CHARACTERS], newline="")
    reader = csv.reader(head, delimiter=separator)
    rows, ends = [], []
    try:
        for row in islice(reader, HEAD_ROWS):
            rows.append([] if row and row[0].startswith("# ") and not any(row[1:]) else row)
            ends.append((head.tell(), reader.line_num))
    except csv.Error as error:
        raise TabUniteError(f"{path}, line {reader.line_num}: {error}; is a quote left open?") from error
    at = find_header(rows)
    header, (start, header_line) = rows[at], ends[at]
    body = [row for row in rows[at + 1 :] if any(row)]
    if body and all(len(row) == len(header) + 1 and not row[-1].strip() for row in body[:-1] or body):
        header = [*header, ""]  # every row ends in a separator
    elif body and not header[-1].strip() and all(len(row) == len(header) - 1 for row in body[:-1] or body):
        header = header[:-1]
    check_size(int(bool(text[start:].strip())), len(header), path)
    ragged: list[pyarrow.csv.InvalidRow] = []

    def on_ragged(row: pyarrow.csv.InvalidRow) -> str:
        if not row.text.replace(separator, "").strip() or row.text.startswith("# "):
            return "skip"
        ragged.append(row)
        return "error"

    names = [str(each) for each in range(len(header))]
    try:
        table = pyarrow.csv.read_csv(
            pa.BufferReader(text[start:].encode()),
            pyarrow.csv.ReadOptions(column_names=names, use_threads=False, block_size=2**24),
            pyarrow.csv.ParseOptions(
                delimiter=separator, newlines_in_values=True, invalid_row_handler=on_ragged
            ),
            pyarrow.csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string())),
        )
    except pa.ArrowInvalid as error:
        if not ragged:
            raise TabUniteError(f"{path} cannot be read as a table: is a quote left open?") from error
        row_start = re.compile(rf"(?<=[\r\n]){re.escape(ragged[0].text)}(?![^\r\n])").search(text, start)
        line = (
            header_line
            + lines_before
            + 1
            + len(text[start : row_start.start() if row_start else start].splitlines())
        )
        raise TabUniteError(
            f"{path} has ragged rows: line {line} has {ragged[0].actual_columns} cell(s), "
            f"and the header has {len(header)}"
        ) from error
    cells = [column.combine_chunks() for column in table.columns]
    if text.count('"') % 2 and "\n" in cells[-1][-1].as_py():
        raise TabUniteError(f"{path}: a quote opens in row {len(table)} and is never closed")
    return header, cells
