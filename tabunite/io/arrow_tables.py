"""Tables from and for Parquet and Arrow files, which get back the types that they came with."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pyarrow as pa

from tabunite.columns.arrow_types import (
    MISFITS,
    as_type,
    family,
    plain_cells,
    plain_type,
    read_arrow_type,
    spell_arrow_type,
)
from tabunite.errors import TabUniteError
from tabunite.io.base import StoredTable
from tabunite.io.layout import Layout
from tabunite.io.variables import Variable


def stored_table(path: Path, cells: pa.Table) -> StoredTable:
    """The cells in types that pandas has, with the file's own types in the layout."""
    fields = list(cells.schema)
    columns = list(map(plain_cells, cells.columns, cells.column_names))
    cells = pa.Table.from_arrays(columns, cells.column_names, metadata=cells.schema.metadata)
    layout = Layout.of(
        pd.DataFrame() if len(set(cells.column_names)) < len(fields) else cells[:0].to_pandas()
    )
    variables = {
        field.name: replace(
            layout.variables.get(field.name, Variable()), arrow_type=spell_arrow_type(field.type)
        )
        for field in fields
    }
    return StoredTable(path, cells, replace(layout, variables=variables), "per column")


def _output_type(cells: pa.ChunkedArray, variable: Variable) -> pa.DataType:
    """The input's type if the cells fit it, or else one that is wide enough for later batches too."""
    sort = cells.type
    if variable.arrow_type:
        original = read_arrow_type(variable.arrow_type)
        is_akin = family(sort) == family(original) and not pa.types.is_timestamp(sort)
        if is_akin or pa.types.is_null(sort):
            with suppress(*MISFITS):
                return as_type(cells, original).type
    if pa.types.is_decimal(sort):
        return pa.decimal128(38, sort.scale) if sort.precision <= 38 else pa.decimal256(76, sort.scale)
    if pa.types.is_dictionary(sort):
        return plain_type(sort)
    return pa.string() if pa.types.is_null(sort) else sort


def arrow_tables(frames: Iterable[pd.DataFrame], layout: Layout) -> Iterator[pa.Table]:
    """The batches, all with one schema. A dictionary only ever grows, as an Arrow file demands."""
    schema, seen = None, dict[str, pd.Index]()
    for frame in frames:
        frame = frame.rename(columns=str)
        for name in frame.select_dtypes("category").columns:
            own = frame[name].cat.categories
            seen[name] = seen[name].append(own.difference(seen[name], sort=False)) if name in seen else own
            frame[name] = frame[name].cat.set_categories(seen[name])
        try:
            table = pa.Table.from_pandas(frame, preserve_index=False)
        except MISFITS as error:
            which = error.args[-1] if len(error.args) > 1 else "convert it"  # the first part quotes a cell
            raise TabUniteError(f"a column has no Arrow type: {which}") from None
        table = _with_nested_types(table, frame, layout)
        schema = schema or pa.schema(
            [
                (name, _output_type(table[name], layout.variables.get(name, Variable())))
                for name in table.column_names
            ],
            table.schema.metadata,
        )
        yield pa.Table.from_arrays([_fitted(table[field.name], field) for field in schema], schema=schema)


def _with_nested_types(table: pa.Table, frame: pd.DataFrame, layout: Layout) -> pa.Table:
    """A dict does not show whether it was a struct or a map, nor the order of its fields."""
    for at, field in enumerate(table.schema):
        if pa.types.is_nested(field.type) and (
            sort := layout.variables.get(field.name, Variable()).arrow_type
        ):
            with suppress(*MISFITS):
                cells = pa.array(frame[field.name], read_arrow_type(sort), from_pandas=True)
                table = table.set_column(at, field.name, cells)
    return table


def _fitted(cells: pa.ChunkedArray, field: pa.Field) -> pa.ChunkedArray:
    try:
        return as_type(cells, field.type)
    except MISFITS:
        advice = "ask for fewer rows, or write CSV"
        raise TabUniteError(f"column {field.name!r} outgrows its type {field.type}: {advice}") from None
