"""Writing the key columns of a reference whose rows have their parents."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.related.links.cells import Storage, cells_at
from tabunite.related.links.database import Database
from tabunite.related.links.link import Link
from tabunite.schema.keys.matching import EMPTY, ORPHAN


@dataclass(frozen=True)
class Writer:
    database: Database
    storage: Mapping[str, Mapping[str, Storage]]
    rng: np.random.Generator

    def put(self, table: str, name: str, cells: pd.Series, where: np.ndarray) -> None:
        """A column that the table lacks is empty in the other rows."""
        frame, storage = self.database.frames[table], self.storage[table][name]
        if name in frame and not where.any():
            return
        if name in frame:
            column = storage.hold(frame[name], cells, where)
        else:
            column = storage.hold(cells_at(cells, np.where(where, np.arange(len(where)), -1)))
        self.database.frames[table] = frame = frame.copy(deep=False)
        frame[name] = column

    def copy(self, table: str, at: int, columns: Mapping[str, str], rows: np.ndarray | None = None) -> None:
        """From each row's parent, or from the given rows of the parent's table."""
        rows = self.database.parents[table, at] if rows is None else rows
        for name, to in columns.items():
            parent = self.database.frames[self.database.reference(table, at).table]
            self.put(table, name, cells_at(parent[to], rows), rows >= 0)

    def write(self, link: Link, orphans: np.ndarray) -> None:
        """Orphans with one number in `orphans` get one key."""
        table, rows = link.table, self.database.parents[link.table, link.at]
        parent = self.database.frames[link.reference.table]
        self.copy(table, link.at, link.copies)
        if (rows < 0).any() and len(parent):
            others = np.where(rows < 0, self.rng.integers(len(parent), size=len(rows)), -1)
            self.copy(table, link.at, {name: link.copies[name] for name in link.padded}, others)
        self.empty(link)
        is_orphan = rows == ORPHAN
        if link.orphans and is_orphan.any() and not (link.orphans.is_dated and link.learned):
            numbers = np.full(len(rows), -1)
            numbers[is_orphan] = pd.factorize(orphans[is_orphan])[0]
            made = link.orphans.make(parent, numbers.max() + 1, self.rng)
            for name in link.own_columns:
                if name not in link.learned or link.copies[name] == link.orphans.changed:
                    self.put(table, name, cells_at(made[link.copies[name]], numbers), is_orphan)

    def empty(self, link: Link) -> None:
        is_empty = self.database.parents[link.table, link.at] == EMPTY
        for name in link.nullable:
            cells = self.database.frames[link.table][name]
            nothing = cells_at(cells, np.full(len(cells), -1))
            self.put(link.table, name, nothing, is_empty & cells.notna().to_numpy())
