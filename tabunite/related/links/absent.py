"""Rows whose owner is missing, because their key is empty or an orphan.

Each such family is given an *absent* owner, a row with nothing but a key, so that it is learned and drawn
like any other. The absent rows are taken out of what was drawn, and their children keep no owner.
"""

import numpy as np
import pandas as pd

from tabunite.counting import count_codes
from tabunite.keys import KeyGraph
from tabunite.related.links.cells import Storage, cells_at
from tabunite.related.links.database import Database
from tabunite.related.links.link import EMPTIED, LINKED, ORPHANED, Link, states_of
from tabunite.related.links.made_up import UnusedKeys
from tabunite.schema.keys.matching import EMPTY, ORPHAN, key_codes, parent_rows

STATE = "(absent)"
OWNER = "(absent owner)"
PRESENT = "no"


def add_absent(frames: dict[str, pd.DataFrame], forest: KeyGraph, table: str, has_sentinel: bool) -> None:
    """Adds rows to the owner's table until each of this table's has an owner."""
    reference = forest.owner(table)
    assert reference
    child, parent = frames[table].copy(), frames[reference.table]
    rows = parent_rows(child, reference, parent)
    if (rows >= 0).all():
        return
    keys = child[list(reference.columns)].set_axis(list(reference.to), axis=1)
    # Rows that name nobody make families of the usual size. Orphans of one key are one family already.
    nameless = np.flatnonzero((rows == EMPTY) | ((rows == ORPHAN) & has_sentinel))
    sizes = count_codes(rows.clip(-1))
    family = np.arange(len(nameless)) // int(np.median(sizes[sizes > 0]) if sizes.any() else 1)
    rng, count = np.random.default_rng(0), family.max(initial=-1) + 1
    if count:
        known = pd.concat([parent[list(reference.to)], keys[rows == ORPHAN]], ignore_index=True)
        made, numbers = (
            UnusedKeys.fit(known, reference.to, keys).make(known, count, rng),
            np.full(len(rows), -1),
        )
        numbers[nameless] = family
        for name, to in zip(reference.columns, reference.to, strict=True):
            child[name] = Storage.of(child[name]).hold(child[name], cells_at(made[to], numbers), numbers >= 0)
    missing = np.flatnonzero(rows < 0)
    firsts = missing[~pd.Index(key_codes(child, reference.columns)[missing]).duplicated()]
    new = {to: child[name].iloc[firsts] for name, to in zip(reference.columns, reference.to, strict=True)}
    if (key := forest.tables[reference.table].key) and not set(key) <= set(new):
        new = UnusedKeys.fit(parent, key, parent).make(parent, len(firsts), rng) | new
    frames[table], frames[reference.table] = child, _extended(parent, new, states_of(rows[firsts]))


def _extended(parent: pd.DataFrame, keys: dict[str, pd.Series], states: np.ndarray) -> pd.DataFrame:
    positions = np.arange(len(parent) + len(states)) - len(parent)
    frame = parent.copy()
    for name in parent:  # NumPy's whole numbers and truth values cannot be empty
        if isinstance(parent[name].dtype, np.dtype) and parent[name].dtype.kind in "iub":
            frame[name] = parent[name].convert_dtypes()
    frame = frame.reindex(range(len(positions)))
    for name, cells in keys.items():
        frame[name] = Storage.of(parent[name]).hold(frame[name], cells_at(cells, positions), positions >= 0)
    before = parent[STATE].to_numpy() if STATE in parent else np.full(len(parent), PRESENT, object)
    frame[STATE], frame.attrs = np.r_[before, states], parent.attrs
    return frame


def remove_absent(database: Database, table: str, filled: tuple[str, ...], owned: list[Link]) -> None:
    """`filled` are the columns that no real row leaves empty, so a drawn row that does is absent too."""
    frame = database.frames[table]
    states = frame[STATE].to_numpy(object) if STATE in frame else np.full(len(frame), PRESENT, object)
    is_absent = pd.Index(states).isin([EMPTIED, ORPHANED]) | frame[list(filled)].isna().any(axis=1).to_numpy()
    for link in owned:
        if kinds := [each for each in link.states if each != LINKED]:
            rows = database.parents[link.table, link.at]
            is_orphan = pd.Index(states[rows]).isin([ORPHANED]) if len(kinds) > 1 else kinds == [ORPHANED]
            database.frames[link.table] = database.frames[link.table].assign(**{OWNER: rows})
            database.parents[link.table, link.at] = np.where(
                is_absent[rows], np.where(is_orphan, ORPHAN, EMPTY), rows
            )
    database.remove(table, is_absent)
