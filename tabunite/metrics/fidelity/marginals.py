"""Shape and trend errors, as SDMetrics' quality report defines them."""

from itertools import combinations, compress

import numpy as np
import pandas as pd

from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables, finite, is_missing, label_counts

BINS = 10
TREND_ROWS = 200_000
_DENSE_CELLS = 1 << 20

Cells = tuple[np.ndarray, int]  # each row's cell, and how many cells there are


def score_shapes(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    shapes, gaps = {}, {}
    for column in tables.columns:
        shapes[column.name] = 100 * shape_error(column, tables.train, tables.synthetic)
        real, synthetic = (
            is_missing(column, rows[column]).mean() for rows in (tables.train, tables.synthetic)
        )
        gaps[column.name] = 100 * float(abs(real - synthetic))
    scores.metrics["shape_error"] = float(np.mean(list(shapes.values())))
    scores.metrics["missing_error"] = float(np.mean(list(gaps.values())))
    scores.details["shape_error"] = shapes
    scores.details["missing_error"] = gaps


def shape_error(column: AlignedColumn, train: Rows, synthetic: Rows) -> float:
    if column.numeric:
        return kolmogorov_smirnov(finite(train[column]), finite(synthetic[column]))
    return _total_variation(*(label_counts(column, rows)[MISSING + 1 :] for rows in (train, synthetic)))


def kolmogorov_smirnov(real: np.ndarray, synthetic: np.ndarray) -> float:
    if not len(synthetic):
        return 1.0
    samples = np.sort(real), np.sort(synthetic)
    steps = np.concatenate(samples)
    real_share, synthetic_share = (np.searchsorted(each, steps, "right") / len(each) for each in samples)
    return float(np.abs(real_share - synthetic_share).max())


def _total_variation(real_counts: np.ndarray, synthetic_counts: np.ndarray) -> float:
    if not (real_counts.any() and synthetic_counts.any()):
        return 1.0
    return float(
        np.abs(real_counts / real_counts.sum() - synthetic_counts / synthetic_counts.sum()).sum() / 2
    )


def score_trends(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    train, synthetic = tables.train.sample(TREND_ROWS, rng), tables.synthetic.sample(TREND_ROWS, rng)
    scores.note_sample("Trend errors, real table", len(train), len(tables.train))
    scores.note_sample("Trend errors, synthetic table", len(synthetic), len(tables.synthetic))
    own, shared = (pair_errors(tables.columns, train, synthetic, each) for each in (False, True))
    firsts, seconds = np.nonzero(np.triu(~np.isnan(own), 1))
    if not len(firsts):
        raise NotScorableError("there is no pair of columns to compare")
    own, shared = own[firsts, seconds], shared[firsts, seconds]
    scores.metrics |= {"trend_error": float(own.mean()), "trend_error_shared_bins": float(shared.mean())}
    names = [column.name for column in tables.columns]
    scores.details["trend_error"] = [
        {"columns": [names[first], names[second]], "own_bins": ours, "shared_bins": theirs}
        for first, second, ours, theirs in zip(firsts, seconds, own.tolist(), shared.tolist(), strict=True)
    ]


def pair_errors(columns: list[AlignedColumn], train: Rows, synthetic: Rows, shared_bins: bool) -> np.ndarray:
    """Every pair's error in percent. NaN where a real column is constant, and has no correlation to keep."""
    errors = np.zeros((len(columns), len(columns)))
    binned = [
        [cells(column, rows, train if shared_bins else rows, shared_bins) for column in columns]
        for rows in (train, synthetic)
    ]
    for i, j in combinations(range(len(columns)), 2):
        if not (columns[i].numeric and columns[j].numeric):
            joint = joint_counts([(side[i], side[j]) for side in binned])
            errors[i, j] = errors[j, i] = _total_variation(*joint)
    is_numeric = [column.numeric for column in columns]
    real, made = (pearson(list(compress(columns, is_numeric)), rows) for rows in (train, synthetic))
    # A synthetic column that collapsed to one value has lost its correlations; it is not excused.
    errors[np.ix_(is_numeric, is_numeric)] = (real - made.fillna(0)).abs() / 2
    return 100 * errors


def pearson(columns: list[AlignedColumn], rows: Rows) -> pd.DataFrame:
    """Correlations over the rows in which both cells are filled."""
    frame = pd.DataFrame({column.name: rows[column] for column in columns}, dtype=float)
    return frame.where(np.isfinite(frame)).corr()


def cells(column: AlignedColumn, rows: Rows, reference: Rows, closed: bool) -> Cells:
    """Labels as they are; numbers in equal bins over the range of `reference`.

    SDMetrics' report puts the maximum in a bin of its own, with the empty cells. When `closed`, the
    outer bins take all values beyond them, as in its shared binning, and empty cells stand alone.
    """
    values = rows[column]
    if not column.numeric:
        return values, column.label_count
    known = finite(reference[column])
    low, high = (known.min(), known.max()) if len(known) else (0.0, 0.0)
    edges = np.linspace(low, high, BINS + 1) if low < high else np.linspace(low - 0.5, high + 0.5, BINS + 1)
    bins = np.searchsorted(edges, values, "right")
    if closed:
        bins = np.where(np.isfinite(values), bins.clip(1, BINS), MISSING)
    return bins.astype(np.int8), BINS + 2


def joint_counts(sides: list[tuple[Cells, Cells]]) -> list[np.ndarray]:
    """Each table's rows in each combination of two columns' cells."""
    (_, first_size), (_, second_size) = sides[0]
    size = first_size * second_size
    joint = [first.astype(np.intp) * second_size + second for (first, _), (second, _) in sides]
    if size > _DENSE_CELLS:  # thousands of labels on both sides: count only the combinations that occur
        codes, seen = pd.factorize(np.concatenate(joint))
        joint, size = np.split(codes, np.cumsum([len(each) for each in joint])[:-1]), len(seen)
    return [np.bincount(each, minlength=size) for each in joint]
