import json
import subprocess
import sys

import pytest

from tabunite.bench.cache import ledgers
from tabunite.bench.results import views
from tabunite.cli.main import main


@pytest.fixture
def sql(home, capsys):
    def run(query):
        status = main(["sql", "--json", query])
        out, err = capsys.readouterr()
        return [tuple(row.values()) for row in json.loads(out)] if status == 0 else err

    return run


def enter(home, model, metrics, **columns):
    trial = {"dataset": "d", "split": "90/10", "model": model, "seed": 0, "sample": 0, "is_control": False}
    trial |= {"code_version": "c1", "data_version": "d1", "failed_checks": []} | columns
    ledgers.append(home, "history", [trial | {"metric": name, "value": x} for name, x in metrics.items()])


def test_an_empty_store_answers(sql):
    assert sql("SHOW TABLES") == [(name,) for name in sorted(views.CORE)]
    assert sql("FROM leaderboard") == sql("FROM runs") == sql("FROM samples") == []


def test_mean_spread_and_rank(home, sql):
    for sample, value in enumerate([1.0, 2.0, 3.0]):
        enter(home, "a", {"shape_error": value, "auc": 0.75, "membership_auc": 0.25}, sample=sample)
    enter(home, "b", {"shape_error": 4.0, "auc": 0.875, "membership_auc": 0.625})
    enter(home, "real", {"shape_error": 0.0}, is_control=True)
    assert sql("SELECT metric, model, mean, spread, rank, samples FROM leaderboard") == [
        ("auc", "b", 0.875, None, 1, 1),
        ("auc", "a", 0.75, 0.0, 2, 3),
        ("membership_auc", "b", 0.625, None, 1, 1),
        ("membership_auc", "a", 0.25, 0.0, 2, 3),
        ("shape_error", "a", 2.0, 1.0, 1, 3),
        ("shape_error", "b", 4.0, None, 2, 1),
        ("shape_error", "real", 0.0, None, None, 1),
    ]


def test_dcr_ranks_by_distance_from_its_ideal(home, sql):
    for model, share in {"far": 0.5, "near": 0.88, "copy": 1.0}.items():
        enter(home, model, {"dcr_share": share, "dcr_share_ideal": 0.9})
    assert sql("SELECT model FROM leaderboard WHERE rank NOT NULL") == [("near",), ("copy",), ("far",)]


def test_a_beta_recall_that_means_copying_is_not_the_best(home, sql):
    for model, recall in {"copy": 1.0, "narrow": 0.25, "fresh": 0.48}.items():
        enter(home, model, {"beta_recall": recall})
    assert sql("SELECT model, rank FROM leaderboard") == [("fresh", 1), ("narrow", 2), ("copy", 3)]


def test_scores_of_other_code_or_data_are_kept_but_not_mixed_in(home, sql):
    enter(home, "a", {"auc": 0.5})
    enter(home, "a", {"auc": 0.5}, sample=1)
    enter(home, "a", {"auc": 0.75}, code_version="c2")
    assert sql("SELECT model, mean, samples FROM leaderboard") == [("a", 0.75, 1)]
    enter(home, "b", {"auc": 0.625}, data_version="d2")
    assert sql("SELECT model, rank FROM leaderboard") == [("b", 1)]
    assert sql("SELECT (SELECT count(*) FROM history), (SELECT count(*) FROM metrics)") == [(4, 3)]


def test_a_damaged_score_file_does_not_take_the_others_with_it(home, sql):
    enter(home, "a", {"auc": 0.5})
    (damaged,) = home.folder("history").iterdir()
    enter(home, "b", {"auc": 0.5})
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert sql("SELECT model FROM history") == [("b",)]


def test_a_users_tables_stay_and_our_views_come_back(home, sql):
    enter(home, "a", {"auc": 0.5})
    sql("CREATE TABLE notes AS SELECT 'kept'; DROP VIEW history")
    sql("CREATE OR REPLACE VIEW leaderboard AS SELECT 1")
    sql("DROP VIEW metrics; CREATE TABLE metrics AS SELECT 'mine'")
    assert "Binder Error" in sql("DELETE FROM history")
    assert sql("FROM notes, metrics") == [("kept", "mine")]
    assert sql("SELECT value, mean FROM history, leaderboard") == [(0.5, 0.5)]


def test_a_moved_store_still_answers(home, sql, tmp_path, monkeypatch):
    enter(home, "a", {"auc": 0.5})
    sql("CREATE TABLE notes AS SELECT 'kept'")
    monkeypatch.setenv("TABUNITE_HOME", str(home.root.rename(tmp_path / "moved")))
    assert sql("SELECT notes.*, model FROM notes, history") == [("kept", "a")]


def test_a_locked_database_can_be_read_but_not_silently_written(home, sql):
    enter(home, "a", {"auc": 0.5})
    holder = "import sys, duckdb; held = duckdb.connect(sys.argv[1]); print(flush=True); sys.stdin.read()"
    command = [sys.executable, "-c", holder, home.database]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert sql("SELECT model FROM leaderboard") == [("a",)]
        assert "nothing was changed" in sql("CREATE TABLE lost AS SELECT 1")


@pytest.mark.parametrize("query", ["SELEC 1", "FROM nowhere", "SELECT nothing FROM runs", "SELECT 'a'::INT"])
def test_a_bad_query_gets_one_line(sql, query):
    assert sql(query).count("\n") == 1


def test_json_holds_every_type(sql):
    assert sql("SELECT 1.5::DECIMAL(2, 1), 'nan'::DOUBLE, DATE '2020-01-02', [1]") == [
        (1.5, None, "2020-01-02", [1])
    ]


def test_published_figures_are_in_our_units(sql):
    figures = {
        "source = 'TabUnite' AND source_table = 'Table 1' AND dataset = 'adult' AND model = 'real'": 0.927,
        "source_table = 'Table 12' AND dataset = 'magic' AND model = 'dicflow'": 0.9927,
        "dataset = 'census-synthetic' AND model = 'i2bflow' AND metric = 'shape_error'": 13.59,
        "source = 'VSA+GAN' AND model = 'vsa-ctgan' AND metric = 'c2st_logistic'": 0.681714,
        "dataset = 'adult' AND model = 'tabpc' AND metric = 'c2st_xgboost'": 0.855,
    }
    for condition, value in figures.items():
        assert sql(f"SELECT value FROM published WHERE {condition}") == [(value,)]
