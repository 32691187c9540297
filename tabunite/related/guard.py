"""Telling drawn rows, histories and families that copy a real one.

A copy equals what fewer than five people share, and would hardly have met it by chance. Made-up cells and
helper columns play no part.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from scipy.special import gammaln

from tabunite.bundle import Bundle
from tabunite.columns.base import Values
from tabunite.columns.labels import labels_of
from tabunite.fakes.column import FakeColumn
from tabunite.related.plan import by_name, named
from tabunite.related.rows import Rows, summed_hashes
from tabunite.related.study import Study
from tabunite.rowhash import hash_rows
from tabunite.sampling.copies import TELLING, CopyGuard

_ALIKE, _MOST_UNDERRATED = 500, 100


@dataclass(frozen=True)
class Watch:
    """What is guarded at one level."""

    rows: CopyGuard  # of each row with its ancestors' cells
    cells: list[str]  # its own columns, by which histories and families are compared
    histories: np.ndarray  # hashes of all of one owner's rows, with what lies under them
    families: np.ndarray  # of a row with all that lies under it


@dataclass(frozen=True)
class Guard:
    """It lives in memory, or in a pipeline's cache beside the real rows, and never in a model file."""

    levels: dict[str, Watch]

    @classmethod
    def of(cls, studies: Mapping[str, Study]) -> Self:
        watches: dict[str, Watch] = {}
        below: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {name: [] for name in studies}
        for name, study in reversed(list(studies.items())):
            names = [each for each in study.users if not isinstance(study.columns[each], FakeColumn)]
            cells, shown = (
                [each for each in names if each in study.shape.cells],
                {each: study.columns[each].as_shown(study.values[each]) for each in names},
            )
            derived = {each for rule in study.rules if rule.derives for each in rule.writes}
            chances = {each: _log_shares(shown[each]) for each in names if each not in derived}
            size, parts = len(study.rows), below[name][::-1]
            hashes = _hashes([*(shown[each] for each in cells), *(part for part, _ in parts)], size)
            own = (chances[each] for each in cells if each in chances)
            chance = np.sum([np.zeros(size), *own, *(part for _, part in parts)], axis=0)
            families, histories = _telling(study, hashes, chance) if parts else hashes[:0], hashes[:0]
            if study.above:
                counts = study.counts
                summed = summed_hashes(hashes, study.owner, len(counts))
                chance = np.bincount(study.owner, chance, len(counts)) + gammaln(counts + 1)
                chance = np.minimum(chance, 0) + _log_shares(counts)
                histories = _telling(study.above, summed, np.where(counts * len(names) > 1, chance, 0))
                below[study.above.shape.name].append((summed, chance))
            watches[name] = Watch(_rows(study, names, shown, chances), cells, histories, families)
        return cls(watches)

    def copied(self, level: str, rows: Rows) -> np.ndarray:
        """The rows that make a real family with what lies under them, or have a real history."""
        return self._look(level, rows)[1]

    def _look(self, level: str, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
        watch, copied, parts = self.levels[level], np.zeros(len(rows), bool), []
        for name in (name for name in reversed(self.levels) if name in rows.below):
            children = rows.below[name]
            parts.append(summed_hashes(self._look(name, children)[0], children.owner, len(rows)))
            copied |= np.isin(parts[-1], self.levels[name].histories)
        hashes = _hashes([*(rows.values[name] for name in watch.cells), *parts], len(rows))
        return hashes, copied | np.isin(hashes, watch.families)

    def to_bundle(self) -> Bundle:
        def stored(watch: Watch) -> Bundle:
            invented = {name: labels_of(each.dropna()) for name, each in watch.rows.invented.items()}
            meta = {"cells": watch.cells, "invented": invented, "parts": [x for x, _ in watch.rows.guarded]}
            arrays = {str(at): hashes for at, (_, hashes) in enumerate(watch.rows.guarded)}
            return Bundle(meta, arrays | {"histories": watch.histories, "families": watch.families})

        return by_name({name: stored(watch) for name, watch in self.levels.items()})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        def loaded(part: Bundle) -> Watch:
            guarded = [(names, part.arrays[str(at)]) for at, names in enumerate(part.meta["parts"])]
            invented = {name: pd.Series(each, dtype=object) for name, each in part.meta["invented"].items()}
            arrays = part.arrays["histories"], part.arrays["families"]
            return Watch(CopyGuard(guarded, invented), part.meta["cells"], *arrays)

        return cls({name: loaded(part) for name, part in named(bundle).items()})


def _rows(study: Study, names: list[str], shown: Values, chances: Values) -> CopyGuard:
    """A top table is guarded as any single table is."""
    source = study.source
    schema = source.table.schema.without(source.table.ties.helpers)
    if not study.above and not study.traits.is_tiny and schema.columns:
        guard = CopyGuard.of(schema, source.frame)
        assert guard is not None
        return guard
    parts = schema.structures.split(source.frame)
    invented = {name: parts[name] for name, each in schema.columns.items() if isinstance(each, FakeColumn)}
    if len(chances) < 2 or not set(names) & set(study.shape.cells) or study.traits.is_tiny:
        return CopyGuard([], invented)
    hashes = hash_rows([shown[name] for name in names])
    return CopyGuard([(names, _telling(study, hashes, np.sum(list(chances.values()), axis=0)))], invented)


def _telling(study: Study, hashes: np.ndarray, log_chances: np.ndarray) -> np.ndarray:
    """The rare ones that a new person would hardly hold too.

    The chances take the cells for independent, and so are too low. How often real people who are about as
    unlikely agree with each other says by how much, within a limit.
    """
    codes, distinct = pd.factorize(hashes)
    holders, limit = study.statistics.holders(codes, len(distinct))[codes], np.log(TELLING / len(hashes))
    rising = np.argsort(log_chances)[: np.count_nonzero(log_chances < limit)]
    if len(rising) >= _ALIKE:
        is_lone = pd.Series(holders[rising] > 1).rolling(_ALIKE).mean().to_numpy() <= TELLING
        limit = log_chances[rising[is_lone]].max(initial=limit - np.log(_MOST_UNDERRATED))
    return np.unique(hashes[(log_chances <= limit) & (holders < study.statistics.least)])


def _hashes(columns: list[np.ndarray], rows: int) -> np.ndarray:
    floats = [(each >> np.uint64(11)).astype(float) if each.dtype == np.uint64 else each for each in columns]
    return hash_rows([np.ones(rows), *floats])


def _log_shares(cells: np.ndarray) -> np.ndarray:
    codes = pd.factorize(cells, use_na_sentinel=False)[0]
    return np.log(np.bincount(codes) / len(codes))[codes]
