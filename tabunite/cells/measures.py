"""One amount in several units, such as `41:05:30`, `2h 5m` or `5'11"`. The amount is learned as a whole."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.cells.base import Part, Reading, Structure, among, listing
from tabunite.cells.distinct import Candidate, Distinct, only
from tabunite.cells.slots import SLOT, SlotFormat, Slots, fill, read_slot
from tabunite.columns.kinds import Kind
from tabunite.text.matching import matches

_MOST_FORMS = 40
_MINUTE, _HOUR, _DAY = 60, 3600, 86_400
# For each smallest unit, the words for the units that are multiples of it.
_UNITS = {
    "seconds": {
        "w|wks?|weeks?": 7 * _DAY,
        "d|dt|days?": _DAY,
        "h|hrs?|hours?|std": _HOUR,
        "m|mins?|minutes?": _MINUTE,
        "s|secs?|seconds?": 1,
    },
    "inches": {"['\u2019\u2032]|ft|feet|foot": 12, "[\"\u201d\u2033]|''|in|inch|inches|": 1},
    "ounces": {"st|stone": 224, "lbs?|pounds?": 16, "oz|ounces?": 1},
    "months": {"y|yrs?|years?": 12, "m|mos?|months?": 1},
}
_NONE, _ONE, _SEVERAL, _OVERFLOWING = range(4)


@dataclass(frozen=True)
class Spelling:
    sizes: list[int]  # of the unit in each slot
    formats: list[SlotFormat]
    counts: list[list[int]]  # what each slot is seen with: `1 day` has one, and `45m` never overflows


@dataclass(frozen=True, kw_only=True)
class Measures(Structure):
    unit: str
    spellings: list[Spelling]  # one for each form

    def read(self, cells: Distinct) -> Reading:
        slots = Slots.of(cells.words, "plain")
        amounts = np.full(len(cells.values), np.nan)
        for template, spelling in zip(self.forms, self.spellings, strict=True):
            if (chosen := slots.templates == template).any():
                numbers = [
                    read_slot(slots.texts(chosen, at), "plain")[0] for at in range(len(spelling.sizes))
                ]
                amounts[chosen] = _sign(template) * np.round(np.dot(spelling.sizes, numbers), 6)
        part = pd.Series(amounts)
        if self.unit == "seconds":
            part = pd.to_timedelta(part.where(part.abs() < 9e9), "s").dt.round("us")
        return Reading(only(slots.templates, part.notna()), [part])

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        """In the drawn form if that suits the amount, and otherwise in the one that suits it best."""
        amounts = (parts[0].dt.total_seconds() if self.unit == "seconds" else parts[0]).to_numpy(float)
        units = {size for each in self.spellings for size in each.sizes}
        misfits = []
        for template, spelling in zip(self.forms, self.spellings, strict=True):
            numbers = _in_units(np.abs(amounts), spelling)
            is_off = np.abs(_sign(template) * np.dot(spelling.sizes, numbers) - amounts) > 1e-4
            unseen = [
                ~np.isin(_count(each, size, units), seen)
                for each, size, seen in zip(numbers, spelling.sizes, spelling.counts, strict=True)
            ]
            misfits.append(100 * is_off + 2 * np.sum(unseen, axis=0) + (forms != template))
        best, cells = np.argmin(misfits, axis=0), np.full(len(forms), None)
        for at in np.unique(best):
            spelling = self.spellings[at]
            numbers = _in_units(np.abs(amounts[best == at]), spelling)
            texts = [each.spell(pd.Series(n)) for each, n in zip(spelling.formats, numbers, strict=True)]
            cells[best == at] = fill(self.forms[at], texts)
        return cells

    def describe(self) -> str:
        return f"{'durations' if self.unit == 'seconds' else self.unit} written as {listing(self.forms)}"


def find_measures(candidate: Candidate) -> Measures | None:
    cells = candidate.cells
    if matches(cells.glance, r"^-?(?:PT?)?\d+\D{1,10}\d[^-/]{0,40}$").mean() < 0.2:
        return None
    slots = Slots.of(cells.words, "plain")
    templates = [each for each in candidate.shared(slots.templates) if SLOT in each][:_MOST_FORMS]
    written = {
        each: [read_slot(slots.texts(slots.templates == each, at), "plain") for at in range(each.count(SLOT))]
        for each in templates
    }
    has_seconds = any("{}:{}:{}" in each for each in templates) or any(
        (read[-1][0] % 1).any() for read in written.values()
    )
    for unit in _UNITS:
        sizes = {each: found for each in templates if (found := _sizes(each, unit, has_seconds))}
        sizes = {each: found for each, found in sizes.items() if _carries(each, found, written[each])}
        if (
            any(len(each) > 1 for each in sizes.values())
            and cells.share(among(slots.templates, [*sizes])) > 0.5
        ):
            break
    else:
        return None
    units, spellings = {size for each in sizes.values() for size in each}, []
    for template, own in sizes.items():
        chosen, counts = slots.templates == template, []
        for (numbers, _), size in zip(written[template], own, strict=True):
            seen = np.full(len(chosen), None)
            seen[chosen] = _count(numbers, size, units).astype(str)
            counts.append(sorted(map(int, candidate.shared(seen))))
        formats = candidate.fact([spelling for _, spelling in written[template]], chosen)
        assert formats
        spellings.append(Spelling(own, formats, counts))
    part = Part("", [*sizes], Kind.datetime) if unit == "seconds" else Part(unit, [*sizes], Kind.number)
    return Measures(forms=[*sizes], parts=[part], unit=unit, spellings=spellings)


def _sizes(template: str, unit: str, has_seconds: bool) -> list[int] | None:
    """Of the unit in each slot, if they are all known and fall."""
    if unit == "seconds":
        template = template.replace("{}:{}:{}", "{}h{}m{}s")
        template = template.replace("{}:{}", "{}m{}s" if has_seconds else "{}h{}m")
        template = re.sub(r"h ?\{\}$", "h{}m", template)
    before, *words = re.sub(r"[\s,.+]|\band\b", "", template.lower()).split(SLOT)
    sizes = [
        next((size for names, size in _UNITS[unit].items() if re.fullmatch(names, word)), 0) for word in words
    ]
    is_falling = sizes == sorted(set(sizes), reverse=True)
    return sizes if re.fullmatch("-?(?:pt?)?", before) and all(sizes) and is_falling else None


def _carries(template: str, sizes: list[int], written: list[tuple[np.ndarray, SlotFormat]]) -> bool:
    """Whether each smaller unit stays below the one before it. A score such as 3:1 is no time."""
    smaller = [numbers for numbers, _ in written[1:]]
    if ":" in template and not written[-1][1].width and (smaller[-1] < 10).any():
        return False
    return all(
        (n * size < larger).mean() > 0.95 for n, size, larger in zip(smaller, sizes[1:], sizes, strict=False)
    )


def _sign(template: str) -> int:
    return -1 if template.startswith("-") else 1


def _in_units(amounts: np.ndarray, spelling: Spelling) -> list[np.ndarray]:
    numbers, rest = [], amounts
    for size in spelling.sizes[:-1]:
        whole, rest = np.divmod(rest, size)
        numbers.append(whole)
    last, decimals = spelling.sizes[-1], spelling.formats[-1].number.min_decimals
    return [*numbers, np.round(rest / last, 6 if last == 1 else decimals)]


def _count(numbers: np.ndarray, size: int, units: set[int]) -> np.ndarray:
    larger = min((each for each in units if each > size), default=np.inf)
    return np.select(
        [numbers * size >= larger, numbers == 0, numbers == 1], [_OVERFLOWING, _NONE, _ONE], _SEVERAL
    )
