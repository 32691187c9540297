import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import TabUniteError
from tabunite.privacy.policy import PAPER, SAFE
from tabunite.sampling.finish import make_valid
from tabunite.schema.summary import summarise
from tests.fitting import prepare


def found(frame, policy=SAFE):
    return [rule.describe() for rule in prepare(frame, policy)[0].rules]


@pytest.mark.parametrize("rows", [10, 25, 100, 1000, 20_000])
def test_independent_columns_yield_no_rule(rows):
    for seed in range(5):
        rng = np.random.default_rng(seed)
        columns = {}
        for at in range(1, 5):
            columns[f"shifted {at}"] = rng.normal(3 * at, 1, rows).round(at - 1)
            columns[f"sparse {at}"] = rng.poisson(0.02 * at**3, rows)
            columns[f"label {at}"] = np.char.add("l", np.minimum(rng.zipf(1 + at / 2, rows), 50).astype(str))
        assert found(pd.DataFrame(columns)) == []


def test_dates_stay_in_order_and_as_far_apart(members, rng, look_alike):
    members["start"] = pd.Timestamp("2022-01-01") + pd.to_timedelta(rng.integers(0, 700, 400), "D")
    members["end"] = (members["start"] + pd.to_timedelta(rng.integers(0, 20, 400), "D")).mask(
        members["age"] < 25
    )
    assert found(members) == ["start <= end", "end is empty exactly when age < 25"]
    assert found(members, PAPER) == []
    fake = look_alike(members)
    assert (fake["end"] - fake["start"]).dt.days.dropna().between(0, 19).all()
    assert fake["end"].isna().mean() == pytest.approx(members["end"].isna().mean(), abs=0.04)


def test_an_invoice_adds_up_after_rounding(members, rng, look_alike):
    members["count"] = rng.integers(1, 9, 400)
    members["net"] = (members["fee"] * members["count"]).round(2)
    members["tax"] = (members["net"] * 0.19).round(2)
    members["postage"] = rng.choice([0, 0, 4.9, 7.5], 400)
    members["total"] = (members["net"] + members["tax"] + members["postage"]).round(2)
    fake = look_alike(members, rows=2000)
    assert np.allclose(fake["net"], fake["fee"] * fake["count"], rtol=0, atol=1e-6)
    assert np.allclose(fake["tax"], fake["net"] * 0.19, rtol=0, atol=0.00501)
    assert np.allclose(fake["total"], fake["net"] + fake["tax"] + fake["postage"], rtol=0, atol=1e-6)
    assert set(fake["postage"]) == {0, 4.9, 7.5}
    assert fake["total"].max() <= members["total"].nlargest(5).iloc[-1]


def test_what_follows_from_a_label_or_a_range(members, rng, look_alike):
    town = np.concatenate([rng.integers(0, 12, 397), [12, 13, 14]])
    members["town"], members["county"], members["toll"] = (
        [f"t{n}" for n in town],
        [f"c{n % 4}" for n in town],
        town % 3 * 2.5,
    )
    members["band"] = np.where(members["fee"] < 100, "cheap", "dear")
    fake = look_alike(members)
    number = fake["town"].str[1:].astype(int)
    assert number.max() == 11
    assert (fake["county"] == "c" + (number % 4).astype(str)).all() and (
        fake["toll"] == number % 3 * 2.5
    ).all()
    assert ((fake["fee"] < 100) == (fake["band"] == "cheap")).all()


def test_fixed_combinations(members, rng, look_alike):
    kind = rng.integers(0, 6, 400)
    members["kind"], members["box"] = (
        [f"k{n}" for n in kind],
        [f"b{n % 6}" for n in kind + rng.integers(0, 2, 400)],
    )
    assert set(look_alike(members).value_counts(["kind", "box"]).index) == set(
        members.value_counts(["kind", "box"]).index
    )


def test_a_declared_rule_holds_despite_a_few_slips(members, rng, look_alike):
    members["list - price"] = (members["fee"] + rng.uniform(0, 400, 400)).round(2)
    members.loc[:2, "list - price"] = 1.0
    assert found(members) == []
    fake = look_alike(members, rules=["list - price > fee"])
    assert (fake["list - price"] > fake["fee"]).all()


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("fee < age", "rows break it"),
        ("fee < cost", "'cost'"),
        ("fee < tier", "needs numbers"),
        ("fee", "cannot read"),
        ("if tier = tin then fee > 400", "rows break it"),
        ("if tier = gold then fee > 1", "unknown value of tier"),
        ("if size = big then fee > 1", "'size'"),
        ("fee >= 300", "rows break it"),
        ("fee has codes -9", "5 people"),
        ("tier, fee all differ", "needs numbers"),
    ],
)
def test_a_wrong_rule_is_refused(members, rule, cause):
    with pytest.raises(TabUniteError, match=cause):
        prepare(members, SAFE, rules=[rule])


def test_shares_of_a_whole_add_up_and_stay_in_range(rng, look_alike):
    shares = rng.multinomial(100, rng.dirichlet([0.5, 1, 2], 400))
    fake = look_alike(pd.DataFrame(shares, columns=["coal", "wind", "sun"]))
    assert (fake.sum(axis=1) == 100).all() and (fake >= 0).all(axis=None)


def test_parts_of_a_date_agree_with_it(members, rng, look_alike):
    def parts(frame):
        day = frame["day"].dt
        return frame.assign(
            year=day.year, quarter=day.quarter, weekday=day.day_name(), weekend=day.weekday > 4
        )

    members["day"] = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 1000, 400), "D")
    fake = look_alike(parts(members))
    pd.testing.assert_frame_equal(fake, parts(fake))


def test_declared_bounds_and_several_conditions(members, rng, look_alike):
    members["extra"] = np.where(
        (members["tier"] == "tin") & (members["age"] > 60), 0, rng.integers(0, 4, 400)
    )
    rules = ["20 <= fee <= 480", "age < 78", "if tier = tin and age > 60 then extra = 0"]
    fake = look_alike(members, rules=rules)
    assert fake["fee"].between(20, 480).all() and fake["age"].max() == 77
    assert set(fake.query("tier == 'tin' and age > 60")["extra"]) == {0}


def test_any_arithmetic_can_be_declared(members, rng, look_alike):
    def bill(frame):
        return np.minimum(frame["fee"], 300) * 1.1 + np.floor(frame["age"] / 10) ** 2

    members["bill (net)"] = bill(members).round(2)
    fake = look_alike(members, rules=["bill (net) = min(fee, 300) * 1.1 + floor(age / 10) ** 2"])
    assert np.allclose(fake["bill (net)"], bill(fake), rtol=0, atol=0.00501)


def test_a_rule_is_never_run_as_code(members):
    for text in (
        "fee = __import__('os').getpid() * age",
        "fee = age.real",
        "fee = abs(age)(age)",
        "fee = age *",
    ):
        with pytest.raises(TabUniteError, match=r"cannot read|unknown column"):
            prepare(members, SAFE, rules=[text])


def test_a_rare_class_is_no_typo(members, rng):
    members["end"] = members["fee"] + rng.uniform(1, 50, 400).round(2) * np.where(np.arange(400) < 8, -1, 1)
    assert found(members) == []


def test_nested_flags_give_one_rule_each_and_inspect_shows_a_few(rng, look_alike):
    level = rng.integers(0, 61, 1220)
    flags = pd.DataFrame({f"q{at}": np.where(level <= at, "yes", "no") for at in rng.permutation(60)})
    schema = prepare(flags, SAFE)[0]
    assert len(schema.rules) == 59
    assert sum(rule["main"] for rule in summarise(schema, flags)["rules"]) == 12
    fake = look_alike(flags, rows=1220)[[f"q{at}" for at in range(60)]] == "yes"
    assert (np.diff(fake.astype(int)) >= 0).all()
    assert np.allclose(fake.mean(), (flags[fake.columns] == "yes").mean(), atol=0.04)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.integers(0, 10**6), st.sampled_from([12, 40, 300]))
def test_whatever_is_found_can_be_mended_and_leaves_the_real_rows_in(seed, rows):
    rng = np.random.default_rng(seed)
    level, number = rng.integers(0, 4, rows), rng.integers(0, 10 ** rng.integers(1, 5), rows) / 4
    made = [
        np.array(list("abcd"))[level],
        number,
        np.where(level == 0, np.nan, rng.normal(size=rows).round(1)),
        np.where(level > 1, -9, number + rng.integers(0, 3, rows)),
        np.where(number < np.median(number), 0, rng.poisson(3, rows)),
        number * level,
        pd.Timestamp("2020-01-01") + pd.to_timedelta(number, "D"),
        rng.random(rows) < level / 3,
    ]
    real = pd.DataFrame({f"c{at}": made[at] for at in rng.permutation(8)[: rng.integers(2, 9)]})
    schema, table = prepare(real, SAFE)
    drawn = schema.from_modelled(
        table.apply(lambda cells: cells.sample(300, replace=True, random_state=rng, ignore_index=True))
    )
    assert make_valid(schema, drawn, rng).mean() > 0.8
    values = schema.values_of(real)
    for rule in schema.rules:
        assert rule.broken(values, schema.columns).sum() <= max(4, 0.02 * rows)


def test_a_duration_has_no_calendar(rng):
    took = pd.to_timedelta(rng.integers(0, 6 * 86_400, 600), "s")
    frame = pd.DataFrame({"took": took, "fee": np.array(list("abcdef"))[took.days]})
    assert found(frame) == ["took -> fee (by range)"]


@pytest.mark.parametrize("rows", [300, 3000])
def test_correlated_numbers_have_no_corner(rows):
    for seed in range(12):
        rng = np.random.default_rng(seed)
        cells = 100 + 15 * (rng.normal(size=(rows, 1)) * (1 + seed % 3) / 2 + rng.normal(size=(rows, 6)) / 2)
        assert found(pd.DataFrame(cells.round(3), columns=list("abcdef"))) == []


def test_related_grades_bar_few_new_rows_and_a_true_rule_among_them_stays(rng):
    quality = rng.normal(size=(6000, 1))
    grades = np.digitize(quality + 0.55 * rng.normal(size=(6000, 20)), [-1.6, -0.8, 0, 0.8, 1.6])
    frame = pd.DataFrame(np.array(list("uvwxyz"))[grades]).add_prefix("part ")
    frame["pool"] = rng.choice(["none", "small", "large"], 6000, p=[0.9, 0.05, 0.05])
    frame["heated"] = np.where(frame["pool"] == "none", "n/a", rng.choice(["gas", "sun"], 6000))
    schema, _ = prepare(frame[:2000], SAFE)
    new = schema.values_of(frame[2000:])
    assert np.any([rule.broken(new, schema.columns) for rule in schema.rules], axis=0).mean() < 0.015
    assert any(set(rule.names) == {"pool", "heated"} for rule in schema.rules)


def test_numbers_that_are_often_equal_are_so_as_often_in_the_output(rng, look_alike):
    built = rng.integers(1900, 2000, 1500)
    frame = pd.DataFrame(
        {"built": built, "garage": built + rng.integers(-9, 30, 1500) * (rng.random(1500) < 0.4)}
    )
    frame["roof"] = built + rng.integers(-9, 10, 1500)
    assert [rule for rule in found(frame) if "equals" in rule] == ["garage often equals built"]
    made = look_alike(frame)
    assert (made["garage"] == made["built"]).mean() == pytest.approx(0.61, abs=0.06)
