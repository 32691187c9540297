"""The table as it is, in one matrix: numbers unchanged, labels as their indices."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays, Bundle
from tabunite.encoding.base import Encoder
from tabunite.encoding.labels import Labels, is_categorical
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class PlainEncoder(Encoder):
    columns: dict[str, Labels | None]

    @classmethod
    def fit(cls, table: pd.DataFrame, statistics: Statistics) -> Self:
        return cls(
            {
                name: Labels.fit(table[name], statistics) if is_categorical(table[name]) else None
                for name in table.columns
            }
        )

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

    def to_bundle(self) -> Bundle:
        return Bundle(asdict(self))

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls({name: labels and Labels(**labels) for name, labels in bundle.meta["columns"].items()})
