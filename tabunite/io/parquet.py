"""Parquet files."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from tabunite.errors import TabUniteError
from tabunite.io.base import StoredTable
from tabunite.io.layout import Layout
from tabunite.io.limits import check_size


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], StoredTable]]:
    try:
        with pq.ParquetFile(path) as file:
            check_size(file.metadata.num_rows, len(file.schema_arrow), path)
            cells = file.read()
    except pa.ArrowInvalid as error:
        raise TabUniteError(f"{path} is not a whole Parquet file: it is truncated or another kind") from error
    return {"": lambda: StoredTable(path, cells, Layout(), "per column")}


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    first = next(frames := iter(frames))
    schema = pa.Schema.from_pandas(first, preserve_index=False)
    for at, field in enumerate(schema):  # wide enough for later batches, whatever the first happened to hold
        if pa.types.is_null(field.type):
            schema = schema.set(at, field.with_type(pa.string()))
        elif pa.types.is_decimal128(field.type):
            schema = schema.set(at, field.with_type(pa.decimal128(38, field.type.scale)))
    with pq.ParquetWriter(path, schema) as writer:
        for frame in chain([first], frames):
            writer.write_table(pa.Table.from_pandas(frame.rename(columns=str), schema, preserve_index=False))
