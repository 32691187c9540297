"""Classifier two-sample tests: can a model tell synthetic rows from real ones?"""

import warnings
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
import xgboost
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import BaseCrossValidator, PredefinedSplit, StratifiedKFold
from sklearn.svm import SVC

from tabunite.metrics.features import build_features
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, label_counts

FOLDS = 3
DETECTION_CELLS = 3_000_000  # of each table
HOLDOUT_ROWS = 20_000  # of each table
_FEWEST_FRESH = 200  # with fewer rows the detector learns so little that a poor table scores well
_FEWEST_WITH_A_LABEL = 5  # training rows
SVC_ROWS = 2_000  # of each table; the time grows with their square

# Fits on rows and their truth; returns its scores for the test rows and the weight of each feature.
Detector = Callable[[Any, np.ndarray, Any], tuple[np.ndarray, np.ndarray]]


def score_logistic_detection(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    _detect("c2st_logistic", _logistic, tables, scores, rng)


def score_xgboost_detection(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    _detect("c2st_xgboost", boosted, tables, scores, rng)


def score_svc_detection(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    _detect("c2st_svc", _support_vectors, tables, scores, rng, SVC_ROWS)
    del scores.details["c2st_svc"]  # a kernel gives no column a weight


def score_holdout_detection(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """Against real rows that the generator never saw, so that fitting its own rows closely cannot help."""
    holdout = tables.require_holdout()
    limit = min(len(holdout), len(tables.synthetic), HOLDOUT_ROWS, tables.row_limit(DETECTION_CELLS))
    if min(len(holdout), len(tables.synthetic)) < _FEWEST_FRESH:
        raise NotScorableError(f"needs {_FEWEST_FRESH} holdout and synthetic rows to tell anything")
    parts = _sampled("c2st_holdout", [holdout, tables.synthetic], limit, scores, rng)
    rows = np.column_stack([_as_numbers(column, tables.train, parts) for column in tables.columns])
    owners = np.array([column.name for column in tables.columns])
    detector = partial(boosted, n_estimators=300, learning_rate=0.1)
    if min(each.headcount for each in parts) < FOLDS:
        raise NotScorableError(f"{FOLDS}-fold detection needs {FOLDS} held-out and {FOLDS} synthetic people")
    # One person's rows stay in one fold, or the detector would recognise the person.
    people = (np.unique(each.whose, return_inverse=True)[1] for each in parts)
    folds = np.concatenate([rng.permutation(each.max() + 1)[each] for each in people]) % FOLDS
    _cross_validate("c2st_holdout", detector, rows, limit, owners, PredefinedSplit(folds), scores)


def _as_numbers(column: AlignedColumn, train: Rows, parts: list[Rows]) -> np.ndarray:
    """A label is its rank by frequency. Rare ones are all one, since a safe generator withholds them."""
    values = np.concatenate([rows[column] for rows in parts])
    if column.numeric:
        # Trees see only the order, and ranks fit in 32 bits, which the seconds of a date do not.
        return pd.Series(values).rank(method="dense").to_numpy(np.float32)
    counts = label_counts(column, train)
    ranks = np.argsort(np.argsort(-counts, kind="stable"))
    return np.where(counts < _FEWEST_WITH_A_LABEL, len(counts), ranks)[values].astype(np.float32)


def _sampled(name: str, both: list[Rows], limit: int, scores: Scores, rng: np.random.Generator) -> list[Rows]:
    parts = [rows.sample(limit, rng) for rows in both]
    if min(map(len, parts)) < FOLDS:
        raise NotScorableError(f"{FOLDS}-fold detection needs {FOLDS} rows in each table")
    scores.note_sample(f"{name}, both tables", sum(map(len, parts)), sum(map(len, both)))
    return parts


def _detect(
    name: str,
    detector: Detector,
    tables: Tables,
    scores: Scores,
    rng: np.random.Generator,
    limit: int | None = None,
) -> None:
    limit = limit or tables.row_limit(DETECTION_CELLS)
    parts = _sampled(name, [tables.train, tables.synthetic], limit, scores, rng)
    features = build_features(tables.columns, parts, number_labels_as_numbers=True)
    rows = sparse.vstack(features.matrices, format="csr")
    folds = StratifiedKFold(FOLDS, shuffle=True, random_state=int(rng.integers(2**31)))
    _cross_validate(name, detector, rows, len(parts[0]), features.owners, folds, scores)


def _cross_validate(
    name: str,
    detector: Detector,
    rows: np.ndarray | sparse.csr_matrix,
    real_rows: int,
    owners: np.ndarray,
    folds: BaseCrossValidator,
    scores: Scores,
) -> None:
    is_real = np.arange(rows.shape[0]) < real_rows
    advantages, weights = [], np.zeros(len(owners))
    for fitted, tested in folds.split(is_real, is_real):
        guesses, fold_weights = detector(rows[fitted], is_real[fitted], rows[tested])
        # Copies put one row on both sides of a fold, and so the AUC under 0.5. The copy scores catch them.
        advantages.append(2 * max(roc_auc_score(is_real[tested], guesses), 0.5) - 1)
        weights += fold_weights
    by_column = pd.Series(weights / (weights.sum() or 1)).groupby(owners).sum()
    scores.metrics[name] = float(1 - np.mean(advantages))
    scores.details[name] = by_column.sort_values(ascending=False, kind="stable").to_dict()


def boosted(rows: Any, is_real: np.ndarray, tested: Any, **settings: Any) -> tuple[np.ndarray, np.ndarray]:
    model = xgboost.XGBClassifier(importance_type="total_gain", **settings).fit(rows, is_real)
    return model.predict_proba(tested)[:, 1], np.nan_to_num(model.feature_importances_)


def _logistic(
    rows: sparse.csr_matrix, is_real: np.ndarray, tested: sparse.csr_matrix
) -> tuple[np.ndarray, np.ndarray]:
    """SDMetrics' detector: features scaled by their quartiles, then scikit-learn's default fit."""
    scaled, spreads = _quartile_scaling(rows)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # 100 steps, by definition
        model = LogisticRegression().fit(scaled(rows), is_real)
    return model.decision_function(scaled(tested)), np.abs(model.coef_[0]) * spreads


def _support_vectors(
    rows: sparse.csr_matrix, is_real: np.ndarray, tested: sparse.csr_matrix
) -> tuple[np.ndarray, np.ndarray]:
    """SDMetrics' other detector: the same scaling, then an SVC with a Gaussian kernel."""
    scaled, spreads = _quartile_scaling(rows)
    model = SVC().fit(scaled(rows).toarray(), is_real)
    return model.decision_function(scaled(tested).toarray()), np.zeros_like(spreads)


def _quartile_scaling(
    rows: sparse.csr_matrix,
) -> tuple[Callable[[sparse.csr_matrix], sparse.csr_matrix], np.ndarray]:
    """The scaling that these rows give, and each feature's standard deviation after it."""
    by_feature = rows.tocsc().astype(np.float64)
    quartiles, spreads = np.zeros((3, rows.shape[1])), np.zeros(rows.shape[1])
    for index, (start, end) in enumerate(pairwise(by_feature.indptr)):
        values = np.zeros(rows.shape[0])
        values[by_feature.indices[start:end]] = by_feature.data[start:end]
        spreads[index] = values.std()
        if 4 * np.count_nonzero(values) >= len(values) - 1:
            quartiles[:, index] = np.quantile(values, [0.25, 0.5, 0.75])
    low, middle, high = quartiles
    scale = np.where(high > low, high - low, 1.0)
    # Only features that are mostly non-zero have a median to take away, so the matrix stays sparse.
    shift = sparse.csr_matrix(middle)

    def scaled(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
        return (matrix - sparse.csr_matrix(np.ones((matrix.shape[0], 1))) @ shift) @ sparse.diags(1 / scale)

    return scaled, spreads / scale
