"""A column of text to typed values, and back to text in the same spelling."""

import json
import re
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.text.dates import DateFormat, looks_like_date, parse_dates, plain_date_format, spell_dates
from tabunite.text.lookalikes import are_codes, have_a_form, have_several_spellings
from tabunite.text.markers import is_plain_marker
from tabunite.text.numbers import NumberFormat, looks_like_number, parse_numbers, spell_numbers

# These mean "missing" among numbers and dates. Among labels they are labels: NA is also Namibia.
MISSING_WORDS = (
    *("", "na", "n/a", "n.a.", "nan", "nat", "<na>", "null", "(null)", "nil", "none", "missing", "unknown"),
    *("?", "-", "--", "\u2013", "\u2014", ".", "..", "\\n"),
    *("#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?"),
)
_NEVER_A_LABEL = ("NULL", "\\N", "#N/A", "<NA>")
_MOST_STRAY_CELLS = 0.05


@dataclass(frozen=True)
class TextFormat:
    missing: str = ""
    number: NumberFormat | None = None
    date: DateFormat | None = None
    truth: tuple[str, str] | None = None  # the words for false and true
    stray_cells: int = 0  # cells among numbers or dates that are neither, and were read as missing


def is_missing_word(cells: pa.Array) -> np.ndarray:
    words = pc.utf8_lower(pc.utf8_trim_whitespace(cells))
    return pc.is_in(words, pa.array(MISSING_WORDS)).to_numpy(zero_copy_only=False)


def parse_column(
    cells: pa.Array,
    name: str = "",
    point: str = ".",
    day_first: bool | None = None,
    dates: bool = True,
    insist: bool = False,
) -> tuple[pd.Series, TextFormat]:
    """Numbers, dates or truth values if that is what `cells` spell, and labels otherwise.

    Codes that look like numbers, and columns of several spellings, stay text unless the caller `insist`s.
    """
    coded = pc.dictionary_encode(pc.utf8_trim_whitespace(pc.fill_null(cells, "")))
    words, codes = coded.dictionary, coded.indices.to_numpy()
    counts = np.bincount(codes, minlength=len(words))
    filled = ~is_missing_word(words)
    parse = partial(_parse_words, name=name, point=point, day_first=day_first, may_be_dates=dates)
    typed = parse(words.filter(filled)) if filled.any() else None
    strays = np.zeros_like(filled)
    if typed is None and filled.any():
        strays = _find_strays(words, counts, filled, insist)
        typed = parse(words.filter(filled & ~strays)) if strays.any() else None
    if typed is None:
        return parse_labels(cells)
    values, text_format = typed
    filled &= ~strays
    read = words.filter(filled), counts[filled]
    if not insist and (
        have_a_form(words.filter(strays), counts[strays])
        or (text_format.number and are_codes(*read, name))
        or (text_format.date and have_several_spellings(*read))
    ):
        return parse_labels(cells)
    if not filled.all():
        # The marker reaches the output, so it may be a stray word only if that is common and plain.
        markers = np.flatnonzero(~filled & (~strays | ((counts >= 5) & is_plain_marker(words))))
        marker = words[markers[counts[markers].argmax()]].as_py() if len(markers) else ""
        text_format = replace(text_format, missing=marker, stray_cells=int(counts[strays].sum()))
        values = values.convert_dtypes() if values.dtype.kind in "iub" else values
    positions = np.where(filled, np.cumsum(filled) - 1, -1)[codes]
    return pd.Series(values.array.take(positions, allow_fill=True), dtype=values.dtype), text_format


def _parse_words(
    words: pa.Array, name: str, point: str, day_first: bool | None, may_be_dates: bool
) -> tuple[pd.Series, TextFormat] | None:
    if len(words) <= 6:
        spelled = {word.lower(): word for word in reversed(words.to_pylist())}
        if spelled.keys() == {"false", "true"}:
            truths = pd.Series([word.lower() == "true" for word in words.to_pylist()])
            return truths, TextFormat(truth=(spelled["false"], spelled["true"]))
    # 20240131 is a date only if the header says so, or if too many such numbers are valid dates for chance.
    is_likely = not words[0].as_py().isdigit() or len(words) >= 40 or re.search("(?i)date|day|time|dob", name)
    if may_be_dates and is_likely and (dates := parse_dates(words, day_first)):
        return dates[0], TextFormat(date=dates[1])
    if numbers := parse_numbers(words, point):
        return pd.Series(numbers[0]), TextFormat(number=numbers[1])
    return None


def _find_strays(words: pa.Array, counts: np.ndarray, filled: np.ndarray, is_known: bool) -> np.ndarray:
    """The few words, such as `pending` or a typing slip, in a column of numbers or dates."""
    for looks_right in (looks_like_number, looks_like_date):
        if looks_right(words[:200]).mean() < 0.5:
            continue
        strays = filled & ~looks_right(words)
        is_few = counts[strays].sum() <= _MOST_STRAY_CELLS * counts[filled].sum()
        is_one_marker = strays.sum() == 1 and (counts[filled & ~strays] < 5).mean() > 0.5
        if (filled & ~strays).sum() > 20 and (is_few or is_one_marker):
            return strays
        # What a column is known to hold needs no proof, which a short file could not give.
        if (
            is_known
            and (is_few or counts[strays].sum() == 1)
            and 2 * counts[strays].sum() < counts[filled].sum()
        ):
            return strays
    return np.zeros_like(filled)


def parse_labels(cells: pa.Array) -> tuple[pd.Series, TextFormat]:
    coded = pc.dictionary_encode(pc.fill_null(cells, ""))
    words = pd.Series(coded.dictionary.to_pandas())
    bare = pc.utf8_trim_whitespace(coded.dictionary)
    trimmed = words if bare.equals(coded.dictionary) else pd.Series(bare.to_pandas())
    keys = trimmed if pc.all(pc.string_is_ascii(bare)).as_py() else trimmed.str.normalize("NFC")
    # Spaces around a label are part of its spelling, unless they are a layout or split one label in two.
    is_layout = keys is words or (words != trimmed)[trimmed != ""].all()
    labels = keys if is_layout or keys[keys != ""].duplicated().any() else words
    marker = next((each for each in ("", *_NEVER_A_LABEL) if pc.any(pc.equal(bare, each)).as_py()), "")
    labels = labels.where(trimmed != marker, None)
    return pd.Series(labels.to_numpy(object)[coded.indices.to_numpy()], dtype=object), TextFormat(marker)


def spell_column(column: pd.Series, text_format: TextFormat) -> pa.Array:
    """The column as text, null where a cell is missing."""
    if isinstance(column.dtype, pd.CategoricalDtype):
        codes = column.cat.codes.to_numpy()
        return spell_column(column.cat.categories.to_series(), text_format).take(
            pa.array(codes, mask=codes < 0)
        )
    if isinstance(column.dtype, pd.ArrowDtype):
        if column.dtype.pyarrow_dtype == pa.time64("ns"):
            return pa.array(column).cast(pa.string())
        column = pa.array(column).to_pandas(integer_object_nulls=True)
    if column.dtype.kind in "iuf":
        return spell_numbers(
            column, text_format.number or NumberFormat(min_decimals=int(column.dtype.kind == "f"))
        )
    if column.dtype.kind == "M":
        return spell_dates(column, text_format.date or plain_date_format(column))
    if column.dtype.kind == "b":
        false, true = text_format.truth or ("False", "True")
        return pc.if_else(pa.array(column, from_pandas=True), true, false)
    if (element := pd.api.types.infer_dtype(column)) != "string":
        column = column.astype(object).map(
            "{:f}".format if element == "decimal" else _as_text, na_action="ignore"
        )
    return pa.array(column.astype(object).where(column.notna(), None), pa.string(), from_pandas=True)


def _as_text(value: object) -> str:
    is_nested = isinstance(value, list | dict)
    return json.dumps(value, ensure_ascii=False, default=str) if is_nested else str(value)
