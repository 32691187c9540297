import numpy as np
import pandas as pd
import pytest
import torch

from tabunite import Synthesizer, TabUniteError
from tabunite.models.paper.flow import PaperFlow
from tabunite.models.paper.mlp import PaperMLP
from tabunite.models.registry import MODELS
from tabunite.training.options import EFFORTS

LEARNERS = [name for name, spec in MODELS.items() if not spec.is_control]
SETTINGS = {"smote": {}, "tvae": {"steps": 6000}, "great": {"steps": 70, "batch": 24}}
OWN_SETTINGS = {
    "tabunite": {},
    "stateflow": {"sampler_steps": 2, "calibrate": False},
    "dicflow": {"sampler_steps": 2},
}


@pytest.fixture(scope="module")
def parcels():
    rng = np.random.default_rng(0)
    size = rng.integers(3, size=1500)
    weight = (10 + 10 * size + rng.normal(0, 2, len(size))).round(1)
    return pd.DataFrame({"size": np.array(["small", "medium", "large"])[size], "weight": weight})


def assert_learned(sample):
    """Each size's weights scatter about a mean of their own, neither collapsed nor blurred."""
    weights = sample.groupby("size")["weight"]
    means = weights.mean()
    assert means["large"] - means["small"] == pytest.approx(20, abs=3), "gap"
    assert means.to_dict() == pytest.approx({"small": 10, "medium": 20, "large": 30}, abs=3), "means"
    assert weights.std().between(0.4, 6).all(), "spread"  # 2 in the real rows, and 8.4 across all sizes
    assert weights.nunique().min() >= 20, "distinct values"  # the real rows have about 100


def noise(table):
    return np.random.default_rng(1).normal(size=len(table))


def centres(table):
    return table["size"].map({"small": 10.0, "medium": 20.0, "large": 30.0})


BAD_WEIGHTS = {
    "three constant rows": (centres, "spread"),
    "three rows with a jitter": (lambda real: centres(real) + 0.1 * noise(real), "spread"),
    "six constant rows": (lambda real: centres(real) + 2 * np.sign(noise(real)), "distinct values"),
    "blurred": (lambda real: real["weight"] + 7 * noise(real), "spread"),
    "shifted": (lambda real: real["weight"] + 5, "means"),
    "medium taken for small": (lambda real: real["weight"] - 10 * (real["size"] == "medium"), "means"),
}


@pytest.mark.parametrize("fault", BAD_WEIGHTS)
def test_a_bad_generator_has_not_learned_the_dependency(fault, parcels):
    weights, missed = BAD_WEIGHTS[fault]
    assert_learned(parcels)
    with pytest.raises(AssertionError, match=f"^{missed}"):
        assert_learned(parcels.assign(weight=weights))


def test_shuffled_columns_miss_the_dependency(parcels):
    shuffled, with_rules = (
        Synthesizer("independent", policy=policy).fit(parcels).sample(seed=0) for policy in ("paper", "safe")
    )
    assert np.ptp(shuffled.groupby("size")["weight"].mean()) < 3
    for sample in (shuffled, with_rules):
        with pytest.raises(AssertionError, match=r"^gap"):
            assert_learned(sample)


@pytest.mark.parametrize("model", LEARNERS)
def test_a_saved_model_has_learned_the_dependency(model, parcels, tmp_path):
    if model == "great":
        pytest.importorskip("be_great")
    policy = "paper" if MODELS[model].holds_rows or model == "great" else "safe"  # its copy rate is slow
    settings = SETTINGS.get(model, {"steps": 400})
    Synthesizer(model, "quick", policy=policy, settings=settings).fit(parcels).save(tmp_path / "model")
    sample = Synthesizer.load(tmp_path / "model").sample(1500, seed=0)
    assert_learned(sample)
    assert sample["size"].value_counts(normalize=True).between(0.27, 0.40).all()


@pytest.mark.parametrize("model", ["i2bddpm", "tabddpm"])
def test_the_ddim_sampler_keeps_the_dependency(model, parcels):
    fitted = Synthesizer(model, "quick", settings={"steps": 400, "sampler": "ddim"}).fit(parcels)
    assert_learned(fitted.sample(1500, seed=0, steps=25))


@pytest.mark.parametrize("model", ["oheflow", "tabflow", "oheddpm", "tabddpm"])
@pytest.mark.parametrize("columns", [["size"], ["weight"]])
def test_a_table_of_one_kind_with_gaps(model, columns, parcels):
    gappy = parcels[columns].mask(np.arange(len(parcels))[:, None] % 3 == 0)
    sample = (
        Synthesizer(model, "quick", policy="paper", settings={"steps": 300}).fit(gappy).sample(1000, seed=0)
    )
    assert sample.isna().mean().item() == pytest.approx(1 / 3, abs=0.1)


@pytest.mark.parametrize("model", ["tabunite", "i2bflow"])
@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_a_seed_fixes_the_bytes_and_spares_the_callers_random_state(
    model, precision, parcels, tmp_path, monkeypatch
):
    monkeypatch.setenv("TABUNITE_PRECISION", precision)
    before = torch.get_rng_state()
    for name, seed in {"first": 1, "again": 1, "other": 2}.items():
        settings = {"steps": 5} | ({} if model == "tabunite" else {"sampler_steps": 2})
        Synthesizer(model, "quick", seed, settings=settings).fit(parcels).save(tmp_path / name)
    first, again, other = ((tmp_path / name).read_bytes() for name in ("first", "again", "other"))
    assert first == again != other
    assert torch.equal(before, torch.get_rng_state())


@pytest.mark.parametrize("model", OWN_SETTINGS)
@pytest.mark.parametrize("effort", EFFORTS)
def test_every_effort_runs(model, effort, parcels):
    settings = {"steps": 2, "batch": 32} | OWN_SETTINGS[model]
    sample = Synthesizer(model, effort, policy="paper", settings=settings).fit(parcels).sample(20)
    assert sample["weight"].between(parcels["weight"].min(), parcels["weight"].max()).all()


def test_paper_effort_is_the_papers_size():
    recipe = PaperFlow.recipe_for("paper", rows=100)
    assert (recipe.steps, recipe.batch, recipe.learning_rate, recipe.decay) == (100_000, 4096, 1e-4, 0)
    widths = [layer.out_features for layer in PaperMLP(7, recipe.width).layers[::2]]
    assert widths == [1024, 2048, 2048, 1024, 7]


@pytest.mark.parametrize("model", ["tabunite", "i2bflow"])
def test_a_diverged_run_ends_in_an_error(model, parcels):
    with pytest.raises(TabUniteError, match=r"diverged.*NaN"):
        Synthesizer(model, "quick", settings={"steps": 20, "learning_rate": 1e30}).fit(parcels)


@pytest.mark.parametrize(
    ("settings", "cause"), [({"step": 5}, "unknown setting 'step'.*steps"), ({"steps": 0}, "above zero")]
)
def test_a_bad_setting_is_named(settings, cause, parcels):
    with pytest.raises(TabUniteError, match=cause):
        Synthesizer(settings=settings).fit(parcels)


def test_a_time_cap_ends_on_a_usable_model(parcels):
    model = Synthesizer("i2bflow", "quick", max_seconds=0.5, settings={"steps": 10**7}).fit(parcels)
    assert 0 < model.log.steps < 10**7
    assert set(model.sample(300, seed=0)["size"]) <= set(parcels["size"])
