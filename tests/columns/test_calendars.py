import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics


def dates(rows, years, is_open):
    # From a year whose Christmas is a working day: an empty weekend is too usual to show a holiday.
    days = pd.date_range("2012-03-01", periods=365 * years)
    weights = is_open(days) * np.where(days.weekday < 5, 1, 0.05)
    return pd.DataFrame({"day": np.random.default_rng(0).choice(days, rows, p=weights / weights.sum())})


def is_no_christmas(days):
    return ~((days.month == 12) & (days.day == 25))


@pytest.mark.parametrize(("rows", "years"), [(8000, 2), (8000, 20)])
def test_nothing_happens_on_a_holiday(rows, years, tmp_path):
    real = dates(rows, years, lambda days: is_no_christmas(days) & (days != "2013-07-04"))
    Synthesizer("independent").fit(real).save(tmp_path / "model")
    sample = pd.DatetimeIndex(Synthesizer.load(tmp_path / "model").sample(50_000, seed=0)["day"])
    assert is_no_christmas(sample).all() and ((sample.month == 12) & (sample.day == 24)).any()
    assert years > 2 or not (sample == "2013-07-04").any()


def test_nothing_happens_out_of_season():
    real = dates(300, 4, lambda days: days.month == 11)
    sample = Synthesizer("independent").fit(real).sample(5000, seed=0)["day"]
    assert sample.dt.dayofyear.between(305 - 8, 335 + 8).all()


@pytest.mark.parametrize("rows", [30, 300, 3000, 30_000])
def test_days_that_are_empty_by_chance_stay_open(rows):
    days = dates(rows, 3, lambda days: 1)["day"].to_numpy().astype("M8[D]").astype(float)
    assert Statistics(SAFE).gaps(days, by_weekday=True) == []


def test_a_gap_does_not_end_at_one_persons_day():
    days = np.r_[np.repeat(np.arange(100), 6), 101, 299, np.repeat(np.arange(301, 400), 6)].astype(float)
    assert Statistics(SAFE).gaps(days, by_weekday=False) == [(105, 293)]
