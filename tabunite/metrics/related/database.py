"""The common form in which the related scores see many tables."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import pandas as pd

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.keys import KeyGraph, Reference, TableKeys
from tabunite.metrics.alignment import align_part, checked, named_like
from tabunite.metrics.results import NotScorableError
from tabunite.metrics.tables import NO_HOLDOUT, AlignedColumn, Rows, Tables
from tabunite.schema.keys.families import Families, Frames, Link
from tabunite.schema.keys.matching import EMPTY, ORPHAN, factorized, key_codes, parent_rows
from tabunite.settings import Settings, TableSettings

KeyCodes = dict[tuple[str, tuple[str, ...]], np.ndarray]


@dataclass(frozen=True)
class Side:
    """The real, the synthetic or the held-out tables."""

    rows: dict[str, Rows]
    families: Families
    keys: KeyCodes  # the codes of each key, by its table and columns
    is_rewired: bool = False

    def size(self, table: str) -> int:
        return self.families.sizes[table]

    def counts(self, link: Link) -> np.ndarray:
        """How many children each parent has."""
        rows = self.families.parents[link]
        return np.bincount(rows[rows >= 0], minlength=self.size(link[1].table))

    def shuffled(self, rng: np.random.Generator) -> "Side":
        """With every reference dealt out anew. Each parent keeps its number of children."""
        parents = {link: rng.permutation(rows) for link, rows in self.families.parents.items()}
        return replace(self, families=replace(self.families, parents=parents), is_rewired=True)


@dataclass(frozen=True)
class Database:
    graph: KeyGraph
    tables: dict[str, Tables]  # each table alone, without the columns that only refer to another
    train: Side
    synthetic: Side
    holdout: Side | None  # only people who have no training row
    sequences: list[str]  # the tables whose rows stand in an order under their owner
    no_holdout: str = NO_HOLDOUT
    unknown: list[str] = field(default_factory=list)  # tables of the synthetic side alone
    repeated: list[AlignedColumn] = field(default_factory=list)  # of a history: the person's, on each row

    @property
    def made_up(self) -> list[str]:
        """The tables that are no lookups."""
        return [name for name, keys in self.graph.tables.items() if not keys.lookup]

    def columns(self, table: str) -> list[AlignedColumn]:
        return self.tables[table].columns

    @cached_property
    def links(self) -> list[Link]:
        """The references between tables that are made up. One to a lookup is scored as a label."""
        return [link for link in self.train.families.parents if not self.graph.tables[link[1].table].lookup]

    def whose(self, side: Side) -> dict[str, np.ndarray]:
        """Whose each row is, by the links that say so in the real tables."""
        real = self.train.families
        return {} if real.person is None else side.families.follow(real.person, real.route)

    def require_holdout(self) -> Side:
        if self.holdout is None:
            raise NotScorableError(self.no_holdout)
        return self.holdout


def link_name(link: Link) -> str:
    child, reference = link
    return f"{child}.{'+'.join(reference.columns)} → {reference.table}"


def align_database(
    train: Frames, synthetic: Frames, holdout: Frames | None, graph: KeyGraph, settings: Settings
) -> Database:
    """`graph` holds the keys of `train`. A lookup that another side lacks is taken to be the real one."""
    given = {"real": train, "synthetic": synthetic, "holdout": holdout}
    frames = {role: _like(train, each, role, graph) for role, each in given.items() if each is not None}
    families = {role: Families.of(each, graph) for role, each in frames.items()}
    no_holdout, person = NO_HOLDOUT, families["real"].person
    if "holdout" in frames and person:
        is_new = _are_new(frames["holdout"][person], frames["real"][person], person, graph)
        if not is_new.any():
            no_holdout = "everyone in the holdout has rows in the real tables too"
            del frames["holdout"], families["holdout"]
        elif not is_new.all():
            frames["holdout"] = families["holdout"].take(frames["holdout"], is_new)
            families["holdout"] = Families.of(frames["holdout"], graph)
    codes = {role: _key_codes(each, graph) for role, each in frames.items()}
    people, real_parents = _people(families, codes), families["real"].parents
    with_orphans = {link for link, rows in real_parents.items() if (rows == ORPHAN).any()}
    copied = {name for name in graph.tables if _is_copied_lookup(name, frames, graph)}
    tables = {}
    for name, keys in graph.tables.items():
        own = {role: each[name] for role, each in frames.items()}
        try:
            strays = [each for each in keys.references if (name, each) in with_orphans]
            said = settings.of_table(name)
            tables[name] = _align_table(own, keys, said, people.get(name, {}), copied, strays)
        except TabUniteError as error:
            raise TabUniteError(f"table {name!r}: {error}") from error
    sides = {}
    for role, side in zip(given, ("train", "synthetic", "holdout"), strict=True):
        if role in frames:
            rows = {name: getattr(each, side) for name, each in tables.items()}
            sides[role] = Side(rows, families[role], codes[role])
    sequences = [name for name, keys in graph.tables.items() if keys.order and graph.owner(name)]
    real, made = sides["real"], sides["synthetic"]
    unknown = [name for name, frame in synthetic.items() if name not in graph.tables and len(frame)]
    return Database(graph, tables, real, made, sides.get("holdout"), sequences, no_holdout, unknown)


def _like(real: Frames, frames: Frames, role: str, graph: KeyGraph) -> dict[str, pd.DataFrame]:
    if not isinstance(frames, Mapping):
        raise TabUniteError(f"the real data has many tables, so the {role} data must have them too")
    found = {}
    for name, keys in graph.without_implied().tables.items():
        if name not in frames and not keys.lookup:
            raise TabUniteError(f"the {role} data has no table {name!r}")
        frame = checked(f"{role} {name!r}", frames.get(name, real[name]), may_be_empty=True)
        found[name] = frame = named_like(checked("real", real[name], may_be_empty=True), frame)
        needed = [*keys.key, *(column for each in _column_sets(name, graph) for column in each)]
        if lacking := [column for column in needed if column not in frame]:
            raise TabUniteError(f"the {role} table {name!r} has no column {lacking[0]!r}, which is a key")
    return found | {name: _implied(name, found, graph) for name, keys in graph.tables.items() if keys.implied}


def _implied(name: str, frames: Frames, graph: KeyGraph) -> pd.DataFrame:
    """The ids of a table that no side has, such as the patients whom visits name."""
    references = [
        (table, x) for table, keys in graph.tables.items() for x in keys.references if x.table == name
    ]
    ids = pd.concat(
        [frames[table][each.columns[0]].dropna() for table, each in references], ignore_index=True
    )
    return ids[~pd.Index(factorized(ids)[0]).duplicated()].to_frame(references[0][1].to[0])


def _column_sets(name: str, graph: KeyGraph) -> list[tuple[str, ...]]:
    """A table's unique keys and references, and those of its columns that others refer to."""
    keys = graph.tables[name]
    referred = [each.to for other in graph.tables.values() for each in other.references if each.table == name]
    return list(
        filter(None, [keys.key, *keys.unique, *(each.columns for each in keys.references), *referred])
    )


def _key_codes(frames: Frames, graph: KeyGraph) -> KeyCodes:
    return {
        (name, columns): key_codes(frames[name], columns)
        for name in graph.tables
        for columns in dict.fromkeys(_column_sets(name, graph))
    }


def _are_new(rows: pd.DataFrame, real: pd.DataFrame, name: str, graph: KeyGraph) -> np.ndarray:
    """Which rows have a key that no real row has. Without a key, all are taken to be new."""
    if not (key := graph.tables[name].key):
        return np.ones(len(rows), bool)
    return np.isin(parent_rows(rows, Reference(key, name, key), real), (EMPTY, ORPHAN))


def _is_copied_lookup(name: str, frames: Mapping[str, Frames], graph: KeyGraph) -> bool:
    """Another tool may give a lookup new keys, and then references to it are no labels to compare."""
    made, real = frames["synthetic"][name], frames["real"][name]
    return graph.tables[name].lookup and not _are_new(made, real, name, graph).any()


def _people(families: dict[str, Families], codes: dict[str, KeyCodes]) -> dict[str, dict[str, np.ndarray]]:
    """By table and role, whose each row is. The orphans of one missing owner are one person.

    In tables that hold no rows of the people, the top owner counts as one, as an album's artist does.
    """
    people: dict[str, dict[str, np.ndarray]] = {}
    real, first = families["real"], 0
    tops = [name for name in real.graph.tables if not real.graph.owner(name)]
    for role, own in families.items():
        whose = {name: rows for top in tops for name, rows in own.owned_by(top).items()}
        whose |= own.follow(real.person, real.route) if real.person else {}
        most = max(own.sizes.values()) + 1
        for name, rows in whose.items():
            strays = most + np.arange(len(rows))
            if owner := real.graph.owner(name):
                missing = pd.factorize(key := codes[role][name, owner.columns])[0]
                strays = np.where(key >= 0, 2 * most + missing, strays)
            people.setdefault(name, {})[role] = first + np.where(rows >= 0, rows, strays)
        first += 3 * most
    return people


def _align_table(
    frames: dict[str, pd.DataFrame],
    keys: TableKeys,
    settings: TableSettings,
    people: dict[str, np.ndarray],
    copied: set[str],
    with_orphans: list[Reference],
) -> Tables:
    """A reference's values are its parent's keys, and are tested there, unless some have no parent."""
    real = frames["real"]
    settings.check_columns(real.columns)
    labels = {name for each in keys.references if each.table in copied for name in each.columns}
    pointers = {name for each in keys.references for name in each.columns} - labels - {keys.order}
    kinds = {name: Kind.category.value for name in labels if real[name].dtype.kind != "M"}
    searched = pointers & {each.columns[0] for each in with_orphans if len(each.columns) == 1}
    kinds, pointers = kinds | dict.fromkeys(searched, Kind.identifier.value), pointers - searched
    if len(keys.key) == 1 and keys.key[0] not in labels and real[keys.key[0]].dtype.kind != "M":
        kinds[keys.key[0]] = Kind.identifier.value
    kept = {
        "kinds": {name: kind for name, kind in (kinds | settings.kinds).items() if name not in pointers},
        "drop": [name for name in settings.drop if name not in pointers],
        "public": [name for name in settings.public if name not in pointers],
    }
    frames = {role: frame.drop(columns=list(pointers)) for role, frame in frames.items()}
    settings = settings.model_copy(update=kept | {"person": False, "columns": None, "order": None})
    tables = align_part(frames, settings, people)
    return replace(tables, left_out=dict.fromkeys(sorted(pointers), "a reference") | tables.left_out)
