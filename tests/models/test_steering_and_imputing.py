"""What both models that can be steered must do."""

import numpy as np
import pandas as pd
import pytest

from tabunite import TabUniteError
from tabunite.conditions import Between, OneOf
from tests.models.accounts import accounts, distance, fit

MODELS = ["tabunite", "stateflow"]


@pytest.fixture(scope="module")
def real():
    return accounts(8000, 0)


@pytest.fixture(scope="module")
def truth():
    return accounts(400_000, 1)


@pytest.fixture(scope="module", params=MODELS)
def model(request, real):
    return fit(request.param, real, steps=700)[0]


def test_point_masses_ties_and_gaps_keep_their_shares(model):
    sample = model.sample(8000, 0)
    assert (sample["debt"] == 0).mean() == pytest.approx(0.6, abs=0.03)
    assert (sample["paid"] == sample["bill"]).mean() == pytest.approx(0.4, abs=0.04)
    gaps = sample["score"].isna().groupby(sample["tier"], observed=True).mean()
    assert gaps[["basic", "plus"]].tolist() == pytest.approx([0.1, 0.5], abs=0.05)


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"tier": OneOf(frozenset(["gold"]))}, "tier == 'gold'"),
        ({"bill": Between(600, 800)}, "600 <= bill <= 800"),
        ({"score": OneOf(frozenset([None]))}, "score.isna()"),
        ({"debt": Between(low=55)}, "debt >= 55"),
        (
            {"age": Between(low=55), "tier": OneOf(frozenset(["basic", "plus"]))},
            "age >= 55 and tier != 'gold'",
        ),
        ({"age": Between(high=28), "bill": Between(low=300)}, "age <= 28 and bill >= 300"),
    ],
)
def test_steered_rows_meet_the_condition_and_follow_the_conditional(model, truth, where, query):
    sample, wanted = model.sample(1500, 0, where), truth.query(query)
    assert len(sample.query(query)) > 0.97 * len(sample)
    for name in ("age", "bill"):
        unsteered = distance(truth[name], wanted[name])
        assert distance(sample[name], wanted[name]) < max(0.12, unsteered / 3)


def test_one_value_of_a_continuous_column_comes_back_exactly(model):
    assert set(model.sample(200, 0, {"paid": Between(123.45, 123.45)})["paid"]) == {123.45}


def test_a_condition_outside_the_data_fails_at_once(model):
    with pytest.raises(TabUniteError, match="no value of 'bill'"):
        model.sample(10, 0, {"bill": Between(high=-1)})


def test_imputing_uses_the_rest_of_the_row_and_leaves_it_alone(model, truth):
    whole = truth.head(2000).dropna()
    holed = whole.copy()
    holed.loc[whole.index[::2], "tier"] = np.nan
    holed.loc[whole.index[1::2], "bill"] = np.nan
    filled = model.impute(holed, 0)
    pd.testing.assert_frame_equal(filled.mask(holed.isna()), holed)
    assert (filled["tier"] == whole["tier"])[::2].mean() > 0.88
    assert (filled["bill"] - whole["bill"])[1::2].std() < 0.6 * whole["bill"].std()


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("columns", [["tier"], ["bill"], ["tier", "age"]])
@pytest.mark.parametrize("rows", [1, 7, 300])
def test_tables_of_one_kind_of_slot_and_of_few_rows_work(real, name, columns, rows):
    table = real[columns].head(rows)
    model, _ = fit(name, table, steps=3, calibration_rows=50)
    sample = model.sample(5, 0)
    assert sample.shape == (5, len(columns)) and sample.notna().all(axis=None)
    assert model.impute(table.mask(table.notna()), 0).notna().all(axis=None)
