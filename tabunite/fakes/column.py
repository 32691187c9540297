"""Columns whose values are made up afresh."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.labels import LabelColumn
from tabunite.fakes.ids import IdFormat
from tabunite.text.formats import is_missing_word


@dataclass(frozen=True, kw_only=True)
class FakeColumn(LabelColumn):
    """Ids, personal values and prose. All that is learned is whether a cell is filled, empty or `NA`."""

    sort: str = ""
    id_format: IdFormat | None = None
    style: dict[str, Any] = field(default_factory=dict)

    FILLED = "(filled)"

    @classmethod
    def states(cls, plain: pd.Series) -> pd.Series:
        codes, uniques = pd.factorize(plain)
        states = np.full(len(uniques) + 1, cls.FILLED, object)
        if plain.dtype.kind == "O":
            is_marker = np.flatnonzero(is_missing_word(pa.array(uniques, pa.string())))
            states[is_marker] = uniques[is_marker]
        states[-1] = None
        return pd.Series(states[codes])

    def encode(self, plain: pd.Series) -> np.ndarray:
        return super().encode(self.states(plain))
