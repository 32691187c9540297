"""Small databases in different conventions. Each gives its frames and the references that it has."""

import numpy as np
import pandas as pd

NAMES = ["Anna Schmidt", "Peter Novak", "Maria Garcia", "John Baker", "Laura Rossi", "David Cohen"]


def days(rng, count):
    return pd.Timestamp("2023-01-01") + pd.to_timedelta(rng.integers(0, 365, count), "D")


def serial(count, start=1):
    return np.arange(start, start + count)


def some_empty(rng, cells, share):
    return pd.Series(cells).where(rng.random(len(cells)) > share)


def tables(**columns):
    return {name: pd.DataFrame(each) for name, each in columns.items()}


def forum(rng):
    """Every key is `id` and counts from 1, so every small number is in every table."""
    pick = rng.integers
    follows = pd.DataFrame({"follower_id": pick(1, 201, 900), "followee_id": pick(1, 201, 900)})
    frames = tables(
        users={
            "id": serial(200),
            "age": pick(18, 80, 200),
            "posts": pick(1, 9, 200),
            "karma": pick(1, 200, 200),
        },
        categories={"id": serial(4), "name": ["News", "Sport", "Music", "Travel"]},
        posts={
            "id": serial(600),
            "category_id": pick(1, 5, 600),
            "author_id": pick(1, 201, 600),
            "created_at": days(rng, 600),
            "stars": pick(1, 5, 600),
            "server_id": pick(1, 201, 600),
        },
        comments={
            "id": serial(900),
            "post_id": pick(1, 601, 900),
            "user_id": pick(1, 201, 900),
            "parent_id": some_empty(rng, pick(1, 901, 900), 0.7),
        },
        follows=follows.drop_duplicates(),
    )
    return frames, (
        "posts.category_id>categories posts.author_id>users comments.post_id>posts comments.user_id>users "
        "comments.parent_id>comments follows.follower_id>users follows.followee_id>users"
    )


def wholesale(rng):
    """Each table's columns have a prefix, and the words are run together."""
    pick = rng.integers
    offers = pd.DataFrame(
        {"ps_partkey": serial(150).repeat(2), "ps_suppkey": pick(1, 16, 300) + [0, 15] * 150}
    )
    lines = offers.sample(1200, replace=True, random_state=0)
    frames = tables(
        nation={"n_nationkey": serial(5, 0), "n_name": ["FRANCE", "KENYA", "PERU", "JAPAN", "CANADA"]},
        customer={"c_custkey": serial(120), "c_nationkey": pick(0, 5, 120), "c_acctbal": rng.random(120)},
        supplier={"s_suppkey": serial(30), "s_nationkey": pick(0, 5, 30)},
        part={"p_partkey": serial(150), "p_size": pick(1, 31, 150)},
        partsupp=offers.assign(ps_availqty=pick(1, 150, 300)),
        orders={"o_orderkey": serial(400), "o_custkey": pick(1, 121, 400), "o_orderdate": days(rng, 400)},
        lineitem={
            "l_orderkey": serial(400).repeat(3),
            "l_partkey": lines["ps_partkey"].to_numpy(),
            "l_suppkey": lines["ps_suppkey"].to_numpy(),
            "l_linenumber": [1, 2, 3] * 400,
            "l_quantity": pick(1, 31, 1200),
        },
    )
    return frames, (
        "customer.c_nationkey>nation supplier.s_nationkey>nation partsupp.ps_partkey>part "
        "partsupp.ps_suppkey>supplier orders.o_custkey>customer lineitem.l_orderkey>orders "
        "lineitem.l_partkey+l_suppkey>partsupp"
    )


def practice(rng):
    """German names, codes as keys, a third of one key orphaned, and a number stored as text."""
    codes = np.array([f"P{each:06}" for each in rng.choice(10**6, 300, replace=False)])
    frames = tables(
        Patienten={
            "Nr": codes[:200],
            "Geschlecht": rng.choice(["m", "w"], 200),
            "Geburtsjahr": rng.integers(1940, 2000, 200),
        },
        Aerzte={"ArztNr": serial(6), "Name": NAMES},
        Besuche={
            "BesuchNr": serial(700),
            "PatientNr": rng.choice(codes, 700),
            "ArztNr": rng.integers(1, 7, 700).astype(str),
            "Datum": days(rng, 700).strftime("%d.%m.%Y"),
            "Raum": rng.integers(1, 7, 700),
        },
        Befunde={"betrifft": rng.choice(codes[:200], 400), "Wert": rng.random(400)},
    )
    return frames, "Besuche.PatientNr>Patienten Besuche.ArztNr>Aerzte Befunde.betrifft>Patienten"


def firm(rng):
    """Abbreviations, roles, a one-to-one table, and a cycle that an optional key opens."""
    pick, staff = rng.integers, serial(150, 100)
    frames = tables(
        tbl_Departments={"DEPTNO": 10 * serial(12), "HEAD_ID": some_empty(rng, rng.choice(staff, 12), 0.4)},
        tbl_Employees={
            "EMPNO": staff,
            "MGR": some_empty(rng, rng.choice(staff[:15], 150), 0.05),
            "DEPTNO": 10 * pick(1, 13, 150),
            "HOURS": 10 * pick(1, 5, 150),
        },
        tbl_Badges={"EMPNO": staff[:120], "LEVEL": pick(1, 4, 120)},
        tbl_Payslips={"EMPNO": staff.repeat(4), "MONTH": [1, 2, 3, 4] * 150, "GROSS": pick(100, 250, 600)},
    )
    return frames, (
        "tbl_Departments.HEAD_ID>tbl_Employees tbl_Employees.MGR>tbl_Employees tbl_Employees.DEPTNO>"
        "tbl_Departments tbl_Badges.EMPNO>tbl_Employees tbl_Payslips.EMPNO>tbl_Employees"
    )


def school(rng):
    """A key that comes first in the name, a parent with two columns for a key, and ids of absent tables."""
    pick = rng.integers
    places = pd.DataFrame({"id_alumno": pick(1, 101, 400), "id_curso": pick(1, 21, 400)}).drop_duplicates()
    frames = tables(
        alumnos={"id": serial(100), "edad": pick(10, 20, 100), "id_tutor": pick(1, 21, 100)},
        cursos={"id": serial(20), "horas": pick(1, 21, 20)},
        matriculas=places,
        notas=places.sample(700, replace=True, random_state=0).assign(nota=pick(1, 11, 700)),
    )
    return (
        frames,
        "matriculas.id_alumno>alumnos matriculas.id_curso>cursos notas.id_alumno+id_curso>matriculas",
    )


def warehouse(rng):
    """A star with padded names, a copied e-mail address, and -1 for an unknown parent."""
    pick, emails = rng.integers, np.array([f"c{each}@example.org" for each in range(80)])
    buyer = pick(0, 80, 900)
    frames = tables(
        dim_customer={"customer_sk": serial(80), "email": emails},
        dim_product={"product_sk": serial(300), "sku": [f"SKU-{7 * each:05}" for each in range(300)]},
        dim_store={"store_sk": serial(12), "floors": pick(1, 4, 12)},
        fact_sales={
            "bill_to_customer_sk": buyer + 1,
            "email": emails[buyer],
            "item_sk": pick(1, 301, 900),
            "store_sk": np.where(rng.random(900) < 0.6, -1, pick(1, 13, 900)),
            "month": pick(1, 13, 900),
            "promotion_sk": pick(1, 13, 900),
        },
        fact_stock={"sku": [f"SKU-{7 * each:05}" for each in pick(0, 300, 500)], "units": pick(1, 80, 500)},
    )
    return frames, (
        "fact_sales.bill_to_customer_sk>dim_customer fact_sales.item_sk>dim_product "
        "fact_sales.store_sk>dim_store fact_stock.sku>dim_product"
    )


def clinic(rng, patients=60):
    """The plainest case, for the tests that fit."""
    whose = np.sort(rng.integers(0, patients, 4 * patients))
    frames = tables(
        patients={
            "patient_id": serial(patients, 70_001),
            "sex": rng.choice(["F", "M"], patients),
            "age": rng.integers(20, 80, patients),
        },
        wards={"ward_id": serial(3), "name": ["Cardiology", "Surgery", "Maternity"]},
        visits={
            "visit_id": serial(len(whose), 500_001),
            "patient_id": whose + 70_001,
            "ward_id": rng.integers(1, 4, len(whose)),
            "day": days(rng, len(whose)),
            "cost": rng.uniform(20, 400, len(whose)).round(2),
        },
    )
    return frames, "visits.patient_id>patients visits.ward_id>wards"
