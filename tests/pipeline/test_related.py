"""Related tables in the pipeline: a folder, a database's URL, and the shipped sets."""

import pandas as pd
import pytest

from assets.common import _CODE
from pipelines import bench
from tabunite import TabUniteError, write_tables
from tabunite.bench import chain
from tabunite.bench.cache.store import Store
from tabunite.bench.launching import SUITES
from tabunite.bench.results.history import read_scores
from tabunite.bench.results.leaderboard import boards
from tabunite.bench.status import standings
from tabunite.bench.suite import load_suite
from tabunite.datasets.related import clinic
from tabunite.schema.keys.finding import find_keys
from tabunite.settings import Settings
from tests import postgres
from tests.pipeline.conftest import Project

SUITE = """
effort = "quick"
metrics = ["c2st_aggregates", "orphan_share", "copied_families", "person_membership_auc"]
models = ["real", "i2bflow", { name = "tabunite", settings = { steps = 20 } }]

[[datasets]]
name = "care"
path = "care"
tables.visits.order = "day"
"""


def computed(project, run_id):
    query = f"SELECT stage, model FROM runs WHERE run_id = '{run_id}' AND NOT cached"
    return {" ".join(filter(None, row)) for row in project.sql(query)}


def test_a_folder_goes_to_the_leaderboard_and_only_what_changed_is_recomputed(tmp_path):
    project = Project(tmp_path)
    write_tables(clinic(tmp_path, {}, people=150), tmp_path / "care/*.csv")
    project.suite_file.write_text(SUITE)
    outcome = project.bench()
    assert outcome.success, bench._failures(outcome)
    [board] = boards(project.home, ["care"])
    assert [(row["rank"], row["model"].split()[0]) for row in board.rows] == [("1", "tabunite"), ("", "real")]
    assert "no_copying" in board.rows[1]["gate"] and "fails" not in board.rows[0]["gate"]
    assert project.suite().left_out()[0].endswith("i2bflow")
    shared = "SELECT count(*) FROM care_train_visits JOIN care_test_visits USING (patient_id)"
    orphans = "SELECT count(*) FROM care_tabunite_visits ANTI JOIN care_tabunite_patients USING (patient_id)"
    assert project.sql(shared) == project.sql(orphans) == [(0,)]

    def rerun():
        store = Store(project.home, code=_CODE)
        for [trial] in chain.trial_groups(project.suite()):
            store.get(chain.metrics(trial))
        return computed(project, store.run_id)

    assert rerun() == set()
    (tmp_path / "care/README.md").write_text("no table")
    assert rerun() == {"raw"}
    [(visit, fee)] = project.sql("SELECT visit_id, fee FROM care_test_visits LIMIT 1")
    line = (tmp_path / "care/visits.csv").read_text().splitlines()[visit]
    project.edit("care/visits.csv", line, f"{line.rpartition(',')[0]},{fee + 1:.2f}")
    assert rerun() == {"raw", "split", "metrics real", "metrics tabunite"}


def test_one_table_of_histories_gets_people_who_recur_and_the_scores_of_histories(tmp_path):
    project, frames = Project(tmp_path), clinic(tmp_path, {}, people=100)
    rows = frames["visits"].merge(frames["patients"])[["patient_id", "smoker", "day"]]
    rows.to_csv(tmp_path / "care.csv", index=False)
    project.suite_file.write_text(SUITE.replace('path = "care"\ntables.visits.', 'path = "care.csv"\n'))
    [[trial]] = chain.trial_groups(project.suite(models=["tabunite"]))
    store = Store(project.home, code=_CODE)
    made = pd.read_parquet(store.get(chain.sample(trial)).folder / "sample.parquet").groupby("patient_id")
    assert made.size().mean() > 2 and made.smoker.nunique().max() == 1
    assert "c2st_aggregates" in read_scores(store.get(chain.metrics(trial)))


def test_a_server_is_read_once_a_run_and_its_password_is_stored_nowhere(tmp_path):
    project, frames = Project(tmp_path), clinic(tmp_path, {}, people=60)
    with postgres.started() as server:
        write_tables(frames, url := server.new(), find_keys(frames, Settings()))
        entries = (
            f'{{ name = "all", path = "{url}" }}, {{ name = "one", path = "{url}", sheet = "patients" }}'
        )
        project.suite_file.write_text(f'models = "real"\nmetrics = "shape_error"\ndatasets = [{entries}]')

        def rerun(run_id):
            store = Store(project.home, run_id, _CODE)
            for entry in project.suite().datasets:
                store.get(chain.split(entry.dataset()))
            return computed(project, run_id)

        assert rerun("first") == {"raw", "split"}
        assert rerun("second") == set()
        server.run(url, "UPDATE visits SET fee = 1")
        assert rerun("second") == set()  # as another process of the same run
        assert rerun("third") == {"raw", "split"}
    assert (
        standings(Store(project.home, code=_CODE), project.suite())[0].state == "fresh"
    )  # with no need of the server
    assert "cannot read postgresql://owner@127.0.0.1" in bench._failures(project.bench())
    assert not [
        path for path in project.home.root.rglob("*") if path.is_file() and b"s3cr" in path.read_bytes()
    ]


def test_a_suite_says_which_models_cannot_learn_many_tables():
    with pytest.raises(TabUniteError, match=r"clinic has many tables.*ctgan"):
        load_suite(None, SUITES, {"datasets": ["clinic"], "models": ["ctgan"]})


def test_the_shipped_sets_come_from_a_mirror_with_their_credit_and_valid_settings():
    for entry in load_suite("related", SUITES).datasets:
        dataset = entry.dataset()
        assert dataset.is_related and dataset.credit and dataset.source.url is None
        assert Settings.load(dataset.settings).person
