"""What inference needs to know of each table and column, worked out once."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns import subjects
from tabunite.columns.arrow_types import plain_cells, plain_type
from tabunite.columns.dtypes import unwrap
from tabunite.counting import count_codes
from tabunite.errors import TabUniteError
from tabunite.schema.keys import names
from tabunite.schema.keys.matching import factorized

_GLANCE = 300  # cells
_LONGEST_KEY = 80  # characters


@dataclass(eq=False)
class ColumnProfile:
    name: str
    words: names.Words
    cells: pd.Series

    def __post_init__(self) -> None:
        # pandas cannot select among Arrow's packed forms, such as runs and views.
        sort = getattr(self.cells.dtype, "pyarrow_dtype", None)
        if sort is not None and plain_type(sort) != sort:
            cells = plain_cells(pa.chunked_array(pa.array(self.cells)), self.name)
            self.cells = pd.Series(pd.arrays.ArrowExtensionArray(cells), self.cells.index)

    @cached_property
    def sort(self) -> str:
        """`whole`, `text` or `moment`. Empty for what is never a key, such as fractions and blobs."""
        filled = self.cells.dropna()
        try:
            plain, original = unwrap(filled.iloc[:: max(1, len(filled) // _GLANCE)])
        except TabUniteError:
            return ""
        plain, kind = plain.dropna(), plain.dtype.kind
        if plain.empty or kind == "b":
            return ""
        if kind == "O":
            is_short = plain.str.len().max() <= (16 if original.element == "bytes" else _LONGEST_KEY)
            return "text" if is_short else ""
        return "moment" if kind in "Mm" else "whole" if kind in "iu" or (plain % 1 == 0).all() else ""

    @cached_property
    def coded(self) -> tuple[np.ndarray, pd.Index]:
        return factorized(self.cells)

    @property
    def codes(self) -> np.ndarray:
        return self.coded[0]

    @property
    def values(self) -> pd.Index:
        return self.coded[1]

    @cached_property
    def counts(self) -> np.ndarray:
        """How many rows hold each of the values."""
        return count_codes(self.codes, len(self.values))

    @cached_property
    def filled(self) -> int:
        return int(self.counts.sum())

    @property
    def is_unique(self) -> bool:
        return bool(self.sort) and self.filled == len(self.values)

    @property
    def is_full(self) -> bool:
        return self.filled == len(self.cells)

    @cached_property
    def is_id_like(self) -> bool:
        return names.is_id_like(self.words)

    @property
    def is_measure(self) -> bool:
        return self.says(f"{subjects.QUANTITY}|{subjects.MOMENT}") and not self.is_id_like

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, " ".join(self.words)))


@dataclass(eq=False)
class TableProfile:
    name: str
    nouns: names.Words
    frame: pd.DataFrame
    columns: dict[str, ColumnProfile]

    @property
    def rows(self) -> int:
        return len(self.frame)

    def is_named_by(self, column: ColumnProfile) -> bool:
        """Whether the column is called `id`, or after this table."""
        nouns = names.nouns(column.words)
        return names.are_same(nouns, self.nouns) if nouns else column.is_id_like


def profile_tables(frames: Mapping[str, pd.DataFrame]) -> dict[str, TableProfile]:
    tables, nouns = {}, names.table_nouns(frames)
    for name, frame in frames.items():
        words = names.column_words(map(str, frame.columns))
        columns = {
            str(each): ColumnProfile(str(each), words[str(each)], cells) for each, cells in frame.items()
        }
        tables[name] = TableProfile(name, nouns[name], frame, columns)
    return tables
