"""What a typed file says about a column besides its cells: its type, its label and its value labels."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from typing import Self

import numpy as np
import pandas as pd

Code = float | str


@dataclass(frozen=True)
class Variable:
    arrow_type: str = ""  # serialised
    is_json: bool = False  # its text is JSON: lists, records, or numbers among words
    program: str = ""  # Stata, SPSS or SAS, to which `display_format` belongs
    display_format: str = ""
    label: str = ""
    measure: str = ""  # SPSS's nominal, ordinal or scale
    value_labels: dict[str, Code] = field(default_factory=dict)
    is_labelled: bool = False  # the table holds the labels in place of their codes

    def only(self, values: Collection[object]) -> Self:
        """With the value labels of these values alone, which are labels or codes as in the table."""
        kept = {
            label: code
            for label, code in self.value_labels.items()
            if (label if self.is_labelled else code) in values
        }
        return replace(self, value_labels=kept, is_labelled=self.is_labelled and bool(kept))

    def with_labels_of(self, other: "Variable") -> Self:
        """Its own value labels, and those of `other` that they leave room for."""
        taken = set(self.value_labels.values())
        more = {label: code for label, code in other.value_labels.items() if code not in taken}
        is_labelled = self.is_labelled or (other.is_labelled and bool(self.program))
        return replace(self, value_labels=more | self.value_labels, is_labelled=is_labelled)

    def labels_most_of(self, codes: pd.Series) -> bool:
        """True of a question's answers, and false of an age for which only 99 has a label."""
        return bool(codes.dropna().drop_duplicates().isin(list(self.value_labels.values())).mean() > 0.5)

    def to_labels(self, codes: pd.Series) -> pd.Series:
        """A categorical in the order of the codes. A code without a label stands for itself."""
        positions, found = pd.factorize(codes, sort=True)
        label_of = {code: label for label, code in self.value_labels.items()}
        names = _told_apart({code: label_of.get(code, _spelled(code)) for code in found})
        labels = pd.Index(list(names), dtype=object)
        return pd.Series(pd.Categorical.from_codes(positions, labels, self.measure == "ordinal"), codes.index)

    def to_codes(self, labels: pd.Series, only_whole: bool) -> tuple[pd.Series, dict[str, Code]]:
        """The codes, and their labels. A label without a code that the format takes gets a new one."""
        positions, found = pd.factorize(labels)
        known = dict(self.value_labels)
        is_text = any(isinstance(code, str) for code in known.values())
        if only_whole and (is_text or any(float(code) % 1 for code in known.values())):
            known, is_text = {label: float(at + 1) for at, label in enumerate(known)}, False
        codes = dict(known)
        for label in (each for each in map(str, found) if each not in known):
            own = label if is_text else float(label) if label.removeprefix("-").isdecimal() else None
            if own is not None and own not in known.values():
                codes[label] = own
        taken = set(codes.values())
        numbers = count(max((int(code) for code in taken if not isinstance(code, str)), default=0) + 1)
        fresh = (code for each in numbers if (code := str(each) if is_text else float(each)) not in taken)
        for label in (each for each in map(str, found) if each not in codes):
            known[label] = codes[label] = next(fresh)
        cells = np.array([*(codes[str(each)] for each in found), None], object if is_text else float)
        return pd.Series(cells[positions]), known


def value_labels(label_of: Mapping[Code, str]) -> dict[str, Code]:
    """A file's labels by code, turned round."""
    return _told_apart(
        {code if isinstance(code, str) else float(code): label for code, label in label_of.items() if label}
    )


def _told_apart(label_of: Mapping[Code, str]) -> dict[str, Code]:
    uses = Counter(label_of.values())
    return {
        label if uses[label] == 1 else f"{label} ({_spelled(code)})": code for code, label in label_of.items()
    }


def _spelled(code: Code) -> str:
    return code if isinstance(code, str) else str(code).removesuffix(".0")
