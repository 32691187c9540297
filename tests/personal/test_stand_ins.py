"""Stand-ins look like the real column, agree within a row, and are nobody's."""

import numpy as np
import pandas as pd
import pytest
from faker import Faker

from tabunite import Synthesizer
from tabunite.metrics.alignment import align
from tabunite.personal.lexicon import names_in
from tabunite.privacy.policy import SAFE
from tabunite.report.distributions import distribution
from tabunite.schema.fitting import fit_schema
from tabunite.schema.modelled import training_table
from tabunite.settings import TableSettings

ROWS = 300
IS_MALE = np.arange(ROWS) % 2 == 1


def people(locale):
    fake = Faker(locale)
    fake.seed_instance(0)
    first = [fake.first_name_male() if is_male else fake.first_name_female() for is_male in IS_MALE]
    return pd.Series(first), pd.Series([fake.last_name() for _ in IS_MALE])


def fitted(**columns):
    table = pd.DataFrame(columns | {"score": np.random.default_rng(0).normal(size=ROWS).round(3)})
    return Synthesizer(model="independent").fit(table)


@pytest.mark.parametrize("locale", ["de_DE", "ru_RU", "el_GR", "ja_JP", "th_TH"])
def test_names_keep_their_language_and_order_and_follow_a_coded_sex(locale):
    first, last = people(locale)
    made = fitted(x=last + " " + first, code=np.where(IS_MALE, 1, 2)).sample(200, seed=0)
    female, male = names_in(locale).given
    given = made.x.str.split().str[-1]
    assert given[made.code == 1].isin(male).mean() > 0.9 and given[made.code == 2].isin(female).mean() > 0.9
    assert not made.x.isin(last + " " + first).any()


def test_titles_are_learned_as_labels_and_fit_the_sex(tmp_path):
    first, last = people("en_US")
    titles = pd.Series(np.where(IS_MALE, np.where(np.arange(ROWS) % 10 == 1, "Master.", "Mr."), "Mrs."))
    titles[:3] = "Capt."
    names, sex = last + ", " + titles + " " + first, np.where(IS_MALE, "male", "female")
    schema, evidence = fit_schema(pd.DataFrame({"name": names, "sex": sex}), TableSettings(), SAFE)
    learned = training_table(schema, evidence)["name"]
    assert (learned.str.endswith("Master.") == (titles == "Master.")).all()
    fitted(name=names, sex=sex).save(tmp_path / "model")
    made = Synthesizer.load(tmp_path / "model").sample(300, seed=0)
    title = made.name.str.extract(r"^\w+, (\w+)\. \w+$")[0]
    assert set(title) == {"Mr", "Mrs", "Master"} and ((title == "Mrs") == (made.sex == "female")).all()
    assert b"Capt" not in (tmp_path / "model").read_bytes()


def test_a_master_is_a_boy_whatever_the_model():
    first, last = people("en_US")
    age = np.random.default_rng(0).integers(1, 80, 4 * ROWS)
    names = np.where(age < 13, "Master ", "Mr ") + np.tile(first + " " + last, 4)
    table = pd.DataFrame({"name": names, "age": age})
    made = Synthesizer(model="independent").fit(table).sample(500, seed=0)
    assert (made.name.str.startswith("Master ") == (made.age < 13)).all()


def test_one_persons_columns_agree_and_another_person_differs():
    first, last = people("en_US")
    made = fitted(
        first_name=first,
        last_name=last,
        full_name=(first + " " + last).str.upper(),
        email=first + "." + last + "@corp.test",
        login=first + last,
        doctor=(first + " " + last)[np.arange(ROWS) // 15 + 7].to_numpy(),
    ).sample(300, seed=0)
    assert (made.full_name == (made.first_name + " " + made.last_name).str.upper()).all()
    joined = (made.first_name + made.last_name).str.lower().str.replace("[^a-z]", "", regex=True)
    for column in (made.email, made.login):
        assert (column.str.lower().str.replace(r"\d.*|\.", "", regex=True) == joined).all()
    assert (made.doctor.str.upper() != made.full_name).mean() > 0.98
    assert not made.first_name.isin(first).any() and not made.last_name.isin(last).any()


def test_no_real_name_comes_back_when_the_table_has_every_listed_one():
    real = np.resize(names_in("ja_JP").family[0], ROWS)
    made = fitted(**{"姓": real}).sample(200, seed=0)["姓"]
    assert made.notna().all() and not made.isin(real).any() and not made.map(str.isascii).any()


@pytest.mark.parametrize("dtype", [object, "category"])
def test_labels_keep_their_shares_and_lose_their_payees(dtype, tmp_path):
    labels = ["Card payment"] * 3 + ["Salary", "Quolt Vrent <qv@corp.test>", "Osk Zurm <oz@corp.test>"]
    details = pd.Series(np.resize(labels, ROWS), dtype=dtype)
    model = fitted(details=details)
    shares = model.sample(2000, seed=0).details.value_counts(normalize=True).to_dict()
    assert shares == pytest.approx(
        {"Card payment": 1 / 2, "Salary": 1 / 6, "[name] <[email]>": 1 / 3}, abs=0.04
    )
    model.save(tmp_path / "model")
    assert not any(word in (tmp_path / "model").read_bytes() for word in (b"Quolt", b"Zurm", b"corp.test"))
    public = fit_schema(details.to_frame("details"), TableSettings(public=["details"]), SAFE)[0]
    assert set(public.columns["details"].labels) == set(labels)


def test_a_report_scores_masks_as_their_labels_and_prints_no_payee():
    real = pd.DataFrame({"details": ["Salary", "Fee", "Rent Mary Jones", "Rent John Smith"] * 20})

    def bars(synthetic):
        tables = align(real, synthetic, None, TableSettings())
        shown = distribution(tables.columns[0], tables.train, tables.synthetic).bars
        return {bar.label: (bar.real, bar.synthetic) for bar in shown}

    plain = {"Salary": (0.25, 0.25), "Fee": (0.25, 0.25)}
    assert bars(real.replace("Rent .*", "Rent [name]", regex=True)) == plain | {"Rent [name]": (0.5, 0.5)}
    assert bars(real) == plain | {"(all others)": (0.5, 0.5)}


def test_two_middle_names_differ(look_alike):
    fake = Faker("en_US")
    fake.seed_instance(0)
    names = [f"{fake.last_name()}, {' '.join(fake.first_name() for _ in range(3))}" for _ in range(200)]
    words = look_alike(pd.DataFrame({"name": names}))["name"].str.split(expand=True)
    assert (words[2] == words[3]).mean() < 0.05
