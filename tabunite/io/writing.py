"""Writing a table, whole or batch by batch, in the spelling that it was read in."""

from collections.abc import Iterable
from itertools import chain
from os import PathLike
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tabunite.errors import TabUniteError
from tabunite.files import atomic_path
from tabunite.io.formats import COMPRESSIONS, PARQUET, SEPARATORS, SHEETS, table_suffix
from tabunite.io.layout import Layout
from tabunite.text.formats import TextFormat, spell_column


def write_table(frame: pd.DataFrame | Iterable[pd.DataFrame], path: str | PathLike[str]) -> None:
    """Write a table, or its batches, in the extension's format. The file appears only when whole."""
    path = Path(path)
    check_writable(path)
    batches = iter([frame] if isinstance(frame, pd.DataFrame) else frame)
    first = next(batches)
    layout, suffix, frames = Layout.of(first), table_suffix(path), chain([first], batches)
    with atomic_path(path) as partial:
        if suffix in PARQUET:
            _write_parquet(frames, partial, _parquet_schema(first))
        elif suffix in SHEETS:
            from tabunite.io.excel import write_sheet

            write_sheet(frames, partial, layout)
        else:
            keeps_separator = suffix == layout.suffix or (suffix == ".csv" and layout.separator != "\t")
            separator = layout.separator if keeps_separator else SEPARATORS.get(suffix, layout.separator)
            with pa.output_stream(partial, compression=COMPRESSIONS.get(path.suffix.lower())) as stream:
                _write_delimited(frames, stream, layout, separator)


def check_writable(path: Path) -> None:
    suffix = table_suffix(path)
    is_packed_twice = suffix in PARQUET + SHEETS and path.suffix.lower() != suffix
    if suffix in (".xls", ".xlsm", ".json", ".jsonl", ".zip", ".ods", ".html", ".feather") or is_packed_twice:
        raise TabUniteError(f"cannot write {path.name}: use .csv, .tsv, .csv.gz, .parquet or .xlsx")


def _parquet_schema(first: pd.DataFrame) -> pa.Schema:
    """Types wide enough for later batches, whatever the first happened to hold."""
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    for at, field in enumerate(schema):
        if pa.types.is_null(field.type):
            schema = schema.set(at, field.with_type(pa.string()))
        elif pa.types.is_decimal128(field.type):
            schema = schema.set(at, field.with_type(pa.decimal128(38, field.type.scale)))
    return schema


def _write_parquet(frames: Iterable[pd.DataFrame], path: Path, schema: pa.Schema) -> None:
    with pq.ParquetWriter(path, schema) as writer:
        for frame in frames:
            writer.write_table(pa.Table.from_pandas(frame.rename(columns=str), schema, preserve_index=False))


def _write_delimited(
    frames: Iterable[pd.DataFrame], stream: pa.NativeFile, layout: Layout, separator: str
) -> None:
    def write_lines(columns: list[pa.Array]) -> None:
        quoted = [_quote(cells, separator, alone=len(columns) == 1) for cells in columns]
        lines = pc.binary_join_element_wise(*quoted, separator).cast(pa.large_string())
        newline = pa.scalar(layout.newline, pa.large_string())
        text = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), newline)[0].as_py()
        try:
            stream.write((text + layout.newline).encode(layout.encoding))
        except UnicodeEncodeError as error:
            letter = error.object[error.start]
            raise TabUniteError(f"{letter!r} cannot be written in the table's {layout.encoding}") from error

    if layout.byte_order_mark:
        stream.write("\ufeff".encode(layout.encoding))
    for at, frame in enumerate(frames):
        names = [str(name) for name in frame.columns]
        text_formats = [layout.text_formats.get(name, TextFormat()) for name in names]
        if at == 0 and layout.has_header:
            write_lines([pa.array([layout.headers.get(name, name)]) for name in names])
        if len(frame):
            pairs = zip(frame.items(), text_formats, strict=True)
            write_lines([spell_column(column, each).fill_null(each.missing) for (_, column), each in pairs])


def _quote(cells: pa.Array, separator: str, alone: bool) -> pa.Array:
    # In a table of one column, an unquoted empty cell would be a blank line.
    needs_quotes = pc.match_substring_regex(
        cells, rf'["\r\n\x{{{ord(separator):x}}}]' + ("|^$" if alone else "")
    )
    if not pc.any(needs_quotes).as_py():
        return cells
    quoted = pc.binary_join_element_wise('"', pc.replace_substring(cells, '"', '""'), '"', "")
    return pc.if_else(needs_quotes, quoted, cells)
