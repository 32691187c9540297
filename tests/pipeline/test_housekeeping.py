import json
from pathlib import Path

import duckdb
import pytest

from tabunite.bench.cache.home import IN_USE
from tabunite.cli.main import main


@pytest.fixture
def run(project, capsys, monkeypatch):
    monkeypatch.chdir(project.folder)
    for variable in ("TABUNITE_SUITE", "TABUNITE_SUITE_FLAGS", "TABUNITE_JOBS"):
        monkeypatch.setenv(variable, "")  # the commands set these, and this puts them back
    monkeypatch.setenv("TABUNITE_SUITE_FLAGS", "{}")

    def run(*arguments):
        capsys.readouterr()
        status = main(arguments)
        return status, *capsys.readouterr()

    return run


def not_fresh(run):
    rows = json.loads(run("status", "--suite", "suite.toml", "--json")[1])
    return {
        (row["stage"], row.get("model")): (row["state"], row["why"])
        for row in rows
        if row["state"] != "fresh"
    }


def files(project):
    return {path for path in (project.home.root / "cache").rglob("*") if path.is_file()}


def test_status_names_each_cause_and_computes_nothing(project, run):
    assert not_fresh(run) == {}
    before = files(project), project.sql("SELECT count(*) FROM runs")
    project.edit("suite.toml", "steps = 20", "steps = 21")
    assert not_fresh(run) == {
        ("checkpoint", "i2bflow"): ("stale", "setting changed: settings"),
        ("samples", "i2bflow"): ("waiting", "after checkpoint"),
        ("metrics", "i2bflow"): ("waiting", "after samples"),
    }
    project.edit("suite.toml", '"independent", ', '"independent", "dicflow", ')
    assert not_fresh(run)["encoded", None] == ("missing", "not computed yet")
    [(sample,)] = project.sql("SELECT path FROM samples WHERE model = 'real'")
    Path(sample).write_bytes(b"cut")
    assert not_fresh(run)["samples", "real"] == ("stale", "deleted or damaged")
    project.edit("shop.csv", "yes\n", "no\n")
    assert not_fresh(run)["raw", None] == ("stale", "input changed: table")
    assert (files(project), project.sql("SELECT count(*) FROM runs")) == before


def test_status_gives_the_cause_of_a_failure(project, run):
    project.edit("suite.toml", "steps = 20", "stepz = 20")
    project.bench(models=["i2bflow"])
    state, why = not_fresh(run)["checkpoint", "i2bflow"]
    assert state == "failed" and "unknown setting 'stepz'" in why


def test_gc_shows_first_then_frees_only_what_was_replaced(project, run):
    [(old_sample,)] = project.sql("SELECT path FROM samples WHERE model = 'independent'")
    run("sql", f"CREATE TABLE mine AS SELECT 42 AS answer; CREATE VIEW kept AS FROM '{old_sample}'")
    project.edit("shop.csv", "yes\n", "no\n")
    project.edit("suite.toml", "models = ", "metrics = 'shape_error'\nmodels = ")
    project.bench()
    leftover = project.home.folder("cache", "checkpoint", "0" * 32 + ".partial")
    before, scores = files(project), project.sql("FROM history ORDER BY ALL")
    _, listing, message = run("gc")
    assert "nothing was removed" in message and files(project) == before
    assert run("gc", "--yes")[1] == listing
    stages = {path.parts[-3] for path in before - files(project)}
    assert stages == {"split", "encoded", "checkpoint", "samples"} and not leftover.exists()
    assert project.sql("FROM history ORDER BY ALL") == scores
    assert json.loads(run("sql", "--json", "SELECT answer, count(*) AS n FROM mine, kept GROUP BY 1")[1]) == [
        {"answer": 42, "n": 360}
    ]
    assert not_fresh(run) == {}
    assert "nothing to free" in run("gc")[2]


def test_gc_waits_for_runs_and_for_the_database(project, run):
    with project.home.sharing(IN_USE):
        assert "a run is using the store" in run("gc", "--yes")[2]
    with duckdb.connect(project.home.database):
        assert "close it" in run("gc", "--yes")[2]


def test_a_costly_suite_says_so_and_waits_for_a_yes(project, run):
    project.edit("suite.toml", "models = ", "confirm = true\nseeds = [0, 1]\nmodels = ")
    status, _, message = run("bench", "--suite", "suite.toml")
    assert status == 2
    assert (
        "3 trainings, 3 samples and 3 scorings; 13 of 22 steps are cached" in message and "--yes" in message
    )


def test_a_drop_beyond_the_seeds_spread_is_flagged_and_a_fresh_seed_is_not(project):
    def verdict(**flags):
        checks = project.bench(**flags).get_asset_check_evaluations()
        (check,) = [each for each in checks if each.check_name == "no_drop"]
        return check.passed, check.metadata["detail"].value

    project.edit("suite.toml", "models = ", "metrics = 'shape_error'\nmodels = ['independent']\n#")
    assert verdict(seeds=[0, 1, 2, 3])[1].startswith("not judged")
    passed, detail = verdict(seeds=[0, 1, 2, 3, 4])
    assert passed and "shape_error went from" in detail
    project.edit("suite.toml", "['independent']", "[{ name = 'mine', generator = 'mine.py:Mine' }]")
    (project.folder / "mine.py").write_text(
        "class Mine:\n"
        "    def fit(self, table): self.table = table\n"
        "    def sample(self, rows): return self.table.sample(rows, replace=True)\n"
    )
    verdict(seeds=[0, 1, 2], policy="paper")
    project.edit("mine.py", "replace=True)", "replace=True).assign(visits=0)")
    passed, detail = verdict(seeds=[0], policy="paper")
    assert not passed and "shape_error went from" in detail
