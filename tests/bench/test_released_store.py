"""Stores that released versions wrote for `independent`: 0.1.0's on `breast-cancer`, less its larger cached
files, and 0.2.0's on a made-up file.
"""

import shutil
from pathlib import Path

import pandas as pd

from tabunite import read_table
from tabunite.bench.cache.artifacts import read_artifact
from tabunite.bench.cache.home import Home
from tabunite.bench.cache.store import Store
from tabunite.bench.garbage import find_garbage
from tabunite.bench.launching import SUITES, dagster_home
from tabunite.bench.results import database
from tabunite.bench.status import standings
from tabunite.bench.suite import load_suite
from tabunite.bundle import Bundle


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


def test_every_step_of_a_whole_store_opens(tmp_path):
    home = Home.open(shutil.copytree(Path(__file__).parents[1] / "released/store-0.2.0", tmp_path / "home"))
    assert [read_artifact(folder).faults() for folder in home.root.glob("cache/*/*")] == [[]] * 6
    assert [Bundle.load(path).version for path in home.root.rglob("*.safetensors")] == [1] * 4
    assert find_garbage(home) == []
    with database.in_memory(home) as connection:
        [(path,)] = connection.sql("SELECT path FROM samples").fetchall()
        assert connection.sql("SELECT mean FROM leaderboard WHERE metric = 'shape_error'").fetchall() == [
            (0,)
        ]
    [train] = home.root.rglob("train.parquet")
    assert sorted(read_table(path)["net"]) == sorted(pd.read_parquet(train)["net"])
