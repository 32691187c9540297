"""Filling one reference in the drawn tables: its keys, the cells that follow, and the rows that must go."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from tabunite.counting import count_codes
from tabunite.errors import TabUniteError
from tabunite.related.links.cells import at_rows, cells_at, compared, numbers_of
from tabunite.related.links.choosing import choose_parents
from tabunite.related.links.database import Database
from tabunite.related.links.link import EMPTIED, LINKED, MATCHED, ORPHANED, SAME, Link, states_of
from tabunite.related.links.matching import NONE, Matching, components, reverses
from tabunite.related.links.request import Request
from tabunite.related.links.writing import Writer
from tabunite.schema.keys.matching import EMPTY, ORPHAN, key_codes

# Computes a table's derived columns afresh, and says which of its rows break a rule.
Settle = Callable[[str, pd.DataFrame], tuple[pd.DataFrame, np.ndarray]]

_FEW_ROWS = 20
_SECOND_CHANCES = 3  # more children that a parent takes of those whose first parent broke a rule


def fill_link(link: Link, writer: Writer, settle: Settle, has_spare: bool) -> int:
    """Gives how many rows were removed for want of a parent. Spare parents are removed too."""
    database = writer.database
    if not link.own_columns:
        states = states_of(database.resolve(link.table, link.at))
        return _remove(link, database, ~np.isin(states, [LINKED, *link.states]))
    request = Request(link, database, writer.rng)
    matching = choose_parents(request, has_spare)
    database.frames[link.table] = _settled(request, matching, writer, settle)
    states, lost = request.states, np.isin(request.states, MATCHED) & (matching.chosen < 0)
    if link.last_resort:
        states[lost], lost = link.last_resort, np.zeros(len(lost), bool)
    rows = np.select([states == EMPTIED, states == ORPHANED], [EMPTY, ORPHAN], matching.chosen)
    rows = rows if request.starts is None else np.where(states == SAME, request.starts, rows)
    database.parents[link.table, link.at] = rows
    writer.write(link, _orphans(request, rows == ORPHAN))
    if link.is_rising:
        _turn_edges(link, writer)
    count = _remove(link, database, lost)
    if has_spare:
        _trim(request)
    elif link.orphans and link.orphans.is_dated and not link.is_lookup:
        _open_gaps(request)
    return count


def _settled(request: Request, matching: Matching, writer: Writer, settle: Settle) -> pd.DataFrame:
    """The child with its parents' cells. A row in which those break a rule is given one other parent."""
    table = request.link.table
    for attempt in range(3):
        frame, changed = _with_parents_cells(request, matching.chosen, writer)
        frame, broken = settle(table, frame) if changed.any() else (frame, changed)
        broken = np.flatnonzero(broken & changed & (matching.chosen >= 0))
        if not len(broken) or request.link.alike:
            break
        matching.chosen[broken] = NONE
        if not attempt:
            matching.in_blocks(broken, np.full(len(request.parent), _SECOND_CHANCES))
    return frame


def _with_parents_cells(
    request: Request, chosen: np.ndarray, writer: Writer
) -> tuple[pd.DataFrame, np.ndarray]:
    """And the rows in which that changed a cell."""
    link, frame, changed = request.link, request.child.copy(deep=False), np.zeros(len(chosen), bool)
    sources = {name: (request.parent[link.copies[name]], chosen) for name in link.learned}
    if link.alike and request.starts is not None:
        others = reverses(request.starts, chosen) if link.is_mutual else chosen
        linked = np.flatnonzero(others >= 0)
        groups = components(linked, others[linked], len(others), "weak")
        order = np.argsort(others >= 0, kind="stable")  # a tree takes its root's cells
        heads = order[np.unique(groups[order], return_index=True)[1]][groups]
        sources |= {name: (request.child[name], heads) for name in link.alike}
    for name, (cells, rows) in sources.items():
        codes = compared(frame[name], cells)
        if (differs := (rows >= 0) & (codes.child != at_rows(codes.parent, rows))).any():
            frame[name] = writer.storage[link.table][name].hold(frame[name], cells_at(cells, rows), differs)
            # A lookup's rare key is drawn as a placeholder, which no rule is about.
            changed |= differs & (not link.is_lookup or name not in link.reference.columns)
    return frame, changed


def _orphans(request: Request, is_orphan: np.ndarray) -> np.ndarray:
    """A number for each missing parent. A lookup's is the label that was drawn."""
    if request.link.is_lookup:
        return key_codes(request.child, request.link.reference.columns)
    return np.cumsum(is_orphan) % max(round(is_orphan.sum() / request.link.rows_per_orphan), 1)


def _turn_edges(link: Link, writer: Writer) -> None:
    """So that each starts from the smaller key."""
    assert link.twin
    database, table, twin = writer.database, link.table, link.twin[0]
    keys = numbers_of(database.frames[link.reference.table][link.reference.to[0]])
    starts, ends = database.parents[table, twin], database.parents[table, link.at]
    turned = at_rows(keys, starts, np.nan) > at_rows(keys, ends, np.nan)
    for at, rows in ((twin, np.where(turned, ends, starts)), (link.at, np.where(turned, starts, ends))):
        database.parents[table, at], reference = rows, database.reference(table, at)
        writer.copy(table, at, dict(zip(reference.columns, reference.to, strict=True)))
    writer.copy(table, link.at, link.copies)


def _remove(link: Link, database: Database, lost: np.ndarray) -> int:
    if lost.sum() > max(len(lost) / 2, _FEW_ROWS):
        raise TabUniteError(
            f"{lost.sum():,} of {len(lost):,} rows of {link.table!r} found no row of "
            f"{link.reference.table!r} that they may refer to: draw at a larger scale"
        )
    database.remove(link.table, lost)
    return int(lost.sum())


def _trim(request: Request) -> None:
    """Parents that drew children and got none go, and as large a share of those that drew none."""
    link, database, wanted = request.link, request.database, request.degrees > 0
    is_used = count_codes(database.parents[link.table, link.at].clip(-1), len(wanted)) > 0
    is_kept = request.rng.random(len(wanted)) * wanted.sum() < is_used.sum()
    database.remove(link.reference.table, ~is_used & (wanted | ~is_kept))


def _open_gaps(request: Request) -> None:
    """If too few drawn dates lack a parent, a few parents go, and leave their children as orphans."""
    link, database = request.link, request.database
    rows, table = database.parents[link.table, link.at], link.reference.table
    if sum(database.reference(*each).table == table for each in database.parents) > 1 or link.twin == ():
        return
    degrees = count_codes(rows.clip(-1), len(request.parent))
    order = request.rng.permutation(np.flatnonzero(degrees))
    lacking = request.orphans - np.count_nonzero(rows == ORPHAN)
    gone = np.isin(np.arange(len(degrees)), order[np.cumsum(degrees[order]) - degrees[order] / 2 < lacking])
    database.parents[link.table, link.at] = np.where(at_rows(gone, rows, False), ORPHAN, rows)
    database.remove(table, gone)
