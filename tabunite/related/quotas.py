"""Choosing among drawn top rows so that their counts of children are spread as the real ones are.

Among a thousand parents, chance alone moves that distribution by more than the model's error does. No row is
changed: one whose count is too common gives way to a spare one whose count is too rare.
"""

import numpy as np
import pandas as pd

_STRATA, _PASSES = 25, 5


def within_quotas(
    counts: list[np.ndarray], quantiles: list[list[float]], rows: int, rng: np.random.Generator
) -> np.ndarray:
    """Which to keep. For each child table, `counts` holds those of the first `rows`, then of the spares."""
    order, settled = np.arange(len(counts[0])), np.zeros(len(counts[0]), np.int64)
    for cells, real in zip(counts, quantiles, strict=True):
        edges = np.unique(real[:: len(real) // _STRATA])
        strata, size = np.searchsorted(edges, cells), len(edges) + 1
        wanted = np.bincount(np.searchsorted(edges, real), minlength=size) * rows / len(real)
        for _ in range(_PASSES):
            excess = np.rint(np.bincount(strata[order[:rows]], minlength=size) - wanted)
            places = pd.DataFrame({"stratum": strata[order], "settled": settled[order]})
            leaving, coming = _offered(places[:rows], excess, rng), _offered(places[rows:], -excess, rng)
            # The two rows of an exchange agree in the strata of the tables that are settled already.
            ours, theirs = leaving.merge(coming, on=["settled", "turn"])[["index_x", "index_y"]].to_numpy().T
            order[ours], order[theirs] = order[theirs], order[ours]
        settled = pd.factorize(settled * size + strata)[0]
    return order[:rows]


def _offered(places: pd.DataFrame, quotas: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    places = places.iloc[rng.permutation(len(places))]
    places = places[places.groupby("stratum").cumcount() < quotas[places["stratum"]]]
    return places.assign(turn=places.groupby("settled").cumcount()).reset_index()
