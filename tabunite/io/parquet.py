"""Parquet files."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tabunite.errors import TabUniteError
from tabunite.io.arrow_tables import arrow_tables, stored_table
from tabunite.io.base import StoredTable
from tabunite.io.layout import Layout
from tabunite.io.limits import check_limits, check_unpacked
from tabunite.io.unpacking import check_batches


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], StoredTable]]:
    try:
        with pq.ParquetFile(path) as file:
            check_limits(file.metadata.num_rows, len(file.schema_arrow), path)
            _check_unpacked(path, file.metadata)
            cells = _with_far_timestamps(path, file.read(), file.schema)
    except (pa.ArrowException, OSError) as error:
        if isinstance(error, PermissionError):
            raise
        raise TabUniteError(f"{path} is not a whole Parquet file: it is truncated or another kind") from error
    return {"": lambda: stored_table(path, cells)}


def _check_unpacked(path: Path, metadata: pq.FileMetaData) -> None:
    """The footer gives the size of numbers. Text is measured with its repeats still in a dictionary."""
    groups = map(metadata.row_group, range(metadata.num_row_groups))
    chunks = [(at, group.column(at)) for group in groups for at in range(group.num_columns)]
    widths = [max(8, column.length or 0) for column in metadata.schema]
    sizes = [max(chunk.total_uncompressed_size, chunk.num_values * widths[at]) for at, chunk in chunks]
    check_unpacked(sum(sizes), path)
    is_text = [chunk.physical_type == "BYTE_ARRAY" for _, chunk in chunks]
    texts = {chunk.path_in_schema for (_, chunk), text in zip(chunks, is_text, strict=True) if text}
    # Text that is stored by its differences has no dictionary, so it is taken a few rows at a time.
    deltas = {
        chunk.path_in_schema
        for _, chunk in chunks
        if {"DELTA_BYTE_ARRAY", "DELTA_LENGTH_BYTE_ARRAY"} & set(chunk.encodings)
    }
    if texts:
        with pq.ParquetFile(path, metadata=metadata, read_dictionary=sorted(texts - deltas)) as file:
            batches = file.iter_batches(256 if deltas else 2**18, columns=sorted(texts), use_threads=False)
            check_batches(
                batches, path, sum(size for size, text in zip(sizes, is_text, strict=True) if not text)
            )


def _with_far_timestamps(path: Path, cells: pa.Table, schema: pq.ParquetSchema) -> pa.Table:
    """INT96 is read as nanoseconds, which wrap round past 2262. Such a column is taken in microseconds."""
    names = [
        each.path for each in schema if each.physical_type == "INT96" and each.path in cells.schema.names
    ]
    if not names:
        return cells
    with pq.ParquetFile(path, coerce_int96_timestamp_unit="us") as file:
        coarse = file.read(names)
    for name in names:
        ends = pc.min_max(coarse[name].cast(pa.int64())).values()
        if any(abs(end.as_py() or 0) >= 2**63 // 1000 for end in ends):
            cells = cells.set_column(cells.schema.get_field_index(name), name, coarse[name])
    return cells


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    tables = map(_without_runs, arrow_tables(frames, layout))
    first = next(tables)
    try:
        with pq.ParquetWriter(path, first.schema) as writer:
            for table in chain([first], tables):
                writer.write_table(table)
    except pa.ArrowNotImplementedError as error:
        raise TabUniteError(f"cannot write {target.name}: {error}") from error


def _without_runs(table: pa.Table) -> pa.Table:
    """Parquet has no run-end encoded type."""
    for at, field in enumerate(table.schema):
        if pa.types.is_run_end_encoded(field.type):
            table = table.set_column(at, field.name, pc.run_end_decode(table[at]))
    return table
