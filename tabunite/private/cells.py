"""The ledger's readers, and the public lists that cells vote on.

Each function takes trimmed cells of text and gives one result for each, which depends on that cell alone.
None raises or warns over a cell. `tests/private/test_cells.py` holds them to both.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.datetimes import DAY
from tabunite.columns.personal import BY_VALUE
from tabunite.text.dates import DAY_FIRST, MONTH_FIRST, PATTERNS, read_by_pattern
from tabunite.text.formats import is_missing_word
from tabunite.text.matching import matches
from tabunite.text.numbers import NUMBER_PARTS

_EXPONENT = r"(?:[eE][-+]?\d{1,3})?"
_PLAIN = rf"^-?\d+(?:\.\d+)?{_EXPONENT}$"
_LARGEST = 1e27
MOST_DECIMALS = 9

# Each decimal point and grouping mark that a column may have, the plainest first.
MARKS = (
    (".", ""),
    (",", ""),
    (".", ","),
    (",", "."),
    *((p, g) for g in " '\u00a0\u202f\u2019" for p in ".,"),
)


def digits_pattern(point: str, grouping: str) -> str:
    grouped = rf"|[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}" if grouping else ""
    return rf"^(?:(?:\d+{grouped})(?:[{point}]\d*)?|[{point}]\d+){_EXPONENT}$"


# The classes of cell. A cell is of the first that it matches. A number's class has an example for its name.
_NUMBERS = {
    "1.234": r"^[1-9]\d{0,2}\.\d{3}$",
    "1,234": r"^[1-9]\d{0,2},\d{3}$",
    **{f"1{g}234{g}567": digits_pattern("x", g) for p, g in MARKS if (g and p == ".") or g == "."},
    **{f"1{g}234{p}5" if g else f"1{p}5": digits_pattern(p, g) for p, g in MARKS},
}
_WHOLE = {
    "20240131": r"^(?:19|20)\d\d(?:0[1-9]|1[0-2])(?:0[1-9]|[12]\d|3[01])(?:\d{6})?$",
    "0123": r"^0\d+$",
    "1234567": r"^\d{7,}$",
    "1": r"^-?\d+$",
}
_DAY_OVER_12 = r"(?:1[3-9]|[23]\d)"
_DATES = {
    "day first": (rf"^{_DAY_OVER_12}\D", DAY_FIRST),
    "month first": (rf"^\d\d?\D{_DAY_OVER_12}\D", MONTH_FIRST),
    "either first, with dots": (r"^\d\d?\.", DAY_FIRST),
    "either first": ("", DAY_FIRST),
    **{f"date {at}": ("", each) for at, each in enumerate(PATTERNS) if each not in (DAY_FIRST, MONTH_FIRST)},
}
_TEXTS = {
    "prose": r"^(?:\S+\s+){4}",
    "capitalised words": r"^\p{Lu}[\pL'.-]+,?(?: \p{Lu}[\pL'.-]*){1,3}$",
    "code": r"^\S*\d\S*$",
    "words": "",
}
NUMBER_CLASSES, PERSONAL_CLASSES = [*_WHOLE, *_NUMBERS], list(BY_VALUE)
DATE_CLASSES = {name: pattern for name, (_, pattern) in _DATES.items()}
TEXT_CLASSES = [*PERSONAL_CLASSES, *_TEXTS]
CLASSES = ["empty", *NUMBER_CLASSES, *DATE_CLASSES, *TEXT_CLASSES]


def classify(cells: pa.Array) -> np.ndarray:
    """The place of each cell's class in CLASSES."""
    found = np.full(len(cells), -1)

    def claim(name: str, *patterns: str, texts: pa.Array = cells) -> None:
        rows = np.flatnonzero(found < 0)
        for pattern in filter(None, patterns):
            rows = rows[matches(texts if len(rows) == len(texts) else texts.take(rows), pattern)]
        found[rows] = CLASSES.index(name)

    claim("1.5", r"^-?\d+\.(?:\d\d?|\d{4,})$")  # the commonest, which spares them all the other patterns
    for name, pattern in _WHOLE.items():
        claim(name, pattern)
    rest = np.flatnonzero(found < 0)
    found[rest[is_missing_word(cells.take(rest))]] = CLASSES.index("empty")
    for name, (start, pattern) in _DATES.items():
        claim(name, start, f"^(?:{pattern})$")
    for name, (pattern, _) in BY_VALUE.items():
        claim(name, f"^(?:{pattern})$")
    digits = _number_parts(pc.if_else(found < 0, cells, ""))[0]
    for name, pattern in ({"1": _WHOLE["1"]} | _NUMBERS).items():
        claim(name, pattern, texts=digits)
    for name, pattern in _TEXTS.items():
        claim(name, pattern)
    return found


def _number_parts(cells: pa.Array) -> tuple[pa.Array, pa.Array, pa.Array, pa.Array]:
    """Digits, prefix, suffix, and signs as in `({})`. All are empty for a cell that is no number."""
    parts = pc.extract_regex(cells, NUMBER_PARTS)
    opening, prefix, sign, digits, suffix, closing = (each.fill_null("") for each in parts.flatten())
    return digits, prefix, suffix, pc.binary_join_element_wise(opening, sign, "{}", closing, "")


def _plain_numbers(cells: pa.Array, marks: tuple[str, str]) -> pa.Array:
    """As Python spells numbers, or null."""
    is_plain = matches(cells, _PLAIN if marks[0] == "." else r"^-?\d+$")
    if is_plain.all():
        return cells
    digits, _, _, signs = _number_parts(cells.filter(~is_plain))
    is_number = matches(digits, digits_pattern(*marks))
    for mark, plain in ((marks[1], ""), (marks[0], ".")):
        digits = pc.replace_substring(digits, mark, plain) if mark else digits
    minus = pc.if_else(matches(signs, r"^\+?\{\}$"), "0", "-0")
    others = pc.if_else(is_number, pc.binary_join_element_wise(minus, digits, ""), None)
    return pc.replace_with_mask(cells, pa.array(~is_plain), others)


def _as_floats(plain: pa.Array) -> np.ndarray:
    return plain.cast(pa.float64()).to_numpy(zero_copy_only=False).clip(-_LARGEST, _LARGEST)


def numbers(cells: pa.Array, marks: tuple[str, str]) -> np.ndarray:
    return _as_floats(_plain_numbers(cells, marks))


def decimals(cells: pa.Array, marks: tuple[str, str]) -> np.ndarray:
    """How many a number needs, up to one past MOST_DECIMALS. Zero and what is no number have -1.

    One that is padded with zeros has as many as are written, in a second list after that.
    """
    plain = _plain_numbers(cells, marks).fill_null("0")
    values, found = _as_floats(plain), np.full(len(cells), MOST_DECIMALS + 1)
    rows = np.arange(len(cells))
    for count in range(MOST_DECIMALS + 1):
        is_enough = np.round(values[rows], count) == values[rows]
        found[rows[is_enough]], rows = count, rows[~is_enough]
    is_padded = matches(plain, r"\.\d*0$")
    padded = plain.filter(is_padded)
    written = pc.utf8_length(padded).to_numpy() - pc.find_substring(padded, ".").to_numpy() - 1
    found[is_padded] = MOST_DECIMALS + 2 + np.minimum(written, MOST_DECIMALS + 1)
    return np.where(values == 0, -1, found)


def number_spelling(cells: pa.Array) -> pa.Array:
    """The signs, the prefix and the suffix, if there are any. A plain minus is none."""
    rows = pa.array(~matches(cells, _PLAIN))
    _, prefix, suffix, signs = _number_parts(cells.filter(rows))
    keys = pc.binary_join_element_wise(signs, prefix, suffix, "|")
    keys = pc.if_else(pc.is_in(keys, pa.array(["{}||", "-{}||"])), None, keys)
    return pc.replace_with_mask(pa.nulls(len(cells), pa.string()), rows, keys)


_ZONED = (
    r"^(?P<clock>.*(?::\d\d(?:[.,]\d+)?(?: ?[AaPp][Mm])?|\d{6}))"
    r"(?P<zone> ?(?:Z|UTC|GMT|[-+]\d\d(?::?\d\d)?))(?P<year> \d{4})?$"
)


def _dates_only(cells: pa.Array, pattern: str) -> pa.Array:
    return pc.if_else(pc.and_(pc.string_is_ascii(cells), matches(cells, f"^(?:{pattern})$")), cells, "")


def seconds(cells: pa.Array, pattern: str) -> np.ndarray:
    """Since 1970, as the clock on the wall shows them."""
    cells = pc.replace_substring_regex(_dates_only(cells, pattern), _ZONED, r"\1\3")
    # What `read_by_pattern` decides for a whole column, such as the length of years, a shape settles.
    shapes = pc.replace_substring_regex(pc.replace_substring_regex(cells, r"\d", "9"), "[A-Za-z]+", "a")
    found = np.full(len(cells), np.nan)
    for shape, rows in pd.Series(found).groupby(np.asarray(shapes)).indices.items():
        if shape and (read := read_by_pattern(cells.take(rows), pattern, leniently=True)):
            moments = read[0].dt.tz_localize(None).to_numpy("M8[us]")
            found[rows] = np.where(np.isnat(moments), np.nan, moments.view(np.int64) / 1e6)
    return found


STEPS = ("month's start", "month's end", DAY, 3600, 60, 1, 1e-3, 1e-6)


def date_step(moments: np.ndarray) -> np.ndarray:
    """The place of the first of STEPS that each of these seconds keeps to."""
    micros = np.rint(np.nan_to_num(moments) * 1e6).astype(np.int64)
    days = (micros // (DAY * 10**6)).view("M8[D]")
    keeps = [micros % round(float(step) * 1e6) == 0 for step in STEPS[2:]]
    edges = [keeps[0] & ((days + later).astype("M8[M]") == days + later) for later in (0, 1)]
    return np.where(np.isnan(moments), -1, np.argmax([*edges, *keeps], axis=0))


def date_spelling(cells: pa.Array, pattern: str) -> pa.Array:
    """One fixed moment, spelled as each date is, in that date's zone."""
    cells = _dates_only(cells, pattern)
    zones = pc.extract_regex(cells, _ZONED).flatten()[1].fill_null("")
    cells = pc.replace_substring_regex(cells, _ZONED, r"\1\3")
    for old, new in (
        (r"\d", "1"),
        (r"1(?:st|nd|rd)", "1th"),
        (r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)\b", "Mon"),
        (r"[A-Z][a-z]+day", "Monday"),
        (r"(?:Feb|Mar|Apr|May|Jun|Jul|Aug|Sept?|Oct|Nov|Dec)([^a-z])", r"Jan\1"),
        (r"(?:Feb|Mar|Apr|Jun|Jul|Aug|Sep|Oct|Nov|Dec)[a-z]+", "January"),
        (r"(?:FEB|MAR|APR|MAY|JUN|JUL|AUG|SEP|OCT|NOV|DEC)([^A-Z])", r"JAN\1"),
        ("PM", "AM"),
        ("pm", "am"),
    ):
        cells = pc.replace_substring_regex(cells, old, new)
    cells = pc.replace_substring_regex(cells, "1111", "2011", max_replacements=1)
    return pc.if_else(pc.equal(cells, ""), None, pc.binary_join_element_wise(cells, zones, ""))


def id_spelling(cells: pa.Array) -> pa.Array:
    """With 9 for a digit, and f for a hexadecimal one. A number without padding is 1, whatever its length."""
    is_hexadecimal = matches(cells, r"^[\da-f-]{16,}$") & matches(cells, "[a-f]")
    digits = pc.replace_substring_regex(cells, r"\d", "9")
    shapes = pc.if_else(is_hexadecimal, pc.replace_substring_regex(digits, "[9a-f]", "f"), digits)
    shapes = pc.if_else(matches(cells, r"^[1-9]\d{0,5}$"), "1", shapes)
    return pc.if_else(matches(cells, r"^(?s).{1,40}$") & matches(cells, r"\d"), shapes, None)


def missing_marker(cells: pa.Array) -> pa.Array:
    return pc.if_else(is_missing_word(cells), cells, None)


def accepts(marks: tuple[str, str], number_class: str) -> bool:
    return bool(re.fullmatch(digits_pattern(*marks), number_class))
