"""Maps of how strongly every two columns go together."""

from base64 import b64encode
from dataclasses import dataclass
from io import BytesIO
from itertools import combinations

import numpy as np
from matplotlib.image import imsave

from tabunite.metrics.features import common_label_slots
from tabunite.metrics.fidelity.marginals import cells, joint_counts, pearson
from tabunite.metrics.tables import AlignedColumn, Rows, label_counts

MAP_ROWS = 50_000
_MAP_LABELS = 50
GAP_SCALE = 0.5


@dataclass(frozen=True)
class Map:
    title: str
    image: str  # a data URI with one pixel a pair
    scale: float  # the colours run from minus this to plus this


def association_maps(columns: list[AlignedColumn], train: Rows, synthetic: Rows, seed: int) -> list[Map]:
    rng = np.random.default_rng(seed)
    real, made = (associations(columns, rows.sample(MAP_ROWS, rng), train) for rows in (train, synthetic))
    maps = [("Real", real, 1.0), ("Synthetic", made, 1.0), ("Synthetic minus real", made - real, GAP_SCALE)]
    return [Map(title, _image(values, scale), scale) for title, values, scale in maps]


def colour_bar() -> str:
    return _image(np.linspace(-1, 1, 64)[None], 1)


def associations(columns: list[AlignedColumn], rows: Rows, train: Rows) -> np.ndarray:
    """Pearson's r between two numbers, and Cramér's V between any other two columns."""
    correlations = pearson([column for column in columns if column.numeric], rows).fillna(0)
    binned = [_coarse_cells(column, rows, train) for column in columns]
    strengths = np.eye(len(columns))
    for (i, first), (j, second) in combinations(enumerate(columns), 2):
        if first.numeric and second.numeric:
            strength = correlations[first.name][second.name]
        else:
            strength = _cramers_v(joint_counts([(binned[i], binned[j])])[0].reshape(binned[i][1], -1))
        strengths[i, j] = strengths[j, i] = strength
    return strengths


def _coarse_cells(column: AlignedColumn, rows: Rows, train: Rows) -> tuple[np.ndarray, int]:
    if column.numeric:
        return cells(column, rows, train, closed=True)
    slots, width = common_label_slots(label_counts(column, train), _MAP_LABELS)
    return slots.astype(np.int8)[rows[column]], width + 1


def _cramers_v(counts: np.ndarray) -> float:
    """Less what chance alone gives, or small tables would look tightly bound."""
    counts = counts[counts.any(axis=1)][:, counts.any(axis=0)]
    height, width = counts.shape
    if min(height, width) < 2:
        return 0.0
    phi_squared = (counts**2 / np.outer(counts.sum(axis=1), counts.sum(axis=0))).sum() - 1
    chance = (height - 1) * (width - 1) / (counts.sum() - 1)
    return float(np.sqrt(max(phi_squared - chance, 0) / (min(height, width) - 1)))


def _image(values: np.ndarray, scale: float) -> str:
    png = BytesIO()
    imsave(png, values, vmin=-scale, vmax=scale, cmap="RdBu_r", format="png")
    return f"data:image/png;base64,{b64encode(png.getvalue()).decode()}"
