"""What every sort of structure has: forms, and the parts that each form is filled with."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from tabunite.cells.distinct import Distinct, only
from tabunite.columns.base import Values
from tabunite.columns.dtypes import OriginalDtype

LEAST_READ = 0.8  # the share of a column's filled cells that a structure must explain


@dataclass(frozen=True)
class Part:
    key: str  # what follows the column's name in the part's; empty if it takes the column's own name
    forms: list[str]  # those that have this part
    kind: str | None = None  # None: inferred, and searched for a structure of its own
    optional: bool = False  # it may be empty in a cell that has it
    name: str = ""  # of its column


@dataclass(frozen=True)
class Reading:
    """Of each distinct cell: its form, or None if it has no known one, and its parts."""

    forms: np.ndarray
    parts: list[pd.Series]


@dataclass(frozen=True, kw_only=True)
class Structure(ABC):
    """How one column's cells are built. A column of labels holds each cell's form, or is empty with it."""

    least_read: ClassVar[float] = LEAST_READ

    forms: list[str]
    parts: list[Part]
    literals: list[str] = field(default_factory=list)  # whole cells that many share: forms without parts
    form_key: str = "form"
    trimmed: int = 0  # cells that lose a rare key or option, or their last items
    # The rest is filled in once the structure is chosen.
    name: str = ""
    header: Any = None
    form_name: str = ""
    original: OriginalDtype | None = None
    unread: int = 0  # cells of no known form

    @abstractmethod
    def read(self, cells: Distinct) -> Reading: ...

    @abstractmethod
    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        """The cells of these forms and parts. Each has all the parts that its form needs."""

    @abstractmethod
    def describe(self) -> str: ...

    def allows(self, forms: np.ndarray, values: Values) -> np.ndarray:
        """Which rows' parts make a cell together."""
        return np.ones(len(forms), bool)

    def kinships(self, cells: Distinct) -> list[np.ndarray]:
        """Ways to group the distinct cells, the closest first. A rare form is counted to one of its kin."""
        return []

    @property
    def names(self) -> list[str]:
        return [self.form_name, *(part.name for part in self.parts)]

    def forms_of(self, cells: Distinct, reading: Reading | None = None) -> Reading:
        """As `read`, with the literal cells too."""
        reading = reading or self.read(cells)
        if not self.literals:
            return reading
        is_literal = among(cells.values, self.literals)
        parts = [part.mask(is_literal) for part in reading.parts]
        return Reading(np.where(is_literal, cells.values, reading.forms), parts)

    def split(self, cells: Distinct, reading: Reading | None = None) -> dict[str, pd.Series]:
        """The column of forms and the parts. A `reading` saves the work of `read`."""
        reading = self.forms_of(cells, reading)
        forms, filled = np.append(reading.forms, np.array(None))[cells.codes], cells.codes >= 0
        # A cell of a rare form has no parts, and borrows a neighbour's form, which keeps the forms' shares.
        is_known = pd.notna(forms)
        is_unread = filled & ~is_known
        for kin in self.kinships(cells) if is_unread.any() else ():
            groups = pd.factorize(kin)[0][cells.codes]
            for group in np.intersect1d(groups[is_unread], groups[is_known]):
                needy = is_unread & (groups == group)
                forms[needy] = forms[neighbours(needy, is_known & (groups == group))]
                is_unread &= ~needy
        forms[is_unread] = forms[neighbours(is_unread, is_known)] if is_known.any() else self.forms[0]
        parts = [
            pd.Series(each.array.take(cells.codes, allow_fill=True), dtype=each.dtype)
            for each in reading.parts
        ]
        return dict(zip(self.names, [pd.Series(forms, dtype=object), *parts], strict=True))

    def join(self, columns: Mapping[Any, pd.Series]) -> pd.Series:
        """A cell that lacks a part is empty."""
        forms, parts = columns[self.form_name].to_numpy(object), [columns[each.name] for each in self.parts]
        cells, whole = only(forms, among(forms, self.literals)), among(forms, self.forms)
        for part, values in zip(self.parts, parts, strict=True):
            whole &= part.optional | values.notna().to_numpy() | ~among(forms, part.forms)
        if whole.any():
            cells[whole] = self.write(forms[whole], [each[whole].reset_index(drop=True) for each in parts])
        joined = pd.Series(cells, dtype=object)
        if self.original is None:
            return joined
        joined = self.original.restore(joined)
        return joined.astype("category") if self.original.categorical else joined


def neighbours(needy: np.ndarray, able: np.ndarray) -> np.ndarray:
    """For each needy row, the last able row before it, going round at the top."""
    rows = np.flatnonzero(able)
    return rows[np.searchsorted(rows, np.flatnonzero(needy)) - 1]


def among(texts: np.ndarray, chosen: Sequence[str]) -> np.ndarray:
    return pd.Series(texts, dtype=object).isin(chosen).to_numpy()


def listing(texts: Sequence[str], most: int = 4) -> str:
    more = f" and {len(texts) - most} more" if len(texts) > most else ""
    return ", ".join(map(repr, texts[:most])) + more
