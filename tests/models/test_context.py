import numpy as np
import pandas as pd
import pytest

from tabunite import TabUniteError
from tabunite.chain.train import train
from tabunite.models.registry import get_model
from tabunite.privacy.people import hold_out
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics
from tabunite.training.context import Context
from tabunite.training.options import TrainOptions


@pytest.fixture(scope="module")
def baskets():
    rng = np.random.default_rng(0)
    shop, budget = rng.choice(["kiosk", "market", None], 1500), rng.uniform(10, 100, 1500)
    spent = budget * np.where(shop == "kiosk", 0.2, 0.8) + rng.normal(0, 1, 1500)
    return pd.DataFrame({"spent": spent, "shop": pd.Categorical(shop), "budget": budget})


def trained(model, table, **context):
    spec = get_model(model)
    encoder = spec.encoder_class().fit(table, Statistics(SAFE))
    options = TrainOptions("quick", context=Context(SAFE, **context))
    return train(spec.generator_class(), encoder, encoder.encode(table), options)[0]


@pytest.mark.parametrize("model", ["tabunite", "stateflow"])
def test_each_row_is_drawn_for_its_own_given_cells(model, baskets):
    given = baskets[["shop", "budget"]].iloc[::-1]
    rows = trained(model, baskets, given=("shop", "budget")).sample_given(given, seed=0)
    pd.testing.assert_frame_equal(rows[given.columns], given.reset_index(drop=True))
    misses = rows["spent"] - rows["budget"] * np.where(rows["shop"] == "kiosk", 0.2, 0.8)
    assert 0.3 < misses.std() < 4


def test_a_model_that_cannot_be_given_columns_says_so(baskets):
    with pytest.raises(TabUniteError, match="cannot be given"):
        trained("independent", baskets, given=("shop",))


@pytest.mark.parametrize("model", ["tabunite", "stateflow", "i2bflow"])
def test_held_out_rows_teach_nothing(model, baskets):
    held_out = np.arange(1500) < 150
    table = baskets.assign(spent=baskets["spent"].mask(held_out, 1000 + baskets["spent"]))
    table["flag"] = pd.Categorical(np.where(held_out, "held", "taught"))
    rows = trained(model, table, held_out=held_out).sample(1000, seed=0)
    assert ((rows["flag"] == "held") & (rows["spent"] > 500)).mean() < 0.05  # a tenth, had they been learned


def test_people_are_held_out_whole():
    people = np.random.default_rng(0).integers(0, 200, 2000)
    held_out = hold_out(people, 2000, share=0.1, most=15, seed=0)
    assert len(set(people[held_out])) == 15 and not set(people[held_out]) & set(people[~held_out])


def test_who_is_held_out_does_not_follow_a_shuffle_with_the_same_seed():
    ranks = np.random.default_rng(0).permutation(2000)
    held = ranks[hold_out(None, 2000, share=0.1, most=600, seed=0)]
    assert held.mean() == pytest.approx(1000, abs=150)
