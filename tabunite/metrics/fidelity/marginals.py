"""Shape and trend errors, as SDMetrics' quality report defines them."""

from itertools import compress

import numpy as np
import pandas as pd

from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables, finite, is_missing, label_counts

BINS = 10
TREND_ROWS = 200_000
LISTED_PAIRS = 10_000  # the worst; the scores are of all
_DENSE_CELLS = 1 << 20
_FEW_CELLS, _LABELS_AT_ONCE = 24, 100  # columns with more cells are counted pair by pair
_ROUNDING = 1e-12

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
    names, listed = [column.name for column in tables.columns], np.sort(np.argsort(-shared)[:LISTED_PAIRS])
    firsts, seconds, own, shared = (each[listed] for each in (firsts, seconds, own, shared))
    scores.details["trend_error"] = [
        {"columns": [names[first], names[second]], "own_bins": ours, "shared_bins": theirs}
        for first, second, ours, theirs in zip(firsts, seconds, own.tolist(), shared.tolist(), strict=True)
    ]


def pair_errors(columns: list[AlignedColumn], train: Rows, synthetic: Rows, shared_bins: bool) -> np.ndarray:
    """Every pair's error in percent. NaN where a real column is constant, and has no correlation to keep."""
    binned = [
        [cells(column, rows, train if shared_bins else rows, shared_bins) for column in columns]
        for rows in (train, synthetic)
    ]
    is_numeric = np.array([column.numeric for column in columns])
    is_small = np.array([size <= _FEW_CELLS for _, size in binned[0]])
    errors, small = np.zeros((len(columns), len(columns))), np.flatnonzero(is_small)
    labels = np.flatnonzero(is_small & ~is_numeric)
    for start in range(0, len(labels), _LABELS_AT_ONCE):
        block = labels[start : start + _LABELS_AT_ONCE]
        others = small[is_numeric[small] | (small >= block[0])]
        found = _total_variations(binned, block, others)
        errors[np.ix_(block, others)], errors[np.ix_(others, block)] = found, found.T
    for i in np.flatnonzero(~is_small):
        for j in np.flatnonzero(is_small | (np.arange(len(columns)) > i)):
            joint = joint_counts([(side[i], side[j]) for side in binned])
            errors[i, j] = errors[j, i] = _total_variation(*joint)
    real, made = (pearson(list(compress(columns, is_numeric)), rows) for rows in (train, synthetic))
    # A synthetic column that collapsed to one value has lost its correlations; it is not excused.
    errors[np.ix_(is_numeric, is_numeric)] = (real - made.fillna(0)).abs() / 2
    return 100 * errors


def _total_variations(binned: list[list[Cells]], firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Of each first column with each second. A product of one-hot matrices counts their pairs of cells."""
    ours, theirs = (np.cumsum([0, *(binned[0][at][1] for at in each)]) for each in (firsts, seconds))
    gaps = np.zeros((ours[-1], theirs[-1]))
    for side, sign in zip(binned, (1, -1), strict=True):
        count, step = len(side[0][0]), max(_DENSE_CELLS * 8 // theirs[-1], 1)
        for start in range(0, count, step):
            first, second = (
                _one_hot([side[at][0][start : start + step] for at in each], offsets)
                for each, offsets in ((firsts, ours), (seconds, theirs))
            )
            gaps += (first @ second.T) * np.float64(sign / count)
    by_first = np.add.reduceat(np.abs(gaps, out=gaps), ours[:-1], axis=0)
    return np.add.reduceat(by_first, theirs[:-1], axis=1) / 2


def _one_hot(codes: list[np.ndarray], offsets: np.ndarray) -> np.ndarray:
    flags = np.zeros((offsets[-1], len(codes[0])), np.float32)
    np.put_along_axis(flags, np.array(codes) + offsets[:-1, None], 1, axis=0)
    return flags


def pearson(columns: list[AlignedColumn], rows: Rows) -> pd.DataFrame:
    """Correlations over the rows in which both cells are filled. NaN if either is constant in them."""
    names = [column.name for column in columns]
    values = np.array([rows[column] for column in columns], float).reshape(len(columns), len(rows))
    is_filled = np.isfinite(values)
    for own, filled in zip(values, is_filled, strict=True):  # so that no sum loses its digits or overflows
        own -= np.median(own[filled][:1_000]) if filled.any() else 0
        own[~filled] = 0
        own /= np.abs(own).max(initial=0) or 1
    weights = np.ones((1, len(rows))) if is_filled.all() else is_filled.astype(float)
    counts, sums, squares = weights @ weights.T, values @ weights.T, values**2 @ weights.T
    with np.errstate(invalid="ignore", divide="ignore"):
        spreads = squares - sums**2 / counts
        spreads = np.where(spreads > _ROUNDING * squares, spreads, np.nan)
        found = (values @ values.T - sums * sums.T / counts) / np.sqrt(spreads * spreads.T)
    return pd.DataFrame(found.clip(-1, 1), names, names)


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
