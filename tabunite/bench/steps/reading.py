"""Reading a stored table without holding twice its size."""

from pathlib import Path

import pandas as pd
import pyarrow as pa


def read_stored(path: Path) -> pd.DataFrame:
    table = pd.read_parquet(path)
    # Arrow keeps what it has freed, here and in earlier steps, out of NumPy's reach: gigabytes of it.
    pa.default_memory_pool().release_unused()
    return table
