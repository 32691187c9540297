import numpy as np
import pandas as pd
import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial import KDTree
from sklearn.neighbors import KNeighborsClassifier

from tabunite.conditions import Between, OneOf
from tabunite.encoding.spikes import SpikeEncoder
from tabunite.metrics.scoring import score
from tabunite.models.autoregressive import learning
from tabunite.models.autoregressive.fitting import fit_network
from tabunite.models.autoregressive.mixture import BUMPS, Mixture
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics
from tests.models.accounts import accounts, distance, fit

MODEL = "tabunite"


def test_marginals_are_right_before_any_training():
    real = accounts(4000, 0)
    sample = fit(MODEL, real, steps=1, learning_rate=0.0)[0].sample(8000, 0)
    assert max(distance(sample[name], real[name]) for name in ("age", "bill", "debt", "score")) < 0.03


def test_a_draw_between_two_scores_follows_the_mixture():
    torch.manual_seed(0)
    parts = torch.randn(3, BUMPS, 1).expand(-1, -1, 100_000)
    mixture = Mixture(parts[0].softmax(0), parts[1], 2 * parts[2].exp())
    free = mixture.draw(torch.rand(2, 100_000))
    wanted = free[((free > -2) & (free < -1)) | (free > 0.5)]
    cut, mass = mixture.draw_between(torch.tensor([-2, 0.5]), torch.tensor([-1, 40]), torch.rand(2, 100_000))
    assert mass[0].item() == pytest.approx(len(wanted) / len(free), abs=0.01)
    assert distance(pd.Series(cut), pd.Series(wanted)) < 0.015


def test_only_a_heap_is_a_state():
    rng = np.random.default_rng(0)
    minutes = np.where(rng.random(2000) < 0.1, 60, rng.normal(50, 20, 2000).round())
    encoder = SpikeEncoder.fit(pd.DataFrame({"minutes": minutes}), Statistics(SAFE))
    assert encoder.numbers["minutes"].states.tolist() == [60]


def test_a_product_is_kept_on_a_small_table():
    rng = np.random.default_rng(0)
    sides = pd.DataFrame(rng.lognormal(2, 0.5, (300, 2)), columns=["length", "width"])
    sample = fit(MODEL, sides.assign(area=sides.prod(axis=1)))[0].sample(1000, 0)
    assert np.median(np.abs(np.log(sample["area"] / sample["length"] / sample["width"]))) < 0.04


def test_a_small_table_is_not_memorised_however_long_it_trains():
    rng = np.random.default_rng(0)
    train, holdout = (pd.DataFrame(rng.normal(size=(400, 10))).add_prefix("x") for _ in range(2))
    model, log = fit(MODEL, train, steps=3000, sparsity=0.0)
    assert log.steps < 1500
    membership = score(train, model.sample(400, 0), holdout, only=["membership_auc"]).metrics
    assert membership["membership_auc"] < 0.55


def patients(count, seed):
    rng = np.random.default_rng(seed)
    people = pd.DataFrame(
        {
            "born": rng.integers(0, 25_000, count).astype(float),
            "postcode": rng.integers(10_000, 99_999, count).astype(float),
            "sex": pd.Categorical(rng.choice(["F", "M"], count)),
            "diagnosis": pd.Categorical.from_codes(np.arange(count) % 6, list("abcdef")),
        }
    )
    visits = people.loc[people.index.repeat(8)].reset_index(drop=True)
    return people, visits.assign(
        cost=100 * visits["diagnosis"].cat.codes.astype(float) + rng.normal(0, 20, 8 * count)
    )


def test_one_column_is_learned_while_another_is_not_memorised():
    (people, visits), (outsiders, _) = patients(300, 0), patients(3000, 1)
    model, _ = fit(MODEL, visits, np.arange(2400) // 8, steps=600)
    sample = model.sample(10_000, 0)
    assert sample["cost"].corr(sample["diagnosis"].cat.codes) > 0.95

    def place(table):
        return np.c_[table["born"] / 25_000, table["postcode"] / 90_000, table["sex"].cat.codes]

    guesser = KNeighborsClassifier(15).fit(place(sample), sample["diagnosis"])
    for guess in (
        lambda known: guesser.predict(place(known)),
        lambda known: model.impute(
            known.assign(diagnosis=known["diagnosis"].where(known["born"] < 0), cost=np.nan), 0
        )["diagnosis"],
    ):
        inside, outside = ((guess(group) == group["diagnosis"]).mean() for group in (people, outsiders))
        assert inside < outside + 0.05


def test_imputing_carries_a_trend_to_its_edge():
    rng = np.random.default_rng(0)
    tenure = np.where(rng.random(4000) < 0.01, 0, rng.integers(1, 73, 4000)).astype(float)
    monthly = rng.uniform(20, 110, 4000).round(2)
    total = np.where(tenure > 0, tenure * monthly * rng.normal(1, 0.02, 4000), np.nan)
    table = pd.DataFrame({"total": total, "tenure": tenure, "monthly": monthly})
    assert (
        fit(MODEL, table, steps=500)[0].impute(table, 0)["total"][tenure == 0].max() < 200
    )  # of up to 8,000


def test_thousands_of_labels_keep_their_shares_and_their_effects():
    rng = np.random.default_rng(0)
    product, usual = rng.integers(1500, size=15_000), rng.normal(size=1500)
    names = [f"p{each}" for each in range(1500)]
    table = pd.DataFrame(
        {
            "price": usual[product] + rng.normal(0, 0.2, 15_000),
            "product": pd.Categorical.from_codes(product, names),
        }
    )
    model, _ = fit(MODEL, table, steps=100)
    sample = model.sample(30_000, 0)
    assert sample["product"].value_counts().corr(table["product"].value_counts()) > 0.75
    assert (sample["price"] - usual[sample["product"].cat.codes]).std() < 0.3
    chosen = model.sample(500, 0, {"product": OneOf(frozenset(["p7"]))})
    assert set(chosen["product"]) == {"p7"} and chosen["price"].mean() == pytest.approx(usual[7], abs=0.3)
    assert sum(weight.numel() for weight in model.sampler.network.parameters()) < 30_000


def test_a_rare_condition_on_the_last_column_gives_varied_rows_of_the_right_kind():
    def sums(rows):
        parts = pd.DataFrame(np.random.default_rng(rows).normal(size=(rows, 4)), columns=list("abcd"))
        return parts.assign(d=parts["a"] + parts["b"] + 0.3 * parts["d"])

    sample, wanted = (
        fit(MODEL, sums(6000))[0].sample(1000, 0, {"d": Between(3.6)}),
        sums(300_000).query("d >= 3.6"),
    )
    assert (sample["d"] >= 3.6).all() and sample.duplicated(["a", "b"]).mean() < 0.05
    assert max(distance(sample[name], wanted[name]) for name in "abc") < 0.15


def streets(rows, seed):
    """Points on a grid of streets, 0.01 degrees apart."""
    rng = np.random.default_rng(seed)
    along, across = rng.uniform(0, 0.07, rows), rng.integers(8, size=rows) / 100 + rng.normal(0, 1e-4, rows)
    is_avenue = rng.random(rows) < 0.5
    north, east = np.where(is_avenue, along, across), np.where(is_avenue, across, along)
    return pd.DataFrame(
        {"homeLat": 40 + north, "home_lon": east - 74, "rent": north + rng.normal(0, 0.005, rows)}
    )


def test_points_lie_where_real_ones_do_and_survive_saving():
    real = streets(6000, 0)
    model, _ = fit(MODEL, real, steps=300)
    model = type(model).from_bundle(model.to_bundle(), SpikeEncoder.from_bundle(model.encoder.to_bundle()))
    sample = model.sample(3000, 0)
    gaps, _ = KDTree(streets(50_000, 1).iloc[:, :2]).query(sample.iloc[:, :2])
    assert (gaps < 5e-4).mean() > 0.75  # a fifth of the map is that near a street
    assert sample["rent"].corr(sample["homeLat"]) > 0.93
    assert model.sample(200, 0, {"homeLat": Between(40.02, 40.021)})["homeLat"].between(40.02, 40.021).all()


@settings(max_examples=25, derandomize=True, deadline=None)
@given(st.integers(0, 60), st.integers(1, 30), st.integers(1, 4))
def test_no_region_is_the_place_of_fewer_than_five_people(people, visits, roots):
    rng = np.random.default_rng(people)
    owners = np.repeat(np.arange(people), rng.integers(1, visits + 1, people))
    homes = rng.normal(size=(people, 2))
    regions = Statistics(SAFE, owners).regions(homes[owners], owners % roots, roots)
    told = regions.means[~np.isnan(regions.means[:, 0])]
    assert (len(told) > 0) == (people > 4 * roots)
    assert (np.abs(told[:, None] - homes).sum(axis=2) > 1e-9).all()
    assert (regions.covariances[~np.isnan(regions.means[:, 0]), 0] > 0).all()


def test_the_gradients_written_by_hand_are_the_slopes_of_the_loss(monkeypatch):
    def compare(network, lessons, *_):
        rows = torch.arange(200)
        for weight in network.parameters():
            weight += 0.05 * torch.randn_like(weight)
        lessons.losses(network, rows, is_taught=True)
        for weight in network.parameters():
            step, ends = 2e-3 * weight.grad / weight.grad.norm(), []
            for move in (step, -2 * step):
                weight += move
                ends.append(lessons.losses(network, rows).double().sum())
            weight += step
            assert float(ends[0] - ends[1]) / 4e-3 == pytest.approx(
                weight.grad.norm().item(), rel=0.02, abs=0.05
            )
        return network, None

    monkeypatch.setenv("TABUNITE_PRECISION", "float32")
    monkeypatch.setattr(learning, "fit_network", compare)
    fit(MODEL, accounts(2000, 0), calibration_rows=50)


def test_the_imputer_is_trained_only_when_needed_and_is_the_same_whenever_that_is(monkeypatch):
    table, trainings = accounts(300, 0), []
    monkeypatch.setattr(learning, "fit_network", lambda *given: trainings.append(1) or fit_network(*given))
    early, late = (fit(MODEL, table, steps=20)[0] for _ in range(2))
    assert len(trainings) == 2
    filled = early.impute(table, 0)
    late.sample(10, 0), torch.rand(3)
    pd.testing.assert_frame_equal(
        type(late).from_bundle(late.to_bundle(), late.encoder).impute(table, 0), filled
    )
    early.to_bundle()
    assert len(trainings) == 4


def curve_of(values):
    return SpikeEncoder.fit(pd.DataFrame({"x": values}), Statistics(SAFE)).curves["x"]


@pytest.mark.parametrize("decimals", [1, 6])
def test_a_curve_has_no_ripple_but_keeps_a_small_heap_and_a_gap(decimals):
    def draw(rows, seed):
        rng = np.random.default_rng(seed)
        values = rng.normal(0, 10, rows) + 80 * (rng.random(rows) < 0.3)
        return np.where(rng.random(rows) < 0.005, 12, values).round(decimals)

    def shares(values):
        return np.histogram(values, np.arange(-20.05, 20, 0.5))[0] / len(values)

    real, truth = draw(5000, 0), shares(draw(500_000, 1))
    drawn = curve_of(real).value_at(np.linspace(0, 1, 100_000)).round(decimals)
    assert np.std(shares(drawn) - truth) < 0.6 * np.std(shares(real) - truth)
    assert (drawn == 12).mean() == pytest.approx((real == 12).mean(), rel=0.2)
    assert (np.abs(drawn - 40) < 8).mean() < 0.004


@settings(max_examples=60, derandomize=True, deadline=None)
@given(st.integers(0, 10**6), st.integers(5, 600), st.integers(-1, 8), st.sampled_from([1e-3, 1, 1e9]))
def test_a_smoothed_curve_rises_and_stays_near_the_real_one(seed, rows, decimals, scale):
    rng = np.random.default_rng(seed)
    values = pd.Series(rng.standard_cauchy(rows) * scale * rng.integers(2, size=rows)).round(decimals)
    numbers = SpikeEncoder.fit(values.to_frame("x"), Statistics(SAFE)).numbers["x"]
    if curve := numbers.curve:
        assert (np.diff([curve.levels, curve.values]) >= 0).all() and 0 <= curve.levels[0] <= curve.levels[
            -1
        ] <= 1
        rest = values[~values.isin(numbers.states)]
        drawn = pd.Series(curve.value_at(np.linspace(0, 1, 2000))).round(decimals)
        assert distance(drawn, rest) <= 6 / len(rest) + 1 / len(rest) ** 0.5


def test_members_take_turns_at_the_rows_and_draw_as_they_were_trained(monkeypatch):
    monkeypatch.setenv("TABUNITE_PRECISION", "float32")
    sampler = fit(MODEL, accounts(1000, 0), steps=30, members=3)[0].sampler
    network, board = sampler.network, sampler.walk(sampler.uniforms(7, torch.Generator())).board
    outputs = [each for stack in network(board, network.inputs)[0] for each in stack]
    for name in ("tier", "score", "debt"):
        trained = [each for head, each in zip(network.heads, outputs, strict=True) if head.name == name]
        logits = network.predict(name, board, 0.0)[0]
        expected = torch.stack([trained[row % 3][: len(logits), row] for row in range(7)], 1)
        prior = next(head.prior for head in network.heads if head.name == name)
        assert (logits - expected).numpy() == pytest.approx(np.log(prior)[:, None] + np.zeros(7), abs=1e-4)
    assert not torch.equal(trained[0], trained[1])


def test_a_later_column_follows_the_place_that_a_point_was_moved_to():
    rng = np.random.default_rng(0)
    towns = rng.uniform(0, 1, (60, 2))[rng.integers(60, size=4000)] + rng.normal(0, 1e-3, (4000, 2))
    table = pd.DataFrame(towns, columns=["lat", "lon"]).assign(sun=towns[:, 0] + rng.normal(0, 0.002, 4000))
    sample = fit(MODEL, table, steps=200)[0].sample(2000, 0)
    assert (sample["sun"] - sample["lat"]).abs().median() < 0.01


def test_a_column_stops_once_it_knows_its_taught_rows_much_better_than_others():
    """Each pair of labels has three people and a level of its own. To learn that pays, and exposes them."""
    rng = np.random.default_rng(0)
    pairs, levels = np.arange(1200) % 400, rng.normal(size=400)
    labels = {"a": pd.Categorical((pairs // 20).astype(str)), "b": pd.Categorical((pairs % 20).astype(str))}
    table = pd.DataFrame(labels).assign(x=levels[pairs] + rng.normal(0, 0.05, 1200))

    def remembered(**settings):
        sample = fit(MODEL, table, steps=400, width=48, sparsity=0.0, **settings)[0].sample(2000, 0)
        return np.corrcoef(sample["x"], levels[20 * sample["a"].astype(int) + sample["b"].astype(int)])[0, 1]

    assert remembered() < remembered(lead=9.0) - 0.15
