"""Columns whose values go together only in certain ways: `size & box`."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from tabunite.columns.base import Values
from tabunite.columns.labels import LabelColumn
from tabunite.conditions import OneOf, Where
from tabunite.rowhash import hash_rows
from tabunite.rules.base import Columns, Rule, any_row_meets, pick_donors
from tabunite.rules.evidence import Evidence


@dataclass(frozen=True, kw_only=True)
class Combinations(Rule):
    rows: list[list[float]]
    forbidden: bool = False  # the rows never occur, rather than being the only ones that do

    derives = False

    @property
    def ties_values(self) -> bool:
        return not self.forbidden

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        listed = np.isin(
            hash_rows([values[name] for name in self.names]), hash_rows(list(np.array(self.rows).T))
        )
        is_rare = np.any([columns[name].is_placeholder(values[name]) for name in self.names], axis=0)
        return (listed == self.forbidden) & self.present(values) & ~is_rare

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        broken = self.broken(values, columns)
        if broken.any() and not broken.all():
            donors = pick_donors(values[self.names[0]], broken, ~broken, rng)
            for name in self.names:
                values[name][broken] = values[name][donors]

    def options(self, name: str, columns: Columns) -> list[float]:
        if isinstance(column := columns[name], LabelColumn):
            return list(map(float, range(len(column.labels))))
        return sorted({row[self.names.index(name)] for row in self.rows})

    def permits(self, where: Where, columns: Columns) -> bool:
        if not self.forbidden:
            return any_row_meets(np.array(self.rows), self.names, where)
        conditions = [where.get(name) for name in self.names]
        choices = [each.values for each in conditions if isinstance(each, OneOf)]
        return len(choices) < len(conditions) or any(list(row) not in self.rows for row in product(*choices))

    @property
    def declaration(self) -> str:
        return " & ".join(self.names)

    def describe(self) -> str:
        how = "never occur" if self.forbidden else "are the only ones"
        return f"{self.declaration}: {len(self.rows):,} combination(s) {how}"


def make_combinations(names: list[str], evidence: Evidence) -> Combinations:
    """Those that enough people hold, as the only ones."""
    rows, _ = evidence.statistics_of(names).combinations([evidence.values[name] for name in names])
    return Combinations(names=names, rows=rows.tolist())
