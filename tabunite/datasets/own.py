"""A user's own files as a data set."""

from pathlib import Path
from typing import Any

import pandas as pd

from tabunite.errors import TabUniteError
from tabunite.io.reading import read_companion, read_table


def read(raw: Path, **reading: Any) -> pd.DataFrame | tuple[pd.DataFrame, pd.DataFrame]:
    table = read_table(next(raw.glob("table.*")), **reading)
    holdout_path = next(raw.glob("holdout.*"), None)
    if holdout_path is None:
        return table
    holdout = read_companion(holdout_path, table, **reading)
    if lacking := [column for column in table.columns if column not in holdout.columns]:
        raise TabUniteError(f"the holdout file lacks the column {lacking[0]!r}")
    return table, holdout[table.columns]
