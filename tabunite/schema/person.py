"""Who a table's rows are about, when one person may have several."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.inference import Examined


@dataclass(frozen=True)
class Person:
    """Rows that agree in these columns are one person's."""

    columns: list[str]
    reason: str

    def numbers(self, frame: pd.DataFrame) -> np.ndarray:
        """Each row's person, from 0 up. A row that is empty in all the columns is a person of its own."""
        cells = frame.loc[:, [str(name) in self.columns for name in frame.columns]]
        numbers = (
            cells.groupby(list(cells.columns), sort=False, dropna=False, observed=True).ngroup().to_numpy()
        )
        return pd.factorize(np.where(cells.isna().all(axis=1), -1 - np.arange(len(cells)), numbers))[0]


def find_person(examined: Mapping[Any, Examined], declared: str | None) -> Person | None:
    """None if every row is another person."""
    return None if declared is None else Person([declared], "declared")
