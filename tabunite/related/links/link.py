"""All that is kept of one reference. Apart from its traits, it holds no cell."""

from dataclasses import dataclass, field

import numpy as np

from tabunite.keys import Reference
from tabunite.related.links.cells import Storage
from tabunite.related.links.database import Database, Path
from tabunite.related.links.made_up import BuiltKey, UnusedKeys
from tabunite.related.links.traits import Trait
from tabunite.schema.keys.matching import EMPTY, ORPHAN

# A child's states.
LINKED, EMPTIED, ORPHANED = "linked", "empty", "orphan"
OUTSIDE = "outside"  # its parent is not of its usual scope
SAME = "same"  # it refers to the row that its twin refers to
RETURNED = "returned"  # another child joins the same two rows the other way round
MATCHED = (LINKED, OUTSIDE, RETURNED)

LAG_GROWTH = 1.15  # a lag is drawn as a power of this


def states_of(parents: np.ndarray) -> np.ndarray:
    return np.select([parents == EMPTY, parents == ORPHAN], [EMPTIED, ORPHANED], LINKED).astype(object)


@dataclass(frozen=True)
class Scope:
    """A child and its parent lead to one row by these paths, as a bond and its atom do to a molecule."""

    ours: Path
    theirs: Path


@dataclass(frozen=True)
class Bound:
    """A cell of the child, or of one of its owners, is never below the parent's cell, or never above it."""

    path: Path
    column: str
    of_parent: str
    sign: int  # 1 for never below


@dataclass(frozen=True)
class Link:
    table: str
    at: int
    reference: Reference
    is_lookup: bool
    states: tuple[str, ...]
    # The child's columns that are written, each with the parent's that it equals: the key, and other cells.
    copies: dict[str, str] = field(default_factory=dict)
    learned: tuple[str, ...] = ()  # those of them that the child draws first, to say which parent it wants
    shared: dict[str, str] = field(default_factory=dict)  # key columns that another reference has written
    nullable: tuple[str, ...] = ()  # the columns that are empty in an empty key
    padded: tuple[str, ...] = ()  # those that are filled even in a row that has no parent
    # Earlier references, and the patterns of their being empty that settle whether this one is.
    beside: tuple[int, ...] = ()
    is_empty_when: tuple[tuple[int, bool], ...] = ()
    scopes: tuple[Scope, ...] = ()
    usual_scope: Scope | None = None
    bounds: tuple[Bound, ...] = ()  # the child draws its lag behind the first
    unique: tuple[tuple[str, ...], ...] = ()
    traits: tuple[Trait, ...] = ()
    mean_degree: float = 1.0
    degree_shares: tuple[float, ...] = ()  # of the degrees from 0 up, as far as enough parents have each
    most: int | None = None  # the largest degree, if that is a limit which enough parents reach
    private_to: Path | None = None  # the owner that all of a parent's children have in common
    repeats_in: Path | None = None  # the owner whose rows come back to the same parents
    # A child that has a twin is an edge between two rows of one table. The empty path is a self reference's.
    twin: Path | None = None
    unlike: tuple[Path, ...] = ()  # other references to the same table, which never name the same row
    is_acyclic: bool = False
    is_undirected: bool = False  # no edge comes twice, in either direction
    is_rising: bool = False  # the twin's key is the smaller
    is_mutual: bool = False  # each edge has its reverse
    alike: tuple[str, ...] = ()  # columns that are equal in linked rows of the child's own table
    orphans: UnusedKeys | None = None
    rows_per_orphan: float = 1.0

    @property
    def name(self) -> str:
        return f"{self.table}.{'+'.join(self.reference.columns)} to {self.reference.table}"

    def helper(self, what: str) -> str:
        """The name of a helper column, of the child or of the parent."""
        return f"({what}: {self.name})"

    def wish(self, trait: Trait) -> str:
        return self.helper(f"wants {self.traits.index(trait) + 1}")

    @property
    def key_columns(self) -> dict[str, str]:
        return dict(zip(self.reference.columns, self.reference.to, strict=True))

    @property
    def own_columns(self) -> list[str]:
        return [name for name in self.reference.columns if name not in self.shared]

    @property
    def is_one_to_one(self) -> bool:
        return any(set(each) <= set(self.reference.columns) for each in self.unique)

    @property
    def is_chain(self) -> bool:
        """As where each visit names the patient's previous one."""
        return self.twin == () and self.is_acyclic and self.is_one_to_one and bool(self.scopes)

    @property
    def last_resort(self) -> str | None:
        """The state of a row that no parent is permitted to. Without one, the row is left out."""
        states = (EMPTIED, SAME, ORPHANED) if self.twin == () else (EMPTIED,)
        return next((each for each in states if each in self.states), None)

    def facts(self, database: Database) -> list[str]:
        """What holds of it in the output, in words."""
        cells = {name: to for name, to in self.copies.items() if name not in self.reference.columns}
        scopes = dict.fromkeys(database.end(self.table, each.ours) for each in self.scopes)
        flags = {
            "one to one": self.is_one_to_one,
            "no pair twice": bool(self.unique) and not self.is_one_to_one,
            "no cycle": self.is_acyclic and not self.is_mutual,
            "every link goes both ways": self.is_mutual,
            "some keys are empty": EMPTIED in self.states,
            "some keys are orphans": ORPHANED in self.states,
        }
        return [
            *(f"within one row of {name}" for name in scopes),
            *(f"{name} equals the parent's {to}" for name, to in cells.items()),
            *(
                f"{each.column} {'>=' if each.sign > 0 else '<='} the parent's {each.of_parent}"
                for each in self.bounds
            ),
            *(text for text, holds in flags.items() if holds),
        ]


@dataclass(frozen=True)
class Table:
    """What is done to one table that is no lookup, in this order."""

    headers: list[str | int | float]
    owner: Link | None
    links: list[Link]
    built: list[BuiltKey]
    storage: dict[str, Storage]
    filled: tuple[str, ...] | None = None  # if it has absent rows, the columns that only those leave empty
