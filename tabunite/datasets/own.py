"""A user's own files as a data set."""

from pathlib import Path
from typing import Any

import pandas as pd

from tabunite.columns.inference import examine
from tabunite.datasets.splitting import PeopleTable
from tabunite.errors import TabUniteError
from tabunite.io.reading import read_companion, read_table
from tabunite.schema.person import find_person
from tabunite.settings import TableSettings


def read(raw: Path, **keys: Any) -> pd.DataFrame | PeopleTable | tuple[pd.DataFrame, pd.DataFrame]:
    settings = TableSettings.parse(keys)
    table = read_table(next(raw.glob("table*")), config=settings)
    holdout_path = next(raw.glob("holdout*"), None)
    if holdout_path is None:
        person = find_person(examine(table, settings.declared_kinds), settings.person)
        return table if person is None else PeopleTable(table, person.numbers(table))
    holdout = read_companion(holdout_path, table, settings)
    if lacking := [column for column in table.columns if column not in holdout.columns]:
        raise TabUniteError(f"the holdout file lacks the column {lacking[0]!r}")
    return table, holdout[table.columns]
