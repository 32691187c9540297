"""The VSA+GAN paper's utility: five common learners, trained on synthetic rows and tested on real ones."""

import warnings
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, r2_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tabunite.metrics.features import build_features
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import Tables, finite
from tabunite.metrics.utility.boosting import class_truths, on_scale, prediction_task

LEARNER_ROWS = 5_000  # of each table
_TREE = {"max_depth": 12, "min_samples_leaf": 5}
_FOREST = {"n_estimators": 50, "max_features": "sqrt"}
_NETWORK = {"hidden_layer_sizes": (64,), "max_iter": 30, "learning_rate_init": 3e-3}


def _classifiers() -> dict[str, Any]:
    return {
        "decision tree": DecisionTreeClassifier(**_TREE),
        "linear SVM": LinearSVC(dual=False),
        "random forest": RandomForestClassifier(**_FOREST),
        "linear model": LogisticRegression(),
        "MLP": MLPClassifier(**_NETWORK),
    }


def _regressors() -> dict[str, Any]:
    return {
        "decision tree": DecisionTreeRegressor(**_TREE),
        "linear SVM": LinearSVR(),
        "random forest": RandomForestRegressor(**_FOREST),
        "linear model": Ridge(),
        "MLP": MLPRegressor(**_NETWORK),
    }


def score_learners(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """Their mean macro F1 for a class target, and their mean R squared for a number."""
    target, inputs, *parts = prediction_task("Five learners", tables, LEARNER_ROWS, scores, rng)
    features = build_features(inputs, parts, number_labels_as_numbers=False)
    fitted, tested = (matrix.toarray() for matrix in features.matrices)
    is_number = np.isin(features.owners, [column.name for column in inputs if column.numeric])
    if is_number.any():
        scaler = StandardScaler().fit(fitted[:, is_number])
        for matrix in (fitted, tested):
            matrix[:, is_number] = scaler.transform(matrix[:, is_number])
    seed = int(rng.integers(2**31))

    def predict(learner: Any, truth: np.ndarray) -> np.ndarray:
        if len(np.unique(truth)) == 1:  # a collapsed table teaches one answer, and most learners refuse it
            return np.full(len(tested), truth[0])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # a fixed budget
            return learner.set_params(random_state=seed).fit(fitted, truth).predict(tested)

    if target.numeric:
        real = finite(tables.train[target])
        known, taught, truth = (
            on_scale(values, real, tables.target_scale)
            for values in (real, *(rows[target] for rows in parts))
        )
        if np.ptp(truth) == 0:
            raise NotScorableError("the holdout rows hold only one value of the target")
        centre, spread = known.mean(), known.std() or 1
        name, by_learner = "utility_continuous", {}
        for learner_name, learner in _regressors().items():
            guesses = centre + spread * predict(learner, (taught - centre) / spread)
            # Within the real range, or one wild extrapolation would decide the mean.
            by_learner[learner_name] = float(r2_score(truth, guesses.clip(known.min(), known.max())))
    else:
        (taught, truth), _ = class_truths(target, tables.train, parts, scores)
        name = "utility_categorical"
        by_learner = {
            learner_name: float(f1_score(truth, predict(learner, taught), average="macro"))
            for learner_name, learner in _classifiers().items()
        }
    scores.metrics[name] = float(np.mean(list(by_learner.values())))
    scores.details[name] = by_learner
