import numpy as np
import pandas as pd
import pytest
import torch

from tabunite import TabUniteError
from tabunite.encoding.slots import MinMaxEncoder
from tabunite.models.baselines.codi import CoDi, triplet_loss
from tabunite.privacy.policy import get_policy
from tabunite.privacy.statistics import Statistics
from tabunite.training.options import TrainOptions


@pytest.fixture(scope="module")
def parcels():
    rng = np.random.default_rng(0)
    is_large = rng.random(600) < 0.5
    return pd.DataFrame(
        {
            "size": pd.Categorical(np.where(is_large, "large", "small")),
            "carrier": pd.Categorical(np.where(is_large, "lorry", None)),
            "weight": 10 * is_large + rng.normal(0, 1, 600),
            "price": 10 * is_large + rng.normal(0, 1, 600),
            "tip": np.where(is_large, rng.random(600), np.nan),
        }
    )


def fit(table, seed=0, **settings):
    encoder = MinMaxEncoder.fit(table, Statistics(get_policy("paper")))
    options = TrainOptions("quick", seed, {"steps": 200, "batch": 128, "width": 16} | settings)
    return CoDi.train(encoder, encoder.encode(table), options)[0]


def test_numbers_alone(parcels):
    sample = fit(parcels[["weight", "price"]]).sample(500, seed=0)
    assert sample["weight"].corr(sample["price"]) > 0.8


def test_labels_alone(parcels):
    sample = fit(parcels[["size", "carrier"]]).sample(500, seed=0)
    assert ((sample["size"] == "small") == sample["carrier"].isna()).mean() > 0.9


def test_a_gap_in_a_number_follows_the_other_numbers(parcels):
    sample = fit(parcels[["weight", "tip"]]).sample(500, seed=0)
    assert ((sample["weight"] < 5) == sample["tip"].isna()).mean() > 0.85


@pytest.mark.parametrize("column", ["size", "weight"])
def test_one_column_costs_one_network(parcels, column):
    model = fit(parcels[[column]], steps=2)
    assert model.sample(7, seed=0)[column].notna().sum() == 7
    assert model.evaluations(None) == 50


@pytest.mark.parametrize(("steps", "calls"), [(None, 100), (10, 20), (500, 100)])
def test_evaluations_counts_the_calls_made(parcels, steps, calls):
    model, made = fit(parcels, steps=1), []
    for network in model.network.networks:
        network.register_forward_hook(lambda *_: made.append(1))
    model.sample(5, seed=0, steps=steps)
    assert len(made) == model.evaluations(steps) == calls


def test_the_triplet_loss_asks_for_a_margin_of_one():
    own, negative = [0.5, 0.5, 2.0], [3.0, 1.0, 1.0]
    assert triplet_loss(torch.tensor([own, negative])) == pytest.approx((0 + 0.5 + 2) / 3)


def test_contrast_makes_the_numbers_lean_on_the_labels(parcels):
    def lean(contrast):
        network = fit(parcels[["size", "weight"]], contrast=contrast, steps=100).network.numbers
        under_large, under_small = network(torch.zeros(2, 1), torch.eye(2), torch.tensor([25]))
        return (under_small - under_large).item()

    assert lean(2.0) > 1.5 * lean(0) > 0


def test_a_seed_fixes_the_weights(parcels):
    first, again, other = (fit(parcels, seed, steps=3).to_bundle()._digest() for seed in (1, 1, 2))
    assert first == again != other


def test_a_beta_of_one_is_refused(parcels):
    with pytest.raises(TabUniteError, match="last_beta must lie between 0 and 1"):
        fit(parcels, last_beta=1)
