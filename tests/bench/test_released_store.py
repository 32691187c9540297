"""A store that release 0.1.0 wrote for `independent` on `breast-cancer`, less its larger cached files."""

import shutil
from pathlib import Path

from tabunite.bench.cache.artifacts import read_artifact
from tabunite.bench.cache.home import Home
from tabunite.bench.cache.store import Store
from tabunite.bench.garbage import find_garbage
from tabunite.bench.launching import SUITES, dagster_home
from tabunite.bench.results import database
from tabunite.bench.status import standings
from tabunite.bench.suite import load_suite


def test_its_scores_and_results_open_and_are_kept(tmp_path):
    home = Home.open(
        shutil.copytree(Path(__file__).parents[1] / "released/store-format-1", tmp_path / "home")
    )
    with database.in_memory(home) as connection:
        query = "SELECT model, round(mean, 3), failure FROM leaderboard WHERE metric = 'auc'"
        assert connection.sql(query).fetchall() == [("independent", 0.587, None)]
    assert [read_artifact(folder).faults() for folder in home.root.glob("cache/*/*")] == [[], []]
    assert find_garbage(home) == []
    suite = load_suite(None, SUITES, {"datasets": ["breast-cancer"], "models": ["independent"]})
    assert standings(Store(home), suite)[0].why == "made by an earlier release"
    assert "max_concurrent_runs" in (dagster_home(home) / "dagster.yaml").read_text()
