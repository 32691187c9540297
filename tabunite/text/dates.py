"""Dates and times as people write them. A spelling is a template such as `{dd}/{mm}/{Y} {HH}:{MM}`."""

import re
from dataclasses import dataclass
from datetime import timedelta, timezone
from string import Formatter

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.errors import TabUniteError
from tabunite.text.matching import matches

_MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July"),
    *("August", "September", "October", "November", "December"),
)
_NAME = "(?P<b>(?i:" + "|".join([*_MONTHS, "Sept", *(month[:3] for month in _MONTHS)]) + r"))\.?"
_WEEKDAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
_WEEKDAY = "(?:(?P<a>" + "|".join([*_WEEKDAYS, *(day[:3] for day in _WEEKDAYS)]) + "),? )?"
_DAY = r"(?P<d>\d{1,2})(?P<o>st|nd|rd|th)?"
_YEAR = r"(?P<Y>\d{4}|\d{2})"
_TIME = r"(?P<H>\d{1,2}):(?P<M>\d{2})(?::(?P<S>\d{2})(?:[.,](?P<f>\d{1,9}))?)?(?: ?(?P<p>[AaPp][Mm]))?"
_ZONE = r"(?: ?(?P<z>Z|UTC|GMT|[-+]\d{2}(?::?\d{2})?))?"
_THEN_TIME = f"(?:(?:T|,? +| at ){_TIME}{_ZONE})?"
DAY_FIRST = rf"(?P<d>\d{{1,2}})(?:[-/]|\. ?)(?P<m>\d{{1,2}})(?:[-/]|\. ?){_YEAR}{_THEN_TIME}"
MONTH_FIRST = rf"(?P<m>\d{{1,2}})[-/.](?P<d>\d{{1,2}})[-/.]{_YEAR}{_THEN_TIME}"
_COMPACT = r"(?P<Y>(?:19|20)\d{2})(?P<m>\d{2})(?P<d>\d{2})"
PATTERNS = (
    rf"(?P<Y>\d{{4}})[-/.](?P<m>\d{{1,2}})[-/.](?P<d>\d{{1,2}}){_THEN_TIME}",
    DAY_FIRST,
    MONTH_FIRST,
    rf"{_WEEKDAY}{_DAY}\.?[- /]?{_NAME}[- /,]*{_YEAR}{_THEN_TIME}",
    rf"{_WEEKDAY}{_NAME}[- ]{_DAY}(?:, ?|[- ]){_YEAR}{_THEN_TIME}",
    rf"{_WEEKDAY}{_NAME} +{_DAY} {_TIME}{_ZONE} (?P<Y>\d{{4}})",
    rf"{_COMPACT}(?:[T ]?(?P<H>\d{{2}})(?P<M>\d{{2}})(?P<S>\d{{2}}){_ZONE})?",
    r"(?P<Y>(?:19|20)\d{2})[-/](?P<m>\d{2})",
    r"(?P<m>\d{1,2})[-/](?P<Y>(?:19|20)\d{2})",
    rf"{_NAME}[- ]{_YEAR}",
    _TIME,
)
# One zone for each set of daylight-saving rules, to explain a column whose offset changes with the season.
_SEASONAL_ZONES = (
    *("Europe/London", "Europe/Berlin", "Europe/Athens", "America/New_York", "America/Chicago"),
    *("America/Denver", "America/Los_Angeles", "America/Anchorage", "America/Halifax", "America/St_Johns"),
    *("America/Santiago", "Australia/Sydney", "Australia/Adelaide", "Pacific/Auckland", "Asia/Jerusalem"),
)
SERIAL = r"^[1-5]\d{4}$"  # a spreadsheet's count of days, from 1927 to 2064
_SERIAL_ORIGIN = pd.Timestamp("1899-12-30")
_LAST_SHORT_YEAR = 45  # 45 is 2045 and 46 is 1946


class AmbiguousDatesError(TabUniteError):
    """Every date reads both day first and month first."""


@dataclass(frozen=True)
class DateFormat:
    template: str

    @property
    def day_first(self) -> bool | None:
        return (
            {"{d": True, "{m": False}.get(self.template[:2])
            if re.search(r"\{m.*\{d|\{d.*\{m", self.template)
            else None
        )


def looks_like_date(cells: pa.Array) -> np.ndarray:
    anonymous = re.sub(r"\?P<\w>", "?:", "|".join(PATTERNS))
    return matches(cells, f"^(?:{anonymous})$")


def parse_dates(cells: pa.Array, day_first: bool | None = None) -> tuple[pd.Series, DateFormat] | None:
    """The moments that all `cells` spell, or None. `day_first` settles a column such as 01/02/2024."""
    first = cells[0].as_py()
    readings = {
        each: read_by_pattern(cells, each) for each in PATTERNS if re.fullmatch(each, first, re.ASCII)
    }
    found = {pattern: reading for pattern, reading in readings.items() if reading}
    if DAY_FIRST not in found or MONTH_FIRST not in found:
        return next(iter(found.values()), None)
    if day_first is None:
        monthly = [each for each in found.values() if (each[0].dt.day == 1).all()]
        if monthly or "." in first[:3] or len(pc.unique(cells)) == 1:
            return [*monthly, found[DAY_FIRST]][0]
        raise AmbiguousDatesError("each of its dates could be day first or month first")
    return found[DAY_FIRST if day_first else MONTH_FIRST]


def date_shapes(cells: pa.Array) -> pa.Array:
    """Dates have one shape if they have one spelling, but for the order of day and month."""
    for pattern, shape in (
        (r"(:\d\d[.,])\d+", r"\1f"),
        (r"\d{4}", "Y"),
        (r"\d\d?(?:st|nd|rd|th)?", "9"),
        (rf"{_NAME}|(?:{'|'.join(day[:3] for day in _WEEKDAYS)})[a-z]*", "b"),
        (r"[AaPp][Mm]", "p"),
        (" +", " "),
    ):
        cells = pc.replace_substring_regex(cells, pattern, shape)
    return cells


def read_alike(cells: pa.Array, day_first: bool) -> tuple[pd.Series, DateFormat] | None:
    """Of cells that have one shape. One that is no date in this order of day and month is left empty."""
    if (is_serial := matches(cells, SERIAL)).mean() > 0.5:
        days = pc.if_else(is_serial, cells, None).cast(pa.float64()).to_pandas()
        return _SERIAL_ORIGIN + pd.to_timedelta(days, "D"), DateFormat("{serial}")
    patterns = [each for each in PATTERNS if each != (MONTH_FIRST if day_first else DAY_FIRST)]
    fitting = (each for each in patterns if re.fullmatch(each, cells[0].as_py(), re.ASCII))
    return next(filter(None, (read_by_pattern(cells, each, leniently=True) for each in fitting)), None)


def read_by_pattern(
    cells: pa.Array, pattern: str, leniently: bool = False
) -> tuple[pd.Series, DateFormat] | None:
    matched = pc.extract_regex(cells, f"^{pattern}$")
    if matched.null_count:
        return None
    parts = {field.name: part for field, part in zip(matched.type, matched.flatten(), strict=True)}
    parts = {name: part for name, part in parts.items() if pc.max(pc.utf8_length(part)).as_py()}

    def number(name: str, default: int) -> np.ndarray:
        if name not in parts:
            return np.full(len(cells), default)
        digits = pc.utf8_rpad(parts[name], 9, "0") if name == "f" else pc.utf8_lpad(parts[name], 1, "0")
        return pc.cast(digits, pa.int64()).to_numpy()

    year, month, day, hour = number("Y", 1970), number("m", 1), number("d", 1), number("H", 0)
    if "Y" in parts and pc.min(pc.utf8_length(parts["Y"])).as_py() == 2:
        if re.fullmatch(r"\d\.\d+\.\d+", cells[0].as_py()):
            return None  # a version number
        year = np.where(year < 100, year + np.where(year <= _LAST_SHORT_YEAR, 2000, 1900), year)
    if "b" in parts:
        short = pc.utf8_title(pc.utf8_slice_codeunits(parts["b"], 0, 3))
        month = pc.index_in(short, pa.array([each[:3] for each in _MONTHS])).to_numpy() + 1
    if "p" in parts:
        hour = hour % 12 + 12 * pc.equal(pc.utf8_upper(parts["p"]), "PM").to_numpy(zero_copy_only=False)
    months = ((year - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (day - 1)
    minute, second = number("M", 0), number("S", 0)
    impossible = (year < 1) | (month < 1) | (month > 12) | (hour > 23) | (minute > 59) | (second > 59)
    impossible |= days.astype("datetime64[M]") != months
    if impossible.all() if leniently else impossible.any():
        return None
    clock = (hour * 3600 + minute * 60 + second) * 10**6 + number("f", 0) // 1000
    moments = pd.Series(days.astype("datetime64[us]") + clock.astype("timedelta64[us]")).mask(impossible)
    if "z" in parts:
        moments = _place_in_zone(moments, parts["z"])
    return moments, DateFormat(_template(cells, pattern, parts))


def _place_in_zone(wall_clock: pd.Series, zones: pa.Array) -> pd.Series:
    coded = pc.dictionary_encode(zones)
    digits = [re.sub(r"[^-\d]", "", each) or "0" for each in coded.dictionary.to_pylist()]
    signed = [int(each) * (100 if len(each.lstrip("-")) <= 2 else 1) for each in digits]
    minutes = np.array([np.sign(each) * (abs(each) // 100 * 60 + abs(each) % 100) for each in signed])
    offsets = minutes[coded.indices.to_numpy()]
    moments = (wall_clock - offsets.astype("timedelta64[m]")).dt.tz_localize("UTC")
    for zone in _SEASONAL_ZONES if len(set(minutes)) > 1 else ():
        if (moments.dt.tz_convert(zone).dt.tz_localize(None) == wall_clock).all():
            return moments.dt.tz_convert(zone)
    return moments.dt.tz_convert(timezone(timedelta(minutes=int(pd.Series(offsets).mode()[0]))))


def _template(cells: pa.Array, pattern: str, parts: dict[str, pa.Array]) -> str:
    fullest = cells[int(np.argmax(pc.utf8_length(cells).to_numpy()))].as_py()
    match = re.fullmatch(pattern, fullest)
    assert match
    shortest = {
        name: pc.min(pc.utf8_length(part.filter(pc.not_equal(part, "")))).as_py()
        for name, part in parts.items()
    }
    template, position = "", 0
    for name, text in ((name, text) for name, text in match.groupdict().items() if text):
        field = {
            "Y": "Y" if len(text) == 4 else "y",
            "b": ("B" if len(text) > 4 else "b") + (":upper" if text.isupper() else ""),
            "a": "A" if len(text) > 3 else "a",
            "o": "o",
            "f": f"f:{len(text)}",
            "p": "p:upper" if text.isupper() else "p",
            "z": "z:" + re.sub(r"\d", "0", text).replace("-", "+"),
        }.get(name, ("I" if name == "H" and "p" in parts else name) * shortest[name])
        template += f"{fullest[position : match.start(name)]}{{{field}}}"
        position = match.end(name)
    return template + fullest[position:]


def plain_date_format(column: pd.Series) -> DateFormat:
    """ISO 8601, as far down as the column's values go."""
    moments = column.dropna().dt
    time = " {HH}:{MM}:{SS}" if column.dt.tz or (moments.normalize() != column.dropna()).any() else ""
    fraction = ".{f:6}" if moments.microsecond.any() else ""
    return DateFormat("{Y}-{mm}-{dd}" + time + fraction + ("{z:+00:00}" if column.dt.tz else ""))


def spell_dates(column: pd.Series, text_format: DateFormat) -> pa.Array:
    pieces: list[str | pa.Array] = []
    for literal, field, detail, _ in Formatter().parse(text_format.template):
        pieces += [literal, _spell_field(column, field, detail or "")] if field else [literal]
    return pc.binary_join_element_wise(*pieces, "")


def _spell_field(column: pd.Series, field: str, detail: str) -> pa.Array:
    def whole(values: pd.Series) -> pa.Array:
        return pa.array(values, pa.int64(), from_pandas=True)

    def padded(values: pd.Series, width: int) -> pa.Array:
        return pc.utf8_lpad(pc.cast(whole(values), pa.string()), width, "0")

    def words(choices: list[str], indices: pd.Series) -> pa.Array:
        return pa.array([each.upper() if detail else each for each in choices]).take(whole(indices))

    moments = column.dt
    match field[0]:
        case "Y" | "y":
            return padded(moments.year, 4) if field == "Y" else padded(moments.year % 100, 2)
        case "B" | "b":
            return words([each if field == "B" else each[:3] for each in _MONTHS], moments.month - 1)
        case "A" | "a":
            return words([each if field == "A" else each[:3] for each in _WEEKDAYS], moments.weekday)
        case "s":
            return padded((column - _SERIAL_ORIGIN).dt.days, 5)
        case "o":
            return words(
                ["th", "st", "nd", "rd", *["th"] * 6], moments.day.mask(moments.day // 10 == 1, 0) % 10
            )
        case "I":
            return padded((moments.hour + 11) % 12 + 1, len(field))
        case "p":
            return words(["am", "pm"], moments.hour // 12)
        case "f":
            return pc.utf8_slice_codeunits(padded(moments.microsecond * 1000, 9), 0, int(detail))
        case "z":
            offset = moments.tz_localize(None) - moments.tz_convert("UTC").dt.tz_localize(None)
            minutes = offset.dt.total_seconds() // 60
            if detail.isalpha() and not minutes.any():
                return pa.array([detail]).take(whole(minutes))
            sign = pa.array(["+", "-"]).take(whole((minutes < 0).astype(int)))
            rest = [] if detail == "+00" else [padded(minutes.abs() % 60, 2)]
            clock = pc.binary_join_element_wise(
                padded(minutes.abs() // 60, 2), *rest, "" if detail == "+0000" else ":"
            )
            return pc.binary_join_element_wise(sign, clock, "")
    unit = {"m": "month", "d": "day", "H": "hour", "M": "minute", "S": "second"}[field[0]]
    return padded(getattr(moments, unit), len(field))
