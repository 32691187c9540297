"""Telling generated rows that copy a real one."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.fakes.column import FakeColumn
from tabunite.privacy.people import fixed_columns
from tabunite.privacy.statistics import Statistics
from tabunite.rowhash import hash_rows
from tabunite.schema.table import Schema

TELLING = 0.1  # a part of a row points to its person if fewer people than this would share it by chance
_MOST_PATTERNS = 16


@dataclass(frozen=True)
class CopyGuard:
    """Hashes of the real rows, and of telling parts of them, that too few people share.

    It lives in memory only, and is never saved or pickled. Made-up columns play no part: a row is no less a
    copy for having a new id.
    """

    guarded: list[tuple[list[str], np.ndarray]]  # columns, and sorted hashes of the real rows in those
    invented: dict[str, pd.Series]

    @classmethod
    def of(cls, schema: Schema, real: pd.DataFrame) -> Self | None:
        if not schema.policy.is_safe:
            return None
        made_up = [name for name, column in schema.columns.items() if isinstance(column, FakeColumn)]
        whole, real = real, schema.structures.split(real)
        people = schema.person.numbers(schema.structures.beside(whole, real)) if schema.person else None
        invented = {str(name): column.copy() for name, column in real.items() if str(name) in made_up}
        statistics = Statistics(schema.policy, people)
        values = {name: cells for name, cells in schema.values_of_parts(real).items() if name not in made_up}
        shown = {name: schema.columns[name].as_shown(cells) for name, cells in values.items()}
        names = [name for name, cells in shown.items() if len(pd.unique(cells)) > 1]
        if len(names) < 2:  # one value alone is no row, and the schema has seen to it
            return cls([], invented)

        def rare_hashes(part: list[str], rows: np.ndarray | bool) -> tuple[list[str], np.ndarray]:
            hashes = hash_rows([shown[name] for name in part])
            return part, np.unique(hashes[rows & ~statistics.is_shared(hashes)])

        withheld = {name: ~schema.columns[name].allows(values[name]) for name in names}
        parts = [*_without_withheld_cells(withheld), *_fixed_for_a_person(shown, names, statistics.people)]
        telling = _Telling({name: shown[name] for name in names}, statistics.people)
        guarded = [rare_hashes(part, rows & telling(part)) for part, rows in parts if len(part) > 1]
        return cls([rare_hashes(names, True), *guarded], invented)

    def copied(self, values: Values) -> np.ndarray:
        copied = np.zeros(len(next(iter(values.values()))), bool)
        for names, real in self.guarded:
            if len(real):
                hashes = hash_rows([values[name] for name in names])
                copied |= real[np.minimum(np.searchsorted(real, hashes), len(real) - 1)] == hashes
        return copied


def _without_withheld_cells(withheld: dict[str, np.ndarray]) -> Iterator[tuple[list[str], np.ndarray]]:
    """The rest of a row with a clipped number or a rare label is a copy, whatever stands in that cell.

    Gives the columns that remain, and the rows for which they do. The rarest patterns are taken as one.
    """
    names, cells = np.array(list(withheld), object), np.column_stack(list(withheld.values()))
    rows = np.flatnonzero(cells.any(axis=1))
    patterns, which, counts = np.unique(cells[rows], axis=0, return_inverse=True, return_counts=True)
    ranks = np.minimum(np.argsort(np.argsort(-counts, kind="stable")), _MOST_PATTERNS)
    for rank in np.unique(ranks):
        marked = np.zeros(len(cells), bool)
        marked[rows[ranks[which] == rank]] = True
        yield list(names[~patterns[ranks == rank].any(axis=0)]), marked


def _fixed_for_a_person(
    values: Values, names: list[str], people: np.ndarray | None
) -> Iterator[tuple[list[str], bool]]:
    """What stays the same from one of a person's rows to the next describes the person in any row."""
    if people is not None:
        yield fixed_columns({name: values[name] for name in names}, people), True


class _Telling:
    """For each real row, whether these of its cells would hardly meet in anyone else by chance."""

    def __init__(self, values: Values, people: np.ndarray | None) -> None:
        self._values = values
        self._people = len(next(iter(values.values()))) if people is None else int(people.max()) + 1

    def __call__(self, names: list[str]) -> np.ndarray:
        others = [self._log_shares(name) for name in self._values if name not in names]
        return self._of_whole_rows - np.sum(others, axis=0) < np.log(TELLING / self._people)

    @cached_property
    def _of_whole_rows(self) -> np.ndarray:
        return sum(map(self._log_shares, self._values), np.zeros(1))

    def _log_shares(self, name: str) -> np.ndarray:
        codes = pd.factorize(self._values[name], use_na_sentinel=False)[0]
        return np.log(np.bincount(codes) / len(codes))[codes]
