"""The self-check on whole families: does the output tell the people who were learned from the others?"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tabunite.chain.check import rows_to_check, self_check
from tabunite.columns.base import Column, Values
from tabunite.columns.numbers import NumberColumn
from tabunite.fakes.column import FakeColumn
from tabunite.metrics.gate import Check
from tabunite.related.drawing import FamilyDrawer
from tabunite.related.guard import Guard
from tabunite.related.level import PERSON, helper_column
from tabunite.related.plan import Plan
from tabunite.related.rows import Rows, means

_MOST_ROWS, _FEWEST_FAMILIES, _MOST_FEATURES = 30_000, 100, 80


def check_families(
    drawer: FamilyDrawer, real: Mapping[str, Rows], held_out: np.ndarray, guard: Guard, seed: int
) -> tuple[Check, float]:
    """The verdict, and the share of the people's rows that are copies when none is redrawn.

    `drawer` has no guard, like a saved model. Any top table can fail the check, and the people's says whether
    it was complete.
    """
    plan, verdicts, copy_rate = drawer.plan, {}, 0.0
    for top, rows in real.items():
        people = rows.values[PERSON]
        if plan.levels[top].traits.is_tiny or not 0 < held_out[people].sum() < len(people):
            verdicts[top] = Check(
                "self_check", True, f"table {top!r} has too few rows to test", complete=False
            )
            continue
        affordable = max(_MOST_ROWS * len(rows) // _size(rows), _FEWEST_FAMILIES)
        level = plan.levels[top]
        # It draws more rows than there may be keys for.
        keyless = plan.levels | {top: replace(level, shape=replace(level.shape, unique=[]))}
        count = min(rows_to_check(level.schema), affordable)
        drawn = replace(drawer, plan=replace(plan, levels=keyless)).families(top, count, [{}])
        (columns, known), (_, made) = _portraits(plan, top, rows), _portraits(plan, top, drawn)
        schema = replace(plan.levels[top].schema, columns=columns)
        recurring = people if len(np.unique(people)) < len(people) else None
        verdicts[top] = self_check(schema, known, recurring, held_out[people], made, seed)
        if top == plan.top and verdicts[top].passed:
            copy_rate = _copies(guard, top, drawn) / _size(drawn)
    failed = [
        replace(each, detail=f"{each.detail} in {top!r}") for top, each in verdicts.items() if not each.passed
    ]
    return next(iter(failed), verdicts[plan.top]), copy_rate


def _size(rows: Rows) -> int:
    return len(rows) + sum(map(_size, rows.below.values()))


def _copies(guard: Guard, level: str, rows: Rows) -> int:
    """How many rows are a copy, or own a history that is one."""
    own = guard.copied(level, rows) | guard.levels[level].rows.copied(rows.values)
    return int(own.sum()) + sum(_copies(guard, name, children) for name, children in rows.below.items())


def _portraits(plan: Plan, top: str, rows: Rows) -> tuple[dict[str, Column], Values]:
    """One row a family: its top row, and of each table under it the count, the means and the first labels."""
    columns: dict[str, Column] = {}
    values: Values = {}
    for name, schema in plan.schemas.items():
        if name != top and not plan.path(top, name):
            continue
        cells, owner = plan.gather(rows, top, name)
        if name != top:
            values[name] = np.bincount(owner, minlength=len(rows)) * 1.0
            columns[name] = helper_column(name)
        for own, column in schema.columns.items():
            key = f"{name}.{own}"
            if isinstance(column, FakeColumn) or len(columns) >= _MOST_FEATURES:
                continue
            if name != top and isinstance(column, NumberColumn):
                columns[key], values[key] = helper_column(key), means(cells[own], owner, len(rows)).round(9)
            else:
                columns[key], values[key] = column, np.full(len(rows), np.nan)
                values[key][owner[::-1]] = cells[own][::-1]
    return columns, values
