"""A column follows from one other: from its value, its range, or a part of its date."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from math import lgamma, log

import numpy as np
import pandas as pd

from tabunite.columns.base import Values
from tabunite.columns.datetimes import CALENDAR_PARTS, DatetimeColumn, calendar_part
from tabunite.conditions import Where
from tabunite.rules.base import Columns, Rule, any_row_meets, fill_gaps
from tabunite.rules.book import RuleBook
from tabunite.rules.chance import slips
from tabunite.rules.edges import round_edge
from tabunite.rules.evidence import Evidence

_SCREENED_SLIPS = 10  # each of which differs from the row before it and from the one after

_Candidate = tuple[list[str], str, bool]  # key and result, the part of a date, and whether it may be in bands
_Found = tuple["Lookup", np.ndarray]  # with the rows that are its slips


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
    # A year is exact, and a band is not.
    for names, part, may_be_bands in (*_by_calendar(evidence), *_by_value(evidence)):
        if not book.can_derive(Lookup(names=names, keys=[], results=[])):
            continue
        found = (may_be_bands and _bands(names, evidence)) or _by_keys(names, part, evidence)
        if found:
            lookup, excused = found
            if len(lookup.keys) > 1 and not evidence.bars_a_public_label(lookup) and book.excuse(excused):
                book.add(lookup)


def _by_value(evidence: Evidence) -> Iterator[_Candidate]:
    """Coarse keys first, so that a state follows from the city and the city from the postcode."""
    coded = evidence.coded
    names = sorted(coded, key=lambda name: (len(coded[name][1]), name in evidence.numbers))
    screened, sizes = evidence.screened(names), np.array([len(coded[name][1]) for name in names])
    for at, key in enumerate(names):
        by_key = screened[np.argsort(screened[:, at], kind="stable")]
        by_key = by_key[~np.isnan(by_key[:, at])]
        changes = np.abs(np.diff(by_key, axis=0)) > 0
        conflicts = changes[~changes[:, at]].sum(axis=0)
        # Two flags that differ in a few rows are not one flag with slips: one implies the other.
        possible = (conflicts <= np.where(sizes + sizes[at] > 4, _SCREENED_SLIPS, 0)) & (
            np.arange(len(names)) != at
        )
        banded = (
            (changes.sum(axis=0) < sizes + _SCREENED_SLIPS)
            & (sizes < min(sizes[at], 50))
            & (key in evidence.numbers)
        )
        is_discrete = key not in evidence.numbers or _is_discrete(key, evidence)
        for other in np.flatnonzero(possible & (banded | is_discrete)):
            yield [key, names[other]], "", bool(banded[other])


def _is_discrete(name: str, evidence: Evidence) -> bool:
    codes, distinct = evidence.coded[name]
    shared = evidence.statistics.holders(codes, len(distinct)) >= evidence.statistics.least
    return bool(shared[codes[codes >= 0]].mean() >= 0.98)


def _by_calendar(evidence: Evidence) -> Iterator[_Candidate]:
    few = [name for name, (_, distinct) in evidence.coded.items() if len(distinct) <= 31]
    columns = [evidence.columns[name] for name in evidence.names if few]
    dates = [each.name for each in columns if isinstance(each, DatetimeColumn) and not each.is_duration]
    for key, part in product(dates, CALENDAR_PARTS):
        screened = evidence.screened([key, *few])
        parts = calendar_part(screened[:, 0], part)
        order = np.argsort(parts, kind="stable")
        conflicts = (np.abs(np.diff(screened[order, 1:], axis=0)) > 0)[np.diff(parts[order]) == 0].sum(axis=0)
        yield from (
            ([key, few[at]], part, False)
            for at in np.flatnonzero(conflicts <= _SCREENED_SLIPS)
            if few[at] != key
        )


def _by_keys(names: list[str], part: str, evidence: Evidence) -> _Found | None:
    """If rows with one key agree, as they would not if people's results fell at random."""
    if not part and names[0] in evidence.numbers and not _is_discrete(names[0], evidence):
        return None
    keys = (
        pd.factorize(calendar_part(evidence.values[names[0]], part))[0]
        if part
        else evidence.coded[names[0]][0]
    )
    results = evidence.coded[names[1]][0]
    both = (keys >= 0) & (results >= 0)
    if not both.any():
        return None
    pairs = (
        pd.Series(keys[both] * (results.max() + 1) + results[both])
        .value_counts(ascending=True)
        .index.to_numpy()
    )
    commonest = np.zeros(keys.max() + 1, int)
    commonest[pairs // (results.max() + 1)] = pairs % (results.max() + 1)
    excused = both & (commonest[keys] != results)
    witnesses = evidence.witnesses(both & ~excused)
    shares, sizes = np.bincount(results[witnesses]) / witnesses.sum(), np.bincount(keys[witnesses])
    logs = np.log(shares[shares > 0])
    sizes, groups = np.unique(sizes[sizes > 1], return_counts=True)
    chances = (count * np.logaddexp.reduce(size * logs) for size, count in zip(sizes, groups, strict=True))
    if not _is_evident(float(sum(chances)), excused, names[1], evidence):
        return None
    return make_lookup(names, evidence, part), excused


def _is_evident(log_chance: float, excused: np.ndarray, result: str, evidence: Evidence) -> bool:
    codes, distinct = evidence.coded[result]
    held, lost = (
        evidence.statistics.holders(each, len(distinct)) for each in (codes, np.where(excused, codes, -1))
    )
    # A value that enough people hold is no slip, if the rule would take much of it away.
    is_lost = ((held >= evidence.statistics.least) & (4 * lost > held)).any()
    count = evidence.statistics.people_in(excused)
    is_unlikely = log_chance + count * log(len(codes)) < evidence.threshold
    return bool(is_unlikely and count <= slips(-log_chance) and not is_lost)


def _bands(names: list[str], evidence: Evidence) -> _Found | None:
    keys, results = (evidence.values[name] for name in names)
    excused = _strays(keys, results)
    rows = ~np.isnan(keys + results) & ~excused
    bands = pd.Series(keys[rows]).groupby(results[rows]).agg(["min", "max"]).sort_values("min")
    ends_and_starts = bands["max"].to_numpy()[:-1], bands["min"].to_numpy()[1:]
    if len(bands) < 2 or np.greater_equal(*ends_and_starts).any():
        return None
    counts = pd.Series(results[evidence.witnesses(rows)]).value_counts()
    log_chance = lgamma(len(counts) + 1) + sum(map(lgamma, counts + 1)) - lgamma(counts.sum() + 1)
    if not _is_evident(log_chance, excused, names[1], evidence):
        return None
    starts = [-1e308]
    for end, start in zip(*ends_and_starts, strict=True):
        edge = round_edge(end, start, names[0], evidence, keys)
        starts.append(float(np.nextafter(edge, np.inf)) if edge == end else edge)
    shared = [
        evidence.statistics.fact((start, result), (results == result) & rows)
        for start, result in zip(starts, bands.index.tolist(), strict=True)
    ]
    kept = list(filter(None, shared))
    if not all(shared[1:-1]) or len(kept) < 2 or min(np.diff(starts)) <= 0:
        return None
    starts, labels = map(list, zip(*kept, strict=True))
    return Lookup(names=names, keys=starts, results=labels, banded=True), excused


def _strays(keys: np.ndarray, results: np.ndarray) -> np.ndarray:
    """The rows whose result differs from those of both their neighbours, in the order of the keys."""
    rows = np.flatnonzero(~np.isnan(keys + results))
    rows = rows[np.argsort(keys[rows], kind="stable")]
    differs = np.diff(results[rows], prepend=np.nan, append=np.nan) != 0
    is_alone = pd.Series(results[rows]).duplicated(keep=False).to_numpy() & differs[:-1] & differs[1:]
    return np.bincount(rows[is_alone], minlength=len(keys)) > 0
