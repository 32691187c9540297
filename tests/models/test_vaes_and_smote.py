import math

import numpy as np
import pandas as pd
import pytest
import torch

from tabunite import Synthesizer, TabUniteError
from tabunite.models.baselines.goggle import Goggle
from tabunite.models.baselines.slot_vae import GaussianPosterior
from tabunite.models.baselines.smote_neighbours import SMALLEST_GROUP, ScaledRows, nearest_rows
from tabunite.models.baselines.tvae import DEVIATION_RANGE, TVAE
from tabunite.models.registry import get_model
from tabunite.privacy.policy import get_policy
from tabunite.privacy.statistics import Statistics
from tabunite.training.options import TrainOptions

CPU = torch.device("cpu")


def fit(name, table, effort="quick", **settings):
    spec = get_model(name)
    encoder = spec.encoder_class().fit(table, Statistics(get_policy("paper")))
    options = TrainOptions(effort, settings=settings, device="cpu")
    return spec.generator_class().train(encoder, encoder.encode(table), options)[0]


def labels(codes):
    return pd.Categorical.from_codes(codes, [f"label {code}" for code in range(max(codes) + 1)])


@pytest.fixture(scope="module")
def gappy():
    rng = np.random.default_rng(0)
    number = np.where(rng.random(60) < 0.3, np.nan, rng.normal(size=60))
    label = labels(rng.integers(-1, 2, 60))
    return pd.DataFrame({"whole": rng.normal(size=60), "number": number, "label": label, "constant": 7.0})


@pytest.mark.parametrize("name", ["smote", "tvae", "goggle"])
@pytest.mark.parametrize("columns", [["whole"], ["label"], ["constant", "number"], ["label", "number"]])
def test_any_mix_of_columns_is_sampled_alike_after_saving(name, columns, gappy):
    model = fit(name, gappy[columns], **({} if name == "smote" else {"steps": 20, "batch": 32}))
    sample = model.sample(300, seed=1)
    loaded = type(model).from_bundle(model.to_bundle(), model.encoder, "cpu")
    pd.testing.assert_frame_equal(sample, loaded.sample(300, seed=1))
    assert not sample.equals(model.sample(300, seed=2))
    assert sample.dtypes.equals(gappy[columns].dtypes)
    assert sample.isna().any().equals(gappy[columns].isna().any())


def test_smote_fills_the_lines_between_neighbours_and_no_others():
    x = np.r_[np.arange(10.0), 100 + np.arange(10.0)]
    sample = fit("smote", pd.DataFrame({"x": x, "y": 2 * x + 1})).sample(500, seed=0)
    np.testing.assert_allclose(sample["y"], 2 * sample["x"] + 1)
    assert sample["x"].between(0, 9).sum() == sample["x"].between(100, 109).sum() == 250
    assert not sample["x"].isin(x).any()


@pytest.mark.parametrize(("vote", "survives"), [(True, False), (False, True)])
def test_smotes_vote_overrules_a_lone_label(vote, survives):
    table = pd.DataFrame({"x": np.arange(20.0), "label": labels([1] + 19 * [0])})
    sample = fit("smote", table, vote=vote).sample(400, seed=0)
    assert (sample["label"] == "label 1").any() == survives


def test_smote_keeps_the_share_of_missing_numbers(gappy):
    assert fit("smote", gappy).sample(120, seed=0)["number"].isna().mean() == gappy["number"].isna().mean()


@pytest.mark.parametrize("rows", [1, 2])
def test_smote_needs_no_more_rows_than_it_has(rows):
    sample = fit("smote", pd.DataFrame({"x": np.arange(float(rows))})).sample(10, seed=0)
    assert sample["x"].between(0, rows - 1).all()


def test_smote_is_refused_as_safe():
    with pytest.raises(TabUniteError, match="its training rows"):
        Synthesizer("smote")


def test_neighbours_are_the_nearest_by_smote_ncs_distance():
    rng = np.random.default_rng(0)
    numbers, codes = rng.normal(size=(300, 2)) * [1, 1e6], rng.integers([3, 100], size=(300, 2))
    scores = numbers / numbers.std(axis=0)
    distances = ((scores[:, None] - scores) ** 2).sum(axis=2) + (codes[:, None] != codes).sum(axis=2)
    np.fill_diagonal(distances, np.inf)
    rows = ScaledRows.of(np.hstack([numbers, codes]), np.array([False, False, True, True]), CPU)
    found = np.take_along_axis(distances, nearest_rows(rows, 5, 300, 0, math.inf), axis=1)
    np.testing.assert_allclose(found, np.sort(distances)[:, :5], atol=1e-4)


def test_a_search_in_groups_finds_most_neighbours_and_takes_over_at_the_deadline():
    count = 2 * SMALLEST_GROUP + 100
    rows = ScaledRows.of(np.random.default_rng(0).normal(size=(count, 3)), np.zeros(3, bool), CPU)
    exact = nearest_rows(rows, 1, count, 0, math.inf)
    grouped = nearest_rows(rows, 1, SMALLEST_GROUP, 0, math.inf)
    assert 0.8 < (grouped == exact).mean() < 1
    np.testing.assert_array_equal(nearest_rows(rows, 1, count, 0, deadline=-math.inf), grouped)


def test_the_posteriors_divergence_is_that_of_two_gaussians():
    posterior, points = GaussianPosterior([3, 8], latent=2), 3 * torch.eye(3)
    mean, log_variance = posterior.layers(points).chunk(2, dim=1)
    normal = torch.distributions.Normal
    expected = torch.distributions.kl_divergence(normal(mean, (log_variance / 2).exp()), normal(0, 1))
    torch.testing.assert_close(posterior(points)[1], expected.sum(dim=1).mean())


def test_tvae_learns_a_deviation_for_each_number_down_to_its_floor():
    table = pd.DataFrame({"constant": 7.0, "spread": np.random.default_rng(0).normal(size=200)})
    constant, spread = fit("tvae", table, steps=200, batch=64, width=32, latent=4).network.deviations.tolist()
    assert constant == pytest.approx(DEVIATION_RANGE[0])
    assert spread > 5 * constant


def test_tvae_keeps_a_rare_label_that_the_likeliest_option_loses():
    table = pd.DataFrame({"label": labels(20 * [1] + 180 * [0])})
    small = {"steps": 150, "batch": 64, "width": 32, "latent": 4, "learning_rate": 0.01}
    drawn, likeliest = (fit("tvae", table, temperature=t, **small).sample(2000, seed=0) for t in (1, 0))
    assert (drawn["label"] == "label 1").mean() == pytest.approx(0.1, abs=0.03)
    assert (likeliest["label"] == "label 1").mean() < 0.03


def test_goggle_keeps_the_edge_between_related_columns_and_cuts_the_others():
    first, noise, other = np.random.default_rng(0).normal(size=(3, 500))
    table = pd.DataFrame({"first": first, "twin": first + 0.1 * noise, "other": other})
    model = fit("goggle", table, steps=500, batch=64, learning_rate=0.05, width=16, sparsity_weight=50.0)
    graph = model.network.graph()
    assert graph[0, 1] + graph[1, 0] > model.recipe.threshold
    assert graph[2].tolist() == graph[:, 2].tolist() == [0, 0, 1]
    assert model.sample(1000, seed=0).corr().loc["first", "twin"] > 0.9


def test_goggles_messages_travel_only_along_edges(gappy):
    decoder = fit("goggle", gappy[["whole", "constant"]], steps=1).network.decoder
    latent, first_hears_second = torch.eye(2), torch.tensor([[1.0, 1.0], [0.0, 1.0]])
    moved = decoder(latent, first_hears_second) != decoder(0 * latent, first_hears_second)
    assert moved.tolist() == [[True, False], [True, True]]


def test_goggles_weights_and_graph_take_turns_at_paper_effort(gappy):
    one, two = (fit("goggle", gappy, "paper", steps=steps).network for steps in (1, 2))
    assert not one.graph.logits.any()
    assert two.graph.logits.any()
    assert torch.equal(one.decoder.slopes, two.decoder.slopes)


@pytest.mark.parametrize(("model", "epochs", "batch"), [(TVAE, 300, 500), (Goggle, 1000, 32)])
def test_budgets_follow_the_source_and_the_table(model, epochs, batch):
    paper = model.recipe_for("paper", 16_000)
    assert (paper.steps * paper.batch, paper.batch) == (epochs * 16_000, batch)
    small, half, whole, huge = (
        model.recipe_for("normal", rows).steps for rows in (50, 15_000, 30_000, 10**7)
    )
    assert 0 < small < half == whole // 2 == huge // 2
