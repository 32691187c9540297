"""The sensitivities rest on this: a reader's result for a cell is the same whatever cells stand beside it."""

from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from tabunite.private import cells
from tabunite.private.reading import raw_table
from tabunite.settings import Settings
from tabunite.text.dates import PATTERNS

EXAMPLES = [
    *(
        "",
        "NA",
        "12",
        "-3.50",
        "1,234",
        "1.234,5",
        "(€ 4,5)",
        "7 kg",
        "1e999",
        "1e-400",
        "inf",
        ".5",
        "5.",
        "007",
    ),
    *("2024-02-30", "2024-01-31T10:11:12.5+01:00", "0000-01-01", "9999-12-31 23:59:59", "13/1/24", "1.2.33"),
    *("01/02/2024 1:05 PM", "3rd March 2020", "Mon Jan 5 10:00:00 UTC 2020", "20240131", "20240131T101112Z"),
    *(
        "2024-01",
        "1/2024",
        "\u017fept 2020",
        "25:61",
        "10:30",
        "a@b.org",
        "+49 171 234567",
        "٣٤",
        "a\0b",
        "9" * 400,
    ),
]
READERS = [
    *(cells.classify, cells.number_spelling, cells.id_spelling, cells.missing_marker),
    *(partial(each, marks=marks) for each in (cells.numbers, cells.decimals) for marks in cells.MARKS[:5]),
    *(
        partial(each, pattern=pattern)
        for each in (cells.seconds, cells.date_spelling)
        for pattern in PATTERNS
    ),
]


@pytest.mark.filterwarnings("error")
def test_no_cell_has_a_say_in_how_another_is_read(rng):
    def mangled(text):
        at = rng.integers(len(text) + 1)
        return (text[:at] + rng.choice([*"019.,-/:e ", ""]) + text[at + rng.integers(2) :]).strip()

    texts = np.array(EXAMPLES + [mangled(each) for each in EXAMPLES * 6], object)
    for reader in READERS:
        together, groups = np.asarray(reader(pa.array(texts))), rng.integers(3, size=len(texts))
        for rows in (groups == 0, groups == 1, texts == rng.choice(texts), groups < 0):
            apart = np.asarray(reader(pa.array(texts[rows], pa.string())))
            assert pd.Series(apart).equals(pd.Series(together[rows])), reader


@pytest.mark.parametrize(
    ("text", "marks", "number"),
    [("($1,234.50)", (".", ","), -1234.5), ("1.234,5 €", (",", "."), 1234.5), ("1,5", (".", ""), np.nan)],
)
def test_numbers_are_read_by_the_marks_that_won(text, marks, number):
    np.testing.assert_equal(cells.numbers(pa.array([text]), marks), [number])


@pytest.mark.parametrize("odd", ['"open,2', '1,"open', "1", "1,2,3", 'a"b,c"', '"a"b,2', "\0,\x1a", '"'])
def test_a_broken_row_spoils_no_other(tmp_path, odd):
    rows = ['"x, ""y""",1', '"two\nlines",2', "plain,"]
    (tmp_path / "in.csv").write_text("\n".join(["left,right", odd, *rows]))
    table = raw_table(tmp_path / "in.csv", Settings())
    read = list(zip(*(each.to_pylist() for each in table.cells.values()), strict=True))
    assert len(read) <= 4 and {('x, "y"', "1"), ("two\nlines", "2"), ("plain", "")} <= set(read)
