"""Every score of a synthetic table, for the pipeline, the benchmarks and `evaluate` alike."""

from collections.abc import Collection, Hashable, Mapping
from pkgutil import resolve_name

import numpy as np
import pandas as pd

from tabunite.errors import TabUniteError, check_name
from tabunite.metrics.alignment import align
from tabunite.metrics.gate import THRESHOLDS
from tabunite.metrics.registry import METRICS, REGISTRY, SCORERS
from tabunite.metrics.results import NotScorableError, Scores
from tabunite.metrics.tables import Tables
from tabunite.settings import Config, Settings


def score(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None = None,
    *,
    target: Hashable | None = None,
    kinds: Mapping[str, str] | None = None,
    target_scale: str | None = None,
    only: Collection[str] | None = None,
    seed: int = 0,
    config: Config = None,
) -> Scores:
    """Score `synthetic` against the rows it was made from; `only` names other metrics than `METRICS`."""
    settings = Settings.load(config, target=target, kinds=kinds, target_scale=target_scale)
    return score_tables(align(train, synthetic, holdout, settings), only, seed)


def score_tables(tables: Tables, only: Collection[str] | None = None, seed: int = 0) -> Scores:
    scores = run_scorers(SCORERS, tables, METRICS if only is None else only, seed)
    scores.skipped = {name: reason for name, reason in scores.skipped.items() if _applies(name, tables)}
    if scores.metrics.keys() & THRESHOLDS:
        scores.metrics |= _coverage(tables)
    return scores


def run_scorers(scorers: Mapping[str, str], subject: object, names: Collection[str], seed: int) -> Scores:
    if seed < 0:
        raise TabUniteError(f"the seed must not be negative, but is {seed}")
    scores = Scores()
    wanted = {scorers[check_name("metric", name, scorers)] for name in names}
    for scorer in sorted(wanted, key=list(scorers.values()).index):
        try:
            # A generator of its own keeps a score the same whichever others are asked for.
            resolve_name(scorer)(subject, scores, np.random.default_rng(seed))
        except NotScorableError as reason:
            scores.skipped |= {name: str(reason) for name in scorers if scorers[name] == scorer}
    return scores


def _coverage(tables: Tables) -> dict[str, float]:
    """How much there was to test, stored with the scores so that the gate needs nothing else."""
    counts = {"real_people": tables.train.headcount, "synthetic_rows": len(tables.synthetic)}
    counts["missing_columns"] = len(tables.missing)
    return {name: float(count) for name, count in counts.items() if count}


def _applies(name: str, tables: Tables) -> bool:
    return tables.target is None or REGISTRY[name].numeric_target in (None, tables.target.numeric)
