"""Columns whose values go together only in certain ways: `size & box`."""

from dataclasses import dataclass
from itertools import combinations, product
from math import lgamma, log

import numpy as np

from tabunite.columns.base import Values
from tabunite.conditions import OneOf, Where
from tabunite.rowhash import hash_rows
from tabunite.rules.base import Columns, Rule, any_row_meets, pick_donors
from tabunite.rules.book import RuleBook
from tabunite.rules.evidence import Evidence

_FEW_NUMBERS = 31  # as many as a month has days
_FEW_LABELS = 300


@dataclass(frozen=True, kw_only=True)
class Combinations(Rule):
    rows: list[list[float]]
    forbidden: bool = False  # the rows never occur, rather than being the only ones that do

    @property
    def derives(self) -> bool:
        return False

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


def find_combinations(evidence: Evidence, book: RuleBook) -> None:
    few = [
        name
        for name, (_, distinct) in evidence.coded.items()
        if len(distinct) <= (_FEW_NUMBERS if name in evidence.numbers else _FEW_LABELS)
    ]
    for first, second in combinations(few, 2):
        is_linked = first in book.ancestors(second) or second in book.ancestors(first)
        if not is_linked and not book.covers([first, second]):
            found = _of_pair([first, second], evidence)
            book.rules += [found] if found and found.rows and not evidence.bars_a_public_label(found) else []


def _of_pair(names: list[str], evidence: Evidence) -> Combinations | None:
    (first, firsts), (second, seconds) = (evidence.coded[name] for name in names)
    statistics, threshold = evidence.statistics, evidence.threshold
    shape = (len(firsts) + 1, len(seconds) + 1)
    cells, both = (first + 1) * shape[1] + second + 1, (first >= 0) & (second >= 0)
    seen, counts = (
        np.bincount(each, minlength=shape[0] * shape[1]).reshape(shape)[1:, 1:]
        for each in (cells, cells[evidence.witnesses(both)])
    )
    rows, empty = int(counts.sum()), seen == 0
    if not rows or not empty.any():
        return None
    chance = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / rows**2
    unused, rare = float(chance[empty].sum()), counts[counts < statistics.least].sum()
    log_choices = lgamma(counts.size + 1) - lgamma(empty.sum() + 1) - lgamma((~empty).sum() + 1)
    # A closed list: much is ruled out, and so few combinations are seen once that none can be missing.
    is_closed = unused >= 0.2 and (counts == 1).sum() <= rows // 1000 and rare <= 0.02 * rows
    if is_closed and log_choices + rows * np.log1p(-unused) < threshold:
        return make_combinations(names, evidence)
    is_shared = (
        np.isin(evidence.coded[name][1], statistics.counts(evidence.values[name]).index) for name in names
    )
    never = empty & np.outer(*is_shared) & (rows * chance > log(counts.size) - threshold)
    listed = [[float(firsts[row]), float(seconds[column])] for row, column in np.argwhere(never)]
    return Combinations(names=names, rows=statistics.fact(listed, both) or [], forbidden=True)
