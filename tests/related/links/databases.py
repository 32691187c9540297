"""Small made-up databases with every sort of reference, and what must hold of each one's output."""

import numpy as np
import pandas as pd

from tabunite.keys import KeyGraph, Reference, TableKeys

START = pd.Timestamp("2020-01-01")


def to(table, *columns, key=("id",), may_own=True):
    return Reference(columns, table, key, may_own=may_own)


def keyed(*references, key=("id",), **more):
    return TableKeys(key, references=references, **more)


def table(rows, first=1, **columns):
    return pd.DataFrame({"id": np.arange(rows) + first, **columns})


def days(numbers):
    return START + pd.to_timedelta(np.asarray(numbers), "D")


def of_parent(frames, child, column, parent, name):
    """The parent's cell for each row of the child."""
    return frames[child][column].map(frames[parent].set_index("id")[name])


def has_cycle(starts, ends):
    edges = pd.DataFrame({"start": starts, "end": ends}).dropna()
    while not (leads_on := edges["end"].isin(edges["start"])).all():
        edges = edges[leads_on]
    return len(edges) > 0


def shop(rng):
    """Guests have no key, a line has its product's price and code, and no order precedes a launch."""
    customers = table(150, taste=rng.choice(["tea", "coffee"], 150))
    products = table(
        120,
        sort=rng.choice(["tea", "coffee"], 120),
        price=rng.uniform(2, 40, 120).round(2),
        launched=days(np.r_[np.zeros(20), rng.integers(0, 300, 100)]),
        sku=[f"SKU-{each}" for each in rng.choice(10**6, 120, replace=False)],
    )
    buyer = rng.integers(150, size=600)
    orders = table(600, customer_id=pd.array(buyer + 1), day=days(rng.integers(5, 400, 600)))
    orders.loc[rng.random(600) < 0.15, "customer_id"] = None
    popularity, lines = rng.pareto(2, 120) + 0.1, []
    for order in orders.itertuples():
        liked = np.where(products["sort"] == customers["taste"][buyer[order.Index]], 10, 1)
        odds = (popularity * liked * (products["launched"] <= order.day)).to_numpy()
        lines += [(order.id, each) for each in rng.choice(120, rng.integers(1, 4), False, odds / odds.sum())]
    order_ids, bought = np.array(lines).T
    lines = products.loc[bought, ["id", "price", "sku"]].rename(columns={"id": "product_id"})
    lines = lines.reset_index(drop=True).assign(order_id=order_ids, quantity=rng.integers(1, 5, len(lines)))
    lines["amount"] = (lines["price"] * lines["quantity"]).round(2)
    returns = lines.sample(150, random_state=0)[["order_id", "product_id"]].reset_index(drop=True)
    returns["reason"] = rng.choice(["broken", "late"], 150)
    pair = ("order_id", "product_id")
    graph = {
        "customers": keyed(),
        "products": keyed(unique=(("sku",),)),
        "orders": keyed(to("customers", "customer_id")),
        "lines": keyed(to("orders", "order_id"), to("products", "product_id"), key=pair),
        "returns": keyed(to("lines", *pair, key=pair), key=pair),
    }
    frames = {"customers": customers, "products": products, "orders": orders, "lines": lines}
    return frames | {"returns": returns}, KeyGraph(graph, "customers")


def check_shop(made):
    lines = made["lines"]
    for name in ("price", "sku"):
        assert lines[name].equals(of_parent(made, "lines", "product_id", "products", name))
    ordered = of_parent(made, "lines", "order_id", "orders", "day")
    assert (ordered >= of_parent(made, "lines", "product_id", "products", "launched")).all()
    assert 0.07 < made["orders"]["customer_id"].isna().mean() < 0.25


def hospital(rng):
    """Patients keep to one doctor of their clinic, and a visit names the one before it."""
    wards = pd.DataFrame({"code": [f"W{each:02}" for each in range(30)], "fee": np.arange(30) * 10 + 50})
    doctors = table(72, clinic_id=np.arange(72) % 12 + 1, grade=rng.choice(["junior", "senior"], 72))
    patients = table(300, clinic_id=rng.integers(1, 13, 300), age=rng.integers(18, 90, 300))
    patient = np.repeat(np.arange(300), rng.integers(1, 7, 300))
    own = np.where(
        rng.random(len(patient)) < 0.9, rng.integers(6, size=300)[patient], rng.integers(6, size=len(patient))
    )
    ward = np.minimum(rng.geometric(0.25, len(patient)), 30) - 1
    visits = table(
        len(patient),
        patient_id=patient + 1,
        doctor_id=patients["clinic_id"].to_numpy()[patient] + 12 * own,
        day=days(pd.Series(rng.integers(1, 60, len(patient))).groupby(patient).cumsum()),
        ward=wards["code"].to_numpy()[ward],
        fee=wards["fee"].to_numpy()[ward],
    )
    visits["previous_id"] = visits.groupby("patient_id")["id"].shift().astype("Int64")
    references = to("patients", "patient_id"), to("doctors", "doctor_id"), to("visits", "previous_id")
    graph = {
        "clinics": keyed(),
        "wards": keyed(key=("code",), lookup=True),
        "doctors": keyed(to("clinics", "clinic_id")),
        "patients": keyed(to("clinics", "clinic_id", may_own=False)),
        "visits": keyed(*references, to("wards", "ward", key=("code",)), order="day"),
    }
    clinics = table(12, beds=rng.integers(20, 200, 12))
    frames = {"clinics": clinics, "wards": wards, "doctors": doctors, "patients": patients, "visits": visits}
    return frames, KeyGraph(graph, "patients")


def check_hospital(made):
    visits = made["visits"]
    clinic = of_parent(made, "visits", "patient_id", "patients", "clinic_id")
    assert clinic.equals(of_parent(made, "visits", "doctor_id", "doctors", "clinic_id"))
    assert visits["fee"].equals(visits["ward"].map(made["wards"].set_index("code")["fee"]))
    later = visits["previous_id"].notna()
    assert later.mean() > 0.5 and visits["previous_id"][later].is_unique
    assert (of_parent(made, "visits", "previous_id", "visits", "patient_id") == visits["patient_id"])[
        later
    ].all()
    assert (of_parent(made, "visits", "previous_id", "visits", "day") <= visits["day"])[later].all()


def company(rng):
    """One chief, managers mostly in the same department, a head for each department, and married couples."""
    department = np.r_[0, np.arange(15), rng.integers(15, size=384)]
    manager = [None, *[1] * 15]
    for row in range(16, 400):
        manager.append(1 + rng.choice(np.flatnonzero(department[1:row] == department[row])[:5] + 1))
    couples = rng.permutation(400)[:120].reshape(2, -1)
    spouse, town = np.full(400, np.nan), rng.choice(list("ABCDEFGH"), 400)
    spouse[couples], town[couples[1]] = couples[::-1] + 1, town[couples[0]]
    staff = table(
        400, department_id=department + 1, manager_id=pd.array(manager), spouse_id=spouse, town=town
    )
    departments = table(15, head_id=np.arange(15) + 2, budget=rng.integers(10, 99, 15))
    graph = {
        "departments": keyed(to("staff", "head_id", may_own=False)),
        "staff": keyed(
            to("departments", "department_id"), to("staff", "manager_id"), to("staff", "spouse_id")
        ),
    }
    return {"departments": departments, "staff": staff}, KeyGraph(graph)


def check_company(made):
    staff = made["staff"]
    assert not has_cycle(staff["id"], staff["manager_id"])
    assert staff["manager_id"].isna().sum() <= 3
    assert (
        of_parent(made, "staff", "manager_id", "staff", "department_id") == staff["department_id"]
    ).mean() > 0.85
    assert made["departments"]["id"].equals(
        of_parent(made, "departments", "head_id", "staff", "department_id")
    )
    married = staff["spouse_id"].notna()
    assert 0.15 < married.mean() < 0.45
    assert (of_parent(made, "staff", "spouse_id", "staff", "spouse_id") == staff["id"])[married].all()
    assert (of_parent(made, "staff", "spouse_id", "staff", "town") == staff["town"])[married].all()


def forum(rng):
    """A first post replies to 0, some authors are deleted, and friendships are stored from both sides."""
    users = pd.DataFrame({"id": [f"u{each:05}" for each in rng.choice(10**5, 230, replace=False)]})
    users["club"] = rng.choice(["chess", "go", "bridge"], 230)
    thread = np.repeat(np.arange(150), rng.integers(1, 12, 150))
    turn = pd.Series(thread).groupby(thread).cumcount().to_numpy()
    posts = table(
        len(thread),
        thread_id=thread + 1,
        author=rng.choice(users["id"], len(thread)),
        sent=days(rng.integers(300, size=150)[thread] + turn),
    )
    posts["reply_to"] = np.where(turn == 0, 0, posts["id"] - rng.integers(np.maximum(turn, 1)) - 1)
    users = users[:200]
    pairs = np.unique(np.sort(rng.integers(200, size=(400, 2))), axis=0)
    pairs = pairs[pairs[:, 0] != pairs[:, 1]]
    ends = users["id"].to_numpy()[np.r_[pairs, pairs[:, ::-1]]]
    friends = pd.DataFrame(
        {"a": ends[:, 0], "b": ends[:, 1], "years": np.tile(rng.integers(9, size=len(pairs)), 2)}
    )
    friends["pair"] = friends["a"] + "/" + friends["b"]
    graph = {
        "users": keyed(),
        "threads": keyed(),
        "posts": keyed(
            to("threads", "thread_id"), to("users", "author"), to("posts", "reply_to"), order="sent"
        ),
        "friends": keyed(to("users", "a"), to("users", "b"), key=("pair",)),
    }
    threads = table(150, board=rng.choice(["help", "news"], 150))
    return {"users": users, "threads": threads, "posts": posts, "friends": friends}, KeyGraph(graph, "users")


def check_forum(made):
    posts, friends = made["posts"], made["friends"]
    replies = posts["reply_to"] != 0
    assert replies.mean() > 0.6 and not has_cycle(posts["id"], posts["reply_to"])
    assert (of_parent(made, "posts", "reply_to", "posts", "thread_id") == posts["thread_id"])[replies].all()
    assert (of_parent(made, "posts", "reply_to", "posts", "sent") <= posts["sent"])[replies].all()
    assert 0.08 < 1 - posts["author"].isin(made["users"]["id"]).mean() < 0.19
    assert friends["pair"].equals(friends["a"] + "/" + friends["b"]) and (friends["a"] != friends["b"]).all()
    ours, theirs = (set(map(tuple, friends[[*ends, "years"]].to_numpy())) for ends in ("ab", "ba"))
    assert ours == theirs


def rentals(rng):
    """Each customer has an address of their own, and a payment is for one of the payer's rentals."""
    addresses = table(200, floor=rng.integers(9, size=200))
    customers = table(200, address_id=rng.permutation(200) + 1, active=rng.random(200) < 0.8)
    copies = table(300, film_id=rng.integers(1, 61, 300))
    loans = table(900, customer_id=rng.integers(1, 201, 900), copy_id=rng.integers(1, 301, 900))
    payments = table(700, customer_id=loans["customer_id"][:700], loan_id=loans["id"][:700])
    sequels = np.unique(np.sort(rng.integers(1, 61, (150, 2))), axis=0)
    sequels = pd.DataFrame(sequels[sequels[:, 0] != sequels[:, 1]], columns=["first", "second"])
    graph = {
        "addresses": keyed(),
        "customers": keyed(to("addresses", "address_id", may_own=False)),
        "films": keyed(),
        "copies": keyed(to("films", "film_id")),
        "loans": keyed(to("customers", "customer_id"), to("copies", "copy_id")),
        "payments": keyed(to("customers", "customer_id"), to("loans", "loan_id")),
        "sequels": keyed(to("films", "first"), to("films", "second"), key=("first", "second")),
    }
    frames = {
        "addresses": addresses,
        "customers": customers,
        "films": table(60, minutes=rng.integers(70, 150, 60)),
    }
    frames |= {"copies": copies, "loans": loans, "payments": payments, "sequels": sequels}
    return frames, KeyGraph(graph, "customers")


def check_rentals(made):
    assert sorted(made["customers"]["address_id"]) == sorted(made["addresses"]["id"])
    assert made["payments"]["loan_id"].is_unique
    assert made["payments"]["customer_id"].equals(
        of_parent(made, "payments", "loan_id", "loans", "customer_id")
    )
    assert (made["sequels"]["first"] < made["sequels"]["second"]).all()


def depots(rng):
    """Keys of two columns that share one, an orphaned owner, and a key that holds a date."""
    firms = table(12, staff=rng.integers(5, 50, 12))
    pairs = pd.MultiIndex.from_product([firms["id"], range(1, 11)], names=["firm", "number"]).to_frame(False)
    vans = pairs.assign(load=rng.integers(1, 9, 120))
    parts = pairs.assign(weight=rng.integers(1, 90, 120))
    rates = pd.DataFrame(
        {"day": days(np.delete(np.arange(200), np.arange(5, 200, 10))), "fuel": rng.normal(size=180)}
    )
    trips = table(
        1200,
        firm=rng.integers(1, 13, 1200),
        van=rng.integers(1, 12, 1200),
        part=rng.integers(1, 11, 1200),
        day=days(rng.integers(200, size=1200)),
    )
    key = ("firm", "number")
    graph = {
        "firms": keyed(),
        "vans": keyed(to("firms", "firm"), key=key),
        "parts": keyed(to("firms", "firm"), key=key),
        "rates": keyed(key=("day",)),
        "trips": keyed(
            to("vans", "firm", "van", key=key),
            to("parts", "firm", "part", key=key),
            to("rates", "day", key=("day",)),
        ),
    }
    return {"firms": firms, "vans": vans, "parts": parts, "rates": rates, "trips": trips}, KeyGraph(graph)


def check_depots(made):
    assert made["trips"].notna().all(axis=None) and made["vans"].notna().all(axis=None)


DATABASES = {
    "shop": (shop, check_shop),
    "hospital": (hospital, check_hospital),
    "company": (company, check_company),
    "forum": (forum, check_forum),
    "rentals": (rentals, check_rentals),
    "depots": (depots, check_depots),
}
