"""Columns that could be read as plain numbers or dates, but would lose something by it."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.text.dates import date_shapes
from tabunite.text.matching import matches

_CODE_HEADER = r"(?i)(?:version|release|(?<![a-z])(?:ver|icd|diag|diagnosis|dx|code|section))[\W_\d]*$"
_FEWEST = 5  # cells that make a way of writing more than a slip


def are_codes(words: pa.Array, counts: np.ndarray, name: str) -> bool:
    """Wells such as `1E5`, versions such as `3.10`, or `250.01` beside `250.1` under a header for codes."""
    if matches(words, r"^\d{1,2}E\d{1,2}$").all():  # a program would write 1E+05 or 1.0E5
        return True
    if not matches(words, r"^\d+(?:\.\d+)?$").all() or not (is_dotted := matches(words, r"\.")).any():
        return False
    if re.search(_CODE_HEADER, name):
        return not matches(words, r"^\d+\.0$").all()  # whole codes that went through floats
    if len(words) > 60 or len(words) > 0.2 * counts.sum() or not is_dotted.all():
        return False
    # Minor versions count on from 9 to 10, and are never padded.
    minors = {each.partition(".")[2] for each in words.to_pylist()}
    return {"9", "10"} <= minors and all(each == str(int(each)) and int(each) < 30 for each in minors)


def have_a_form(strays: pa.Array, counts: np.ndarray) -> bool:
    """Whether the cells that are no numbers hold numbers in a way of their own, as `V45` and `<0.01` do."""
    has_digits = matches(strays, r"\d")
    shapes = pc.replace_substring_regex(strays.filter(has_digits), r"[\d.,]*\d", "9")
    return bool(
        (_rows_of_each(pc.replace_substring_regex(shapes, r"\pL", "a"), counts[has_digits]) >= _FEWEST).any()
    )


def have_several_spellings(dates: pa.Array, counts: np.ndarray) -> bool:
    """Other than in their seconds and offsets, which one spelling covers."""
    step = max(1, len(dates) // 5000)
    dates, counts = dates.take(np.arange(0, len(dates), step)), counts[::step]
    shapes = pc.replace_substring_regex(date_shapes(dates), r"(9:9).*", r"\1")
    return bool((_rows_of_each(shapes, counts) >= _FEWEST).sum() > 1)


def _rows_of_each(shapes: pa.Array, counts: np.ndarray) -> np.ndarray:
    return np.bincount(pc.dictionary_encode(shapes).indices.to_numpy(), counts)
