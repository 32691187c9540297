"""Which columns have a structure, and what their parts are called."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.cells.base import Part, Reading, Structure, among
from tabunite.cells.codes import Codes, find_codes
from tabunite.cells.dates import find_dates
from tabunite.cells.distinct import Candidate, Distinct, is_nested, only
from tabunite.cells.measures import find_measures
from tabunite.cells.nested import find_nested
from tabunite.cells.quantities import find_quantities
from tabunite.cells.remarks import Remarks, find_remarks
from tabunite.cells.spans import find_spans
from tabunite.cells.structures import Structures
from tabunite.cells.ticks import find_separated
from tabunite.columns.base import unused_name
from tabunite.columns.inference import Examined, examine
from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.columns.personal import header_words, holds_personal
from tabunite.errors import TabUniteError
from tabunite.privacy.statistics import Statistics
from tabunite.text.formats import is_missing_word
from tabunite.text.matching import matches

_FINDERS = (
    find_nested,
    find_measures,
    find_dates,
    find_spans,
    find_separated,
    find_quantities,
    find_codes,
    find_remarks,
)
_MOST_LITERALS = 500
_FEW_LABELS = 100
_DEEPEST = 6


@dataclass
class Search:
    """The search of one table. `declared` holds the user's kinds, of columns and of parts."""

    statistics: Statistics
    declared: Mapping[str, str]
    taken: set[str]  # the names of the table's columns, and of the parts so far
    day_first: bool | None = None
    person: list[str] = field(default_factory=list)
    columns: dict[str, dict[str, pd.Series]] = field(
        default_factory=dict
    )  # the parts of each structure found

    def run(self, frame: pd.DataFrame, examined: Mapping[Any, Examined]) -> Structures:
        """`examined` lacks the columns that hold lists or records."""
        found = [each for h, column in frame.items() for each in self._of(h, column, examined.get(h))]
        return Structures({each.name: each for each in found})

    def _of(
        self, header: Any, column: pd.Series, seen: Examined | None, depth: int = 0
    ) -> Iterator[Structure]:
        name = str(header)
        is_text = seen is None or (seen.plain.dtype == object and seen.original.element != "bytes")
        if not is_text or self.declared.get(name, Kind.structured) != Kind.structured or column.isna().all():
            return
        cells = Distinct.of(column if seen is None else seen.plain)
        kind = seen.inference.kind if seen else None
        candidate = Candidate(
            header_words(name), cells, kind, self.statistics, self.day_first, name in self.person
        )
        try:
            found = self._choose(candidate, is_declared=name in self.declared)
        except TabUniteError as error:
            raise TabUniteError(f"column {name!r}: {error}") from error
        if found is None:
            return
        structure, reading = found
        structure = replace(
            structure,
            name=name,
            header=header if isinstance(header, str | int | float) else name,
            original=seen.original if seen else None,
            form_name=self._name(name, structure.form_key),
            parts=[replace(each, name=self._name(name, each.key)) for each in structure.parts],
        )
        columns = self.columns[name] = structure.split(cells, reading)
        parts, inner = [], []
        for part in structure.parts:
            if part.kind is None:
                part, nested = self._look_into(part, columns[part.name], depth + 1)
                inner += nested
            parts.append(part)
        yield replace(structure, parts=parts)
        yield from inner

    def _look_into(self, part: Part, column: pd.Series, depth: int) -> tuple[Part, list[Structure]]:
        if is_nested(column):
            if depth > _DEEPEST:
                raise TabUniteError(f"column {part.name!r} is nested more than {_DEEPEST} deep: flatten it")
            return part, list(self._of(part.name, column, None, depth))
        seen = examine(column.to_frame(part.name))[part.name]
        if inner := list(self._of(part.name, column, seen, depth)):
            return part, inner
        if seen.inference.kind not in FAKE_KINDS:
            # A key such as `name` or `friend_ids` says more alone than after its column's name.
            key = re.sub(r"(?:s?\.\d+)+$", "", part.name).rpartition(".")[2]
            alone = examine(column.to_frame(key))[key].inference.kind
            part = replace(part, kind=alone) if alone in FAKE_KINDS else part
        return part, []

    def _choose(self, candidate: Candidate, is_declared: bool) -> tuple[Structure, Reading] | None:
        cells = candidate.cells
        # A few labels that are all common are learned exactly as they are, but a record may hold an id.
        is_settled = (
            candidate.kind not in (Kind.identifier, Kind.text)
            and len(cells.values) <= _FEW_LABELS
            and len(self.statistics.counts(np.where(cells.codes < 0, np.nan, cells.codes)))
            == len(cells.values)
        )
        only_nested = not cells.is_text or candidate.kind == Kind.personal or (is_settled and not is_declared)
        for find in _FINDERS[:1] if only_nested else _FINDERS:
            if (structure := find(candidate)) is None:
                continue
            reading = structure.read(cells)
            is_read = pd.notna(reading.forms)
            literals = _literals(structure, candidate, is_read) if cells.is_text else []
            if isinstance(structure, Remarks) and is_missing_word(pa.array(literals, pa.string())).all():
                return None
            is_known = is_read | among(cells.values, literals) if literals else is_read
            is_mostly_literal = cells.share(is_read) < 0.1
            if not cells.is_text or (cells.share(is_known) >= structure.least_read and not is_mostly_literal):
                unread = candidate.count(~is_known)
                return replace(structure, literals=literals, unread=unread), reading
        return None

    def _name(self, column: str, key: str) -> str:
        name = unused_name(f"{column}.{key}", self.taken) if key else column
        self.taken.add(name)
        return name


def _literals(structure: Structure, candidate: Candidate, is_read: np.ndarray) -> list[str]:
    """Common cells that no form explains, such as `pending`. A code is never one."""
    cells = candidate.cells
    is_free = ~is_read | isinstance(structure, Remarks)
    is_free &= ~matches(cells.words, r"\d" if isinstance(structure, Codes) else r"\d{5}")
    if holds_personal(pd.Series(cells.glance.to_pylist()[:50])).mean() > 0.1:
        is_free &= ~matches(
            cells.words, r"^\p{Lu}\S*(?:[,;]? \p{Lu}\S*)+$"
        )  # among names, one that no list has
    is_free &= ~among(cells.values, structure.forms)
    return candidate.shared(only(cells.values, is_free))[:_MOST_LITERALS]


def kinds_of_parts(structures: Structures) -> dict[str, str]:
    """Of the parts whose kind is not left to inference."""
    kinds = {part.name: part.kind for each in structures for part in each.parts if part.kind}
    return kinds | {each.form_name: Kind.category for each in structures}
