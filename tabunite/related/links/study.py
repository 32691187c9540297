"""The real tables while their references are examined, one after the other."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from tabunite.cells.distinct import is_nested
from tabunite.columns.inference import examine
from tabunite.columns.kinds import Kind
from tabunite.privacy.policy import Policy
from tabunite.privacy.statistics import Statistics
from tabunite.related.links.database import Database, Path
from tabunite.related.links.link import states_of

EVIDENCE = 5  # rows that chance would have made break a pattern, for it to count as one
EXAMINED = 20_000


@dataclass
class Study:
    database: Database
    policy: Policy
    declared: Mapping[str, Mapping[str, str]]  # the kinds that the user gave
    built: Mapping[str, set[str]]  # keys that spell other cells, and so say nothing
    finished: set[str] = field(default_factory=set)  # the tables whose references have all been examined
    # Columns that a reference to the table reads, which one of the table's own may then no longer write.
    read: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    helpers: dict[str, dict[str, pd.Series]] = field(default_factory=lambda: defaultdict(dict))
    helper_kinds: dict[str, dict[str, Kind]] = field(default_factory=lambda: defaultdict(dict))
    wants: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    _kinds: dict[str, dict[str, Kind]] = field(default_factory=dict)

    def kinds(self, table: str) -> dict[str, Kind]:
        """Of the table's own columns. Keys to lookups count as labels, and other keys as ids."""
        if table not in self._kinds:
            frame, graph = self.database.frames[table], self.database.graph
            names = [name for name in frame if name not in self.built[table] and not is_nested(frame[name])]
            rows = frame[names].sample(min(len(frame), EXAMINED), random_state=0)
            given = {name: kind for name, kind in self.declared.get(table, {}).items() if name in names}
            examined = examine(rows, {name: kind for name, kind in given.items() if kind != Kind.structured})
            keys = graph.tables[table]
            of_keys = dict.fromkeys(keys.key if len(keys.key) == 1 else (), Kind.identifier)
            for each in sorted(keys.references, key=lambda each: graph.tables[each.table].lookup):
                is_lookup = graph.tables[each.table].lookup
                of_keys |= dict.fromkeys(each.columns, Kind.category if is_lookup else Kind.identifier)
            kinds = {name: each.inference.kind for name, each in examined.items()}
            keyed = {
                name: of_keys[name] for name in kinds if name in of_keys and kinds[name] != Kind.datetime
            }
            self._kinds[table] = kinds | keyed
        return self._kinds[table]

    def statistics(self, table: str) -> Statistics:
        return Statistics(self.policy, self.database.people(table))

    def add(self, table: str, name: str, cells: np.ndarray, kind: Kind) -> None:
        """A helper column. Its numbers are whole, and NaN is an empty cell."""
        self.helpers[table][name] = pd.Series(cells, dtype=object if cells.dtype == object else "Int64")
        self.helper_kinds[table][name] = kind


class Pairs:
    """The children and parents of one reference, as the real tables have them and as chance would."""

    def __init__(self, study: Study, table: str, at: int) -> None:
        database = study.database
        self.study, self.database, self.table, self.rng = study, database, table, np.random.default_rng(0)
        self.parent_table = database.reference(table, at).table
        self.child, self.parent = database.frames[table], database.frames[self.parent_table]
        # Only through the references that are written before this one.
        self.our_paths, self.their_paths = (list(database.paths(each)) for each in (table, self.parent_table))
        self.all_parents = database.resolve(table, at)
        self.states = states_of(self.all_parents)
        self.keep(np.flatnonzero(self.all_parents >= 0))
        keys = database.graph.tables[self.parent_table]
        is_finished = keys.lookup or self.parent_table in study.finished
        unwritten = {name for each in keys.references for name in each.columns if not is_finished}
        self.parent_kinds = {
            n: kind for n, kind in study.kinds(self.parent_table).items() if n not in unwritten
        }

    def keep(self, rows: np.ndarray) -> None:
        """The children that are to be matched."""
        self.rows, self.parents = rows, self.all_parents[rows]
        self.shuffled = self.rng.permutation(self.parents)

    def follow(self, path: Path) -> np.ndarray:
        return self.database.follow(self.table, path)[self.rows]

    def edges(self, twin: Path) -> tuple[np.ndarray, np.ndarray]:
        """The rows of the parent's table at which each starts and ends."""
        starts = self.follow(twin)
        return starts[starts >= 0], self.parents[starts >= 0]


def is_telling(by_chance: np.ndarray) -> bool:
    """Whether a pattern that the real rows keep is broken by enough of those that chance has paired."""
    return int(np.count_nonzero(~by_chance)) >= min(EVIDENCE, max(len(by_chance) // 3, 2))
