"""Free text in which some cells are common. Those are labels, and the others are replaced."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.cells.base import Part, Reading, Structure
from tabunite.cells.distinct import Candidate, Distinct
from tabunite.columns.kinds import Kind
from tabunite.columns.placeholders import placeholders
from tabunite.text.matching import matches

_OTHER = "(other text)"
_PROSE = r"\w{3}[.!?]$|(?:\b\p{Ll}+ ){2}"  # a sentence's end, or a run of words without a capital
_LEAST_PROSE = 0.25


@dataclass(frozen=True, kw_only=True)
class Remarks(Structure):
    form_key: str = ""
    is_prose: bool = True  # if not, as with places or titles, filler would stand out beside the common cells

    def read(self, cells: Distinct) -> Reading:
        return Reading(np.full(len(cells.values), _OTHER, object), [pd.Series(cells.values)])

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        if self.is_prose:
            return parts[0].to_numpy(object)
        return np.full(len(forms), self.placeholder, object)

    @property
    def placeholder(self) -> str:
        return next(each for each in placeholders([], "O", "object") if each not in self.literals)

    def describe(self) -> str:
        return f"{len(self.literals):,} common text(s) among others"


def find_remarks(candidate: Candidate) -> Remarks | None:
    if candidate.kind != Kind.text:
        return None
    prose = matches(candidate.cells.words, _PROSE)
    is_prose = bool(candidate.fact(candidate.cells.share(prose) >= _LEAST_PROSE, prose))
    return Remarks(forms=[_OTHER], parts=[Part("other", [_OTHER], Kind.text)], is_prose=is_prose)
