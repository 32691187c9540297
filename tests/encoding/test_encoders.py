import doctest

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.preprocessing import QuantileTransformer

from tabunite.bundle import Bundle
from tabunite.encoding import codebooks
from tabunite.encoding.curve import QuantileCurve
from tabunite.encoding.quantile import fit_quantiles, from_normal, to_normal
from tabunite.encoding.states import StateEncoder
from tabunite.models.registry import ENCODINGS, ModelSpec
from tabunite.privacy.policy import PAPER, SAFE
from tabunite.privacy.statistics import Statistics

quick = settings(derandomize=True, max_examples=40, deadline=None, database=None)
numbers = st.floats(-1e9, 1e9, width=32) | st.sampled_from([0.0, 1.0, 40.0])


@st.composite
def tables(draw):
    rows = draw(st.integers(1, 60))
    column = lambda cells: draw(st.lists(cells | st.none(), min_size=rows, max_size=rows))  # noqa: E731
    labels = pd.Series(column(st.sampled_from(["a", "NA", "", "é", "b"])), dtype=object)
    return pd.DataFrame(
        {"number": pd.Series(column(numbers), dtype=float), "label": labels.astype("category")}
    )


def round_trip(encoder, table):
    arrays = encoder.encode(table)
    if "low" in arrays:
        arrays["levels"] = (arrays["low"].astype(float) + arrays["high"]) / 2
    return encoder.decode(arrays)


@pytest.mark.parametrize("encoding", ENCODINGS)
@quick
@given(table=tables())
def test_a_stored_encoder_gives_back_labels_gaps_and_numbers_in_order(encoding, table, tmp_path_factory):
    encoder_class = ModelSpec("", encoding).encoder_class()
    path = tmp_path_factory.getbasetemp() / f"{encoding}.safetensors"
    encoder_class.fit(table, Statistics(PAPER)).to_bundle().save(path)
    back = round_trip(encoder_class.from_bundle(Bundle.load(path)), table)
    pd.testing.assert_series_equal(back["label"].astype(object), table["label"].astype(object))
    assert back["number"].isna().equals(table["number"].isna())
    ordered = back["number"][table["number"].dropna().sort_values().index]
    # Levels are float32, so order holds to that precision of the column's range.
    assert (np.diff(ordered) >= -1e-5 * np.ptp(table["number"].fillna(0))).all()
    assert ordered.between(table["number"].min(), table["number"].max()).all()


@pytest.mark.parametrize("encoding", ENCODINGS)
def test_numbers_come_back_nearly_unchanged(encoding):
    table = pd.DataFrame({"x": np.random.default_rng(0).normal(size=3000)})
    back = round_trip(ModelSpec("", encoding).encoder_class().fit(table, Statistics(PAPER)), table)
    assert np.abs(back["x"] - table["x"]).max() < 0.01


def test_codebook_examples():
    failed, attempted = doctest.testmod(codebooks)
    assert (failed, attempted) == (0, 2)


@pytest.mark.parametrize("codebook", [codebooks.analog_bits, codebooks.dictionary, codebooks.wide_dictionary])
@quick
@given(categories=st.integers(1, 600))
def test_every_code_decodes_to_its_own_category(codebook, categories):
    codes = codebook(categories)
    assert codebooks.nearest_code(codes, codes).tolist() == list(range(categories))


def test_an_unused_bit_pattern_goes_to_its_nearest_code_and_not_the_last():
    codes = codebooks.analog_bits(5)
    assert codes.shape == (5, 3)
    assert codebooks.nearest_code(np.array([[0.9, 1.0, 1.0]]), codes).tolist() == [3]


def test_quantiles_agree_with_scikit_learn():
    rng = np.random.default_rng(0)
    values = np.where(rng.random(6000) < 0.3, 0, rng.lognormal(size=6000).round(1))
    theirs = QuantileTransformer(n_quantiles=200, output_distribution="normal").fit(values[:, None])
    quantiles = fit_quantiles(values, 1)
    np.testing.assert_allclose(
        to_normal(values, quantiles), theirs.transform(values[:, None])[:, 0], atol=1e-6
    )
    scores = rng.normal(size=500)
    np.testing.assert_allclose(
        from_normal(scores, quantiles), theirs.inverse_transform(scores[:, None])[:, 0]
    )


@quick
@given(values=st.lists(numbers, min_size=5, max_size=200))
def test_a_curve_rises_and_returns_shared_values_exactly(values):
    values = np.array(values)
    curve = QuantileCurve.fit(values, Statistics(SAFE))
    assert (np.diff(curve.levels) >= 0).all() and (np.diff(curve.values) >= 0).all()
    distinct, counts = np.unique(values, return_counts=True)
    shared = distinct[counts >= 5]
    low, high = curve.levels_of(shared)
    assert curve.value_at((low + high) / 2).tolist() == shared.tolist()
    assert (high - low >= counts[counts >= 5] / len(values) - 1e-9).all()


def test_the_safe_encoder_stores_no_number_that_few_rows_hold():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"amount": rng.lognormal(size=1000), "rooms": rng.integers(1, 5, 1000).astype(float)}
    )
    table.loc[:3, "rooms"] = 2.5
    encoder = StateEncoder.fit(table, Statistics(SAFE))
    stored = np.concatenate([array.ravel() for array in encoder.to_bundle().arrays.values()])
    assert not np.isin([2.5, *table["amount"]], stored).any()
    assert len(encoder.curves["amount"].values) <= len(table) / 5
    assert encoder.numbers["rooms"].states.tolist() == [1, 2, 3, 4]


def test_links_are_found_only_where_columns_tie_beyond_chance():
    rng = np.random.default_rng(0)
    bill, other = rng.integers(1, 9000, (2, 4000)).astype(float)
    paid = np.where(rng.random(4000) < 0.3, bill, rng.integers(1, 9000, 4000))
    encoder = StateEncoder.fit(pd.DataFrame({"bill": bill, "other": other, "paid": paid}), Statistics(SAFE))
    assert [(link.column, link.sources) for link in encoder.links] == [("paid", ["bill"])]
