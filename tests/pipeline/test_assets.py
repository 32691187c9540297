import shutil
import signal
from dataclasses import replace
from pathlib import Path

import dagster as dg
import pandas as pd
import pytest

from assets import common
from benchmarks.census import write_stand_in
from pipelines import bench
from pipelines.graph import build_definitions
from tabunite.bench import chain
from tabunite.bench.cache.fingerprints import Code
from tabunite.bench.launching import PROJECT, SUITES
from tabunite.bench.suite import load_suite
from tabunite.bundle import Bundle
from tabunite.datasets import catalog
from tabunite.datasets.sources import Publication
from tabunite.hashing import file_sha256


def metadata(outcome):
    made = (event.materialization for event in outcome.get_asset_materialization_events())
    return {each.asset_key.path[-1]: {k: v.value for k, v in each.metadata.items()} for each in made}


def computed(outcome):
    assert outcome.success, bench._failures(outcome)
    return {name for name, shown in metadata(outcome).items() if shown.get("status") == "computed"}


def from_training(model):
    return {f"{stage}_{model}" for stage in ("checkpoint", "samples", "metrics")}


@pytest.mark.parametrize("name", [path.stem for path in SUITES.glob("*.toml")])
def test_every_shipped_suite_loads(name):
    dg.Definitions.validate_loadable(build_definitions(load_suite(name, SUITES)))


def test_a_users_file_gets_every_model_and_score(first_run):
    project, outcome = first_run
    shared = {"raw", "split", "encoded_plain_paper", "encoded_bits_safe"}
    assert computed(outcome) == shared.union(*map(from_training, ["real", "independent", "i2bflow"]))
    for model in ("real", "independent", "i2bflow"):
        scores = dict(project.sql(f"SELECT metric, value FROM metrics WHERE model = '{model}'"))
        assert scores.keys() >= {"auc", "shape_error", "trend_error", "alpha_precision", "beta_recall"}
        assert scores.keys() >= {"c2st_logistic", "c2st_xgboost", "dcr_share", "membership_auc"}
        assert metadata(outcome)[f"metrics_{model}"]["auc"] == scores["auc"]
    auc = dict(project.sql("SELECT model, mean FROM leaderboard WHERE metric = 'auc'"))
    assert auc["real"] > 0.85 > auc["independent"]
    assert project.sql("SELECT count(*) FROM shop_i2bflow") == [(360,)]
    assert project.sql("FROM shop_i2bflow JOIN shop_train USING (email)") == []


def test_the_ui_shows_counts_and_curves_but_no_private_row(first_run):
    project, outcome = first_run
    shown = metadata(outcome)
    assert (shown["split"]["dagster/row_count"], shown["split"]["test_rows"]) == (360, 40)
    assert "image/svg" in shown["checkpoint_i2bflow"]["loss_curve"]
    assert not any("preview" in each for each in shown.values())
    logs = [path.read_bytes() for path in project.home.folder("dagster").rglob("*") if path.is_file()]
    assert any(b"churn" in log for log in logs)
    assert not any(b"private.person" in log for log in logs)
    assert not (project.home.root / "dagster/storage").exists()  # where Dagster would pickle outputs


def test_the_gate_fails_a_copy_without_stopping_the_leaderboard(first_run):
    _, outcome = first_run
    passed = {(c.asset_key.path[-1], c.check_name): c.passed for c in outcome.get_asset_check_evaluations()}
    assert len(passed) == 12
    assert [passed["metrics_real", name] for name in ("valid_values", "no_copying", "no_leak")] == [1, 0, 0]
    assert all(passed["metrics_i2bflow", name] for name in ("valid_values", "no_copying", "no_leak"))
    assert "leaderboard" in metadata(outcome)


def test_a_changed_setting_retrains_only_its_model_and_undoing_it_nothing(project):
    project.edit("suite.toml", "steps = 20", "steps = 21")
    assert computed(project.bench()) == from_training("i2bflow")
    project.edit("suite.toml", "steps = 21 }, sampler_steps = 2", "steps = 20 }, sampler_steps = 3")
    assert computed(project.bench(models=["i2bflow"])) == {"samples_i2bflow", "metrics_i2bflow"}


def test_changed_data_recomputes_what_reads_it_and_old_scores_return_with_old_data(project):
    scores = "SELECT metric, mean FROM leaderboard WHERE model = 'real' ORDER BY metric"
    before, rows = project.sql(scores), (project.folder / "shop.csv").read_text()
    (project.folder / "shop.csv").write_text(rows.replace(";yes", ";no", 60))
    everything = {"raw", "split", "encoded_plain_paper"} | from_training("real")
    assert computed(project.bench(models=["real"])) == everything
    assert project.sql(scores) != before
    (project.folder / "shop.csv").write_text(rows)
    assert computed(project.bench(models=["real"])) == set()
    assert project.sql(scores) == before
    assert project.sql("SELECT count(*) FROM history WHERE model = 'real' AND metric = 'auc'") == [(3,)]


def test_test_rows_reach_only_the_scores(project):
    ((email,),) = project.sql("SELECT min(email) FROM shop_test")
    project.edit("shop.csv", email, "another.person@example.org")
    assert computed(project.bench(models=["real"])) == {"raw", "split", "metrics_real"}


def test_lost_and_truncated_files_are_rebuilt_to_the_same_bytes(project):
    before = project.sql("SELECT model, metric, value FROM metrics ORDER BY ALL")
    shown = metadata(project.bench())
    Path(shown["encoded_bits_safe"]["path"], "arrays.safetensors").unlink()
    Path(shown["checkpoint_i2bflow"]["path"], "generator.safetensors").write_bytes(b"\0" * 8)
    Path(shown["samples_real"]["path"], "sample.parquet").write_bytes(b"PAR1")
    assert project.sql("SELECT count(*) FROM shop_train") == [(360,)]
    max(project.home.folder("history").iterdir()).write_bytes(b"PAR1")
    assert computed(project.bench()) == {"encoded_bits_safe", "checkpoint_i2bflow", "samples_real"}
    assert project.sql("SELECT model, metric, value FROM metrics ORDER BY ALL") == before


@pytest.fixture
def edit_code(tmp_path):
    package = shutil.copytree(PROJECT / "tabunite", tmp_path / "tabunite")

    def edit(file):
        with (package / file).open("a") as source:
            source.write("\nEDITED = True\n")
        return Code(package)

    return edit


def test_an_edited_model_is_retrained_alone_on_the_same_tensors(project, edit_code, monkeypatch):
    monkeypatch.setattr(common, "_CODE", edit_code("models/paper/mlp.py"))
    # The edit changes no weight, so the sample has the same bytes and needs no new scores.
    assert computed(project.bench()) == {"checkpoint_i2bflow", "samples_i2bflow"}


@pytest.mark.parametrize(
    ("file", "stale"),
    [
        ("metrics/utility/boosting.py", {"metrics", "report"}),
        ("metrics/privacy/attacks.py", {"metrics", "report"}),
        ("metrics/neighbours.py", {"metrics", "report"}),
        ("metrics/registry.py", {"metrics", "report"}),
        ("report/html.py", {"report"}),
        ("models/paper/flow.py", {"checkpoint", "samples"}),
        ("encoding/quantile.py", {"encoded", "checkpoint", "samples"}),
        ("models/controls.py", set()),
        ("models/registry.py", set()),
        ("datasets/catalog.py", set()),
        ("__init__.py", set()),
        ("cli/main.py", set()),
    ],
)
def test_which_stages_an_edit_makes_stale(first_run, edit_code, file, stale):
    suite = first_run[0].suite()
    (trial,) = chain.trials(suite, suite.datasets[0].dataset(), "i2bflow")
    steps, edited = [chain.metrics(trial), *chain.report(trial).lineage()], edit_code(file)
    changed = {s.stage for s in steps if edited.fingerprint(s.modules) != common._CODE.fingerprint(s.modules)}
    assert changed == stale


def test_run_config_adds_seeds_and_a_report_builds_what_it_lacks(project):
    job = build_definitions(project.suite(models=["independent"], report=True)).resolve_job_def("bench")
    selection = [dg.AssetKey(["shop", f"{stage}_independent"]) for stage in ("metrics", "report")]
    config = {"resources": {"bench": {"config": {"seeds": [0, 1]}}}}
    outcome = job.execute_in_process(config, asset_selection=selection)
    query = (
        "SELECT samples, spread > 0 FROM leaderboard WHERE model = 'independent' AND metric = 'trend_error'"
    )
    assert project.sql(query) == [(2, True)]
    page = Path(metadata(outcome)["report_independent"]["report"]).read_text()
    assert "churn" in page
    assert "private.person" not in page


def test_a_holdout_file_is_the_test_split_and_a_wrong_target_stops_there(project):
    table = pd.read_csv(project.folder / "shop.csv", sep=";", decimal=",")
    table.iloc[:7, ::-1].to_parquet(project.folder / "later.parquet")
    project.edit("suite.toml", 'target = "churn"', 'target = "chrn"\nholdout = "later.parquet"')
    assert "shop/split failed: unknown target column 'chrn'; choose from: churn" in bench._failures(
        project.bench()
    )
    project.edit("suite.toml", "chrn", "churn")
    job = build_definitions(project.suite()).resolve_job_def("bench")
    shown = metadata(job.execute_in_process(asset_selection=[dg.AssetKey(["shop", "split"])]))["split"]
    assert (shown["split"], shown["train_rows"], shown["test_rows"]) == ("given", 400, 7)


def test_a_missing_file_is_named(project):
    (project.folder / "shop.csv").unlink()
    assert bench._failures(project.bench()).startswith(f"shop/raw failed: {project.folder}/shop.csv: no such")


def test_ctrl_c_ends_the_run_and_leaves_no_half_step(project, monkeypatch):
    monkeypatch.setattr(Bundle, "save", lambda *_: signal.raise_signal(signal.SIGINT))
    with pytest.raises(KeyboardInterrupt):
        project.bench(models=["real", "independent"], seeds=[1])
    assert not list(project.home.root.rglob("*.partial"))
    assert project.sql("FROM runs WHERE seed = 1") == []


def test_census_synthetic_lies_between_its_raw_file_and_its_split(project, monkeypatch):
    file = project.home.folder("mirror", "census1990") / "USCensus1990.data.txt"
    write_stand_in(file, 100)
    source = Publication("census1990", {file.name: file_sha256(file)})
    monkeypatch.setenv("TABUNITE_MIRROR", str(file.parents[1]))
    stand_in = replace(catalog.DATASETS["census-synthetic"], source=source)
    monkeypatch.setitem(catalog.DATASETS, "census-synthetic", stand_in)
    job = build_definitions(load_suite("census", SUITES)).resolve_job_def("bench")
    order = ["raw", "census_synthetic", "split"]
    shown = metadata(
        job.execute_in_process(asset_selection=[dg.AssetKey(["census_synthetic", x]) for x in order])
    )
    assert list(shown) == order
    assert len(shown["census_synthetic"]["dagster/column_schema"].columns) == 81
    assert (shown["split"]["train_rows"], len(shown["split"]["preview"].records)) == (90, 5)
