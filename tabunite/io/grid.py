"""Finding the table in a grid of cells, under any title and among blank rows."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.io.base import StoredTable, Types
from tabunite.io.layout import Layout
from tabunite.io.limits import check_size
from tabunite.text.dates import looks_like_date
from tabunite.text.formats import is_missing_word
from tabunite.text.numbers import looks_like_number

HEAD_ROWS = 200
_TOTAL = r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?"


def _is_value(cells: Sequence[str]) -> np.ndarray:
    text = pa.array([cell.strip() for cell in cells], pa.string())
    return looks_like_number(text) | looks_like_date(text)


def find_header(rows: Sequence[Sequence[str]]) -> int:
    """The index of the header among a file's first rows: the first that is about as full as the table."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    counts = sorted(count for count in filled if count)
    if not counts:
        return 0
    typical = counts[len(counts) // 2]
    first = next(at for at, count in enumerate(filled) if count > typical / 2)
    for at in range(first, min(first + 10, len(rows) - 1)):
        if filled[at] and not any(_is_value(rows[at])) and filled[at] >= typical:
            # A fuller row of words wins over notes such as `Exported by,finance` and over group headings.
            is_data = any(cell in row for cell in rows[at] if cell.strip() for row in rows[at + 1 :])
            return first if is_data or filled[first] >= max(filled) - (not rows[first][0].strip()) else at
    return first


def find_table(
    path: Path, header: list[str], cells: list[pa.Array], layout: Layout, types: Types
) -> StoredTable:
    """The table under `header`, without blank rows, a row of units, a row of totals or blank margins."""
    blank = [pc.equal(pc.utf8_trim_whitespace(each), "").to_numpy(zero_copy_only=False) for each in cells]
    used = [at for at, name in enumerate(header) if name.strip() or not blank[at].all()]
    kept = np.flatnonzero(~np.all(blank, axis=0))
    header, cells = [header[at] for at in used], [cells[at].take(kept) for at in used]
    check_size(len(kept), len(header), path)
    head = [each[1:HEAD_ROWS].to_pylist() for each in cells]
    valued = np.array([bool(any(each)) and _is_value([c for c in each if c]).mean() > 0.8 for each in head])
    if _is_a_row_of_data(header, head, valued):
        cells = [
            pa.concat_arrays([pa.array([first]), rest]) for first, rest in zip(header, cells, strict=True)
        ]
        header, layout = [""] * len(header), replace(layout, has_header=False)
    top = np.array([each[0].as_py() for each in cells], object)[valued]
    has_words = len(top) > 0 and not _is_value(list(top)).any() and not is_missing_word(pa.array(top)).all()
    if has_words and (len(top) > 1 or sum(bool(each[0].as_py()) for each in cells) < len(cells)):
        cells = [each[1:] for each in cells]  # units
    last = next((each[-1].as_py().strip() for each in cells if each[-1].as_py().strip()), "")
    if re.fullmatch(_TOTAL, last) and sum(pc.sum(pc.equal(each, last)).as_py() for each in cells) == 1:
        cells = [each[:-1] for each in cells]
    names = [name.strip() or f"column_{at + 1}" for at, name in enumerate(header)]
    as_written = {name: written for name, written in zip(names, header, strict=True) if name != written}
    return StoredTable(path, pa.table(cells, names), replace(layout, headers=as_written), types)


def _is_a_row_of_data(header: Sequence[str], head: list[list[str]], valued: np.ndarray) -> bool:
    """Whether the file has no header. Taking a real row for one would copy that row to the output."""
    over_values = [
        name.strip() for name, is_valued in zip(header, valued, strict=True) if is_valued and name.strip()
    ]
    if not over_values:
        return len(header) > 1 and all(name in cells for name, cells in zip(header, head, strict=True))
    if (
        not (_is_value(over_values) | is_missing_word(pa.array(over_values))).all()
        or not _is_value(over_values).any()
    ):
        return False
    recurs = any(name in head[at] for at, name in enumerate(header) if not valued[at] and name.strip())
    shapes = {re.sub(r"\d+", "0", name) for name in over_values}
    steps = np.diff([int(name) for name in over_values]) if shapes == {"0"} else None
    are_periods = looks_like_date(pa.array(over_values)).all() and len(over_values) > 1
    count_up = steps is not None and len(set(steps)) == 1 and 0 < abs(steps[0]) <= 10
    return recurs or not (are_periods or count_up)
