"""Nothing around the cells, and no message, gives a person away."""

import traceback
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError, read_table, write_table
from tabunite.io.layout import Layout
from tabunite.metrics.scoring import score

STAFF = ["Anna Becker", "John Smith", "Maria Garcia"]


def hours(names, rows=30):
    return pd.DataFrame(np.random.default_rng(0).uniform(1, 9, (rows, len(names))).round(1), columns=names)


def fitted(frame, **keys):
    return Synthesizer("independent", config=keys).fit(frame)


def refusal(action, cause):
    """All that an uncaught error would print about itself and its causes."""
    with pytest.raises(TabUniteError, match=cause) as caught:
        action()
    return "".join(x for x in traceback.format_exception(caught.value) if not x.startswith("  File"))


@pytest.mark.parametrize("suffix", [None, ".csv", ".xlsx", ".parquet", ".jsonl"])
@pytest.mark.parametrize("names", [STAFF, ["anna@corp.test"], ["Hours John Smith"]])
def test_personal_names_are_refused_in_every_format(tmp_path, suffix, names):
    frame = hours(["day", *names])
    if suffix:
        write_table(frame, tmp_path / f"in{suffix}")
        frame = read_table(tmp_path / f"in{suffix}")
    assert names[0] not in refusal(lambda: fitted(frame), "column 2.*--public-names")


@pytest.mark.parametrize(
    "keys",
    [{"target": "dya"}, {"drop": [*STAFF, "dya"]}, {"columns": ["day"]}, {"kinds": {STAFF[0]: "datetime"}}],
    ids=["target", "drop", "columns", "kinds"],
)
def test_no_error_names_a_personal_header(tmp_path, keys):
    frame = hours(["day", *STAFF]).assign(**{STAFF[0]: "off"})
    write_table(frame, path := tmp_path / "in.csv")
    for action in (
        lambda: fitted(read_table(path, config=keys), **keys, policy="paper"),
        lambda: fitted(frame, **keys, policy="paper"),
        lambda: score(frame, frame, config=keys),
    ):
        said = refusal(action, "personal name of column 2")
        assert not any(name in said for name in STAFF)
    assert STAFF[0] in refusal(lambda: fitted(frame, **keys, public_names=True), "column")


def test_a_reader_quotes_no_personal_name(tmp_path):
    (path := tmp_path / "in.jsonl").write_text('{"Sean O\'Brien": 1, "Sean O\'Brien": 2}', "utf-8")
    assert "Brien" not in refusal(lambda: read_table(path), "two keys")


def test_personal_names_may_be_dropped_or_called_public(tmp_path):
    write_table(hours(["day", *STAFF]), tmp_path / "in.csv")
    frame = read_table(tmp_path / "in.csv")
    assert list(fitted(frame, public_names=True).sample(5)) == ["day", *STAFF]
    fitted(frame, drop=STAFF).save(tmp_path / "model")
    assert b"Becker" not in (tmp_path / "model").read_bytes()


@pytest.mark.parametrize(
    "names",
    [
        [
            "Max Speed",
            "Bill Amount",
            "Will Recommend",
            "Grant Total",
            "Mark",
            "Min Temp",
            "Max HR",
            "Miss Rate",
        ],
        ["April", "May", "June", "July", "August", "Georgia", "Virginia", "Sales Rep", "San Jose"],
        ["region", "2010", "2015", "2024"],
        [0, 1, 2],
        ["400.5", "402.5", "404.5"],
    ],
)
def test_ordinary_names_pass(names):
    assert list(fitted(hours(names)).sample(5)) == names


def test_a_row_that_pandas_took_for_names_is_refused(tmp_path):
    (tmp_path / "in.csv").write_text(
        "".join(f"Zor{'a' * (at % 5)}x Thi{'o' * (at // 5)}m,{30 + at}\n" for at in range(30))
    )
    assert "Zorx" not in refusal(lambda: fitted(pd.read_csv(tmp_path / "in.csv")), "a row of the table")


def test_a_sheet_name_a_number_format_and_a_marker_stay_behind(tmp_path):
    book = openpyxl.Workbook()
    book.active.title = "Zed Quux"
    book.active.append(["paid", "owed", "due"])
    for at, (paid, owed, due) in enumerate(hours([*"abc"], 120).to_numpy().tolist()):
        book.active.append([paid, owed, "ask Quux" if at % 24 == 9 else due])
        book.active.cell(at + 2, 1).number_format = '0.00" by Quux"'
        book.active.cell(at + 2, 2).number_format = '#,##0.00\\ "€"'
    book.save(tmp_path / "in.xlsx")
    model = fitted(read_table(tmp_path / "in.xlsx"))
    model.save(tmp_path / "model")
    for name in ("out.xlsx", "out.parquet", "out.csv"):
        write_table(model.sample(500, seed=0), tmp_path / name)
    with zipfile.ZipFile(tmp_path / "out.xlsx") as parts:
        written = [parts.read(part) for part in parts.namelist()]
    written += [(tmp_path / name).read_bytes() for name in ("model", "out.parquet", "out.csv")]
    assert not any(b"Quux" in each for each in written)
    assert model.schema.layout.cell_formats["owed"] == '#,##0.00\\ "€"'


@pytest.mark.parametrize(
    ("form", "stays"),
    [
        *(
            (each, True)
            for each in ("[h]:mm", "d-mmm-yy h:mm AM/PM", "[$-409]mmmm\\ d\\,\\ yyyy;@", '0.0" kg"')
        ),
        *(
            (each, True)
            for each in ('_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_);_(@_)', "0.00E+00")
        ),
        *((each, False) for each in ("0\\Z\\e\\d", "[$Zed]0", '[=48213]"x";0', "0 555-1234", '"Sam"0')),
    ],
)
def test_a_number_format_stays_only_without_free_text(form, stays):
    assert bool(Layout(cell_formats={"a": form}).harmless().cell_formats) == stays


@pytest.mark.parametrize(("marker", "kept"), [("pending", "pending"), ("k. A.", "k. A."), ("Quux", "")])
def test_only_a_plain_word_marks_missing_cells(tmp_path, marker, kept):
    (tmp_path / "in.csv").write_text("n\n" + "\n".join([*map(str, range(200)), *[marker] * 6, "1"]))
    assert Layout.of(read_table(tmp_path / "in.csv")).text_formats["n"].missing == kept


@pytest.mark.parametrize(
    ("content", "keys", "cause", "cell"),
    [
        ("a,born\nx,03/04/1971\ny,05/06/1972\n", {}, "day-first", "1971"),
        ("a,b\n1,2\nQuux,3,4\n5,6\n", {}, "line 3", "Quux"),
        ('a,b,c\n1,2,3\n4,"Quux\n5,6,7\n', {}, "quote opens on line 3", "Quux"),
        ("Quux,Quux,1\nAl,Bo,2\nCy,Di,3\n", {"header": 1}, "columns 1-2", "Quux"),
    ],
)
def test_no_refusal_of_a_file_quotes_a_cell(tmp_path, content, keys, cause, cell):
    (path := tmp_path / "in.csv").write_text(content)
    assert cell not in refusal(lambda: read_table(path, **keys), cause).replace(str(path), "")


def test_no_refusal_of_a_frame_quotes_a_cell(tmp_path):
    model, odd = fitted(hours(["n"])), pd.DataFrame({"n": [1.5, "Quux"]})
    assert "Quux" not in refusal(lambda: model.impute(odd), "holds text")
    assert "Quux" not in refusal(lambda: write_table(odd, tmp_path / "out.parquet"), "column n")
