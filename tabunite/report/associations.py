"""The pairs of columns that went most wrong, and maps of the columns that are in them."""

from dataclasses import dataclass
from itertools import combinations

import numpy as np

from tabunite.metrics.features import common_label_slots
from tabunite.metrics.fidelity.marginals import cells, joint_counts, pair_errors, pearson
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, label_counts

MAP_ROWS = 50_000
MAPPED_COLUMNS = 14  # more would leave no room for their names on a phone
_MAP_LABELS = 50


@dataclass(frozen=True)
class Maps:
    names: list[str]  # the worst pair's first
    errors: np.ndarray  # the trend error of each pair, by which the pairs are ranked
    real: np.ndarray
    synthetic: np.ndarray


def pair_maps(tables: Tables, worst_first: list[dict], seed: int) -> Maps:
    names: dict[str, int] = {}
    for name in (name for pair in worst_first for name in pair["columns"]):
        if len(names) < MAPPED_COLUMNS:
            names.setdefault(name, len(names))
    columns = sorted((each for each in tables.columns if each.name in names), key=lambda x: names[x.name])
    rng = np.random.default_rng(seed)
    real, made = (rows.sample(MAP_ROWS, rng) for rows in (tables.train, tables.synthetic))
    errors = np.nan_to_num(pair_errors(columns, real, made, shared_bins=True))  # a wide table lists only some
    for pair in worst_first:
        first, second = pair["columns"]
        if first in names and second in names:
            errors[names[first], names[second]] = errors[names[second], names[first]] = pair["shared_bins"]
    np.fill_diagonal(errors, 0)
    return Maps(list(names), errors, *(associations(columns, rows, tables.train) for rows in (real, made)))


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
