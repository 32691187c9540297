"""Two values that many real people hold, that no real row holds together, and that synthetic rows do."""

from typing import NamedTuple

import numpy as np

from tabunite.metrics.tables import AlignedColumn, Rows, Tables
from tabunite.report.levels import Levels

SEARCHED_COLUMNS = 80
_SEARCHED_ROWS, _VERIFIED = 20_000, 200
_LEAST_EXPECTED = 5  # real people, were the two columns unrelated; with fewer, chance explains the gap


class Combination(NamedTuple):
    first: str
    second: str
    rows: int  # synthetic


def unseen_combinations(tables: Tables, columns: list[AlignedColumn], seed: int) -> list[Combination]:
    """The most frequent first. They are looked for in a sample, and then counted in all rows."""
    train, rng = tables.train, np.random.default_rng(seed)
    levels = [Levels.of(column, train) for column in columns[:SEARCHED_COLUMNS]]
    cells = [(each, number) for each in levels for number in range(len(each.names))]
    if not cells:
        return []
    real, made = (_together(levels, rows.sample(_SEARCHED_ROWS, rng)) for rows in (train, tables.synthetic))
    expected = np.outer(real.diagonal(), real.diagonal()) * train.headcount
    candidates = np.triu(made * ((real == 0) & (expected >= _LEAST_EXPECTED)), 1)
    order = np.argsort(-candidates, axis=None, kind="stable")[: min(_VERIFIED, np.count_nonzero(candidates))]
    found = []
    for pair in zip(*np.unravel_index(order, candidates.shape), strict=True):
        (first, ours), (second, theirs) = (cells[each] for each in pair)
        in_real, in_made = (
            int(np.sum((first.codes(rows) == ours) & (second.codes(rows) == theirs)))
            for rows in (train, tables.synthetic)
        )
        if not in_real:
            names = (
                f"{first.column.name}: {first.names[ours]}",
                f"{second.column.name}: {second.names[theirs]}",
            )
            found.append(Combination(*names, in_made))
    return sorted(found, key=lambda each: -each.rows)


def _together(levels: list[Levels], rows: Rows) -> np.ndarray:
    """The share of rows in every two levels."""
    flags = np.hstack([each.codes(rows)[:, None] == np.arange(len(each.names)) for each in levels])
    numbers = flags.astype(np.float32)
    return numbers.T @ numbers / len(rows)
