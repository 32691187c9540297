"""Machine-learning efficiency: train on synthetic rows, test on real ones."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import product, repeat
from typing import Any, NamedTuple

import numpy as np
import xgboost
from scipy import sparse
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_info

from tabunite.metrics.features import build_features, common_label_slots
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables, finite, label_counts

TREES = (10, 50, 100)
MIN_CHILD_WEIGHTS = (1, 10)
DEPTHS = (5, 10, 20)
GAMMAS = (0, 1)
VALIDATION_PARTS = 9
UTILITY_CELLS = 2_000_000
CLASSES = 20
LOG_CLIP = (1, 20_000)
_HISTOGRAM_CACHE = {"max_cached_hist_node": 1_024}  # by default a deep tree keeps gigabytes of them
_FITS_AT_ONCE = 6


class _Fit(NamedTuple):
    validation_loss: float  # the only thing that chooses among fits
    on_holdout: float
    settings: dict[str, int]


def prediction_task(
    what: str, tables: Tables, limit: int, scores: Scores, rng: np.random.Generator
) -> tuple[AlignedColumn, list[AlignedColumn], Rows, Rows]:
    """The target, its predictors, and up to `limit` synthetic and holdout rows that have a target."""
    target = tables.target
    if target is None:
        raise NotScorableError("no target column was named")
    inputs = [column for column in tables.columns if column is not target]
    if not inputs:
        raise NotScorableError("there is no other column to predict the target from")
    holdout, synthetic = tables.require_holdout().sample(limit, rng), tables.synthetic.sample(limit, rng)
    scores.note_sample(f"{what}, synthetic table", len(synthetic), len(tables.synthetic))
    scores.note_sample(f"{what}, holdout", len(holdout), len(tables.require_holdout()))
    synthetic, holdout = _with_target(target, synthetic), _with_target(target, holdout)
    if len(synthetic) < VALIDATION_PARTS or not len(holdout):
        raise NotScorableError(
            f"needs {VALIDATION_PARTS} synthetic rows and a holdout row that have a target"
        )
    return target, inputs, synthetic, holdout


def score_utility(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    limit = tables.row_limit(UTILITY_CELLS)
    target, inputs, synthetic, holdout = prediction_task("Utility", tables, limit, scores, rng)
    order = rng.permutation(len(synthetic))
    cut = len(synthetic) // VALIDATION_PARTS
    parts = [synthetic.take(order[cut:]), synthetic.take(order[:cut]), holdout]
    matrices = build_features(inputs, parts, number_labels_as_numbers=False).matrices
    task: dict[str, Any]
    if target.numeric:
        truths = [on_scale(rows[target], finite(tables.train[target]), tables.target_scale) for rows in parts]
        name, task, measure, sign = "rmse", {"objective": "reg:squarederror"}, _rmse, 1
    else:
        truths, task = class_truths(target, tables.train, parts, scores)
        name, measure, sign = "auc", _auc, -1

    def try_out(settings: dict[str, int], threads: int) -> _Fit:
        """All 36 settings come from 12 fits: a forest's first trees are the smaller forest."""
        binned = xgboost.QuantileDMatrix(matrices[0], truths[0], nthread=threads)
        forest = xgboost.train(task | settings | _HISTOGRAM_CACHE | {"nthread": threads}, binned, max(TREES))
        sizes = {trees: measure(truths[1], _predict(forest, trees, matrices[1])) for trees in TREES}
        trees = min(sizes, key=lambda size: sign * sizes[size])
        on_holdout = measure(truths[2], _predict(forest, trees, matrices[2]))
        return _Fit(sign * sizes[trees], on_holdout, {"trees": trees, **settings})

    best = min(_over_grid(try_out), key=lambda fit: fit.validation_loss)
    scores.metrics[name], scores.details[name] = best.on_holdout, {"target": target.name, **best.settings}


def _with_target(target: AlignedColumn, rows: Rows) -> Rows:
    return rows.take(np.isfinite(rows[target]) if target.numeric else rows[target] != MISSING)


def on_scale(values: np.ndarray, real: np.ndarray, scale: str) -> np.ndarray:
    if scale == "log_clipped":
        return np.log(values.clip(*LOG_CLIP))
    if scale == "log":
        if real.max() <= 0:
            raise NotScorableError("the target has no positive value to take the logarithm of")
        return np.log(np.where(values > 0, values, real[real > 0].min()))
    if scale == "standard":
        return (values - real.mean()) / (real.std() or 1)
    return values


def class_truths(
    target: AlignedColumn, train: Rows, parts: list[Rows], scores: Scores
) -> tuple[list[np.ndarray], dict[str, Any]]:
    counts = label_counts(target, train)
    counts[MISSING] = 0
    slots, width = common_label_slots(counts, CLASSES)
    if np.count_nonzero(counts) > CLASSES:
        scores.notes.append(f"Utility: target labels beyond the {CLASSES} commonest count as one class.")
    truths = [slots[rows[target]] for rows in parts]
    if len(np.unique(truths[-1])) < 2:
        raise NotScorableError("the holdout rows hold only one class of the target")
    classes = max(width, 1 + max(int(truth.max()) for truth in truths))
    if classes == 2:
        return truths, {"objective": "binary:logistic"}
    return truths, {"objective": "multi:softprob", "num_class": classes}


def _over_grid(try_out: Callable[[dict[str, int], int], _Fit]) -> list[_Fit]:
    """A core for each fit: a deep tree's nodes hold too few rows to share out between cores."""
    grid = [
        {"min_child_weight": weight, "max_depth": depth, "gamma": gamma}
        for weight, depth, gamma in product(MIN_CHILD_WEIGHTS, DEPTHS, GAMMAS)
    ]
    cores = min(
        (each["num_threads"] for each in threadpool_info() if each["user_api"] == "openmp"), default=1
    )
    workers = min(cores, _FITS_AT_ONCE)
    with ThreadPoolExecutor(workers) as pool:
        return list(pool.map(try_out, grid, repeat(cores // workers)))


def _predict(forest: xgboost.Booster, trees: int, matrix: sparse.csr_matrix) -> np.ndarray:
    return forest.inplace_predict(matrix, iteration_range=(0, trees))


def _rmse(truth: np.ndarray, predicted: np.ndarray) -> float:
    return float(np.sqrt(np.mean((truth - predicted) ** 2)))


def _auc(truth: np.ndarray, predicted: np.ndarray) -> float:
    """With several classes, the mean of one-against-the-rest over those that occur."""
    classes = np.unique(truth)
    if len(classes) < 2:  # validation rows of one class favour no setting
        return 0.5
    if predicted.ndim == 1:
        return float(roc_auc_score(truth, predicted))
    return float(np.mean([roc_auc_score(truth == each, predicted[:, each]) for each in classes]))
