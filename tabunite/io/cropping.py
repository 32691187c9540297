"""Cutting the table out of a grid, and saying what was left out."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.errors import TabUniteError
from tabunite.io.asides import find_asides
from tabunite.io.base import StoredTable
from tabunite.io.grid import HEAD_ROWS, MOST_STRAY_CELLS, Grid, Rows
from tabunite.io.headers import Header, find_header, names_in
from tabunite.io.layout import in_runs, left_out
from tabunite.io.likeness import DECISIVE
from tabunite.io.limits import NothingInFileError, check_cell_length, check_size
from tabunite.io.wording import are_date_serials

_MOST_CHECKED = 20


def crop(
    grid: Grid,
    lines: range | None,
    known: Collection[str],
    dropped: Collection[str],
    may_be_empty: bool = False,
) -> StoredTable:
    """`lines` are those of the header, if they were given, and `known` the names that it should have."""
    check_cell_length(max(pc.max(pc.binary_length(x)).as_py() or 0 for x in grid.columns), grid.path)
    rows = Rows(grid)
    if not len(rows):
        raise NothingInFileError(f"{grid.path} is empty")
    header = find_header(rows, lines, known)
    if may_be_empty and header.rows and header.body == len(rows):
        named = [name.strip() for name in names_in(rows, header.rows) if name.strip()]
        no_cells = pa.table([pa.array([], pa.string())] * len(named), named)
        return StoredTable(grid.path, no_cells, grid.layout.harmless(), grid.types)
    data, asides = find_asides(rows, header)
    check_size(int(data.sum()), 1, grid.path)
    written = names_in(rows, header.rows) if header.rows else [""] * len(grid.columns)
    notes = _describe(rows, header, data, asides) + _check_widths(rows, header, data)
    counts = rows.filled[data].sum(axis=0)
    used = []
    for at, name in enumerate(written):
        if name.strip() or (counts[at] and not _is_stray(rows, at, counts, data)):
            used.append(at)
        elif counts[at]:
            notes.append(left_out(rows.lines[data & rows.filled[:, at]], "stray cell(s) beside the table"))
    names = {at: written[at].strip() or f"column_{count + 1}" for count, at in enumerate(used)}
    _check_formulas(rows, data, {at: name for at, name in names.items() if name not in dropped})
    cells = pa.table([_cells_of(rows, at, data) for at in used], list(names.values()))
    layout = replace(
        grid.layout,
        has_header=bool(header.rows),
        headers={name: written[at] for at, name in names.items() if name != written[at]},
        cell_formats={names[at]: each for at, each in grid.number_formats.items() if at in names},
        notes=(*grid.layout.notes, *notes, *_serials(cells[:HEAD_ROWS])),
    )
    return StoredTable(grid.path, cells, layout.harmless(), grid.types)


def _cells_of(rows: Rows, column: int, data: np.ndarray) -> pa.Array:
    """A cell that is merged over several rows holds for each of them."""
    places = np.arange(len(rows))
    for merge in rows.grid.merges:
        if merge.columns.start == column and len(merge.lines) > 1:
            first, last = np.searchsorted(rows.lines, [merge.lines.start, merge.lines.stop])
            if first < last and data[first]:
                places[first:last] = first
    return rows.columns[column].take(places[data])


def _is_stray(rows: Rows, at: int, counts: np.ndarray, data: np.ndarray) -> bool:
    """Whether a column without a name holds just a jotting, beside the table."""
    is_slight = counts[at] <= min(MOST_STRAY_CELLS, data.sum() / 2)
    return rows.widths is None and is_slight and counts[at:].max() <= MOST_STRAY_CELLS


def _describe(rows: Rows, header: Header, data: np.ndarray, asides: dict[str, np.ndarray]) -> list[str]:
    top = header.rows.start if header.rows else header.body
    around = {
        "titles above the table": np.arange(top),
        "notes under the header": np.arange(header.rows.stop if header.rows else top, header.body),
    }
    notes = [
        left_out(rows.lines[at], f"row(s) of {what}") for what, at in (around | asides).items() if len(at)
    ]
    first, last = np.flatnonzero(data)[[0, -1]]
    if len(gaps := np.flatnonzero(rows.gaps[first + 1 : last + 1]) + first + 1):
        blank = np.concatenate([np.arange(rows.lines[at] - rows.gaps[at], rows.lines[at]) for at in gaps])
        notes.append(left_out(blank, "blank row(s)"))
    if len(header.rows) > 1:
        notes.append(f"the names on line {in_runs(rows.lines[header.rows])} are joined into one header")
    if not header.rows:
        line = rows.lines[first]
        notes.append(
            f"there is no header, so the columns are numbered; if line {line} is one, say --header {line}"
        )
    return notes


def _serials(head: pa.Table) -> Iterator[str]:
    """In text they stay numbers, so that the output is spelled like the input."""
    for at, (name, cells) in enumerate(zip(head.column_names, head.columns, strict=True)):
        filled = [cell for cell in cells.to_pylist() if cell] if are_date_serials([name], ()) else []
        are_numbers = filled and all(re.fullmatch(r"\d{5}(?:[.,]\d+)?", cell) for cell in filled)
        if are_numbers and are_date_serials([name], (int(cell[:5]) for cell in filled)):
            yield f"column {at + 1} seems to hold a spreadsheet's date serials, which are learned as numbers"


def _check_widths(rows: Rows, header: Header, data: np.ndarray) -> list[str]:
    """Rows may leave off empty cells at their end. A cell too many, or one lost, shifts the others."""
    if rows.widths is None:
        return []
    places, widths = np.flatnonzero(data), rows.widths[data]
    width = int(rows.widths[header.rows].max() if header.rows else np.percentile(widths, 98, method="higher"))
    long = places[widths > width]
    if len(long) > len(places) / 10 and not any(_is_shifted(rows, at) for at in long[:_MOST_CHECKED]):
        long = places[rows.filled[data, width:].any(axis=1)]  # the others just end in a separator
    named = np.flatnonzero(rows.filled[header.rows if header.rows else data, :width].any(axis=0))[-1] + 1
    short = places[widths < named]
    # One short row among full ones is more likely cut off than sparing.
    is_usual = len(short) > 1 or (~rows.filled[data, named - 1]).sum() > 1
    odd = [at for at in short[:_MOST_CHECKED] if not is_usual or _is_shifted(rows, at)]
    if faulty := [*long[:1], *odd]:
        at, against = min(faulty), "the header has" if header.rows else "the others have"
        raise TabUniteError(
            f"{rows.grid.path} has ragged rows: line {rows.lines[at]} has {rows.widths[at]} cell(s), and "
            f"{against} {width}: mend that line, or name the header's line with --header"
        )
    if not len(short):
        return []
    return [
        f"{len(short):,} row(s) end early, and their last cells are empty: line {in_runs(rows.lines[short])}"
    ]


def _is_shifted(rows: Rows, at: int) -> bool:
    return bool((rows.judge(at).scores[rows.likeness.valued] <= -DECISIVE).any())


def _check_formulas(rows: Rows, data: np.ndarray, names: dict[int, str]) -> None:
    lines = set(rows.lines[data].tolist()) if rows.grid.uncomputed else set()
    if bare := [(line, at) for line, at in rows.grid.uncomputed if line in lines and at in names]:
        raise TabUniteError(
            f"{rows.grid.path} holds {len(bare):,} formula(s) that were never computed, the first on line "
            f"{bare[0][0]} of column {names[bare[0][1]]!r}: "
            "open it in a spreadsheet and save it, or --drop that column"
        )
