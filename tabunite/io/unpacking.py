"""Measuring Arrow data before its repeats are written out, as a few kilobytes can stand for gigabytes."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.arrow_types import family
from tabunite.io.limits import check_cell_length, check_unpacked


def check_batches(batches: Iterable[pa.RecordBatch], path: Path, total: int = 0) -> None:
    """Refuse at the first batch that passes a limit. `total` is the size of the file's other columns."""
    for batch in batches:
        for name, cells in zip(batch.schema.names, batch.columns, strict=True):
            size, longest = _unpacked_size(cells)
            check_cell_length(longest, f"{path}, column {name!r},")
            check_unpacked(total := total + size, path)


def _unpacked_size(cells: pa.Array) -> tuple[int, int]:
    """The bytes that the cells take once every repeat is written out, and those of the longest cell."""
    sort = cells.type
    if isinstance(cells, pa.ExtensionArray):
        return _unpacked_size(cells.storage)
    if pa.types.is_dictionary(sort) or pa.types.is_run_end_encoded(sort):
        is_dictionary = pa.types.is_dictionary(sort)
        values = cells.dictionary if is_dictionary else cells.values
        size, longest = _unpacked_size(values)
        if is_dictionary and (lengths := _lengths(values)) is not None:
            return 8 * len(cells) + (pc.sum(lengths.take(cells.indices)).as_py() or 0), longest
        return size + len(cells) * max(8, longest), longest
    if (lengths := _lengths(cells)) is not None:
        return 8 * len(cells) + (pc.sum(lengths).as_py() or 0), pc.max(lengths).as_py() or 0
    if pa.types.is_nested(sort) and not pa.types.is_union(sort):
        parts = [
            _unpacked_size(each) for each in (cells.flatten() if pa.types.is_struct(sort) else [cells.values])
        ]
        return 8 * len(cells) + sum(size for size, _ in parts), max((most for _, most in parts), default=0)
    return max(8 * len(cells), cells.nbytes), 0


def _lengths(cells: pa.Array) -> pa.Array | None:
    if pa.types.is_string_view(cells.type) or pa.types.is_binary_view(cells.type):
        # Views may all point at one long text. Each is four whole numbers, of which the first is its length.
        views = pa.Array.from_buffers(pa.int32(), 4 * (cells.offset + len(cells)), [None, cells.buffers()[1]])
        return pa.array(views.to_numpy()[4 * cells.offset :: 4], mask=np.asarray(cells.is_null()))
    return pc.binary_length(cells) if family(cells.type) in ("string", "binary") else None
