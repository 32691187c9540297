"""Finding the table in a grid of cells, under any title and among blank rows, and typing its columns."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout
from tabunite.io.limits import check_size
from tabunite.text.dates import AmbiguousDatesError, looks_like_date
from tabunite.text.formats import TextFormat, is_missing_word, parse_column, parse_labels, spell_column
from tabunite.text.numbers import looks_like_number

HEAD_ROWS = 200
_TOTAL = r"(?i)(?:grand )?(?:totals?|sum|summe|gesamt):?"


@dataclass(frozen=True)
class Grid:
    """A file's table with every cell still text."""

    path: Path
    columns: dict[str, pa.Array]
    layout: Layout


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


def make_grid(path: Path, header: Sequence[str], cells: Sequence[pa.Array], layout: Layout) -> Grid:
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
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise TabUniteError(f"{path} has {count} columns called {name!r}: give each its own name")
    as_written = {name: written for name, written in zip(names, header, strict=True) if name != written}
    return Grid(path, dict(zip(names, cells, strict=True)), replace(layout, headers=as_written))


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


def type_columns(grid: Grid, day_first: bool | None = None, as_text: Collection[str] = ()) -> pd.DataFrame:
    """Parse every column. What one column shows about decimal marks or date order settles the others."""
    head = pa.concat_arrays([cells[:HEAD_ROWS] for cells in grid.columns.values()])
    comma, point = (
        pc.sum(
            pc.match_substring_regex(
                head, rf"^\W*(?:[\d{other} ]*\d[{mark}](?:\d{{1,2}}|\d{{4,}})|0[{mark}]\d+)\W*$"
            )
        ).as_py()
        for mark, other in (",.", ".,")
    )
    mark = "," if comma > point or (comma == point and grid.layout.separator == ";") else "."
    parsed: dict[str, tuple[pd.Series, TextFormat]] = {}
    ambiguous = {}
    for name, cells in grid.columns.items():
        try:
            parsed[name] = (
                parse_labels(cells) if name in as_text else parse_column(cells, name, mark, day_first)
            )
        except AmbiguousDatesError as error:
            ambiguous[name] = error
    settled = Layout(text_formats={name: text_format for name, (_, text_format) in parsed.items()}).day_first
    for name, doubt in ambiguous.items():
        if settled is None:
            raise TabUniteError(
                f"{grid.path}, column {name!r}: {doubt}; say which with --day-first or --month-first"
            )
        parsed[name] = parse_column(grid.columns[name], name, mark, settled)
    frame = pd.DataFrame({name: parsed[name][0] for name in grid.columns})
    return replace(grid.layout, text_formats={name: parsed[name][1] for name in grid.columns}).attach(frame)


def refill(
    grid: Grid, before: pd.DataFrame, after: pd.DataFrame, usual: Layout, as_written: bool
) -> pd.DataFrame:
    """`after`, with the file's own text in every cell that typing it would alter.

    That is any stray word among numbers, and with `as_written` every cell that was not empty `before`.
    A column that was all empty shows no spelling of its own, and takes the `usual` one.
    """
    layout, columns = Layout.of(before), {}
    for name, cells in grid.columns.items():
        was_empty = before[name].isna().to_numpy() & is_missing_word(cells)
        written = pd.Series(cells.to_numpy(zero_copy_only=False))
        if as_written:
            text_format = (
                usual.text_formats.get(name, TextFormat()) if was_empty.all() else layout.text_formats[name]
            )
            spelled = spell_column(after[name], text_format).to_numpy(zero_copy_only=False)
            columns[name] = written.mask(was_empty & after[name].notna().to_numpy(), pd.Series(spelled))
        elif (strays := before[name].isna() & ~was_empty).any():
            columns[name] = after[name].astype(object).mask(strays, written)
        else:
            columns[name] = after[name]
    return layout.attach(pd.DataFrame(columns))
