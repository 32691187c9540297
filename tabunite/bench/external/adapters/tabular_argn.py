"""TabularARGN, from `mostlyai-engine`, at its own defaults."""

from typing import Any

import pandas as pd
from mostlyai.engine import TabularARGN


class Argn:
    def __init__(self, seed: int, **settings: Any) -> None:
        self._model = TabularARGN(verbose=0, random_state=seed, **settings)

    def fit(self, table: pd.DataFrame) -> None:
        labels = table.select_dtypes("category").columns
        self._model.fit(table.astype(dict.fromkeys(labels, "string")))

    def sample(self, rows: int) -> pd.DataFrame:
        # By default it writes `_RARE_` for a rare label, which is no label of the table.
        return self._model.sample(n_samples=rows, rare_category_replacement_method="SAMPLE")
