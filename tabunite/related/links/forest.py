"""The tables as they are learned: helper columns in the place of all that is written after drawing."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.keys import KeyGraph, Reference, TableKeys
from tabunite.related.links.link import Link, Table
from tabunite.related.links.study import Study
from tabunite.schema.keys.matching import EMPTY, ORPHAN, key_codes

# The stand-ins for a key that is only written after drawing, and for an owning reference to such a key.
ROW, OWNER_ROW = "(row)", "(owner's row)"


def strip(study: Study, tables: dict[str, Table]) -> tuple[dict[str, pd.DataFrame], KeyGraph]:
    """The frames, and the keys that remain. Each table keeps one reference at most, which owns its rows."""
    graph, frames = study.database.graph, dict(study.database.frames)
    forest = {name: replace(keys, references=()) for name, keys in graph.tables.items()}
    written: dict[str, set[str]] = {}
    for name, table in tables.items():
        keys, helpers = graph.tables[name], study.helpers[name]
        written[name] = {column for link in table.links for column in link.copies} | study.built[name]
        gone = written[name] - {column for link in table.links for column in link.learned}
        owners, replaced = [table.owner.reference] if table.owner else [], set()
        if table.owner and written[parent := owners[0].table] & set(owners[0].to):
            if ROW not in frames[parent]:
                frames[parent] = frames[parent].assign(**{ROW: np.arange(len(frames[parent])) + 1})
                unique = (*filter(None, [forest[parent].key]), *forest[parent].unique)
                forest[parent] = replace(forest[parent], key=(ROW,), unique=unique)
            replaced = set(owners[0].columns)
            gone, written[name] = gone | replaced, written[name] | replaced
            helpers = helpers | {OWNER_ROW: _owner_rows(study, table.owner)}
            owners = [Reference((OWNER_ROW,), parent, (ROW,))]
        frames[name] = frames[name].drop(columns=list(gone)).assign(**helpers)
        key, *others = (_kept(each, gone, replaced) for each in (keys.key, *keys.unique))
        order = None if keys.order in gone else keys.order
        forest[name] = TableKeys(key, tuple(filter(None, others)), tuple(owners), order, reasons=keys.reasons)
    return frames, KeyGraph(forest, graph.person)


def _owner_rows(study: Study, owner: Link) -> pd.Series:
    """Orphans get numbers past the last row's."""
    frames, rows = study.database.frames, study.database.parents[owner.table, owner.at]
    beyond = len(frames[owner.reference.table]) + key_codes(frames[owner.table], owner.reference.columns)
    return pd.Series(np.where(rows == ORPHAN, beyond, rows) + 1, dtype="Int64").mask(rows == EMPTY)


def _kept(key: tuple[str, ...], gone: set[str], replaced: set[str]) -> tuple[str, ...]:
    if replaced and replaced <= set(key):
        key = (OWNER_ROW, *(each for each in key if each not in replaced))
    return () if gone & set(key) else key
