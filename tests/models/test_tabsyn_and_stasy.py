import math

import numpy as np
import pandas as pd
import pytest
import torch

from tabunite import Synthesizer, TabUniteError
from tabunite.models.baselines.stasy import ScoreNetwork, Shortlist, STaSy, self_paced_weights
from tabunite.models.baselines.tabsyn import Plateau, TabSyn
from tabunite.models.baselines.tabsyn_networks import LatentMLP, TransformerLayer
from tabunite.processes import edm
from tabunite.processes.score_sde import ExplodingSDE

MODELS = ["tabsyn", "stasy"]
SPREAD = 0.3
SDE = ExplodingSDE(0.01, 10.0)
TABLE = pd.DataFrame(
    {
        "weight": np.linspace(1, 9, 120),
        "gappy": np.where(np.arange(120) % 3, np.linspace(0, 1, 120) ** 2, np.nan),
        "size": ["small", "large", "large", None] * 30,
        "colour": ["red", "green", "blue"] * 40,
    }
)


def gaussian_score(x, sigma):
    return -x / (SPREAD**2 + sigma**2)


def gaussian_denoiser(x, sigma):
    return x + sigma**2 * gaussian_score(x, sigma)


def seeded():
    return torch.Generator().manual_seed(0)


def fit(model, table=TABLE, **settings):
    settings = {"steps": 12, "batch": 32, "width": 16, "sampler_steps": 3} | settings
    return Synthesizer(model, "quick", policy="paper", settings=settings).fit(table)


def test_the_solver_is_of_second_order():
    exact = 80 * torch.randn(50, 2, generator=seeded()) * SPREAD / math.hypot(SPREAD, 80)
    coarse, fine = (
        (edm.generate(gaussian_denoiser, (50, 2), edm.noise_levels(steps), seeded()) - exact).abs().max()
        for steps in (40, 80)
    )
    assert coarse / fine == pytest.approx(4, rel=0.15)


def test_churn_keeps_the_distribution():
    drawn = edm.generate(gaussian_denoiser, (4000, 2), edm.noise_levels(100), seeded(), churn=10)
    assert drawn.std() == pytest.approx(SPREAD, rel=0.04)


def test_a_silent_network_has_unit_loss_on_data_of_the_assumed_spread():
    torch.manual_seed(0)
    denoiser = edm.preconditioned(lambda x, level: torch.zeros_like(x))
    assert edm.denoising_loss(denoiser, edm.SIGMA_DATA * torch.randn(20_000, 2)) == pytest.approx(1, abs=0.03)


def test_the_probability_flow_draws_a_gaussian_from_its_score():
    assert SDE.generate(gaussian_score, (4000, 2), 50, seeded()).std() == pytest.approx(SPREAD, rel=0.03)


def test_the_true_score_has_the_least_loss():
    def loss(factor):
        torch.manual_seed(0)
        return SDE.losses(
            lambda x, sigma: factor * gaussian_score(x, sigma), SPREAD * torch.randn(9000, 2)
        ).mean()

    assert loss(1) < min(loss(0.9), loss(1.1))


def test_log_probability_is_the_gaussians():
    rows = SPREAD * torch.randn(20, 3, generator=seeded())
    exact = torch.distributions.Normal(0, SPREAD).log_prob(rows).sum(dim=1)
    assert torch.allclose(SDE.log_probability(gaussian_score, rows, 200, seeded()), exact, atol=0.02)


@pytest.mark.parametrize("is_first", [True, False])
def test_the_rows_innermost_layer_is_an_ordinary_transformer_layer(is_first):
    torch.manual_seed(0)
    layer, tokens = TransformerLayer(4, 16, is_first=is_first), torch.randn(7, 5, 4)
    linear, functional = torch.nn.Linear.forward, torch.nn.functional
    normal = tokens if is_first else functional.layer_norm(tokens, [4])
    mixed = tokens + functional.scaled_dot_product_attention(
        *linear(layer.query_key_value, normal).chunk(3, 2)
    )
    expected = mixed + linear(layer.narrow, linear(layer.widen, functional.layer_norm(mixed, [4])).relu())
    assert torch.allclose(layer(tokens.permute(2, 1, 0)).permute(2, 1, 0), expected, atol=1e-5)


def test_a_plateau_is_counted_after_each_run_of_checks_without_a_new_best():
    plateau, counts = Plateau(every=1, patience=2), []
    for done, loss in enumerate([5.0, 6, 4, 4, 5, 5, 5, 3, 9], 1):
        plateau.add(torch.tensor(loss))
        plateau.check(done)
        counts.append(int(plateau.count))
    assert counts == [0, 0, 0, 0, 1, 1, 2, 2, 2]


def test_a_shrinking_beta_gives_the_better_reconstruction():
    def last_vae_loss(factor):
        settings = {"vae_share": 0.99, "vae_batch": 16, "vae_layers": 1, "patience": 1, "beta_max": 10.0}
        return fit("tabsyn", TABLE[["weight"]], steps=100, beta_factor=factor, **settings).log.curve[-2][1]

    assert last_vae_loss(0.7) < last_vae_loss(1.0) / 3


def test_self_paced_learning_admits_the_hard_rows_last():
    losses = torch.arange(101.0)
    first, later, last = (self_paced_weights(losses, torch.tensor(p), 0.3, 0.9) for p in (0.0, 0.2, 1.0))
    assert first[[0, 30, 60, 90, 100]].tolist() == pytest.approx([1, 1, 0.5, 0, 0], abs=1e-5)
    assert (later >= first).all() and first.sum() < later.sum() < last.sum() == len(losses)


def test_fine_tuning_takes_the_unlikely_rows_and_then_those_that_it_harmed():
    shortlist = Shortlist(torch.tensor([-9.0, -1, -7, -2]))
    assert shortlist.chosen.tolist() == [True, False, True, False]
    shortlist.revise(torch.tensor([-8.0, -3, -7, -2.01]))
    assert shortlist.chosen.tolist() == [False, True, False, False]


def test_fine_tuning_changes_the_model_that_is_sampled():
    still, tuned = (fit("stasy", tuning_share=0.5, tuning_rate=rate, likelihood_steps=2) for rate in (0, 1))
    assert tuned.log.steps > 6
    assert not still.sample(50, seed=0).equals(tuned.sample(50, seed=0))


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize(
    "columns", [["weight"], ["colour"], ["weight", "gappy"], ["size", "colour"], list(TABLE)]
)
def test_any_mix_of_columns_works(model, columns):
    sample = fit(model, TABLE[columns]).sample(40, seed=0)
    assert list(sample) == columns
    for name, column in sample.items():
        real, drawn = TABLE[name].dropna(), column.dropna()
        assert (drawn.between(real.min(), real.max()) if real.dtype == float else drawn.isin(real)).all()


@pytest.mark.parametrize(("model", "network"), [("tabsyn", LatentMLP), ("stasy", ScoreNetwork)])
@pytest.mark.parametrize("steps", [None, 1, 5])
def test_evaluations_are_the_calls_that_sampling_makes(model, network, steps, monkeypatch):
    generator, forward, calls = fit(model, steps=2)._model.generator, network.forward, []
    monkeypatch.setattr(network, "forward", lambda *inputs: calls.append(1) or forward(*inputs))
    generator.sample(10, seed=0, steps=steps)
    assert len(calls) == generator.evaluations(steps)


def test_paper_effort_has_the_sources_epochs():
    tabsyn, stasy = TabSyn.recipe_for("paper", 32_561), STaSy.recipe_for("paper", 32_561)
    assert (tabsyn.vae_steps, tabsyn.diffusion_steps) == (4_000 * 8, 10_000 * 8)
    assert (stasy.steps - stasy.tuning_steps, stasy.tuning_steps) == (10_000 * 33, 50 * 33)


@pytest.mark.parametrize("model", MODELS)
def test_paper_effort_runs(model):
    settings = {"steps": 4, "width": 16, "sampler_steps": 2}
    sample = Synthesizer(model, "paper", policy="paper", settings=settings).fit(TABLE).sample(20, seed=0)
    assert sample["weight"].between(1, 9).all()


@pytest.mark.parametrize(
    ("model", "name", "value"),
    [
        ("tabsyn", "vae_share", 1.0),
        ("stasy", "sigma_min", 0.0),
        ("stasy", "beta", 0.1),
        ("stasy", "tuning_share", 1.0),
    ],
)
def test_a_setting_out_of_range_is_named(model, name, value):
    with pytest.raises(TabUniteError, match=name):
        fit(model, **{name: value})
