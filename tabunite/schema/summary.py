"""A schema in words, for `inspect`."""

import shlex
from typing import Any

import numpy as np
import pandas as pd

from tabunite.cells.remarks import Remarks
from tabunite.cells.ticks import Ticks
from tabunite.columns.base import Column
from tabunite.columns.identifiers import DOUBT
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.fakes.column import FakeColumn
from tabunite.rules.importance import by_importance
from tabunite.schema.table import Schema

_RANKED_ROWS = 2_000
_MADE_UP = {Kind.identifier: "fresh ids", Kind.personal: "stand-ins", Kind.text: "filler text"}


def summarise(schema: Schema, frame: pd.DataFrame) -> dict[str, Any]:
    frame = schema.structures.split(frame)
    columns = [
        {**column_entry(schema, column), "empty": int(frame[column.header].isna().sum())}
        for column in schema.columns.values()
    ]
    ranked = by_importance(
        schema.rules,
        schema.values_of(frame.sample(min(len(frame), _RANKED_ROWS), random_state=0)),
        schema.columns,
    )
    rules = [
        {"rule": rule.describe(), "declared": rule.declared, "main": is_main} for rule, is_main in ranked
    ]
    return {
        "rows": schema.rows,
        "person": who_counts(schema),
        "columns": columns,
        "rules": rules,
        "warnings": warnings(schema),
    }


def column_entry(schema: Schema, column: Column) -> dict[str, str]:
    """A structure has one entry, in the place of its column of forms, and its parts follow."""
    name, kind, reason, output = column.name, column.kind, column.reason, _output(column)
    if structure := next((each for each in schema.structures if each.form_name == name), None):
        name, kind, reason = structure.name, Kind.structured, structure.describe()
        output = f"joined from {len(structure.parts):,} part(s)"
    elif owner := schema.structures.owner(name):
        reason = f"a part of {owner.name}" + ("" if reason == "declared" else f"; {reason}")
    return {"name": name, "kind": str(kind), "reason": reason, "output": output}


def who_counts(schema: Schema) -> str:
    return schema.person.describe() if schema.person else "each row counts as another person"


def disclosures(schema: Schema) -> list[str]:
    """What the owner of a real table should know before sharing what was made from it."""
    templates = [
        each.form_name for each in schema.structures if not (each.literals or isinstance(each, Ticks))
    ]
    released = [
        repr((schema.structures.owner(name) or column).name)
        for name, column in schema.columns.items()
        if type(column) is LabelColumn
        and column.plain_dtype == "object"
        and column.labels
        and name not in templates
    ]
    released = list(dict.fromkeys(released))
    lines = [
        schema.person and who_counts(schema),
        released and f"real labels are released from: {', '.join(released)}",
        _made_up(schema),
    ]
    return [line for line in lines if line]


def _made_up(schema: Schema) -> str:
    """One line that names each column whose real values are replaced, wholly or in part."""
    names: dict[str, dict[str, None]] = {what: {} for what in _MADE_UP.values()}
    for name, column in schema.columns.items():
        if isinstance(column, FakeColumn) and any(each.startswith(column.FILLED) for each in column.labels):
            if isinstance(owner := schema.structures.owner(name), Remarks) and not owner.is_prose:
                continue
            names[_MADE_UP[column.kind]][f"parts of {owner.name!r}" if owner else repr(name)] = None
    listed = [f"{what} in {', '.join(columns)}" for what, columns in names.items() if columns]
    return f"made up: {'; '.join(listed)}" if listed else ""


def warnings(schema: Schema) -> list[str]:
    """What an owner would not expect of the output."""
    emptied = [
        f"column {name!r} comes out empty: no value of it is shared by {schema.policy.least_people} people"
        for name, column in schema.columns.items()
        if isinstance(column, LabelColumn) and column.withheld and not column.labels
    ]
    strays = [
        f"column {name!r}: {text_format.stray_cells:,} cell(s) were read as empty, "
        f"because they are not {'dates' if text_format.date else 'numbers'}"
        for name, text_format in schema.layout.text_formats.items()
        if text_format.stray_cells and name in schema.columns
    ]
    doubts = [_doubt(column) for column in schema.columns.values() if column.reason.startswith(DOUBT)]
    return (
        list(schema.layout.notes)
        + doubts
        + emptied
        + strays
        + _structure_warnings(schema)
        + _filler_warnings(schema)
    )


def _structure_warnings(schema: Schema) -> list[str]:
    return [
        f"column {each.name!r}: {cells:,} cell(s) {fate}"
        for each in schema.structures
        for cells, fate in (
            (each.unread, "are written in a rare way, and were not learned"),
            (each.trimmed, "have rare or personal keys or items, which are left out"),
        )
        if cells
    ]


def _filler_warnings(schema: Schema) -> list[str]:
    remarks = {each.parts[0].name: each for each in schema.structures if isinstance(each, Remarks)}
    return [
        _fate_of_rare(remarks[name])
        if name in remarks
        else f"column {name!r} is free text, and becomes filler"
        for name, column in schema.columns.items()
        if isinstance(column, FakeColumn) and column.kind == Kind.text and column.FILLED in column.labels
    ]


def _fate_of_rare(remarks: Remarks) -> str:
    fate = "filler" if remarks.is_prose else remarks.placeholder
    return f"column {remarks.name!r}: all but {len(remarks.literals):,} common text(s) become {fate}"


def _doubt(column: Column) -> str:
    is_text = isinstance(column, FakeColumn) and column.plain_dtype == "object"
    override = shlex.quote(f"{column.name}={Kind.category if is_text else Kind.number}")
    return f"column {column.name!r} {column.reason}. It gets fresh ids; to keep it, say --kind {override}"


def _output(column: Column) -> str:
    if isinstance(column, FakeColumn):
        return _MADE_UP[column.kind]
    if isinstance(column, NumberColumn):
        low, high = (
            str(end).removesuffix(" 00:00:00") for end in column.decode(np.array([column.low, column.high]))
        )
        return f"{low} to {high}" + (f"; {column.withheld:,} extreme(s) cut off" if column.withheld else "")
    assert isinstance(column, LabelColumn)
    kept = f"{len(column.labels) - column.has_placeholder:,} label(s)" if column.labels else "empty"
    kept += "; personal values in them are masked" * column.is_masked
    fate = f"become {column.labels[-1]}" if column.has_placeholder else "withheld"
    return kept + (f"; rare ones in {column.withheld:,} row(s) {fate}" if column.withheld else "")
