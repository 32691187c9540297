"""Alpha-precision and beta-recall (Alaa et al. 2022), as synthcity's `naive` variants compute them."""

import numpy as np

from tabunite.metrics.distance import MetricSpace, Points
from tabunite.metrics.neighbours import Neighbours, asking_limit
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, choose, label_counts

LEVELS = np.linspace(0, 1, 30)
COVERAGE_ROWS = 200_000
_EXPANDED_LABELS = 64
_TIE = 1e-12


def score_coverage(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    count = min(len(tables.train), len(tables.synthetic), COVERAGE_ROWS)
    if count < 2:
        raise NotScorableError("needs two rows in each table")
    available = max(len(tables.train), len(tables.synthetic))
    scores.note_sample("Alpha-precision and beta-recall, on tables of equal size", count, available)
    columns, train, synthetic = _without_last_feature(
        tables, tables.train.sample(count, rng), tables.synthetic.sample(count, rng)
    )
    space = MetricSpace(columns, train)
    real_points, synthetic_points = space.place(train), space.place(synthetic)
    radii = np.quantile(_from_centre(real_points, real_points), LEVELS)
    precision = _share_within(_from_centre(synthetic_points, real_points), radii, count)

    asked = choose(count, asking_limit(space, train), rng)
    scores.note_sample("Beta-recall, real rows that ask for a neighbour", len(asked), count)
    among_real = Neighbours(space, train, power=2)
    nearest_real = among_real.find(real_points[asked], among_real.itself(asked))
    nearest_synthetic = Neighbours(space, synthetic, power=2).find(real_points[asked])
    offsets = _from_centre(synthetic_points[nearest_synthetic.row], synthetic_points)
    covered = nearest_synthetic.cost <= nearest_real.cost * (1 + _TIE)
    recall = _share_within(offsets[covered], np.quantile(offsets, LEVELS), len(asked))
    for name, curve in (("alpha_precision", precision), ("beta_recall", recall)):
        scores.metrics[name] = max(0.0, float(1 - np.abs(LEVELS - curve).sum() / LEVELS.sum()))


def _without_last_feature(
    tables: Tables, train: Rows, synthetic: Rows
) -> tuple[list[AlignedColumn], Rows, Rows]:
    """synthcity drops the last feature. Published runs put numbers first and a class target last."""
    target = tables.target and tables.target.name
    target_last = sorted(tables.columns, key=lambda each: not each.numeric and each.name == target)
    *columns, last = sorted(target_last, key=lambda each: not each.numeric)
    if last.numeric:
        return columns or [last], train, synthetic
    real_counts = label_counts(last, train)
    kept = np.flatnonzero(real_counts + label_counts(last, synthetic))
    if not 1 < len(kept) <= _EXPANDED_LABELS:  # one cell among so many moves neither score
        return [*columns, last], train, synthetic
    flags = {
        AlignedColumn(f"{last.name}\0{code}", "number"): code
        for code in kept
        if code != real_counts.nonzero()[0][-1]
    }
    train, synthetic = (
        Rows(rows.values | {flag.name: (rows[last] == code).astype(float) for flag, code in flags.items()})
        for rows in (train, synthetic)
    )
    return [*columns, *flags], train, synthetic


def _from_centre(points: Points, table: Points) -> np.ndarray:
    """Euclidean distances to the mean of `table`, whose one-hot part is its labels' shares."""
    squared = ((points.numbers - table.numbers.mean(axis=0)) ** 2).sum(axis=1)
    for codes, table_codes in zip(points.codes.T, table.codes.T, strict=True):
        shares = np.bincount(table_codes, minlength=int(codes.max()) + 1) / len(table)
        squared += 1 - 2 * shares[codes] + shares @ shares
    return np.sqrt(squared.clip(min=0))


def _share_within(distances: np.ndarray, radii: np.ndarray, rows: int) -> np.ndarray:
    return np.searchsorted(np.sort(distances), radii, "right") / rows
