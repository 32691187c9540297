"""What holds in related tables by construction, so the networks are hardly trained."""

import json
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer
from tabunite.errors import CheckFailedError, TabUniteError
from tabunite.related import arranging
from tabunite.related.drawing import FamilyDrawer
from tabunite.related.encoding import encode
from tabunite.related.model import RelatedModel
from tabunite.related.rows import Rows
from tabunite.schema.keys.finding import find_keys
from tabunite.settings import Settings
from tabunite.training.options import TrainOptions

BRIEFLY = {"steps": 4, "calibration_rows": 256}
DAY = pd.Timedelta(days=1)


def owned_by(table, column, **keys):
    return {"references": [{"columns": [column], "table": table}], **keys}


def encoded(frames, **config):
    settings = Settings.load(config)
    return encode(frames, find_keys(frames, settings), settings)


def fit(frames, **config):
    """Without the self-check, which has tests of its own."""
    found = encoded(frames, **config)
    model = RelatedModel.train(replace(found, guard=None), TrainOptions(settings=BRIEFLY))
    return replace(model, guard=found.guard)


def make_shop():
    rng = np.random.default_rng(0)
    customers = pd.DataFrame(
        {
            "id": [f"C-{each:05}" for each in rng.choice(90_000, 150, replace=False)],
            "joined": pd.Timestamp("2020-01-01") + rng.integers(0, 900, 150) * DAY,
            "town": rng.choice(["Ayr", "Bath", "Cork"], 150),
        }
    )
    counts = np.r_[87, rng.integers(0, 6, 149)]
    orders = customers.loc[customers.index.repeat(counts)].reset_index(drop=True)
    days = orders["joined"] + rng.integers(0, 400, len(orders)) * DAY
    orders = pd.DataFrame({"customer": orders["id"], "day": days, "ships_to": orders["town"]})
    orders = orders.sort_values(["customer", "day"], ignore_index=True)
    orders.insert(0, "number", np.arange(len(orders), dtype=np.int32) + 1)
    lines = pd.DataFrame({"order": orders["number"].repeat(rng.integers(1, 4, len(orders))).to_numpy()})
    lines["line"] = lines.groupby("order").cumcount() + 1
    lines["price"], lines["units"] = rng.uniform(1, 50, len(lines)).round(2), rng.integers(1, 5, len(lines))
    orders["total"] = (lines["price"] * lines["units"]).groupby(lines["order"]).sum().round(2).to_numpy()
    customers["orders"] = counts
    return {
        "customers": customers,
        "orders": orders,
        "lines": lines,
        "cards": pd.DataFrame({"customer": customers["id"][:90], "scan": [rng.bytes(40) for _ in range(90)]}),
        "wishes": pd.DataFrame({"customer": customers["id"].sample(200, replace=True, random_state=0)}),
        "returns": pd.DataFrame({"order": np.array([], np.int32), "why": np.array([], object)}),
        "units": pd.DataFrame({"code": ["kg", "l"], "icon": [b"\x00\xff", None]}),
        "staff": pd.DataFrame(
            {"id": [1, 2, 3], "role": ["boss", "clerk", "cook"], "pay": [9173, 2210, 2377]}
        ),
    }


SHOP = {
    "person": "customers",
    "tables": {
        "customers": {"key": ["id"]},
        "orders": owned_by("customers", "customer", key=["number"], order="day"),
        "lines": owned_by("orders", "order", key=["order", "line"]),
        "cards": owned_by("customers", "customer", key=["customer"]),
        "wishes": owned_by("customers", "customer", key=[]),
        "returns": owned_by("orders", "order"),
        "units": {"key": ["code"], "lookup": True},
        "staff": {"key": ["id"], "lookup": False, "references": []},
    },
}


@pytest.fixture(scope="module")
def real():
    return make_shop()


@pytest.fixture(scope="module")
def model(real):
    return Synthesizer(config=SHOP, settings=BRIEFLY).fit(real)


@pytest.fixture(scope="module")
def made(model):
    return model.sample(seed=1)


def test_every_table_keeps_its_columns_and_types(real, made):
    assert list(made) == list(real)
    for name, frame in real.items():
        assert made[name].dtypes.to_dict() == frame.dtypes.to_dict(), name
        assert name == "units" or made[name].notna().all(axis=None), name
    pd.testing.assert_frame_equal(made["units"], real["units"])
    assert made["returns"].empty and len(made["customers"]) == 150 and len(made["wishes"]) > 100
    assert made["cards"]["scan"].map(type).eq(bytes).all()
    assert not set(made["cards"]["scan"]) & set(real["cards"]["scan"])


def test_keys_are_fresh_unique_and_never_orphans(real, made):
    customers, orders, lines = made["customers"], made["orders"], made["lines"]
    assert customers["id"].is_unique and customers["id"].str.fullmatch(r"C-\d{5}").all()
    assert not set(customers["id"]) & set(real["customers"]["id"])
    assert (
        orders["number"].is_unique and made["cards"]["customer"].is_unique and made["staff"]["id"].is_unique
    )
    assert not lines.duplicated(["order", "line"]).any()
    assert set(lines["order"]) == set(orders["number"])
    for name in ("orders", "cards", "wishes"):
        assert made[name]["customer"].isin(customers["id"]).all()


def test_rules_across_tables_hold(made):
    customers, orders, lines = made["customers"].set_index("id"), made["orders"], made["lines"]
    sums = (lines["price"] * lines["units"]).groupby(lines["order"]).sum()
    assert np.allclose(orders["total"], sums[orders["number"]])
    assert (
        customers["orders"].eq(orders["customer"].value_counts().reindex(customers.index, fill_value=0)).all()
    )
    owners = customers.loc[orders["customer"]].reset_index()
    assert (orders["day"] >= owners["joined"]).all() and orders["ships_to"].eq(owners["town"]).all()
    assert (orders.groupby("customer")["day"].diff().dropna() >= 0 * DAY).all()


def test_a_saved_model_points_to_nobody(real, model, tmp_path):
    model.save(path := tmp_path / "shop.tabunite")
    stored = path.read_bytes()
    assert not any(each.encode() in stored for each in [*real["customers"]["id"], "boss", "clerk"])
    many = Synthesizer.load(path).sample(seed=0, scale=4)
    assert len(many["customers"]) == 600 and many["orders"]["customer"].value_counts().max() == 5  # not 87
    assert not set(many["staff"]["pay"]) & set(real["staff"]["pay"])
    pd.testing.assert_frame_equal(many["units"], real["units"])


def test_a_seed_gives_the_same_tables_and_conditions_hold(model):
    first, second = (pickle.loads(pickle.dumps(model)).sample(20, 3, {"town": "Ayr"}) for _ in range(2))
    for name, frame in first.items():
        pd.testing.assert_frame_equal(frame, second[name])
    assert first["customers"]["town"].tolist() == ["Ayr"] * 20 and set(first["orders"]["ships_to"]) == {"Ayr"}


def test_the_same_people_are_held_out_of_every_table(real, model):
    people = set(real["customers"]["id"][model.held_out["customers"]])
    orders = real["orders"]["customer"].isin(people)
    assert people and model.check.passed and (model.held_out["orders"] == orders).all()
    assert (model.held_out["lines"] == real["lines"]["order"].isin(real["orders"]["number"][orders])).all()


def make_ledger(people=120, rows=6):
    rng = np.random.default_rng(1)
    entries = pd.DataFrame({"account": np.repeat(np.arange(people), rows)})
    entries["day"] = pd.Timestamp("2021-01-04") + 7 * DAY * np.tile(np.arange(rows), people)
    entries["amount"] = rng.normal(0, 40, len(entries)).round(2)
    accounts = pd.DataFrame({"id": np.arange(people), "limit": rng.uniform(100, 900, people).round(2)})
    return {"accounts": accounts, "entries": entries}


def ledger(**keys):
    entries = owned_by("accounts", "account", **{"order": "day"} | keys)
    return {"person": "accounts", "tables": {"accounts": {"key": ["id"]}, "entries": entries}}


def test_a_running_balance_a_fixed_cell_and_a_declared_rule_hold(monkeypatch):
    monkeypatch.setattr(arranging, "_LONG", 4)  # stretches would break the balance
    real = make_ledger()
    entries = real["entries"]
    entries["balance"] = (500 + entries.groupby("account")["amount"].cumsum()).round(2)
    entries["branch"] = entries["account"].mod(3).map(dict(enumerate(["north", "east", "west"])))
    made = fit(real, **ledger(rules=["amount <= accounts.limit"])).sample(0)
    entries = made["entries"].merge(made["accounts"], left_on="account", right_on="id")
    by_account = entries.groupby("account")
    assert len(entries) > 700 and (entries["amount"] <= entries["limit"]).all()
    assert (by_account["balance"].diff() - entries["amount"]).abs().max() < 0.005
    assert by_account["branch"].nunique().max() == 1 < entries["branch"].nunique()


@pytest.mark.parametrize("form", ["a label", "two columns"])
def test_a_balance_follows_credits_and_debits_from_zero(form):
    real = make_ledger(40)
    entries, amounts = real["entries"], real["entries"].pop("amount")
    entries["balance"] = amounts.groupby(entries["account"]).cumsum().round(2)
    if form == "a label":
        entries["amount"], entries["type"] = amounts.abs(), np.where(amounts < 0, "debit", "credit")
    else:
        entries["paid_in"], entries["paid_out"] = amounts.where(amounts >= 0), -amounts.where(amounts < 0)
    made = fit(real, **ledger()).sample(0)["entries"]
    if form == "a label":
        amounts = made["amount"].where(made["type"] == "credit", -made["amount"])
    else:
        amounts = made["paid_in"].fillna(0) - made["paid_out"].fillna(0)
    assert len(made) > 220 and np.allclose(made["balance"], amounts.groupby(made["account"]).cumsum())


def test_a_long_series_is_drawn_in_stretches_without_a_seam():
    model = fit(make_ledger(12, 450), **ledger(unique=[["account", "day"]]))
    assert "entries (stretches)" in model.plan.levels
    by_account = model.sample(0)["entries"].groupby("account")["day"]
    assert by_account.size().tolist() == [450] * 12 and set(by_account.diff().dropna()) == {7 * DAY}


def test_nested_series_keep_their_natural_key():
    real = make_ledger(20, 4)
    real["entries"] = pd.concat([real["entries"].assign(desk=each) for each in "ABCD"], ignore_index=True)
    real["entries"]["amount"] = np.random.default_rng(0).normal(0, 40, 320).round(2)
    made = fit(real, **ledger(key=["account", "desk", "day"])).sample(0)["entries"]
    assert len(made) == 320 and not made.duplicated(["account", "desk", "day"]).any()


def test_a_series_comes_out_only_if_five_people_share_it():
    real = make_ledger(44, 6)
    region = np.r_[np.arange(40) % 2, [2] * 4][real["entries"]["account"]]
    courses = np.random.default_rng(0).uniform(2, 4, (3, 6)).round(3)
    real["entries"]["rate"] = courses[region, np.tile(np.arange(6), 44)]
    model = fit(real, **ledger())
    made = model.sample(0)["entries"].groupby("account")["rate"].agg(tuple)
    assert made.isin(map(tuple, courses[:2])).mean() > 0.7 and tuple(courses[2]) not in set(made)
    assert str(courses[2, 0]) not in json.dumps(model.plan.to_bundle().meta["levels"])


def test_ids_of_several_shapes_in_a_key_stay_whole():
    real, rng = make_ledger(60, 4), np.random.default_rng(0)
    numbers = rng.choice(9_000, 120, replace=False) + 1_000
    codes = np.array([f"N{each}" + ("UW" if each % 2 else "") for each in numbers])
    real["entries"] = real["entries"].assign(parcel_id=codes.repeat(2), piece=np.tile([1, 2], 120))
    levels = encoded(real, **ledger(key=["parcel_id", "piece"])).plan.levels
    assert levels["entries (batches)"].shape.cells == ["parcel_id"]


def test_rows_that_share_an_id_share_a_fresh_one_and_its_cells():
    real, rng = make_ledger(40, 4), np.random.default_rng(0)
    entries = real["entries"].assign(basket_id=rng.choice(10**7, 160, replace=False) + 10**8)
    entries = entries.loc[entries.index.repeat(3)].assign(amount=rng.uniform(1, 9, 480).round(2))
    made = fit(real | {"entries": entries}, **ledger()).sample(0)["entries"]
    baskets = made.groupby("basket_id")
    assert set(baskets.size()) == {3} and baskets[["account", "day"]].nunique().eq(1).all(axis=None)
    assert not set(made["basket_id"]) & set(entries["basket_id"])


def test_a_model_that_draws_real_families_fails_its_check_and_is_redrawn(monkeypatch):
    found, honest = encoded(make_ledger(400, 3), **ledger()), FamilyDrawer._with_descendants
    options, real = TrainOptions(settings=BRIEFLY), found.real["accounts"]
    model = RelatedModel.train(found, options)
    assert model.check.passed and model.copy_rate < 0.01
    calls = []

    def remembering(drawer, level, rows):
        """Its first answer is the real histories, under new owners."""
        drawn = honest(drawer, level, rows)
        calls.append(len(rows))
        if len(calls) > 1:
            return drawn
        entries = real.below["entries"]
        values = {
            name: entries.values.get(name, cells) for name, cells in drawn.below["entries"].values.items()
        }
        return replace(drawn, below={"entries": Rows(values, entries.owner)})

    with monkeypatch.context() as patch:
        patch.setattr(FamilyDrawer, "_with_descendants", remembering)
        made = model.sample(0)["entries"]
    pairs = [
        set(zip(x["amount"][::3], x["amount"][1::3], strict=True))
        for x in (made, make_ledger(400, 3)["entries"])
    ]
    assert calls[:2] == [400, 400] and len(made) == 1200 and not pairs[0] & pairs[1]

    taught = np.flatnonzero(~model.held_out["accounts"])
    monkeypatch.setattr(FamilyDrawer, "families", lambda *_, **__: real.take(taught))
    with pytest.raises(CheckFailedError, match="remembers real people"):
        RelatedModel.train(found, options)


@pytest.mark.parametrize(
    ("config", "people", "message"),
    [
        (ledger(), 6, "6 are too few to hide any"),
        (ledger(rules=["amount >= accounts.limit"]), 40, "table 'entries': rule .* does not describe"),
        (ledger() | {"model": "tvae"}, 40, "learns one table at a time"),
        (ledger() | {"where": ["limit>5000"]}, 40, "no row can meet"),
    ],
)
def test_bad_input_is_refused_before_training(config, people, message):
    with pytest.raises(TabUniteError, match=message):
        encoded(make_ledger(people), **config)
