import copy
import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import Synthesizer
from tabunite.precision import Precision
from tabunite.privacy.people import within_cap
from tabunite.privacy.policy import SAFE
from tabunite.privacy.statistics import Statistics
from tabunite.sampling.copies import CopyGuard

BY_PATIENT = {"person": "patient"}


@pytest.fixture
def visits(rng):
    patient = np.repeat(np.arange(150), 8)
    born = pd.Timestamp("1940-01-01") + pd.to_timedelta(rng.integers(0, 22_000, 150), "D")
    return pd.DataFrame(
        {
            "patient": [f"P{number:04}" for number in patient],
            "born": born[patient],
            "district": rng.choice(list("ABCDEFGH"), 150)[patient],
            "diagnosis": np.where(patient == 0, "kuru", rng.choice(["flu", "gout", "asthma"], 150)[patient]),
            "pulse": rng.integers(50, 120, 1200),
        }
    )


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 2**32), st.integers(10, 60), st.integers(1, 12), st.sampled_from([0, 2, None]))
def test_no_answer_is_a_value_that_few_people_hold(seed, count, most_rows, decimals):
    rng = np.random.default_rng(seed)
    people = np.repeat(np.arange(count), rng.integers(1, most_rows + 1, count))
    own = rng.lognormal(20, 1, count)
    column = np.where(rng.random(count) < 0.3, 0, own if decimals is None else own.round(decimals))[people]
    statistics = Statistics(SAFE, people)
    precision, ends = statistics.precision(column), statistics.range(column)
    knots = statistics.quantile_knots(column, np.linspace(0, 1, 50))[1]
    told = [*ends, *knots, *statistics.sorted(column), *statistics.counts(column).index]
    told += [precision.step, precision.offset / 10 ** (precision.decimals or 0)]
    assert not np.isin(told, column[column > 0]).any()
    assert len(set(people[column >= ends[1]])) >= 5 <= len(set(people[column <= ends[0]]))


def test_a_lone_value_is_no_stride():
    for column in (np.r_[np.zeros(99), 987_654], np.r_[np.zeros(50), np.full(50, 1000.0), 500]):
        assert Statistics(SAFE).precision(column) in (Precision(0), Precision(0, 1000))


def test_what_one_person_repeats_is_still_rare(visits):
    model = Synthesizer("independent", config=BY_PATIENT).fit(visits)
    fake = model.sample(5000, seed=0)
    assert set(fake["diagnosis"]) == {"flu", "gout", "asthma"}
    assert fake["born"].max() < visits["born"].drop_duplicates().nlargest(5).iloc[-1]
    assert fake["born"].isin(visits["born"]).mean() < 0.03
    assert fake.merge(visits, on=["born", "district", "diagnosis"]).empty


def test_nobody_outweighs_the_others():
    people = np.r_[np.zeros(500, int), np.repeat(np.arange(1, 41), 3)]
    assert np.bincount(people[within_cap(people, 5)]).tolist() == [3] * 41
    fees = np.random.default_rng(0).uniform(0, 1000, 41).round(2)
    model = Synthesizer("independent", config=BY_PATIENT).fit(
        pd.DataFrame({"patient": people, "fee": fees[people]})
    )
    assert (abs(model.sample(2000, seed=0)["fee"] - fees[0]) < 30).mean() < 0.2


def test_an_id_column_does_not_switch_the_guard_off(rng, tmp_path):
    real = pd.DataFrame({"age": rng.integers(18, 80, 600), "plan": rng.choice(list("abcdefghij"), 600)})
    lone = real.drop_duplicates(keep=False)
    model = Synthesizer("independent").fit(real.assign(id=np.arange(600)))
    assert model.sample(2000, seed=0).merge(lone).empty
    model.save(tmp_path / "model")
    unguarded = Synthesizer.load(tmp_path / "model").sample(4000, seed=0)
    rare = real.groupby(["age", "plan"]).filter(lambda rows: len(rows) < 5).drop_duplicates()
    assert model.copy_rate == pytest.approx(len(unguarded.merge(rare)) / 4000, abs=0.04)
    assert model.copy_rate > 0.4


def test_a_row_with_a_clipped_or_rare_cell_is_recognised(members, rng):
    members["height"] = rng.normal(170, 10, 400).round(2)
    members.loc[0, "fee"], members.loc[1, "tier"] = 99_999.0, "zeppelin"
    schema = Synthesizer("independent").fit(members).schema
    guard, disguised = (
        CopyGuard.of(schema, members),
        members.head(2).assign(fee=[250.0, members["fee"][1]], tier=[members["tier"][0], "tin"]),
    )
    assert guard.copied(schema.values_of(disguised)).all()
    assert not guard.copied(schema.values_of(disguised.assign(height=170.005))).any()


def test_a_pickle_holds_no_real_value_and_a_copy_keeps_the_guard(visits):
    model = Synthesizer("independent", config=BY_PATIENT).fit(visits)
    pickled = pickle.dumps(model)
    assert not any(each.encode() in pickled for each in {"kuru", *visits["patient"]})
    assert pickle.loads(pickled).copy_rate == model.copy_rate
    assert len(pickle.loads(pickled).sample(10)) == 10
    pd.testing.assert_frame_equal(copy.deepcopy(model).sample(seed=0), model.sample(seed=0))
