"""Tables whose references are held as row numbers, so that they can be followed and rows removed."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabunite.keys import KeyGraph, Reference
from tabunite.related.links.cells import at_rows, numbers_of
from tabunite.schema.keys.matching import EMPTY, parent_rows

Path = tuple[int, ...]  # from table to table, each step the place of a reference among its table's

_LONGEST_PATH = 3


@dataclass
class Database:
    frames: dict[str, pd.DataFrame]
    graph: KeyGraph
    # For each table and reference that is settled so far, every row's parent, or EMPTY or ORPHAN.
    parents: dict[tuple[str, int], np.ndarray] = field(default_factory=dict)
    optional: set[tuple[str, int]] = field(default_factory=set)  # these outlive their parent, with no key

    def reference(self, table: str, at: int) -> Reference:
        return self.graph.tables[table].references[at]

    def owner_at(self, table: str) -> int | None:
        owner = None if self.graph.tables[table].lookup else self.graph.owner(table)
        return None if owner is None else self.graph.tables[table].references.index(owner)

    def resolve(self, table: str, at: int, reference: Reference | None = None) -> np.ndarray:
        """Settles a reference by its cells, or by those of another `reference` that stands for it."""
        reference = reference or self.reference(table, at)
        self.parents[table, at] = parent_rows(self.frames[table], reference, self.frames[reference.table])
        return self.parents[table, at]

    def follow(self, table: str, path: Path) -> np.ndarray:
        """The row at which each of the table's arrives, or -1."""
        rows = np.arange(len(self.frames[table]))
        for at in path:
            rows, table = at_rows(self.parents[table, at], rows).clip(-1), self.reference(table, at).table
        return rows

    def numbers(self, table: str, path: Path, column: str) -> np.ndarray:
        """For each of the table's rows, a cell of the row at which it arrives."""
        return at_rows(
            numbers_of(self.frames[self.end(table, path)][column]), self.follow(table, path), np.nan
        )

    def emptiness(self, table: str, references: tuple[int, ...]) -> np.ndarray:
        """For each row, a bit for each of these references that is empty in it."""
        bits = ((self.parents[table, at] == EMPTY) << bit for bit, at in enumerate(references))
        return sum(bits, np.zeros(len(self.frames[table]), int))

    def end(self, table: str, path: Path) -> str:
        return self.end(self.reference(table, path[0]).table, path[1:]) if path else table

    def lineage(self, table: str) -> list[Path]:
        """The paths to the table's owner, to that one's owner, and so on."""
        at = self.owner_at(table)
        return [] if at is None else [(at, *rest) for rest in [(), *self.lineage(self.end(table, (at,)))]]

    def paths(self, table: str, steps: int = _LONGEST_PATH) -> Iterator[Path]:
        """The empty path, and all short ones through references to other tables that are settled."""
        yield ()
        for at, reference in enumerate(self.graph.tables[table].references):
            if steps and (table, at) in self.parents and reference.table != table:
                yield from ((at, *rest) for rest in self.paths(reference.table, steps - 1))

    def top(self, table: str) -> str:
        return self.end(table, [(), *self.lineage(table)][-1])

    def people(self, table: str) -> np.ndarray:
        """A number for each row, equal for those of one top row. One whose owner is missing is its own."""
        rows = self.follow(table, [(), *self.lineage(table)][-1])
        return pd.factorize(np.where(rows < 0, -1 - np.arange(len(rows)), rows))[0]

    def remove(self, table: str, gone: np.ndarray) -> None:
        """Removes the marked rows, and in turn those that cannot do without them."""
        marks, waiting = {table: gone}, [table] if gone.any() else []
        while waiting:
            name = waiting.pop()
            for (child, at), rows in self.parents.items():
                if self.reference(child, at).table == name and (child, at) not in self.optional:
                    before = marks.get(child, np.zeros(len(rows), bool))
                    marks[child] = before | at_rows(marks[name], rows, False)
                    waiting += [child] if (marks[child] != before).any() else []
        for name, mark in marks.items():
            if not mark.any():
                continue
            moved = np.where(mark, EMPTY, np.cumsum(~mark) - 1)
            self.frames[name] = self.frames[name][~mark].reset_index(drop=True)
            for (child, at), rows in self.parents.items():
                if self.reference(child, at).table == name:
                    rows = np.where(rows < 0, rows, at_rows(moved, rows))
                self.parents[child, at] = rows[~mark] if child == name else rows
