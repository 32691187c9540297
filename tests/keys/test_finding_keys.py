import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import TabUniteError
from tabunite.keys import Reference, TableKeys
from tabunite.schema.keys.finding import find_keys
from tabunite.schema.keys.matching import EMPTY, ORPHAN, parent_rows
from tabunite.settings import Settings
from tests.keys.databases import NAMES, clinic, firm, forum, practice, school, serial, warehouse, wholesale


def keys_of(frames, **config):
    return find_keys(frames, Settings.load(config))


def references(graph):
    return {
        f"{name}.{'+'.join(each.columns)}>{each.table}"
        for name, keys in graph.tables.items()
        for each in keys.references
    }


@pytest.mark.parametrize(
    ("make", "person", "lookups", "owners"),
    [
        (forum, "users", {"categories"}, {"posts": "users", "comments": "posts"}),
        (wholesale, "customer", {"nation"}, {"lineitem": "orders", "orders": "customer"}),
        (practice, "Patienten", set(), {"Besuche": "Patienten"}),
        (firm, "tbl_Employees", set(), {"tbl_Employees": None, "tbl_Badges": "tbl_Employees"}),
        (school, "alumnos", set(), {"matriculas": "alumnos", "notas": "matriculas"}),
        (warehouse, "dim_customer", set(), {"fact_sales": "dim_customer"}),
        (clinic, "patients", {"wards"}, {"visits": "patients"}),
    ],
)
def test_keys_are_found_in_any_convention_and_none_by_chance(rng, make, person, lookups, owners):
    frames, wanted = make(rng)
    graph = keys_of(frames)
    assert references(graph) == set(wanted.split())
    assert graph.person == person
    assert {name for name, keys in graph.tables.items() if keys.lookup} == lookups
    assert {name: (owner := graph.owner(name)) and owner.table for name in owners} == owners
    assert all(keys.reasons["key"] for keys in graph.tables.values() if keys.key)


def test_composite_keys_and_orders_are_found(rng):
    found = (
        keys_of(wholesale(rng)[0]).tables | keys_of(firm(rng)[0]).tables | keys_of(practice(rng)[0]).tables
    )
    assert (found["lineitem"].key, found["lineitem"].order) == (
        ("l_orderkey", "l_linenumber"),
        "l_linenumber",
    )
    assert (found["tbl_Payslips"].key, found["tbl_Payslips"].order) == (("EMPNO", "MONTH"), "MONTH")
    assert (found["orders"].order, found["orders"].unique) == ("o_orderdate", ())
    assert (found["Besuche"].order, found["Befunde"].key) == ("Datum", ())


def is_copied(name, columns, **said):
    count = len(next(iter(columns.values())))
    rng = np.random.default_rng(0)
    frames = clinic(rng)[0]
    frames[name] = pd.DataFrame({"id": serial(count), **columns})
    frames["visits"]["x"] = rng.integers(1, count + 1, len(frames["visits"]))
    tied = [{"columns": "patient_id", "table": "patients"}, {"columns": "x", "table": name}]
    return keys_of(frames, tables={"visits": {"references": tied}, name: said}).tables[name].lookup


TOWNS = ["North", "South", "East", "West", "Central", "Harbour"]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("branches", {"name": TOWNS, "beds": serial(6)}),
        ("customer_types", {"customer_type_name": ["Private", "Business"], "discount": [0.0, 0.1]}),
        ("countries", {"name": ["Chad", "Georgia", "Jordan", "France"], "iso": ["TD", "GE", "JO", "FR"]}),
        ("icd_codes", {"code": ["E11", "J45"], "description": ["Type 2 diabetes", "Asthma, unspecified"]}),
        ("t17", {"txt": ["open", "closed", "on hold"]}),
    ],
)
def test_a_plain_list_is_a_lookup(name, columns):
    assert is_copied(name, columns)


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("doctors", {"specialty": ["Surgery", "Cardiology"]}),
        ("staff", {"name": ["Baker", "Cook", "Hunter"]}),
        ("t17", {"txt": ["Baker", "Cook", "Hunter", "Mason"]}),
        ("t17", {"txt": ["Zoroxathi Quenn", "Ulmarek Vosh"]}),
        ("branches", {"name": TOWNS, "manager": NAMES}),
        ("branches", {"name": TOWNS, "run": ["Zoroxathi Quenn", "Ulmarek Vosh"] * 3}),
        ("branches", {"name": TOWNS, "ask": ["jsmith", "akhan"] * 3}),
        ("branches", {"name": TOWNS, "head_id": serial(6, 4711)}),
        ("branches", {"name": TOWNS, "line": serial(6, 4915112345670)}),
        ("regions", {"name": NAMES}),
        ("regions", {"name": TOWNS, "c3": [""] * 5 + ["ask anna@clinic.org"]}),
        ("wards", {"name": TOWNS, "description": ["General care"] * 5 + ["Led by Dr. Peter Novak"]}),
        ("wards", {"name": TOWNS, "photo": [b"\xff" * 40] * 6}),
        ("categories", {"name": TOWNS, "sex": ["F", "M"] * 3}),
        ("states", {"patient_no": serial(6, 70)}),
        ("diagnoses", {"code": ["E11", "J45"] * 3, "made": pd.date_range("2020-01-01", periods=6)}),
        ("vehicles", {"make": ["Ford", "Fiat"], "seats": [4, 5]}),
    ],
)
def test_a_table_that_may_describe_a_person_is_never_copied(name, columns):
    assert not is_copied(name, columns)


def test_a_declared_lookup_keeps_no_personal_column():
    branches = {"name": TOWNS, "manager": NAMES}
    with pytest.raises(TabUniteError, match="'manager' may be about a person"):
        is_copied("branches", branches, lookup=True)
    assert is_copied("branches", branches, lookup=True, drop="manager")


def test_the_settings_win(rng):
    said = {"visits": {"key": [], "unique": [], "order": False, "references": []}, "wards": {"lookup": False}}
    graph = keys_of(clinic(rng)[0], person=False, tables=said)
    assert graph.tables["visits"] == TableKeys()
    assert graph.person is None and not graph.tables["wards"].lookup


def visits(**keys):
    return {"tables": {"visits": keys}}


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        (visits(key="patient_id"), r"the key visits\(patient_id\) is not unique"),
        (visits(unique=[["ward_id", "patient_id"]]), "is not unique"),
        (visits(order="date"), "unknown column of table 'visits': 'date'; choose from: "),
        (visits(references={"columns": "ward_id", "table": "ward"}), "refers to: 'ward'; choose from: wards"),
        (visits(references={"columns": "ward_id", "table": "patients"}), "none of its values is there"),
        (visits(references={"columns": "cost", "table": "patients", "to": "age"}), "which is not unique"),
        (visits(references={"columns": ["ward_id", "day"], "table": "wards"}), "number of columns"),
        (visits(lookup=True), "cannot be copied as a lookup"),
        (visits(drop="patient_id"), "cannot be dropped"),
        ({"tables": {"visit": {}}}, "unknown table 'visit'"),
        ({"person": "people"}, "unknown table 'people'"),
        ({"drop": "cost"}, "say which table 'cost' is of"),
        ({"key": "visit_id"}, r"use \[tables.NAME\]"),
    ],
)
def test_keys_that_cannot_hold_get_one_line(rng, config, cause):
    with pytest.raises(TabUniteError, match=cause):
        keys_of(clinic(rng)[0], **config)


def test_an_inferred_key_with_a_duplicate_is_refused_rather_than_passed_over(rng):
    frames = clinic(rng)[0]
    frames["patients"] = pd.concat([frames["patients"], frames["patients"].head(1)])
    with pytest.raises(TabUniteError, match=r"patients\(patient_id\), which is not unique: 1 row"):
        keys_of(frames)


def test_a_cycle_of_required_keys_is_refused(rng):
    frames = firm(rng)[0]
    frames["tbl_Departments"]["HEAD_ID"] = serial(12, 100) * 2 - 100
    with pytest.raises(TabUniteError, match="cycle of required keys"):
        keys_of(frames)


@settings(max_examples=30, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.integers(-5, 30), unique=True, max_size=8),
    st.lists(st.none() | st.integers(-5, 30), max_size=8),
    st.sampled_from(["Int64", "float64", "string", "category", "object"]),
)
def test_a_key_finds_its_row_whatever_its_dtype(known, asked, dtype):
    child = pd.DataFrame({"to": pd.Series(asked, dtype="Int64").astype(dtype)})
    rows = parent_rows(child, Reference(("to",), "parent", ("0",)), pd.DataFrame({0: known}))
    assert list(rows) == [EMPTY if x is None else known.index(x) if x in known else ORPHAN for x in asked]
