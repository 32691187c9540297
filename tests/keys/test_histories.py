import pickle

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError
from tabunite.histories.splitting import split_table
from tabunite.privacy.policy import SAFE
from tabunite.schema.keys.one_table import fit_keyed_schema
from tabunite.settings import Settings

QUICK = {"effort": "quick", "settings": {"steps": 10}}
FIXED = ["patient_id", "email", "born", "sex", "rate"]


def visits(people=80, seed=0):
    rng = np.random.default_rng(seed)
    patients = pd.DataFrame(
        {
            "patient_id": [f"P{each:05}" for each in np.sort(rng.choice(10**5, people, replace=False))],
            "email": [f"patient{each}@mail.test" for each in range(people)],
            "born": pd.Timestamp("1950-01-01") + pd.to_timedelta(rng.integers(0, 15_000, people), "D"),
            "sex": pd.Categorical(rng.choice(["F", "M"], people)),
            "rate": rng.integers(20, 90, people),
        }
    )
    rows = patients.loc[patients.index.repeat(rng.integers(1, 8, people))].reset_index(drop=True)
    gaps = pd.Series(rng.integers(1, 60, len(rows))).groupby(rows["patient_id"]).cumsum()
    hours = rng.integers(1, 9, len(rows))
    rows.insert(1, "day", pd.Timestamp("2023-01-01") + pd.to_timedelta(gaps, "D"))
    return rows.assign(
        ward=rng.choice(["east", "west"], len(rows)),
        hours=hours,
        cost=hours * rows["rate"],
        pulse=rng.normal(70, 9, len(rows)).round(2),
    )


def split(frame, **config):
    settings = Settings.load(config)
    return split_table(frame, *fit_keyed_schema(frame, settings, SAFE), settings)


@pytest.fixture(scope="module")
def real():
    return visits()


@pytest.fixture(scope="module")
def model(real):
    return Synthesizer(**QUICK).fit(real, rules=["cost = rate * hours"])


def is_a_history(fake):
    return (fake.groupby("patient_id")[FIXED].nunique() == 1).all(axis=None) and fake[
        "patient_id"
    ].duplicated().any()


def test_people_recur_with_their_fixed_columns_and_the_tables_layout(real, model):
    fake = model.sample(seed=0)
    assert len(fake) == len(real) and fake.dtypes.equals(real.dtypes) and is_a_history(fake)
    assert 0.7 < fake["patient_id"].nunique() / real["patient_id"].nunique() < 1.4
    assert not fake["patient_id"].isin(real["patient_id"]).any()
    assert fake.equals(fake.sort_values(["patient_id", "day"], kind="stable"))
    assert (fake["cost"] == fake["rate"] * fake["hours"]).all()
    assert not set(real["patient_id"][model.held_out]) & set(real["patient_id"][~model.held_out])
    assert list(model.schema.kinds) == list(real) and model.check.passed and model.copy_rate < 0.05


@pytest.mark.parametrize("where", [{"sex": "F", "rate": (40, 60)}, {"ward": "east"}])
def test_conditions_hold_on_fixed_and_on_changing_columns(model, where):
    fake = model.sample(101, 0, where)
    assert len(fake) == 101 and is_a_history(fake)
    for name, wanted in where.items():
        assert (fake[name].between(*wanted) if name == "rate" else fake[name] == wanted).all()


def test_balance_and_a_condition_that_hardly_any_history_meets(model):
    assert list(model.sample(60, 0, balance="ward")["ward"].value_counts()) == [30, 30]
    assert list(model.sample(70, 0, {"pulse": 70.01})["pulse"]) == [70.01] * 70


def test_batches_keep_people_apart(model, monkeypatch):
    monkeypatch.setattr("tabunite.sampling.drawing._BATCH_CELLS", 1000)
    batches = list(model.sample_batches(250, seed=0))
    assert [len(each) for each in batches] == [100, 100, 50]
    assert pd.concat([each["patient_id"].drop_duplicates() for each in batches]).is_unique


def test_a_saved_model_gives_histories_and_imputes(real, model, tmp_path):
    model.save(tmp_path / "model")
    loaded = Synthesizer.load(tmp_path / "model")
    assert is_a_history(fake := loaded.sample(90, seed=1))
    assert fake.equals(pickle.loads(pickle.dumps(model)).sample(90, seed=1))
    assert loaded.impute(real.head(20).assign(cost=None))["cost"].tolist() == real["cost"].head(20).tolist()


def test_a_few_typos_and_gaps_leave_a_column_fixed_but_a_change_does_not(rng):
    frame = visits(150)
    frame.loc[rng.choice(len(frame), 9), "born"] += pd.Timedelta(days=1)
    frame["rate"] = frame["rate"].where(rng.random(len(frame)) > 0.3)
    later = frame.groupby("patient_id").cumcount()
    frame["plan"] = np.where((later > 3) & frame["patient_id"].str.endswith(tuple("012")), "plus", "basic")
    frame["alarm"] = rng.random(len(frame)) < 0.02
    people, rows = split(frame).history.levels
    assert (set(people.columns), people.gaps, rows.order) == (set(FIXED), ("rate",), "day")


def test_an_invoice_is_a_level_between_a_person_and_the_rows(real, rng):
    frame = real.assign(invoice_id=rng.choice(10**7, len(real), replace=False))
    frame = (
        frame.loc[frame.index.repeat(2)]
        .assign(pulse=rng.random(2 * len(real)))
        .sort_values("day", ascending=False)
    )
    history = split(frame).history
    assert [level.ids for level in history.levels] == [("patient_id",), ("invoice_id",), ()]
    assert (history.order, history.by_time, history.levels[-1].columns) == ("day", -1, ("pulse",))


def test_duplicates_are_no_history_and_neither_is_one_that_is_switched_off(real):
    people = real.drop_duplicates("patient_id")
    copies = people.loc[people.index.repeat(3)].assign(row=np.arange(3 * len(people)))
    assert split(copies) is split(copies.drop(columns="patient_id")) is split(real, history=False) is None
    with pytest.raises(TabUniteError, match="no person has several different ones"):
        split(copies, order="day")
    with pytest.raises(TabUniteError, match="fixed for a person"):
        split(real, order="born")


def test_every_manager_is_an_employee_of_the_output(rng):
    ids = rng.choice(900_000, 200, replace=False) + 100_000
    managers = pd.array([None, *(ids[rng.integers(min(at, 90))] for at in range(1, 200))], "Int64")
    frame = pd.DataFrame({"employee_id": ids, "manager_id": managers, "age": rng.integers(20, 65, 200)})
    model = Synthesizer(**QUICK).fit(frame)
    assert model.schema.person is None
    for fake in (model.sample(150, 0), model.sample(40, 0, {"age": (30, 40)})):
        assert fake["employee_id"].is_unique and fake.dtypes.equals(frame.dtypes)
        assert (
            fake["manager_id"].dropna().isin(fake["employee_id"]).all()
            and fake["manager_id"].notna().mean() > 0.8
        )
        assert not fake["manager_id"].isin(ids).any()
