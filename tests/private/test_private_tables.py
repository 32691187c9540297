"""What comes out under `--epsilon`, and what is refused."""

import pickle
from datetime import date
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, read_table, write_table
from tabunite.errors import TabUniteError
from tabunite.models.private.bins import Bins
from tabunite.models.private.fitting import Measurement, MixtureFit, outer_mean
from tests.private.auditing import TINY, repeatable_noise, run, visits, write

SMALL = {"components": 16, "rounds": 2, "steps": 20, "last_steps": 60}


@pytest.fixture(autouse=True)
def _repeatable():
    with repeatable_noise():
        yield


def private(source, epsilon=50, settings=TINY, **config):
    with repeatable_noise():
        return Synthesizer(epsilon=epsilon, settings=settings, config=config | {"seed": 0}).fit(source)


@pytest.fixture(scope="module")
def clinic(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clinic")
    rules = ["admitted < left", "if age > 60 then ward = elderly"]
    private(write(folder / "in.csv", visits(900)), settings=SMALL, rules=rules).save(folder / "model")
    return folder


def test_a_saved_model_keeps_spelling_rules_and_relations_and_states_its_guarantee(clinic):
    code, said = run(
        "sample", clinic / "model", "-o", clinic / "out.csv", "--where", "age=30..70", "--seed", 0
    )
    assert (
        code == 0 and "epsilon 50 and delta 1e-09 protect each row" in said and "measuring marginals" in said
    )
    text, table = pd.read_csv(clinic / "out.csv", dtype=str), read_table(clinic / "out.csv")
    assert text["patient_id"].str.fullmatch(r"P\d{5}").all() and text["patient_id"].is_unique
    assert text["email"].str.contains("@example.").all() and text["name"].nunique() > 500
    assert set(text["code"]) == {"00", "01", "02"} and "doctor" not in "".join(text["notes"])
    assert table["age"].between(30, 70).all() and (table["ward"][table["age"] > 60] == "elderly").all()
    assert (table["ward"][table["age"] < 50] == "elderly").mean() < 0.1
    assert (table["left"] - table["admitted"]).dt.days.between(1, 10).all()
    assert 0.14 < table["fee"].isna().mean() < 0.26 and table["age"].corr(table["fee"]) > 0.35
    assert 0.999 < sum(Synthesizer.load(clinic / "model").guarantee.parts.values()) < 1.001


def test_it_imputes(clinic):
    real = read_table(clinic / "in.csv")[:200]
    filled = Synthesizer.load(clinic / "model").impute(real.assign(ward=None, fee=np.nan))
    assert ((filled["ward"] == "elderly") == (real["ward"] == "elderly")).mean() > 0.85
    assert filled["fee"].corr(real["age"]) > 0.5


def test_the_report_is_marked_as_outside_the_guarantee(tmp_path, members):
    members[:150].to_csv(tmp_path / "in.csv", index=False)
    flags = "--epsilon", 90, "--effort", "quick", "--report", tmp_path / "report.html"
    code, said = run("synth", tmp_path / "in.csv", "-o", tmp_path / "out.csv", *flags)
    page = (tmp_path / "report.html").read_text()
    assert code == 0 and "outside the guarantee" in said
    assert "outside the guarantee" in page and "epsilon 90" in page and "The budget went to" in page


def test_declared_types_come_back(rng):
    rows = 600
    moments = pd.Timestamp("2020-03-01") + pd.to_timedelta(rng.integers(0, 400 * 24, rows), "h")
    real = pd.DataFrame(
        {
            "small": rng.integers(100, 128, rows).astype("int8"),
            "gappy": pd.Series(rng.integers(0, 5, rows), dtype="Int64").mask(rng.random(rows) < 0.3),
            "flag": rng.random(rows) < 0.3,
            "grade": pd.Categorical(rng.choice(["z", "y"], rows), ["z", "unused", "y"], ordered=True),
            "zoned": moments.tz_localize("UTC").tz_convert("Asia/Tokyo"),
            "wait": pd.to_timedelta(rng.integers(1, 900, rows), "s"),
            "born": [date(1990, 1 + each % 12, 1) for each in range(rows)],
            "price": [Decimal(int(each)) / 100 for each in rng.integers(100, 9999, rows)],
            "tiny": rng.normal(0, 1e-11, rows),
            "year": rng.integers(1930, 2004, rows),
            "nothing": np.nan,
            7: pd.array(rng.choice(["p", "q"], rows), "string"),
        }
    )
    made = pickle.loads(pickle.dumps(private(real, 100))).sample(500, seed=0)
    assert list(map(str, made.dtypes)) == list(map(str, real.dtypes)) and list(made) == list(real)
    assert list(made["grade"].cat.categories) == ["z", "y"] and made["grade"].cat.ordered
    assert made["small"].min() >= 95 and made["gappy"].hasnans and made["nothing"].isna().all()
    assert {each.day for each in made["born"]} == {1} and isinstance(made["price"][0], Decimal)
    assert made["year"].between(1900, 2020).all() and 0.5e-11 < made["tiny"].std() < 3e-11
    assert (made["zoned"].dt.minute == 0).all() and made["zoned"].dt.hour.nunique() > 12


@pytest.mark.parametrize(
    ("spell", "pattern"),
    [
        (
            lambda x: f"{x:%b} {x.day}, {x.year} {x:%I:%M %p}",
            r"[A-Z][a-z]{2} [1-9]\d?, 202\d \d\d:\d\d [AP]M",
        ),
        (lambda x: f"{x:%Y-%m-%dT%H:%M:00}+02:00", r"202\d-\d\d-\d\dT\d\d:\d\d:00\+02:00"),
        (lambda x: f"{x:%Y%m%d}", r"202\d{5}"),
        (lambda x: f"{x.minute * 31 + 1000:,}".replace(",", ".") + f",{x.day:02} €", r"(\d\.)?\d{3},\d\d €"),
    ],
)
def test_spelling_is_voted_on(tmp_path, rng, spell, pattern):
    moments = pd.Timestamp("2021-01-01") + pd.to_timedelta(rng.integers(0, 10**6, 400), "min")
    write(tmp_path / "in.csv", ["when;side", *(f"{spell(each)};a" for each in moments)])

    write_table(private(tmp_path / "in.csv").sample(50), tmp_path / "out.csv")
    assert pd.read_csv(tmp_path / "out.csv", sep=";", dtype=str)["when"].str.fullmatch(pattern).all()


def test_public_labels_and_ranges_spare_the_threshold_and_losses_are_named(rng):
    def labels():
        return np.where(
            rng.random(2000) < 0.8,
            "usual",
            rng.choice([f"rare {x}{y}" for x in "abcd" for y in "efghijklmn"], 2000),
        )

    real = pd.DataFrame(
        {"lost": labels(), "listed": labels(), "read": labels(), "share": rng.uniform(0, 140, 2000)}
    )
    model = private(
        real, 3, labels={"listed": sorted(set(real["listed"]))}, public=["read"], ranges={"share": [0, 100]}
    )
    made = model.sample(3000)
    assert set(made["lost"]) == {"usual", "(other)"} and made["share"].between(0, 100).all()
    assert made["listed"].nunique() > 20 and made["read"].nunique() > 20
    assert len(model.guarantee.losses) == 1 and "'lost'" in model.guarantee.losses[0]
    assert "which labels occur in 'read'" in model.guarantee.lines()[-1]


def test_amounts_that_are_mostly_zero_keep_their_others_or_a_line_says_so(rng):
    def amounts(share, spread):
        return np.where(rng.random(8000) < share, rng.lognormal(5, spread, 8000).round(), 0)

    model = private(pd.DataFrame({"some": amounts(0.2, 1.5), "few": amounts(0.04, 12)}), 0.7)
    assert 0.15 < (model.sample()["some"] > 0).mean() < 0.25
    assert [each.split(":")[0] for each in model.guarantee.losses] == ["column 'few'"]


def test_one_person_cannot_make_a_label_common(rng):
    real = pd.DataFrame({"who": np.r_[1:801, [0] * 800], "illness": ["flu", "cold"] * 400 + ["kuru"] * 800})
    model = private(real, 10, person="who")
    assert set(model.sample(500)["illness"]) == {"flu", "cold"} and model.guarantee.rows_per_person == 1
    assert abs(len(model.sample()) - 801) < 80


def test_a_column_that_follows_from_another_is_found_and_one_that_nearly_does_is_not(rng):
    city = rng.integers(6, size=3000)
    slipped = np.where(rng.random(3000) < 0.1, rng.integers(3, size=3000), city % 3)
    real = pd.DataFrame({"city": np.array([*"abcdef"])[city], "state": city // 2, "side": slipped})
    model = private(real, 10, SMALL | {"rounds": 4, "components": 32, "steps": 40})
    assert [rule.describe() for rule in model.schema.rules] == ["city -> state"]
    assert set(model.sample(300, where={"state": 1})["city"]) == {"c", "d"}


def test_formulas_and_lookups_hold(members):
    real = members.assign(total=members["age"] + members["fee"], metal=members["tier"].str[0] + "x")
    made = private(real, rules=["total = age + fee", "tier -> metal", "age has codes -9"]).sample(300)
    is_code = made["age"] == -9
    assert np.allclose(made["total"][~is_code], (made["age"] + made["fee"])[~is_code])
    assert (made["metal"] == made["tier"].str[0] + "x").all()


@pytest.mark.parametrize(
    ("name", "lines", "flags", "message"),
    [
        ("in.csv", ["Ann Lee,41", "Bo Chen,17"], [], "look like a row"),
        ("in.csv", ["red,left", *["red,left", "blue,right"] * 200], [], "look like a row"),
        ("in.csv", ["day", *["01/02/2020", "03/04/2020"] * 200], [], "--day-first"),
        ("in.json", ["[]"], [], "save the table as CSV"),
        ("", [], [], "one table"),
        ("in.csv", ["a,b"], ["--model", "tvae"], "has no privacy guarantee"),
        ("in.csv", ["a,b"], ["--policy", "paper"], "not go with --policy paper"),
        ("in.csv", ["a,b"], ["--delta", "0.5"], "delta"),
        ("in.csv", ["a,b"], ["--rows-per-person", "2"], "give --person"),
    ],
)
def test_what_the_guarantee_cannot_cover_is_refused(tmp_path, name, lines, flags, message):
    (folder := tmp_path / "in").mkdir()
    source = write(folder / name, lines) if name else folder
    code, said = run("synth", source, "-o", tmp_path / "out.csv", "--epsilon", 20, *flags)
    assert code == 2 and message in said and "Ann" not in said and not (tmp_path / "out.csv").exists()


def test_nobody_is_left_to_count_on_a_guarantee_that_they_lack(clinic, members, tmp_path):
    Synthesizer("independent").fit(members).save(tmp_path / "plain")
    for attempt, message in (
        (lambda: Synthesizer(delta=1e-6), "give --epsilon too"),
        (lambda: Synthesizer("private").fit(members), "give --epsilon"),
        (lambda: Synthesizer.load(tmp_path / "plain", config={"epsilon": 1}), "no privacy guarantee"),
        (lambda: Synthesizer.load(clinic / "model", config={"epsilon": 1}), "ask for less"),
        (lambda: private(read_table(clinic / "in.csv")), "the file's path"),
        (lambda: private({"a": members, "b": members}), "one table"),
    ):
        with pytest.raises(TabUniteError, match=message):
            attempt()


def test_the_written_out_gradient_is_that_of_the_loss(rng):
    columns = [Bins([1 / size] * size, list(range(size)), list("abcd")[:size]) for size in (2, 3, 4)]
    fit, measurements = MixtureFit(columns, 5, 1, rng), []
    fit.parameters = rng.normal(size=fit.parameters.shape)
    for places in ((1,), (0, 2), (0, 1, 2)):
        features = tuple(rng.normal(size=(2, columns[at].size)) for at in places)
        measurements.append(Measurement(places, features, rng.normal(size=[2] * len(places)), 0.5))

    def loss():
        weights, chances = fit.weights, [np.exp(each) for each in fit.log_chances()]
        total = 3 * sum((each * np.log(each / (each @ weights)[:, None]) @ weights).sum() for each in chances)
        for each in measurements:
            means = outer_mean(
                weights, [x @ chances[at] for at, x in zip(each.columns, each.features, strict=True)]
            )
            total += ((means - each.means) ** 2).sum() / 2 / each.deviation**2
        return total

    direction, before, gradient = (
        rng.normal(size=fit.parameters.shape),
        loss(),
        fit.gradient(measurements, [3] * 3),
    )
    fit.parameters += 1e-6 * direction
    assert (loss() - before) / 1e-6 == pytest.approx((gradient * direction).sum(), rel=1e-3)
