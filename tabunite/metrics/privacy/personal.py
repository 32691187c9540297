"""Real names, contacts and identifiers, in whichever column of the output they turn up."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
import pandas as pd
from scipy.stats import poisson

from tabunite.columns.kinds import Kind
from tabunite.columns.personal import holds_personal
from tabunite.metrics.privacy.spelling import chance_matches, counter_start, keys_of, phrases
from tabunite.metrics.results import Gated, Scores, share_noise
from tabunite.metrics.tables import AlignedColumn, Rows, Tables
from tabunite.privacy.policy import SAFE
from tabunite.text.formats import MISSING_WORDS

_CONTACT = r"@|(?:\d\D{0,2}){7}"  # e-mail addresses, and phone, card and account numbers
_ONE_WORD = r"[A-Za-zÀ-ž'-]{1,14}"
_SHORT = r"\d{0,4}|[a-z\d]{0,3}"  # in another column, so short a value may mean anything
_RARE_CHANCE = 1e-4
_WORD_NOISE = 0.1
_COUNTER_SHARE = 0.4  # of the numbers in a counter's range: a holdout or a filter leaves gaps
_COUNTER_SLACK = 20  # and may take its first numbers
_NO_GAPS = 0.9
# The yardsticks share their labels with the scored table, and reading those is most of the work.
_KEYS: WeakKeyDictionary[AlignedColumn, np.ndarray] = WeakKeyDictionary()
_PHRASES: WeakKeyDictionary[AlignedColumn, pd.Series] = WeakKeyDictionary()


@dataclass(frozen=True)
class _Spelled:
    """A column whose labels are numbered alike across all columns. 0 stands for no value."""

    column: AlignedColumn
    labels: np.ndarray
    keys: np.ndarray
    known: pd.Index  # the text of each key

    def opened(self, wanted: np.ndarray) -> "_Spelled":
        """With each text taken for a value inside it that `wanted` marks."""
        if (runs := _PHRASES.get(self.column)) is None:
            _PHRASES[self.column] = runs = phrases(self.labels)
        inside = pd.Series(self.known.get_indexer(pd.Index(runs)).clip(0), runs.index)
        keys, found = self.keys.copy(), inside[wanted[inside.to_numpy()]]
        keys[found.index] = found
        return replace(self, keys=np.where(wanted[self.keys], self.keys, keys))

    def of(self, rows: Rows) -> np.ndarray:
        return self.keys[rows[self.column]]

    def distinct(self, rows: Rows, wanted: np.ndarray) -> np.ndarray:
        """One label for each of the rows' values, among the keys that `wanted` marks."""
        codes = pd.unique(rows[self.column])
        codes = codes[wanted[self.keys[codes]] & (self.keys[codes] > 0)]
        return self.labels[codes[np.unique(self.keys[codes], return_index=True)[1]]]


@dataclass(frozen=True)
class _Finding:
    source: AlignedColumn
    found_in: AlignedColumn
    share: Gated
    contacts: int = 0  # cells that chance does not explain
    unclear: int = 0  # cells with contacts or identifiers that fresh real rows would hold too


@dataclass(frozen=True)
class _Match:
    """One real column's values, looked for in one synthetic column."""

    tables: Tables
    source: _Spelled
    target: _Spelled
    holders: np.ndarray  # by key: how many real people hold it in the source column
    natural: np.ndarray  # by fresh real row: how many other people hold its value

    @cached_property
    def made(self) -> np.ndarray:
        return self.holders[self.target.of(self.tables.synthetic)]

    @cached_property
    def share(self) -> Gated:
        """Values that many people hold, such as a placeholder or a common first name, point at nobody."""
        ideal = _is_rare(self.natural).mean()
        sizes = (self.tables.people_in(len(rows)) for rows in (self.made, self.natural))
        return Gated(_is_rare(self.made).mean(), ideal, share_noise(ideal, *sizes))

    def chance(self, among: np.ndarray) -> tuple[float, Gated]:
        """The matches to expect of values made like those that `among` marks, and the share against that."""
        made = self.target.distinct(self.tables.synthetic, among)
        real = self.source.distinct(self.tables.train, _is_rare(self.holders))
        if not (self.share.value and len(made)):
            return 0.0, self.share
        count = chance_matches(real, made)
        ideal = min(count / len(made), 1) * float(np.mean(self.target.of(self.tables.synthetic) > 0))
        return count, Gated(self.share.value, ideal, share_noise(ideal, len(made), len(real)))

    def as_identifiers(self, first: float, density: float) -> _Finding:
        share, unclear = self.share, int(_is_rare(self.made).sum())
        if density < _NO_GAPS:
            _, by_chance = self.chance(np.ones(len(self.holders), bool))
            share = min(share, by_chance, key=Gated.excess)
            unclear *= self.target.column is self.source.column and by_chance.excess() > 0
        elif first >= 100 and first % 10 ** (len(f"{first:.0f}") - 1) <= _COUNTER_SLACK:
            # Any numbering from 1000 meets a counter that starts there, but only a copy meets one from 7341.
            share = share._replace(ideal=share.value)
        return _Finding(self.source.column, self.target.column, share, unclear=unclear)

    def as_personal(self, is_word: bool) -> _Finding:
        count, by_chance = self.chance(self.holders == 0)
        share = min(self.share, by_chance, key=Gated.excess)
        if is_word:
            # Stand-ins are spread more evenly than real names, and one word alone names nobody.
            spread = np.mean(self.natural >= SAFE.least_people) - np.mean(self.made >= SAFE.least_people)
            ideal = min(share.ideal + max(float(spread), 0), 1)
            share = Gated(share.value, ideal, max(share.noise, _WORD_NOISE * (1 - ideal)))
        cells = pd.Series(self.target.labels[self.tables.synthetic[self.target.column][self.made > 0]])
        cells = cells[cells.str.contains(_CONTACT)]
        finding = _Finding(self.source.column, self.target.column, share)
        if cells.nunique() <= (poisson.isf(_RARE_CHANCE, count) if count else 0):
            return finding
        if not self.natural.any():
            return replace(finding, contacts=len(cells))
        return replace(finding, unclear=len(cells))


def score_personal_values(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    labelled = [column for column in tables.columns if not column.numeric]
    spelled, keys = _spell([*tables.private, *labelled, *tables.extra])
    findings, scores.details["personal_share"] = [], {}
    for source in spelled:
        holders = _holders(source, tables, len(keys))
        if holders.any() and (found := list(_search(source, holders, spelled, keys, tables))):
            findings += found
            worst = max(found, key=lambda each: (each.share.value > 0, each.share.excess()))
            scores.details["personal_share"][source.column.name] = {
                "rows": round(worst.share.value * len(tables.synthetic)),
                "share": float(worst.share.value),
                "ideal": float(worst.share.ideal),
                "found_in": worst.found_in.name,
                "is_beyond_chance": bool(worst.share.excess() > 0 or any(each.contacts for each in found)),
            }
    for name, is_identifier in (("personal_share", False), ("identifier_share", True)):
        if own := [each for each in findings if (each.source.kind == "identifier") == is_identifier]:
            worst = max(own, key=lambda each: each.share.excess())
            scores.add_gated(name, *worst.share)
            scores.places[name] = worst.found_in.name
            unclear = "recurring_identifiers" if is_identifier else "recurring_contacts"
            scores.metrics[unclear] = float(max(each.unclear for each in own))
    if "personal_share" in scores.metrics:
        scores.metrics["real_contacts"] = float(sum(each.contacts for each in findings))
        scores.places["real_contacts"] = max(findings, key=lambda each: each.contacts).found_in.name
    else:
        scores.skipped |= dict.fromkeys(
            ("personal_share", "real_contacts"), "the table has no personal or free-text column"
        )
    if "identifier_share" not in scores.metrics:
        scores.skipped["identifier_share"] = "the table has no ids but row numbers"


def _spell(columns: list[AlignedColumn]) -> tuple[list[_Spelled], pd.Series]:
    labels = {column: column.labels for column in columns if column.labels is not None}
    new = {column: each for column, each in labels.items() if column not in _KEYS}
    if new:
        _KEYS.update(
            zip(new, _parted(keys_of(np.concatenate(list(new.values()))), new.values()), strict=True)
        )
    numbers, keys = pd.factorize(np.concatenate([np.array([""], object), *(_KEYS[each] for each in labels)]))
    known = pd.Index(keys)
    numbers[known.isin(keys_of(np.array([*MISSING_WORDS])))[numbers]] = 0
    own = _parted(numbers[1:], labels.values())
    return [_Spelled(*each, known) for each in zip(labels, labels.values(), own, strict=True)], pd.Series(
        keys
    )


def _parted(values: np.ndarray, like: Iterable[np.ndarray]) -> list[np.ndarray]:
    return np.split(values, np.cumsum([len(each) for each in like], dtype=int))[:-1]


def _holders(source: _Spelled, tables: Tables, count: int) -> np.ndarray:
    """How many real people hold each of a column's personal values. Most labels are not personal."""
    holders = tables.train.holders(source.of(tables.train), count)
    holders[0] = 0
    if source.column not in tables.private:
        real = np.flatnonzero(holders[source.keys])
        holders[source.keys[real[~holds_personal(pd.Series(source.labels[real]))]]] = 0
    return holders


def _search(
    source: _Spelled, holders: np.ndarray, columns: list[_Spelled], keys: pd.Series, tables: Tables
) -> Iterator[_Finding]:
    is_identifier = source.column.kind == "identifier"
    real = source.distinct(tables.train, holders > 0)
    first, density = (counter_start(real) if is_identifier else None) or (np.inf, 0.0)
    if first <= _COUNTER_SLACK and density >= _COUNTER_SHARE:
        return  # plain row numbers recur in any honest table
    is_word = bool(pd.Series(real[:1_000]).str.fullmatch(_ONE_WORD).mean() > 0.8)
    if not is_word and source.column.kind in (Kind.personal, Kind.identifier):
        columns = [each.opened(holders > 0) for each in columns]
    itself = next(each for each in columns if each.column is source.column)
    own = _Match(tables, source, itself, holders, _fresh_holders(source, holders, tables))
    matches = [own]
    for target in columns:
        if target is not itself and len(shared := target.keys[holders[target.keys] > 0]):
            held = holders.copy()
            held[shared[keys[shared].str.fullmatch(_SHORT).to_numpy()]] = 0
            there = held[target.of(tables.train)]  # a manager is an employee too
            natural = max(own.natural, there, key=lambda each: (_is_rare(each).mean(), each.any()))
            matches.append(replace(own, target=target, holders=held, natural=natural))
    for match in matches:
        if match is own or match.made.any():
            yield match.as_identifiers(first, density) if is_identifier else match.as_personal(is_word)


def _fresh_holders(source: _Spelled, holders: np.ndarray, tables: Tables) -> np.ndarray:
    """For fresh real rows: how many other real people hold the same value."""
    left_out = (holders[source.of(tables.train)] - 1).clip(min=0)
    return left_out if tables.outsiders is None else np.append(left_out, holders[source.of(tables.outsiders)])


def _is_rare(holders: np.ndarray) -> np.ndarray:
    return (holders > 0) & (holders < SAFE.least_people)
