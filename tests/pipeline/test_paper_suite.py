import subprocess
import sys
from dataclasses import replace

import pytest

from tabunite.bench import chain
from tabunite.bench.cache.store import Store
from tabunite.bench.papers.gathering import report_step
from tabunite.datasets import catalog

REPORTS = ["table_1", "table_9", "table_15", "figure_3", "figure_4"]
SUITE = f"""
effort = "quick"
policy = "paper"
paper_reports = {REPORTS}
metrics = ["auc", "shape_error", "trend_error", "dcr_share"]
datasets = [
    "adult", "beijing", "olympic", "formulas",
    {{ name = "adult-half", of = "adult", test_share = 0.5 }},
    {{ name = "adult-200", of = "adult", train_rows = 200 }},
]
[[models]]
name = "independent"
datasets = ["adult-200"]
[[models]]
name = "i2bflow"
datasets = ["adult-half", "beijing"]
metrics = ["dcr_share"]
settings = {{ steps = 3, sampler_steps = 2 }}
[[models]]
name = "i2bflow"
datasets = ["adult", "olympic", "formulas"]
metrics = ["shape_error", "trend_error"]
settings = {{ steps = 3 }}
sampler_steps = [2]
[[models]]
name = "dicflow"
datasets = ["adult"]
settings = {{ no_such_setting = 1 }}
"""


def test_the_reports_are_built_around_a_failure_and_drawn_once(project, monkeypatch):
    for name in ("adult", "beijing"):  # small stand-ins, which need no mirror
        monkeypatch.setitem(catalog.DATASETS, name, replace(catalog.DATASETS["breast-cancer"], name=name))
    project.suite_file.write_text(SUITE)
    assert not project.bench().success

    folder = project.home.folder("reports", "paper")
    assert {path.name for path in folder.iterdir() if path.stat().st_size} == {
        f"{name}.{suffix}" for name in REPORTS for suffix in ("parquet", "md", "tex", "png")
    }
    table_1 = "SELECT model, status, train_rows FROM table_1 WHERE status != 'not run' ORDER BY model"
    assert project.sql(table_1) == [("dicflow", "failed", None), ("independent", "ok", 200)]
    assert "| dicflow (no_such_setting=1) | failed (0.911 ± 0.002) |" in (folder / "table_1.md").read_text()

    board = project.sql("SELECT dataset, metric, mean FROM leaderboard WHERE model = 'i2bflow'")
    scores = {(dataset, metric): mean for dataset, metric, mean in board}
    assert project.sql("SELECT dataset, ours, published FROM table_15 WHERE status = 'ok'") == [
        ("adult", scores["adult-half", "dcr_share"], 0.5387)
    ]
    error = (scores["adult", "shape_error"] + scores["adult", "trend_error"]) / 2
    assert project.sql("SELECT evaluations, ours FROM figure_4") == [(2, pytest.approx(error))]
    times = dict(project.sql("SELECT metric, ours FROM table_9 WHERE device IS NOT NULL"))
    assert times["training_seconds"] == pytest.approx(3 * times["seconds_per_step"])
    assert times["training_cpu_seconds"] > 0
    assert project.sql("SELECT dataset, training_steps, ours < 0.5 FROM figure_3") == [
        ("olympic", None, True),
        ("formulas", 3, True),
    ]

    store = Store(project.home)
    trials = [trial for group in chain.trial_groups(project.suite()) for trial in group]
    assert all(store.find(report_step(store, name, trials)) for name in REPORTS)
    assert not store.find(report_step(store, "table_1", trials[:1]))


def test_checking_whether_a_report_is_fresh_needs_no_plotting_library():
    code = "import sys, assets.paper_reports; sys.exit('matplotlib' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
