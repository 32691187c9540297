"""Arrow's many types, to the few that pandas has a match for and back."""

import re
from uuid import UUID

import pyarrow as pa
import pyarrow.compute as pc

from tabunite.errors import TabUniteError

MISFITS = (pa.ArrowException, ValueError, TypeError, OverflowError)  # when cells do not fit a type


def spell_arrow_type(sort: pa.DataType) -> str:
    return pa.schema([("", sort)]).serialize().hex().decode()


def read_arrow_type(text: str) -> pa.DataType:
    return pa.ipc.read_schema(pa.py_buffer(bytes.fromhex(text)))[0].type


def plain_type(sort: pa.DataType) -> pa.DataType:
    """One type for all those that hold the same values."""
    if pa.types.is_run_end_encoded(sort):
        return plain_type(sort.value_type)
    if pa.types.is_dictionary(sort):
        return pa.dictionary(pa.int32(), plain_type(sort.value_type), sort.ordered)
    if isinstance(sort, pa.BaseExtensionType) and not sort.extension_name.startswith("pandas."):
        known = {"arrow.uuid": pa.string(), "arrow.bool8": pa.bool_()}
        return known.get(sort.extension_name) or plain_type(sort.storage_type)
    if pa.types.is_string_view(sort):
        return pa.string()
    if pa.types.is_binary_view(sort) or pa.types.is_fixed_size_binary(sort):
        return pa.binary()
    if pa.types.is_decimal(sort) and sort.bit_width < 128:
        return pa.decimal128(sort.precision, sort.scale)
    return sort


def plain_cells(cells: pa.ChunkedArray, name: object) -> pa.ChunkedArray:
    if pa.types.is_union(cells.type) or cells.type == pa.month_day_nano_interval():
        raise TabUniteError(f"column {name!r} has the type {cells.type}: convert it or leave it out")
    if pa.types.is_run_end_encoded(cells.type):
        cells = pc.run_end_decode(cells)
    if cells.type == pa.uuid():
        return pa.chunked_array([[each and str(each) for each in cells.to_pylist()]], pa.string())
    return cells.cast(plain_type(cells.type))


def as_type(cells: pa.ChunkedArray, sort: pa.DataType) -> pa.ChunkedArray:
    if pa.types.is_run_end_encoded(sort):
        return pc.run_end_encode(as_type(cells, sort.value_type), run_end_type=sort.run_end_type)
    if sort == pa.uuid():
        cells = pa.chunked_array([[each and UUID(each).bytes for each in cells.to_pylist()]], pa.binary(16))
    if pa.types.is_dictionary(sort) and not pa.types.is_dictionary(cells.type):
        cells = pc.dictionary_encode(cells)
    if sort == pa.bool8():
        cells = cells.cast(pa.int8())
    return cells.cast(sort)


def family(sort: pa.DataType) -> str:
    """`string` for a large string too, and `time` for time32 and time64."""
    return re.split(r"[^a-z_]", str(plain_type(sort)).removeprefix("large_"))[0]
