"""The table that a model learns from: numbers and labels, without what the schema withholds."""

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.rules.base import pick_donors
from tabunite.rules.lookup import Lookup
from tabunite.schema.table import Schema


def training_table(schema: Schema, values: Values, seed: int = 0) -> pd.DataFrame:
    rng, values = np.random.default_rng(seed), dict(values)
    _replace_rare_labels(schema, values, rng)
    table = schema.to_modelled(values)
    for name, column in table.items():
        # A helper column is given a value where its own column is empty, so that it never decides emptiness.
        if name not in schema.columns and column.hasnans and column.notna().any():
            empty = column.isna().to_numpy()
            table.loc[empty, name] = column.array[rng.choice(np.flatnonzero(~empty), empty.sum())]
        if name not in schema.columns and isinstance(column.dtype, pd.CategoricalDtype):
            table[name] = table[name].cat.remove_unused_categories()
    return table


def _replace_rare_labels(schema: Schema, values: Values, rng: np.random.Generator) -> None:
    """Each takes a common label of its column: a rare city, that of another city in its state."""
    lookups = [rule for rule in schema.rules if isinstance(rule, Lookup)]
    for name, column in schema.columns.items():
        rare = ~column.allows(values[name])
        if not isinstance(column, LabelColumn) or not rare.any():
            continue
        values[name] = values[name].copy()
        if not column.labels:
            values[name][rare] = np.nan
            continue
        followers = [values[rule.names[1]] for rule in lookups if rule.names[0] == name]
        groups = np.nan_to_num(followers[-1], nan=-np.inf) if followers else np.zeros(schema.rows)
        values[name][rare] = values[name][pick_donors(groups, rare, ~rare & ~np.isnan(values[name]), rng)]
