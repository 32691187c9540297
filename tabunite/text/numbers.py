"""Numbers as people write them: decimal commas, grouped thousands, currencies, units and signs."""

import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.text.matching import matches

_SPACE = "[ \u00a0\u202f]?"
_CURRENCY = "[$€£¥₹₩₽₺₪]|R\\$|USD|EUR|GBP|CHF"
UNIT = f"{_CURRENCY}|%|‰|°[CF]?|kr|zł|Kč|[kmµ]?g|[kcm]?m|m[2²]|m?[lL]|lbs?|ft|mi|km/h|mph|k?Wh?|ms|min|[KMG]B"
NUMBER_PARTS = (
    f"^(?P<open>[-+\u2212(]?)(?P<prefix>(?:(?:{_CURRENCY}){_SPACE})?)(?P<sign>[-\u2212]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' \x{a0}\x{202f}\x{2019}]*\d)?\.?(?:[eE][-+]?\d{1,3})?|(?i:inf(?:inity)?))"
    f"(?P<suffix>(?:{_SPACE}(?:{UNIT}))?)(?P<close>[-)]?)$"
)
_PLAIN = r"^-?(?:(?:0|[1-9]\d*)(?:\.\d+)?)$"
_GROUPINGS = ("", ",", ".", " ", "\u00a0", "\u202f", "'", "\u2019")


@dataclass(frozen=True)
class NumberFormat:
    point: str = "."
    grouping: str = ""
    min_decimals: int = 0
    prefix: str = ""
    suffix: str = ""
    negative: str = "-{}"
    exponent: bool = False
    is_too_long: bool = False  # whole, but past 64 bits, and so read as floats that lack the last digits


def looks_like_number(cells: pa.Array) -> np.ndarray:
    return matches(cells, NUMBER_PARTS)


def parse_numbers(cells: pa.Array, point: str = ".") -> tuple[np.ndarray, NumberFormat] | None:
    """The numbers that all `cells` spell, or None. `point` settles a case such as 1,234."""
    if point == "." and _all(cells, _PLAIN):
        return _read_digits(cells, NumberFormat())
    parts = pc.extract_regex(cells, NUMBER_PARTS)
    if parts.null_count:
        return None
    opening, prefix, sign, digits, suffix, closing = parts.flatten()
    prefixes, suffixes = ([each for each in pc.unique(a).to_pylist() if each] for a in (prefix, suffix))
    signs = pc.binary_join_element_wise(opening, sign, "{}", closing, "")
    negatives = [each for each in pc.unique(signs).to_pylist() if each not in ("{}", "+{}")]
    is_dialling_code = not negatives and _all(cells, r"^\+\d[\d ]{6,}$")
    if len(prefixes) > 1 or len(suffixes) > 1 or is_dialling_code:
        return None
    if set(negatives) - {"-{}", "\u2212{}", "({})", "{}-"}:
        return None
    marks = _find_marks(digits, point)
    if marks is None:
        return None
    for mark, plain in ((marks.grouping, ""), (marks.point, ".")):
        digits = pc.replace_substring(digits, mark, plain) if mark else digits
    minus = pc.if_else(pc.is_in(signs, pa.array(negatives, pa.string())), "-", "")
    text_format = replace(
        marks,
        prefix="".join(prefixes),
        suffix="".join(suffixes),
        negative=[*negatives, "-{}"][0],
        exponent=pc.any(pc.match_substring_regex(digits, r"\d[eE]")).as_py(),
    )
    return _read_digits(pc.binary_join_element_wise(minus, digits, ""), text_format)


def _all(cells: pa.Array, pattern: str) -> bool:
    return all(pc.all(pc.match_substring_regex(part, pattern)).as_py() for part in (cells[:50], cells))


def _find_marks(digits: pa.Array, preferred: str) -> NumberFormat | None:
    """The marks under which every cell is a number. One with a leading zero is a code, not a number."""
    for point in (preferred, "," if preferred == "." else "."):
        for grouping in (each for each in _GROUPINGS if each != point):
            mark = re.escape(grouping) if grouping == "." else grouping
            grouped = rf"|[1-9]\d{{0,2}}(?:{mark}\d{{2,3}})*{mark}\d{{3}}" if grouping else ""
            number = rf"(?:0|[1-9]\d*{grouped})?(?:[{point}]\d*)?(?:[eE][-+]?\d+)?"
            if _all(digits, f"^(?:{number}|(?i:inf(?:inity)?))$"):
                return NumberFormat(point, grouping)
    return None


def _read_digits(cells: pa.Array, text_format: NumberFormat) -> tuple[np.ndarray, NumberFormat] | None:
    if _all(cells, r"^-?\d+$"):
        for whole in (pa.int64(), pa.uint64()):
            try:
                return pc.cast(cells, whole).to_numpy(), text_format
            except pa.ArrowInvalid:
                continue
        text_format = replace(text_format, is_too_long=True)
    point_at = pc.find_substring(cells, ".").to_numpy()
    decimals = np.where(point_at < 0, 0, pc.utf8_length(cells).to_numpy() - point_at - 1)
    numbers = pc.cast(cells, pa.float64()).to_numpy()
    counted = decimals[np.isfinite(numbers)]
    if not len(counted):
        return None
    # Among longer ones, the shortest may be short by chance. Padding shows as a last zero.
    is_bare = 1 < counted.min() < counted.max() and not pc.any(pc.ends_with(cells, "0")).as_py()
    fewest = 0 if text_format.exponent or is_bare else int(counted.min())
    return numbers, replace(text_format, min_decimals=fewest)


def spell_numbers(column: pd.Series, text_format: NumberFormat) -> pa.Array:
    numbers = pa.array(column.astype("float32") if column.dtype == "float16" else column, from_pandas=True)
    text = pc.utf8_ltrim(pc.cast(numbers, pa.string()), "-")
    exponents = pc.fill_null(pc.match_substring(text, "e"), False)
    if not text_format.exponent and pc.any(exponents).as_py():
        extreme = np.abs(numbers.filter(exponents).to_numpy())
        written_out = [np.format_float_positional(each, trim="-") for each in extreme]
        text = pc.replace_with_mask(text, exponents, pa.array(written_out))
    if text_format.min_decimals or text_format.grouping or text_format.point != ".":
        whole, fraction, rest = pc.extract_regex(text, r"^(?P<w>\d*)\.?(?P<f>\d*)(?P<r>.*)$").flatten()
        fraction = pc.utf8_rpad(fraction, text_format.min_decimals, "0")
        if text_format.grouping:
            backwards = pc.replace_substring_regex(
                pc.utf8_reverse(whole), r"(\d{3})", rf"\1{text_format.grouping}"
            )
            whole = pc.utf8_ltrim(pc.utf8_reverse(backwards), text_format.grouping)
        point = pc.if_else(pc.equal(fraction, ""), "", text_format.point)
        joined = pc.binary_join_element_wise(whole, point, fraction, rest, "")
        text = pc.if_else(pc.equal(text, "inf"), text, joined)
    if text_format.prefix or text_format.suffix:
        text = pc.binary_join_element_wise(text_format.prefix, text, text_format.suffix, "")
    if pa.types.is_unsigned_integer(numbers.type):
        return text
    before, after = text_format.negative.split("{}")
    return pc.if_else(pc.less(numbers, 0), pc.binary_join_element_wise(before, text, after, ""), text)
