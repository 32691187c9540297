"""From drawn families to the user's tables: made-up cells, keys, other parents, and what follows."""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from tabunite.fakes.column import FakeColumn
from tabunite.fakes.values import FakeValues
from tabunite.keys import KeyGraph
from tabunite.related.guard import Guard
from tabunite.related.links.cells import at_rows
from tabunite.related.links.database import Database
from tabunite.related.plan import Plan
from tabunite.related.rows import Rows, select
from tabunite.related.table import Copy
from tabunite.rules.base import number_column
from tabunite.schema.keys.matching import key_codes, parent_rows

Frames = dict[str, pd.DataFrame]


def finish(
    plan: Plan, drawn: Mapping[str, Rows], guard: Guard | None, seed: int, tell: Callable[[str], None] | None
) -> Frames:
    """`drawn` holds the families of each top table."""
    frames = {name: frame.copy() for name, frame in plan.kept.items()}
    for top, rows in drawn.items():
        _render(plan, top, rows, {}, frames, guard, seed)
    frames = plan.links.fill(
        _without_repeats(plan, frames), seed, lambda name, frame: _settle(plan, name, frame), tell
    )
    headers = {name: frame.columns for name, frame in frames.items()}
    if any(table.ties.totals or _copies(plan, name) for name, table in plan.tables.items()):
        frames = _recompute(plan, {name: frame.rename(columns=str) for name, frame in frames.items()})
    finished = {}
    for name in plan.links.graph.tables:
        finished[name] = frame = frames[name].set_axis(headers[name], axis=1)
        if name in plan.kept:
            frame.attrs = dict(plan.kept[name].attrs)
        else:
            plan.tables[name].layout.attach(frame)
    return finished


def _without_repeats(plan: Plan, frames: Frames) -> Frames:
    """A family that was drawn again may have taken a key that another has. The later row goes."""
    database = Database(frames, plan.forest)
    for name in plan.tables:
        keys = plan.forest.tables[name]
        for key in filter(None, (keys.key, *keys.unique)):
            codes = key_codes(frames[name], key)
            if (is_repeat := pd.Index(codes).duplicated() & (codes >= 0)).any():
                for table in (each for each in plan.tables if plan.forest.owner(each)):
                    database.resolve(table, 0)
                database.remove(name, is_repeat)
    return frames


def _settle(plan: Plan, name: str, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
    return plan.tables[name].settle(frame) if name in plan.tables else (frame, np.zeros(len(frame), bool))


def _render(
    plan: Plan,
    name: str,
    rows: Rows,
    ancestors: dict[str, np.ndarray],
    frames: Frames,
    guard: Guard | None,
    seed: int,
) -> None:
    """One table and those under it. `rows` are those of the table above, or a top table's own."""
    table, keys, reference = plan.tables[name], plan.forest.tables[name], plan.forest.owner(name)
    above = reference.table if reference else name
    values, owner = plan.gather(rows, above, name)
    fakes = FakeValues(int(np.random.default_rng([seed, list(plan.tables).index(name)]).integers(2**31)))
    for column, real in guard.levels[name].rows.invented.items() if guard else ():
        fakes.avoid(table.schema.columns[column], real)  # type: ignore[arg-type]
    unique = [key[0] for key in (keys.key, *keys.unique) if len(key) == 1]
    unique += [
        each for key in (keys.key, *keys.unique) for each in key if _is_id(table.schema.columns.get(each))
    ]
    frame = table.render(values, len(owner), fakes, unique)
    shared: list[tuple[list[str], np.ndarray]] = []  # each level's columns, and each row's place in it
    for level in plan.path(above, name) if reference else ():
        rows = rows.below[level.name]
        shared = [(cells, group[rows.owner]) for cells, group in shared] + [
            (level.shape.cells, np.arange(len(rows)))
        ]
    for cells, group in shared[:-1]:
        # What is made up for a group, such as a basket's id, is the same in all of its rows.
        wholes = {getattr(table.schema.structures.owner(each), "name", each) for each in cells}
        frame = frame.assign(**{x: frame[x].array[np.searchsorted(group, group)] for x in wholes})
    if reference:
        ancestors = {above: owner} | select(ancestors, owner)
    for copy in table.ties.copies:
        theirs = frames[copy.table][copy.source].iloc[ancestors[copy.table]].reset_index(drop=True)
        frame[copy.column] = copy.storage.hold(theirs)
    frames[name] = frame[table.ties.names]
    for child in plan.forest.children(name):
        if child in plan.tables:
            _render(plan, child, rows, ancestors, frames, guard, seed)


def _is_id(column: object) -> bool:
    return isinstance(column, FakeColumn) and column.kind == "identifier"


def _copies(plan: Plan, name: str) -> list[Copy]:
    reference = plan.forest.owner(name)
    return [
        each for each in plan.tables[name].ties.copies if reference and each.column not in reference.columns
    ]


def _recompute(plan: Plan, frames: Frames) -> Frames:
    """Totals and copies once more, since choosing other parents may have changed cells and removed rows."""
    graph = plan.links.graph
    for name, table in reversed(plan.tables.items()):
        for total in table.ties.totals:
            below = plan.tables[total.table].values_of(frames[total.table], total.terms)
            drawn = table.values_of(frames[name], [total.column])[total.column]
            column, owner = (
                number_column(table.schema.columns, total.column),
                _under(graph, frames, total.table, name),
            )
            frames[name] = table.with_values(
                frames[name], {total.column: total.apply(drawn, column, below, owner)}
            )
        if table.ties.totals:
            frames[name] = table.settle(frames[name])[0]
    for name in plan.tables:
        for copy in (each for each in _copies(plan, name) if each.source in frames[each.table]):
            rows = _under(graph, frames, name, copy.table)
            if (rows >= 0).any():
                cells = frames[copy.table][copy.source].iloc[rows.clip(0)].reset_index(drop=True)
                frames[name][copy.column] = copy.storage.hold(frames[name][copy.column], cells, rows >= 0)
    return frames


def _under(graph: KeyGraph, frames: Frames, table: str, ancestor: str) -> np.ndarray:
    """The ancestor's row that each of the table's is under. It is negative for one that has none."""
    rows = np.arange(len(frames[table]))
    while table != ancestor and (reference := graph.owner(table)):
        rows = at_rows(parent_rows(frames[table], reference, frames[reference.table]), rows)
        table = reference.table
    return rows
