"""Every score of a synthetic table, for the pipeline, the benchmarks and `evaluate` alike."""

from collections.abc import Callable, Collection, Hashable, Mapping

import numpy as np
import pandas as pd

from tabunite.errors import TabUniteError, unknown_name
from tabunite.metrics import (
    columnwise,
    copying,
    coverage,
    detection,
    fidelity,
    learners,
    privacy,
    utility,
    validity,
)
from tabunite.metrics.alignment import align
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import Tables

Scorer = Callable[[Tables, Scores, np.random.Generator], None]

_SCORERS: dict[tuple[str, ...], Scorer] = {
    ("shape_error", "missing_error"): fidelity.score_shapes,
    ("trend_error", "trend_error_shared_bins"): fidelity.score_trends,
    ("alpha_precision", "beta_recall"): coverage.score_coverage,
    ("c2st_logistic",): detection.score_logistic_detection,
    ("c2st_xgboost",): detection.score_xgboost_detection,
    ("auc", "rmse"): utility.score_utility,
    ("invalid_share",): validity.score_validity,
    ("copied_share",): copying.score_copies,
    ("matched_count_share",): copying.score_repeats,
    ("near_copy_share",): copying.score_near_copies,
    ("personal_share",): copying.score_personal_values,
    ("dcr_share",): privacy.score_dcr,
    ("membership_auc", "membership_tpr"): privacy.score_membership,
    ("attribute_advantage",): privacy.score_attribute_inference,
}
METRICS = tuple(name for names in _SCORERS for name in names)
PRIVACY_METRICS = METRICS[METRICS.index("copied_share") :]

# The VSA+GAN paper's. They run only when asked for by name.
_ON_REQUEST: dict[tuple[str, ...], Scorer] = {
    ("cs_test",): columnwise.score_chi_squared,
    ("ks_test",): columnwise.score_kolmogorov_smirnov,
    ("c2st_svc",): detection.score_svc_detection,
    ("utility_categorical", "utility_continuous"): learners.score_learners,
    ("pearson_difference",): columnwise.score_pearson_distance,
    ("theil_difference",): columnwise.score_theil_distance,
}
ALL_METRICS = (*METRICS, *(name for names in _ON_REQUEST for name in names))


def score(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None = None,
    *,
    target: Hashable | None = None,
    kinds: Mapping[str, str] | None = None,
    target_scale: str = "plain",
    only: Collection[str] | None = None,
    seed: int = 0,
) -> Scores:
    """Score `synthetic` against the rows it was made from; `only` names other metrics than `METRICS`."""
    tables = align(train, synthetic, holdout, target=target, kinds=kinds, target_scale=target_scale)
    return score_tables(tables, only, seed)


def score_tables(tables: Tables, only: Collection[str] | None = None, seed: int = 0) -> Scores:
    if seed < 0:
        raise TabUniteError(f"the seed must not be negative, but is {seed}")
    for name in only or ():
        if name not in ALL_METRICS:
            raise unknown_name("metric", name, ALL_METRICS)
    scores = Scores()
    for names, scorer in (_SCORERS | _ON_REQUEST).items():
        if set(METRICS if only is None else only).isdisjoint(names):
            continue
        try:
            # A generator of its own keeps a score the same whichever others are asked for.
            scorer(tables, scores, np.random.default_rng(seed))
        except NotScorableError as reason:
            scores.skipped |= {name: str(reason) for name in names if _applies(name, tables)}
    return scores


def _applies(name: str, tables: Tables) -> bool:
    if tables.target is None:
        return True
    return name not in (
        ("auc", "utility_categorical") if tables.target.numeric else ("rmse", "utility_continuous")
    )
