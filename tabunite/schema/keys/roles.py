"""Which table holds the people, which reference owns a row, and which column orders an owner's rows."""

import re
from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from tabunite.columns import subjects
from tabunite.columns.dtypes import unwrap
from tabunite.keys import Reference, TableKeys
from tabunite.personal import headers
from tabunite.privacy.policy import SAFE
from tabunite.schema.keys import names
from tabunite.schema.keys.matching import matched, repeats
from tabunite.schema.keys.profiles import ColumnProfile, TableProfile
from tabunite.schema.keys.uniqueness import COUNTER, PERIOD

_LARGEST_HOUSEHOLD = 8  # on average
_ACCOUNT = r"\b(?:account|acct)$"
_SORTED = 0.95  # the share of steps between an owner's rows that do not go back
_CHANGING = 0.3  # the share of owners with several rows for whom a column must change
_NO_EVENT = r"\b(?:updated?|modified|changed|end|ended|until|due|expir\w+|discharged?|closed|loaded)\b"

Tables = Mapping[str, TableProfile]
Keys = Mapping[str, TableKeys]


def parents_of(table: TableProfile, reference: Reference, tables: Tables) -> np.ndarray:
    theirs = tables[reference.table].columns
    return matched(
        [table.columns[name].coded for name in reference.columns],
        [theirs[name].coded for name in reference.to],
    )


def find_person(tables: Tables, keys: Keys) -> tuple[str, str] | None:
    """The table of the people whom the others are about, or of their households, and why."""
    ranks = {name: rank for name, table in tables.items() if (rank := _personhood(table, keys))}
    if not ranks:
        return None
    person = max(ranks, key=ranks.__getitem__)
    reason = (
        "its name or key says that it lists people" if ranks[person][1] else "its columns describe people"
    )
    for _ in tables:
        wider = [
            each.table
            for each in keys[person].references
            if each.table != person
            and ranks.get(each.table, (0, 0))[1] > 1
            and _LARGEST_HOUSEHOLD * tables[each.table].rows
            >= tables[person].rows
            >= 0.9 * tables[each.table].rows
            and np.mean(parents_of(tables[person], each, tables) >= 0) > 0.9
        ]
        if not wider:
            break
        person, reason = wider[0], f"each of its rows holds a few of {person}"
    return person, reason


def _personhood(table: TableProfile, keys: Keys) -> tuple[int, ...] | None:
    """Customers rank above accounts, and those above the staff who serve them."""
    own = keys[table.name]
    if own.lookup or not table.rows:
        return None
    referring = {name for each in own.references for name in each.columns}
    key = [table.columns[name] for name in own.key if name not in referring and len(own.key) == 1]
    about = [" ".join(table.nouns), *(" ".join(names.nouns(each.words)) for each in key)]
    titles = [each for each in about if names.is_of_people(each)]
    children = sum(each.table == table.name != name for name in keys for each in keys[name].references)
    traits = sum(
        each.says(f"{subjects.TRAIT}|{subjects.BIRTH}") or bool(headers.sorts_named(" ".join(each.words)))
        for each in table.columns.values()
    )
    if not titles and (traits < 2 or not children or re.search(subjects.THING, about[0])):
        return None
    is_staff = any(map(names.is_staff, titles))
    standing = 0 if not titles else 1 if is_staff else 2 if re.search(_ACCOUNT, titles[0]) else 3
    is_tied = children > 0 or bool(own.references)
    return is_tied * (standing or 2), standing, traits > 0, children > 0, table.rows


def owner_first(table: TableProfile, tables: Tables, keys: Keys, person: str | None) -> tuple[Reference, ...]:
    """The likeliest owner comes first. One that is seldom filled, or to very few rows, owns nothing."""
    references = keys[table.name].references
    above_each = {each.table: ancestors(each.table, keys, table.name) for each in references}
    rows = {each: parents_of(table, each, tables) for each in references}
    filled = {each: float(np.mean(rows[each] >= 0)) if table.rows else 1.0 for each in references}

    def claim(reference: Reference) -> tuple[object, ...]:
        parent, above = tables[reference.table], above_each[reference.table]
        runs = np.count_nonzero(np.diff(rows[reference])) + 1
        return (
            not keys[parent.name].lookup and parent is not table,
            person in (parent.name, *above) and not _is_by_staff(reference, table),
            filled[reference] > 0.75,
            # A line's order is nearer to it than that order's customer.
            sum(not keys[each].lookup for each in above & above_each.keys()),
            table.nouns[: len(parent.nouns)] == parent.nouns,
            len(reference.columns) == 1,
            runs < 1.1 * len(pd.unique(rows[reference])),  # the rows are stored in its order
        )

    def may_own(reference: Reference) -> bool:
        is_few = tables[reference.table].rows < 2 * SAFE.least_people <= table.rows
        return (reference.table == person or not is_few) and filled[reference] > (
            0.1 if reference.table == person else 0.5
        )

    return tuple(
        replace(each, may_own=each.may_own and may_own(each))
        for each in sorted(references, key=claim, reverse=True)
    )


def _is_by_staff(reference: Reference, table: TableProfile) -> bool:
    return table.columns[reference.columns[0]].says(r"\b(?:updated|modified|approved|manager|head)\b")


def ancestors(name: str, keys: Keys, avoiding: str = "") -> set[str]:
    found, waiting = {name, avoiding}, [name]
    while waiting:
        new = {each.table for each in keys[waiting.pop()].references} - found
        found |= new
        waiting += new
    return found - {name, avoiding}


def find_order(columns: list[ColumnProfile], owners: np.ndarray) -> tuple[str, str] | None:
    """The date or counter that puts one owner's rows in order, and why. A negative owner is nobody."""
    rows = np.flatnonzero(owners >= 0)
    rows = rows[np.argsort(owners[rows], kind="stable")]
    is_step = np.diff(owners[rows]) == 0
    stepping, found = owners[rows[1:]][is_step], []
    for column in columns if is_step.any() else ():
        is_moment = column.sort == "moment"
        is_counter = column.sort == "whole" and _counts_up(column)
        if not (is_moment or is_counter) or column.says(subjects.BIRTH) or column.filled < 0.9 * len(owners):
            continue
        steps = np.diff(ranks_of(column.cells)[rows])[is_step]
        rising, falling = float(np.mean(steps > 0)), float(np.mean(steps < 0))
        is_sorted = min(rising, falling) <= (1 - _SORTED) * (rising + falling)
        is_distinct = not repeats(
            np.where(owners >= 0, owners * (len(column.values) + 1) + column.codes + 1, -1)
        )
        changes = len(pd.unique(stepping[steps != 0])) > _CHANGING * len(pd.unique(stepping))
        if changes and (is_moment or is_sorted or (is_distinct and len(steps) > 50)):
            merit = (is_moment, not column.says(_NO_EVENT), is_sorted, column.is_full, is_distinct)
            found.append((merit, column.name))
    if not found:
        return None
    (is_moment, _, is_sorted, *_), name = max(found, key=lambda each: each[0])
    what = "a date or time" if is_moment else "a counter or period"
    return (
        name,
        f"{what} that changes between one owner's rows" + ", which are stored in its order" * is_sorted,
    )


def _counts_up(column: ColumnProfile) -> bool:
    is_row_number = column.is_unique and not column.says(PERIOD)
    return column.says(f"{COUNTER}|{PERIOD}") and not column.says(subjects.QUANTITY) and not is_row_number


def ranks_of(cells: pd.Series) -> np.ndarray:
    """Whole numbers in the order of the values, with dates that are held as text in the order of time."""
    codes, values = pd.factorize(cells)
    plain = unwrap(pd.Series(values, name=cells.name))[0]
    return np.r_[pd.factorize(plain, sort=True)[0], -1][codes]
