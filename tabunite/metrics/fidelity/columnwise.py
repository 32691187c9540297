"""The VSA+GAN paper's tests of single columns, and its distances between correlation matrices."""

from itertools import permutations

import numpy as np
from scipy.stats import chi2, entropy

from tabunite.metrics.fidelity.marginals import joint_counts, pearson, shape_error
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables, label_counts

_UNSEEN_ROWS = 1e-6  # what SDMetrics counts for a label that only the synthetic table has


def score_chi_squared(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """SDMetrics' `CSTest`. It tests shares as if they were counts, so it is lenient and no true p-value."""
    by_column = {}
    for column in _of_kind(tables, numeric=False, least=1):
        real, made = (label_counts(column, rows)[MISSING + 1 :] for rows in (tables.train, tables.synthetic))
        real, made = np.maximum(real, _UNSEEN_ROWS)[real + made > 0], made[real + made > 0]
        expected, observed = real / real.sum(), made / max(made.sum(), 1)
        statistic = ((observed - expected) ** 2 / expected).sum()
        by_column[column.name] = float(made.any() and (len(real) == 1 or chi2.sf(statistic, len(real) - 1)))
    _record_mean("cs_test", by_column, scores)


def score_kolmogorov_smirnov(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    columns = _of_kind(tables, numeric=True, least=1)
    by_column = {column.name: 1 - shape_error(column, tables.train, tables.synthetic) for column in columns}
    _record_mean("ks_test", by_column, scores)


def score_pearson_distance(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    columns = _of_kind(tables, numeric=True, least=2)
    # A constant column goes with nothing, so one that collapses is charged for what it lost.
    real, made = (pearson(columns, rows).fillna(0).to_numpy() for rows in (tables.train, tables.synthetic))
    scores.metrics["pearson_difference"] = _off_diagonal_norm(real - made)


def score_theil_distance(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    columns = _of_kind(tables, numeric=False, least=2)
    gaps = theil_matrix(columns, tables.train) - theil_matrix(columns, tables.synthetic)
    scores.metrics["theil_difference"] = _off_diagonal_norm(gaps)


def theil_matrix(columns: list[AlignedColumn], rows: Rows) -> np.ndarray:
    """U(i | j): the share of column i's entropy that knowing column j removes; 0 if it has none."""
    entropies = [entropy(label_counts(column, rows)) for column in columns]
    matrix = np.eye(len(columns))
    for (i, first), (j, second) in permutations(enumerate(columns), 2):
        (joint,) = joint_counts([((rows[first], first.label_count), (rows[second], second.label_count))])
        if entropies[i] > 0:
            matrix[i, j] = (entropies[i] + entropies[j] - entropy(joint)) / entropies[i]
    return matrix


def _of_kind(tables: Tables, *, numeric: bool, least: int) -> list[AlignedColumn]:
    columns = [column for column in tables.columns if column.numeric == numeric]
    if len(columns) < least:
        raise NotScorableError(f"needs {least} or more {'number' if numeric else 'categorical'} columns")
    return columns


def _record_mean(name: str, by_column: dict[str, float], scores: Scores) -> None:
    scores.metrics[name] = float(np.mean(list(by_column.values())))
    scores.details[name] = by_column


def _off_diagonal_norm(gaps: np.ndarray) -> float:
    return float(np.linalg.norm(gaps[~np.eye(len(gaps), dtype=bool)]))
