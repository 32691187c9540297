"""Each family is found, can be declared, and holds in the rows of a saved model that learns no dependence."""

import tomllib

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError
from tabunite.privacy.policy import PAPER, SAFE
from tabunite.schema.config_file import config_text
from tabunite.schema.fitting import fit_schema
from tabunite.settings import Settings
from tests.fitting import prepare

ROWS = 600
OPEN_END = pd.Timestamp("9999-12-31")


def moments(rng, first, span, unit="D"):
    return pd.Series(pd.Timestamp(first) + pd.to_timedelta(rng.integers(0, span, ROWS), unit))


def minors(rng):
    age = rng.integers(0, 80, ROWS)
    return {
        "age": age,
        "marital": np.where(age < 18, "single", rng.choice(["single", "married", "divorced"], ROWS)),
        "hours": np.where(age < 18, rng.integers(0, 21, ROWS), rng.integers(0, 61, ROWS)),
    }


def pregnancies(rng):
    sex = rng.choice(["female", "male"], ROWS)
    return {"sex": sex, "pregnant": np.where((sex == "female") & (rng.random(ROWS) < 0.3), "yes", "no")}


def cases(rng):
    status = rng.choice(["open", "closed", "void"], ROWS)
    return {
        "status": status,
        "refund": np.where(status == "closed", rng.uniform(1, 90, ROWS).round(2), np.nan),
    }


def garages(rng):
    columns = {"door": rng.choice(["up", "side"], ROWS), "area": rng.integers(200, 900, ROWS)}
    return pd.DataFrame(columns | {"built": rng.integers(1950, 2020, ROWS)})[rng.random(ROWS) < 0.7].reindex(
        range(ROWS)
    )


def grades(rng):
    grade = rng.integers(0, 3, ROWS)
    return {"grade": np.array(list("ABC"))[grade], "pay": 30 + 12 * grade + rng.integers(0, 19, ROWS)}


def invoices(rng):
    price, count = rng.lognormal(3, 1, ROWS).round(2), rng.integers(1, 9, ROWS)
    off = rng.choice([0, 5, 10, 25], ROWS)
    return {"price": price, "count": count, "off": off, "total": (price * count * (1 - off / 100)).round(2)}


def deliveries(rng):
    price, count = rng.lognormal(3, 1, ROWS).round(2), rng.integers(1, 9, ROWS)
    post = rng.choice([0, 4.9, 7.5], ROWS)
    return {"price": price, "count": count, "post": post, "total": (price * count + post).round(2)}


def rates(rng):
    cost, hours = rng.uniform(20, 300, ROWS).round(2), rng.integers(1, 9, ROWS)
    return {"rate": (cost / hours).round(2), "cost": cost, "hours": hours}


def margins(rng):
    cost, price = rng.uniform(20, 50, ROWS).round(2), rng.uniform(60, 150, ROWS).round(2)
    return {"cost": cost, "price": price, "margin": (100 * (price - cost) / price).round(1)}


def shares(rng):
    return pd.DataFrame((100 * rng.dirichlet([2, 3, 4, 2], ROWS)).round(1), columns=list("abcd"))


def years_old(born, day):
    return day.dt.year - born.dt.year - (day.dt.strftime("%m%d") < born.dt.strftime("%m%d"))


def visits(rng):
    born, seen = moments(rng, "1940-01-01", 20_000), moments(rng, "2020-01-01", 1_000)
    return {"born": born, "seen": seen, "age": years_old(born, seen)}


def census(rng):
    born = moments(rng, "1940-01-01", 20_000)
    born[:2] = pd.to_datetime(["1970-06-30", "1970-07-01"])  # so that no other day fits
    return {"born": born, "age": 2024 - born.dt.year - (born.dt.month > 6)}


def essays(rng):
    sent = moments(rng, "2023-01-01", 200 * 86_400, "s").dt.tz_localize("Asia/Tokyo")
    day = sent.dt.tz_localize(None).dt.normalize()
    return {"sent": sent, "due": day + pd.to_timedelta(rng.choice([0, 0, 1, 2, 5], ROWS), "D")}


def rankings(rng):
    return pd.DataFrame(np.argsort(rng.random((ROWS, 4)) + np.arange(4) / 10) + 1, columns=list("abcd"))


def choices(rng):
    colours = np.array(["red", "green", "blue", "pink", "grey"])[np.argsort(rng.random((ROWS, 5)))]
    return pd.DataFrame(colours[:, :3], columns=["first", "second", "third"])


def incomes(rng):
    codes = rng.choice([0, -9, -8, 99_999], ROWS, p=[0.8, 0.05, 0.1, 0.05])
    return {"income": np.where(codes, codes, rng.integers(500, 6_000, ROWS))}


def contracts(rng):
    start = moments(rng, "2020-01-01", 900).astype("M8[us]")
    end = (start + pd.to_timedelta(rng.integers(1, 60, ROWS), "D")).astype("M8[us]")
    return {"start": start, "end": end.mask(rng.random(ROWS) < 0.3, OPEN_END)}


def near(first, second, within):
    return (first - second).abs() <= within + 1e-9


# A table, the rule that is found in it, and what every row must then obey.
FAMILIES = [
    (minors, "if age < 18 then marital = single", lambda f: (f.age >= 18) | (f.marital == "single")),
    (minors, "if age < 18 then hours <= 20", lambda f: (f.age >= 18) | (f.hours <= 20)),
    (pregnancies, "if sex = male then pregnant = no", lambda f: (f.sex != "male") | (f.pregnant == "no")),
    (
        cases,
        "refund is empty exactly when status != closed",
        lambda f: f.refund.notna() == (f.status == "closed"),
    ),
    (garages, "door, area, built are filled together", lambda f: f.count(axis=1).isin([1, 4])),
    (
        grades,
        "if grade = A then pay <= 48",
        lambda f: (f.pay - 12 * f.grade.map("ABC".index)).between(30, 48),
    ),
    (
        invoices,
        "total = price * count * (1 - off / 100)",
        lambda f: near(f.total, f.price * f["count"] * (1 - f.off / 100), 0.005),
    ),
    (deliveries, "total = price * count + post", lambda f: near(f.total, f.price * f["count"] + f.post, 0)),
    (rates, "rate = cost / hours", lambda f: near(f.rate, f.cost / f.hours, 0.005)),
    (
        margins,
        "margin = 100 * (1 - cost / price)",
        lambda f: near(f.margin, 100 - 100 * f.cost / f.price, 0.05),
    ),
    (shares, "a + b + c + d = 100", lambda f: near(f.a + f.b + f.c + f.d, 100, 0.2)),
    (visits, "age = years(born, seen)", lambda f: f.age == years_old(f.born, f.seen)),
    (
        census,
        "age = years(born, '2024-06-30')",
        lambda f: f.age == 2024 - f.born.dt.year - (f.born.dt.month > 6),
    ),
    (essays, "date(sent) <= due", lambda f: f.sent.dt.tz_localize(None).dt.normalize() <= f.due),
    (rankings, "a, b, c, d all differ", lambda f: (np.sort(f[list("abcd")]) == [1, 2, 3, 4]).all(axis=1)),
    (
        choices,
        "first, second, third all differ",
        lambda f: f[["first", "second", "third"]].nunique(axis=1) == 3,
    ),
    (
        incomes,
        "income has codes -9|-8|99999",
        lambda f: f.income.isin([-9, -8, 99_999]) | f.income.between(500, 6_000),
    ),
    (
        contracts,
        "end has codes 9999-12-31",
        lambda f: (f.end == OPEN_END) | (f.end - f.start).dt.days.between(1, 59),
    ),
]
families = pytest.mark.parametrize(("make", "rule", "obeys"), FAMILIES, ids=[each[1] for each in FAMILIES])


def table(make, seed=3):
    rng = np.random.default_rng(seed)
    return pd.DataFrame(make(rng)).assign(weight=rng.normal(700, 9, ROWS).round(3))


def rules_of(frame, policy=SAFE, **settings):
    return prepare(frame, policy, **settings)[0].rules


@families
def test_it_is_found_and_holds(make, rule, obeys, look_alike):
    real = table(make)
    assert obeys(real).all() and rule in [each.declaration for each in rules_of(real)]
    assert obeys(look_alike(real, rows=1500)).all()


@families
def test_it_can_be_declared_and_written_down(make, rule, obeys):
    real = table(make)
    assert rule in [each.declaration for each in rules_of(real, PAPER, rules=[rule]) if each.declared]
    schema, evidence = fit_schema(real, Settings(), SAFE)
    written = tomllib.loads(config_text(schema, evidence, Settings(), list(real)))["rules"]
    assert rule in written
    assert [each.describe() for each in rules_of(real, rules=written)] == [
        each.describe() for each in schema.rules
    ]


@families
def test_a_typo_does_not_hide_it(make, rule, obeys):
    real = table(make)
    for name in real.columns[:-1]:
        slipped = real.assign(**{name: np.roll(real[name].array, 1)})
        for row in np.flatnonzero(~obeys(slipped))[5:6]:
            mistyped = real.assign(**{name: real[name].where(real.index != row, slipped[name])})
            assert rule in [each.declaration for each in rules_of(mistyped)]


@families
def test_shuffled_columns_yield_nothing_but_codes(make, rule, obeys, rng):
    shuffled = table(make).apply(lambda column: column.iloc[rng.permutation(ROWS)].reset_index(drop=True))
    assert [each for each in rules_of(shuffled) if len(each.names) > 1] == []


def test_the_default_model_obeys_all_at_once_and_so_do_its_guesses(rng):
    makers = dict.fromkeys(make for make, _, _ in FAMILIES)
    real = pd.concat(
        [table(make, seed).add_prefix(f"{make.__name__} ") for seed, make in enumerate(makers)], axis=1
    )
    model = Synthesizer(effort="quick").fit(real)
    hidden = np.arange(ROWS)[:, None] % 9 == np.arange(real.shape[1]) % 9
    for rows in (model.sample(seed=0), model.impute(real.mask(hidden))):
        for make, rule, obeys in FAMILIES:
            part = rows.filter(like=f"{make.__name__} ").rename(columns=lambda name: name.split()[1])
            assert obeys(part).all(), rule


@pytest.mark.parametrize("make", [minors, pregnancies, cases, garages, grades, choices, incomes, contracts])
def test_mending_keeps_each_columns_shares(make, look_alike):
    real = table(make)
    fake = look_alike(real, rows=3000)
    for name in real:
        assert fake[name].isna().mean() == pytest.approx(real[name].isna().mean(), abs=0.02)
        for value in real[name].dropna().sort_values().iloc[20::40]:
            assert (fake[name].dropna() <= value).mean() == pytest.approx(
                (real[name].dropna() <= value).mean(), abs=0.04
            )


def test_rounded_shares_miss_their_whole_as_often_as_real_ones(look_alike):
    real = table(shares)
    exact = [near(each[list("abcd")].sum(axis=1), 100, 0).mean() for each in (real, look_alike(real))]
    assert exact[1] == pytest.approx(exact[0], abs=0.1)


@pytest.mark.parametrize(
    ("make", "where", "query"),
    [
        (minors, "age<18", "age < 18 and marital == 'single' and hours <= 20"),
        (cases, "status=open", "status == 'open' and refund.isna()"),
        (incomes, "income=-8", "income == -8"),
        (incomes, "income<0", "income in (-8, -9)"),
        (incomes, "income=1000..2000", "1000 <= income <= 2000"),
        (rankings, ["a=4", "b=1"], "a == 4 and b == 1 and c + d == 5"),
        (visits, "age=40..50", "40 <= age <= 50"),
    ],
)
def test_conditions(make, where, query, look_alike):
    assert len(look_alike(table(make), rows=40, where=where).query(query)) == 40


@pytest.mark.parametrize(
    ("make", "where"),
    [
        (minors, ["age<10", "marital=married"]),
        (cases, ["status=open", "refund>5"]),
        (cases, ["status=closed", "refund="]),
        (garages, ["door=up", "area="]),
        (choices, ["first=red", "third=red"]),
        (invoices, ["price=20", "count=2", "off=0", "total=50"]),
    ],
)
def test_a_condition_against_a_rule_is_refused(make, where, look_alike):
    with pytest.raises(TabUniteError, match="because of the rule"):
        look_alike(table(make), where=where)
