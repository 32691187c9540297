"""One table in which people recur, seen as a table of people and a table of their rows."""

from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.keys import KeyGraph, Reference, TableKeys
from tabunite.metrics.registry import RELATED_SCORERS
from tabunite.metrics.related.database import Database, Side
from tabunite.metrics.tables import Rows, Tables
from tabunite.privacy.people import fixed_columns
from tabunite.schema.keys.families import Families
from tabunite.schema.keys.profiles import profile_tables
from tabunite.schema.keys.roles import find_order
from tabunite.settings import TableSettings

PEOPLE, ROWS = "people", "rows"
_OWNER = Reference(("person",), PEOPLE, ("person",))
# A history has no keys of its own to break.
HISTORY_METRICS = [
    name for name in RELATED_SCORERS if name not in ("orphan_share", "duplicate_keys", "graph_reuse")
]


def as_history(tables: Tables, real: pd.DataFrame, settings: TableSettings) -> Database | None:
    """None unless people recur, and the synthetic table says whose its rows are."""
    train = tables.train
    if train.headcount == len(train) or tables.synthetic.people is None:
        return None
    names = fixed_columns({column.name: train[column] for column in tables.columns}, train.whose)
    fixed = [column for column in tables.columns if column.name in names]
    changing = [column for column in tables.columns if column.name not in names]
    order = settings.order or None
    if settings.order is None:
        profiles = profile_tables({ROWS: real})[ROWS].columns
        candidates = [profiles[column.name] for column in changing if column.name in profiles]
        order, _ = find_order(candidates, train.whose) or (None, "")
    graph = KeyGraph({PEOPLE: TableKeys(), ROWS: TableKeys(references=(_OWNER,), order=order)}, PEOPLE)
    ours, made = _side(train, graph), _side(tables.synthetic, graph)
    fresh = tables.outsiders and _side(tables.outsiders, graph)
    parts = {
        PEOPLE: Tables(fixed, ours.rows[PEOPLE], made.rows[PEOPLE], None),
        ROWS: replace(tables, columns=changing),
    }
    reason = "everyone in the holdout has rows in the real table too" if tables.holdout else tables.no_holdout
    return Database(graph, parts, ours, made, fresh or None, [ROWS], reason, repeated=fixed)


def _side(rows: Rows, graph: KeyGraph) -> Side:
    _, first, person = np.unique(rows.whose, return_index=True, return_inverse=True)
    families = Families(graph, {PEOPLE: len(first), ROWS: len(rows)}, {(ROWS, _OWNER): person})
    return Side({PEOPLE: rows.take(first), ROWS: rows}, families, {})
