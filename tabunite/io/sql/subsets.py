"""A database that is past the size limit is sampled where it is: some of its people, with all their rows."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import sqlalchemy as sa

from tabunite.columns.identifiers import ID_HEADER
from tabunite.columns.personal import header_words, names_a_person
from tabunite.errors import TabUniteError
from tabunite.io import limits
from tabunite.io.declared import Columns, Declaration, ForeignKey, listed
from tabunite.io.sql.base import Database
from tabunite.settings import TableSettings

# Multiples of the golden ratio spread evenly over the people, and fall in step with no period in their order.
_GOLDEN, _WHOLE = 2_654_435_769, 2**32
_MARGIN, _MOST_TRIES = 0.9, 6
_MENDED = "lost that key, or were left out too if it is required"


@dataclass
class Subset:
    described: Mapping[str, Declaration] = field(default_factory=dict)
    references: Mapping[str, list[ForeignKey]] = field(default_factory=dict)
    conditions: dict[str, list[Any]] = field(default_factory=dict)  # for each table that is cut
    sizes: Mapping[str, int] = field(default_factory=dict)
    how: str = ""

    def close(self, cells: dict[str, pa.Table]) -> dict[str, tuple[str, ...]]:
        """Mend the rows that also refer to someone who was left out, and say what was done to each table."""
        before, mended = None, dict.fromkeys(self.conditions, 0)
        while before != mended:
            before = dict(mended)
            for name in self.conditions:
                for key in self.references[name]:
                    if key.table in self.conditions:
                        cells[name], count = self._mended(cells[name], name, key, cells[key.table])
                        mended[name] += count
        notes: dict[str, tuple[str, ...]] = {}
        for name, count in mended.items():
            read = f"{len(cells[name]):,} of its {self.sizes[name]:,} rows were read"
            notes[name] = (f"past the size limit, so {read}: {self.how}",)
            if count:
                notes[name] += (f"{count:,} row(s) also referred to someone who was left out, and {_MENDED}",)
        return notes

    def _mended(self, cells: pa.Table, name: str, key: ForeignKey, parent: pa.Table) -> tuple[pa.Table, int]:
        own, theirs = _as_one(cells, key.columns), _as_one(parent, key.to)
        is_loose = pc.and_(own.is_valid(), pc.invert(pc.is_in(own, theirs.combine_chunks())))
        count = pc.sum(is_loose).as_py() or 0
        if not (optional := [each for each in key.columns if _is_optional(self.described[name], each)]):
            return cells.filter(pc.invert(is_loose)), count
        emptied = pc.if_else(is_loose, pa.scalar(None, cells[optional[0]].type), cells[optional[0]])
        return cells.set_column(cells.column_names.index(optional[0]), optional[0], emptied), count


def _as_one(cells: pa.Table, columns: Columns) -> pa.ChunkedArray:
    parts = (x if pa.types.is_binary(x.type) else x.cast(pa.string()) for x in cells.select(columns).columns)
    return pc.binary_join_element_wise(*(each.cast(pa.binary()) for each in parts), b"\x1f")


def _is_optional(declared: Declaration, column: str) -> bool:
    return not declared.columns[column].required and column not in declared.key


def choose_subset(
    database: Database,
    described: Mapping[str, Declaration],
    tables: Mapping[str, sa.TableClause],
    settings: Mapping[str, TableSettings],
    person: str | None,
) -> Subset:
    def count(name: str, *conditions: Any) -> int:
        return database.rows(sa.select(sa.func.count()).select_from(tables[name]).where(*conditions))[0][0]

    def excess(sizes: Mapping[str, int]) -> float:
        cells = sum(size * len(described[name].columns) for name, size in sizes.items())
        return max(max(sizes.values(), default=0) / limits.MAX_ROWS, cells / limits.MAX_CELLS)

    sizes = {name: count(name) for name in tables}
    for name, declared in described.items():
        limits.check_limits(0, len(declared.columns), f"table {name!r}")
    if excess(sizes) <= 1:
        return Subset()
    keys = {name: tuple(settings[name].key or described[name].key) for name in tables}
    references = {name: _references(described[name], settings[name], keys) for name in tables}

    def rank(name: str) -> tuple[bool, bool, int]:
        is_top = all(_is_optional(described[name], x.columns[0]) or x.table == name for x in references[name])
        return names_a_person(header_words(name).removesuffix("s")), is_top, sizes[name]

    def is_enough(name: str) -> bool:
        cut = _paths(name, references, described)
        return excess({other: size for other, size in sizes.items() if other not in cut}) < _MARGIN

    if not (root := max(filter(is_enough, [person] if person else tables), key=rank, default=None)):
        raise TabUniteError(
            f"{database.location} is past the size limit, and its large tables do not all descend from one "
            "table of people: give `person` and `references` in the settings, or use a part of it"
        )
    paths = _paths(root, references, described)
    people = (
        _person_column(database, tables[root], settings[root], keys[root]) if len(paths) == 1 else keys[root]
    )
    if not people and len(paths) > 1:
        people = next(key.to for key in paths.values() if key and key.table == root)
    share = _MARGIN / excess(sizes)
    for _ in range(_MOST_TRIES):
        conditions = _conditions(tables, paths, keys | {root: people}, share)
        if (over := excess(sizes | {name: count(name, each) for name, each in conditions.items()})) <= 1:
            whose = f"of the {listed(people)} in {root!r}, each with all its rows"
            how = f"{share:.1%} {whose}"
            return Subset(described, references, {name: [x] for name, x in conditions.items()}, sizes, how)
        share *= _MARGIN / max(over, 1.2)
    raise TabUniteError(
        f"{database.location} is past the size limit even with few of its people: use a part of it"
    )


def _references(
    declared: Declaration, settings: TableSettings, keys: Mapping[str, Columns]
) -> list[ForeignKey]:
    given = [
        ForeignKey(tuple(x.columns), x.table, tuple(x.to or keys.get(x.table, ())))
        for x in settings.references or ()
    ]
    found = declared.foreign_keys if settings.references is None else given
    return [
        x
        for x in found
        if x.table in keys and len(x.to) == len(x.columns) and {*x.columns} <= {*declared.columns}
    ]


def _paths(
    root: str, references: Mapping[str, list[ForeignKey]], described: Mapping[str, Declaration]
) -> dict[str, ForeignKey | None]:
    """For each table under `root`, parents first, the reference that says whose its rows are."""
    paths: dict[str, ForeignKey | None] = {root: None}
    while steps := [
        (name, key)
        for name in references
        if name not in paths
        for key in references[name]
        if key.table in paths
    ]:
        name, key = min(steps, key=lambda step: _is_optional(described[step[0]], step[1].columns[0]))
        paths[name] = key
    return paths


def _person_column(
    database: Database, table: sa.TableClause, settings: TableSettings, key: Columns
) -> Columns:
    """In a table by itself: the column that is given, or else a person's id, or else its key."""
    if settings.person and settings.person in table.c:
        return (settings.person,)
    words = {column.name: header_words(column.name) for column in table.c}
    ids = [name for name, each in words.items() if re.search(ID_HEADER, each) and names_a_person(each)]
    if people := (tuple(ids[:1]) if settings.person is None else ()) or key:
        return people
    if settings.person is False:
        return tuple(words)
    raise TabUniteError(
        f"table {table.name!r} of {database.location} is past the size limit, so it is to be sampled by "
        "whole people: name their column with --person, or say `person = false` if each row is another's"
    )


def _conditions(
    tables: Mapping[str, sa.TableClause],
    paths: Mapping[str, ForeignKey | None],
    keys: Mapping[str, Columns],
    share: float,
) -> dict[str, Any]:
    def columns(name: str, names: Columns) -> list[Any]:
        return [tables[name].c[each] for each in names]

    def is_chosen(name: str) -> Any:
        distinct = sa.select(*columns(name, keys[name])).distinct().correlate(None).subquery()
        place = sa.cast(sa.func.row_number().over(order_by=list(distinct.c)), sa.BigInteger)
        *values, number = sa.select(*distinct.c, place.label(None)).subquery().c
        golden, whole, limit = (sa.literal(x, sa.BigInteger) for x in (_GOLDEN, _WHOLE, int(share * _WHOLE)))
        return sa.tuple_(*columns(name, keys[name])).in_(
            sa.select(*values).where(number * golden % whole < limit)
        )

    conditions: dict[str, Any] = {}
    for name, key in paths.items():
        if key is None:
            conditions[name] = is_chosen(name)
            continue
        own = columns(name, key.columns)
        parents = sa.select(*columns(key.table, key.to)).where(conditions[key.table]).correlate(None)
        conditions[name] = sa.tuple_(*own).in_(parents)
        if (
            keys[name] and key.columns[0] not in keys[name]
        ):  # rows that are nobody's are taken at the same rate
            conditions[name] |= sa.or_(*(each.is_(None) for each in own)) & is_chosen(name)
    return conditions
