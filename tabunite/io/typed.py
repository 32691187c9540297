"""A table whose file gives each column a type, as a DataFrame."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.io.base import StoredTable
from tabunite.io.layout import Layout


def typed_frame(table: StoredTable, like: Layout, kinds: Mapping[str, str]) -> pd.DataFrame:
    """Value labels replace their codes where `kinds` or `like` say so, or else where most codes have one."""
    frame = _to_pandas(table)
    variables = dict(table.layout.variables)
    for name, variable in table.layout.variables.items():
        if not variable.value_labels or variable.arrow_type:  # Parquet only passes a table's labels on
            continue
        if name in kinds:
            is_labelled = kinds[name] not in (Kind.number, Kind.datetime, Kind.identifier)
        elif name in like.variables and like.variables[name].program:
            is_labelled = like.variables[name].is_labelled
        else:
            is_labelled = variable.labels_most_of(frame[name])
        if is_labelled:
            frame[name] = variable.to_labels(frame[name])
        variables[name] = replace(variable, is_labelled=is_labelled).only(set(frame[name].dropna().unique()))
    return replace(table.layout, variables=variables).attach(frame)


def _to_pandas(table: StoredTable) -> pd.DataFrame:
    cells, exact = table.cells, {}
    for at, (name, column) in enumerate(zip(cells.column_names, cells.columns, strict=True)):
        if column.type == pa.time64("ns"):  # Python's times end at microseconds
            if pc.any(pc.not_equal(pc.nanosecond(column), 0)).as_py():
                exact[name] = pd.Series(pd.arrays.ArrowExtensionArray(column))
            cells = cells.set_column(at, name, column.cast(pa.time64("us"), safe=False))
        elif pa.types.is_nested(column.type):  # as NumPy arrays, whole numbers beside a null would be floats
            exact[name] = pd.Series(column.to_pylist(maps_as_pydicts="lossy"), dtype=object)
        elif pa.types.is_integer(column.type) and column.null_count:
            # Left alone, whole numbers beside a null would become floats and lose their last digits.
            dtype = pd.api.types.pandas_dtype(str(column.type).replace("u", "U").replace("i", "I"))
            exact[name] = column.to_pandas(types_mapper={column.type: dtype}.get)
    try:
        frame = cells.to_pandas()
    except (pa.ArrowException, ValueError, OverflowError, KeyError):
        raise TabUniteError(f"{table.path} holds a value that Python has no type for") from None
    frame = frame.reset_index(drop=not all(frame.index.names) or frame.index.name in frame.columns)
    for name, column in exact.items():
        if name in frame and not isinstance(frame[name].dtype, pd.ArrowDtype):
            frame[name] = column
    return frame
