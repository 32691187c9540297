"""Finding a table's header: under titles, over notes, on several rows, or nowhere."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.personal import holds_personal
from tabunite.errors import TabUniteError
from tabunite.io.grid import HEAD_ROWS, Rows
from tabunite.io.likeness import DECISIVE, LIKELY, STRONG
from tabunite.io.wording import (
    ANSWER,
    OF_SOMEBODY,
    TITLE,
    UNIT_ROW,
    field_share,
    is_shaped_like_a_name,
    may_name_somebody,
)
from tabunite.text.numbers import looks_like_number

_MOST_HEADER_ROWS = 4
_MOST_NOTES = 40
_FEWEST_TO_JUDGE = 10  # and no model is fitted to fewer


@dataclass(frozen=True)
class Header:
    rows: range  # empty if the table has no header
    body: int  # the first row of data


def find_header(rows: Rows, lines: range | None, known: Collection[str] = ()) -> Header:
    """Where the `known` names of the table's columns are; or else on these `lines`; or else by its look."""
    head = range(min(len(rows), HEAD_ROWS))
    for at in head[:_MOST_NOTES] if known else ():
        if sum(cell in known for cell in set(rows[at])) > 0.8 * rows.counts[at] > 0.4 * rows.width:
            return _over_notes(rows, range(at, at + 1))
    if lines is not None and not lines:
        return _no_header(rows)
    if lines is not None:
        first, last = np.searchsorted(rows.lines, [lines.start, lines.stop])
        if first == last:
            raise TabUniteError(f"{rows.grid.path} has nothing on line {lines.start}, which --header names")
        return _over_notes(rows, range(first, last))
    if len(rows) == 1:
        return Header(range(1), 1)
    wide = (at for at in head[:-1] if rows.counts[at] > rows.width / 2 and not _is_title(rows, at))
    top = _past_a_preamble(rows, next(wide, 0))
    verdict = rows.judge(top)
    if verdict.is_data or _is_title(rows, top):
        above = top - 1  # a header that names few of the columns
        if top and _may_head(rows, above) and _reaches_out(rows, above) and rows.judge(above).is_header:
            return Header(range(above, top), top)
        return _no_header(rows)
    if not verdict.is_header and len(rows) > _FEWEST_TO_JUDGE:
        line = rows.lines[top]
        raise TabUniteError(
            f"{rows.grid.path}: line {line} could be the header or a row of data, as its cells look like "
            f"those under them: say which with --header {line} or --header none"
        )
    return _over_notes(rows, _with_rows_above(rows, _with_rows_below(rows, top)))


def names_in(rows: Rows, header: range) -> list[str]:
    """A name for each column, or "". The label of a group goes before the name of each of its columns."""
    if len(header) == 1:
        return rows.written(header[0])
    grid = [[" ".join(cell.split()) for cell in rows[at]] for at in header]
    starts = np.zeros(len(rows.columns), bool)  # where a wider group begins, and so ends the narrower ones
    for level, (at, row) in enumerate(zip(header[:-1], grid, strict=False)):
        has_lower = np.logical_or.reduce(rows.filled[header[level + 1 :]])
        merged = [each.columns[1:] for each in rows.grid.merges if rows.lines[at] in each.lines]
        for column in range(1, len(row)):
            spreads = any(column in each for each in merged) if merged else has_lower[column - 1]
            if not row[column] and spreads and has_lower[column] and not starts[column]:
                row[column] = row[column - 1]
        starts |= rows.filled[at]
    parts = (dict.fromkeys(filter(None, cells)) for cells in zip(*grid, strict=True))
    return [" ".join([x for x in each if not ANSWER.fullmatch(x)] or each) for each in parts]


def _no_header(rows: Rows) -> Header:
    def is_above(at: int) -> bool:
        return _is_title(rows, at) or (rows.counts[at] <= rows.width / 2 and rows.judge(at).is_no_data)

    return Header(range(0), next((at for at in range(min(len(rows), HEAD_ROWS)) if not is_above(at)), 0))


def _is_title(rows: Rows, at: int) -> bool:
    column, first = rows.first_cell(at)
    rest = [cell for cell in rows.written(at)[column + 1 :] if cell.strip()]
    own = rows.judge(at).scores[column]
    # A comma in a sentence has a space after it, and those of the table have none.
    is_spaced = any(cell.startswith(" ") for cell in rows.written(min(at + 3, len(rows) - 1)))
    is_sentence = bool(rest) and all(cell.startswith(" ") for cell in rest) and not is_spaced
    if is_sentence and len(rest) < 3 and holds_personal(pd.Series(rows[at])).any():
        return True
    if own >= LIKELY and not first.startswith("# "):
        return own >= DECISIVE and bool(TITLE.search(first))
    if first.endswith(":") and not all(cell.strip().endswith(":") for cell in rest):
        return True
    if not rest and rows.width > 1:
        return not (rows.width == 2 and column == 1 and not _is_note(rows, at + 1))
    is_short = len(rest) < max(2, rows.width // 2) or is_sentence
    if not is_short or field_share(first) == 1 or (rest and all(field_share(x) >= 0.5 for x in rest)):
        return False
    if TITLE.search(first):
        is_as_wide = bool(rest) and len(rest) + 1 == rows.width and not is_sentence
        return not is_as_wide or may_name_somebody(rows[at])
    if not rest and OF_SOMEBODY.search(first):
        return may_name_somebody([first])
    return len(first.split()) > 2 and holds_personal(pd.Series([first]))[0]


def _is_note(rows: Rows, at: int) -> bool:
    return at < len(rows) - 1 and rows.judge(at).is_no_data


def _is_complete(rows: Rows, names: Sequence[str], but_first: bool = False) -> bool:
    """Whether each column that holds anything has a name of its own."""
    needed = [name.strip() for name, is_used in zip(names, rows.likeness.used, strict=True) if is_used]
    return all(needed[but_first:]) and len(set(needed)) == len(needed)


def _is_plain(rows: Rows, at: int) -> bool:
    """Whether the row is made of the words of headers."""
    return all(field_share(cell) >= 0.5 for cell in rows[at] if cell)


def _are_units(rows: Rows, at: int) -> bool:
    cells = [cell for cell in rows[at] if cell]
    are_bracketed = sum(bool(UNIT_ROW.match(cell)) for cell in cells) > len(cells) / 2
    return are_bracketed or bool(UNIT_ROW.match(rows[at][0]))


def _explains(rows: Rows, at: int, top: int) -> bool:
    """Whether a row gives the units or the questions for the names at `top`, and so is no better header."""
    cells = [cell for cell in rows[at] if cell]
    is_gloss = looks_like_number(pa.array([f"1 {cell}" for cell in cells])).any() or all(
        cell.endswith("?") for cell in cells
    )
    is_plausible = at == top + 1 and rows.judge(top).is_header and rows.counts[top] == rows.counts[at]
    return _are_units(rows, at) or (is_gloss and is_plausible and not may_name_somebody(rows[top]))


def _past_a_preamble(rows: Rows, top: int) -> int:
    """Lines such as `Account,1234` may be as wide as the table, and a better header comes after them."""
    is_sound = rows.judge(top).is_header and not rows[top][0].startswith("# ")
    is_wide = rows.counts[top] > 2 * rows.width / 3 or not rows[top][0]
    if is_sound and is_wide and (rows.width > 2 or _is_plain(rows, top)):
        return top
    best, is_unbroken = top, not rows.judge(top).is_data
    for at in range(top + 1, min(top + _MOST_NOTES, len(rows) - 1)):
        stands_out = is_unbroken or rows.gaps[at] or _is_plain(rows, at)
        if stands_out and _is_complete(rows, rows[at], but_first=True) and rows[at] != rows[top]:
            if _is_note(rows, at) and not _explains(rows, at, top) and not _is_title(rows, at):
                best, is_unbroken = at, True
                if rows.width > 2 or _is_plain(rows, at):
                    break
            elif best != top:
                break
        is_unbroken = is_unbroken and not rows.judge(at).is_data
    return best


def _with_rows_below(rows: Rows, top: int) -> range:
    """The header that starts at `top`, with as many rows as it takes to give each column a name."""
    alone = range(top, top + 1)
    if _is_complete(rows, rows[top]) or not _is_note(rows, top + 1) or rows.gaps[top + 1]:
        return alone
    if _is_complete(rows, rows[top], but_first=True):
        # The corner is empty: over a column of row names, or in a row of codes such as X1, X2 over the names.
        is_last = not _is_note(rows, top + 2) and not _are_units(rows, top + 1)
        if is_last and _is_complete(rows, rows[top + 1]):
            return range(top + 1, top + 2)
        has_corner = rows.counts[top + 1] == 1 and field_share(rows[top + 1][0])
        return range(top, top + 2) if has_corner else alone
    options = [alone]
    for at in range(top + 1, top + _MOST_HEADER_ROWS):
        is_heading = rows.counts[at] == 1 and rows.filled[at, 0] and not _is_plain(rows, at)
        if rows.gaps[at] or is_heading:
            break
        options.append(range(top, at + 1))
        if not _is_note(rows, at + 1):
            break
    return max(options, key=lambda each: len({name.strip() for name in names_in(rows, each)} - {""}))


def _with_rows_above(rows: Rows, header: range) -> range:
    """Labels of groups join the names only where those need them, for a title may look the same."""
    while header.start and len(header) < _MOST_HEADER_ROWS and _may_head(rows, above := header.start - 1):
        names, wider = names_in(rows, header), range(above, header.stop)
        labels = [cell for cell in rows[above] if cell]
        adds_names = len({*names_in(rows, wider)} - {""}) > len({*map(str.strip, names)} - {""})
        is_harmless = not any(map(is_shaped_like_a_name, labels))
        if _is_complete(rows, names, but_first=True):  # then only the corner's name can be missing
            is_merged = any(rows.lines[above] in each.lines for each in rows.grid.merges)
            is_group = is_merged or len(header) > 1 or _reaches_out(rows, above) or _is_plain(rows, above)
            is_part = is_harmless and is_group and not _is_complete(rows, names)
        else:
            is_part = _reaches_out(rows, above) or (is_harmless and len(labels) > 1)
        if not (adds_names and is_part):
            break
        header = wider
    return header


def _may_head(rows: Rows, at: int) -> bool:
    """Whether a row may belong to the header that is right under it."""
    column, first = rows.first_cell(at)
    is_title = (rows.counts[at] == 1 and column <= rows.likeness.used.argmax()) or TITLE.search(first)
    return not (rows.gaps[at + 1] or is_title or rows.judge(at).scores.max() >= STRONG)


def _reaches_out(rows: Rows, at: int) -> bool:
    """Notes such as `Patient,Ann Lee` keep to the left."""
    left = int(rows.likeness.used.argmax())
    return bool(rows.filled[at, left + 2 :].any() or not rows.filled[at, left])


def _over_notes(rows: Rows, header: range) -> Header:
    """Notes under a header hold words where the data has numbers, or go on doing so in its first column."""
    body, twin = header.stop, rows[header[-1]]
    while body < min(header.stop + _MOST_NOTES, len(rows) - 1) and rows[body] != twin:
        goes_on = body > header.stop and rows.likeness.valued[0] and rows.judge(body).scores[0] <= -DECISIVE
        is_numbering = len(twin) > 2 and all(
            cell.strip("()") == str(at) for at, cell in enumerate(rows[body], 1)
        )
        is_numbering = is_numbering and not rows.likeness.valued.all()
        is_ruled = all(re.fullmatch(r"[-=_]*", cell) for cell in rows[body]) and rows.width > 1
        if not (goes_on or is_numbering or is_ruled or _is_note(rows, body)):
            break
        body += 1
    return Header(header, body)
