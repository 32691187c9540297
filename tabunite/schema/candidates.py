"""The groupings of a table's rows that may be people, and the choice among them."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tabunite.columns import subjects
from tabunite.columns.inference import Examined
from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.schema.clues import Clues
from tabunite.schema.grouping import FEW, MANY, Grouping, Rank, number_people
from tabunite.schema.recurrence import CodedTable, Fixed, are_duplicated

DUPLICATED = "whole rows are duplicated"
_LARGEST_HOUSEHOLD = 8  # on average


def choose_candidate(examined: Mapping[Any, Examined]) -> Grouping | None:
    """The likeliest person, or the household around them. None if nobody recurs."""
    columns = [Clues(str(name), each) for name, each in examined.items()]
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
    most = max((each.repeats for each in best if each.people >= MANY), default=0)
    chosen = max(best, key=lambda each: (each.repeats >= most / 4, each.people))
    finest = chosen
    for wider in sorted(candidates, key=lambda each: -each.people):
        if wider.people < chosen.people and _surrounds(wider, finest):
            chosen = wider
    return chosen if chosen.repeats else None


def _are_alike(one: Grouping, other: Grouping) -> bool:
    fewer, more = sorted((one.people, other.people))
    return fewer > 0.95 * more and one.shared_repeats(other) >= 0.8 * max(one.repeats, other.repeats)


def _is_plausible(candidate: Grouping) -> bool:
    if candidate.rank == Rank.subject:
        return True
    return candidate.repeats > 0 and candidate.people >= (MANY if candidate.rank == Rank.staff else FEW)


def _surrounds(wider: Grouping, person: Grouping) -> bool:
    """Whether the groups of `wider` hold whole people, and few enough each to leave a table to learn from."""
    is_nested = wider.shared_repeats(person) >= 0.9 * person.repeats - 2
    is_small = person.people <= _LARGEST_HOUSEHOLD * wider.people and wider.people >= 2 * FEW
    if person.rank < Rank.subject:  # perhaps a visit or an order, of which one person has any number
        is_small = is_small or wider.people >= MANY
    if wider.is_doubtful and not person.is_named:  # more likely a postcode than a household
        return False
    is_same_person = wider.rank == Rank.subject and not wider.is_named
    return is_nested and wider.rank > Rank.staff and (is_small or is_same_person)


def _by_agreement(columns: list[Clues]) -> Iterator[Grouping]:
    table = CodedTable(
        np.array([each.evidence for each in columns]), np.array([c.is_ordered for c in columns])
    )
    seen, seen_people = set(), False
    for fixed in table.fixed_together(np.array([bool(each.trait) for each in columns])):
        key = [columns[at] for at in sorted(fixed.columns)]
        if fixed.lift >= 1.5 and frozenset(key) not in seen:
            seen.add(frozenset(key))
            found = _candidate(key, "they are fixed together")
            if (rank := _rank(fixed, key, found)) is not None and not _is_contradicted(fixed, columns, found):
                seen_people = True
                yield replace(_without_occasion(key, found), rank=rank)
    if not seen_people:
        for each in columns:
            if each.birthdays_recur:
                yield replace(_candidate([each], "a date of birth that repeats"), rank=Rank.subject)
    if duplicates := _duplicates([each for each in columns if not each.is_stamp]):
        yield duplicates


def _duplicates(content: list[Clues]) -> Grouping | None:
    if len(content) < 2 or not are_duplicated(np.array([each.codes for each in content])):
        return None
    found, traits = _candidate(content, DUPLICATED), _count_traits(content)
    if found.people >= MANY:
        is_person = traits > 0 or not _is_thing(content, found, by_header=True)
    else:  # as few different rows as a price list has
        is_nameless = found.people >= FEW and not _is_thing(content, found, by_header=False)
        is_repeated = found.repeats >= 2 * FEW and np.bincount(found.numbers).min() > 1
        is_person = len(content) > 2 and is_repeated and (traits > 1 or is_nameless)
    return replace(found, rank=Rank.subject) if is_person else None


def _count_traits(key: list[Clues]) -> int:
    traits = {each.trait for each in key} - {""}
    return 0 if all(re.search(subjects.STANDING, each) for each in traits) else len(traits)


def _candidate(key: list[Clues], reason: str) -> Grouping:
    numbers = number_people(np.array([each.codes for each in key]))
    return Grouping([each.name for each in key], reason, Rank.unclear, numbers, is_named=False)


def _without_occasion(key: list[Clues], found: Grouping) -> Grouping:
    """The lines of one purchase agree in its time and place too, but the traits alone span all purchases."""
    traits = [each for each in key if each.trait]
    if len(traits) < 2 or not any(each.says(subjects.MOMENT) and not each.trait for each in key):
        return found
    if len(traits) == 2 and not any(each.is_birth and each.kind == Kind.datetime for each in traits):
        return found
    wider = _candidate(traits, found.reason)
    return wider if wider.people >= max(MANY, found.people / _LARGEST_HOUSEHOLD) else found


def _rank(fixed: Fixed, key: list[Clues], found: Grouping) -> Rank | None:
    """A product is as fixed to its price as a person to a birth date, so what the columns hold decides."""
    traits = _count_traits(key)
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
    if (births or traits > 1) and (found.people >= FEW if is_certain else groups >= MANY):
        return Rank.subject
    if groups < MANY or _is_thing(key, found, by_header=traits > 0):
        return None
    if traits and fixed.confirmed > 1:
        return Rank.subject
    # Measurements alone come in lumps by nature, so they count only where most rows recur.
    is_usual = found.repeats > 0.3 * len(found.numbers)
    return Rank.unclear if fixed.is_clear and is_certain and is_usual and not _has_formula(key) else None


def _is_contradicted(fixed: Fixed, columns: list[Clues], found: Grouping) -> bool:
    """Whether weak agreement comes with rows that differ in what a person seldom changes, such as education.

    Such groups are the strata of a survey or the steps of a pay scale.
    """
    if fixed.is_clear or any(columns[at].is_birth or columns[at].kind in FAKE_KINDS for at in fixed.columns):
        return False
    first = np.unique(found.numbers, return_index=True)[1][found.numbers]
    later = np.flatnonzero(first != np.arange(len(first)))
    lasting = [each.codes for each in columns if each.trait and not each.says(subjects.DRIFTING)]
    return any(np.mean(codes[later] == codes[first[later]]) < 0.5 for codes in lasting)


def _has_formula(key: list[Clues]) -> bool:
    """Whether one of the numbers can nearly be worked out from the others."""
    ranks = np.array([each.codes[:: max(1, len(each.codes) // 2000)] for each in key if each.is_ordered])
    ranks = ranks[ranks.std(axis=1) > 0] if len(ranks) else ranks
    return len(ranks) > 1 and np.linalg.eigvalsh(np.corrcoef(ranks))[0] < 0.1


def _is_thing(key: list[Clues], found: Grouping, by_header: bool) -> bool:
    """Whether the groups have a name, as products, towns and days do and people without an id do not."""
    for column in key:
        is_name = column.distinct > 0.3 * found.people
        if column.says(subjects.THING) and (is_name or not by_header):
            return True
        is_clock = column.kind == Kind.number and column.says(r"\b(?:time\w*|hour|minute)\b")
        is_calendar = column.kind == Kind.datetime and column.distinct < MANY
        if (is_clock or is_calendar or (is_name and column.names_things)) and not by_header:
            return True
    return False
