"""How a list or a record stands in a cell: as itself, as JSON, as Python prints it, or between separators."""

import ast
import json
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow.compute as pc

from tabunite.cells.distinct import Candidate, Distinct
from tabunite.text.matching import matches


@dataclass(frozen=True)
class Notation:
    language: str = ""  # json, python or separated; empty if the cell is the list or record itself
    separator: str = ", "
    colon: str = ": "
    is_ascii: bool = True
    opening: str = ""
    closing: str = ""

    def load(self, cells: Distinct) -> list[Any]:
        """A list or a dict for each distinct cell, and something else for one that is neither."""
        if self not in cells.loaded:
            values = map(self._load, cells.words.to_pylist()) if cells.is_text else map(_listed, cells.values)
            cells.loaded[self] = list(values)
        return cells.loaded[self]

    def _load(self, text: str) -> Any:
        if self.language == "separated":
            inner = text.removeprefix(self.opening).removesuffix(self.closing)
            items = inner.split(self.separator.strip(" ") or None)
            return [item for item in map(str.strip, items) if item]
        try:
            return _listed(ast.literal_eval(text)) if self.language == "python" else json.loads(text)
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            return None

    def dump(self, values: list[Any]) -> list[Any]:
        if self.language == "json":
            separators = (self.separator, self.colon)
            encoder = json.JSONEncoder(separators=separators, ensure_ascii=self.is_ascii, default=str)
            return list(map(encoder.encode, values))
        if self.language == "separated":
            return [self.opening + self.separator.join(each) + self.closing for each in values]
        return list(map(repr, values)) if self.language == "python" else values


def _listed(value: Any) -> Any:
    if isinstance(value, set):
        return sorted(value, key=str)
    return list(value) if isinstance(value, tuple) else value


def find_nesting(candidate: Candidate) -> Notation | None:
    """The notation of a column of lists or records, other than by separators."""
    cells = candidate.cells
    if not cells.is_text:
        return Notation()
    if matches(cells.glance, r"(?s)^(?:\{.*\}|\[.*\])$").mean() < 0.5:
        return None
    unquoted = pc.replace_substring_regex(cells.glance, r'"(?:[^"\\]|\\.)*"', "")
    as_json = Notation(
        "json",
        ", " if matches(unquoted, r",\s").any() else ",",
        ": " if matches(unquoted, r":\s").any() else ":",
        not matches(cells.words, r"[^\x00-\x7f]").any(),
    )
    for notation in (as_json, Notation("python")):
        if np.mean([notation._load(each) is not None for each in cells.glance.to_pylist()]) > 0.5:
            return candidate.fact(notation, cells.counts > 0)
    return None
