import gzip
from datetime import date, datetime

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import TabUniteError, read_table, write_table

CLEAN = "town,sum,day\nKöln,1200.50,2024-01-31\nSète,-3.25,2024-02-01\nKöln,7.00,2024-12-25\n"
QUICK = settings(max_examples=25, derandomize=True, deadline=None, database=None)


def read(tmp_path, content, name="in.csv", **options):
    (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return read_table(tmp_path / name, **options)


def rewritten(tmp_path, frame):
    write_table(frame, tmp_path / "out.csv")
    return (tmp_path / "out.csv").read_bytes()


@pytest.mark.parametrize(
    "content",
    [
        CLEAN.encode("cp1252"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n").encode(),
        CLEAN.replace(",", "|").encode(),
        CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200").encode(),
    ],
)
def test_a_dialect_reads_alike_and_is_written_back(tmp_path, content):
    frame = read(tmp_path, content)
    pd.testing.assert_frame_equal(frame, read(tmp_path, CLEAN))
    assert frame["sum"].tolist() == [1200.5, -3.25, 7]
    assert rewritten(tmp_path, frame) == content


@pytest.mark.parametrize(
    "content",
    [
        "Sales report\n\n" + CLEAN,
        "Sales report,,\nExported by,finance,\n,,\n" + CLEAN,
        "sep=,\n" + CLEAN,
        CLEAN.replace("\nSète", "\n\n,,\nSète") + "\n\n",
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace(",", ", "),
        CLEAN.replace("day\n", "day\n,EUR,\n"),
        CLEAN + "Total,1204.25,\n",
    ],
)
def test_what_surrounds_a_table_is_left_out(tmp_path, content):
    pd.testing.assert_frame_equal(read(tmp_path, content), read(tmp_path, CLEAN))


def test_one_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "sum\n1,5\n2,25\n3\n")["sum"].tolist() == [1.5, 2.25, 3]


@pytest.mark.parametrize(
    "content",
    [
        "Report\na;b\nx, y;1,5\nx, z;2,5\n",
        "# one, two\n# three\na\tb\nx|y\t1\nx|z\t2\n",
        'a,b\n1,"' + "line\n" * 2000 + '"\n2,y\n',
        "\n" * 2000 + "a,b\n1,x\n2,y\n",
    ],
    ids=range(4),
)
def test_the_separator_is_found_among_other_punctuation(tmp_path, content):
    frame = read(tmp_path, content)
    assert (list(frame), len(frame)) == (["a", "b"], 2)


def test_gzip_both_ways(tmp_path):
    write_table(read(tmp_path, gzip.compress(CLEAN.encode()), "in.csv.gz"), tmp_path / "out.csv.gz")
    assert gzip.decompress((tmp_path / "out.csv.gz").read_bytes()).decode() == CLEAN


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["$1,200.50", "-$3.00"], 1200.5),
        (["(12.5)", "3.0"], -12.5),
        (["12%", "7%"], 12),
        (["9007199254740993", "NULL"], 9007199254740993),
        (["00420", "13000"], "00420"),
        (["NA", "None", "DE"], "NA"),
        (["TRUE", "FALSE"], True),
        (["02/03/2024", "31/12/2023"], pd.Timestamp("2024-03-02")),
        (["2/3/2024 1:05 PM", "12/31/2023 12:00 AM"], pd.Timestamp("2024-02-03 13:05")),
        (["05-MAR-21", "17-DEC-99"], pd.Timestamp("2021-03-05")),
        (["March 5, 2021", "May 17, 1999"], pd.Timestamp("2021-03-05")),
        (["20141013T000000", "20150101T101500"], pd.Timestamp("2014-10-13")),
        (["9999-12-31", "2020-01-01"], datetime(9999, 12, 31)),
        (["2024-01-05T10:00:00.250Z", "2024-01-06T10:00:00.000Z"], pd.Timestamp("2024-01-05 10:00:00.25Z")),
        (["2024-01-05 10:00+01:00", "2024-07-05 10:00+02:00"], pd.Timestamp("2024-01-05 09:00Z")),
    ],
)
def test_a_spelling_is_understood_and_kept(tmp_path, cells, first):
    content = "key\tcell\n" + "".join(f"k{at}\t{cell}\n" for at, cell in enumerate(cells))
    frame = read(tmp_path, content)
    assert frame["cell"][0] == first
    write_table(frame, tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_text() == content


def test_dates_that_read_both_ways_are_not_guessed(tmp_path):
    content = "a,when\nx,01/02/2024\ny,03/04/2024\n"
    with pytest.raises(TabUniteError, match=r"'when'.*--day-first"):
        read(tmp_path, content)
    assert read(tmp_path, content, day_first=False)["when"][0] == pd.Timestamp("2024-01-02")
    settled = read(tmp_path, "other,when\n31/01/2024,01/02/2024\n30/01/2024,03/04/2024\n")
    assert settled["when"][0] == pd.Timestamp("2024-02-01")


def test_a_first_row_of_data_is_not_taken_for_a_header(tmp_path):
    assert read(tmp_path, "39,red,1.5\n40,red,2.5\n41,blue,3.5\n")["column_1"].tolist() == [39, 40, 41]
    assert list(read(tmp_path, "land,2020,2021\nA,1,5\nB,3,9\n")) == ["land", "2020", "2021"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("in.csv", "", "empty"),
        ("in.csv", "a,b\n", "no rows"),
        ("in.csv", "a,b,b\n1,2,3\n", "called 'b'"),
        ("in.csv", "a,b\n1,2\n3,4,5\n6,7\n", "line 3 has 3"),
        ("in.csv", "a,b,c\n1,2,3\n4,5\n6,7,8\n", "line 3 has 2"),
        ("in.csv", 'sep=,\nTitle\n\na,b\n1,"x\ny"\n\nTitle\n6,7\n8,9\n', "line 8 has 1"),
        ("in.csv", "a,b,c\nx,1\n2,y\nx,3,y\nx,5,y\nx,6,y\n", "line 3 has 2"),
        ("in.csv", 'a,b\n1,x\n2,"y\n3,z\n', "quote"),
        ("in.csv", ",".join(f"c{at}" for at in range(2001)) + "\n" + "1," * 2000 + "1\n", "limit of 2,000"),
        ("in.parquet", "PAR1 and no more", "Parquet"),
        ("in.xlsx", "PK and no more", "Excel"),
    ],
    ids=range(11),
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, content, cause):
    with pytest.raises(TabUniteError, match=cause):
        read(tmp_path, content, name)


def test_parquet_whole_numbers_beside_nulls_keep_every_digit(tmp_path):
    pq.write_table(pa.table({"n": [2**60 + 1, None]}), tmp_path / "in.parquet")
    assert read_table(tmp_path / "in.parquet")["n"][0] == 2**60 + 1


def test_text_in_a_workbook_stays_text(tmp_path):
    days = pd.to_datetime(["2024-01-31", "2024-02-01"]).as_unit("us")
    frame = pd.DataFrame({"=head": ["=1+1", "007"], "long": [2**60 + 1, 5], "day": days, "x": [1.5, None]})
    write_table(frame, tmp_path / "out.xlsx")
    header, first, _ = openpyxl.load_workbook(tmp_path / "out.xlsx").active.iter_rows()
    assert [cell.data_type for cell in (header[0], *first)] == ["s", "s", "s", "d", "n"]
    assert first[2].value.date() == date(2024, 1, 31)
    pd.testing.assert_frame_equal(read_table(tmp_path / "out.xlsx"), frame)


@QUICK
@given(
    st.lists(st.tuples(st.text('aé字 ,;|\t"\n', max_size=6), st.integers(-(2**63), 2**63 - 1)), min_size=2),
    st.sampled_from([".csv", ".tsv"]),
)
def test_any_labels_and_whole_numbers_survive_a_file(tmp_path_factory, rows, suffix):
    frame = pd.DataFrame([(f"w{label}w", number) for label, number in rows], columns=["label", "number"])
    path = tmp_path_factory.mktemp("table") / f"table{suffix}"
    write_table(frame, path)
    pd.testing.assert_frame_equal(read_table(path), frame)


@QUICK
@given(st.lists(st.tuples(st.floats(allow_nan=False, allow_infinity=False), st.datetimes()), min_size=2))
def test_any_floats_and_moments_survive_a_file(tmp_path_factory, rows):
    numbers, moments = zip(*rows, strict=True)
    frame = pd.DataFrame({"x": numbers, "at": pd.Series(moments, dtype="datetime64[us]")})
    path = tmp_path_factory.mktemp("table") / "table.csv"
    write_table(frame, path)
    pd.testing.assert_frame_equal(read_table(path), frame, check_exact=True)


@QUICK
@given(st.text('a1.,;-"\n\r\t /:', max_size=60))
def test_any_text_is_read_or_refused_in_one_line(tmp_path_factory, content):
    try:
        assert len(read(tmp_path_factory.mktemp("table"), content))
    except TabUniteError as error:
        assert "\n" not in str(error)
