"""The table as it is, in one matrix: numbers unchanged, labels as their indices."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays
from tabunite.encoding.base import Encoder
from tabunite.encoding.labels import Labels, fit_labels
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class PlainEncoder(Encoder):
    columns: dict[str, Labels | None]

    @classmethod
    def fit(cls, table: pd.DataFrame, statistics: Statistics) -> Self:
        labels = fit_labels(table, statistics)
        return cls({name: labels.get(name) for name in table.columns})

    def encode(self, table: pd.DataFrame) -> Arrays:
        cells = [
            table[name] if labels is None else labels.encode(table[name])
            for name, labels in self.columns.items()
        ]
        return {"cells": np.column_stack(cells).astype(np.float64)}

    def decode(self, arrays: Arrays) -> pd.DataFrame:
        return pd.DataFrame(
            {
                name: cells if labels is None else labels.decode(cells.astype(np.int32))
                for (name, labels), cells in zip(self.columns.items(), arrays["cells"].T, strict=True)
            }
        )
