import json

import numpy as np
import pandas as pd
import pytest

from tabunite.errors import TabUniteError
from tabunite.metrics import neighbours
from tabunite.metrics.fidelity import detection
from tabunite.metrics.registry import METRICS
from tabunite.metrics.scoring import score
from tests.metrics.customers import customers, shuffled, with_identity

REAL, FRESH, HOLDOUT = (customers(600, seed) for seed in (1, 2, 3))
QUICK = ["shape_error", "trend_error", "copied_share", "invalid_share", "dcr_share", "beta_recall"]


def test_shuffled_columns_fool_the_linear_detector_only():
    metrics = score(REAL, shuffled(REAL), only=["c2st_logistic", "c2st_xgboost", "shape_error"]).metrics
    assert metrics["shape_error"] == 0
    assert metrics["c2st_logistic"] > 0.95
    assert metrics["c2st_xgboost"] < 0.3


@pytest.mark.parametrize("detector", ["c2st_logistic", "c2st_xgboost"])
def test_detectors_name_the_column_that_gives_the_table_away(detector):
    scores = score(REAL, FRESH.assign(region="north"), only=[detector])
    assert next(iter(scores.details[detector])) == "region"


@pytest.mark.parametrize(
    ("target", "name", "sign"), [("churned", "auc", 1), ("plan", "auc", 1), ("spend", "rmse", -1)]
)
def test_utility_prefers_fresh_rows_to_shuffled_ones(target, name, sign):
    fresh, floor = (
        score(REAL, rows[:300], HOLDOUT, target=target, target_scale="log", only=[name]).metrics[name]
        for rows in (FRESH, shuffled(FRESH))
    )
    assert sign * (fresh - floor) > 0.08


@pytest.mark.parametrize(
    ("scale", "expected"),
    [("plain", 1e5 - 1), ("log", np.log(1e5)), ("log_clipped", np.log(2e4)), ("standard", (1e5 - 1) / 2)],
)
def test_target_scales(scale, expected):
    real = REAL[:40].assign(spend=[1.0, 5.0] * 20)
    tables = real, FRESH[:40].assign(spend=1.0), HOLDOUT[:40].assign(spend=1e5)
    rmse = score(*tables, target="spend", target_scale=scale, only=["rmse"]).metrics["rmse"]
    assert rmse == pytest.approx(expected, rel=1e-4)


def test_a_synthetic_table_of_one_class_predicts_nothing():
    assert score(REAL, FRESH.assign(churned="no"), HOLDOUT, target="churned", only=["auc"]).metrics == {
        "auc": 0.5
    }


def test_order_identifiers_and_other_scores_change_nothing():
    expected = score(REAL, FRESH, HOLDOUT, only=QUICK).metrics
    real, fresh, holdout = (with_identity(frame, seed) for seed, frame in enumerate((REAL, FRESH, HOLDOUT)))
    everything = score(real, fresh[fresh.columns[::-1]].drop(columns="email"), holdout).metrics
    assert expected == {name: everything[name] for name in expected}


def test_one_column_typed_two_ways_is_still_one_column():
    dates = pd.Timestamp("2021-01-13") + pd.to_timedelta(np.arange(600) % 90, "D")
    real = REAL.assign(floor=np.arange(600) % 4, member=REAL.age > 40, joined=dates)
    retyped = real.assign(
        age=real.age.astype(str),
        spend=real.spend.astype("float32"),
        plan=real.plan.astype("category"),
        floor=real.floor.astype(float),
        member=real.member.astype(str).str.upper(),
        joined=real.joined.dt.strftime("%d/%m/%Y"),
    )
    metrics = score(real, retyped, kinds={"floor": "category"}, only=["shape_error", "copied_share"]).metrics
    assert (metrics["shape_error"], metrics["copied_share"]) == (0, 1)


def test_long_codes_and_leading_zeros_stay_distinct():
    for labels in ([2**60, 2**60 + 1], ["01", "1"]):
        real, synthetic = (pd.DataFrame({"code": [label] * 9}) for label in labels)
        assert (
            score(real, synthetic, kinds={"code": "category"}, only=["shape_error"]).metrics["shape_error"]
            == 100
        )


def gappy(frame):
    return frame.assign(spend=frame.spend.mask(frame.age < 30), plan=frame.plan.mask(frame.age > 70))


def many_labels(frame):
    return frame.assign(region=(frame.spend * 100 % 5000).astype(str), plan=(frame.visits * 1000).astype(str))


AWKWARD = {
    "gaps": (gappy(REAL), gappy(FRESH), gappy(HOLDOUT)),
    "gaps on one side": (REAL, gappy(FRESH), HOLDOUT),
    "empty synthetic columns": (REAL, FRESH.assign(spend=np.nan, plan=None), HOLDOUT),
    "empty and constant": tuple(each.assign(none=np.nan, one=1, word="x") for each in (REAL, FRESH, HOLDOUT)),
    "one synthetic row repeated": (REAL, FRESH.loc[[0] * 50], HOLDOUT),
    "wild values": (REAL, FRESH.assign(spend=[np.inf, 1e300, -1e300] * 200, age="old"), HOLDOUT),
    "many labels": tuple(many_labels(each) for each in (REAL, FRESH, HOLDOUT)),
    "two rows": (REAL[:2], FRESH[:1], HOLDOUT[:1]),
    "one column": tuple(each[["churned"]] for each in (REAL, FRESH, HOLDOUT)),
    "no holdout": (REAL, FRESH, None),
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("tables", AWKWARD.values(), ids=AWKWARD)
def test_every_score_is_finite_or_skipped_with_a_reason(tables):
    kinds = {name: "category" for name in ("plan", "region", "churned") if name in tables[0]}
    scores = score(*tables, target="churned", kinds=kinds)
    json.dumps([scores.metrics, scores.details], allow_nan=False)
    assert all((name in scores.metrics) != bool(scores.skipped.get(name)) for name in set(METRICS) - {"rmse"})


def test_a_collapsed_column_is_charged_for_its_lost_correlations():
    pair = ["age", "spend"]
    metrics = score(REAL[pair], FRESH[pair].assign(spend=9.0), only=["trend_error"]).metrics
    assert metrics["trend_error"] == pytest.approx(50 * REAL.age.corr(REAL.spend))


def test_subsampling_is_stated_and_keeps_the_searched_table_whole(monkeypatch):
    monkeypatch.setattr(neighbours, "MAX_ASKING", 100)
    monkeypatch.setattr(detection, "DETECTION_CELLS", 1200)
    scores = score(REAL, REAL, HOLDOUT, only=["dcr_share", "c2st_logistic"])
    assert scores.metrics["dcr_share"] == 1
    assert [note.split(": ")[1] for note in scores.notes] == [
        "a random 400 of 1,200 rows.",
        "a random 100 of 600 rows.",
    ]


def test_rows_that_were_not_held_out_are_no_holdout():
    scores = score(REAL, REAL, REAL[:200], only=["membership_auc", "copied_share"])
    assert "in the real table too" in scores.skipped["membership_auc"]
    assert scores.metrics["copied_share_ideal"] == 0


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"synthetic": FRESH[:0]}, "synthetic table has no rows"),
        ({"synthetic": FRESH.add_prefix("x")}, "synthetic table has no column 'age'"),
        ({"holdout": HOLDOUT.drop(columns="age")}, "holdout table has no column 'age'"),
        ({"holdout": pd.concat([HOLDOUT, HOLDOUT.age], axis=1)}, "two columns named 'age'"),
        ({"synthetic": "fake.csv"}, "must be a DataFrame"),
        ({"target": "churn"}, "unknown target column 'churn'; choose from: churned"),
        ({"target": "age", "kinds": {"age": "identifier"}}, "cannot be the target"),
        ({"kinds": {"agee": "number"}}, "unknown column"),
        ({"kinds": {"age": "numeral"}}, "unknown kind"),
        ({"kinds": dict.fromkeys(REAL, "text")}, "no column can be scored"),
        ({"target_scale": "root"}, "unknown target scale"),
        ({"only": ["shape"]}, "unknown metric"),
        ({"seed": -1}, "must not be negative"),
    ],
)
def test_bad_input_names_its_cause(arguments, message):
    with pytest.raises(TabUniteError, match=message):
        score(**{"train": REAL, "synthetic": FRESH} | arguments)


def test_the_fresh_rows_detector_compares_with_the_holdout_alone():
    holdout, fresh = customers(len(REAL), 11), customers(len(REAL), 12)

    def detected(synthetic, holdout):
        return score(REAL, synthetic, holdout, only=["c2st_holdout"])

    assert detected(fresh, holdout).metrics["c2st_holdout"] > 0.85
    assert detected(shuffled(fresh), holdout).metrics["c2st_holdout"] < 0.35
    assert detected(REAL, shuffled(holdout)).metrics["c2st_holdout"] < 0.35
    assert "needs 200" in detected(shuffled(fresh), holdout[:57]).skipped["c2st_holdout"]
    assert "holdout" in detected(fresh, None).skipped["c2st_holdout"]
