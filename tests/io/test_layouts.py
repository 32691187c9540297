"""Headers, titles, notes and totals, as people publish them."""

import csv
import random

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import TabUniteError, read_table, write_table
from tabunite.cli.main import main
from tabunite.io.layout import Layout
from tabunite.io.reading import open_table, read_companion
from tabunite.settings import TableSettings

ROWS = 40


def word(rng):
    return "".join(rng.choices(["zor", "qua", "vek", "thi", "oxa", "ulm"], k=3))


MAKERS = {
    "name": lambda rng: f"{word(rng)} {word(rng)}".title(),
    "mail": lambda rng: f"{word(rng)}@corp.test",
    "ward": lambda rng: rng.choice(["north", "south", "east"]),
    "amount": lambda rng: f"{rng.uniform(1, 900):.2f}",
    "count": lambda rng: str(rng.randrange(10, 90)),
    "day": lambda rng: f"2024-0{rng.randrange(1, 9)}-{rng.randrange(10, 28)}",
    "code": lambda rng: f"K-{rng.randrange(1000, 9999)}",
    "фио": lambda rng: " ".join("".join(rng.choices("бавролимент", k=6)).title() for _ in "ab"),
}


def body(kinds, seed=0, rows=ROWS):
    rng = random.Random(seed)
    return [",".join(MAKERS[kind](rng) for kind in kinds.split(",")) for _ in range(rows)]


def save(folder, lines, suffix=".csv"):
    path = folder / f"in{suffix}"
    if suffix == ".csv":
        path.write_text("\n".join(lines) + "\n")
        return path
    book = openpyxl.Workbook()
    for row in csv.reader(lines):
        book.active.append([cell or None for cell in row])
    book.save(path)
    return path


def read(folder, lines, suffix=".csv", **keys):
    table = open_table(save(folder, lines, suffix), TableSettings(**keys))
    rows = [",".join(row) for row in zip(*(each.to_pylist() for each in table.cells.columns), strict=True)]
    return ",".join(table.cells.column_names), rows, "\n".join(table.layout.notes)


@settings(max_examples=80, derandomize=True, deadline=None, database=None)
@given(
    st.lists(st.sampled_from(list(MAKERS)), min_size=1, max_size=5, unique=True).map(",".join),
    st.integers(0, 999),
    st.sampled_from(
        [
            [],
            ['"Report for Zed Quux, zq@corp.test"'],
            ["Report for Zed Quux, zq@corp.test"],
            ["Exported by Zed Quux", ""],
        ]
    ),
    st.booleans(),
)
def test_no_title_or_first_person_becomes_the_header(tmp_path_factory, kinds, seed, title, has_header):
    data = body(kinds, seed)
    names, rows, notes = read(tmp_path_factory.mktemp("t"), [*title, *[kinds] * has_header, *data])
    neutral = ",".join(f"column_{at + 1}" for at in range(kinds.count(",") + 1))
    assert (names, rows) == (kinds if has_header else neutral, data)
    assert ("titles above the table: line 1" in notes, "no header" in notes) == (bool(title), not has_header)


WIDE, NARROW = "ward,count,amount,day", "name,amount"
FIGURES = "ward,count,count,count,count"


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
@pytest.mark.parametrize(
    ("kinds", "above", "below", "names", "note"),
    [
        (NARROW, ["Patient,Zed Quux", NARROW], [], NARROW, "1 row(s) of titles above the table: line 1"),
        (NARROW, ["Zed Quux,zq@corp.test", "Wer,Wieviel"], [], "Wer,Wieviel", "line 1"),
        (NARROW, ["Konto,12345", "Saldo,17.50", "", "Wer,Wieviel"], [], "Wer,Wieviel", "line 1-2"),
        (NARROW, [NARROW, "(text),(EUR)"], [], NARROW, "notes under the header: line 2"),
        ("name,ward", ["Zed Quux,Ward 7", "name,ward"], [], "name,ward", "line 1"),
        ("amount", ["Zed Quux", "Gewicht"], [], "Gewicht", "line 1"),
        ("ward", ["Zed Quux", "department"], [], "department", "line 1"),
        (WIDE, ["Patient,Zed Quux,,", ",count,amount,day"], [], "column_1,count,amount,day", "line 1"),
        ("count,amount", ["Zeit,Masse", "s,kg"], [], "Zeit,Masse", "line 2"),
        ("count,amount", ["Results for Q1,Results for Q2"], [], "Results for Q1,Results for Q2", ""),
        ("name,mail", ["Zed Quux, zq@corp.test", "wer,wo"], [], "wer,wo", "line 1"),
        ("amount", ["Weights of Zed Quux"], [], "column_1", "line 1"),
        (WIDE, [WIDE, "1,2,3,4", ",-,-,"], [], WIDE, "line 2-3"),
        (WIDE, [WIDE], ["", "Rows,40", "Printed,2024-01-01"], WIDE, "line 43-44"),
        (WIDE, ["Place,,Sums,", WIDE], [], WIDE, "line 1"),
        (WIDE, [",,Zed Quux,", WIDE], [], WIDE, "line 1"),
        (WIDE, ["Zed Quux,,Ward Seven,", WIDE], [], WIDE, "line 1"),
        (WIDE, ["Name:,Zed Quux,Born:,1970-01-01", WIDE], [], WIDE, "line 1"),
        (WIDE, ["Zed Quux,7,1.5,1970-01-01", "", WIDE], [], WIDE, "line 1"),
        (WIDE, [f"Setting {at},{at}" for at in range(70)] + [WIDE], [], WIDE, "line 1-70"),
        (WIDE, [",X1,X2,Y", WIDE], [], WIDE, "line 1"),
        (
            WIDE,
            ["Q1,Q2,Q3,Q4", "Where are you?,How many?,How much?,When?", "{a},{b},{c},{d}"],
            [],
            "Q1,Q2,Q3,Q4",
            "line 2-3",
        ),
        (
            "day,count,amount",
            [",Jobs,Hours", "Unit,Persons,Hours", "Collection Month,1,1", "Series ID,A1X,A2X"],
            [],
            "column_1,Jobs,Hours",
            "line 2-4",
        ),
        (
            FIGURES,
            ["Ward,Men,,Women,", ",In,Out,In,Out"],
            [],
            "Ward,Men In,Men Out,Women In,Women Out",
            "line 1-2",
        ),
        (
            FIGURES,
            [",Men,,Women,", "Ward,2019,2020,2019,2020"],
            [],
            "Ward,Men 2019,Men 2020,Women 2019,Women 2020",
            "line 1-2",
        ),
        (
            FIGURES,
            [",2019,,2020,", "Ward,In,Out,In,Out"],
            [],
            "Ward,2019 In,2019 Out,2020 In,2020 Out",
            "line 1-2",
        ),
        (FIGURES, [",a,a,b,b", ",x,y,x,y", "region,,,,"], [], "region,a x,a y,b x,b y", "line 1-3"),
        (
            FIGURES,
            ["Beds", "", "Ward,Beds,,,", ",Day,,Night,", ",M,F,M,F"],
            [],
            "Ward,Beds Day M,Beds Day F,Beds Night M,Beds Night F",
            "line 3-5",
        ),
        (
            FIGURES,
            ["Ward,Stay,,Cost,", ",Low,High,Net,Gross"],
            [],
            "Ward,Stay Low,Stay High,Cost Net,Cost Gross",
            "line 1-2",
        ),
        (
            "count,ward,ward,ward",
            ["Id,Where?,Rank,", ",Response,First,Second"],
            [],
            "Id,Where?,Rank First,Rank Second",
            "line 1-2",
        ),
        (FIGURES, ["Gebiet,2024,2010,2015,1999"], [], "Gebiet,2024,2010,2015,1999", ""),
        (FIGURES, ["sample,10,20,50,100"], [], "sample,10,20,50,100", ""),
        (
            FIGURES,
            ["Gebiet,2024-01,2024-02,2024-03,2024-04"],
            [],
            "Gebiet,2024-01,2024-02,2024-03,2024-04",
            "",
        ),
        ("name,amount", ["country,2020"], [], "country,2020", ""),
        ("name,ward", ["Report Date,Created by"], [], "Report Date,Created by", ""),
        (
            WIDE,
            [WIDE],
            ["Source: the office, 2024", "* provisional"],
            WIDE,
            "2 row(s) of notes under the table: line 42-43",
        ),
        (
            WIDE,
            [WIDE],
            ["", "Zed Quux,,,", "All figures are rounded, so sums may differ"],
            WIDE,
            "line 43-44",
        ),
        (NARROW, [NARROW], ["Figures may not add up to the total"], NARROW, "line 42"),
        (WIDE, [WIDE], ["Total,1,1.5,", "Average,1,1.5,", "(40 rows)"], WIDE, "totals: line 42-43"),
        (
            WIDE,
            [WIDE],
            ["", "Staff", "who,hours", "Zed Quux,3", "Ann Quux,4"],
            WIDE,
            "another table: line 43-46",
        ),
    ],
)
def test_a_table_is_found_and_the_rest_is_counted(tmp_path, suffix, kinds, above, below, names, note):
    found, rows, notes = read(tmp_path, [*above, *body(kinds), *below], suffix)
    assert (found, rows) == (names, body(kinds))
    assert note in notes and bool(note) == bool(notes)
    assert "Quux" not in notes


@pytest.mark.parametrize("label", ["Subtotal,", "{} total,", "Total {},", ",Zwischensumme", "Total,all"])
def test_subtotals_and_headings_are_left_out(tmp_path, label):
    lines, data = ["ward,code,count"], []
    for seed, ward in enumerate(["north", "south", "east"]):
        data += (group := [f"{ward},{row}" for row in body("code,count", seed, 8)])
        total = sum(int(row[-2:]) for row in group)
        lines += [f"Wing number {seed}", *group, f"{label.format(ward)},{total}"]
    _, rows, notes = read(tmp_path, [*lines, f",,{sum(int(row[-2:]) for row in data)}"])
    assert rows == data
    assert "4 row(s) of totals: line 11, 21, 31-32" in notes


@pytest.mark.parametrize(
    "odd",
    [
        "Total,17,3.50,2024-01-01",
        "Total knee replacement,17,3.50,2024-01-01",
        "north,,,",
        "Max,17,3.50,2024-01-01",
        "west,pending,3.50,2024-01-01",
    ],
)
@pytest.mark.parametrize("at", [0, 20])
def test_an_odd_row_of_data_stays(tmp_path, odd, at):
    data = [*body(WIDE)[:at], odd, *body(WIDE)[at:]]
    assert read(tmp_path, [WIDE, *data]) == (WIDE, data, "")


def test_total_as_one_label_among_others_stays(tmp_path):
    data = [
        f"{sex},{at * times}"
        for at in range(1, 20)
        for sex, times in (("Men", 1), ("Women", 2), ("Total", 3))
    ]
    assert read(tmp_path, ["sex,count", *data])[1] == data


def test_a_repeated_header_and_blank_rows_are_counted(tmp_path):
    _, rows, notes = read(tmp_path, [WIDE, *body(WIDE), "", WIDE, *body(WIDE, 1)])
    assert rows == body(WIDE) + body(WIDE, 1)
    assert notes == "left out 1 row(s) of the header again: line 43\nleft out 1 blank row(s): line 42"


@pytest.mark.parametrize("title", [[], ["Counts"]])
@pytest.mark.parametrize("separator", ",;\t|")
def test_rows_may_leave_off_their_empty_cells(tmp_path, separator, title):
    data = [f"{at},x,{at}" if at % 9 == 8 else str(at) for at in range(ROWS)]
    names, rows, notes = read(tmp_path, [x.replace(",", separator) for x in [*title, "a,b,c", *data]])
    assert (names, rows) == ("a,b,c", [row if "," in row else f"{row},," for row in data])
    assert "36 row(s) end early" in notes


def test_a_list_in_one_column_is_not_split(tmp_path):
    data = ["bus", "bus;taxi", "ferry", "taxi", "bus;ferry;taxi", "bus", "taxi"] * 3
    assert read(tmp_path, ["transport", *data])[:2] == ("transport", data)


def test_doubt_is_settled_by_the_flag(tmp_path, capsys):
    rng = random.Random(0)
    lines = [f"{word(rng)}{word(rng)},{word(rng)}{word(rng)}" for _ in range(ROWS)]
    with pytest.raises(TabUniteError, match=r"line 1 could be .* --header 1 or --header none") as refusal:
        read(tmp_path, lines)
    assert lines[0][:9] not in str(refusal.value)
    assert read(tmp_path, lines, header=1)[:2] == (lines[0], lines[1:])
    assert read(tmp_path, lines, header="none")[1] == lines
    assert main(["inspect", str(tmp_path / "in.csv"), "--header", "3"]) == 0
    assert "left out 2 row(s) of titles above the table: line 1-2" in capsys.readouterr().err
    for wrong in (0, "3-2", "first", 99):
        with pytest.raises(TabUniteError, match="header"):
            read_table(tmp_path / "in.csv", header=wrong)


def test_an_output_and_a_holdout_are_read_beside_a_real_file_with_given_lines(tmp_path):
    given = TableSettings(header="2-3")
    path = save(tmp_path, ["Beds", "Ward,Men,,Women,", ",In,Out,In,Out", *body(FIGURES)])
    write_table(real := read_table(path, config=given), tmp_path / "out.csv")
    for other in (path, tmp_path / "out.csv"):
        assert read_companion(other, Layout.of(real), given).equals(real)


def test_a_first_person_with_a_rare_label_is_not_taken_for_names(tmp_path):
    rng = random.Random(0)
    lines = [
        f"{word(rng)}{word(rng)}".title() + "," + (rng.choice(["flu", "cold"]) if at else "lupus")
        for at in range(ROWS)
    ]
    with pytest.raises(TabUniteError, match="--header none"):
        read(tmp_path, lines)


def test_date_serials_in_text_are_named(tmp_path):
    notes = read(tmp_path, ["pay,hire_date", *(f"{45000 + at},{45300 - at}" for at in range(ROWS))])[2]
    assert notes.startswith("column 2 seems to hold a spreadsheet's date serials")
