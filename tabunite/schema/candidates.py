"""The groupings of a table's rows that may be people, and the choice among them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from enum import IntEnum
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns import subjects
from tabunite.columns.identifiers import DOUBT
from tabunite.columns.inference import Examined
from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.columns.personal import header_words
from tabunite.schema.recurrence import Codes, Fixed
from tabunite.text.formats import is_missing_word

_FEW, _MANY = 10, 60  # groups; a list of products, branches or doctors often has a number in between
_LARGEST_HOUSEHOLD = 8  # on average
_MOST_PATTERNS = 32  # of empty cells
_PARTS_OF_NAMES = ("first name", "last name")
_SEXES = {"m", "f", "w", "male", "female", "man", "woman", "männlich", "weiblich", "男", "女"}


class Rank(IntEnum):
    staff = 0
    unclear = 1
    subject = 2


@dataclass(frozen=True, eq=False)
class Candidate:
    columns: list[str]
    reason: str
    rank: Rank
    numbers: np.ndarray
    is_named: bool = True  # by one column, rather than found by agreement
    is_doubtful: bool = False  # the column may be no id at all

    @cached_property
    def people(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def repeats(self) -> int:
        return len(self.numbers) - self.people

    def shared_repeats(self, other: "Candidate") -> int:
        return len(self.numbers) - len(pd.unique(self.numbers * other.people + other.numbers))


def cell_codes(cells: pd.Series, sort: bool = False) -> np.ndarray:
    """A code for each value, whatever its case and padding, and -1 for an empty cell or a word for one."""
    codes, values = pd.factorize(cells, sort=sort)
    if pd.api.types.infer_dtype(np.asarray(values)) == "string":
        text = pa.array(np.asarray(values), pa.string())
        folded = pd.factorize(pd.Series(text, dtype="string[pyarrow]").str.strip().str.lower())[0]
        codes = np.r_[np.where(is_missing_word(text), -1, folded), -1][codes]
    return codes.astype(np.int32)


def number_people(codes: np.ndarray) -> np.ndarray:
    """Rows with equal codes get one number. A row with gaps joins the only full row that it matches."""
    numbers, is_empty = _group(codes), codes < 0
    is_full, is_blank = ~is_empty.any(axis=0), is_empty.all(axis=0)
    partial = np.flatnonzero(~is_full & ~is_blank)
    if len(partial) and is_full.any():
        full = np.flatnonzero(is_full)[np.unique(numbers[is_full], return_index=True)[1]]
        patterns = _group(is_empty[:, partial])
        for pattern in np.argsort(-np.bincount(patterns), kind="stable")[:_MOST_PATTERNS]:
            rows = partial[patterns == pattern]
            keys = _group(codes[:, np.r_[full, rows]][~is_empty[:, rows[0]]])
            known, asked = keys[: len(full)], keys[len(full) :]
            owners = np.zeros(len(keys), np.int64)
            owners[known] = numbers[full]
            is_matched = np.bincount(known, minlength=len(keys))[asked] == 1
            numbers[rows[is_matched]] = owners[asked[is_matched]]
    return pd.factorize(np.where(is_blank, -1 - np.arange(len(numbers)), numbers))[0]


def _group(codes: np.ndarray) -> np.ndarray:
    groups = np.zeros(codes.shape[1], np.int64)
    for column in codes:
        groups = pd.factorize(groups * (int(column.max(initial=0)) + 2) + column + 1)[0]
    return groups


def choose_candidate(examined: Mapping[Any, Examined]) -> Candidate | None:
    """The likeliest person, or the household around them. None if nobody recurs."""
    columns = [_Column(str(name), each) for name, each in examined.items()]
    columns = [each for each in columns if len(each.codes) and each.codes.max() > 0]
    if not columns:
        return None
    candidates = [found for each in columns if (found := each.as_candidate())]
    for found in _by_agreement(columns):
        # An id that says the same is the plainer answer, and the agreement speaks for it.
        twins = [each for each in candidates if _are_alike(each, found)]
        for twin in twins:
            candidates[candidates.index(twin)] = replace(twin, rank=max(twin.rank, found.rank))
        candidates += [] if twins else [found]
    candidates = [each for each in candidates if _is_plausible(each)]
    if not candidates:
        return None
    rank = max(each.rank for each in candidates)
    best = [each for each in candidates if each.rank == rank]
    most = max((each.repeats for each in best if each.people >= _MANY), default=0)
    chosen = max(best, key=lambda each: (each.repeats >= most / 4, each.people))
    finest = chosen
    for wider in sorted(candidates, key=lambda each: -each.people):
        if wider.people < chosen.people and _surrounds(wider, finest):
            chosen = wider
    return chosen if chosen.repeats else None


def _are_alike(one: Candidate, other: Candidate) -> bool:
    fewer, more = sorted((one.people, other.people))
    return fewer > 0.95 * more and one.shared_repeats(other) >= 0.8 * max(one.repeats, other.repeats)


def _is_plausible(candidate: Candidate) -> bool:
    if candidate.rank == Rank.subject:
        return True
    return candidate.repeats > 0 and candidate.people >= (_MANY if candidate.rank == Rank.staff else _FEW)


def _surrounds(wider: Candidate, person: Candidate) -> bool:
    """Whether the groups of `wider` hold whole people, and few enough each to leave a table to learn from."""
    is_nested = wider.shared_repeats(person) >= 0.9 * person.repeats - 2
    is_small = person.people <= _LARGEST_HOUSEHOLD * wider.people and wider.people >= 2 * _FEW
    if person.rank < Rank.subject:  # perhaps a visit or an order, of which one person has any number
        is_small = is_small or wider.people >= _MANY
    if wider.is_doubtful and not person.is_named:  # more likely a postcode than a household
        return False
    is_same_person = wider.rank == Rank.subject and not wider.is_named
    return is_nested and wider.rank > Rank.staff and (is_small or is_same_person)


class _Column:
    def __init__(self, name: str, examined: Examined) -> None:
        self.name, self.header, self.plain = name, header_words(name), examined.plain
        self.kind, self.sort = examined.inference.kind, examined.inference.sort
        self.is_declared = examined.inference.reason == "declared"
        self.is_doubtful = examined.inference.reason.startswith(DOUBT)
        self.is_ordered = self.plain.dtype.kind in "iufMm" and self.kind not in FAKE_KINDS
        self.codes = cell_codes(self.plain, sort=self.is_ordered)
        self.distinct = int(self.codes.max(initial=-1)) + 1

    def says(self, pattern: str) -> bool:
        return bool(re.search(pattern, self.header))

    def as_candidate(self) -> Candidate | None:
        is_subject_id = self.says(subjects.SUBJECT_ID)
        if self.kind == Kind.personal and self.sort not in _PARTS_OF_NAMES:
            reason, is_subject = "a personal value that repeats", self.distinct >= _FEW
        elif self.kind == Kind.identifier or (is_subject_id and not self.is_declared and self.distinct > 2):
            reason, is_subject = "an id that repeats", is_subject_id or self.says(subjects.SUBJECT)
        else:
            return None
        if self.says(subjects.THING) and not is_subject_id:
            return None
        rank = Rank.staff if self.says(subjects.STAFF) else Rank.subject if is_subject else Rank.unclear
        return Candidate([self.name], reason, rank, number_people(self.codes[None]), True, self.is_doubtful)

    @cached_property
    def evidence(self) -> np.ndarray:
        """The codes without the zeros of an amount, which strangers share in many columns at once."""
        if self.kind != Kind.number or self.distinct <= _FEW:
            return self.codes
        return np.where(self.plain.eq(0).fillna(False), -1, self.codes).astype(np.int32)

    @cached_property
    def is_birth(self) -> bool:
        if self.says(subjects.BIRTH):
            is_other = self.says(f"{subjects.THING}|{subjects.SUMMARY}|weight|place")
            return self.distinct > 2 and not is_other
        if self.plain.dtype.kind != "M":
            return False
        # Days that lie scattered over decades, unlike those of a calendar.
        days = (self.plain.max() - self.plain.min()).days
        return days > max(20 * 365, 2 * self.distinct) and self.plain.dt.day.nunique() > 4

    @cached_property
    def is_trait(self) -> bool:
        if self.is_birth or self.says(subjects.TRAIT) or self.kind == Kind.personal:
            is_of_many = self.says(subjects.STAFF) or self.says(subjects.SUMMARY)
            return not is_of_many and (self.says(subjects.TRAIT) or not self.says(subjects.THING))
        labels = self.plain.dropna().unique() if self.distinct <= 4 else ()
        return len({str(each).lower() for each in labels} & _SEXES) >= 2

    @property
    def is_stamp(self) -> bool:
        """Whether each copy of a row may have a value of its own here."""
        is_unique = self.distinct > 0.9 * int(np.count_nonzero(self.codes >= 0))
        is_serial = self.plain.dtype.kind in "iuM" and not self.says(subjects.QUANTITY)
        return is_unique and (self.kind in FAKE_KINDS or is_serial)

    @property
    def names_things(self) -> bool:
        if self.says(subjects.THING) or self.says(subjects.LISTED_CODE) or self.says(subjects.STAFF):
            return True
        if self.kind == Kind.category and self.plain.dtype.kind == "O":
            return not self.is_trait
        return (self.kind == Kind.datetime or self.says(subjects.MOMENT)) and not self.is_birth


def _by_agreement(columns: list[_Column]) -> Iterator[Candidate]:
    table = Codes(np.array([each.evidence for each in columns]), np.array([c.is_ordered for c in columns]))
    seen = set()
    for fixed in table.fixed_together(np.array([each.is_trait for each in columns])):
        key = [columns[at] for at in sorted(fixed.columns)]
        if fixed.lift >= 1.5 and frozenset(key) not in seen:
            seen.add(frozenset(key))
            found = _candidate(key, "they are fixed together")
            if (rank := _rank(fixed, key, found)) is not None:
                yield replace(_without_occasion(key, found), rank=rank)
    content = [each for each in columns if not each.is_stamp]
    if len(content) > 1:
        table = Codes(np.array([each.codes for each in content]), np.zeros(len(content), bool))
        if table.are_duplicated(np.arange(len(content))):
            found = _candidate(content, "whole rows are duplicated")
            has_traits = any(each.is_trait for each in content)
            if found.people >= _MANY and (has_traits or not _is_thing(content, found, by_header=True)):
                yield replace(found, rank=Rank.subject)


def _candidate(key: list[_Column], reason: str) -> Candidate:
    numbers = number_people(np.array([each.codes for each in key]))
    return Candidate([each.name for each in key], reason, Rank.unclear, numbers, is_named=False)


def _without_occasion(key: list[_Column], found: Candidate) -> Candidate:
    """The lines of one purchase agree in its time and place too, but the traits alone span all purchases."""
    traits = [each for each in key if each.is_trait]
    has_occasion = any(each.says(f"{subjects.MOMENT}|{subjects.THING}") and not each.is_trait for each in key)
    if not has_occasion or (len(traits) < 3 and not any(each.is_birth for each in traits)):
        return found
    wider = _candidate(traits, found.reason)
    return wider if wider.people >= max(_MANY, found.people / _LARGEST_HOUSEHOLD) else found


def _rank(fixed: Fixed, key: list[_Column], found: Candidate) -> Rank | None:
    """A product is as fixed to its price as a person to a birth date, so what the columns hold decides."""
    traits = sum(each.is_trait for each in key)
    births = [each for each in key if each.is_birth]
    if traits > 1 and any(each.distinct > found.people / 2 for each in births):
        return Rank.subject
    if fixed.lift < 4:
        return None
    sizes = np.bincount(found.numbers)
    # As many groups of equal size would be as hard to tell apart. Lumps in coarse columns leave few.
    groups = sizes.sum() ** 2 / np.square(sizes).sum()
    is_certain = fixed.confirmed >= 8
    is_slight = found.repeats < 0.1 * sizes.sum() and np.mean(sizes[sizes > 1]) < 3
    if is_slight and not births and not any(each.kind in FAKE_KINDS for each in key):
        return None  # a few look-alikes
    if (births or traits > 1) and (found.people >= _FEW if is_certain else groups >= _MANY):
        return Rank.subject
    if groups < _MANY or _is_thing(key, found, by_header=traits > 0):
        return None
    if traits and fixed.confirmed > 1:
        return Rank.subject
    # Measurements alone come in lumps by nature, so they count only where most rows recur.
    is_usual = found.repeats > 0.3 * len(found.numbers)
    return Rank.unclear if fixed.is_clear and is_certain and is_usual and not _has_formula(key) else None


def _has_formula(key: list[_Column]) -> bool:
    """Whether one of the numbers can nearly be worked out from the others."""
    ranks = np.array([each.codes[:: max(1, len(each.codes) // 2000)] for each in key if each.is_ordered])
    ranks = ranks[ranks.std(axis=1) > 0] if len(ranks) else ranks
    return len(ranks) > 1 and np.linalg.eigvalsh(np.corrcoef(ranks))[0] < 0.1


def _is_thing(key: list[_Column], found: Candidate, by_header: bool) -> bool:
    """Whether the groups have a name, as products, towns and days do and people without an id do not."""
    for column in key:
        is_name = column.distinct > 0.3 * found.people
        if column.says(subjects.THING) and (is_name or not by_header):
            return True
        is_clock = column.kind == Kind.number and column.says(r"\b(?:time\w*|hour|minute)\b")
        is_calendar = column.kind == Kind.datetime and column.distinct < _MANY
        if (is_clock or is_calendar or (is_name and column.names_things)) and not by_header:
            return True
    return False
