"""What is said about a file beforehand: by the user, or by the file that was read first."""

import json
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import Synthesizer, TabUniteError, read_table, write_table
from tabunite.cli.main import main
from tabunite.io.layout import Layout
from tabunite.io.reading import open_table, read_companion
from tabunite.io.writing import check_outputs, check_writable, write_filled
from tabunite.settings import TableSettings

CODES = [*map(str, range(100, 160)), "V45"]
RUSSIAN = "\n".join(["город", "Москва", "Тверь"])
SPELLINGS = ["1", "2.5", "2.50", "007", "+3", "1e3", "NA", "V45", "-0", "01/02/2024", "true", "FALSE"]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="in.csv"):
        if isinstance(content, dict):
            write_table(pd.DataFrame(content), tmp_path / name)
        else:
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", ["in.csv", "in.xlsx", "in.parquet"])
@pytest.mark.parametrize("kind", ["category", "ordered", "identifier", "personal", "text"])
def test_declared_labels_keep_their_letters(saved, name, kind):
    path = saved({"n": range(61), "code": CODES}, name)
    assert read_table(path, kinds={"code": kind})["code"].tolist() == CODES


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(SPELLINGS), min_size=1))
def test_any_declared_category_is_written_back_as_it_was(tmp_path_factory, cells):
    path = tmp_path_factory.mktemp("table") / "in.csv"
    path.write_text(content := "n,code\n" + "".join(f"{at},{cell}\n" for at, cell in enumerate(cells)))
    write_table(read_table(path, kinds={"code": "category"}), path)
    assert path.read_text() == content


def test_a_category_of_numbers_takes_ranges_and_stays_numbers(saved):
    kinds = {"ward": "category"}
    real = read_table(saved({"ward": [1, 2, 10] * 30, "n": [0.5, 1.5] * 45}), kinds=kinds)
    made = Synthesizer("independent").fit(real, kinds).sample(50, seed=0, where="ward=2..10")
    assert set(made["ward"]) == {2, 10}


def test_declared_numbers_and_dates_are_parsed_as_such(saved):
    path = saved("date,stamp,zip\n20240131,20240131,007\n20240201,20240201,120\n")
    frame = read_table(path, kinds={"date": "number", "stamp": "datetime", "zip": "number"})
    assert frame.iloc[0].tolist() == [20240131, pd.Timestamp("2024-01-31"), 7]
    path = saved({"a": [20240201, 20240403], "b": ["01/02/2024", "03/04/2024"]}, "in.parquet")
    frame = read_table(path, kinds=dict.fromkeys("ab", "datetime"), day_first=True)
    assert frame.iloc[0].tolist() == [pd.Timestamp("2024-02-01")] * 2


@pytest.mark.parametrize("name", ["in.csv", "in.xlsx", "in.parquet"])
def test_a_dropped_column_is_not_parsed_and_a_stranger_is_named(saved, name):
    path = saved({"n": [1, 2], "entered": ["01/02/2024", "03/04/2024"]}, name)
    assert read_table(path, config={"drop": "entered"})["entered"].tolist() == ["01/02/2024", "03/04/2024"]
    for options in ({"config": {"drop": ["enterd"]}}, {"kinds": {"enterd": "text"}}):
        with pytest.raises(TabUniteError, match="'enterd'; choose from: entered"):
            read_table(path, **options)
    with pytest.raises(TabUniteError, match="every column"):
        read_table(path, config={"drop": ["n", "entered"]})


def test_a_named_index_in_parquet_is_a_column(tmp_path):
    pd.DataFrame({"n": [5, 6]}).rename_axis("row").to_parquet(path := tmp_path / "in.parquet")
    assert list(read_table(path, kinds={"row": "identifier"})) == ["row", "n"]
    assert list(read_table(path, config={"columns": ["row", "n"]})) == ["row", "n"]


def test_a_companion_is_read_as_the_first_file_settles_it(saved):
    real = read_table(saved("code;at;size\nA;31/01/2024;1.5\n7;30/01/2024;2.25\n"))
    short = saved("code;at;size;extra\n7;01/02/2024;1.234;x\n7;03/04/2024;2.345;y\n", "short.csv")
    frame = read_companion(short, real, TableSettings(kinds={"absent": "text"}, drop=["extra", "absent"]))
    assert frame.iloc[0].tolist() == ["7", pd.Timestamp("2024-02-01"), 1.234, "x"]


def test_a_companion_without_a_header_lines_up_after_a_drop(saved):
    real = read_table(saved("39,red,1.5\n40,red,2.5\n41,blue,3.5\n"))
    write_table(kept := real.drop(columns="column_1"), path := saved("", "out.csv"))
    pd.testing.assert_frame_equal(read_companion(path, real, TableSettings(drop=["column_1"])), kept)


def test_an_encoding_is_used_or_refused_and_never_garbles_unicode(saved):
    for written in ("cp1251", "utf-8", "utf-16"):
        assert read_table(saved(RUSSIAN.encode(written)), encoding="cp1251")["город"][0] == "Москва"
    assert read_table(saved(RUSSIAN.encode("utf-16-le")), encoding="utf-16-le")["город"][0] == "Москва"
    for wrong in ("utf-8", "ascii", "cp1215"):
        with pytest.raises(TabUniteError, match=wrong):
            read_table(saved(RUSSIAN.encode("cp1251")), encoding=wrong)


def test_parquet_from_the_first_release_keeps_its_spelling(tmp_path):
    frame = pd.DataFrame({"sum": [1.5]})
    layout = {"separator": ";", "spellings": {"sum": {"number": {"point": ","}}}}
    frame.attrs["tabunite"] = json.dumps(layout)
    frame.to_parquet(tmp_path / "in.parquet")
    write_table(read_table(tmp_path / "in.parquet"), tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == "sum\n1,5\n"


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_filling_gaps_keeps_a_stray_word(saved, tmp_path, name):
    path = saved({"k": "x", "n": [*map(str, range(30)), None, "pending"]})
    before = read_table(path)
    write_filled(open_table(path), before, before.fillna({"n": 7}), Layout(), tmp_path / name)
    assert open_table(tmp_path / name).cells["n"].to_pylist()[-3:] == ["29", "7", "pending"]


def test_outputs_are_refused_before_any_work(saved, tmp_path):
    (tmp_path / "link.csv").hardlink_to(source := saved("a\n1\n"))
    for names, cause in ((["link.csv"], "the input"), (["a", "a"], "the output"), (["."], "is a folder")):
        with pytest.raises(TabUniteError, match=cause):
            check_outputs([source], [tmp_path / name for name in names])
    for name, cause in (("a.xls", "cannot write"), ("a.parquet.gz", "cannot write"), ("a.xlsx", "at most")):
        with pytest.raises(TabUniteError, match=cause):
            check_writable(tmp_path / name, rows=2_000_000)


def test_a_csv_loads_no_other_formats_library(saved):
    script = (
        "import sys, tabunite as t; t.read_table(sys.argv[1]); print({'duckdb', 'openpyxl'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", script, saved("a,b\n1,2\n")]).strip() == b"set()"


@pytest.mark.parametrize("name", ["in.parquet", "in.csv"])
def test_a_short_file_with_a_stray_word_is_imputed(saved, tmp_path, name):
    frame = pd.DataFrame({"twice": [*range(0, 100, 2)] * 2, "n": [*range(50)] * 2})
    Synthesizer("independent").fit(frame).save(tmp_path / "model")
    cells = [*map(str, range(10)), "pending", None]
    path = saved({"twice": range(0, 24, 2), "n": cells}, name)
    assert main(["impute", str(tmp_path / "model"), str(path), "-o", str(tmp_path / "out.csv")]) == 0
    *kept, guess = open_table(tmp_path / "out.csv").cells["n"].to_pylist()
    assert kept == cells[:-1] and guess == "11"
