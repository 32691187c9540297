"""All of a table's structures: from its columns to their parts and back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import revive, tagged
from tabunite.cells.base import Part, Structure, among
from tabunite.cells.codes import Codes
from tabunite.cells.dates import Dates
from tabunite.cells.distinct import Distinct
from tabunite.cells.measures import Measures
from tabunite.cells.nested import Arrays, Records
from tabunite.cells.quantities import Quantities
from tabunite.cells.remarks import Remarks
from tabunite.cells.spans import Spans
from tabunite.cells.ticks import Ticks
from tabunite.columns.base import Column, Values
from tabunite.columns.labels import LabelColumn

# What a model file calls each sort. A class may be renamed or moved, but its tag stays.
_TAGS: dict[str, type[Any]] = {
    "quantities": Quantities,
    "measures": Measures,
    "dates": Dates,
    "spans": Spans,
    "codes": Codes,
    "remarks": Remarks,
    "ticks": Ticks,
    "records": Records,
    "arrays": Arrays,
}
Columns = Mapping[str, Column]


@dataclass(frozen=True)
class Structures:
    """A part's own structure comes after that of the column which has the part."""

    by_name: dict[str, Structure] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Structure]:
        return iter(self.by_name.values())

    def owner(self, name: str) -> Structure | None:
        """The structure of the user's column that has this part, however deep."""
        outermost = None
        for structure in reversed(self.by_name.values()):
            if name in structure.names:
                outermost, name = structure, structure.name
        return outermost

    def split(
        self, frame: pd.DataFrame, ready: Mapping[str, dict[str, pd.Series]] | None = None
    ) -> pd.DataFrame:
        """With parts in the place of each structured column that the frame has. Some may be `ready`."""
        if not self.by_name:
            return frame
        columns = dict(frame.reset_index(drop=True).items())
        for structure in self:
            for header in [each for each in columns if str(each) == structure.name]:
                parts = (ready or {}).get(structure.name) or structure.split(Distinct.of(columns[header]))
                columns = _replaced(columns, {header: parts})
        return pd.DataFrame(columns)

    def beside(self, frame: pd.DataFrame, parts: pd.DataFrame) -> pd.DataFrame:
        """The frame's own columns, and those that `split` gave for it too."""
        return pd.DataFrame({**parts, **frame.reset_index(drop=True)}) if self.by_name else frame

    def join(self, columns: dict[Any, pd.Series]) -> dict[Any, pd.Series]:
        for structure in reversed(self.by_name.values()):
            joined: dict[Any, Any] = {name: {} for name in structure.names}
            joined[structure.form_name] = {structure.header: structure.join(columns)}
            columns = _replaced(columns, joined)
        return columns

    def conform(self, values: Values, columns: Columns, drawn: Values) -> None:
        """Give each row just the parts that its form has. One that it lacks is taken as it was `drawn`."""
        for part, name, has_part in self._parts(values, columns):
            lacking = np.isnan(values[name]) & (not part.optional)
            values[name] = np.where(has_part, np.where(lacking, drawn[name], values[name]), np.nan)

    def allows(self, values: Values, columns: Columns) -> np.ndarray:
        """Which rows have all that it takes to make their cells."""
        valid = np.ones(len(next(iter(values.values()))), bool)
        for part, name, has_part in self._parts(values, columns):
            can_be_filled = not isinstance(column := columns[name], LabelColumn) or bool(column.labels)
            valid &= ~(has_part & np.isnan(values[name]) & can_be_filled & (not part.optional))
        for structure in self:
            valid &= structure.allows(_forms(structure, values, columns), values)
        return valid

    def padded(self, values: Values, columns: Columns, seed: int) -> Values:
        """For training: a part that a cell lacks comes from another row, so the form alone decides."""
        padded = dict(values)
        for part, name, has_part in self._parts(values, columns):
            is_own = has_part & (part.optional | ~np.isnan(values[name]))
            if is_own.any():
                # Each row gives equally often. The parts of one form get the same donor, and stay in step.
                donors = np.random.default_rng(seed).permutation(np.flatnonzero(is_own))
                padded[name] = values[name].copy()
                padded[name][~is_own] = values[name][np.resize(donors, np.count_nonzero(~is_own))]
        return padded

    def _parts(self, values: Values, columns: Columns) -> Iterator[tuple[Part, str, np.ndarray]]:
        """Each part, the column that says whether it is empty, and the rows whose form has it."""
        for structure in self:
            labels, codes = _labels(structure, values, columns)
            for part in structure.parts:
                inner = self.by_name.get(part.name, structure)
                name = part.name if inner is structure else inner.form_name
                yield part, name, among(labels, part.forms)[codes]

    def to_state(self) -> list[dict[str, Any]]:
        return tagged(self, _TAGS)

    @classmethod
    def from_state(cls, state: list[dict[str, Any]]) -> Self:
        return cls({each["name"]: revive(_TAGS[each["tag"]], each) for each in state})


def _replaced(columns: dict[Any, pd.Series], by: dict[Any, dict[Any, pd.Series]]) -> dict[Any, pd.Series]:
    return {
        name: each for old, column in columns.items() for name, each in by.get(old, {old: column}).items()
    }


def _labels(structure: Structure, values: Values, columns: Columns) -> tuple[np.ndarray, np.ndarray]:
    column = columns[structure.form_name]
    assert isinstance(column, LabelColumn)
    codes = np.fmin(values[column.name], len(column.labels)).astype(int)
    return np.array([*column.labels, None], object), codes


def _forms(structure: Structure, values: Values, columns: Columns) -> np.ndarray:
    labels, codes = _labels(structure, values, columns)
    return labels[codes]
