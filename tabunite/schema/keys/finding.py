"""The keys of related tables. The settings win over what a database declares."""

from typing import Any

import pandas as pd

from tabunite.errors import TabUniteError, check_name
from tabunite.keys import KeyGraph, Reference, TableKeys
from tabunite.schema.keys import checking
from tabunite.schema.keys.checking import Frames
from tabunite.settings import Settings


def find_keys(frames: Frames, settings: Settings) -> KeyGraph:
    """Raises `TabUniteError` if what is declared does not hold in the frames."""
    _check_frames(frames)
    settings.check_tables(frames)
    own = {name: settings.of_table(name) for name in frames}
    tables = {}
    for name, said in own.items():
        references = []
        for each in said.references or ():
            check_name(f"table that {name!r} refers to:", each.table, frames)
            to = each.to or own[each.table].key or ()
            references.append(Reference(tuple(each.columns), each.table, tuple(to)))
        unique = tuple(map(tuple, said.unique or ()))
        tables[name] = TableKeys(
            tuple(said.key or ()), unique, tuple(references), said.order or None, bool(said.lookup)
        )
    for name, keys in tables.items():
        checking.check_unique(name, keys, frames)
        checking.check_columns(name, filter(None, [keys.order]), frames)
        for reference in keys.references:
            checking.check_reference(name, reference, frames)
    person = settings.person_table() or None
    checking.check_lookups(tables, person)
    return KeyGraph(checking.without_cycles(tables, frames), person)


def _check_frames(frames: Any) -> None:
    if not frames:
        raise TabUniteError("there is no table: give a dict that holds a DataFrame under each table's name")
    for name, frame in frames.items():
        if not isinstance(name, str) or not isinstance(frame, pd.DataFrame):
            raise TabUniteError(
                f"expected a DataFrame under each table's name, not a {type(frame).__name__} under {name!r}"
            )
