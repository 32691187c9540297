"""Arrow IPC files, also known as Feather, and Arrow streams."""

from collections.abc import Callable, Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.errors import TabUniteError
from tabunite.io.arrow_tables import arrow_tables, stored_table
from tabunite.io.base import StoredTable
from tabunite.io.layout import Layout
from tabunite.io.limits import MAX_CELLS, check_limits, check_unpacked
from tabunite.io.unpacking import check_batches

_LZ4, _ZSTD = 0x184D2204, 0xFD2FB528  # how their frames begin


def source(path: Path, encoding: str | None) -> dict[str, Callable[[], StoredTable]]:
    data = path.read_bytes()
    check_unpacked(_compressed_size(data), path)
    try:
        cells = (pa.ipc.open_file if data.startswith(b"ARROW1") else pa.ipc.open_stream)(data).read_all()
        check_limits(cells.num_rows, cells.num_columns, path)
        cells.validate(full=True)
    except (pa.ArrowException, OSError) as error:
        causes = "truncated, Feather version 1 or another kind"
        raise TabUniteError(f"{path} is not a whole Arrow file: it is {causes}") from error
    check_batches(cells.to_batches(), path)
    return {"": lambda: stored_table(path, cells)}


def _compressed_size(data: bytes) -> int:
    """What the compressed buffers unpack to. PyArrow cannot tell without unpacking them.

    Each starts on an 8-byte boundary with its length, which its codec's frame follows.
    """
    words = np.frombuffer(data, "<u4", len(data) // 8 * 2).reshape(-1, 2)
    magic, header = words[1:].T
    is_frame = (magic == _ZSTD) | ((magic == _LZ4) & (header & 0xC0 == 0x40))
    lengths = np.frombuffer(data, "<i8", len(words))[:-1][is_frame]
    return int(lengths[(lengths > 0) & (lengths < 2**10 * MAX_CELLS)].sum())


def sink(frames: Iterable[pd.DataFrame], layout: Layout, path: Path, target: Path) -> None:
    first = next(tables := arrow_tables(frames, layout))
    new = pa.ipc.new_stream if target.suffix.lower() == ".arrows" else pa.ipc.new_file
    options = pa.ipc.IpcWriteOptions(compression="lz4", emit_dictionary_deltas=True)
    with new(path, first.schema, options=options) as writer:
        for table in chain([first], tables):
            writer.write_table(table)
