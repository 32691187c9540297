"""The model `private` in the pipeline's steps, and its plot."""

import pandas as pd
import pytest

from tabunite.bench import chain
from tabunite.bench.cache.home import Home
from tabunite.bench.cache.store import Store
from tabunite.bench.papers.gathering import report_step
from tabunite.bench.suite import Suite
from tabunite.errors import TabUniteError
from tabunite.metrics.scoring import score
from tests.private.auditing import TINY


def test_a_suite_sweeps_epsilon_and_plots_the_error(tmp_path, members):
    members.to_csv(tmp_path / "members.csv", index=False)
    models = [{"name": "private", "settings": TINY | {"epsilon": each}} for each in (30, 100)]
    table = {"name": "members", "path": str(tmp_path / "members.csv")}
    suite = Suite.parse({"datasets": [table], "models": models, "metrics": ["triple_error"]})
    store, (trials,) = Store(Home.open(tmp_path / "home")), chain.trial_groups(suite)
    for trial in trials:
        assert "encoded" not in {step.stage for step in chain.metrics(trial).lineage()}
        store.get(chain.metrics(trial))
    folder = store.get(report_step(store, "epsilon_curve", trials)).folder
    assert pd.read_parquet(folder / "epsilon_curve.parquet")["ours"].between(1, 99).tolist() == [True, True]
    assert (folder / "epsilon_curve.png").stat().st_size > 10_000
    with pytest.raises(TabUniteError, match="needs a budget"):
        Suite.parse({"datasets": [table], "models": ["private"]})


def test_triples_show_what_pairs_cannot():
    real = pd.DataFrame([(a, b, "xy"[a != b]) for a in "pq" for b in "pq"] * 50, columns=list("abc"))
    flipped = real.assign(c=real["c"].map({"x": "y", "y": "x"}))
    found = score(real, flipped, only=["triple_error"]).metrics
    assert (found["pair_error"], found["triple_error"]) == pytest.approx((0, 100), abs=1e-9)
