"""Codes of many shapes, such as cabins and tickets. Each shape keeps its letters and its share."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.cells.base import Part, Reading, Structure, among, listing
from tabunite.cells.distinct import Candidate, Distinct, only
from tabunite.cells.slots import SLOT, fill
from tabunite.columns.kinds import Kind
from tabunite.text.matching import matches

_MOST_FORMS = 24
_MOST_ALIKE = 0.8  # with more of one shape, the column is a plain id
_LONGEST_NUMBER = 3  # digits that can be a room's or a seat's, and too few to single a person out
_SLOT = r"\{\d*\}"  # a long number's has its length, as in `PC {5}`
_LAST_NUMBER = r"(?s)^(?P<before>(?:[^{}]*[^\d{}])?)(?P<digits>\d+)(?P<after>[^\d{}]*)$"


@dataclass(frozen=True, kw_only=True)
class Codes(Structure):
    """A code's last number is its part: a fresh id, unless it is short and repeats."""

    least_read = 0.5  # the other choice is to give them all one shape

    def read(self, cells: Distinct) -> Reading:
        templates, digits = _templates(cells.words)
        parts = [
            pd.Series(only(digits, templates == part.forms[0])).astype(
                float if part.kind == Kind.number else object
            )
            for part in self.parts
        ]
        return Reading(only(templates, among(templates, self.forms)), parts)

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        cells = np.full(len(forms), None)
        for template, digits in zip(self.forms, parts, strict=True):
            chosen = forms == template
            cells[chosen] = fill(re.sub(_SLOT, SLOT, template), [pa.array(digits[chosen]).cast(pa.string())])
        return cells

    def kinships(self, cells: Distinct) -> list[np.ndarray]:
        """By their first two letters, and else by whether they have any."""
        letters = pc.replace_substring_regex(cells.words, r"(?s)\d.*|\PL", "")
        starts = pc.utf8_upper(pc.utf8_slice_codeunits(letters, 0, 2))
        return [starts.to_numpy(zero_copy_only=False), matches(cells.words, r"\pL")]

    def describe(self) -> str:
        return f"codes such as {listing(self.forms)}"


def find_codes(candidate: Candidate) -> Codes | None:
    cells = candidate.cells
    if candidate.kind not in (Kind.identifier, Kind.text) or candidate.names_an_id:
        return None
    if matches(cells.glance, r"^\S{1,16}(?: \S{1,12}){0,3}$").mean() < 0.8:
        return None
    shapes = pc.replace_substring_regex(pc.replace_substring_regex(cells.words, r"\d", "9"), r"\pL+", "a")
    if pd.Series(shapes.to_numpy(zero_copy_only=False)).value_counts(normalize=True).iloc[0] > _MOST_ALIKE:
        return None
    templates, digits = _templates(cells.words)
    # Digits before the last number are part of the form only if they are too few to be an id themselves.
    forms = [
        each
        for each in candidate.shared(templates)
        if sum(map(str.isdigit, re.sub(_SLOT, "", each))) < _LONGEST_NUMBER
        and not re.search(r"[a-z]{4}|\d[.,]\{|\} [a-z]", each)
    ][:_MOST_FORMS]
    if len(forms) < 2:
        return None
    is_label = cells.share(cells.counts > 1) > 0.2 and not (candidate.is_person or candidate.names_a_code)
    parts, has_range = [], candidate.shared(templates, times=2)
    for template in forms:
        chosen = templates == template
        is_learned = is_label and template in has_range and are_short(digits[chosen])
        kind = candidate.fact(Kind.number if is_learned else Kind.identifier, chosen)
        parts.append(Part(template, [template], kind))
    return Codes(forms=forms, parts=parts)


def are_short(digits: np.ndarray) -> bool:
    return bool(matches(pa.array(digits, pa.string()), rf"^[1-9]\d{{0,{_LONGEST_NUMBER - 1}}}$").all())


def _templates(words: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    before, digits, after = pc.extract_regex(words, _LAST_NUMBER).flatten()
    lengths = pc.utf8_length(digits)
    length = pc.if_else(pc.greater(lengths, _LONGEST_NUMBER), lengths.cast(pa.string()), "")
    templates = pc.binary_join_element_wise(before, "{", length, "}", after, "")
    return templates.to_numpy(zero_copy_only=False), digits.to_numpy(zero_copy_only=False)
