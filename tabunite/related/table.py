"""One of the learned tables: its columns, the cells that other tables decide, and its finished rows."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle, revive
from tabunite.columns.base import Column, Values
from tabunite.columns.labels import LabelColumn
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.values import FakeValues
from tabunite.io.layout import Layout
from tabunite.related.links.cells import Storage
from tabunite.related.totals import Total
from tabunite.rules.base import Rule
from tabunite.sampling.finish import render, restore
from tabunite.schema.table import Schema

_WITHHELD, _FIRST_SERIAL = "-", 1_000_001


@dataclass(frozen=True)
class Copy:
    """A cell that is always its ancestor's: an owner's key, or an invoice's address."""

    column: str
    table: str
    source: str
    storage: Storage


@dataclass(frozen=True)
class Ties:
    names: list[str]  # of all its columns, in order
    copies: list[Copy] = field(default_factory=list)
    totals: list[Total] = field(default_factory=list)
    helpers: list[str] = field(default_factory=list)  # the columns that `links` added


@dataclass(frozen=True)
class Table:
    schema: Schema  # of the columns that are no copies, with the rules among them
    ties: Ties

    @property
    def layout(self) -> Layout:
        return replace(self.schema.layout, notes=())

    def render(self, values: Values, rows: int, fakes: FakeValues, unique: Iterable[str]) -> pd.DataFrame:
        """Its own columns. No two made-up cells of a `unique` one are equal."""
        if not self.schema.columns:
            return pd.DataFrame(index=pd.RangeIndex(rows))
        frame = render(self.schema, values, fakes)
        for name, column in self.schema.columns.items():
            if name in frame and isinstance(column, LabelColumn):
                if not column.labels and column.withheld and (name in unique or not column.has_missing):
                    frame[name] = restore(column, _stand_ins(column, rows, name in unique))
                elif name in unique and isinstance(column, FakeColumn):
                    frame[name] = _told_apart(frame[name])
        return frame

    def values_of(self, frame: pd.DataFrame, names: Iterable[str]) -> Values:
        columns = {name: self.schema.columns[name] for name in names}
        values = replace(self.schema, columns=columns).values_of_parts(frame)
        return {
            name: each.as_shown(values[name]) if isinstance(each, LabelColumn) else values[name]
            for name, each in columns.items()
        }

    def settle(self, frame: pd.DataFrame) -> tuple[pd.DataFrame, np.ndarray]:
        """Once cells were changed: with derived columns computed again, and the rows that break a rule."""
        plain = {
            name for name in map(str, frame) if not isinstance(self.schema.columns.get(name), FakeColumn)
        }
        rules = [rule for rule in self.schema.rules if set(rule.names) <= plain]
        values = self.values_of(frame, dict.fromkeys(name for rule in rules for name in rule.names))
        again = recomputed(values, rules, self.schema)
        changed = [name for name in values if not np.array_equal(values[name], again[name], equal_nan=True)]
        broken = [rule.broken(again, self.schema.columns) for rule in rules]
        return self.with_values(frame, {name: again[name] for name in changed}), np.any(
            [np.zeros(len(frame), bool), *broken], axis=0
        )

    def with_values(self, frame: pd.DataFrame, values: Values) -> pd.DataFrame:
        columns = self.schema.columns
        cells = {name: restore(columns[name], columns[name].decode(each)) for name, each in values.items()}
        return frame.assign(**{name: each.array for name, each in cells.items()})

    def to_bundle(self) -> Bundle:
        return Bundle({"schema": self.schema.to_bundle().meta, "ties": asdict(self.ties)})

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        return cls(Schema.from_bundle(bundle.part("schema")), revive(Ties, bundle.meta["ties"]))


def recomputed(values: Values, rules: Iterable[Rule], schema: Schema) -> Values:
    """With every column that the rules derive computed again. A rule that holds changes nothing."""
    values = dict(values)
    for rule in rules:
        if rule.derives and (broken := rule.broken(values, schema.columns)).any():
            rule.apply(again := dict(values), schema.columns)
            values |= {name: np.where(broken, again[name], values[name]) for name in rule.writes}
    return values


def _stand_ins(column: Column, rows: int, is_unique: bool) -> pd.Series:
    """For a column that may not be empty, though too few people share any of its values."""
    assert isinstance(column, LabelColumn)
    serials = pd.Series(np.arange(rows) * is_unique)
    if column.plain_dtype.startswith("datetime"):
        days = pd.Timestamp("2000-01-01") + pd.to_timedelta(serials, "D")
        return column.original.localize(days, wall_clock=True)
    if column.plain_dtype == "object":
        return (
            (serials + _FIRST_SERIAL).astype(str).astype(object)
            if is_unique
            else serials.map(lambda _: _WITHHELD)
        )
    return (serials + _FIRST_SERIAL * is_unique).astype(pd.api.types.pandas_dtype(column.plain_dtype))


def _told_apart(cells: pd.Series) -> pd.Series:
    """Made-up names and prose repeat by chance, and get a number then."""
    is_repeat = cells.duplicated() & cells.notna()
    if not is_repeat.any() or not isinstance(cells[is_repeat].iloc[0], str):
        return cells
    text = cells.astype(object)
    numbered = text[is_repeat] + " " + (text.groupby(text).cumcount()[is_repeat] + 1).astype(int).astype(str)
    return text.mask(is_repeat, numbered).astype("category" if cells.dtype == "category" else cells.dtype)
