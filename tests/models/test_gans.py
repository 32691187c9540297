import numpy as np
import pandas as pd
import pytest
import torch

from tabunite import TabUniteError
from tabunite.encoding.slots import MinMaxEncoder
from tabunite.models.gan.corruption import Corruption
from tabunite.models.gan.ctgan import RowsByCondition
from tabunite.models.gan.game import Session, wasserstein_loss
from tabunite.models.gan.medgan import AveragingDiscriminator
from tabunite.models.gan.space import PointSpace, RealPoints, Standardise
from tabunite.models.gan.vsa import ReconstructionPenalty, VsaCTGAN
from tabunite.models.registry import MODELS
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics
from tabunite.training.hardware import Hardware
from tabunite.training.options import EFFORTS, TrainOptions

GANS = ["ctgan", "tablegan", "medgan", "cwgan"]
WRAPPED = [f"vsa-{gan}" for gan in GANS]


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    kind = rng.choice(3, 400, p=[0.8, 0.18, 0.02])
    return pd.DataFrame(
        {
            "kind": pd.Categorical.from_codes(kind, ["a", "b", "c"]),
            "size": kind + rng.normal(0, 0.1, 400),
            "gappy": np.where(rng.random(400) < 0.3, np.nan, rng.integers(1, 4, 400)),
            "flag": pd.Categorical.from_codes(rng.integers(-1, 2, 400), ["no", "yes"]),
        }
    )


@pytest.fixture(scope="module")
def real(table):
    encoder = MinMaxEncoder.fit(table, Statistics(SAFE))
    return RealPoints(PointSpace(encoder), encoder.encode(table))


def fit(model, table, effort="quick", seed=0, max_seconds=None, **settings):
    spec = MODELS[model]
    encoder = spec.encoder_class().fit(table, Statistics(SAFE))
    short = {"steps": 4, "batch": 20, "width": 8} | ({"vsa_steps": 4} if model in WRAPPED else {})
    options = TrainOptions(effort, seed, short | settings, max_seconds, "cpu")
    return spec.generator_class().train(encoder, encoder.encode(table), options)


def weights(model, table, **options):
    return b"".join(array.tobytes() for array in fit(model, table, **options)[0].to_bundle().arrays.values())


@pytest.mark.parametrize("gan", GANS)
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_weight_zero_is_the_plain_gan_and_any_other_reaches_the_generator(gan, precision, table, monkeypatch):
    monkeypatch.setenv("TABUNITE_PRECISION", precision)
    before = torch.get_rng_state()
    plain = weights(gan, table)
    assert weights(f"vsa-{gan}", table, vsa_weight=0) == plain
    assert weights(f"vsa-{gan}", table) == weights(f"vsa-{gan}", table) != plain
    assert weights(gan, table, seed=1) != plain
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("model", WRAPPED)
def test_the_autoencoder_stays_fixed_while_its_gradient_flows(model, table, monkeypatch):
    states, slopes, call = [], [], ReconstructionPenalty.__call__

    def watched(penalty, points):
        states.append(torch.nn.utils.parameters_to_vector(penalty.autoencoder.parameters()))
        loss = call(penalty, points)
        slopes.append(torch.autograd.grad(loss, points, retain_graph=True)[0].abs().sum())
        return loss

    monkeypatch.setattr(ReconstructionPenalty, "__call__", watched)
    fit(model, table)
    assert len(states) == 4
    assert all(torch.equal(state, states[0]) and not state.requires_grad for state in states)
    assert min(slopes) > 0


def test_the_penalty_is_higher_on_rows_whose_columns_do_not_go_together(real):
    hardware = Hardware.choose("cpu")
    with hardware.seeded(0):
        recipe = VsaCTGAN.recipe_for("quick", 100)
        penalty = ReconstructionPenalty(Session(real, hardware, TrainOptions()), recipe)
        points = real[torch.arange(4000) % len(real)]
        broken = torch.where(real.space.places("size"), points.roll(1, dims=0), points)
        assert penalty(broken) > 1.3 * penalty(points)


def corrupted(real, scheme, rate):
    points = real[torch.arange(len(real))]
    return points, Corruption(scheme, rate, real, torch.Generator().manual_seed(0))(points)


@pytest.mark.parametrize("rate", [0.3, 0.6])
def test_a_swap_takes_whole_columns_from_one_other_row(real, rate):
    points, spoiled = corrupted(real, "swap", rate)
    size = real.space.places("size")
    assert (spoiled != points)[:, size].float().mean() == pytest.approx(rate, abs=0.07)
    for name in ("kind", "flag"):
        assert (spoiled[:, real.space.places(name)].sum(dim=1) == 1).all()
    points, swapped = corrupted(real, "swap", 1.0)
    assert sorted(swapped.tolist()) == sorted(points.tolist())
    assert (swapped != points).any(dim=1).all()


def test_the_other_corruptions(real):
    points, untouched = corrupted(real, "none", 1.0)
    assert torch.equal(untouched, points)
    assert not corrupted(real, "dropout", 1.0)[1].any()
    torch.testing.assert_close(corrupted(real, "mean", 1.0)[1], points.mean(dim=0).expand_as(points))
    assert (corrupted(real, "noise", 1.0)[1] - points).var() == pytest.approx(0.25, abs=0.02)
    assert torch.equal(corrupted(real, "noise", 0.0)[1], points)


def test_training_by_sampling_lifts_rare_labels_and_finds_rows_that_hold_them(real, table):
    places = real.space.places("kind", "flag").nonzero()[:, 0]
    sampler = RowsByCondition(real, places)
    logs = np.log1p(table["kind"].value_counts(sort=False).to_numpy())
    np.testing.assert_allclose(sampler.odds[:3], logs / logs.sum(), rtol=1e-5)
    conditions = torch.eye(len(places)).repeat(300, 1)
    rows = sampler.rows(conditions)
    assert ((real[rows][:, places] * conditions).sum(dim=1) == 1).all()
    assert set(rows[2 :: len(places)].tolist()) == set(np.flatnonzero(table["kind"] == "c"))


def test_the_wasserstein_loss_of_a_linear_critic():
    critic = torch.nn.Linear(2, 1, bias=False)
    critic.weight.data = torch.tensor([[3.0, 4.0]])
    loss = wasserstein_loss(critic, torch.ones(6, 2), torch.zeros(6, 2), penalty=10)
    assert loss.item() == pytest.approx(-7 + 10 * (5 - 1) ** 2)


def test_minibatch_averaging_makes_a_rows_score_depend_on_its_batch():
    with Hardware.choose("cpu").seeded(0):
        judge, batch = AveragingDiscriminator(3, 32), torch.randn(8, 3)
    assert not torch.allclose(judge(batch)[0], judge(batch[:1].expand(8, 3))[0], atol=1e-4)


@pytest.mark.parametrize("model", WRAPPED)
@pytest.mark.parametrize("columns", [["kind"], ["size"], ["gappy", "flag"], ["constant"]])
@pytest.mark.parametrize("rows", [1, 60])
def test_tables_of_one_kind_of_column_and_of_few_rows_work(model, table, columns, rows):
    part = table.assign(constant=pd.Categorical(["x"] * len(table)))[columns].head(rows)
    fitted, _ = fit(model, part, steps=2, vsa_steps=2)
    assert fitted.sample(0, 0).empty
    sample = fitted.sample(1025, 0)
    assert len(sample) == 1025 and sample.dtypes.equals(part.dtypes)
    assert not (sample.isna().any() & part.notna().all()).any()


@pytest.mark.parametrize("model", WRAPPED)
@pytest.mark.parametrize("effort", EFFORTS)
def test_a_loaded_model_samples_the_same_rows(model, effort, table):
    fitted, _ = fit(model, table[["kind", "gappy"]], effort, steps=1, vsa_steps=1)
    loaded = type(fitted).from_bundle(fitted.to_bundle(), fitted.encoder)
    pd.testing.assert_frame_equal(loaded.sample(50, 1), fitted.sample(50, 1))
    assert not fitted.sample(50, 2).equals(fitted.sample(50, 1))


def test_paper_effort_is_the_papers_size():
    recipe = VsaCTGAN.recipe_for("paper", rows=10_000)
    assert (recipe.steps, recipe.batch, recipe.pack, recipe.width, recipe.noise) == (6000, 500, 10, 256, 128)
    assert (recipe.vsa_steps, recipe.vsa_batch) == (30_000, 100)


def test_cwgan_keeps_the_shares_of_its_class_before_any_training(table):
    sample = fit("cwgan", table, steps=1, label="kind")[0].sample(5000, 0)
    shares = [each["kind"].value_counts(normalize=True, sort=False) for each in (sample, table)]
    np.testing.assert_allclose(*shares, atol=0.02)


def test_a_time_cap_covers_every_phase(table):
    fitted, log = fit("vsa-medgan", table, max_seconds=0.5, steps=10**8, vsa_steps=10**8)
    assert 1 < log.steps < 10**5
    assert fitted.sample(10, 0)["size"].notna().all()


@pytest.mark.parametrize(
    ("model", "settings", "cause"),
    [
        ("ctgan", {"vsa_weight": 1}, "unknown setting 'vsa_weight'"),
        ("ctgan", {"batch": 21}, "multiple of pack"),
        ("vsa-ctgan", {"batch": 21}, "multiple of pack"),
        ("medgan", {"batch": 1}, "2 or more"),
        ("medgan", {"momentum": 1}, "under 1"),
        ("medgan", {"learning_rate": 1e38}, "diverged"),
        ("cwgan", {"label": "size"}, "unknown label column 'size'; choose from: kind, flag"),
        ("vsa-cwgan", {"corruption": "swp"}, "unknown corruption 'swp'; choose from: swap"),
        ("vsa-cwgan", {"corruption_rate": 1.5}, "from 0 to 1"),
    ],
)
def test_a_bad_setting_is_named(model, settings, cause, table):
    with pytest.raises(TabUniteError, match=cause):
        fit(model, table, **settings)


def test_a_critic_can_tell_apart_the_bulk_of_a_long_tailed_column(table):
    tailed = table.assign(size=np.random.default_rng(0).lognormal(0, 2, len(table)))
    encoder = MinMaxEncoder.fit(tailed, Statistics(SAFE))
    real = RealPoints(PointSpace(encoder), encoder.encode(tailed))
    points = real[torch.arange(len(real))]
    seen = Standardise(real)(points)
    assert len(seen[:, 0].bfloat16().unique()) > 1.5 * len(points[:, 0].bfloat16().unique())
    assert seen[:, 0].std() == pytest.approx(1, abs=0.01)
    assert torch.equal(seen[:, real.space.scalars :], points[:, real.space.scalars :])
