"""Any of synthcity's generators, at its own defaults."""

from typing import Any

import pandas as pd
from synthcity.plugins import Plugins


class Plugin:
    def __init__(self, plugin: str, seed: int, **settings: Any) -> None:
        self._model = Plugins(categories=["generic"]).get(plugin, random_state=seed, **settings)

    def fit(self, table: pd.DataFrame) -> None:
        """Synthcity takes no empty cells, so each column with gaps gets a second one that marks them."""
        self._columns = list(table.columns)
        plain = pd.DataFrame(index=table.index)
        for place, (_, column) in enumerate(table.items()):
            is_label = isinstance(column.dtype, pd.CategoricalDtype)
            usual = column.mode().iloc[0] if column.notna().any() else 0
            plain[f"cell{place}"] = (column.astype(object) if is_label else column).fillna(usual)
            if column.hasnans:
                plain[f"gap{place}"] = column.isna().map({True: "empty", False: "filled"})
        # Its Bayesian network loses a column that depends on no other.
        self._constants = {name: plain[name].iloc[0] for name in plain.columns if plain[name].nunique() == 1}
        self._model.fit(plain.drop(columns=list(self._constants)))

    def sample(self, rows: int) -> pd.DataFrame:
        plain = self._model.generate(count=rows).dataframe().assign(**self._constants)
        table = pd.DataFrame({name: plain[f"cell{place}"] for place, name in enumerate(self._columns)})
        for place, name in enumerate(self._columns):
            if f"gap{place}" in plain:
                table[name] = table[name].mask(plain[f"gap{place}"] == "empty")
        return table
