"""The scores of related tables, for the pipeline, the benchmarks and `evaluate` alike."""

from collections.abc import Collection

from tabunite.metrics.registry import RELATED_SCORERS
from tabunite.metrics.related.database import Database
from tabunite.metrics.results import Scores
from tabunite.metrics.scoring import run_scorers


def score_across(database: Database, only: Collection[str] | None = None, seed: int = 0) -> Scores:
    """What no table shows alone."""
    return run_scorers(RELATED_SCORERS, database, RELATED_SCORERS if only is None else only, seed)
