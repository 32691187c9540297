"""Whether a model's newest scores fell below its earlier ones by more than seeds differ."""

from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from tabunite.bench.cache.home import Home
from tabunite.bench.chain import Trial
from tabunite.bench.results import views
from tabunite.metrics.registry import REGISTRY

SPREADS = 3  # standard deviations between seeds; at one, every third rerun would be flagged by chance
_WATCHED = [name for name, metric in REGISTRY.items() if metric.watched]
_ENTRANT = "effort, policy, settings, sampler_steps, metric"

# The newest scores are those of the last append. The earlier ones are of the code and data just before it.
_QUERY = f"""
    WITH scores AS (
        SELECT *, concat(data_version, code_version) AS version,
            created_at = max(created_at) OVER (PARTITION BY split, {_ENTRANT}) AS is_newest
        FROM {{history}} WHERE dataset = $dataset AND model = $model AND list_contains($metrics, metric)
    ), seeds AS (
        SELECT split, {_ENTRANT}, is_newest, avg(value) AS value, max(created_at) AS created_at
        FROM (
            FROM scores
            QUALIFY version = arg_max(version, created_at) OVER (PARTITION BY split, {_ENTRANT}, is_newest)
        )
        GROUP BY split, {_ENTRANT}, is_newest, seed
    ), sides AS (
        SELECT split, {_ENTRANT}, is_newest, avg(value) AS mean, count(*) - 1 AS freedom,
            count(*) * var_pop(value) AS squares, max(created_at) AS created_at
        FROM seeds GROUP BY ALL
    ), changes AS (
        SELECT {_ENTRANT}, max(mean) FILTER (NOT is_newest) AS before, max(mean) FILTER (is_newest) AS after,
            sqrt(sum(squares) / sum(freedom)) AS spread, max(created_at) AS created_at
        FROM sides GROUP BY split, {_ENTRANT} HAVING max(freedom) FILTER (NOT is_newest) > 0
    )
    SELECT * EXCLUDE (created_at) FROM changes
    QUALIFY created_at = max(created_at) OVER (PARTITION BY {_ENTRANT}) ORDER BY ALL"""


@dataclass(frozen=True)
class Change:
    metric: str
    before: float
    after: float
    spread: float

    @property
    def is_drop(self) -> bool:
        loss = REGISTRY[self.metric].badness(self.after) - REGISTRY[self.metric].badness(self.before)
        return loss > SPREADS * self.spread + 1e-9  # a control's seeds agree but for rounding

    def __str__(self) -> str:
        return f"{self.metric} went from {self.before:.4g} to {self.after:.4g} (spread {self.spread:.2g})"


def compare_with_earlier(home: Home, trials: Sequence[Trial]) -> list[Change]:
    """For trials of one model on one data set. A score without two earlier seeds is left out."""
    described = [trial.describe() for trial in trials]
    wanted = {(row["effort"], row["policy"], row["settings"], row["sampler_steps"]) for row in described}
    parameters = {"dataset": trials[0].dataset.name, "model": trials[0].model, "metrics": _WATCHED}
    with duckdb.connect() as connection:
        query = _QUERY.replace("{history}", views.history_rows(home))
        rows = connection.execute(query, parameters).fetchall()
    return [Change(*row[4:]) for row in rows if row[:4] in wanted]
