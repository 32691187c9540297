"""Free text in which some cells are common. Those are labels, and the others become filler."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.cells.base import Part, Reading, Structure
from tabunite.cells.distinct import Candidate, Distinct
from tabunite.columns.kinds import Kind

_OTHER = "(other text)"


@dataclass(frozen=True, kw_only=True)
class Remarks(Structure):
    form_key: str = ""

    def read(self, cells: Distinct) -> Reading:
        return Reading(np.full(len(cells.values), _OTHER, object), [pd.Series(cells.values)])

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        return parts[0].to_numpy(object)

    def describe(self) -> str:
        return f"{len(self.literals):,} common text(s) among others"


def find_remarks(candidate: Candidate) -> Remarks | None:
    if candidate.kind != Kind.text:
        return None
    return Remarks(forms=[_OTHER], parts=[Part("other", [_OTHER], Kind.text)])
