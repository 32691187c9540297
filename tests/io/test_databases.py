"""SQLite, DuckDB and PostgreSQL, in and out."""

import sqlite3
import sys
import traceback
from contextlib import closing
from dataclasses import replace
from decimal import Decimal
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import psycopg
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import Synthesizer, TabUniteError, read_table, read_tables, write_table, write_tables
from tabunite.io import limits
from tabunite.io.layout import Layout
from tabunite.io.locations import hide_passwords, locate
from tabunite.io.sql.expressions import portable
from tabunite.io.tables import check_destination, declared_keys, holds_many, notes_of
from tabunite.keys import KeyGraph, Reference, TableKeys
from tests import postgres

DIALECTS = ["sqlite", "duckdb", "postgresql"]
REFUSALS = (sqlite3.IntegrityError, duckdb.ConstraintException, psycopg.IntegrityError)
ODD, ODD_KEY = 'a"; DROP TABLE x; --/..', "it's :a %s ?.(b)"
SHOP = """
CREATE TABLE staff (id INTEGER PRIMARY KEY, boss INTEGER REFERENCES staff (id),
    code VARCHAR(3) NOT NULL UNIQUE);
CREATE TABLE "a""; DROP TABLE x; --/.." (
    "it's :a %s ?.(b)" INTEGER, line INTEGER, staff_id INTEGER NOT NULL REFERENCES staff (id),
    price NUMERIC(8, 2) DEFAULT 0 CHECK (price >= 0),
    state VARCHAR(6) CHECK (state IN ('new', 'paid', 'lost')),
    day DATE, is_gift BOOLEAN, PRIMARY KEY ("it's :a %s ?.(b)", line));
CREATE TABLE remarks (k INTEGER, line INTEGER, body TEXT,
    FOREIGN KEY (k, line) REFERENCES "a""; DROP TABLE x; --/.." ("it's :a %s ?.(b)", line));
CREATE TABLE unused (id INTEGER PRIMARY KEY, since DATE);
INSERT INTO staff VALUES (1, NULL, 'abc');
INSERT INTO staff VALUES (2, 1, '007');
INSERT INTO staff VALUES (3, 2, '');
INSERT INTO "a""; DROP TABLE x; --/.." VALUES (7, 1, 2, 0.1, 'new', '2024-02-29', TRUE),
    (7, 2, 3, 123456.78, 'paid', NULL, FALSE), (8, 1, 3, NULL, NULL, '1850-01-02', NULL);
INSERT INTO remarks VALUES (7, 2, 'say "hi", \\N\n\\.\n'), (NULL, NULL, NULL);
"""


@pytest.fixture(scope="module")
def server():
    with postgres.started() as running:
        yield running


@pytest.fixture
def databases(request, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    class Databases:
        made = 0

        def new(self, dialect, sql=""):
            if dialect == "postgresql":
                return request.getfixturevalue("server").new(sql)
            self.made += 1
            place = f"{self.made}.{dialect}"
            if sql and dialect == "sqlite":
                with closing(sqlite3.connect(place)) as connection:
                    connection.executescript(sql)
            elif sql:
                self.run(place, sql)
            return place

        def run(self, place, sql):
            if "://" in place:
                return request.getfixturevalue("server").run(place, sql)
            is_sqlite = place.endswith("sqlite")
            with closing(
                sqlite3.connect(place, isolation_level=None) if is_sqlite else duckdb.connect(place)
            ) as open_:
                open_.execute("PRAGMA foreign_keys = ON" if is_sqlite else "SELECT 1")
                return open_.execute(sql).fetchall()

    return Databases()


def cells(frames):
    return {
        name: x.astype(object).where(x.notna(), None).map(str).to_dict("list") for name, x in frames.items()
    }


@pytest.mark.parametrize("target", DIALECTS)
@pytest.mark.parametrize("source", DIALECTS)
def test_any_database_goes_to_any_other_with_its_names_cells_and_constraints(databases, source, target):
    real, output = read_tables(databases.new(source, SHOP)), databases.new(target)
    assert list(real[ODD].price[:2]) == [Decimal("0.10"), Decimal("123456.78")]
    assert list(real["staff"].code) == ["abc", "007", ""]
    check_destination(output, real)
    assert write_tables(real, output) == []
    again = read_tables(output)
    for frames in (real, again):
        frames[ODD]["day"] = pd.to_datetime(frames[ODD].day)  # SQLite's dates are text, read as moments
    assert cells(again) == cells(real)
    assert declared_keys(again) == declared_keys(real)
    assert declared_keys(real)["remarks"].references[0].to == (ODD_KEY, "line")
    odd = 'INSERT INTO "a""; DROP TABLE x; --/.." VALUES'
    databases.run(output, f"{odd} (9, 1, 1, 1, 'lost', NULL, NULL)")
    for broken in (
        "INSERT INTO staff VALUES (4, 99, 'x')",
        "INSERT INTO staff VALUES (4, 1, 'abc')",
        "INSERT INTO staff VALUES (4, 1, NULL)",
        f"{odd} (9, 2, 1, -1, 'new', NULL, NULL)",
        f"{odd} (9, 2, 1, 1, 'odd', NULL, NULL)",
    ):
        with pytest.raises(REFUSALS):
            databases.run(output, broken)


def test_postgresql_gets_its_own_types_back_with_its_sequences_past_the_keys(databases):
    source = databases.new(
        "postgresql",
        r"""CREATE TYPE "my mood" AS ENUM ('sad', 'ok', 'glad'); CREATE DOMAIN score AS smallint;
        CREATE TABLE t (id serial PRIMARY KEY, n bigint GENERATED ALWAYS AS IDENTITY,
            mood "my mood" DEFAULT 'ok',
            u uuid DEFAULT gen_random_uuid(), j jsonb, tags text[], grid int[][],
            at timestamptz DEFAULT now(),
            until date, clock time, span interval, raw bytea, ip inet, big numeric(30, 8), c char(3), s score,
            r real, free numeric, CONSTRAINT later CHECK (until > at AND c LIKE '%_%'));
        CREATE INDEX ON t (mood); CREATE VIEW v AS SELECT id FROM t;
        INSERT INTO t (j, tags, grid, at, until, clock, span, raw, ip, big, c, s, r, free) VALUES
            ('{"a": [1]}', ARRAY['x,"y\', NULL], '{{1,2},{3,4}}', '2024-03-01 10:00+02',
            'infinity', '08:30:00.5',
             '1 day 2 hours', '\x00ff', '192.0.2.1', 1234567890123456789012.12345678, 'ab', 3, 0.1, 1.25),
            (NULL, '{}', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, 'NaN')""",
    )
    real, output = read_tables(source), databases.new("postgresql")
    assert notes_of(real) == ["left out 1 view(s) or virtual table(s): 'v'"]
    assert real["t"]["at"][0] == pd.Timestamp("2024-03-01 08:00", tz="UTC")
    assert real["t"].ip[0] == "192.0.2.1"
    assert real["t"].big[0] == Decimal("1234567890123456789012.12345678")
    assert write_tables(real, output) == []
    types = "SELECT attname, format_type(atttypid, atttypmod), attnotnull, attidentity FROM pg_attribute"
    types += " WHERE attrelid = 't'::regclass AND attnum > 0 AND attname <> 's' ORDER BY attnum"
    assert databases.run(output, types) == databases.run(source, types)
    assert cells(read_tables(output)) == cells(real)
    added = "INSERT INTO t DEFAULT VALUES RETURNING id, n, mood, u IS NULL, at IS NULL"
    assert databases.run(output, added) == [(3, 3, "ok", False, False)]
    for other in ("duckdb", "sqlite"):
        write_tables(real, place := databases.new(other))
        assert databases.run(place, "SELECT CAST(big AS TEXT), raw FROM t")[0] == (
            str(real["t"].big[0]),
            b"\0\xff",
        )


def test_duckdb_gets_its_own_types_back(databases):
    source = databases.new(
        "duckdb",
        """CREATE SEQUENCE s; CREATE TABLE t (id INTEGER PRIMARY KEY DEFAULT nextval('s'),
            m ENUM('a', 'b''c'),
            st STRUCT("a b" INTEGER, c VARCHAR[]), l INTEGER[], j JSON, u UUID, h HUGEINT,
            tiny UTINYINT, span INTERVAL,
            z TIMESTAMPTZ, ok BOOLEAN DEFAULT TRUE, d DATE CHECK (d > DATE '1900-01-01'));
        INSERT INTO t (m, st, l, j, u, h, tiny, span, z, d) VALUES
            ('a', {'a b': 1, 'c': ['x']}, [1, NULL], '[1]', uuid(), 2 ** 70, 200, '3 hours',
            '2024-01-01 00:00+01', 'infinity'),
            ('b''c', NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)""",
    )
    real, output = read_tables(source), databases.new("duckdb")
    assert write_tables(real, output) == []
    types = "SELECT column_name, data_type FROM duckdb_columns() WHERE table_name = 't'"
    assert databases.run(output, types) == databases.run(source, types)
    assert cells(read_tables(output)) == cells(real)
    assert databases.run(output, "INSERT INTO t DEFAULT VALUES RETURNING id, ok") == [(3, True)]


def test_the_loose_types_of_sqlite_are_read_as_they_are_declared(databases):
    source = databases.new(
        "sqlite",
        """CREATE TABLE Parent (Id INTEGER PRIMARY KEY AUTOINCREMENT);
            CREATE VIRTUAL TABLE found USING fts5(x);
        CREATE TABLE t (p REFERENCES PARENT, n INTEGER, day DATE, flag BOOLEAN, zip TEXT, epoch DATETIME);
        INSERT INTO Parent VALUES (5);
        INSERT INTO t VALUES (5, 1, '31/12/2024', 1, '00420', 1700000000), (6, '', '01/02/2024', 0, '1', 1),
            (NULL, 3, NULL, NULL, NULL, NULL)""",
    )
    real = read_tables(source)
    assert list(real) == ["Parent", "t"]
    assert declared_keys(real)["t"].references[0].to == ("Id",)
    assert real["t"].iloc[1].tolist()[1:5] == [pd.NA, pd.Timestamp("2024-02-01"), False, "1"]
    assert write_tables(real, "out.sqlite") == []
    assert databases.run("out.sqlite", "SELECT * FROM t")[0] == (5, 1, "31/12/2024", 1, "00420", 1700000000)
    assert len(databases.run("out.sqlite", "PRAGMA foreign_key_check")) == 1  # the input's own orphan
    assert databases.run("out.sqlite", "SELECT * FROM sqlite_sequence") == [("Parent", 5)]
    [note] = write_tables(real, "out.duckdb")
    assert "some rows have no parent" in note and "'epoch', which its new cells do not fit" in note


@pytest.mark.parametrize("target", DIALECTS)
def test_frames_get_their_keys_even_in_a_cycle(databases, target):
    frames = {
        "teams": pd.DataFrame({"id": [1, 2], "lead": [20.0, np.nan], "twice": [1, 1]}),
        "members": pd.DataFrame({"id": [10, 20], "team": [1, 1], "mentor": pd.array([20, None])}),
    }
    members = Reference(("team",), "teams", ("id",)), Reference(("mentor",), "members", ("id",))
    teams = TableKeys(("id",), (("twice",),), (Reference(("lead",), "members", ("id",)),))
    output = databases.new(target)
    [note] = write_tables(
        frames, output, KeyGraph({"teams": teams, "members": TableKeys(("id",), (), members)})
    )
    assert "the unique key 'twice', which has repeats" in note
    assert ("cycle" in note) == (target == "duckdb")
    keys = declared_keys(read_tables(output))
    assert [len(keys[name].references) for name in frames] == [target != "duckdb", 2]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_tables_are_replaced_only_when_told_and_all_or_none(databases, dialect):
    real = read_tables(databases.new("sqlite", SHOP))
    output = databases.new(dialect, "CREATE TABLE staff (old INTEGER); CREATE TABLE mine (x INTEGER)")
    for act in (check_destination, lambda *given: write_tables(*given[::-1])):
        with pytest.raises(TabUniteError, match=r"already has 'staff'.*--replace"):
            act(output, real)
    check_destination(output, real, replace=True)
    unwritable = pd.DataFrame(
        {"a": ["\0"], "A": [1]}
    )  # a NUL for PostgreSQL, and one name twice for the others
    with pytest.raises(TabUniteError, match="cannot write"):
        write_tables(real | {"z": unwritable}, output, replace=True)
    assert {name: list(x) for name, x in read_tables(output).items()} == {"mine": ["x"], "staff": ["old"]}
    for _ in range(2):
        write_tables(real, output, replace=True)
    assert set(read_tables(output)) == {"mine", *real}
    with pytest.raises(TabUniteError, match="refers to one which would be replaced"):
        write_tables({"staff": real["staff"]}, output, replace=True)


def test_the_input_is_never_written_however_it_is_spelled(databases):
    source = databases.new("sqlite", SHOP)
    before, real = Path(source).read_bytes(), read_tables(source)
    Path("soft.db").symlink_to(source)
    Path("hard.db").hardlink_to(source)
    for output in (f"./{source}", f"sqlite:///{Path(source).resolve()}", "soft.db", "hard.db"):
        with pytest.raises(TabUniteError, match="the input"):
            check_destination(output, inputs=[source], replace=True)
    with pytest.raises(TabUniteError, match="the input"):
        write_tables(real, "soft.db", replace=True)
    assert Path(source).read_bytes() == before

    url = databases.new("postgresql", SHOP)
    other = url.replace("127.0.0.1", "localhost").replace("postgresql:", "postgres:") + "?schema=public"
    with pytest.raises(TabUniteError, match="the input"):
        check_destination(other, inputs=[url], replace=True)
    with pytest.raises(TabUniteError, match="the input"):
        write_tables(read_tables(url), other, replace=True)
    write_tables(read_tables(url), url + "?schema=Made%20up")
    assert len(read_table(url + "?schema=Made%20up", sheet="staff")) == 3


def test_a_password_is_in_no_error_and_no_frame(databases, server):
    url = databases.new("postgresql", SHOP)
    unquoted = url.replace("s3cr%40t%2Fof%3Athe%23tests", postgres.PASSWORD)
    frames = read_tables(Path(unquoted))
    assert "s3cr" not in repr([x.attrs for x in frames.values()]) + repr(locate(unquoted))
    for bad in (
        server.url("absent"),
        server.url("postgres", password="s3cr wrong"),
        f"postgresql://owner@127.0.0.1:{server.port}/absent?password=s3cr@x",
        f"postgresql://owner:s3cr@127.0.0.1:{server.port}/absent?no_such=1",
        "postgresql://owner:s3cr",
        "nothing://owner:s3cr@127.0.0.1/x",
    ):
        with pytest.raises(TabUniteError) as caught:
            read_tables(bad)
        assert "s3cr" not in "".join(traceback.format_exception(caught.value)) and "\n" not in str(
            caught.value
        )
    assert hide_passwords(f"unrecognized arguments: {unquoted}").count("***@127.0.0.1") == 1
    assert hide_passwords(shown := f"{locate(url)} or {locate(url)}") == shown


def test_what_cannot_be_written_is_refused_in_one_line(databases, server, monkeypatch):
    frames, url = {"t": pd.DataFrame({"a": [1]})}, server.url("postgres")
    for output, tables, cause in (
        (url, frames, "permission denied for schema public"),
        (databases.new("postgresql"), {"t" * 64: frames["t"]}, "longer than PostgreSQL's 63 bytes"),
        ("absent/out.duckdb", frames, "no such folder"),
        ("out.sqlite", {"t": frames["t"], "T": frames["t"]}, "already exists"),
        ("mysql://127.0.0.1/x", frames, "name a PostgreSQL, SQLite or DuckDB database"),
    ):
        with pytest.raises(TabUniteError, match=cause):
            check_destination(output, tables)
    assert not list(Path().iterdir())
    monkeypatch.setitem(sys.modules, "psycopg", None)
    monkeypatch.delitem(sys.modules, "tabunite.io.sql.postgres")
    with pytest.raises(TabUniteError, match=r"pip install 'tabunite\[postgres\]'"):
        check_destination(url)


def test_a_model_keeps_the_declarations_but_quotes_nobody(databases, rng):
    states = ["CA"] * 95 + ["NY"] * 96 + [f"Q{letter}" for letter in "ABCDEFGHI"]
    rows = ", ".join(
        f"({at + 1}, '{('Plain', 'Gold')[at % 2]}', '{state}', {rng.integers(100, 9999) / 100}, 'open', 1)"
        for at, state in enumerate(states)
    )
    source = databases.new(
        "postgresql",
        f"""CREATE TYPE tier AS ENUM ('Plain', 'Gold', 'Zebulon Quux');
        CREATE TABLE members (id serial PRIMARY KEY, tier tier NOT NULL DEFAULT 'Plain',
            state char(2) NOT NULL,
            fee numeric(6, 2) CHECK (fee BETWEEN 0 AND 1000),
            status text DEFAULT 'ask Zebulon' CHECK (status IN ('open', 'closed'))
            CHECK (status <> 'zebulon'),
            n bigint DEFAULT 4155550199 CHECK (n <> 4155550199));
        INSERT INTO members VALUES {rows}""",
    )
    assert not holds_many(source)
    Synthesizer("independent").fit(read_table(source)).save("model")
    assert not any(x in Path("model").read_bytes() for x in (b"ebulon", b"4155550199", b"s3cr"))
    model, output = Synthesizer.load("model"), databases.new("postgresql")
    with pytest.raises(TabUniteError, match="the input"):
        write_table(model.sample(50), source, replace=True)
    [note] = write_table(model.sample_batches(300, seed=1), output)
    assert "may quote someone" in note and "do not fit" not in note
    declared = Layout.of(read_table(output)).declared
    assert [x.type for x in declared.columns.values()] == [
        "INTEGER",
        "ENUM",
        "CHAR(2)",
        "NUMERIC(6, 2)",
        "TEXT",
        "BIGINT",
    ]
    assert (declared.columns["tier"].labels, declared.columns["status"].labels) == (
        ("Plain", "Gold"),
        ("open", "closed"),
    )
    assert (declared.key, len(declared.checks), declared.columns["tier"].default) == (("id",), 1, "'Plain'")


def test_a_forged_declaration_runs_nothing(databases):
    frame = read_table(databases.new("sqlite", SHOP), sheet="staff")
    layout, attack = Layout.of(frame), "1); DROP TABLE mine; --"
    forged = {"code": replace(layout.declared.columns["code"], type=f"TEXT{attack}", default=attack)}
    checks = (attack, "1) OR (1", "pg_sleep(9) IS NULL", "(SELECT 1) = 1")
    declared = replace(layout.declared, dialect="postgresql", columns=forged, checks=checks)
    output = databases.new("postgresql", "CREATE TABLE mine (x int)")
    write_table(replace(layout, declared=declared).attach(frame), output)
    assert {name: Layout.of(x).declared.checks for name, x in read_tables(output).items()} == {
        "mine": (),
        "staff": (),
    }


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"'\"();-/*\\`[]$ a1", "--", "::", "''", " IN ", "abs(", "\0"])).map("".join)
)
def test_a_portable_expression_is_one_expression(text):
    if expression := portable(text, ["a", 'a"', ";"], "sqlite"):
        assert portable(expression, ["a", 'a"', ";"]) == expression
        assert not sqlite3.complete_statement(expression) and sqlite3.complete_statement(f"{expression};")


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_large_source_is_sampled_by_whole_people(databases, monkeypatch, rng, dialect):
    visits = pd.DataFrame({"id": range(900), "patient_id": rng.integers(0, 200, 900), "ward": 1})
    frames = {
        "wards": pd.DataFrame({"id": [1, 2]}),
        "patients": pd.DataFrame({"id": range(200), "kin": pd.array([None, *range(199)])}),
        "visits": visits,
        "doses": pd.DataFrame({"visit": rng.integers(0, 900, 2000)}),
    }
    parents = {"patients": {"kin": "patients"}, "visits": {"ward": "wards", "patient_id": "patients"}}
    parents["doses"] = {"visit": "visits"}
    keys = {
        name: TableKeys(
            ("id",), (), tuple(Reference((x,), to, ("id",)) for x, to in parents.get(name, {}).items())
        )
        for name in frames
    }
    write_tables(frames, source := databases.new(dialect), KeyGraph(keys))
    monkeypatch.setattr(limits, "MAX_ROWS", 500)
    read = read_tables(source)
    assert 300 < len(read["doses"]) <= 500 and len(read["wards"]) == 2
    assert set(read["visits"].id) == set(visits.id[visits.patient_id.isin(read["patients"].id)])
    assert len(read["doses"]) == frames["doses"].visit.isin(read["visits"].id).sum()
    assert read["patients"].kin.dropna().isin(read["patients"].id).all()
    assert any(note.startswith("doses: past the size limit") for note in notes_of(read))
    alone = read_table(source, sheet="visits")
    assert 300 < len(alone) == visits.patient_id.isin(alone.patient_id).sum() <= 500
    with pytest.raises(TabUniteError, match="--person"):
        read_table(source, sheet="doses")
