"""A user's table with parts in the place of its structured columns, each column's kind, and the person."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from tabunite.cells.codes import Codes
from tabunite.cells.distinct import is_nested
from tabunite.cells.finding import Search, kinds_of_parts
from tabunite.cells.structures import Structures
from tabunite.columns.dtypes import unwrap
from tabunite.columns.inference import Examined, examine, judge_by_people
from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout
from tabunite.privacy.policy import SAFE, Policy
from tabunite.privacy.statistics import Statistics
from tabunite.schema.person import Person, find_person
from tabunite.settings import TableSettings


@dataclass(frozen=True)
class Split:
    frame: pd.DataFrame
    structures: Structures
    kinds: dict[str, str]  # those that the user or a structure declares for the frame's columns
    examined: dict[Any, Examined]
    person: Person | None
    people: np.ndarray | None  # as in `Statistics`


def split_table(
    frame: pd.DataFrame, settings: TableSettings, policy: Policy, people: np.ndarray | None = None
) -> Split:
    """Without `people`, the table itself is searched for who its rows are about."""
    nested = [header for header, cells in frame.items() if is_nested(cells)]
    flat, declared = (frame.drop(columns=nested) if nested else frame), _declared(frame, settings)
    names = set(map(str, flat.columns))
    kinds = {name: kind for name, kind in declared.items() if name in names and kind != Kind.structured}
    examined = examine(flat, kinds)
    if people is not None:
        return _split(frame, settings, judge_by_people(examined, people), None, people)
    by_rows = _split(frame, settings, examined, None, None)
    # A part may say whose row it is, as a record's key does. Only a code can say so as a whole.
    codes = {
        each.header: each.names
        for each in by_rows.structures
        if isinstance(each, Codes) and each.header in examined
    }
    candidates = {h: each for h, each in by_rows.examined.items() if not any(h in x for x in codes.values())}
    candidates |= {header: examined[header] for header in codes}
    person = find_person(candidates, settings.person) if policy.is_safe else None
    if person is None:
        return by_rows
    people = person.numbers(by_rows.structures.beside(frame, by_rows.frame))
    split = _split(frame, settings, judge_by_people(examined, people), person, people)
    # Counted by people, a part may be too rare to keep. Then its whole column says who the person is.
    kept = {*map(str, split.frame.columns), *map(str, frame.columns)}
    owners = [by_rows.structures.owner(name) for name in person.columns]
    columns = [
        owner.name if owner and name not in kept else name
        for name, owner in zip(person.columns, owners, strict=True)
    ]
    return replace(split, person=replace(person, columns=list(dict.fromkeys(columns))))


def _split(
    frame: pd.DataFrame,
    settings: TableSettings,
    examined: dict[Any, Examined],
    person: Person | None,
    people: np.ndarray | None,
) -> Split:
    declared = _declared(frame, settings)
    search = Search(
        Statistics(SAFE, people),
        declared | dict.fromkeys(settings.drop, Kind.text),
        set(map(str, frame.columns)),
        Layout.of(frame).day_first if settings.day_first is None else settings.day_first,
        person.columns if person else [],
    )
    structures = search.run(frame, examined)
    kinds = {name: kind for name, kind in declared.items() if kind != Kind.structured}
    if misfits := sorted(declared.keys() - {*kinds, *structures.by_name, *settings.drop}):
        raise TabUniteError(_misfit(misfits[0], settings.declared_kinds[misfits[0]]))
    parts, kinds = structures.split(frame, search.columns), kinds_of_parts(structures) | kinds
    seen = {header: each for header, each in examined.items() if str(header) not in structures.by_name}
    settled = {*map(str, seen), *settings.drop}
    new = parts[[header for header in parts if str(header) not in settled]]
    of_parts = examine(new, {name: kind for name, kind in kinds.items() if name not in settled})
    seen |= of_parts if people is None else judge_by_people(of_parts, people)
    return Split(
        parts, structures, kinds, {each: seen[each] for each in parts if each in seen}, person, people
    )


def _declared(frame: pd.DataFrame, settings: TableSettings) -> dict[str, str]:
    """Dates in several spellings and long durations are of kind datetime too, by way of a structure."""
    declared = settings.declared_kinds
    for header, cells in frame.items():
        if (
            declared.get(str(header)) == Kind.datetime
            and cells.notna().any()
            and unwrap(cells, True)[0].dtype == object
        ):
            declared[str(header)] = Kind.structured
    return declared


def _misfit(name: str, kind: str) -> str:
    why = (
        "are not dates in one known spelling"
        if kind == Kind.datetime
        else "have no structure that enough share"
    )
    return f"column {name!r} cannot be of kind {kind}: its cells {why}"
