import numpy as np
import pandas as pd
import pytest

from tabunite.metrics.scoring import score
from tests.models.accounts import accounts, distance, fit


@pytest.fixture(scope="module")
def real():
    return accounts(8000, 0)


def test_marginals_are_right_before_any_training(real):
    sample = fit("stateflow", real, steps=1, learning_rate=0.0, calibrate=False, sampler_steps=30)[0].sample(
        8000, 0
    )
    assert max(distance(sample[name], real[name]) for name in ("age", "bill", "debt", "score")) < 0.03
    assert abs(sample["age"].corr(sample["bill"])) < 0.05


def test_calibration_mends_the_marginals_of_a_crude_solver(real):
    crude = {"steps": 1, "sampler_steps": 3, "calibration_rows": 6000}
    before, after = (
        distance(fit("stateflow", real, calibrate=on, **crude)[0].sample(8000, 0)["bill"], real["bill"])
        for on in (False, True)
    )
    assert after < before / 2


def test_a_small_table_stops_before_it_is_memorised():
    rng = np.random.default_rng(0)
    train, holdout = (pd.DataFrame(rng.normal(size=(400, 10))).add_prefix("x") for _ in range(2))
    model, log = fit("stateflow", train, steps=5000, weight_decay=0.01, calibrate=False)
    assert log.steps < 2500
    assert (
        score(train, model.sample(400, 0), holdout, only=["membership_auc"]).metrics["membership_auc"] < 0.57
    )
