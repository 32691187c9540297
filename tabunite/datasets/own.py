"""A user's own files as a data set."""

from pathlib import Path
from typing import Any

import pandas as pd

from tabunite.datasets.splitting import PeopleTable
from tabunite.errors import TabUniteError
from tabunite.io.reading import read_companion, read_table
from tabunite.privacy.policy import SAFE
from tabunite.schema.splitting import split_table
from tabunite.settings import TableSettings


def read(raw: Path, **keys: Any) -> pd.DataFrame | PeopleTable | tuple[pd.DataFrame, pd.DataFrame]:
    settings = TableSettings.parse(keys)
    table = read_table(next(raw.glob("table*")), config=settings)
    holdout_path = next(raw.glob("holdout*"), None)
    if holdout_path is None:
        people = split_table(table, settings, SAFE).people
        return table if people is None else PeopleTable(table, people)
    holdout = read_companion(holdout_path, table, settings)
    if lacking := [column for column in table.columns if column not in holdout.columns]:
        raise TabUniteError(f"the holdout file lacks the column {lacking[0]!r}")
    return table, holdout[table.columns]
