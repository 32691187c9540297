"""The table that a model learns from: numbers and labels, without what the schema withholds."""

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.fakes.column import FakeColumn
from tabunite.rules.base import number_column, pick_donors
from tabunite.rules.evidence import Evidence
from tabunite.rules.lookup import Lookup
from tabunite.schema.table import Schema


def learned_values(schema: Schema, evidence: Evidence, rng: np.random.Generator, seed: int) -> Values:
    """The real values, without labels that mark a few people, and with the empty parts of cells filled."""
    _hide_lone_labels(schema, evidence, values := dict(evidence.values), rng)
    return schema.structures.padded(values, schema.columns, seed)


def training_table(schema: Schema, evidence: Evidence, seed: int = 0) -> pd.DataFrame:
    values = learned_values(schema, evidence, rng := np.random.default_rng(seed), seed)
    table = schema.to_modelled(values)
    for coded in schema.codes:
        # Beside its label, a code is given some other row's number, so that it does not look empty.
        is_code = np.isin(values[coded], number_column(schema.columns, coded).codes)
        donors = rng.choice(np.flatnonzero(~is_code & ~np.isnan(values[coded])), is_code.sum())
        table.loc[is_code, coded] = table[coded].array[donors]
    for name, column in table.items():
        # A helper column is given a value where its own column is empty, so that it never decides emptiness.
        if name not in schema.columns and column.hasnans and column.notna().any():
            empty = column.isna().to_numpy()
            table.loc[empty, name] = column.array[rng.choice(np.flatnonzero(~empty), empty.sum())]
        if name not in schema.columns and isinstance(column.dtype, pd.CategoricalDtype):
            table[name] = table[name].cat.remove_unused_categories()
    return table


def _hide_lone_labels(schema: Schema, evidence: Evidence, values: Values, rng: np.random.Generator) -> None:
    """Where a column's rare labels are under 5 people's all together, a placeholder would mark those people.

    So their few rows take a common label: a rare city, that of another city in its state.
    """
    lookups = [rule for rule in schema.rules if isinstance(rule, Lookup)]
    for name, column in schema.columns.items():
        rare = ~column.allows(values[name])
        if not (isinstance(column, LabelColumn) and column.labels and rare.any()):
            continue
        if evidence.statistics.fact(True, rare) and not isinstance(column, FakeColumn):
            continue
        values[name] = values[name].copy()
        followers = [values[rule.names[1]] for rule in lookups if rule.names[0] == name]
        groups = np.nan_to_num(followers[-1], nan=-np.inf) if followers else np.zeros(schema.rows)
        values[name][rare] = values[name][pick_donors(groups, rare, ~rare & ~np.isnan(values[name]), rng)]
