"""One or more numbers among fixed text: points, intervals, ranges, sizes, and amounts with their units."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.cells.base import Part, Reading, Structure, among, listing
from tabunite.cells.distinct import Candidate, Distinct
from tabunite.cells.slots import MOST_SLOTS, SLOT, SlotFormat, Slots, fill, find_notation, read_slot
from tabunite.columns.kinds import Kind
from tabunite.text.matching import matches
from tabunite.text.numbers import UNIT

_MOST_FORMS = 16
_MOST_CODED = 0.02
_LEAD = (
    r"(?i:about|approx|around|ca|circa|up to|at (?:least|most)|(?:less|more|fewer) than|under|over"
    r"|below|above|from|between|min|max|point(?: z)?|lat(?:itude)?|rs)\b"
)
_SCALED = r"[kKMBGT]|bn|mn|[kKMGT]i?[Bb]|[kMG]?Hz|[mk]?[VW]|[mc]?[gl]/\w+|mcg|IU|mmHg|dB|HP|BHK|CC|oz|px"
# Quarters, weeks and episodes, and several numbers that each have a name, as in `w=3;h=4` and `rgb(1, 2, 3)`.
_NAMED = (
    r"\{\}[- ]?[QWH]\{\}|[QH]\{\}[- /]\{\}|S\{\}E\{\}|(?:\w+ ?[=:] ?\{\}\S*? ?){2,}|\w+\(\{\}(?:, ?\{\}%?)+\)"
)
_SIGNS = r"[<>≤≥~≈±°%\u00d7$€£¥₹]|\+/-|^\{\}\s?[xX]\s?\{|[(\[]\{\}\D{1,4}\{\}[)\]]"


@dataclass(frozen=True, kw_only=True)
class Quantities(Structure):
    """Each template has parts of its own, so that `500 mg` and `2 g` keep their own ranges and decimals."""

    notation: str
    formats: list[SlotFormat]  # one for each part

    def read(self, cells: Distinct) -> Reading:
        slots, parts = Slots.of(cells.words, self.notation, signed=True), []
        forms = np.full(len(cells.values), None)
        for template in self.forms:
            chosen = slots.templates == template
            forms[chosen] = template
            for slot in range(template.count(SLOT)):
                numbers = np.full(len(chosen), np.nan)
                if chosen.any():
                    numbers[chosen] = read_slot(slots.texts(chosen, slot), self.notation)[0]
                parts.append(pd.Series(numbers))
        return Reading(forms, parts)

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        cells = np.full(len(forms), None)
        for template in set(forms):
            chosen = forms == template
            texts = [
                spelling.spell(numbers[chosen])
                for part, spelling, numbers in zip(self.parts, self.formats, parts, strict=True)
                if template in part.forms
            ]
            cells[chosen] = fill(template, texts)
        return cells

    def describe(self) -> str:
        return f"numbers in {listing(self.forms)}"


def find_quantities(candidate: Candidate) -> Quantities | None:
    cells = candidate.cells
    if matches(cells.glance, r"^(?:\D{0,20}\d+){1,24}\D{0,30}$").mean() < 0.5:
        return None
    notation = find_notation(cells.glance)
    glimpsed = Slots.of(cells.glance, notation, signed=True).templates
    if np.mean([each is None or _is_coded(each) for each in glimpsed]) > 0.5:
        return None
    slots = Slots.of(cells.words, notation, signed=True)
    if (
        cells.share(
            matches(cells.words, r"^[A-Z]{1,3}\d")
            & ~matches(cells.words, rf"^(?:{UNIT}|[QH]\d[- /]\d|S\d+E\d)")
        )
        > 0.002
    ):
        return None  # V45 among 250 and 428: all are codes
    # A range needs twice as many people as a label.
    shared = [
        each for each in candidate.shared(slots.templates, times=2) if 0 < each.count(SLOT) <= MOST_SLOTS
    ]
    coded = [each for each in shared if _is_coded(each)]
    templates = [each for each in shared if each not in coded][:_MOST_FORMS]
    if not templates or cells.share(among(slots.templates, coded)) > _MOST_CODED:
        return None
    texts = {
        each: [slots.texts(slots.templates == each, slot) for slot in range(each.count(SLOT))]
        for each in templates
    }
    is_evident = any(_shows_a_quantity(each, texts[each]) for each in templates)
    is_all_bare = (slots.templates == SLOT).all()  # numbers that were kept as text on purpose
    if is_all_bare or _are_labels(candidate, templates[0], is_evident):
        return None
    if not is_evident and not _are_amounts(candidate, texts, notation):
        return None
    parts, formats = [], []
    for template in templates:
        # Bare numbers among words may be ids, as in any column of numbers.
        kind = Kind.number if is_evident or template != SLOT else None
        for slot, written in enumerate(texts[template]):
            spelling = candidate.fact(read_slot(written, notation)[1], slots.templates == template)
            assert spelling
            formats.append(spelling)
            parts.append(Part(_key(template, slot, template == templates[0]), [template], kind))
    return Quantities(forms=templates, parts=parts, notation=notation, formats=formats)


def _are_labels(candidate: Candidate, template: str, is_evident: bool) -> bool:
    """Bands such as 18-24 and sizes such as 1920x1080 stay labels, as long as few of them are rare."""
    cells = candidate.cells
    is_few = not is_evident or len(cells.values) <= (100 if template.count(SLOT) > 1 else 12)
    rare = cells.share(cells.counts < candidate.statistics.least)
    return candidate.kind == Kind.category and is_few and rare < 0.05


def _key(template: str, slot: int, is_commonest: bool) -> str:
    """`1`, `2` and so on for several numbers, and the unit for one."""
    unit = template.replace(SLOT, "").strip()
    if template.count(SLOT) == 1:
        return unit or "value"
    return str(slot + 1) if is_commonest else f"{slot + 1} of {template}"


def _is_coded(template: str) -> bool:
    """Whether the text around the numbers is that of a code or a sentence."""
    if re.fullmatch(_NAMED, template):
        return bool(re.search(r"(?i)id\b|tel|phone|zip|acc", template))
    before = template.split(SLOT)[0]
    if re.search(r"[^\W\d]|#", re.sub(f"{_LEAD}|(?:{UNIT})(?![A-Za-z])", "", before)):
        return True
    words = re.findall(r"[^\W\d]+", template.removeprefix(before))
    known = rf"{UNIT}|{_SCALED}|[xX]|CI|SD|IQR" + ("|[NSEW]" if "°" in template or ", " in template else "")
    is_initials = [len(word) <= 3 and word.isupper() and not re.fullmatch(known, word) for word in words]
    return any(is_initials) or len(words) > 6 or bool(re.search(r"\}[._]\{|[_@]", template))


def _shows_a_quantity(template: str, slots: list[pa.Array]) -> bool:
    if re.fullmatch(r"\{\}[A-Z]", template) and matches(slots[0], r"^\d{5,}$").mean() > 0.5:
        return False  # a check letter, and not a million
    if re.fullmatch(_NAMED, template):
        return all(matches(each, r"^\d{5,}$").mean() < 0.5 for each in slots)
    return bool(re.search(rf"{_SIGNS}|{_LEAD}|\}} ?(?:{UNIT}|{_SCALED})(?![A-Za-z{{])", template))


def _are_amounts(candidate: Candidate, texts: dict[str, list[pa.Array]], notation: str) -> bool:
    """Without a unit or a sign to say so: whether the digits are not those of ids, phones or postcodes."""
    if candidate.names_a_code:
        return False
    for template, slots in texts.items():
        numbers = [read_slot(each, notation)[0] for each in slots]
        if any(matches(each, r"^0\d").mean() > 0.02 for each in slots):
            return False
        has_words = re.search(r"\} [^\W\d]{3}", template)
        if (
            has_words
            or template == SLOT
            or any((each % 1 != 0).any() for each in numbers)
            or _is_range(numbers)
        ):
            continue
        lengths = [pc.utf8_length(each).to_numpy() for each in slots]
        is_fixed, digits = all(np.ptp(each) == 0 for each in lengths), np.median(np.sum(lengths, axis=0))
        is_ratio = "/" in template and np.max(lengths) <= 3
        if digits > 6 or (is_fixed and digits > 4 and not is_ratio):
            return False
    return True


def _is_range(numbers: list[np.ndarray]) -> bool:
    """Two ends in order, although they overlap."""
    if len(numbers) != 2:
        return False
    low, high = numbers
    return bool((low <= high).mean() > 0.98 and (high < low.max()).mean() > 0.2)
