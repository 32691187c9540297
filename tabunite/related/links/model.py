"""The way from any graph of keys to a forest of owners and back.

`Links.fit` takes out every reference that does not own its row, and puts helper columns in its place.
The forest is learned and drawn with those. `Links.fill` then chooses each row's other parents afresh.
"""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle, revive
from tabunite.columns.inference import examine
from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.keys import KeyGraph
from tabunite.privacy.policy import Policy
from tabunite.related.links.absent import OWNER, STATE, add_absent, remove_absent
from tabunite.related.links.cells import Storage
from tabunite.related.links.database import Database
from tabunite.related.links.filling import Settle, fill_link
from tabunite.related.links.fitting import fit_link, fit_owner
from tabunite.related.links.forest import OWNER_ROW, strip
from tabunite.related.links.link import EMPTIED, Link, Table
from tabunite.related.links.made_up import BuiltKey
from tabunite.related.links.study import EXAMINED, Study
from tabunite.related.links.writing import Writer
from tabunite.schema.keys.matching import key_codes

_SPARE, _SPARE_DEVIATIONS = 1.15, 3


@dataclass(frozen=True)
class Prepared:
    links: "Links"
    frames: dict[str, pd.DataFrame]
    graph: KeyGraph  # a forest: a table's one reference owns its rows, and is never empty or an orphan
    kinds: dict[str, dict[str, Kind]]  # of the helper columns, and of some keys


@dataclass(frozen=True)
class Links:
    graph: KeyGraph
    forest: KeyGraph
    tables: dict[str, Table]  # parents first
    wants: dict[str, list[str]]  # each table's helper columns that describe a second parent
    spare: dict[str, float]  # top tables of which this many times more rows are to be drawn
    trimming: list[tuple[str, int]]  # the references that take the spare rows out again

    @classmethod
    def fit(
        cls,
        frames: Mapping[str, pd.DataFrame],
        graph: KeyGraph,
        policy: Policy,
        kinds: Mapping[str, Mapping[str, str]] | None = None,
    ) -> Prepared:
        """`kinds` are those that the user declared, by table and column."""
        named = {name: frame.rename(columns=str).reset_index(drop=True) for name, frame in frames.items()}
        order = _parents_first(graph)
        built = {name: _built_keys(named[name], graph, name, order) for name in order}
        graph = _with_parts_unique(graph, built)
        database = Database(named, graph)
        study = Study(database, policy, kinds or {}, {n: {e.column for e in built.get(n, ())} for n in named})
        owners = {name: fit_owner(database, name) for name in order}
        tables = {}
        for name in order:
            links = _fit_links(study, name, owners[name])
            written = {
                column for link in (owners[name], *links) if link for column in (*link.copies, *link.alike)
            }
            storage = {each: Storage.of(named[name][each]) for each in sorted(written | study.built[name])}
            headers: list[str | int | float] = [
                each if isinstance(each, int | float) else str(each) for each in frames[name].columns
            ]
            tables[name] = Table(headers, owners[name], links, built[name], storage)
            study.helper_kinds[name].update(_label_keys(study, tables[name]) | _id_keys(study, name))
        _check_cycles(tables)
        prepared, forest = strip(study, tables)
        for name in reversed(order):
            if owner := owners[name]:
                add_absent(prepared, forest, name, bool(owner.orphans and owner.orphans.sentinel))
        for name in (name for name in order if STATE in prepared[name]):
            tables[name] = _with_absent_rows(tables[name], named[name], prepared[name])
            study.helper_kinds[name][STATE] = Kind.category
        trimming = _trimming(database, tables)
        spare = {link.reference.table: _spare(database, link) for link in trimming}
        links_ = cls(
            graph, forest, tables, dict(study.wants), spare, [(each.table, each.at) for each in trimming]
        )
        return Prepared(links_, prepared, forest, {name: study.helper_kinds[name] for name in named})

    def fill(
        self,
        drawn: Mapping[str, pd.DataFrame],
        seed: int,
        settle: Settle | None = None,
        tell: Callable[[str], None] | None = None,
    ) -> dict[str, pd.DataFrame]:
        """The user's tables, from frames that are shaped like the prepared ones.

        `tell` is given a line for each table of which rows had to be left out.
        """
        rng = np.random.default_rng([seed, len(self.tables)])
        frames = {name: frame.rename(columns=str).reset_index(drop=True) for name, frame in drawn.items()}
        columns, database = (
            {name: list(frame) for name, frame in frames.items()},
            Database(frames, self.graph),
        )
        writer = Writer(database, {name: table.storage for name, table in self.tables.items()}, rng)

        def settled(name: str, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
            if settle is None:
                return frame, np.zeros(len(frame), bool)
            again, broken = settle(name, frame[columns[name]])
            return pd.concat([again, frame.drop(columns=columns[name])], axis=1), broken

        self._find_owners(database)
        for name, table in self.tables.items():
            lost = self._fill_table(name, table, writer, settled)
            if lost and tell:
                tell(f"left out {lost:,} drawn row(s) of {name!r} that no parent was permitted to")
        finished = dict(drawn)
        for name, table in self.tables.items():
            for link in table.links:
                writer.empty(link)  # a parent may have been removed since
            frame = frames[name][[str(each) for each in table.headers]].copy(deep=False)
            for column, storage in table.storage.items():
                if str(frame[column].dtype) != storage.original.dtype:  # widened for rows that are gone
                    frame[column] = storage.hold(frame[column])
            finished[name] = frame.set_axis(table.headers, axis=1)
            finished[name].attrs = drawn[name].attrs
        return finished

    def _find_owners(self, database: Database) -> None:
        owners = [table.owner for table in self.tables.values() if table.owner]
        for link in owners:
            database.resolve(link.table, link.at, self.forest.owner(link.table))
        for name, table in reversed(self.tables.items()):
            if table.filled is not None:
                remove_absent(
                    database, name, table.filled, [each for each in owners if each.reference.table == name]
                )

    def _fill_table(self, name: str, table: Table, writer: Writer, settle: Settle) -> int:
        database, lost = writer.database, 0
        frame = database.frames[name]
        if table.owner and (OWNER_ROW in frame or OWNER in frame):
            writer.write(table.owner, np.asarray(frame.get(OWNER, ())))
        for link in table.links:
            if EMPTIED in link.states:
                database.optional.add((name, link.at))
            lost += fill_link(link, writer, settle, (name, link.at) in self.trimming)
        for key in table.built:
            frame = database.frames[name]
            writer.put(name, key.column, key.build(frame), np.ones(len(frame), bool))
        # Matching keeps keys unique among linked rows. Orphans and built keys may still clash by chance.
        keys = self.graph.tables[name]
        for names in (keys.key, *keys.unique):
            if table.storage.keys() & set(names):
                codes = key_codes(database.frames[name], names)
                is_repeat = pd.Index(codes).duplicated() & (codes >= 0)
                database.remove(name, is_repeat)
                lost += int(is_repeat.sum())
        return lost

    def notes(self) -> list[str]:
        """What is kept of each reference beyond its parent's existence, a line each."""
        links = (link for table in self.tables.values() for link in (table.owner, *table.links) if link)
        database = Database({}, self.graph)
        return [f"{link.name}: {'; '.join(said)}" for link in links if (said := link.facts(database))]

    def to_bundle(self) -> Bundle:
        return Bundle(asdict(self))

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return revive(cls, bundle.meta)


def _parents_first(graph: KeyGraph) -> list[str]:
    """The tables that are no lookups. In a cycle, an owner comes before the table that it refers back to."""
    done, order = {name for name, keys in graph.tables.items() if keys.lookup}, []
    while left := [name for name in graph.tables if name not in done]:
        owned = [name for name in left if (owner := graph.owner(name)) is None or owner.table in done]
        if not owned:
            raise TabUniteError(f"the required keys of {', '.join(map(repr, left))} form a cycle")
        order.append(
            min(owned, key=lambda n: any(e.table not in {n, *done} for e in graph.tables[n].references))
        )
        done.add(order[-1])
    return order


def _built_keys(frame: pd.DataFrame, graph: KeyGraph, table: str, order: list[str]) -> list[BuiltKey]:
    """Not those that a row is referred to by before the table is finished."""
    earlier = (each for name in order[: order.index(table) + 1] for each in graph.tables[name].references)
    needed, keys = {each.to for each in earlier if each.table == table}, graph.tables[table]
    single = dict.fromkeys(
        each[0] for each in (keys.key, *keys.unique) if len(each) == 1 and each not in needed
    )
    return [found for column in single if (found := BuiltKey.find(frame, column, keys))]


def _with_parts_unique(graph: KeyGraph, built: Mapping[str, list[BuiltKey]]) -> KeyGraph:
    tables = dict(graph.tables)
    for name, keys in built.items():
        more = [each.parts for each in keys if set(each.parts) not in map(set, tables[name].unique)]
        tables[name] = replace(tables[name], unique=(*tables[name].unique, *more))
    return replace(graph, tables=tables)


def _fit_links(study: Study, table: str, owner: Link | None) -> list[Link]:
    """Lookups come last, and a wide key comes before the narrower ones inside it, which it settles."""
    graph = study.database.graph
    links: list[Link] = []
    references = dict(enumerate(graph.tables[table].references))
    for at in sorted(
        references, key=lambda at: (graph.tables[references[at].table].lookup, -len(references[at].to))
    ):
        if not owner or at != owner.at:
            links.append(fit_link(study, table, at, [*filter(None, [owner]), *links]))
    study.finished.add(table)
    return links


def _check_cycles(tables: Mapping[str, Table]) -> None:
    """A reference that closes a cycle copies its key before the parent's own references are written."""
    order = list(tables)
    for name, table in tables.items():
        for link in table.links:
            parent = link.reference.table
            if parent in order[order.index(name) :]:
                unwritten = table.links[table.links.index(link) :] if parent == name else tables[parent].links
                if any(each.copies.keys() & set(link.reference.to) for each in unwritten):
                    raise TabUniteError(
                        f"{name!r} refers in a cycle to a key of {parent!r} that is itself a reference: "
                        f"give {parent!r} a key of its own"
                    )


def _label_keys(study: Study, table: Table) -> dict[str, Kind]:
    """Keys to lookups are learned as labels, whatever they look like."""
    keys = [(link.table, name) for link in table.links if link.is_lookup for name in link.learned]
    return {name: Kind.category for each, name in keys if study.kinds(each)[name] != Kind.datetime}


def _id_keys(study: Study, table: str) -> dict[str, Kind]:
    """Ids that are keys stay whole. Split into a shape and its parts, they could not be kept unique."""
    keys, frame = study.database.graph.tables[table], study.database.frames[table]
    names = {key[0] for key in (keys.key, *keys.unique) if len(key) == 1} - study.built[table]
    found = examine(frame[sorted(names)][:EXAMINED]) if names else {}
    return {name: Kind.identifier for name, each in found.items() if each.inference.kind == Kind.identifier}


def _with_absent_rows(table: Table, real: pd.DataFrame, prepared: pd.DataFrame) -> Table:
    filled = tuple(name for name in real.columns if name in prepared and real[name].notna().all())
    widened = {name: Storage.of(real[name]) for name in filled if real[name].dtype != prepared[name].dtype}
    return replace(table, filled=filled, storage=widened | table.storage)


def _trimming(database: Database, tables: Mapping[str, Table]) -> list[Link]:
    """References that use their parents up, so that the number of parents has to follow from the children.

    Only a top table is trimmed, by its first such reference, and only if its rows refer to no others yet.
    """
    graph, found = database.graph, {}
    links = [link for table in tables.values() for link in table.links if not link.is_lookup]
    referring = {database.top(link.table) for link in links}
    for link in links:
        parent = link.reference.table
        uses_up = link.private_to is not None or (link.is_one_to_one and link.mean_degree > 0.5)
        is_free = graph.owner(parent) is None and parent not in (graph.person, *referring)
        if parent not in found and is_free and uses_up:
            found[parent] = link
    return list(found.values())


def _spare(database: Database, link: Link) -> float:
    """The fewer the top rows, the more the number of their children varies."""
    return round(
        _SPARE + _SPARE_DEVIATIONS / max(len(database.frames[database.top(link.table)]), 1) ** 0.5, 2
    )
