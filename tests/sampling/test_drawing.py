import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError
from tabunite.sampling import drawing


@pytest.fixture
def visits(members, rng):
    members["region"] = members["tier"].map({"bronze": "north", "copper": "north", "tin": "south"})
    members["seen"] = pd.Timestamp("2024-03-01") + pd.to_timedelta(rng.integers(0, 20 * 86_400, 400), "s")
    members["income"] = rng.choice(["<=50K", ">50K", None], 400)
    members["risk"] = rng.choice(["low", "medium", "high"], 400)
    members["paid"] = rng.random(400) < 0.1
    members["id"] = np.arange(400)
    return members


@pytest.mark.parametrize(
    ("where", "query"),
    [
        ({"tier": "tin", "age": (30, 40)}, "tier == 'tin' and 30 <= age <= 40"),
        ({"age": [20, 50], "paid": True}, "age in (20, 50) and paid"),
        ({"income": None}, "income.isna()"),
        (["income=>50K", "fee>400", "fee<=450"], "income == '>50K' and 400 < fee <= 450"),
        (["tier!=tin", "age=60..", "paid=false"], "tier != 'tin' and age >= 60 and not paid"),
        ("tier=tin|copper", "tier != 'bronze'"),
        ("risk>=medium", "risk != 'low'"),
        ("seen=2024-03-10", "seen.dt.day == 10"),
        ("seen>2024-03-10", "seen.dt.day > 10"),
    ],
)
def test_exactly_n_rows_meet_the_condition(visits, look_alike, where, query):
    assert len(look_alike(visits, rows=50, where=where).query(query)) == 50


@pytest.mark.parametrize(
    ("where", "cause"),
    [
        ("tier=gold", "unknown value of tier"),
        ("colour=red", "unknown column"),
        ("age>200", "run from"),
        ("age=30.5", "steps of 1"),
        ("age=old", "not one"),
        ("age=", "no empty cells"),
        (["age>50", "age<40"], "no row can meet"),
        (["tier=tin", "region=north"], "tier -> region"),
        ("seen=soon", "dates"),
        ("id=3", "made up"),
    ],
)
def test_an_impossible_condition_fails_before_any_row_is_drawn(visits, where, cause):
    schema = Synthesizer("independent").fit(visits).schema
    with pytest.raises(TabUniteError, match=cause):
        drawing.draw_batches(schema, generator=None, rows=10, seed=0, where=where)


def test_balance(visits, look_alike):
    assert look_alike(visits, rows=200, balance="paid")["paid"].sum() == 100


def test_batches_keep_ids_unique_and_add_up_to_the_sample(visits, monkeypatch):
    monkeypatch.setattr(drawing, "_BATCH_CELLS", 900)
    model = Synthesizer("independent").fit(visits)
    batches = list(model.sample_batches(950, seed=3))
    assert max(map(len, batches)) == 100
    pd.testing.assert_frame_equal(pd.concat(batches, ignore_index=True), model.sample(950, seed=3))
    assert pd.concat(batches)["id"].is_unique


def test_rare_rows_are_redrawn_without_losing_a_point_mass(rng):
    debt = np.where(rng.random(1000) < 0.6, 0, rng.uniform(1, 900, 1000).round(2))
    real = pd.DataFrame(
        {"age": rng.integers(18, 80, 1000), "tier": rng.choice(list("abc"), 1000), "debt": debt}
    )
    model = Synthesizer("independent").fit(real)
    fake = model.sample(seed=0)
    shared_by = real.value_counts().reindex(pd.MultiIndex.from_frame(fake)).dropna()
    assert shared_by.min() >= 5
    assert model.copy_rate > 0.2
    assert (fake["debt"] == 0).mean() == pytest.approx((debt == 0).mean(), abs=0.04)


def test_the_real_control_gives_each_row_once(members):
    fake = Synthesizer("real", policy="paper").fit(members).sample(seed=0)
    assert fake.value_counts().sort_index().equals(members.value_counts().sort_index())


def test_a_corner_in_which_most_rows_are_copies_keeps_its_share(rng):
    end = np.where(rng.random(1200) < 1 / 3, 99_999, rng.integers(0, 3000, 1200))
    real = pd.DataFrame(
        {"age": rng.integers(18, 80, 1200), "tier": rng.choice(list("abc"), 1200), "end": end}
    )
    fake = Synthesizer("independent").fit(real).sample(4000, seed=0)
    assert (fake["end"] == 99_999).mean() == pytest.approx((end == 99_999).mean(), abs=0.025)


def test_moments_at_the_ends_of_the_range_keep_office_hours(members, rng, look_alike):
    seconds = rng.integers(0, 900, 400) * 86_400 + rng.integers(9 * 3600, 17 * 3600, 400)
    members["seen"] = pd.Timestamp("2021-01-01") + pd.to_timedelta(seconds, "s")
    assert look_alike(members, rows=4000)["seen"].dt.hour.between(9, 16).all()


def test_a_dozen_whole_numbers_stay_whole(rng, look_alike):
    real = pd.DataFrame(
        {"sum": rng.choice(9000, 12, replace=False) * 1.0, "fee": rng.uniform(1, 99, 12).round(2)}
    )
    fake = look_alike(real, rows=50)
    assert (fake["sum"] % 1 == 0).all() and fake["fee"].equals(fake["fee"].round(2))
