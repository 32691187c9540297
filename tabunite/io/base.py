"""What a file format provides: a source of tables, and a sink for batches of rows."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa

from tabunite.io.grid import Grid
from tabunite.io.layout import Layout

COMPRESSIONS = {".gz": "gzip", ".bz2": "bz2", ".zst": "zstd"}
Types = Literal["none", "per cell", "per column"]  # as in CSV, a workbook and Parquet


@dataclass(frozen=True)
class StoredTable:
    """A table as its file holds it. Unless the format gives each column a type, every cell is text."""

    path: Path
    cells: pa.Table
    layout: Layout
    types: Types
    loose: tuple[str, ...] = ()  # text in columns that are declared as numbers or dates, as SQLite allows


# Takes a path and an encoding. Gives a reader for each table by name, the main one first; "" is no name.
Source = Callable[[Path, str | None], Mapping[str, Callable[[], StoredTable | Grid]]]
# Takes the batches, their layout, the file to write, and the name which that file will get.
Sink = Callable[[Iterable[pd.DataFrame], Layout, Path, Path], None]


def table_suffix(path: Path) -> str:
    """The extension that names the format: `.csv` for `sales.CSV.gz`."""
    return (Path(path.stem) if path.suffix.lower() in COMPRESSIONS else path).suffix.lower()
