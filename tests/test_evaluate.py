import json

import pandas as pd
import pytest

from tabunite import evaluate
from tabunite.cli.main import main
from tabunite.metrics.registry import METRICS
from tabunite.metrics.scoring import score
from tests.metrics.customers import customers, shuffled, with_identity

REAL, FRESH, HOLDOUT = (with_identity(customers(400, seed), seed) for seed in (1, 2, 3))


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    REAL.to_csv("real.csv", index=False)
    FRESH.to_parquet("fresh.parquet")
    HOLDOUT.to_csv("holdout.csv", index=False, sep=";")

    def run(command):
        return main(["evaluate", *command.split()]), *capsys.readouterr()

    return run


def test_scores_stand_between_their_yardsticks_and_are_the_pipelines():
    evaluation = evaluate(REAL, FRESH, holdout=HOLDOUT, target="churned")
    real, floor, copy = (evaluation.yardsticks[name].metrics for name in ("real", "shuffled", "copy"))
    assert evaluation.metrics == score(REAL, FRESH, HOLDOUT, target="churned").metrics
    assert evaluation.verdict[0].startswith("Passed:")
    assert real.keys() >= set(METRICS) - {"rmse", "matched_count_share"}
    assert real["c2st_xgboost"] > 0.85 > 0.35 > floor["c2st_xgboost"]
    assert real["auc"] > 0.75 > 0.65 > floor["auc"]
    assert real["membership_auc"] == pytest.approx(0.5, abs=0.08)
    assert copy["membership_auc"] == copy["dcr_share"] == copy["copied_share"] == 1
    assert copy["attribute_advantage"] > 0.3 > abs(real["attribute_advantage"])


def test_the_verdict_says_what_is_wrong_and_what_was_not_tested():
    headline, realism, untested = evaluate(REAL, with_identity(shuffled(FRESH), 9)).verdict
    assert "only partly tested" in headline
    assert "easily tells" in realism
    assert "spend" in realism
    assert "holdout" in untested


def test_json_is_repeatable_and_holds_no_real_value(run, tmp_path):
    command = "real.csv fresh.parquet --holdout holdout.csv --json --report report.html"
    (status, printed, _), again = run(command), run(command)
    result = json.loads(printed)
    assert (status, result["passed"], printed) == (0, True, again[1])
    assert result["metrics"] == pytest.approx(score(REAL, FRESH, HOLDOUT).metrics)
    assert result["skipped"]["auc"] == "no target column was named"
    assert "example.com" not in printed
    assert "<h1>May be shared" in (tmp_path / "report.html").read_text("utf-8")


def test_a_copy_exits_with_one(run):
    status, printed, _ = run("real.csv real.csv")
    assert status == 1
    assert "FAIL no_copying: rows copied whole 100.0%" in printed
    assert "Skipped Membership AUC: needs real holdout rows" in printed


def test_words_among_numbers_fail_until_the_threshold_allows_them(run):
    for name, frame in {"real.csv": REAL, "fresh.csv": FRESH}.items():
        frame.assign(spend=frame.spend.mask(frame.age > 70)).to_csv(name, index=False)
    broken = pd.read_csv("fresh.csv", dtype=str)
    broken.loc[:18, "spend"] = "lots"
    broken.to_csv("fresh.csv", index=False)
    status, printed, _ = run("real.csv fresh.csv")
    assert status == 1
    assert "Column spend: 19 of 400 cells not readable" in printed
    assert run("real.csv fresh.csv --threshold invalid_share=0.1")[0] == 0


def test_the_real_file_settles_how_the_others_are_read(run, tmp_path):
    rows = [f"{day:02}/03/2024,{code}" for day in range(1, 29) for code in ("NA", "01", "1")]
    (tmp_path / "real.csv").write_text("\n".join(["day,code", *rows]))
    (tmp_path / "short.csv").write_text("day,code\n02/03/2024,01\n05/03/2024,NA\n11/03/2024,1")
    result = json.loads(run("real.csv short.csv --json")[1])
    assert result["metrics"]["invalid_share"] == result["details"]["shape_error"]["code"] == 0


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("real.csv absent.csv --report report.html", "no such file"),
        ("real.csv fresh.parquet --target nothing --report report.html", "unknown target"),
        ("real.csv fresh.parquet --threshold shape=1", "unknown threshold"),
        ("real.csv fresh.parquet --report real.csv", "would replace the input"),
        ("real.csv fresh.parquet --report absent/report.html", "a folder that exists"),
    ],
)
def test_bad_input_gets_one_line_and_no_file(run, tmp_path, command, message):
    status, printed, errors = run(command)
    assert (status, printed, errors.count("\n")) == (2, "", 1)
    assert message in errors
    assert len(list(tmp_path.iterdir())) == 3
