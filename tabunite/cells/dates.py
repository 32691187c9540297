"""Dates in several spellings, or with named zones. What is learned is the time on the wall clock."""

import re
from dataclasses import dataclass, replace
from itertools import combinations
from zoneinfo import available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.cells.base import Part, Reading, Structure, listing
from tabunite.cells.distinct import Candidate, Distinct
from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.text.dates import SERIAL, DateFormat, date_shapes, looks_like_date, read_alike, spell_dates
from tabunite.text.matching import matches

_MOST_FORMS = 100
_NAMED = r"\[?[A-Z][a-z]+(?:/[A-Z][A-Za-z_-]+){1,2}\]?|\(?(?:[A-Z]{1,4}T|UTC|MSK|MES?Z|WIB)\)?|Z"
_ZONED = (
    r"^(?P<before>.*?\d:\d\d(?::\d\d)?(?:[.,]\d+)?(?: ?[AaPp][Mm])?)"
    rf"(?P<zone>(?: ?(?:{_NAMED}|[-+]\d\d?(?::?\d\d)?)){{1,3}})(?P<after>(?: \d{{4}})?)$"
)
# Abbreviations that change with the season: the winter's and the summer's.
_SEASONS = {
    "America/New_York": ("EST", "EDT"),
    "America/Chicago": ("CST", "CDT"),
    "America/Denver": ("MST", "MDT"),
    "America/Los_Angeles": ("PST", "PDT"),
    "America/Anchorage": ("AKST", "AKDT"),
    "America/Halifax": ("AST", "ADT"),
    "Europe/London": ("GMT", "BST"),
    "Europe/Lisbon": ("WET", "WEST"),
    "Europe/Paris": ("CET", "CEST"),
    "Europe/Berlin": ("MEZ", "MESZ"),
    "Europe/Athens": ("EET", "EEST"),
    "Australia/Sydney": ("AEST", "AEDT"),
    "Australia/Adelaide": ("ACST", "ACDT"),
    "Pacific/Auckland": ("NZST", "NZDT"),
}


@dataclass(frozen=True)
class DateSpelling:
    shape: str  # tells its cells from others, and ends in the zone
    day_first: bool
    template: str
    zone: str

    @property
    def form(self) -> str:
        """The zone follows the time, which the year may follow too."""
        head, year = re.fullmatch(r"(.*?)((?<=[SMp]\}) \{Y\})?", self.template).groups("")  # type: ignore[union-attr]
        return head + self.zone + year


@dataclass(frozen=True, kw_only=True)
class Dates(Structure):
    spellings: list[DateSpelling]
    seasons: dict[str, tuple[str, str]]  # as `_SEASONS`, for the zones that follow the date

    def read(self, cells: Distinct) -> Reading:
        bodies, _, shapes = _without_zones(cells.words)
        moments, forms = np.full(len(shapes), "NaT", "M8[us]"), np.full(len(shapes), None)
        for spelling in self.spellings:
            chosen = (shapes == spelling.shape) & np.isnat(moments)
            if chosen.any() and (found := read_alike(bodies.filter(chosen), spelling.day_first)):
                moments[chosen] = found[0]
                forms[chosen & ~np.isnat(moments)] = spelling.form
        return Reading(forms, [pd.Series(moments)])

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        cells = np.full(len(forms), None)
        for spelling in self.spellings:
            chosen = forms == spelling.form
            moments = parts[0][chosen]
            place = next((each for each in self.seasons if spelling.zone.strip() in self.seasons[each]), None)
            variants = [spelling.form]
            if place:
                variants = [
                    spelling.form.replace(spelling.zone.strip(), each) for each in self.seasons[place]
                ]
            texts = [
                spell_dates(moments, DateFormat(each)).to_numpy(zero_copy_only=False) for each in variants
            ]
            cells[chosen] = np.where(_is_summer(moments, place), *texts[::-1]) if place else texts[0]
        return cells

    def describe(self) -> str:
        return f"dates written as {listing(self.forms)}"


def find_dates(candidate: Candidate) -> Dates | None:
    cells = candidate.cells
    are_dates = looks_like_date(_without_zones(cells.glance)[0])
    if are_dates.mean() < 0.02 or (are_dates | matches(cells.glance, SERIAL)).mean() < 0.5:
        return None
    bodies, zones, shapes = _without_zones(cells.words)
    spellings = [
        spelling
        for shape in candidate.shared(shapes)[:_MOST_FORMS]
        for spelling in _spellings_of(candidate, shape, shapes == shape, bodies)
    ]
    if all(each.template == "{serial}" for each in spellings):  # numbers are dates only among dates
        return None
    forms = list(dict.fromkeys(each.form for each in spellings))
    dates = Dates(forms=forms, parts=[Part("", forms, Kind.datetime)], spellings=spellings, seasons={})
    kept = sorted({each.zone.strip() for each in spellings})
    seasons: dict[str, tuple[str, str]] = {}
    pairs = {place: pair for place, pair in _SEASONS.items() if set(pair) <= set(kept)}
    for first, second in combinations(kept, 2):  # as in +01:00[Europe/Paris]
        named = re.search(r"\w+/[\w/-]+", first)
        if named and named[0] in second and named[0] in available_timezones():
            pairs[named[0]] = tuple(sorted((first, second), key=_offset))  # type: ignore[assignment]
    for place, (winter, summer) in pairs.items():
        moments, names = dates.read(cells).parts[0], pd.Series(zones).str.strip()
        chosen = (names.isin([winter, summer]) & moments.notna()).to_numpy()
        agrees = (_is_summer(moments[chosen], place) == (names[chosen] == summer)).mean() > 0.9
        seasons |= candidate.fact({place: (winter, summer)} if agrees else {}, chosen) or {}
    return replace(dates, seasons=seasons)


def _offset(zone: str) -> int:
    return int(re.sub(r"[^-\d]|-(?!\d)", "", zone) or 0)


def _spellings_of(
    candidate: Candidate, shape: str, chosen: np.ndarray, bodies: pa.Array
) -> list[DateSpelling]:
    """Two, if some cells of the shape can only be day first and others only month first."""
    readings = {order: read_alike(bodies.filter(chosen), order) for order in (True, False)}
    valid = {order: np.zeros_like(chosen) for order in readings}
    for order, reading in readings.items():
        valid[order][chosen] = reading[0].notna() if reading else False
    only = {order: valid[order] & ~valid[not order] for order in readings}
    orders = sorted((each for each in only if only[each].any()), key=lambda each: -only[each].sum())
    if not orders:
        day_first, month_first = readings.values()
        is_open = day_first and month_first and day_first[1] != month_first[1] and "." not in shape[:3]
        if is_open and candidate.day_first is None:
            raise TabUniteError(
                "some of its dates could be day first or month first; "
                "say which with --day-first or --month-first"
            )
        orders = [candidate.day_first is not False]
    spellings = []
    for order in orders:
        reading, witnesses = readings[order], valid[order] if order == orders[0] else only[order]
        found = candidate.fact(reading and (order, reading[1].template), witnesses)
        spellings += [DateSpelling(shape, *found, shape.partition("|")[2])] if found else []
    return spellings


def _without_zones(words: pa.Array) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """Each text without its zone, the zone, and the shape of both."""
    before, zones, after = pc.extract_regex(words, _ZONED).flatten()
    bodies, zones = pc.coalesce(pc.binary_join_element_wise(before, after, ""), words), zones.fill_null("")
    shapes = pc.binary_join_element_wise(date_shapes(bodies), zones, "|")
    return bodies, zones.to_numpy(zero_copy_only=False), shapes.to_numpy(zero_copy_only=False)


def _is_summer(wall_clock: pd.Series, place: str) -> np.ndarray:
    placed = wall_clock.dt.tz_localize(
        place, ambiguous=np.ones(len(wall_clock), bool), nonexistent="shift_forward"
    )
    offsets = placed.dt.tz_localize(None) - placed.dt.tz_convert(None)
    standard = min(pd.Timestamp(2020, month, 1, tz=place).utcoffset() for month in (1, 7))  # type: ignore[type-var]
    return (offsets > standard).to_numpy()
