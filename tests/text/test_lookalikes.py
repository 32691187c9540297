import pandas as pd
import pyarrow as pa
import pytest

from tabunite import read_table
from tabunite.text.formats import parse_column, spell_column


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("place", ["1E5", "2E10", "3E1"]),
        ("python", ["3.8", "3.9", "3.10", "3.11"]),
        ("diag_1", ["250.01", "250.1", "428"]),
        ("appVersion", ["1.1", "1.10"]),
    ],
)
def test_text_that_only_looks_like_numbers_stays_text(name, cells):
    assert parse_column(pa.array(cells * 10), name)[0].tolist() == cells * 10


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("dose", ["1E+05", "2E-10"]),
        ("price", ["3.9", "3.10", "3.05"]),
        ("diagonal", ["25.01", "25.1"]),
        ("store_code", ["12.0", "13.0"]),
    ],
)
def test_numbers_that_resemble_such_text_stay_numbers(name, cells):
    assert parse_column(pa.array(cells * 10), name)[0].tolist() == [float(each) for each in cells] * 10


def test_codes_with_letters_keep_their_share_and_no_code_is_invented(tmp_path, rng, look_alike):
    codes = rng.choice([*map(str, rng.integers(100, 999, 48)), "V45", "E885"], 2000, p=[0.02] * 50)
    pd.DataFrame({"finding": codes, "fee": rng.random(2000)}).to_csv(tmp_path / "real.csv", index=False)
    made = look_alike(read_table(tmp_path / "real.csv"), 4000)["finding"]
    assert set(made) <= set(codes)
    assert (made == "V45").mean() == pytest.approx((codes == "V45").mean(), abs=0.008)


@pytest.mark.parametrize(
    "cells",
    [
        ["Tue, 05 Mar 2024 14:00:00 GMT", "Sun, 24 Nov 2024 01:02:03 GMT"],
        ["Friday, March 1st, 2024", "Tuesday, November 12th, 2024", "Monday, April 22nd, 2024"],
        ["Tue Mar 05 14:00:00 +0000 2024", "Sun Nov 24 01:02:03 +0000 2024"],
    ],
)
def test_weekdays_and_ordinals_are_read_and_written(cells):
    moments, text_format = parse_column(pa.array(cells))
    assert moments.dtype.kind == "M" and spell_column(moments, text_format).to_pylist() == cells
