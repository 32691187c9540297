import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError


@pytest.fixture(scope="module")
def parcels():
    rng = np.random.default_rng(0)
    carrier = rng.choice(["bike", "van", "crane"], 2000, p=[0.6, 0.39, 0.01])
    kilos = (
        pd.Series(carrier).map({"bike": 5, "van": 40, "crane": 300}) * rng.uniform(0.7, 1.3, 2000)
    ).round(2)
    packing = rng.uniform(0, 3, 2000).round(2)
    return pd.DataFrame(
        {"carrier": carrier, "kilos": kilos, "packing": packing, "km": rng.uniform(1, 99, 2000).round(3)}
    )


@pytest.fixture(scope="module")
def model(parcels):
    return Synthesizer(effort="quick").fit(parcels)


def test_a_loaded_model_gives_the_same_rows(model, tmp_path):
    model.save(tmp_path / "model")
    loaded = Synthesizer.load(tmp_path / "model")
    pd.testing.assert_frame_equal(loaded.sample(200, seed=4), model.sample(200, seed=4))
    assert loaded.copy_rate == model.copy_rate < 0.002
    assert not loaded.sample(200).equals(loaded.sample(200))


def test_other_columns_follow_a_rare_condition(model):
    cranes = model.sample(200, seed=0, where={"carrier": "crane"})
    assert (cranes["carrier"] == "crane").all() and cranes["kilos"].median() > 100


def test_impute_fills_from_the_rest_of_the_row_and_keeps_the_rest(model, parcels):
    holed = parcels.head(300).iloc[::-1].assign(extra="kept")
    holed.loc[:99, "carrier"] = None
    filled = model.impute(holed)
    assert (filled["carrier"] == parcels["carrier"].head(300).iloc[::-1]).mean() > 0.9
    pd.testing.assert_frame_equal(filled.mask(holed.isna(), None), holed)


def test_impute_solves_what_a_rule_determines(parcels):
    whole = parcels.assign(gross=(parcels["kilos"] + parcels["packing"]).round(2))
    holed = whole.copy()
    holed.loc[:9, "packing"] = holed.loc[10:19, "gross"] = np.nan
    pd.testing.assert_frame_equal(Synthesizer("independent").fit(whole).impute(holed), whole)


def test_misuse_is_named(parcels):
    with pytest.raises(TabUniteError, match="call fit"):
        Synthesizer().sample(5)
    with pytest.raises(TabUniteError, match="too few"):
        Synthesizer().fit(parcels.head(4))
    with pytest.raises(TabUniteError, match="no column 'km'"):
        Synthesizer("independent").fit(parcels).impute(parcels.drop(columns="km"))
