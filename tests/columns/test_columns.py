import uuid
from datetime import date, time, timedelta
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError, read_table, write_table
from tabunite.columns.inference import examine
from tabunite.fakes.values import FakeValues
from tabunite.privacy.policy import PAPER, SAFE
from tabunite.sampling.finish import render
from tests.fitting import prepare

ROWS = np.random.default_rng(0).permutation(400)
START = pd.Timestamp("2023-01-02")


@pytest.mark.parametrize(
    ("name", "cells", "kind"),
    [
        ("visits", ROWS % 7, "number"),
        ("salary", 20_000 + ROWS * 173, "number"),
        ("zip", 10_000 + ROWS % 9, "category"),
        ("store_id", ROWS % 30, "category"),
        ("product name", [f"Widget {'ABCDEFG'[n % 7]}" for n in ROWS], "category"),
        ("part", [f"p{n % 130}" for n in ROWS], "category"),
        ("risk", np.array(["low", "medium", "high"])[ROWS % 3], "ordered"),
        ("paid", np.array(["Yes", "No"])[ROWS % 2], "boolean"),
        ("day", [str((START + timedelta(int(n))).date()) for n in ROWS], "datetime"),
        ("n", ROWS, "identifier"),
        ("CustomerID", 500 + ROWS % 40, "identifier"),
        ("x", [f"INV-{n:05}" for n in ROWS], "identifier"),
        ("x", [f"user{n % 3}@mail.test" for n in ROWS], "personal"),
        ("x", [f"(555) 010-{n % 20:04}" for n in ROWS], "personal"),
        ("x", np.array(["Mary Quolt", "James Vrent", "Linda Osk", "Peter Ulm"])[ROWS % 4], "personal"),
        ("surname", np.array(["Quolt", "Vrent"])[ROWS % 2], "personal"),
        ("x", [f"The parcel came {n} days late and was wet." for n in ROWS], "text"),
        ("unit", ["kg"] * 400, "constant"),
    ],
)
def test_kinds(name, cells, kind):
    assert examine(pd.DataFrame({name: cells}))[name].inference.kind == kind


def test_a_declared_kind_wins_or_says_why_it_cannot(members):
    assert examine(members, {"age": "category"})["age"].inference.kind == "category"
    with pytest.raises(TabUniteError, match="'tier' cannot be of kind number"):
        examine(members, {"tier": "number"})


@pytest.fixture
def every_dtype(rng):
    def drawn():
        return pd.Series(rng.integers(0, 200, 400))

    def holed(column):
        return column.mask(rng.random(400) < 0.1)

    return pd.DataFrame(
        {
            "int8": (drawn() % 100).astype("int8"),
            "Int64": holed(drawn().astype("Int64")),
            "float32": (drawn() / 10).astype("float32"),
            "full": rng.normal(size=400),
            "huge amount": 2**62 + drawn() * 3 + rng.integers(0, 10**6, 400),
            "huge code": 2**62 + drawn() % 3 * (2**55 + 1),
            "bool": drawn() < 50,
            "boolean": holed((drawn() < 50).astype("boolean")),
            "string": holed((drawn() % 3).map(["NA", "None", "DE"].__getitem__).astype("string")),
            "ordered": holed(pd.Series(pd.Categorical.from_codes(drawn() % 3, ["z", "a", "m"], True))),
            "numbered": (drawn() % 4).astype("category"),
            "arrow": drawn().astype("int32[pyarrow]"),
            "zoned": holed(START.tz_localize("Europe/Paris") + pd.to_timedelta(drawn() * 1999, "min")),
            "local days": (START + pd.to_timedelta(drawn(), "D")).dt.tz_localize("America/Denver"),
            "duration": pd.to_timedelta(drawn(), "s"),
            "date": drawn().map(lambda n: date(2020, 1, 1) + timedelta(n)),
            "time": drawn().map(lambda n: time(n % 24, n % 60)),
            "decimal": drawn().map(lambda n: Decimal(n * 7).scaleb(-2)),
            "date text": drawn().map(lambda n: f"{START + timedelta(n):%d/%m/%Y}"),
            "quarter": pd.period_range("1990Q1", periods=200, freq="Q")[drawn()],
            "empty": np.nan,
            7: "constant",
        }
    )


def test_the_paper_policy_loses_nothing(every_dtype):
    schema, table = prepare(every_dtype, PAPER)
    pd.testing.assert_frame_equal(
        render(schema, schema.from_modelled(table), FakeValues(0)), every_dtype, check_exact=True
    )


def test_dtypes_come_back_through_a_saved_model(every_dtype, look_alike, tmp_path):
    fake = look_alike(every_dtype)
    assert fake.dtypes.to_dict() == every_dtype.dtypes.to_dict()
    assert set(fake["huge code"]) == set(every_dtype["huge code"])
    assert (fake["local days"].dt.hour == 0).all()
    for suffix in ("csv", "xlsx", "parquet"):
        write_table(fake, tmp_path / f"fake.{suffix}")
        assert read_table(tmp_path / f"fake.{suffix}")["huge amount"].tolist() == fake["huge amount"].tolist()


def test_generated_values_fall_on_the_columns_own_steps(rng):
    frame = pd.DataFrame(
        {
            "price": rng.integers(1, 90, 400) + 0.99,
            "baths": rng.integers(4, 20, 400) / 4,
            "month": rng.choice(pd.date_range("2001-01-01", periods=200, freq="ME"), 400),
            "workday": rng.choice(pd.bdate_range("2020-01-01", periods=600), 400),
        }
    )
    schema, table = prepare(frame.round(2), SAFE)
    for name, blur in {"price": 0.4, "baths": 0.1, "month": 5e5, "workday": 2e5}.items():
        table[name] += rng.normal(0, blur, 400)
    fake = render(schema, schema.from_modelled(table), FakeValues(0))
    assert fake["price"].astype(str).str.endswith(".99").all()
    assert (fake["baths"] % 0.25 == 0).all()
    assert fake["month"].dt.is_month_end.all()
    assert (fake["workday"].dt.weekday < 5).all()


def test_infinities_are_kept_only_when_common(members, look_alike):
    members.loc[:1, "fee"] = np.inf
    assert np.isfinite(look_alike(members)["fee"]).all()
    members.loc[:39, "fee"] = np.inf
    assert np.isinf(look_alike(members)["fee"]).mean() == pytest.approx(0.1, abs=0.03)


@pytest.mark.parametrize(
    ("ids", "pattern"),
    [
        (70_000 + ROWS, r"\d{5}"),
        (np.arange(1, 401), r"\d+"),
        (2**62 + ROWS * 10**9, r"\d{19}"),
        ([f"{'EU' if n % 2 else 'US'}-{n * 13:05}" for n in ROWS], r"(EU|US)-\d{5}"),
        ([f"{n * 1999:07}" for n in ROWS], r"\d{7}"),
        ([str(uuid.uuid5(uuid.NAMESPACE_OID, str(n))) for n in ROWS], r"[\da-f]{8}-[\da-f]{4}-5[-\da-f]{21}"),
    ],
)
def test_ids_are_fresh_unique_and_in_format(members, look_alike, ids, pattern):
    members["order_id"] = ids
    fake = look_alike(members, rows=3000)["order_id"]
    assert fake.is_unique and fake.dtype == members["order_id"].dtype
    assert not set(fake) & set(ids)
    assert fake.astype(str).str.fullmatch(pattern).all()


def test_nothing_rare_or_personal_is_saved_or_emitted(members, tmp_path):
    members["tier"] = pd.Categorical(["zeppelin"] * 4 + members["tier"].tolist()[4:])
    members["name"] = [f"Ixtli Quarn{'abcdefgh'[n % 8]}" for n in ROWS]
    members["email"] = "ixtli@secret.test"
    members["phone"] = [f"+44 7700 9{n:05}" for n in ROWS]
    members["notes"] = [f"Ixtli rang about invoice {n} again." if n % 2 else None for n in ROWS]
    members.loc[0, "fee"] = 987654.32
    model = Synthesizer("independent").fit(members)
    model.save(tmp_path / "model")
    fake = model.sample(2000, seed=0)
    for text in (
        (tmp_path / "model").read_bytes().decode("latin-1"),
        fake.to_csv() + repr(fake["tier"].dtype),
    ):
        for secret in ("zeppelin", "ixtli", "quarn", "secret", "987654", members["phone"][0]):
            assert secret not in text.lower()
    seventh, _, fifth = members["fee"].nlargest(7).iloc[:3:-1]
    assert seventh < fake["fee"].max() < fifth and fake["fee"].max() not in set(members["fee"])
    assert not set(fake["phone"]) & set(members["phone"])
    assert fake["phone"].str.fullmatch(r"\+44 7700 \d{6}").all()
    assert fake["notes"].isna().mean() == pytest.approx(0.5, abs=0.05)
    assert fake["name"].nunique() > 1000


def test_a_stand_in_is_never_a_real_name(members):
    stand_ins = Synthesizer("independent").fit(members.assign(first_name="Ixtli")).sample(400, seed=0)
    members["first_name"] = stand_ins["first_name"]
    fake = Synthesizer("independent").fit(members).sample(2000, seed=0)
    assert not set(fake["first_name"]) & set(members["first_name"])


def test_a_table_of_ids_alone(look_alike):
    assert look_alike(pd.DataFrame({"id": ROWS}))["id"].is_unique
