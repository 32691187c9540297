import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite.encoding.modes import Modes
from tabunite.encoding.slots import CellEncoder, MinMaxEncoder, ModeEncoder
from tabunite.privacy.policy import PAPER, SAFE
from tabunite.privacy.statistics import Statistics

ENCODERS = [ModeEncoder, MinMaxEncoder, CellEncoder]
quick = settings(derandomize=True, max_examples=25, deadline=None, database=None)
columns = st.lists(
    st.floats(-1e9, 1e9, width=32) | st.sampled_from([0.0, 7.0, np.nan]), min_size=1, max_size=80
)


def with_labels(values):
    codes = np.arange(len(values)) % 4 - 1
    return pd.DataFrame({"number": values, "label": pd.Categorical.from_codes(codes, ["a", "b", "c"])})


@pytest.mark.parametrize("encoder_class", ENCODERS)
@quick
@given(values=columns)
def test_slots_are_in_range_and_decode_to_the_table(encoder_class, values):
    table = with_labels(values)
    encoder = encoder_class.fit(table, Statistics(PAPER))
    arrays = encoder.encode(table)
    assert arrays["scalars"].shape == (len(table), len(encoder.scalars))
    assert (np.abs(arrays["scalars"]) <= 1).all()
    assert ((arrays["choices"] >= 0) & (arrays["choices"] < list(encoder.choices.values()))).all()
    tolerance = 1e-5 * (1 + table["number"].fillna(0).abs().max())
    pd.testing.assert_frame_equal(encoder.decode(arrays), table, atol=tolerance)


@pytest.mark.parametrize("encoder_class", ENCODERS)
@quick
@given(values=columns, seed=st.integers(0, 99))
def test_whatever_a_generator_makes_decodes_inside_the_real_range(encoder_class, values, seed):
    table, rng = with_labels(values), np.random.default_rng(seed)
    encoder = encoder_class.fit(table, Statistics(SAFE))
    sizes = np.array(list(encoder.choices.values()), int)
    made = {
        "scalars": rng.uniform(-1.3, 1.3, (50, len(encoder.scalars))).clip(-1, 1),
        "choices": (rng.random((50, len(sizes))) * sizes).astype(int),
    }
    numbers = encoder.decode(made)["number"]
    assert table["number"].hasnans or not numbers.hasnans
    assert (
        table["number"].isna().all() or numbers.dropna().between(*table["number"].agg(["min", "max"])).all()
    )


def test_a_mixture_finds_the_modes():
    rng = np.random.default_rng(0)
    values = np.r_[rng.normal(0, 1, 1500), rng.normal(50, 3, 500)]
    modes = Modes.mixture(values, Statistics(PAPER))
    _, chosen = modes.encode(values, rng)
    assert set(chosen[:1500]).isdisjoint(chosen[1500:])
    assert np.take(modes.centres, chosen[1500:]).mean() == pytest.approx(50, abs=1)
    assert np.take(modes.radii, chosen[:1500]).mean() < 8


@pytest.mark.parametrize("fit", [Modes.mixture, Modes.single])
def test_few_rows_give_neither_an_end_nor_a_mode(fit):
    values = np.r_[np.random.default_rng(0).normal(size=200), 1000, 1001]
    assert fit(values, Statistics(PAPER)).high == 1001
    safe = fit(values, Statistics(SAFE))
    assert not np.isin([safe.low, safe.high, *safe.centres], values).any()
    assert max(safe.centres) < 250
