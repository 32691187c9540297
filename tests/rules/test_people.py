"""Evidence for a rule counts people, and a rule stores nobody's value."""

import numpy as np
import pandas as pd
import pytest

from tabunite.privacy.policy import SAFE
from tabunite.schema.fitting import fit_schema
from tabunite.settings import TableSettings


def rules_of(frame, person=None):
    return fit_schema(frame, TableSettings(person=person), SAFE)[0].rules


def patients(count, rng):
    born = pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.choice(20_000, count, replace=False), "D")
    columns = {"patient": [f"P{number:05}" for number in range(count)], "born": born}
    for at in range(1, 4):
        columns[f"label {at}"] = [f"l{each}" for each in rng.integers(0, 3**at, count)]
        columns[f"score {at}"] = rng.normal(20 * at, 8, count).round()
        columns[f"sparse {at}"] = rng.poisson(0.1 * at, count)
    return pd.DataFrame(columns)


@pytest.mark.parametrize(("count", "visits"), [(300, 8), (40, 30), (12, 100)])
def test_repeated_rows_yield_no_rule_that_their_originals_would_not(count, visits, rng):
    once = patients(count, rng)
    repeated = once.loc[once.index.repeat(visits)].assign(pulse=rng.integers(50, 120, count * visits))
    assert rules_of(once) == [] and rules_of(repeated, "patient") == []


def test_what_holds_of_many_people_is_still_found(rng):
    once = patients(300, rng)
    once["ward"] = once["label 2"].map(lambda label: f"w{int(label[1:]) % 3}")
    visits = once.loc[once.index.repeat(8)].assign(fee=rng.uniform(5, 90, 2400).round(2))
    visits["tax"] = (visits["fee"] * 0.2).round(2)
    assert {rule.describe() for rule in rules_of(visits, "patient")} >= {"label 2 -> ward", "tax = 0.2 * fee"}


def test_a_band_does_not_start_at_one_persons_value(rng):
    pay = np.r_[rng.integers(20_000, 90_000, 398), 41_236, 41_237]
    frame = pd.DataFrame({"pay": pay, "grade": np.where(pay < 41_237, "junior", "senior")})
    (bands,) = rules_of(frame)
    assert bands.keys[1] % 500 == 0 and abs(bands.keys[1] - 41_237) < 1000
