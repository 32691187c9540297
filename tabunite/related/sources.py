"""The real tables as they are learned: whose each row is, its owner, and its columns without their rules."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values
from tabunite.columns.inference import examine
from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout
from tabunite.io.names import hiding_personal
from tabunite.keys import KeyGraph, TableKeys
from tabunite.privacy.policy import Policy
from tabunite.privacy.statistics import Statistics
from tabunite.related.links.cells import Storage, compared
from tabunite.related.links.model import Prepared
from tabunite.related.table import Copy, Table, Ties
from tabunite.related.totals import Total, find_totals
from tabunite.rules.arithmetic import SPARE_ROWS
from tabunite.rules.evidence import Evidence
from tabunite.schema.fitting import fit_columns
from tabunite.schema.keys.families import Families
from tabunite.schema.keys.matching import factorized, parent_rows
from tabunite.settings import TableSettings

_PROBED = 200


@dataclass
class Source:
    """One real table, with its rows in the order in which they came."""

    name: str
    frame: pd.DataFrame
    keys: TableKeys
    settings: TableSettings
    people: np.ndarray  # numbered across all the tables
    ancestors: dict[str, np.ndarray]  # the row of each that a row is under, nearest first
    table: Table = field(init=False)
    evidence: Evidence = field(init=False)

    @property
    def values(self) -> Values:
        return self.evidence.values


def is_too_few(people: np.ndarray, policy: Policy) -> bool:
    return len(pd.unique(people)) < 2 * max(policy.least_people, 2)


def owners_first(forest: KeyGraph, names: list[str]) -> list[str]:
    def tree(name: str) -> list[str]:
        return [name, *(each for child in forest.children(name) if child in names for each in tree(child))]

    return [each for name in names if not forest.owner(name) for each in tree(name)]


def find_sources(
    prepared: Prepared,
    real: Mapping[str, pd.DataFrame],
    families: Families | None,
    settings: Mapping[str, TableSettings],
    policy: Policy,
) -> dict[str, Source]:
    """Owners first. Rows that are nobody's count by their top row, or singly under a tiny table."""
    forest, sources = prepared.graph, dict[str, Source]()
    learned = [name for name, keys in forest.tables.items() if len(prepared.frames[name]) and not keys.lookup]
    whose = families.whose if families else {}
    numbered = max((int(each.max(initial=-1)) + 1 for each in whose.values()), default=0)
    for name in owners_first(forest, learned):
        frame, ancestors = prepared.frames[name], {}
        people = numbered + np.arange(len(frame))
        numbered += len(frame)
        if reference := forest.owner(name):
            above = sources[reference.table]
            rows = parent_rows(frame, reference, above.frame)
            ancestors = {above.name: rows} | {table: each[rows] for table, each in above.ancestors.items()}
            if above.name in whose or not is_too_few(above.people, policy):
                people = above.people[rows]
        known = whose.get(name, people[:0])
        people[: len(known)] = np.where(known >= 0, known, people[: len(known)])
        frame = Layout.of(real[name]).attach(frame.copy(deep=False))
        sources[name] = source = Source(name, frame, forest.tables[name], settings[name], people, ancestors)
        try:
            with hiding_personal(source.settings, real[name].columns):
                _fit(source, sources, prepared, [str(each) for each in real[name].columns], policy)
        except TabUniteError as error:
            raise in_table(name, error) from error
    for source in sources.values():
        source.table = replace(source.table, ties=replace(source.table.ties, totals=_totals(source, sources)))
    return sources


def in_table(name: str, error: TabUniteError) -> TabUniteError:
    return TabUniteError(f"table {name!r}: {error}")


def _fit(
    source: Source, sources: Mapping[str, Source], prepared: Prepared, users: list[str], policy: Policy
) -> None:
    frame, said, reference = source.frame, source.settings, prepared.graph.owner(source.name)
    pairs = zip(reference.columns, reference.to, strict=True) if reference else ()
    copies = [Copy(name, reference.table, to, Storage.of(frame[name])) for name, to in pairs if reference]
    helpers, added = [name for name in map(str, frame) if name not in users], prepared.kinds[source.name]
    statistics = Statistics(policy, pd.factorize(source.people)[0])
    keyed = {source.keys.order, *(name for key in (source.keys.key, *source.keys.unique) for name in key)}
    taken = {*helpers, *added, *keyed, *(each.column for each in copies)}
    free = [
        name for name in map(str, frame) if name not in taken and not any(name in rule for rule in said.rules)
    ]
    copies += _copies(source, sources, free, statistics) if policy.is_safe else []
    cells = frame.drop(columns=[each.column for each in copies])

    def is_here(name: str) -> bool:
        return name in cells or name.startswith(tuple(f"{each}." for each in cells))

    kinds = {name: kind for name, kind in (added | said.kinds).items() if is_here(name)}
    own = TableSettings(
        kinds={name: str(kind) for name, kind in (kinds | _made_up(cells, source.keys, kinds)).items()},
        public=list(filter(is_here, said.public)),
        **said.model_dump(include={"rules", "day_first"}),
    )
    schema, source.evidence = fit_columns(cells, own, policy, statistics.people)
    # Key columns are spelled as they were too, and a dropped column leaves no trace in a database's table.
    spelled = Layout.of(frame).harmless(users)
    kept = {each: getattr(spelled, each) for each in ("headers", "text_formats", "cell_formats")}
    layout = replace(schema.layout, **kept)
    layout = replace(layout, declared=layout.declared and layout.declared.without(said.drop))
    source.table = Table(replace(schema, layout=layout), Ties(list(map(str, frame)), copies, helpers=helpers))


def _made_up(cells: pd.DataFrame, keys: TableKeys, declared: Mapping[str, str]) -> dict[str, Kind]:
    """A key of one column gets fresh ids, unless it is a date or is made up anyway. Blobs become filler."""
    kinds = {}
    for name, column in cells.items():
        if name not in declared and isinstance(next(iter(column.dropna().head(1)), None), bytes):
            kinds[str(name)] = Kind.text
    for key in (keys.key, *keys.unique):
        for name in (each for each in key if each in cells and (each not in declared or (each,) == keys.key)):
            found = examine(cells[[name]], {name: declared[name]} if name in declared else {})[name]
            is_natural = len(key) > 1 or found.plain.dtype.kind in "Mmb" or found.has_fractions
            is_worded = found.inference.kind in (Kind.personal, Kind.text) and name not in kinds
            # Declared, an id stays whole. It would otherwise be split into parts, which may repeat.
            if found.inference.kind == Kind.identifier or not (is_natural or is_worded):
                kinds[name] = Kind.identifier
    return kinds


def _copies(
    source: Source, sources: Mapping[str, Source], names: list[str], statistics: Statistics
) -> list[Copy]:
    """Columns that equal an ancestor's in every row, empty cells included."""
    found: dict[str, Copy] = {}
    probed = np.linspace(0, len(source.frame) - 1, _PROBED).astype(int)

    def probe(cells: pd.Series, rows: np.ndarray) -> bytes:
        return factorized(cells.iloc[rows])[0].tobytes()

    patterns = {name: probe(source.frame[name], probed) for name in names if source.ancestors}
    for table, rows in source.ancestors.items():
        above = sources[table]
        for other in (each for each in map(str, above.frame) if each not in above.table.ties.helpers):
            pattern = probe(above.frame[other], rows[probed])
            for name in (name for name, each in patterns.items() if each == pattern and name not in found):
                ours, theirs = compared(source.frame[name], above.frame[other])
                if (ours == theirs[rows]).all() and (
                    statistics.people_in(ours != np.bincount(ours + 1).argmax() - 1) >= SPARE_ROWS
                ):
                    found[name] = Copy(name, table, other, Storage.of(source.frame[name]))
    return list(found.values())


def _totals(source: Source, sources: Mapping[str, Source]) -> list[Total]:
    def plain(each: Source) -> dict[str, Column]:
        return {
            name: column
            for name, column in each.evidence.columns.items()
            if name in each.frame and name not in each.table.ties.helpers
        }

    columns, found = plain(source), list[Total]()
    columns.pop(source.keys.order or "", None)
    below = [each for each in sources.values() if source.name in each.ancestors]
    for child in sorted(below, key=lambda each: len(each.ancestors)):
        if source.evidence.statistics.policy.is_safe and columns:
            owner, statistics = child.ancestors[source.name], source.evidence.statistics
            found += find_totals(
                (columns, source.values), child.name, (plain(child), child.values), owner, statistics
            )
            columns = {name: each for name, each in columns.items() if all(name != x.column for x in found)}
    return found
