import numpy as np
import pandas as pd
import pytest
from sdmetrics.single_table import CSTest, KSComplement, SVCDetection
from sklearn.metrics import homogeneity_score

from tabunite.metrics.fidelity import detection
from tabunite.metrics.registry import METRICS, SCORERS
from tabunite.metrics.scoring import score
from tabunite.metrics.utility import learners

ON_REQUEST = set(SCORERS) - set(METRICS)
KINDS = {"plan": "category", "band": "category", "age": "number", "bill": "number"}
METADATA = {
    "columns": {
        name: {"sdtype": "numerical" if kind == "number" else "categorical"} for name, kind in KINDS.items()
    }
}


def accounts(seed, shares=(0.5, 0.3, 0.2), rows=600):
    rng = np.random.default_rng(seed)
    plan = rng.choice(3, rows, p=shares)
    age = rng.normal(30 + 10 * plan, 4)
    bands = np.where(age > 38, "old", "young")
    bill = 2 * age + rng.normal(0, 3, rows)
    return pd.DataFrame({"plan": np.array(["a", "b", "c"])[plan], "band": bands, "age": age, "bill": bill})


def shuffled(table):
    return table.apply(np.random.default_rng(0).permutation)


def scored(made, *only, target=None):
    return score(accounts(0), made, accounts(2), kinds=KINDS, target=target, only=only or None)


def test_they_run_only_when_asked_for():
    usual = scored(accounts(1))
    assert ON_REQUEST.isdisjoint([*usual.metrics, *usual.skipped])
    asked = scored(accounts(1), *ON_REQUEST, target="plan")
    assert (asked.metrics.keys(), asked.skipped) == (ON_REQUEST - {"utility_continuous"}, {})


@pytest.mark.parametrize("made", [accounts(1, (0.1, 0.2, 0.7)), accounts(1).replace({"c": "unseen"})])
def test_the_column_tests_agree_with_sdmetrics(made):
    ours = scored(made, "cs_test", "ks_test").metrics
    assert ours["cs_test"] == pytest.approx(CSTest.compute(accounts(0), made, METADATA), abs=1e-6)
    assert ours["ks_test"] == pytest.approx(KSComplement.compute(accounts(0), made, METADATA), abs=1e-6)


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_the_svc_agrees_with_sdmetrics_and_sees_what_a_linear_detector_cannot():
    made = shuffled(accounts(1))
    ours = scored(made, "c2st_svc", "c2st_logistic").metrics
    assert ours["c2st_svc"] == pytest.approx(SVCDetection.compute(accounts(0), made, METADATA), abs=0.04)
    assert ours["c2st_svc"] < 0.3 and ours["c2st_logistic"] > 0.85
    assert scored(accounts(1), "c2st_svc").metrics["c2st_svc"] > 0.85


def test_the_matrix_distances_follow_their_definitions():
    real, made = accounts(0), shuffled(accounts(1))
    ours = scored(made, "pearson_difference", "theil_difference").metrics
    numbers = ["age", "bill"]
    assert ours["pearson_difference"] == pytest.approx(
        np.linalg.norm(real[numbers].corr() - made[numbers].corr())
    )
    gaps = [
        homogeneity_score(real[i], real[j]) - homogeneity_score(made[i], made[j])
        for i, j in (("plan", "band"), ("band", "plan"))
    ]
    assert ours["theil_difference"] == pytest.approx(np.linalg.norm(gaps))


@pytest.mark.parametrize(
    ("target", "name", "chance"), [("band", "utility_categorical", 0.6), ("bill", "utility_continuous", 0.1)]
)
def test_five_learners_tell_faithful_rows_from_shuffled_and_collapsed_ones(target, name, chance):
    faithful = scored(accounts(1), name, target=target)
    assert len(faithful.details[name]) == 5 and min(faithful.details[name].values()) > 0.85
    collapsed = accounts(1).assign(**{target: accounts(1)[target][0]})
    for made in (shuffled(accounts(1)), collapsed):
        assert scored(made, name, target=target).metrics[name] < chance


def test_subsampling_and_skipping_are_stated(monkeypatch):
    monkeypatch.setattr(detection, "SVC_ROWS", 100)
    monkeypatch.setattr(learners, "LEARNER_ROWS", 50)
    notes = scored(accounts(1), "c2st_svc", "utility_continuous", target="bill").notes
    assert "c2st_svc, both tables: a random 200 of 1,200 rows." in notes
    assert "Five learners, synthetic table: a random 50 of 600 rows." in notes
    numbers = accounts(0)[["age"]]
    skipped = score(numbers, numbers, only=ON_REQUEST).skipped
    assert skipped.keys() == ON_REQUEST - {"ks_test", "c2st_svc"}
