import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError
from tabunite.datasets.splitting import read_split
from tabunite.schema.person import examine_with_person
from tabunite.settings import TableSettings

START = pd.Timestamp("1935-01-01")


def examined(frame, **settings):
    return examine_with_person(frame, TableSettings(**settings))


def visits(rng, sizes):
    """Rows in no order, and whose each is."""
    count = len(sizes)
    people = pd.DataFrame(
        {
            "birth_date": START + pd.to_timedelta(rng.integers(0, 25_000, count), "D"),
            "postcode": rng.choice(rng.integers(10_000, 99_999, 400), count),
            "sex": rng.choice(["F", "M"], count),
        }
    )
    who = rng.permutation(np.repeat(np.arange(count), sizes))
    frame = people.iloc[who].reset_index(drop=True)
    frame["visit"] = pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 365, len(who)), "D")
    frame["ward"] = rng.choice(["east", "west", "north"], len(who))
    frame["cost"] = rng.gamma(3, 80, len(who)).round(2)
    return frame, who


def assert_found(frame, who, share=0.97):
    person = examined(frame)[1]
    assert person is not None
    numbers = person.numbers(frame)
    people = len(set(who))
    splits = len(set(zip(numbers, who, strict=True))) - people
    assert splits <= (1 - share) * (len(who) - people), person
    assert len(set(numbers)) >= 0.85 * people, person
    return person


@pytest.mark.parametrize("headers", ["own", "none"])
@pytest.mark.parametrize(
    "sizes",
    [[8] * 150, [2] * 200, [20] * 15, [1] * 500 + [2, 3, 5, 9] * 30, [1] * 3000 + [15] * 3, [3] * 8000],
    ids=["even", "twice", "few people", "uneven", "heavy repeaters", "shared birthdays"],
)
def test_columns_that_are_fixed_together_show_the_person(rng, sizes, headers):
    frame, who = visits(rng, sizes)
    assert_found(frame if headers == "own" else frame.set_axis(range(frame.shape[1]), axis=1), who)


def test_a_row_with_an_empty_cell_joins_its_person(rng):
    frame, who = visits(rng, [8] * 150)
    assert_found(frame.mask(rng.random(frame.shape) < 0.04), who)


def test_the_lines_of_all_a_persons_purchases_are_theirs(rng):
    frame, who = visits(rng, [5] * 100)
    lines = np.repeat(frame.index, 3)
    frame = frame.drop(columns="cost").rename(columns={"visit": "date"}).loc[lines].reset_index(drop=True)
    assert_found(frame.assign(cost=rng.normal(size=1500)), who[lines])


def test_a_date_of_birth_alone_shows_the_person(rng):
    frame, who = visits(rng, [4] * 200)
    assert_found(frame[["birth_date", "cost"]], who)


def test_a_few_rows_many_times_over_are_a_few_people(rng):
    who = np.repeat(np.arange(20), 10)
    frame = pd.DataFrame(rng.normal(size=(20, 3))[who]).assign(at=1.6e9 + 61.37 * np.arange(200))
    assert_found(frame, who)


def test_coarse_traits_show_the_person_together(rng):
    frame, who = visits(rng, [4] * 500)
    coarse = {"age": 2023 - frame.pop("birth_date").dt.year, "postcode": frame["postcode"] % 61}
    assert_found(frame.assign(**coarse), who)


def test_many_coarse_answers_show_the_person(rng):
    frame, who = visits(rng, [6] * 200)
    answers = {f"q{at}": rng.integers(0, 5, 200)[who] for at in range(8)}
    assert_found(frame[["cost"]].assign(x=rng.integers(18, 80, 200)[who], **answers), who)


@pytest.mark.parametrize("stamp", [None, "row", "time"])
@pytest.mark.parametrize("columns", ["fine", "coarse"])
def test_duplicated_rows_are_one_person(rng, stamp, columns):
    sizes = {"fine": [1000, 900, 800], "coarse": [5] * 9}[columns]
    table = pd.DataFrame({f"c{at}": rng.integers(0, size, 300) for at, size in enumerate(sizes)})
    who = rng.permutation(np.repeat(np.arange(300), rng.integers(1, 6, 300)))
    frame = table.iloc[who].reset_index(drop=True)
    if stamp:
        frame[stamp] = frame.index if stamp == "row" else START + pd.to_timedelta(frame.index * 977, "s")
    assert_found(frame, who)


def test_an_email_is_one_persons_however_it_is_typed(rng):
    who = rng.integers(0, 80, 400)
    emails = [f"p{each}@mail.test" if at % 3 else f" P{each}@Mail.test" for at, each in enumerate(who)]
    assert_found(pd.DataFrame({"x": emails, "cost": rng.normal(size=400)}), who, 1)


def test_the_choice_protects_people_and_leaves_a_table(rng):
    frame, who = visits(rng, [6] * 300)
    frame = frame.assign(patient_id=7000 + who, visit_id=np.arange(len(who)))
    assert examined(frame)[1].columns == ["patient_id"]
    for doctors in (who % 12, rng.integers(0, 70, len(who))):
        assert examined(frame.assign(doctor_id=[f"D{n:06}" for n in doctors]))[1].columns == ["patient_id"]
    assert examined(frame.assign(household_id=who // 3))[1].columns == ["household_id"]
    assert examined(frame.assign(account_id=who // 25))[1].columns == ["patient_id"]


def strangers(rng, rows=3000):
    def listed(count):
        return rng.integers(0, count, rows)

    def words(count, stem):
        return np.array([stem + "".join(rng.choice(list("bcdfgklm"), 5)) for _ in range(count)])

    city, product, flight, store, age = listed(300), listed(40), listed(400), listed(120), 18 + listed(60)
    day = pd.Series(pd.Timestamp("2021-01-01") + pd.to_timedelta(listed(700), "D"))
    return {
        "coarse": {"age": age, "sex": np.array(["F", "M"])[listed(2)], "plan": listed(3)},
        "bands": {"age": age, "age_group": age // 10, "birth_year": 2024 - age, "sex": listed(2)},
        "places": {"city": words(300, "x")[city], "state": words(30, "y")[city % 30], "age": age},
        "nameless places": {"a": words(300, "x")[city], "b": rng.normal(size=300)[city], "age": age},
        "postcodes": {"zip": 10_000 + city * 37, "lat": rng.normal(size=300)[city], "age": age},
        "incomes": {"zip": 10_000 + city * 37, "median_income": rng.integers(9, 999, 300)[city], "age": age},
        "birthplaces": {"birth_city": words(300, "x")[city], "birth_state": words(30, "y")[city % 30]},
        "pay scale": {
            "occupation": words(40, "o")[product],
            "salary": rng.integers(20_000, 90_000, 40)[product],
            "age": age,
        },
        "prices": {"a": words(40, "p")[product], "b": rng.gamma(2, 9, 40).round(2)[product]},
        "shoes": {
            "product": words(300, "p")[city],
            "price": rng.gamma(2, 9, 300).round(2)[city],
            "gender": np.array(["men", "women"])[city % 2],
            "units": listed(4),
        },
        "calendar": {"d": day, "m": day.dt.month, "n": day.dt.day, "w": day.dt.day_name(), "k": listed(5)},
        "flights": {
            "flight": [f"UA{n * 7}" for n in flight],
            "miles": rng.integers(90, 3000, 400)[flight],
            "delay": listed(90),
        },
        "stores": {"store_id": 4000 + store, "area": rng.integers(90, 3000, 120)[store], "sold": listed(900)},
        "first names": {
            "first_name": words(200, "A")[city % 200],
            "last_name": words(400, "B")[flight],
            "sex": np.array(["F", "M"])[city % 2],
        },
        "birthdays": visits(rng, [1] * rows)[0],
        "sellers": {"sales_rep": [f"rep{n}@shop.test" for n in listed(12)], "sold": listed(900)},
    }


@pytest.mark.parametrize("name", strangers(np.random.default_rng(0), 10))
def test_rows_that_repeat_by_nature_are_strangers(rng, name):
    assert examined(pd.DataFrame(strangers(rng)[name]))[1] is None


def test_what_one_person_repeats_is_as_rare_as_one_row(rng):
    frame, who = visits(rng, [8] * 100)
    frame["x"] = [f"K{each * 7}Z" for each in who]
    frame["y"] = [f"lives at the old mill number {each} by the river" for each in who]
    frame["z"] = who + 1
    kinds = {name: each.inference.kind for name, each in examined(frame)[0].items()}
    assert [kinds[name] for name in ("x", "y", "z", "ward")] == [
        "identifier",
        "text",
        "identifier",
        "category",
    ]


def test_too_few_people_are_refused_unless_the_user_knows_better(rng):
    frame, who = visits(rng, [30] * 6)
    frame = frame.assign(patient_id=[f"P{each}" for each in who])
    with pytest.raises(TabUniteError, match=r"'patient_id'.* 6 person.*--no-person"):
        Synthesizer("independent").fit(frame)
    assert Synthesizer("independent", config={"person": False}).fit(frame).schema.person is None


def test_a_users_own_file_is_split_by_people(rng, tmp_path):
    frame, _ = visits(rng, [8] * 150)
    frame.to_csv(tmp_path / "table.visits.csv", index=False)
    train, test, name = read_split("tabunite.datasets.own:read", tmp_path, 0.2)
    assert (len(train), len(test), name) == (960, 240, "80/20 by person")
    assert train.merge(test, on=["birth_date", "postcode"]).empty
    assert read_split("tabunite.datasets.own:read", tmp_path, 0.2, person=False).name == "80/20"


@pytest.mark.parametrize("lasting", [False, True])
def test_the_strata_of_a_survey_are_told_from_people_by_what_lasts(rng, lasting):
    stratum = rng.integers(0, 3000, 4000)
    frame = pd.DataFrame(
        {
            "factor": rng.gamma(3, 60_000, 3000).round()[stratum],
            "sex": rng.choice(["F", "M"], 3000)[stratum],
            "race": rng.choice(list("abc"), 3000)[stratum],
            "hours": rng.integers(10, 60, 4000),
        }
    )
    education = rng.choice(list("uvwxyz"), 4000)
    frame["education"] = np.where(lasting & (rng.random(4000) < 0.9), education[stratum], education)
    assert (examined(frame)[1] is not None) == lasting
