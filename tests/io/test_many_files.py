"""Folders and workbooks of many tables."""

import gzip
from pathlib import Path

import openpyxl
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import TabUniteError, read_tables, write_tables
from tabunite.io import folders
from tabunite.io.tables import check_destination, holds_many, notes_of

USERS = "user_id;joined;fee\r\n1;31/01/2024;1,50\r\n2;01/02/2024;2,25\r\n"
VISITS = "user_id\tday\n1\t01/02/2024\n1\t03/04/2024\n"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("in/old").mkdir(parents=True)
    files = {
        "users.CSV": USERS,
        "none.csv": "id,user_id\n",
        "blank.csv": "",
        "README.txt": "users, visits\nand more, too\n",
        "how.txt": "These tables were exported on a Monday\nAsk the office if one is missing\n",
        "schema.json": '{"tables": {}}',
        "._users.csv": "\0\5",
        "LICENSE": "free",
    }
    for name, text in files.items():
        Path("in", name).write_text(text, newline="")
    Path("in/visits.tsv.gz").write_bytes(gzip.compress(VISITS.encode()))
    pd.DataFrame({"code": pd.array([], "int8")}).to_parquet("in/v1.2 codes.parquet")


def test_each_table_of_a_folder_keeps_its_format_and_nothing_is_skipped_in_silence():
    frames = read_tables("in")
    assert {name: x.shape for name, x in frames.items()} == {
        "none": (0, 2),
        "users": (2, 3),
        "v1.2 codes": (0, 1),
        "visits": (2, 2),
    }
    assert frames["visits"].day[0] == pd.Timestamp("2024-02-01")  # as the users' dates show
    said = " ".join(notes_of(frames))
    assert all(
        x in said for x in ("blank.csv", "README.txt", "how.txt", "schema.json", "._users", "LICENSE", "old/")
    )
    write_tables(frames, "out")
    assert {x.name for x in Path("out").iterdir()} == {
        "users.CSV",
        "none.csv",
        "visits.tsv.gz",
        "v1.2 codes.parquet",
    }
    assert Path("out/users.CSV").read_bytes() == USERS.encode()
    assert gzip.decompress(Path("out/visits.tsv.gz").read_bytes()) == VISITS.encode()


def test_a_key_that_is_no_number_among_numbers_is_kept():
    Path("in/none.csv").write_text("user_id,n\n" + "".join(f"{at},1\n" for at in [*range(300), "A12"]))
    assert read_tables("in")["none"].user_id.iloc[-1] == "A12"


@pytest.mark.parametrize("output", ["out/*.parquet", "out.xlsx", "out.sqlite", "out.duckdb"])
def test_a_folder_goes_to_any_kind_of_output(output):
    frames = read_tables("in")
    check_destination(output, frames, ["in"])
    write_tables(frames, output)
    again = read_tables(output.partition("/")[0], like=frames)
    assert {name: x.shape for name, x in again.items()} == {name: x.shape for name, x in frames.items()}
    assert again["users"].fee.tolist() == [1.5, 2.25]
    assert pd.Timestamp(again["visits"].day[1]) == pd.Timestamp("2024-04-03")


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from([*"./\\%2F~$_ :é\0", ".csv", ".gz", "%2F"]), min_size=1, max_size=8).map("".join)
)
def test_any_name_is_one_visible_file_that_gives_the_name_back(name):
    file = Path(folders.file_names({name: pd.DataFrame()}, ".csv.gz")[name])
    assert len(file.parts) == 1 and not file.name.startswith((".", "~$"))
    assert folders.table_name(file) == name


def test_a_folder_appears_whole_and_replaces_only_when_told():
    frames = read_tables("in")
    unwritable = frames | {"z": pd.DataFrame({"a": [1, "x"]})}
    with pytest.raises(TabUniteError, match="no Arrow type"):
        write_tables(unwritable, "out")
    assert [path.name for path in Path().iterdir()] == ["in"]
    Path("out").mkdir()
    for name in ("users.CSV", "visits.parquet", "mine.csv"):
        Path("out", name).write_text("old")
    Path("out/users.CSV").chmod(0o640)
    with pytest.raises(TabUniteError, match=r"already has 'users\.CSV', 'visits\.parquet'.*--replace"):
        check_destination("out", frames)
    with pytest.raises(TabUniteError, match="no Arrow type"):
        write_tables(unwritable, "out", replace=True)
    assert [path.read_text() for path in Path("out").iterdir()] == ["old"] * 3
    write_tables(frames, "out", replace=True)
    assert Path("out/mine.csv").read_text() == "old" and not Path("out/visits.parquet").exists()
    assert Path("out/users.CSV").stat().st_mode & 0o777 == 0o640


def test_bad_inputs_and_outputs_are_refused():
    frames = read_tables("in")
    Path("link").symlink_to("in")
    Path("other").mkdir()
    Path("other/users.csv").symlink_to("../in/users.CSV")
    for output, cause in (
        ("link/", "is the input"),
        ("in/old/../*.parquet", "is the input"),
        ("other", "would replace the input"),
        ("out.csv", "only one table"),
        ("absent/out", "no folder absent"),
        ("out/*.doc", "use one of"),
    ):
        with pytest.raises(TabUniteError, match=cause):
            check_destination(output, frames, ["in"], replace=True)
    with pytest.raises(TabUniteError, match="no sheet called 'a/b'"):
        check_destination("out.xlsx", {"a/b": frames["users"]})
    with pytest.raises(TabUniteError, match="holds no table"):
        read_tables("in/old")
    with pytest.raises(TabUniteError, match=r"table 'users'.*unknown column 'feee'"):
        read_tables("in", {"tables": {"users": {"drop": "feee"}, "visits": {}}})
    Path("in/users.jsonl").write_text('{"a": 1}')
    with pytest.raises(TabUniteError, match="which are one table"):
        read_tables("in")


def book(**sheets):
    made = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = made.create_sheet(name)
        sheet.sheet_state = "hidden" if name == "lists" else "visible"
        for row in rows:
            sheet.append(row)
    made.save("book.xlsx")
    return "book.xlsx"


def test_a_workbook_is_many_tables_only_if_its_sheets_are_related():
    customers, orders = (
        [["id", "age"], [1, 30], [2, 41]],
        [["Orders of 2024"], [], ["customer_id", "sum"], [1, 9.5]],
    )
    notes = [["Exported from the shop"], ["Sums are in euros"]]
    assert not holds_many(book(customers=customers, Notes=notes))
    assert not holds_many(book(north=customers, south=customers))
    assert holds_many("book.xlsx", destination="folder")
    assert holds_many(book(Notes=notes, customers=customers, orders=orders, lists=customers))
    assert not holds_many("book.xlsx", {"sheet": "orders"}) and not holds_many(
        "book.xlsx", destination="x.csv"
    )
    frames = read_tables("book.xlsx")
    assert {name: list(x) for name, x in frames.items()} == {
        "customers": ["id", "age"],
        "orders": ["customer_id", "sum"],
    }
    assert notes_of(frames)[:3] == [
        "left out as blank: 'Sheet'",
        "left out as notes: 'Notes'",
        "left out as hidden: 'lists'",
    ]
