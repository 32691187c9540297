"""`Links` around a stand-in for the model, which draws the prepared rows again."""

import json
from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy.stats import ks_2samp

from tabunite.bundle import Bundle
from tabunite.errors import TabUniteError
from tabunite.keys import KeyGraph
from tabunite.privacy.policy import SAFE
from tabunite.related.links.model import Links
from tabunite.schema.keys.matching import EMPTY, ORPHAN, key_codes, parent_rows, repeats
from tests.related.links.databases import DATABASES, days, keyed, of_parent, table, to


@cache
def fitted(name):
    frames, graph = DATABASES[name][0](np.random.default_rng(0))
    return frames, graph, Links.fit(frames, graph, SAFE)


def stored(links):
    return json.dumps(links.to_bundle().meta)


def muddled(prepared, seed):
    """As a model that learned nothing of the wishes and degrees but how common each is."""
    rng, frames = np.random.default_rng(seed), {}
    for name, frame in prepared.frames.items():
        helpers = [
            each for each in frame if each.startswith(("(wants", "(degree", "(times", "(lag", "(depth"))
        ]
        frames[name] = frame.assign(
            **{each: frame[each].array[rng.permutation(len(frame))] for each in helpers}
        )
    return frames


def references(frames, graph):
    for name, keys in graph.tables.items():
        for each in keys.references:
            yield name, each, parent_rows(frames[name], each, frames[each.table])


def check_keys(real, made, graph):
    for (name, _, ours), (*_, theirs) in zip(references(made, graph), references(real, graph), strict=True):
        for state in (EMPTY, ORPHAN):
            assert (ours == state).any() == (theirs == state).any(), name
            assert np.mean(ours == state) == pytest.approx(np.mean(theirs == state), abs=0.1), name
    for name, keys in graph.tables.items():
        assert made[name].dtypes.equals(real[name].dtypes), name
        assert not any(repeats(key_codes(made[name], each)) for each in (keys.key, *keys.unique) if each)


@pytest.mark.parametrize("name", DATABASES)
def test_the_prepared_tables_are_a_forest_with_whole_keys(name):
    prepared = fitted(name)[2]
    assert all(len(keys.references) <= 1 for keys in prepared.graph.tables.values())
    assert all((rows >= 0).all() for *_, rows in references(prepared.frames, prepared.graph))
    for table_name, keys in prepared.graph.tables.items():
        assert not (keys.key and repeats(key_codes(prepared.frames[table_name], keys.key)))


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize("name", DATABASES)
def test_keys_and_rules_hold_however_poorly_the_helpers_are_drawn(name, seed):
    real, graph, prepared = fitted(name)
    links = Links.from_bundle(Bundle(json.loads(stored(prepared.links))))
    made = links.fill(muddled(prepared, seed) if seed else prepared.frames, seed)
    check_keys(real, made, graph)
    DATABASES[name][1](made)
    assert all(len(made[each]) >= 0.95 * len(real[each]) for each in real)


def degrees(frames, child, column, parent):
    return frames[child][column].value_counts().reindex(frames[parent]["id"], fill_value=0)


def test_parents_get_their_degrees_and_children_the_parents_that_they_want():
    real, _, prepared = fitted("shop")
    made = prepared.links.fill(prepared.frames, 0)
    ours, theirs = (degrees(each, "lines", "product_id", "products") for each in (made, real))
    assert ks_2samp(ours, theirs).statistic < 0.05

    def share_liked(frames):
        orders = frames["orders"].assign(
            taste=of_parent(frames, "orders", "customer_id", "customers", "taste")
        )
        taste = of_parent(frames | {"orders": orders}, "lines", "order_id", "orders", "taste")
        return (taste == of_parent(frames, "lines", "product_id", "products", "sort"))[taste.notna()].mean()

    assert share_liked(real) > 0.85 and share_liked(made) > 0.8


def test_patients_keep_to_their_doctors():
    real, _, prepared = fitted("hospital")
    made = prepared.links.fill(prepared.frames, 0)
    ours, theirs = (
        each["visits"].groupby("patient_id")["doctor_id"].nunique().mean() for each in (made, real)
    )
    assert ours == pytest.approx(theirs, abs=0.15)


def test_the_real_graph_is_not_reused_even_from_the_real_rows():
    real, _, prepared = fitted("rentals")
    made = prepared.links.fill(prepared.frames, 0)
    assert (made["loans"]["copy_id"] == real["loans"]["copy_id"]).mean() < 0.1


def test_orphans_get_no_real_key():
    real, _, prepared = fitted("forum")
    made = prepared.links.fill(prepared.frames, 0)
    authors = made["posts"]["author"]
    orphans = authors[~authors.isin(made["users"]["id"])]
    assert orphans.str.fullmatch(r"u\d{5}").all() and not orphans.isin(real["posts"]["author"]).any()
    assert not any(key in stored(prepared.links) for key in real["posts"]["author"])


def test_nothing_learned_or_stored_points_to_one_parent(rng):
    """One doctor has most visits, and each visit repeats its doctor's name and pay."""
    doctors = table(
        60, pay=np.r_[987654, rng.integers(1000, 9000, 59)], rank=["dean", *["gp"] * 30, *["nurse"] * 29]
    )
    doctors["email"] = [f"doctor{each}@clinic.org" for each in range(60)]
    doctor = np.r_[np.zeros(777, int), rng.integers(1, 60, 600)]
    visits = (
        doctors.loc[doctor].rename(columns={"id": "doctor_id"}).reset_index(drop=True).drop(columns="rank")
    )
    visits = table(
        1377, patient_id=rng.integers(1, 201, 1377), hours=doctors["rank"].str.len().to_numpy()[doctor]
    ).join(visits)
    keys = {
        "patients": keyed(),
        "doctors": keyed(),
        "visits": keyed(to("patients", "patient_id"), to("doctors", "doctor_id")),
    }
    frames = {"patients": table(200), "doctors": doctors, "visits": visits}
    prepared = Links.fit(frames, KeyGraph(keys, "patients"), SAFE)
    seen = stored(prepared.links) + prepared.frames["visits"].drop(columns=["id", "patient_id"]).to_csv(
        index=False
    )
    assert not any(each in seen for each in ("987654", "777", "dean", "clinic.org"))
    made = prepared.links.fill(prepared.frames, 0)
    assert made["visits"]["email"].equals(of_parent(made, "visits", "doctor_id", "doctors", "email"))


def test_a_line_whose_price_is_changed_is_settled_or_left_out():
    _, _, prepared = fitted("shop")
    drawn = prepared.frames | {
        "lines": prepared.frames["lines"].assign(price=lambda lines: lines["price"] + 0.01)
    }
    told = []

    def settle(name, lines):
        amounts = (lines["price"] * lines["quantity"]).round(2)
        return lines.assign(amount=amounts), (amounts > 150).to_numpy()

    lines = prepared.links.fill(drawn, 0, settle, told.append)["lines"]
    assert lines["amount"].equals((lines["price"] * lines["quantity"]).round(2))
    assert lines["amount"].max() <= 150 and "'lines'" in told[0]


def test_a_placeholder_for_a_lookups_rare_keys_becomes_a_key_that_no_row_drew():
    _, _, prepared = fitted("hospital")
    visits = prepared.frames["visits"]
    is_rare = visits["ward"] > "W12"
    made = prepared.links.fill(
        prepared.frames | {"visits": visits.assign(ward=visits["ward"].mask(is_rare, "(other)"))}, 0
    )
    assert (made["visits"]["ward"] > "W12").equals(is_rare) and made["visits"]["ward"][is_rare].nunique() > 5


def test_parents_that_belong_to_one_owner_each_still_do(rng):
    """A basket has no key to its customer, but all its items are one customer's."""
    sizes = rng.choice([2, 5], 400)
    baskets = table(400, size=np.where(sizes == 2, "small", "large"))
    items = table(
        sizes.sum(),
        basket_id=np.repeat(baskets["id"].to_numpy(), sizes),
        customer_id=np.repeat(rng.integers(1, 101, 400), sizes),
    )
    keys = {
        "customers": keyed(),
        "baskets": keyed(),
        "items": keyed(to("customers", "customer_id"), to("baskets", "basket_id")),
    }
    prepared = Links.fit(
        {"customers": table(100), "baskets": baskets, "items": items}, KeyGraph(keys, "customers"), SAFE
    )
    spare = prepared.frames["baskets"].sample(
        round(400 * prepared.links.spare["baskets"]), replace=True, random_state=0
    )
    made = prepared.links.fill(prepared.frames | {"baskets": spare.assign(id=np.arange(len(spare)))}, 0)
    assert (made["items"].groupby("basket_id")["customer_id"].nunique() == 1).all()
    expected = made["baskets"]["size"].map({"small": 2, "large": 5}).to_numpy()
    assert np.mean(degrees(made, "items", "basket_id", "baskets") == expected) > 0.95


def test_too_few_parents_are_refused_in_one_line():
    _, _, prepared = fitted("rentals")
    with pytest.raises(TabUniteError, match="'customers' found no row of 'addresses'"):
        prepared.links.fill(prepared.frames | {"addresses": prepared.frames["addresses"][:20]}, 0)


@pytest.mark.parametrize("name", DATABASES)
def test_tables_without_rows_stay_so(name):
    real, graph, _ = fitted(name)
    empty = {each: frame if graph.owner(each) is None else frame[:0] for each, frame in real.items()}
    prepared = Links.fit(empty, graph, SAFE)
    made = prepared.links.fill(prepared.frames, 0)
    assert all(made[each].shape == frame.shape for each, frame in empty.items())


@pytest.mark.parametrize("dtype", ["string", "category", "float64", "Int32", "int64[pyarrow]", object])
def test_a_key_keeps_its_dtype_whatever_its_parents_is(rng, dtype):
    bosses = (
        pd.Series(np.r_[np.nan, 999, 998, rng.integers(1, np.arange(3, 80))]).astype("Int64").astype(dtype)
    )
    frames, graph = {"staff": table(80, boss=bosses)}, KeyGraph({"staff": keyed(to("staff", "boss"))})
    prepared = Links.fit(frames, graph, SAFE)
    made = prepared.links.fill(prepared.frames, 0)
    assert made["staff"]["boss"].dtype.name == bosses.dtype.name
    rows = parent_rows(made["staff"], graph.tables["staff"].references[0], made["staff"])
    assert (np.sum(rows == EMPTY), np.sum(rows == ORPHAN)) == (1, 2)


def test_of_two_keys_that_exclude_each_other_one_is_filled(rng):
    on_post = rng.random(500) < 0.6
    targets = pd.Series(rng.integers(1, 81, 500))
    comments = table(500, post_id=targets.where(on_post), photo_id=targets.mask(on_post))
    references = to("posts", "post_id", may_own=False), to("photos", "photo_id", may_own=False)
    graph = KeyGraph({"posts": keyed(), "photos": keyed(), "comments": keyed(*references)})
    prepared = Links.fit({"posts": table(80), "photos": table(80), "comments": comments}, graph, SAFE)
    drawn = prepared.frames["comments"].apply(lambda cells: cells.array[rng.permutation(500)])
    made = prepared.links.fill(prepared.frames | {"comments": drawn}, 0)["comments"]
    assert len(made) == 500 and (made["post_id"].isna() != made["photo_id"].isna()).all()


def test_as_many_links_are_returned_as_really_are(rng):
    edges = rng.integers(1, 301, (900, 2))
    follows = pd.DataFrame(np.r_[edges, edges[:300, ::-1]], columns=["a", "b"]).drop_duplicates()
    graph = KeyGraph({"users": keyed(), "follows": keyed(to("users", "a"), to("users", "b"), key=("a", "b"))})
    prepared = Links.fit({"users": table(300), "follows": follows}, graph, SAFE)
    made = prepared.links.fill(prepared.frames, 0)["follows"]
    ours, theirs = (
        len(each.merge(each, left_on=["a", "b"], right_on=["b", "a"])) for each in (made, follows)
    )
    assert ours == pytest.approx(theirs, rel=0.05)


def test_a_column_may_be_called_what_a_helper_is():
    real, graph, _ = fitted("company")
    staff = real["staff"].assign(degree="none", depth=-5, **{"(state)": 1}).rename(columns={"town": 7})
    prepared = Links.fit(real | {"staff": staff}, graph, SAFE)
    made = prepared.links.fill(prepared.frames, 0)
    assert list(made["staff"]) == list(staff)
    ours, theirs = (degrees(each, "staff", "manager_id", "staff") for each in (made, real))
    assert np.corrcoef(ours, theirs)[0, 1] > 0.9


def test_dates_without_a_parent_are_as_common_though_every_day_was_drawn():
    real, _, prepared = fitted("depots")
    rates = prepared.frames["rates"].sample(200, replace=True, random_state=0).assign(day=days(range(200)))
    made = prepared.links.fill(prepared.frames | {"rates": rates}, 0)
    ours, theirs = (1 - each["trips"]["day"].isin(each["rates"]["day"]).mean() for each in (made, real))
    assert ours == pytest.approx(theirs, abs=0.01)
