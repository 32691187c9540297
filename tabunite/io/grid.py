"""A text file or a sheet as it is: rows of cells, of which some make a table."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.io.layout import Layout
from tabunite.io.likeness import Likeness, Verdict

HEAD_ROWS = 200
FAR = 20  # blank rows or columns
MOST_STRAY_CELLS = 2  # in a column
_MOST_SAMPLED_CELLS = 20_000


@dataclass(frozen=True)
class Merge:
    lines: range
    columns: range


@dataclass(frozen=True)
class Grid:
    path: Path
    layout: Layout
    types: Literal["none", "per cell"]
    columns: list[pa.Array]  # of text, all of one length
    lines: np.ndarray  # on which each row starts, from 1
    widths: np.ndarray | None = None  # in a text file, how many cells each row was written with
    merges: list[Merge] = field(default_factory=list)
    number_formats: dict[int, str] = field(default_factory=dict)  # by column
    uncomputed: list[tuple[int, int]] = field(default_factory=list)  # lines and columns of bare formulas
    next_lines: np.ndarray | None = None  # the line after each row, where a cell may hold line breaks


class Rows:
    """A grid's rows that are not blank, and what they look like."""

    def __init__(self, grid: Grid) -> None:
        trimmed = (pc.utf8_trim_whitespace(column) for column in grid.columns)
        filled = np.array([pc.not_equal(each, "").to_numpy(zero_copy_only=False) for each in trimmed])
        kept = np.flatnonzero(filled.any(axis=0))
        is_whole = len(kept) == len(grid.lines)
        self.grid, self.lines = grid, grid.lines[kept]
        self.columns = grid.columns if is_whole else [column.take(kept) for column in grid.columns]
        self.filled = (filled if is_whole else filled[:, kept]).T
        self.counts = self.filled.sum(axis=1)
        self.widths = None if grid.widths is None else grid.widths[kept]
        after = self.lines + 1 if grid.next_lines is None else grid.next_lines[kept]
        self.gaps = np.append(0, self.lines[1:] - after[:-1])  # the blank lines above each row
        self._written: dict[int, list[str]] = {}

    def __len__(self) -> int:
        return len(self.lines)

    def written(self, at: int) -> list[str]:
        if at not in self._written:
            self._written[at] = [column[at].as_py() for column in self.columns]
        return self._written[at]

    def __getitem__(self, at: int) -> list[str]:
        return [cell.strip() for cell in self.written(at)]

    def first_cell(self, at: int) -> tuple[int, str]:
        column = int(self.filled[at].argmax())
        return column, self[at][column]

    def judge(self, at: int) -> Verdict:
        return self.likeness.judge(self[at], at)

    @cached_property
    def width(self) -> int:
        return int(self.likeness.used.sum())

    @cached_property
    def likeness(self) -> Likeness:
        counts = np.sort(self.counts[: 5 * HEAD_ROWS])
        usual = counts[np.searchsorted(counts.cumsum(), counts.sum() / 2)]  # of the row that a cell is in
        full = np.flatnonzero(self.counts > usual / 2)
        body = full[min(len(full) // 2, 40) :]
        most = max(20, min(400, _MOST_SAMPLED_CELLS // len(self.columns)))
        body = body[np.linspace(0, len(body) - 1, min(most, len(body))).astype(int)]
        ends = np.r_[: most // 2, len(self) - most // 10 : len(self)]
        places = np.union1d(body, ends.clip(0, len(self) - 1))
        cells = [pc.utf8_trim_whitespace(each.take(places)).to_pylist() for each in self.columns]
        strays = MOST_STRAY_CELLS if self.widths is None else 0
        return Likeness(np.array(cells, object).T, places, np.isin(places, body), strays)
