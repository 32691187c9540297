"""What only a workbook can hold, text in a wrong encoding, and files made to fill the memory."""

import gzip
import subprocess
import sys
import zipfile
from datetime import date, datetime, timedelta

import openpyxl
import pandas as pd
import pytest
import xlwt

from tabunite import TabUniteError, read_table, write_table
from tabunite.io.reading import open_table
from tabunite.settings import TableSettings


@pytest.fixture
def book():
    made = openpyxl.Workbook()
    for row in [["ward", "count"], *(["north", at] for at in range(20))]:
        made.active.append(row)
    return made


def opened(book, folder, **keys):
    book.save(folder / "in.xlsx")
    return open_table(folder / "in.xlsx", TableSettings(**keys))


def test_a_visible_sheet_wins_over_a_fuller_hidden_one(book, tmp_path):
    (hidden := book.create_sheet("John Smith", 0)).sheet_state = "hidden"
    for row in [["key"], *([at] for at in range(99))]:
        hidden.append(row)
    book.active = 1
    table = opened(book, tmp_path)
    assert table.cells.column_names == ["ward", "count"]
    assert table.layout.notes == ("left out 1 other sheet(s): choose one with --sheet",)
    assert opened(book, tmp_path, sheet="John Smith").cells.column_names == ["key"]
    with pytest.raises(TabUniteError, match=r"choose from: Sheet, \(one named after a person\)$"):
        opened(book, tmp_path, sheet="Other")


def test_a_formula_without_a_result_is_refused_unless_it_is_left_out(book, tmp_path):
    book.active.append(["Total", "=SUM(B2:B21)"])
    assert len(opened(book, tmp_path).cells) == 20
    for line in range(1, 22):
        book.active.cell(line, 3, f"=B{line}*2" if line > 1 else "double")
    with pytest.raises(TabUniteError, match=r"20 formula.*line 2 of column 'double'"):
        opened(book, tmp_path)
    assert len(opened(book, tmp_path, drop=["double"]).cells) == 20


@pytest.mark.parametrize("epoch", ["CALENDAR_WINDOWS_1900", "CALENDAR_MAC_1904"])
def test_durations_and_days_that_lost_their_format(book, tmp_path, epoch):
    book.epoch = getattr(openpyxl.utils.datetime, epoch)
    sheet, day = book.active, date(2024, 1, 31)
    sheet["C1"], sheet["D1"] = "took", "day"
    sheet["E1"], sheet["F1"] = "Start date", "Cost per day"
    for line in range(2, 22):
        sheet.cell(line, 3, timedelta(hours=line * 13, minutes=30)).number_format = "[h]:mm"
        sheet.cell(line, 4, day if line % 5 else openpyxl.utils.datetime.to_excel(day, book.epoch))
        sheet[f"E{line}"] = sheet[f"F{line}"] = int(openpyxl.utils.datetime.to_excel(day, book.epoch))
    cells = opened(book, tmp_path).cells
    assert cells["Cost per day"][0].as_py().isdigit()
    assert cells["took"].to_pylist() == [f"{line * 13}:30:00" for line in range(2, 22)]
    assert {*cells["day"].to_pylist(), *cells["Start date"].to_pylist()} == {"2024-01-31"}
    write_table(read_table(tmp_path / "in.xlsx"), tmp_path / "out.xlsx")
    took = openpyxl.load_workbook(tmp_path / "out.xlsx").active["C2"]
    assert (took.value, took.number_format) == (timedelta(hours=26, minutes=30), "[h]:mm")


def test_merged_cells_hold_for_all_that_they_cover(tmp_path):
    sheet = (book := openpyxl.Workbook()).active
    for row in (["Zed Quux"], ["Ward", "Beds", None, None], [None, "In", "Out", "Staff"]):
        sheet.append(row)
    for at in range(12):
        sheet.append([{0: "north", 6: "south"}.get(at), at, at * 3, at * at])
    for cells in ("A1:D1", "A2:A3", "B2:C2", "A4:A9", "A10:A15"):
        sheet.merge_cells(cells)
    cells = opened(book, tmp_path).cells
    assert cells.column_names == ["Ward", "Beds In", "Beds Out", "Staff"]
    assert cells["Ward"].to_pylist() == ["north"] * 6 + ["south"] * 6


@pytest.mark.parametrize("value", ["x", 7])
@pytest.mark.parametrize("place", ["XFD1048576", "XFD1", "H9", "A900000", "B900000"])
def test_a_stray_cell_is_left_out(book, tmp_path, place, value):
    clean = opened(book, tmp_path).cells
    book.active[place] = value
    table = opened(book, tmp_path)
    assert table.cells == clean
    assert f"line {book.active[place].row}" in table.layout.notes[0]


@pytest.mark.parametrize(
    ("words", "right", "wrong"),
    [
        ("Москва Тверь Казань", "cp1251", [None, "latin-1", "koi8-r", "cp866", "cp1250", "utf-16"]),
        ("Köln Sète Málaga", "cp1252", ["cp1251", "cp1253", "gbk", "utf-16-le", "cp037"]),
        ("5€ “fair” l\u2019eau", "cp1252", ["latin-1"]),
        ("Białystok Kraków Wałbrzych Łódź", "cp1250", [None, "cp1251"]),
        ("北京市 上海 广州市", "gbk", [None, "cp1251"]),
        ("東京 大阪 なごや", "shift_jis", [None]),
        ("Αθήνα Πάτρα Βόλος", "cp1253", [None]),
        ("São m² 20°C Þórður £5 «oui» Jyväskylä", "cp1252", []),
    ],
)
def test_a_wrong_encoding_is_refused(tmp_path, words, right, wrong):
    (path := tmp_path / "in.csv").write_text("town,n\n" + "".join(f"{x},1\n" for x in words.split()), right)
    assert read_table(path, encoding=right)["town"].tolist() == words.split()
    for encoding in wrong:
        with pytest.raises(TabUniteError, match="--encoding"):
            read_table(path, encoding=encoding)


CAPPED = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))
from tabunite import TabUniteError, read_table
for path in sys.argv[1:]:
    try:
        print(read_table(path).shape)
    except TabUniteError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="the cap is on Linux's address space")
def test_bombs_are_refused_under_a_cap_of_2_gb(book, tmp_path):
    def packed(piece, megabytes=1024):
        return gzip.compress(b"a,b\n") + gzip.compress(piece * (2**20 // len(piece))) * megabytes

    wide = ",".join(f"c{at}" for at in range(2000))
    bombs = {
        "rows.csv.gz": (packed(b"0,0\n"), "20,000,000 lines"),
        "line.csv.gz": (packed(b"x"), "a line past the limit"),
        "cells.csv.gz": (packed(b"x" * 1021 + b",0\n"), "unpacks to more than"),
        "cell.csv.gz": (packed(b"x", 2) + gzip.compress(b",1\ny,2\n"), "past the limit of 1 MB"),
        "blank.csv": (f"{wide}\n{wide}\n".encode() + b"\n" * 200_000, "unpacks to more than"),
        "short.csv": (f"{wide}\n".encode() + b"1\n" * 100_000, "unpacks to more than"),
    }
    for name, (content, _) in bombs.items():
        (tmp_path / name).write_bytes(content)
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "far.xlsx")
    book.save(tmp_path / "part.xlsx")
    with zipfile.ZipFile(tmp_path / "part.xlsx", "a", zipfile.ZIP_DEFLATED) as parts:
        parts.writestr("xl/sharedStrings2.xml", b"<si/>" * 2**22)
    expected = {name: cause for name, (_, cause) in bombs.items()} | {
        "far.xlsx": "(20, 2)",
        "part.xlsx": "unpacks",
    }
    said = subprocess.check_output([sys.executable, "-c", CAPPED, *expected], cwd=tmp_path, text=True)
    for cause, line in zip(expected.values(), said.splitlines(), strict=True):
        assert cause in line


def test_the_end_of_time_stays_on_excels_last_day(tmp_path):
    moments = pd.Series([datetime(2024, 1, 31, 8, 30), datetime.max], dtype="M8[us]")
    write_table(pd.DataFrame({"until": moments}), tmp_path / "out.xlsx")
    cells = [cell.value for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active["A"]]
    assert cells == ["until", datetime(2024, 1, 31, 8, 30), datetime(9999, 12, 31, 23, 59, 59)]


@pytest.mark.parametrize("from_1904", [False, True])
def test_an_old_workbook_reads_like_a_new_one(tmp_path, from_1904):
    rows = [["ward", "count", "share", "day", "open", "code"]] + [
        ["Süd", at, at / 8, date(2024, 1, 1 + at), at % 2 == 0, f"{at:04}"] for at in range(20)
    ]
    new, old = openpyxl.Workbook(), xlwt.Workbook()
    old.dates_1904 = from_1904
    hidden, sheet = old.add_sheet("Keys"), old.add_sheet("Data")
    hidden.visibility = 1
    for line in range(200):
        hidden.write(line, 0, line)
    for line, row in enumerate(rows):
        new.active.append(row)
        for column, value in enumerate(row):
            style = xlwt.easyxf(num_format_str="yyyy-mm-dd" if isinstance(value, date) else "General")
            if column or line < 2:
                sheet.write(line, column, value, style)
    sheet.merge(1, 20, 0, 0)
    new.save(tmp_path / "in.xlsx")
    old.save(tmp_path / "in.xls")
    frame = read_table(tmp_path / "in.xls")
    pd.testing.assert_frame_equal(frame, read_table(tmp_path / "in.xlsx"))
    assert frame.iloc[-1, :5].tolist() == ["Süd", 19, 2.375, datetime(2024, 1, 20), False]
    (tmp_path / "cut.xls").write_bytes((tmp_path / "in.xls").read_bytes()[:2000])
    with pytest.raises(TabUniteError, match=r"cut\.xls"):
        read_table(tmp_path / "cut.xls")
