"""A column follows from one other: from its value, its range, or a part of its date."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import lgamma

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import CALENDAR_PARTS, DatetimeColumn, calendar_part
from tabunite.conditions import Where
from tabunite.rules.base import Columns, Rule, any_row_meets, fill_gaps
from tabunite.rules.book import RuleBook
from tabunite.rules.edges import edge_between
from tabunite.rules.evidence import Evidence


@dataclass(frozen=True, kw_only=True)
class Lookup(Rule):
    """Each value of one column goes with one value of another: a city has its state."""

    keys: list[float]
    results: list[float]
    banded: bool = False  # keys are the starts of ranges: an age has its age group
    part: str = ""  # keys are this part of a date: a day has its weekday's name

    @property
    def is_plain(self) -> bool:
        """Whether the keys are the column's own values."""
        return not self.banded and not self.part

    def expected(self, keys: np.ndarray) -> np.ndarray:
        keys = calendar_part(keys, self.part)
        if self.banded:
            at = np.where(
                np.isnan(keys), -1, np.maximum(np.searchsorted(self.keys, keys, side="right") - 1, 0)
            )
        else:
            at = pd.Index(self.keys, dtype=float).get_indexer(pd.Index(keys))
        return np.append(self.results, np.nan)[at]

    def broken(self, values: Values, columns: Columns) -> np.ndarray:
        return (self.expected(values[self.names[0]]) != values[self.names[1]]) & self._is_bound(
            values, columns
        )

    def _is_bound(self, values: Values, columns: Columns) -> np.ndarray:
        return self.present(values) & ~columns[self.names[0]].is_placeholder(values[self.names[0]])

    def apply(self, values: Values, columns: Columns) -> None:
        expected, result = self.expected(values[self.names[0]]), values[self.names[1]]
        values[self.names[1]] = np.where(np.isnan(expected + result), result, expected)

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        unknown = np.isnan(self.expected(values[self.names[0]])) & self._is_bound(values, columns)
        if self.is_plain:
            values[self.names[0]][unknown] = rng.choice(self.keys, unknown.sum())
        self.apply(values, columns)

    def deduce(self, values: Values, columns: Columns) -> None:
        keys, results = (values[name] for name in self.names)
        fill_gaps(results, self.expected(keys))
        if self.is_plain and len(set(self.results)) == len(self.results):
            fill_gaps(keys, self._a_key_for(results))

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:
        if self.is_plain:
            fitting = self._a_key_for(values[self.names[1]])
            move = self.broken(values, columns) & np.isnan(given[self.names[0]]) & ~np.isnan(fitting)
            values[self.names[0]][move] = fitting[move]

    def _a_key_for(self, results: np.ndarray) -> np.ndarray:
        return pd.Series(results).map(dict(zip(self.results, self.keys, strict=True))).to_numpy()

    def permits(self, where: Where, columns: Columns) -> bool:
        return not self.is_plain or any_row_meets(
            np.column_stack([self.keys, self.results]), self.names, where
        )

    def describe(self) -> str:
        return " -> ".join(self.names) + ("" if self.is_plain else f" (by {self.part or 'range'})")


def make_lookup(names: list[str], evidence: Evidence, part: str = "") -> Lookup:
    """Each key's commonest result, among the pairs that enough people hold."""
    keys, results = (evidence.values[name] for name in names)
    pairs, counts = evidence.statistics_of(names).combinations([calendar_part(keys, part), results])
    pairs = pairs[np.argsort(-counts, kind="stable")]
    pairs = pairs[np.unique(pairs[:, 0], return_index=True)[1]]
    return Lookup(names=names, keys=pairs[:, 0].tolist(), results=pairs[:, 1].tolist(), part=part)


def find_lookups(evidence: Evidence, book: RuleBook) -> None:
    for lookup in (*_by_calendar(evidence), *_by_value(evidence)):  # a year is exact, and a band is not
        if len(lookup.keys) > 1 and not evidence.bars_a_public_label(lookup):
            book.add(lookup)


def _by_value(evidence: Evidence) -> Iterator[Lookup]:
    """Coarse keys first, so that a state follows from the city and the city from the postcode."""
    coded = evidence.coded
    names = sorted(coded, key=lambda name: (len(coded[name][1]), name in evidence.numbers))
    screened = evidence.screened(names)
    for at, key in enumerate(names):
        by_key = screened[np.argsort(screened[:, at], kind="stable")]
        by_key = by_key[~np.isnan(by_key[:, at])]
        changes = np.abs(np.diff(by_key, axis=0)) > 0
        possible = [each for each in np.flatnonzero(~changes[~changes[:, at]].any(axis=0)) if each != at]
        is_number, keys = key in evidence.numbers, evidence.values[key]
        is_discrete = possible and (
            not is_number or evidence.statistics.counts(keys).sum() >= 0.98 * np.sum(~np.isnan(keys))
        )
        for other in possible:
            pair, results = [key, names[other]], len(coded[names[other]][1])
            may_be_bands = is_number and changes[:, other].sum() < results < min(len(coded[key][1]), 50)
            if may_be_bands and (bands := _bands(pair, evidence)):
                yield bands
            elif is_discrete and _follows(coded[key][0], coded[pair[1]][0], evidence):
                yield make_lookup(pair, evidence)


def _by_calendar(evidence: Evidence) -> Iterator[Lookup]:
    coded = evidence.coded
    few = [name for name in coded if len(coded[name][1]) <= 31]
    dates = [name for name in coded if isinstance(evidence.columns[name], DatetimeColumn) and few]
    for key, part in product(dates, CALENDAR_PARTS):
        codes = pd.factorize(calendar_part(evidence.values[key], part))[0]
        for name in few:
            if name != key and _follows(codes, coded[name][0], evidence):
                yield make_lookup([key, name], evidence, part)


def _follows(keys: np.ndarray, results: np.ndarray, evidence: Evidence) -> bool:
    """Whether rows with one key all agree, as they would not if people's results fell at random."""
    both = (keys >= 0) & (results >= 0)
    one_each = np.zeros(keys.max() + 1, int)
    one_each[keys[both]] = results[both]
    if not both.any() or (one_each[keys[both]] != results[both]).any():
        return False
    witnesses = evidence.witnesses(both)
    keys, results = keys[witnesses], results[witnesses]
    shares, sizes = np.bincount(results) / len(results), np.bincount(keys)
    logs = np.log(shares[shares > 0])
    sizes, groups = np.unique(sizes[sizes > 1], return_counts=True)
    chances = (count * np.logaddexp.reduce(size * logs) for size, count in zip(sizes, groups, strict=True))
    return bool(sum(chances) < evidence.threshold)


def _bands(names: list[str], evidence: Evidence) -> Lookup | None:
    keys, results = (evidence.values[name] for name in names)
    bands = pd.Series(keys).groupby(results).agg(["min", "max"]).dropna().sort_values("min")
    ends_and_starts = bands["max"].to_numpy()[:-1], bands["min"].to_numpy()[1:]
    if len(bands) < 2 or np.greater_equal(*ends_and_starts).any():
        return None
    counts = pd.Series(results[evidence.witnesses(~np.isnan(keys + results))]).value_counts()
    log_chance = lgamma(len(counts) + 1) + sum(map(lgamma, counts + 1)) - lgamma(counts.sum() + 1)
    gaps = zip(*ends_and_starts, strict=True)
    starts = [-1e308, *(edge_between(end, start, names[0], evidence) for end, start in gaps)]
    shared = [
        evidence.statistics.fact((start, result), (results == result) & ~np.isnan(keys))
        for start, result in zip(starts, bands.index.tolist(), strict=True)
    ]
    kept = list(filter(None, shared))
    if (
        log_chance >= evidence.threshold
        or not all(shared[1:-1])
        or len(kept) < 2
        or min(np.diff(starts)) <= 0
    ):
        return None
    return Lookup(
        names=names, keys=[start for start, _ in kept], results=[each for _, each in kept], banded=True
    )
