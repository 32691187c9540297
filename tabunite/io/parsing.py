"""A stored table to a DataFrame of typed columns."""

from collections.abc import Mapping
from dataclasses import replace

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.errors import TabUniteError
from tabunite.io.base import StoredTable
from tabunite.io.grid import HEAD_ROWS
from tabunite.io.layout import Layout
from tabunite.io.typed import typed_frame
from tabunite.text.dates import AmbiguousDatesError, looks_like_date
from tabunite.text.formats import TextFormat, parse_column, parse_labels, spell_column


class DateOrderError(TabUniteError):
    """No date of the table shows whether the day or the month comes first."""


def parse_table(
    table: StoredTable, like: Layout, day_first: bool | None, kinds: Mapping[str, str], strict: bool = False
) -> pd.DataFrame:
    """What one column shows about decimal marks or date order settles the others, unless `like` does."""
    if table.types == "per column":
        return _typed_frame(table, like, day_first, kinds)
    if not table.cells.num_rows:
        return replace(table.layout, text_formats=like.text_formats).attach(table.cells.to_pandas())
    names, mark = table.cells.column_names, _decimal_mark(table, like)

    def parse(name: str, order: bool | None) -> tuple[pd.Series, TextFormat]:
        cells, kind, known = table.cells[name].combine_chunks(), kinds.get(name), like.text_formats.get(name)
        if kind == Kind.structured:
            return parse_labels(cells)
        if known and (known.date or known.number):
            kind = kind or (Kind.datetime if known.date else Kind.number)
            if day_first is None and known.date and known.date.day_first is not None:
                order = known.date.day_first
        elif known and not known.truth:
            return parse_labels(cells)
        if kinds.get(name) == Kind.number:  # even with leading zeros
            cells = pc.replace_substring_regex(cells, r"^\s*0+(\d+(?:[.,]\d+)?\s*)$", r"\1")
        hint = "date" if kind == Kind.datetime else name
        is_known = kind in (Kind.number, Kind.datetime)
        values, found = parse_column(cells, hint, mark, order, kind != Kind.number, insist=is_known)
        if found.number and found.number.is_too_long:  # as text it keeps every digit
            return parse_labels(cells)
        if kind in (Kind.category, Kind.ordered, *FAKE_KINDS):
            # Codes are numbers or dates only if each of them can be written back as it was.
            spelled = spell_column(values, found).fill_null(found.missing)
            is_made_up_text = kind in FAKE_KINDS and table.types == "none" and values.dtype.kind not in "iu"
            if is_made_up_text or found.stray_cells or not spelled.equals(pc.utf8_trim_whitespace(cells)):
                return parse_labels(cells)
        is_faulty = strict and found.stray_cells and known and not known.stray_cells
        return parse_labels(cells) if is_faulty else (values, found)

    parsed, doubts = {}, {}
    for name in names:
        try:
            parsed[name] = parse(name, like.day_first if day_first is None else day_first)
        except AmbiguousDatesError as error:
            doubts[name] = error
    settled = Layout(text_formats={name: found for name, (_, found) in parsed.items()}).day_first
    for name, doubt in doubts.items():
        is_extra = like.suffix and name not in like.text_formats
        if settled is not None:
            parsed[name] = parse(name, settled)
        elif is_extra or kinds.get(name) in (Kind.category, *FAKE_KINDS):  # the order does not matter
            parsed[name] = parse_labels(table.cells[name].combine_chunks())
        else:
            advice = "say which with --day-first or --month-first"
            raise DateOrderError(f"{table.path}, column {name!r}: {doubt}; {advice}")
    frame = pd.DataFrame({name: parsed[name][0] for name in names})
    return replace(table.layout, text_formats={name: parsed[name][1] for name in names}).attach(frame)


def _decimal_mark(table: StoredTable, like: Layout) -> str:
    head = pa.concat_arrays([cells.combine_chunks() for cells in table.cells[:HEAD_ROWS].columns])
    pattern = r"^\W*(?:[\d{1} ]*\d[{0}](?:\d\d?|\d{{4,}})|0[{0}]\d+)\W*$"
    comma, point = (pc.sum(pc.match_substring_regex(head, pattern.format(*x))).as_py() for x in (",.", ".,"))
    if comma != point:
        return "," if comma > point else "."
    marks = {each.number.point for each in like.text_formats.values() if each.number}
    if len(marks) == 1 and (like.suffix, like.separator) == (table.layout.suffix, table.layout.separator):
        return marks.pop()
    return "," if table.layout.separator == ";" else "."


def _reads_both_ways(cells: pa.Array) -> bool:
    try:
        if looks_like_date(cells.drop_null()[:HEAD_ROWS]).any():
            parse_column(cells)
    except AmbiguousDatesError:
        return True
    return False


def _typed_frame(
    table: StoredTable, like: Layout, day_first: bool | None, kinds: Mapping[str, str]
) -> pd.DataFrame:
    """Text stays text, to be written back as such: fitting parses it by its kind, if that leaves no doubt."""
    frame = typed_frame(table, like, kinds)
    for name, cells in zip(table.cells.column_names, table.cells.columns, strict=True):
        is_whole, is_text = pa.types.is_integer(cells.type), cells.type in (pa.string(), pa.large_string())
        is_declared = kinds.get(name) == Kind.datetime and (is_whole or (is_text and day_first is not None))
        # Parquet and Arrow have a type for dates. Elsewhere, as in JSON, text is all that a date can be.
        may_be_dates = is_text and name not in kinds and not table.layout.variables[name].arrow_type
        if name in table.loose or is_declared or (may_be_dates and _reads_both_ways(cells.combine_chunks())):
            text = replace(table, cells=pa.table({name: cells.cast(pa.string()).fill_null("")}), types="none")
            frame[name] = (parsed := parse_table(text, like, day_first, kinds))[name]
            layout = Layout.of(frame)
            replace(layout, text_formats=layout.text_formats | Layout.of(parsed).text_formats).attach(frame)
    return frame
