import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError


def series(stores, times):
    rows = pd.MultiIndex.from_product(
        [[f"Store {each}" for each in "ABCDEF"[:stores]], times], names=["store", "day"]
    )
    return rows.to_frame(index=False).assign(
        sales=np.random.default_rng(0).uniform(100, 900, len(rows)).round(2)
    )


DAYS = pd.date_range("2023-01-01", periods=60)


@pytest.mark.parametrize(
    "times", [DAYS, pd.date_range("2019-01-31", periods=48, freq="ME"), DAYS[DAYS.weekday < 5]]
)
@pytest.mark.parametrize("stores", [3, 6])
def test_a_store_has_no_day_twice_and_a_full_series_goes_on(stores, times, tmp_path):
    real = series(stores, times)
    Synthesizer("independent").fit(real).save(tmp_path / "model")
    model = Synthesizer.load(tmp_path / "model")
    for rows in (len(real) // 2, len(real), 3 * len(real)):
        fake = model.sample(rows, seed=0)
        assert len(fake) == rows and not fake.duplicated(["store", "day"]).any()
        assert fake["day"].max() <= times[-1] or rows > len(real) // 2
        assert fake["day"].dt.is_month_end.all() == times.is_month_end.all()


def test_a_moved_row_keeps_the_rules():
    real = series(6, DAYS)
    fake = Synthesizer("independent").fit(real.assign(weekday=real["day"].dt.day_name())).sample(seed=0)
    assert (
        not fake.duplicated(["store", "day"]).any() and (fake["weekday"] == fake["day"].dt.day_name()).all()
    )


def test_a_key_without_room_gives_way_only_if_it_was_not_declared():
    real, where = series(6, DAYS), {"day": "2023-01-20"}
    assert len(Synthesizer("independent").fit(real).sample(12, 0, where)) == 12
    with pytest.raises(TabUniteError, match=r"the key \(store, day\) has no more values"):
        Synthesizer("independent", config={"key": ["store", "day"]}).fit(real).sample(12, 0, where)


def test_a_declared_key_must_hold_and_gets_fresh_ids(rng):
    real = series(6, DAYS).assign(ticket=rng.choice(3_000, 360, replace=False))
    with pytest.raises(TabUniteError, match="is not unique"):
        Synthesizer("independent", config={"key": "day"}).fit(real)
    real = real.rename(columns={"ticket": "size"})
    assert Synthesizer("independent", config={"key": "size"}).fit(real).sample(900)["size"].is_unique
