"""The keys of related tables. The settings win over what a database declares, and the rest is inferred."""

from dataclasses import replace
from typing import Any

import pandas as pd

from tabunite.errors import TabUniteError, check_name
from tabunite.io.tables import declared_keys
from tabunite.keys import KeyGraph, Reference, TableKeys
from tabunite.schema.keys import checking, lookups, roles
from tabunite.schema.keys.checking import Frames
from tabunite.schema.keys.implied import implied_tables
from tabunite.schema.keys.profiles import profile_tables
from tabunite.schema.keys.references import composite_references, single_references
from tabunite.schema.keys.uniqueness import is_one_to_one, natural_key, own_key
from tabunite.settings import Settings, TableSettings

DECLARED, FROM_DATABASE = "declared", "declared in the database"


def find_keys(frames: Frames, settings: Settings) -> KeyGraph:
    """Raises `TabUniteError` if the keys do not hold in the frames, or cannot be made anew."""
    return _search(frames, settings).graph()


def find_keys_to_fit(frames: Frames, settings: Settings) -> tuple[dict[str, pd.DataFrame], KeyGraph]:
    """The same, with a table of bare ids for each that is only implied, so that its rows stay together."""
    search = _search(frames, settings)
    if settings.person_table() is not False:
        search.add_implied()
    return search.frames, search.graph()


def _search(frames: Frames, settings: Settings) -> "_Search":
    _check_frames(frames)
    settings.check_tables(frames)
    search = _Search(frames, settings)
    for step in (
        search.take_declared,
        search.find_key,
        search.find_references,
        search.find_natural_key,
        search.find_composite_references,
        search.check,
    ):
        for name in frames:
            step(name)
    search.find_lookups()
    return search


def _check_frames(frames: Any) -> None:
    if not frames:
        raise TabUniteError("there is no table: give a dict that holds a DataFrame under each table's name")
    for name, frame in frames.items():
        if not isinstance(name, str) or not isinstance(frame, pd.DataFrame):
            raise TabUniteError(
                f"expected a DataFrame under each table's name, not a {type(frame).__name__} under {name!r}"
            )
        if (headers := pd.Index(map(str, frame.columns))).has_duplicates:
            raise TabUniteError(f"table {name!r} has two columns called {headers[headers.duplicated()][0]!r}")


class _Search:
    """Each step adds to `keys` what was not said of one table, and relies on the steps before it."""

    def __init__(self, frames: Frames, settings: Settings) -> None:
        self.frames, self.tables, self.person = dict(frames), profile_tables(frames), settings.person_table()
        self.said = {name: settings.of_table(name) for name in frames}
        self.database = declared_keys(frames)
        self.keys = {name: TableKeys() for name in frames}

    def _set(self, name: str, reason: str = "", **found: Any) -> None:
        reasons = self.keys[name].reasons | {
            field: reason for field, value in found.items() if value and reason
        }
        self.keys[name] = replace(self.keys[name], reasons=reasons, **found)

    def take_declared(self, name: str) -> None:
        said = self.said[name]
        if stored := self.database.get(name):
            self._set(name, FROM_DATABASE, key=stored.key, unique=stored.unique)
            self._set(name, references=stored.references)
        if said.key is not None:
            self._set(name, DECLARED, key=tuple(said.key))
        if said.unique is not None:
            self._set(name, DECLARED, unique=tuple(map(tuple, said.unique)))
        if said.references is not None:
            stated = (
                Reference(tuple(each.columns), each.table, tuple(each.to or ()), may_own=each.owns)
                for each in said.references
            )
            self._set(name, references=tuple(stated))
        self._set(name, DECLARED, order=said.order or None, lookup=bool(said.lookup))
        checking.check_unique(name, self.keys[name], self.frames)
        checking.check_columns(name, [said.order, *said.drop] if said.order else said.drop, self.frames)
        for each in self.keys[name].references:
            check_name(f"table that {name!r} refers to:", each.table, self.frames)
            checking.check_columns(name, each.columns, self.frames)

    def find_key(self, name: str) -> None:
        if self.said[name].key is None and not self.keys[name].key and (found := own_key(self.tables[name])):
            self._set(name, found[1], key=(found[0].name,))

    def _referring(self, name: str) -> set[str]:
        return {column for each in self.keys[name].references for column in each.columns}

    def find_references(self, name: str) -> None:
        if self.said[name].references is None:
            taken = self._referring(name) | {
                x for x, kind in self.said[name].kinds.items() if kind == "number"
            }
            found = single_references(self.tables[name], self.tables, self.keys)
            new = [each for each in found if taken.isdisjoint(each.columns)]
            self._set(name, references=(*self.keys[name].references, *new))

    def find_natural_key(self, name: str) -> None:
        table, said, keys = self.tables[name], self.said[name], self.keys[name]
        is_open = said.unique is None and not keys.unique
        if len(keys.key) < 2 and (found := natural_key(table, self._referring(name))):
            if not keys.key and said.key is None:
                self._set(name, found[1], key=found[0])
            elif is_open:
                self._set(name, found[1], unique=(found[0],))
        for each in keys.references if is_open else ():
            column = table.columns[each.columns[0]]
            if (column.name,) == each.columns != keys.key and is_one_to_one(
                column, self.tables[each.table].rows
            ):
                reason = self.keys[name].reasons.get(
                    "unique", "no parent has two rows, where chance would give some"
                )
                self._set(name, reason, unique=(*self.keys[name].unique, each.columns))

    def find_composite_references(self, name: str) -> None:
        if self.said[name].references is not None:
            return
        for found, is_whole in composite_references(self.tables[name], self.tables, self.keys):
            references, columns = self.keys[name].references, set(found.columns)
            if any(columns <= set(each.columns) or each.table == found.table for each in references):
                continue
            through = {
                each.table for each in self.keys[found.table].references if set(each.columns) <= set(found.to)
            }
            implied = [x for x in references if is_whole and set(x.columns) < columns and x.table in through]
            kept = [each for each in references if each not in implied or each.reason == FROM_DATABASE]
            self._set(name, references=(*kept, found))

    def check(self, name: str) -> None:
        complete = (
            replace(each, to=each.to or self.keys[each.table].key) for each in self.keys[name].references
        )
        self._set(name, references=tuple(complete))
        for each in self.keys[name].references:
            checking.check_reference(name, each, self.frames)
            parent = self.keys[each.table]
            if set(each.to) not in map(set, (parent.key, *parent.unique)):
                reason = parent.reasons.get("unique", f"{name} refers to it")
                self._set(each.table, reason, unique=(*parent.unique, each.to))

    def find_lookups(self) -> None:
        found = {}
        for name, said in self.said.items():
            table, keys, left_out = self.tables[name], self.keys[name], [*said.drop, *said.public]
            if said.lookup:
                checking.check_copyable(name, lookups.concerns(table, keys, left_out))
            elif said.lookup is None and name != self.person:
                found[name] = lookups.lookup_reason(table, self.tables, self.keys, left_out)
        for _ in self.keys:  # a table is one only once all that it refers to are
            for name, reason in found.items():
                parents = {each.table for each in self.keys[name].references} - {name}
                if reason and all(self.keys[each].lookup for each in parents):
                    self._set(name, reason, lookup=True)

    def add_implied(self) -> None:
        for name, ids, references in list(implied_tables(self.tables, self.keys, self.said)):
            self.frames[name], self.said[name] = ids, TableSettings()
            self.tables |= profile_tables({name: ids})
            self.keys[name] = TableKeys(tuple(ids.columns), implied=True)
            for table, reference in references.items():
                self._set(table, references=(*self.keys[table].references, reference))

    def graph(self) -> KeyGraph:
        person, reason = self.person or None, DECLARED
        if self.person is None:
            person, reason = roles.find_person(self.tables, self.keys) or (None, "")
        checking.check_lookups(self.keys, person)
        self.keys = checking.without_cycles(self.keys, self.frames)
        for name, table in self.tables.items():
            references = self.keys[name].references
            if self.said[name].references is None or any(
                self.keys[each.table].implied for each in references
            ):
                references = roles.owner_first(table, self.tables, self.keys, person)
            if name == person:  # the people are the top of their families, whoever serves them
                references = tuple(replace(each, may_own=False) for each in references)
                self.keys[name].reasons["person"] = reason
            self._set(name, references=references)
        graph = KeyGraph(self.keys, person)
        for name in self.tables:
            self._find_order(name, graph.owner(name))
        return checking.without_dropped(
            KeyGraph(self.keys, person), {x: y.drop for x, y in self.said.items()}
        )

    def _find_order(self, name: str, owner: Reference | None) -> None:
        table, taken = self.tables[name], {*self._referring(name), *self.said[name].drop}
        if owner and self.said[name].order is None:
            columns = [each for each in table.columns.values() if each.name not in taken]
            if found := roles.find_order(columns, roles.parents_of(table, owner, self.tables)):
                self._set(name, found[1], order=found[0])
