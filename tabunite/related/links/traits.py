"""What a child says of the parent that it wants: the few traits of a parent that go with its children."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.columns.labels import labels_of
from tabunite.counting import count_codes
from tabunite.personal.mentions import mask
from tabunite.privacy.statistics import Statistics
from tabunite.related.links.cells import numbers_of
from tabunite.schema.keys.matching import combined, factorized

ORDERED_KINDS = (Kind.number, Kind.datetime)
TRAIT_KINDS = (*ORDERED_KINDS, Kind.category, Kind.ordered, Kind.boolean)

_BINS = 12
_MOST_LABELS = 64
_MOST_TRAITS, _SHORT_LIST = 3, 10
_LEAST_INFORMATION = 0.01  # in nats, beyond chance
_EXACT_DEGREES, _DEGREE_GROWTH = 6, 1.5


@dataclass(frozen=True)
class Trait:
    """A parent's column as a small code. It holds only what enough *parents* share.

    A parent's cell is repeated in all its children, so among them even one person's would pass for common.
    """

    column: str
    cuts: tuple[float, ...] = ()  # for numbers and dates, the least of each bin
    labels: tuple[str, ...] = ()

    @classmethod
    def fit(cls, name: str, cells: pd.Series, kind: Kind, statistics: Statistics) -> Self:
        if kind not in ORDERED_KINDS:
            codes, values = factorized(cells)
            shared = statistics.counts(np.where(codes < 0, np.nan, codes)).nlargest(_MOST_LABELS)
            labels = labels_of(pd.Series(values[shared.index.to_numpy(int)]))
            return cls(name, labels=tuple(a for a, b in zip(labels, mask(labels), strict=True) if a == b))
        numbers = numbers_of(cells)
        numbers = np.where(np.isfinite(numbers), numbers, np.nan)
        bins = min(_BINS, statistics.people_in(~np.isnan(numbers)) // (2 * statistics.least))
        if bins < 2:
            return cls(name)
        shared = statistics.counts(numbers)
        if len(shared) <= _BINS and shared.sum() >= 0.9 * np.count_nonzero(~np.isnan(numbers)):
            return cls(name, tuple(shared.index[1:].tolist()))
        ordered = statistics.sorted(numbers)
        return cls(name, tuple(np.unique(ordered[np.arange(1, bins) * len(ordered) // bins]).tolist()))

    @classmethod
    def of_degrees(cls, name: str, degrees: np.ndarray, statistics: Statistics) -> Self:
        """The last bin begins at a degree that enough parents reach."""
        _, high = statistics.range(degrees.astype(float)) or (0, 0)
        steps = np.r_[2:_EXACT_DEGREES, np.round(_EXACT_DEGREES * _DEGREE_GROWTH ** np.arange(40))]
        return cls(name, tuple(steps[steps <= high].tolist()))

    def codes(self, parent: pd.DataFrame) -> np.ndarray:
        """From 1 up, and 0 for an empty cell or a rare label."""
        if self.cuts:
            numbers = numbers_of(parent[self.column])
            return np.where(np.isnan(numbers), 0, 1 + np.searchsorted(self.cuts, numbers, "right"))
        codes, values = factorized(parent[self.column])
        known = pd.Index(self.labels, dtype=object).get_indexer(
            pd.Index(labels_of(pd.Series(values)), dtype=object)
        )
        return np.r_[known + 1, 0][codes]


def coarse(cells: pd.Series, kind: Kind) -> np.ndarray:
    """Codes from 0 up that say nothing of the values: a number's bin, or how common a label is."""
    if kind in ORDERED_KINDS:
        return binned(numbers_of(cells))
    codes = factorized(cells)[0] + 1
    return np.argsort(np.argsort(-np.bincount(codes), kind="stable"))[codes].clip(0, _MOST_LABELS)


def binned(numbers: np.ndarray) -> np.ndarray:
    """Bins of about equal size from 1 up, in which equal numbers stay together. NaN is in bin 0."""
    bins = np.ceil(pd.Series(numbers).rank(pct=True).fillna(0).to_numpy() * _BINS)
    return np.unique(np.r_[0, bins], return_inverse=True)[1][1:]


def _entropy(*columns: np.ndarray) -> float:
    shares = count_codes(pd.factorize(combined(columns))[0]) / len(columns[0])
    return float(-(shares * np.log(shares)).sum())


def information(codes: np.ndarray, known: Sequence[np.ndarray], rng: np.random.Generator) -> float:
    """The most that the codes tell about one of the `known` columns, beyond chance."""
    shuffled = rng.permutation(codes)
    return max((_entropy(shuffled, each) - _entropy(codes, each) for each in known), default=0.0)


def choose_traits(
    candidates: Mapping[Trait, np.ndarray], known: Sequence[np.ndarray], rng: np.random.Generator
) -> list[Trait]:
    """Those that tell the most about one of the `known` columns, beyond what those before them tell.

    All arrays have a code for each child. What a trait tells by chance is found by shuffling it.
    """
    chosen: list[Trait] = []
    left = list(candidates)
    while known and left and len(chosen) < _MOST_TRAITS:
        given = combined([np.zeros(len(known[0]), int), *(candidates[each] for each in chosen)])
        by_block, shuffled = np.argsort(given), np.lexsort((rng.random(len(given)), given))
        mixed = np.empty_like(by_block)
        mixed[by_block] = shuffled
        told = {}
        for trait in left:
            real, chance = (combined([given, each]) for each in (candidates[trait], candidates[trait][mixed]))
            told[trait] = max(_entropy(chance, each) - _entropy(real, each) for each in known)
        best, *left = sorted(left, key=lambda trait: -told[trait])[:_SHORT_LIST]
        # Small samples show more by chance: about this much, by the spread of a chi-squared statistic.
        if told[best] < _LEAST_INFORMATION + _BINS / len(given):
            break
        chosen.append(best)
    return chosen
