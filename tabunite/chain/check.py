"""The self-check: does a model's own output tell the people it learned from, from those it never saw?

It runs the gate's privacy tests on the modelled values, which are at hand, so it infers nothing again.
"""

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.metrics.gate import Check, check_scores
from tabunite.metrics.scoring import score_tables
from tabunite.metrics.tables import AlignedColumn, Rows, Tables
from tabunite.schema.table import Schema

# Shares of whole copies are left to `copied_people`, which held-out people can speak for in any table.
_TESTS = ("copied_people", "near_copy_share", "exposure_auc", "pooled_auc", "attribute_advantage")
_ROWS_A_PERSON, _FEWEST_ROWS, _MOST_ROWS = 15, 500, 2_000


def rows_to_check(schema: Schema) -> int:
    """Many more than a small table has, as anyone who holds the model could draw."""
    return min(max(_ROWS_A_PERSON * schema.rows, _FEWEST_ROWS), _MOST_ROWS)


def self_check(
    schema: Schema, real: Values, people: np.ndarray | None, held_out: np.ndarray, drawn: Values, seed: int
) -> Check:
    columns, cells, made = [], {}, {}
    for name, column in schema.columns.items():
        shown = column.as_shown(real[name])
        if len(pd.unique(shown)) < 2:
            continue
        if isinstance(column, LabelColumn):
            columns.append(AlignedColumn(name, "category", np.array(["", *column.labels], object)))
            cells[name], made[name] = (
                np.nan_to_num(each + 1).astype(np.int32) for each in (shown, drawn[name])
            )
        else:
            columns.append(AlignedColumn(name, "number"))
            cells[name], made[name] = shown, drawn[name]
    if not columns:
        return Check("self_check", True, "no column is learned, so there was nothing to test", complete=False)
    rows = Rows(cells, people)
    tables = Tables(columns, rows.take(~held_out), Rows(made), rows.take(held_out))
    metrics = score_tables(tables, _TESTS, seed).metrics
    metrics.pop("possibly_pasted", None)  # nobody can have pasted rows into the model's own draw
    return check_scores("self_check", metrics)
