"""AIM and MST, from `dpmm`, at their own defaults.

They are given a domain for free, outside their budget: the real labels, and real quantile bins.
"""

from typing import Any

import numpy as np
import pandas as pd
from dpmm.models.aim import AIMGM
from dpmm.models.mst import MSTGM


class Marginals:
    def __init__(self, seed: int, method: str, bins: int = 12, delta: float = 1e-9, **settings: Any) -> None:
        model = {"aim": AIMGM, "mst": MSTGM}[method]
        self._model = model(delta=delta, random_state=np.random.RandomState(seed), n_jobs=1, **settings)
        self._rng, self._bins = np.random.default_rng(seed), bins

    def fit(self, table: pd.DataFrame) -> None:
        codes = pd.DataFrame({name: self._codes(cells) for name, cells in table.items()})
        # The least and the greatest cell of each bin, which for a label are the same.
        self._ends = {}
        for name, cells in table.items():
            grouped = (cells if cells.dtype.kind in "iuf" else cells.astype(object)).groupby(codes[name])
            self._ends[name] = grouped.agg(["min", "max"] if cells.dtype.kind in "iuf" else ["first"])
        self._model.set_domain({name: len(ends) for name, ends in self._ends.items()})
        self._model.fit(codes)

    def _codes(self, cells: pd.Series) -> np.ndarray:
        if cells.dtype.kind in "iuf" and cells.nunique() > self._bins:
            levels = np.linspace(0, 1, self._bins + 1)[1:-1]
            edges, repeats = np.unique(cells.quantile(levels, "lower"), return_counts=True)
            # A value that fills several bins, such as zero, gets one to itself.
            places = np.searchsorted(edges, cells) + np.searchsorted(edges[repeats > 1], cells, "right")
            cells = pd.Series(places).where(cells.notna().to_numpy())
        return pd.factorize(cells, sort=True, use_na_sentinel=False)[0]

    def sample(self, rows: int) -> pd.DataFrame:
        codes, columns = self._model.generate(n_records=rows), {}
        for name, ends in self._ends.items():
            drawn = ends.to_numpy()[codes[name].to_numpy(int)]
            if drawn.shape[1] == 1:
                columns[name] = drawn[:, 0]
            elif drawn.dtype.kind == "f":
                columns[name] = drawn[:, 0] + self._rng.random(rows) * (drawn[:, 1] - drawn[:, 0])
            else:
                columns[name] = self._rng.integers(drawn[:, 0], drawn[:, 1], endpoint=True)
        return pd.DataFrame(columns).sample(frac=1, random_state=self._rng, ignore_index=True)
