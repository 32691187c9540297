"""All that is kept about related tables besides the networks."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.bundle import Bundle
from tabunite.columns.base import Values
from tabunite.conditions import Where
from tabunite.errors import TabUniteError
from tabunite.io.layout import Layout
from tabunite.keys import KeyGraph
from tabunite.privacy.policy import Policy, get_policy
from tabunite.related.level import Level
from tabunite.related.links.model import Links
from tabunite.related.rows import Rows, select
from tabunite.related.table import Table
from tabunite.sampling.drawing import condition_groups
from tabunite.sampling.where import UserWhere
from tabunite.schema.table import Schema

T = TypeVar("T")


@dataclass(frozen=True)
class Plan:
    policy: Policy
    links: Links
    top: str  # the table whose rows are asked for
    top_rows: int  # how many the user's has. `links` may have added some, which stand for missing owners
    tables: dict[str, Table]  # owners first
    levels: dict[str, Level]  # likewise
    kept: dict[str, pd.DataFrame]  # lookups and empty tables, as they came

    @property
    def forest(self) -> KeyGraph:
        return self.links.forest

    @property
    def schemas(self) -> dict[str, Schema]:
        """Of each learned table: the user's columns, and the rules among them."""
        return {name: table.schema.without(table.ties.helpers) for name, table in self.tables.items()}

    def conditions(self, where: UserWhere | None, balance: Any) -> list[Where]:
        """As `condition_groups`, on the top table, whose columns may be named as in `patients.sex`."""
        schema = self.levels[self.top].schema

        def own(name: Any) -> Any:
            column = re.split("[!<>=]", str(name))[0].strip()
            for table, each in self.tables.items() if column not in schema.columns else ():
                if column.removeprefix(f"{table}.") in each.schema.columns:
                    if table == self.top:
                        return name.strip().removeprefix(f"{table}.")
                    raise TabUniteError(
                        f"{column!r} is of table {table!r}, and conditions apply only to {self.top!r}"
                    )
            return name

        if isinstance(where, Mapping):
            return condition_groups(
                schema, {own(x): wanted for x, wanted in where.items()}, balance and own(balance)
            )
        texts = [where] if isinstance(where, str) else where or ()
        return condition_groups(schema, list(map(own, texts)), balance and own(balance))

    def children(self, level: str | None) -> list[Level]:
        return [each for each in self.levels.values() if each.shape.parent == level]

    def path(self, above: str | None, level: str) -> list[Level]:
        """The levels that lead down from `above`, or from the top, to `level`. None do if it is not below."""
        parent = self.levels[level].shape.parent
        if parent == above:
            return [self.levels[level]]
        upper = self.path(above, parent) if parent else []
        return [*upper, self.levels[level]] if upper else []

    def gather(self, rows: Rows, above: str, table: str) -> tuple[Values, np.ndarray]:
        """The values of a table's rows under these `rows` of a level, and which of those each is under."""
        values = {name: rows.values[name] for name in self.levels[above].shape.cells if above == table}
        owner = np.arange(len(rows))
        for level in self.path(above, table) if above != table else ():
            rows = rows.below[level.name]
            owner, values = owner[rows.owner], select(values, rows.owner)
            values |= {name: rows.values[name] for name in level.shape.cells if level.shape.table == table}
        return values, owner

    def rules(self) -> list[str]:
        """Those that tie rows to each other, within a table or across tables."""
        return list(self._rules())

    def _rules(self) -> Iterator[str]:
        for name, table in self.tables.items():
            owner = self.forest.owner(name)
            copies = (each for each in table.ties.copies if not owner or each.column not in owner.columns)
            yield from (f"{name}.{each.column} = {each.table}.{each.source}" for each in copies)
            yield from (total.describe(name) for total in table.ties.totals)
        for level in self.levels.values():
            columns = self.tables[level.shape.table].schema.columns.keys()
            found = [rule.describe() for rule in level.crossing if not set(rule.names) <= columns]
            found += [each.describe() for each in level.traits.balances]
            yield from (f"{level.shape.table}: {each}" for each in found)

    def notes(self) -> list[str]:
        """What the owner of the real tables should know about the output."""
        lookups = [repr(name) for name, frame in self.kept.items() if len(frame)]
        lines = [f"copied as they are, since they describe no person: {', '.join(lookups)}"] * bool(lookups)
        for name, level in self.levels.items():
            if name in self.tables and level.traits.is_tiny:
                lines.append(
                    f"table {name!r} has rows of under {2 * self.policy.least_people} people, too few to "
                    "learn from: its cells are stand-ins or drawn at random, and it may come out empty"
                )
        return lines + self.links.notes()

    def to_bundle(self) -> Bundle:
        parts = Bundle.join(
            links=self.links.to_bundle(),
            tables=by_name({name: each.to_bundle() for name, each in self.tables.items()}),
            levels=by_name({name: each.to_bundle() for name, each in self.levels.items()}),
            kept=by_name({name: stored(name, frame) for name, frame in self.kept.items()}),
        )
        return Bundle(
            parts.meta | {"policy": self.policy.name, "top": [self.top, self.top_rows]}, parts.arrays
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        top, top_rows = bundle.meta["top"]
        return cls(
            get_policy(bundle.meta["policy"]),
            Links.from_bundle(bundle.part("links")),
            top,
            top_rows,
            {name: Table.from_bundle(part) for name, part in named(bundle.part("tables")).items()},
            {name: Level.from_bundle(part) for name, part in named(bundle.part("levels")).items()},
            {name: _loaded(part) for name, part in named(bundle.part("kept")).items()},
        )


def by_name(parts: Mapping[str, Bundle]) -> Bundle:
    """One bundle of several. They are numbered in it, since a table's name may hold any character."""
    joined = Bundle.join(**{str(at): part for at, part in enumerate(parts.values())})
    return Bundle(joined.meta | {"names": list(parts)}, joined.arrays)


def named(bundle: Bundle) -> dict[str, Bundle]:
    return {name: bundle.part(str(at)) for at, name in enumerate(bundle.meta["names"])}


def stored(name: str, frame: pd.DataFrame) -> Bundle:
    """A whole table, as Arrow writes it."""
    numbered = frame.set_axis(list(map(str, range(frame.shape[1]))), axis=1)
    try:
        table = pa.Table.from_pandas(numbered, preserve_index=False)
    except pa.ArrowException as error:
        raise TabUniteError(
            f"lookup table {name!r} has a column of mixed types: give each one type"
        ) from error
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    meta: dict[str, Any] = {"layout": Layout.of(frame).attach(pd.DataFrame()).attrs}
    meta["headers"] = [each if isinstance(each, int | float) else str(each) for each in frame.columns]
    meta["objects"] = [dtype == np.dtype(object) for dtype in frame.dtypes]
    return Bundle(meta, {"cells": np.frombuffer(sink.getvalue(), np.uint8)})


def _loaded(bundle: Bundle) -> pd.DataFrame:
    table = pa.ipc.open_stream(bundle.arrays["cells"].tobytes()).read_all()
    frame = table.to_pandas()
    for name in np.compress(bundle.meta["objects"], table.column_names):
        frame[name] = pd.Series(table[name].to_pylist(), dtype=object)
    frame = frame.set_axis(bundle.meta["headers"], axis=1)
    frame.attrs = dict(bundle.meta["layout"])
    return frame
