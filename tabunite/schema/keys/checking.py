"""Keys that cannot hold are refused, each in one line."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace
from graphlib import CycleError, TopologicalSorter
from itertools import pairwise

import pandas as pd

from tabunite.errors import TabUniteError, check_name
from tabunite.keys import KeyGraph, Reference, TableKeys
from tabunite.schema.keys.matching import EMPTY, key_codes, parent_rows, repeats

Frames = Mapping[str, pd.DataFrame]


def check_columns(name: str, columns: Iterable[str], frames: Frames) -> None:
    for column in columns:
        check_name(f"column of table {name!r}:", column, [str(each) for each in frames[name].columns])


def check_unique(name: str, keys: TableKeys, frames: Frames) -> None:
    for columns in filter(None, (keys.key, *keys.unique)):
        check_columns(name, columns, frames)
        codes = key_codes(frames[name], columns)
        if count := repeats(codes):
            raise TabUniteError(
                f"the key {named(name, columns)} is not unique: {count:,} row(s) repeat an earlier one. "
                "Remove them, or name another key"
            )
        if columns == keys.key and (count := int((codes < 0).sum())):
            raise TabUniteError(
                f"the key {named(name, columns)} is empty in {count:,} row(s): list it under `unique` instead"
            )


def check_reference(name: str, reference: Reference, frames: Frames) -> None:
    ours, theirs = named(name, reference.columns), named(reference.table, reference.to)
    check_columns(name, reference.columns, frames)
    check_columns(reference.table, reference.to, frames)
    if not reference.to:
        raise TabUniteError(f"{ours} refers to {reference.table!r}, which has no key: give its `key`")
    if len(reference.columns) != len(reference.to):
        raise TabUniteError(f"{ours} cannot refer to {theirs}: they differ in their number of columns")
    if (name, reference.columns) == (reference.table, reference.to):
        raise TabUniteError(f"{ours} refers to itself: name the column that holds the other row's key")
    if count := repeats(key_codes(frames[reference.table], reference.to)):
        raise TabUniteError(
            f"{ours} refers to {theirs}, which is not unique: {count:,} row(s) repeat an earlier one"
        )
    rows = parent_rows(frames[name], reference, frames[reference.table])
    if (rows != EMPTY).any() and (rows < 0).all() and len(frames[reference.table]):
        raise TabUniteError(f"{ours} refers to {theirs}, but none of its values is there")


def check_lookups(tables: Mapping[str, TableKeys], person: str | None) -> None:
    for name, keys in tables.items():
        if keys.lookup and name == person:
            raise TabUniteError(f"table {name!r} cannot be both the person and a lookup")
        for reference in keys.references if keys.lookup else ():
            if not tables[reference.table].lookup:
                raise TabUniteError(
                    f"table {name!r} cannot be copied as a lookup: it refers to {reference.table!r}, "
                    "whose rows are made anew"
                )


def check_copyable(name: str, concerns: Iterable[tuple[str, bool]]) -> None:
    """The user's word that a table is a lookup settles a doubt, but not a column that is plainly personal."""
    if personal := [repr(column) for column, is_plain in concerns if is_plain]:
        raise TabUniteError(
            f"table {name!r} cannot be copied as a lookup, as {', '.join(personal)} may be about a person: "
            "list such columns under `drop`, or under `public` if they are not, or remove `lookup`"
        )


def without_dropped(graph: KeyGraph, dropped: Mapping[str, Collection[str]]) -> KeyGraph:
    """A key goes with its column, unless the tables would fall apart without it."""
    tables = {}
    for name, keys in graph.tables.items():
        is_kept, owner = set(dropped[name]).isdisjoint, graph.owner(name)
        references = tuple(each for each in keys.references if is_kept(each.columns))
        for each in filter(None, (owner, *references)):
            for table, columns in ((name, each.columns), (each.table, each.to)):
                if not set(dropped[table]).isdisjoint(columns):
                    raise TabUniteError(
                        f"{named(table, columns)} ties {name!r} to {each.table!r}, so it cannot be dropped. "
                        "Its real values do not come out"
                    )
        tables[name] = replace(
            keys,
            key=keys.key if is_kept(keys.key) else (),
            unique=tuple(filter(is_kept, keys.unique)),
            references=references,
            order=None if keys.order in dropped[name] else keys.order,
        )
    return replace(graph, tables=tables)


def without_cycles(tables: Mapping[str, TableKeys], frames: Frames) -> dict[str, TableKeys]:
    """In each cycle of tables, the reference that is most often empty is marked as owning nothing."""
    tables = dict(tables)
    while links := _cycle(tables):
        shares = [
            (key_codes(frames[name], each.columns) < 0).sum() / max(len(frames[name]), 1)
            for name, each in links
        ]
        if not any(shares):
            path = ", ".join(f"{named(name, each.columns)} needs {each.table}" for name, each in links)
            raise TabUniteError(
                f"the tables form a cycle of required keys ({path}), so no row can be made first: "
                "leave one of them out of `references`"
            )
        name, weakest = links[shares.index(max(shares))]
        references = [each for each in tables[name].references if each != weakest]
        tables[name] = replace(tables[name], references=(*references, replace(weakest, may_own=False)))
    return tables


def _cycle(tables: Mapping[str, TableKeys]) -> list[tuple[str, Reference]]:
    links = {
        name: {each.table: each for each in keys.references if each.may_own and each.table != name}
        for name, keys in tables.items()
        if not keys.lookup
    }
    try:
        TopologicalSorter(links).prepare()
    except CycleError as error:
        path = error.args[1]  # each table in it is the parent of the next
        return [(child, links[child][parent]) for parent, child in pairwise(path)]
    return []


def named(table: str, columns: Iterable[str]) -> str:
    return f"{table}({', '.join(columns)})"
