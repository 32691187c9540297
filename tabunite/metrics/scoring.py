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
    if seed < 0:
        raise TabUniteError(f"the seed must not be negative, but is {seed}")
    for name in only or ():
        check_name("metric", name, SCORERS)
    scores = Scores()
    wanted = {SCORERS[name] for name in (METRICS if only is None else only)}
    for scorer in sorted(wanted, key=list(SCORERS.values()).index):
        try:
            # A generator of its own keeps a score the same whichever others are asked for.
            resolve_name(scorer)(tables, scores, np.random.default_rng(seed))
        except NotScorableError as reason:
            names = (name for name in SCORERS if SCORERS[name] == scorer)
            scores.skipped |= {name: str(reason) for name in names if _applies(name, tables)}
    if scores.metrics.keys() & THRESHOLDS:
        scores.metrics |= _coverage(tables)
    return scores


def _coverage(tables: Tables) -> dict[str, float]:
    """How much there was to test, stored with the scores so that the gate needs nothing else."""
    counts = {"real_people": tables.train.headcount, "synthetic_rows": len(tables.synthetic)}
    counts["missing_columns"] = len(tables.missing)
    return {name: float(count) for name, count in counts.items() if count}


def _applies(name: str, tables: Tables) -> bool:
    return tables.target is None or REGISTRY[name].numeric_target in (None, tables.target.numeric)
