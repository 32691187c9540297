"""Two dates or two times of day in one cell: `09:00-17:30`, `2024-01-05 to 2024-02-01`."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.cells.base import Part, Reading, Structure, among, listing
from tabunite.cells.distinct import Candidate, Distinct, only
from tabunite.cells.slots import SLOT, fill
from tabunite.text.dates import looks_like_date

_MARKS = (" to ", " until ", " bis ", " - ", r" ?[\x{2013}\x{2014}~] ?", r"\.\.", " ?/ ?", "-", ", ?")


@dataclass(frozen=True, kw_only=True)
class Spans(Structure):
    mark: str  # the pattern of what stands between the two

    def read(self, cells: Distinct) -> Reading:
        templates, ends = _ends(cells.words, self.mark)
        is_known = among(templates, self.forms)
        return Reading(only(templates, is_known), [pd.Series(only(each, is_known)) for each in ends])

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        cells = np.full(len(forms), None)
        for template in set(forms):
            chosen = forms == template
            cells[chosen] = fill(template, [pa.array(each[chosen], pa.string()) for each in parts])
        return cells

    def describe(self) -> str:
        return f"two moments in {listing(self.forms)}"


def find_spans(candidate: Candidate) -> Spans | None:
    for mark in _MARKS:
        if pd.notna(_ends(candidate.cells.glance, mark)[0]).mean() > 0.5:
            forms = candidate.shared(_ends(candidate.cells.words, mark)[0])
            parts = [Part("start", forms), Part("end", forms)]
            return Spans(forms=forms, parts=parts, mark=mark) if forms else None
    return None


def _ends(words: pa.Array, mark: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """Each text's template, if both its ends are moments, and the ends."""
    pattern = rf"^(?P<opening>[(\[]?)(?P<start>.+?)(?P<mark>{mark})(?P<end>.+?)(?P<closing>[)\]]?)$"
    opening, start, between, end, closing = (
        x.fill_null("") for x in pc.extract_regex(words, pattern).flatten()
    )
    templates = pc.binary_join_element_wise(opening, between, closing, SLOT).to_numpy(zero_copy_only=False)
    are_moments = looks_like_date(start) & looks_like_date(end)
    return only(templates, are_moments), [each.to_numpy(zero_copy_only=False) for each in (start, end)]
