from collections.abc import Iterable

import dagster as dg

from assets.common import Bench
from assets.metadata import table
from tabunite.bench.cache.fingerprints import fingerprint
from tabunite.bench.results import database
from tabunite.bench.results.leaderboard import boards
from tabunite.bench.suite import Suite


def leaderboard_asset(suite: Suite, metrics: Iterable[dg.AssetsDefinition]) -> dg.AssetsDefinition:
    @dg.asset(group_name="results", deps=metrics, kinds={"duckdb"})
    def leaderboard(bench: Bench) -> dg.MaterializeResult:
        """Mean, spread and rank of every score, and the views of results.duckdb."""
        home = bench.store.home
        bench.store.flush()  # a hit may be what shows that a failed model is well again
        found = boards(home, [entry.name for entry in suite.datasets])
        views = "up to date" if database.refresh(home) else "left as they were: the file cannot be opened"
        return dg.MaterializeResult(
            metadata={board.title: table(board.rows) for board in found}
            | {"database": dg.MetadataValue.path(home.database), "views": views},
            data_version=dg.DataVersion(fingerprint([board.rows for board in found])),
        )

    return leaderboard
