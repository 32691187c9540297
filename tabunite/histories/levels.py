"""Which columns are fixed for a person, or for something of theirs such as an order, and which change."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.fakes.column import FakeColumn
from tabunite.privacy.policy import SAFE
from tabunite.rules.evidence import Evidence
from tabunite.schema.candidates import DUPLICATED
from tabunite.schema.grouping import cell_codes, number_people
from tabunite.schema.table import Schema

_MOST_SLIPS = 0.04  # the share of cells that may differ from their person's usual one
_OF_CHANCE = 0.15  # and their share of those that would if the column were shuffled
_FEWEST_REPEATS = 0.2  # the share of rows that must be a person's later ones, where no id says so
_NESTED = 0.98


@dataclass(frozen=True)
class RealLevel:
    """People, or the orders of each, or at last the rows themselves."""

    units: np.ndarray  # for each real row, from 0 up
    usual: dict[str, np.ndarray]  # for each fixed column, a row of each unit that holds its usual value
    ids: tuple[str, ...] = ()  # the columns that say which unit it is
    gaps: tuple[str, ...] = ()  # fixed columns that some of a unit's rows leave empty


def find_levels(schema: Schema, evidence: Evidence, frame: pd.DataFrame) -> list[RealLevel]:
    """From the people down to the rows. Only the rows, if nobody has a history."""
    every, levels = np.arange(schema.rows), []
    waiting = dict.fromkeys(schema.columns, every)
    if (units := _people(schema, evidence)) is not None and schema.person:
        parts = {str(name): cells for name, cells in schema.structures.split(frame).items()}
        codes = {
            name: cell_codes(parts[name])
            if isinstance(column, FakeColumn)
            else pd.factorize(evidence.values[name])[0]
            for name, column in schema.columns.items()
        }
        ids, changing = tuple(name for name in schema.person.columns if name in codes), dict(codes)
        while units is not None:
            level = _level(units, ids, changing)
            rest = {name: each for name, each in changing.items() if name not in level.usual}
            if not any(_tells_rows_apart(schema, name, each) for name, each in rest.items()):
                break
            levels.append(level)
            changing, waiting = rest, dict.fromkeys(rest, every)
            units, ids = _within(
                units, {x: y for x, y in rest.items() if schema.columns[x].kind == Kind.identifier}
            )
    return [*levels, RealLevel(every, waiting)]


def _people(schema: Schema, evidence: Evidence) -> np.ndarray | None:
    people, person = evidence.statistics.people, schema.person
    if people is None or person is None or person.reason == DUPLICATED or not _recur(people):
        return None
    if any(list(each.columns) == person.columns for each in schema.keys.references):
        return None  # those who share a manager
    return people if len(person.columns) == 1 or people.max() < (1 - _FEWEST_REPEATS) * len(people) else None


def _recur(units: np.ndarray) -> bool:
    return int(np.count_nonzero(np.bincount(units) > 1)) >= SAFE.least_people


def _tells_rows_apart(schema: Schema, name: str, codes: np.ndarray) -> bool:
    """Copies of a row that differ only in their row number are no history."""
    return not isinstance(schema.columns[name], FakeColumn) or codes.max() + 1 < np.count_nonzero(codes >= 0)


def _within(units: np.ndarray, ids: Mapping[str, np.ndarray]) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """The widest groups that an id makes inside the units, as an invoice's number does."""
    for name in sorted(ids, key=lambda each: ids[each].max()):
        groups = number_people(ids[name][None])
        inner = pd.factorize(groups.astype(np.int64) * len(units) + units)[0]
        if _recur(inner) and groups.max() >= _NESTED * inner.max() and inner.max() > units.max():
            return inner, (name,)
    return None, ()


def _level(units: np.ndarray, ids: tuple[str, ...], columns: Mapping[str, np.ndarray]) -> RealLevel:
    usual, gaps, rng = {}, [], np.random.default_rng(0)
    for name, codes in columns.items():
        is_filled = codes >= 0
        is_fixed = name in ids or _is_fixed(units, codes + 1, rng)
        if not is_fixed and not is_filled.all() and codes.max() > 0 and _recur(units[is_filled]):
            is_fixed = _is_fixed(units[is_filled], codes[is_filled], rng)
            gaps += [name] if is_fixed else []
        if is_fixed:
            # Each unit's rows, with the filled cell that most of them share coming first.
            pairs = _pairs(units, codes + 1)
            order = np.lexsort((-np.bincount(pairs)[pairs] * is_filled, units))
            usual[name] = order[np.flatnonzero(np.diff(units[order], prepend=-1))]
    return RealLevel(units, usual, ids, tuple(gaps))


def _is_fixed(units: np.ndarray, codes: np.ndarray, rng: np.random.Generator) -> bool:
    """A typo stands alone. A value that several of a unit's rows share beside its usual one is a change."""
    recurs = np.bincount(units)[units] > 1
    units, codes = units[recurs], codes[recurs]
    others = _unusual(units, codes)
    if others.sum() > _MOST_SLIPS * len(codes):
        return False
    is_change = (
        np.count_nonzero(others > 1) >= SAFE.least_people and others[others > 1].sum() > others.sum() * 0.75
    )
    return not is_change and others.sum() <= _OF_CHANCE * _unusual(units, rng.permutation(codes)).sum()


def _unusual(units: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """How many rows hold each value of a unit other than its commonest."""
    pairs = _pairs(units, codes)
    counts = np.bincount(pairs)
    owners = np.empty(len(counts), np.int64)
    owners[pairs] = units
    order = np.lexsort((-counts, owners))
    return counts[order][np.diff(owners[order], prepend=-1) == 0]


def _pairs(units: np.ndarray, codes: np.ndarray) -> np.ndarray:
    return pd.factorize(units.astype(np.int64) * (int(codes.max()) + 1) + codes)[0]
