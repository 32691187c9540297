import json
from datetime import date, datetime, time, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from tabunite import Synthesizer, TabUniteError, read_table, write_table
from tabunite.cli.main import main
from tabunite.io import limits
from tabunite.io.reading import read_companion
from tabunite.settings import TableSettings

INSTANT = ("--model", "independent", "--seed", "1")
WRITTEN = ("jsonl", "json", "jsonl.gz", "feather", "arrows", "dta", "sav", "zsav", "xpt", "sas7bdat")
JOBS = {1: "clerk", 2: "nurse", 5: "cook", 7: "astronaut", 8: "nobody's job", 9: "refused"}


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def survey(rng):
    """One astronaut, a label that nobody has, and a variable whose own label is a secret."""
    frame = pd.DataFrame({"job": rng.choice([1.0, 2, 5, 9], 300), "age": rng.integers(18, 60, 300) * 1.0})
    frame.loc[0], frame.loc[1:30, "age"], frame["note"] = [7, 97], 90, 1.0
    pyreadstat.write_sav(
        frame,
        "in.sav",
        file_label="secret file",
        note="secret note",
        column_labels={"job": "Main job", "note": "secret variable"},
        variable_value_labels={"job": JOBS, "age": {90: "90 or more", 97: "secret age"}},
        missing_ranges={"job": [9]},
    )
    return frame


@pytest.mark.parametrize("suffix", WRITTEN)
def test_a_table_comes_back_and_gives_the_same_bytes_at_any_time(suffix):
    columns = {"n": [1, None, -3], "x": [0.1, 2.0, None], "word": ['Zoë "Z"', None, "007"]}
    frame = pd.DataFrame(columns).astype({"n": "Int64"})
    write_table([frame[:1], frame[1:]], path := Path(f"out.{suffix}"))
    pd.testing.assert_frame_equal(read_table(path), frame)
    now = datetime.now()
    stamps = (f"{now:%d %b %Y}", f"{now:%d %b %y}", f"{now:%d%b%y}".upper())
    assert not any(stamp.encode() in path.read_bytes() for stamp in stamps)
    if suffix == "sas7bdat":
        assert pyreadstat.read_sas7bdat(path)[1].creation_time.year < 2001


@pytest.mark.parametrize("suffix", ["dta", "sav", "xpt", "sas7bdat"])
def test_dates_and_times_agree_with_the_library(suffix):
    columns = {
        "day": [date(1900, 2, 28), date(9999, 12, 31), None],
        "moment": [datetime(2024, 2, 29, 1, 2, 3), None, datetime(1959, 1, 1, 12)],
        "clock": [time(8, 30), None, time(23, 59, 59)],
    }
    sort = suffix.replace("xpt", "xport")
    getattr(pyreadstat, f"write_{sort}")(pd.DataFrame(columns, dtype=object), f"in.{suffix}")
    write_table(frame := read_table(f"in.{suffix}"), f"out.{suffix}")
    for read in (frame, getattr(pyreadstat, f"read_{sort}")(f"out.{suffix}")[0]):
        assert read.astype(object).where(read.notna(), None).to_dict("list") == columns


@pytest.mark.parametrize("unit", ["td", "tw", "tm", "tq", "th"])
def test_statas_calendar_units_agree_with_pandas(unit):
    days = pd.DataFrame({"at": pd.to_datetime(["1958-12-31", "2020-08-15", "2024-02-29"])})
    days.to_stata("in.dta", convert_dates={"at": unit}, write_index=False)
    write_table(frame := read_table("in.dta"), "out.dta")
    assert frame["at"].tolist() == pd.read_stata("in.dta")["at"].dt.date.tolist()
    assert pd.read_stata("out.dta").equals(pd.read_stata("in.dta"))


def test_a_long_span_is_a_duration_and_a_tagged_missing_value_is_empty():
    pyreadstat.write_sav(pd.DataFrame({"t": [9e4, 60]}), "in.sav", variable_format={"t": "TIME8"})
    assert read_table("in.sav")["t"].tolist() == [timedelta(hours=25), timedelta(minutes=1)]
    pyreadstat.write_dta(pd.DataFrame({"n": [4, "a"]}), "in.dta", missing_user_values={"n": ["a"]})
    assert read_table("in.dta")["n"].tolist() == [4, pd.NA]


def test_labels_replace_codes_unless_few_have_one_or_a_kind_says_otherwise(survey):
    frame = read_table("in.sav")
    assert list(frame["job"].cat.categories) == ["clerk", "nurse", "cook", "astronaut"]
    assert frame["job"].isna().equals(survey["job"] == 9)
    assert frame["age"].tolist() == survey["age"].tolist()
    declared = read_table("in.sav", kinds={"job": "number", "age": "category"})
    assert (declared["job"][0], declared["age"][1]) == (7, "90 or more")
    write_table(frame[1:5], "short.sav")  # alone, its ages would all seem to be labels
    assert read_companion(Path("short.sav"), frame, TableSettings())["age"].tolist() == [90] * 4


def test_two_codes_with_one_label_stay_apart():
    labels = {"q": {"a": "other", "b": "other", "c": "tea"}}
    pyreadstat.write_sav(pd.DataFrame({"q": list("abcd")}), "in.sav", variable_value_labels=labels)
    write_table(frame := read_table("in.sav"), "out.sav")
    write_table(frame, "out.dta")
    assert pyreadstat.read_sav("out.sav")[0]["q"].tolist() == list("abcd")
    assert pd.read_stata("out.dta")["q"].tolist() == ["other (a)", "other (b)", "tea", "d"]


@pytest.mark.parametrize("suffix", ["sav", "dta", "parquet", "xpt"])
def test_common_labels_are_kept_and_no_others_reach_a_model_or_an_output(survey, suffix):
    assert main(["fit", "in.sav", "-o", "model", "--drop", "note", *INSTANT]) == 0
    assert main(["sample", "model", "-o", f"out.{suffix}"]) == 0
    stored = Path("model").read_bytes() + Path(f"out.{suffix}").read_bytes()
    assert not [word for word in (b"secret", b"astronaut", b"nobody", b"refused") if word in stored]
    assert set(read_table(f"out.{suffix}")["job"].dropna()) == {"clerk", "nurse", "cook"}
    if suffix in ("sav", "dta"):
        meta = getattr(pyreadstat, f"read_{suffix}")(f"out.{suffix}")[1]
        assert meta.variable_value_labels == {
            "job": {1: "clerk", 2: "nurse", 5: "cook"},
            "age": {90: "90 or more"},
        }
        assert meta.column_labels == ["Main job", None]


def test_a_filled_cell_gets_the_code_that_the_model_knows(survey):
    Synthesizer(effort="quick", settings={"steps": 1}).fit(read_table("in.sav")).save("model")
    pyreadstat.write_sav(survey[1:9].assign(job=np.nan), "gaps.sav", variable_value_labels={"job": JOBS})
    assert main(["impute", "model", "gaps.sav", "-o", "out.sav"]) == 0
    filled, meta = pyreadstat.read_sav("out.sav")
    assert set(filled["job"]) <= {1, 2, 5} and filled["age"].tolist() == [90] * 8
    assert meta.variable_value_labels["job"].items() <= JOBS.items()


def test_text_in_json_is_read_as_in_csv():
    records = [{"day": "01/02/2024", "town": "Zürich"}, {"day": "03/04/2024", "town": "Zu\u0308rich "}]
    Path("in.json").write_text(json.dumps(records))
    with pytest.raises(TabUniteError, match="--day-first"):
        read_table("in.json")
    write_table(frame := read_table("in.json", day_first=True), "out.json")
    assert frame["day"].dt.month.tolist() == [2, 4]
    assert json.loads(Path("out.json").read_bytes()) == [each | {"town": "Zürich"} for each in records]


SCALARS = (
    st.none()
    | st.booleans()
    | st.integers(-(2**70), 2**70)
    | st.floats(allow_nan=False)
    | st.text("ab\n\u2028é").map("<{}>".format)
)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(SCALARS | st.lists(st.integers(), max_size=2), min_size=2, max_size=5), st.booleans())
@example([False, float("inf"), 2**70, None], False)
def test_json_values_come_back_as_they_were(tmp_path_factory, values, as_array):
    path, records = tmp_path_factory.getbasetemp() / "values.json", [{"v": each} for each in values]
    lines = [json.dumps(each, ensure_ascii=False) for each in ([records] if as_array else records)]
    path.write_text("\ufeff" + "\r\n\r\n".join(lines), "utf-8")
    write_table(read_table(path), path)
    assert json.loads(path.read_bytes()) == records


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.jsonl", '{"a": 1}\n{"a": 2', "at line 2"),
        ("in.jsonl", '{"a": 1, "a": 2}', "two keys called 'a'"),
        ("in.jsonl", "", "empty"),
        ("in.json", "[[1, 2], [3, 4]]", "without names"),
        ("in.json", '{"data": [{"a": 1}]}', "one nested object"),
        ("in.json", "[" * 100_000, "too deep"),
        ("in.feather", "ARROW1 and no more", "not a whole Arrow file"),
        *((f"in.{x}", "a,b\n1,2\n", "cannot be read as S") for x in ("dta", "sav", "por", "xpt", "sas7bdat")),
        ("in.doc", "a,b\n1,2\n", r"should end in one of \.csv"),
    ],
    ids=range(13),
)
def test_a_bad_file_is_refused_with_its_cause(name, content, cause):
    Path(name).write_text(content)
    with pytest.raises(TabUniteError, match=cause):
        read_table(name)


@pytest.mark.parametrize(
    ("column", "output", "cause"),
    [
        ({}, "out.mdb", "use one of .csv"),
        ({}, "locked.csv", "read-only"),
        ({}, "out.xlsx", "at most 100 rows"),
        ({"net pay": 1}, "out.dta", "column 'net pay'"),
        ({"a" * 40: 1}, "out.sas7bdat", "column 'aaa"),
        ({"Age": 1}, "out.sav", "ignores case"),
        ({"key": 2**60 + 1}, "out.sav", "too large"),
    ],
)
def test_an_output_is_refused_before_training(members, monkeypatch, capsys, column, output, cause):
    pq.write_table(pa.table(members.assign(**column)), "in.parquet")
    Path("locked.csv").touch(0o444)
    monkeypatch.setattr(limits, "MAX_SHEET_ROWS", 100)
    monkeypatch.delattr(Synthesizer, "fit")
    assert main(["synth", "in.parquet", "-o", output]) == 2
    assert cause in capsys.readouterr().err
    assert {path.name for path in Path().iterdir()} == {"in.parquet", "locked.csv"}
