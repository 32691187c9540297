"""A plan in words, for `inspect`."""

from typing import Any

import numpy as np
import pandas as pd

from tabunite.table.columns import Column, InventedColumn, LabelColumn, NumberColumn
from tabunite.table.kinds import Kind
from tabunite.table.plan import Plan


def summarise(plan: Plan, frame: pd.DataFrame) -> dict[str, Any]:
    columns = [
        {
            "name": name,
            "kind": str(column.kind),
            "reason": column.reason,
            "empty": int(empty),
            "output": _output(column),
        }
        for (name, column), empty in zip(plan.columns.items(), frame.isna().sum(), strict=True)
    ]
    rules = [{"rule": rule.describe(), "declared": rule.declared} for rule in plan.rules]
    return {"rows": plan.rows, "columns": columns, "rules": rules, "warnings": warnings(plan)}


def warnings(plan: Plan) -> list[str]:
    """What an owner would not expect of the output."""
    emptied = [
        f"column {name!r} comes out empty: no value of it is shared by {plan.policy.min_rows} rows"
        for name, column in plan.columns.items()
        if isinstance(column, LabelColumn) and column.withheld and not column.labels
    ]
    strays = [
        f"column {name!r}: {spelling.stray_cells:,} cell(s) were read as empty, "
        f"because they are not {'dates' if spelling.date else 'numbers'}"
        for name, spelling in plan.layout.spellings.items()
        if spelling.stray_cells and name in plan.columns
    ]
    return emptied + strays


def _output(column: Column) -> str:
    if isinstance(column, InventedColumn):
        return {Kind.identifier: "fresh ids", Kind.personal: "stand-ins", Kind.text: "filler text"}[
            column.kind
        ]
    if isinstance(column, NumberColumn):
        low, high = (
            str(end).removesuffix(" 00:00:00") for end in column.decode(np.array([column.low, column.high]))
        )
        return f"{low} to {high}" + (f"; {column.withheld:,} extreme(s) cut off" if column.withheld else "")
    assert isinstance(column, LabelColumn)
    kept = f"{len(column.labels):,} label(s)" if column.labels else "empty"
    return kept + (f"; rare ones in {column.withheld:,} row(s) withheld" if column.withheld else "")
