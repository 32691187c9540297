"""Drawn related tables as the values of one table's rows, and those as a finished table."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from tabunite.columns.base import Column, Values, join_rows, select_rows
from tabunite.columns.dtypes import unwrap
from tabunite.columns.labels import LabelColumn
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.values import FakeValues
from tabunite.histories.history import History, gap_column, key_column, parent_column
from tabunite.keys import Reference
from tabunite.sampling.finish import render
from tabunite.schema.keys.matching import column_of, parent_rows
from tabunite.schema.keys.roles import ranks_of
from tabunite.schema.table import Schema


@dataclass(frozen=True)
class Joined:
    """Drawn rows. Each array has an entry for each of them."""

    values: Values
    units: Values  # for each level from the top, the number of the person or group that the row is of
    parents: Values  # for each column that refers to another row, that row's number, or NaN

    def __len__(self) -> int:
        return len(self.own)

    @property
    def own(self) -> np.ndarray:
        """Each row's own number. They rise."""
        return next(reversed(self.units.values()))

    @classmethod
    def of_single_rows(cls, values: Values, schema: Schema, history: History) -> Self:
        rows = np.arange(len(next(iter(values.values()))), dtype=float)
        parents = {each.columns[0]: np.floor((rows - 1) / 4).clip(0) for each in schema.keys.references}
        return cls(values, {level.table: rows.copy() for level in history.levels}, parents)

    @classmethod
    def concatenate(cls, parts: list[Self]) -> Self:
        return cls(
            *(join_rows([getattr(part, name) for part in parts]) for name in ("values", "units", "parents"))
        )

    def select(self, rows: np.ndarray) -> Self:
        """A row whose parent is left out gets the nearest ancestor that is not, or else is its own."""
        kept, parents = self.own[rows], {}
        for name, every in self.parents.items():
            above, found = pd.Series(every, self.own), every[rows]
            for _ in range(len(self).bit_length() ** 2):
                if not (is_lost := ~np.isnan(found) & ~np.isin(found, kept)).any():
                    break
                found[is_lost] = above.reindex(found[is_lost]).to_numpy()
            parents[name] = np.where(np.isin(found, kept) | np.isnan(every[rows]), found, kept)
        return replace(
            self, values=select_rows(self.values, rows), units=select_rows(self.units, rows), parents=parents
        )


def join_tables(frames: dict[str, pd.DataFrame], schema: Schema, history: History) -> Joined:
    """The rows of the last table beside their owners' columns, each person's together and in order."""
    bottom = history.levels[-1]
    last, rows = frames[bottom.table], {bottom.table: np.arange(len(frames[bottom.table]))}
    for above, below in zip(history.levels[-2::-1], history.levels[:0:-1], strict=True):
        key = (key_column(schema, above),)
        owners = parent_rows(frames[below.table], Reference(key, above.table, key), frames[above.table])
        rows[above.table] = owners[rows[below.table]]
    values: Values = {}
    parents: Values = {}
    ranks: list[np.ndarray] = []
    for level in history.levels:
        table, own = frames[level.table], rows[level.table]
        values |= {name: _as_values(schema.columns[name], table[name])[own] for name in level.columns}
        ranks += [values[level.order], own] if level.order else [own]
        for name in level.gaps:
            values[name][last[gap_column(schema, name)].to_numpy(bool)] = np.nan
    order = np.lexsort(ranks[::-1])
    values = select_rows({name: values[name] for name in schema.columns}, order)
    schema.structures.conform(values, schema.columns, dict(values))
    for reference in schema.keys.references:
        to_own = Reference((parent_column(schema, reference),), bottom.table, (key_column(schema, bottom),))
        found = parent_rows(last, to_own, last)[order]
        parents[reference.columns[0]] = np.where(found < 0, np.nan, np.argsort(order)[found])
    units = {level.table: pd.factorize(rows[level.table][order])[0].astype(float) for level in history.levels}
    return Joined(values, units, parents)


def _as_values(column: Column, cells: pd.Series) -> np.ndarray:
    if isinstance(column, LabelColumn):
        codes = pd.Categorical(cells, categories=column.labels).codes
        return np.where(codes < 0, np.nan, codes.astype(float))
    return column.as_shown(column.encode(unwrap(cells)[0]))


@dataclass(kw_only=True)
class Finisher(FakeValues):
    """Makes up one id, name and so on for each person or group, and lays the rows out as the input's were."""

    schema: Schema
    history: History
    by_level: dict[str, FakeValues] = field(default_factory=dict)
    rows: Joined | None = None

    def finish(self, rows: Joined, rng: np.random.Generator) -> pd.DataFrame:
        self.rows = rows
        frame = render(self.schema, rows.values, self)
        return frame.take(self._arranged(frame, rows, rng)).reset_index(drop=True)

    def fill(self, columns: list[tuple[FakeColumn, np.ndarray]], values: Values) -> dict[str, pd.Series]:
        assert self.rows is not None
        made = {}
        for at, level in enumerate(self.history.levels):
            if own := [column for column, _ in columns if column.name in level.columns]:
                fakes = self.by_level.setdefault(
                    level.table, FakeValues(self.seed + 1000 * at, self.real, self.real_names)
                )
                units = pd.factorize(self.rows.units[level.table])[0]
                usual = {str(x): y.to_numpy() for x, y in pd.DataFrame(values).groupby(units).first().items()}
                for name, cells in fakes.fill([(each, usual[each.name]) for each in own], usual).items():
                    made[name] = _taken(cells, np.where(np.isnan(values[name]), -1, units))
        for reference in self.schema.keys.references:
            parents = pd.Index(self.rows.own).get_indexer(pd.Index(self.rows.parents[reference.columns[0]]))
            name = reference.columns[0]
            made[name] = (
                _taken(made[reference.to[0]], parents)
                .astype(made[name].dtype)
                .mask(parents < 0, made[name].where(~self._is_filled(name, values)))
            )
        return made

    def _is_filled(self, name: str, values: Values) -> np.ndarray:
        column = self.schema.columns[name]
        assert isinstance(column, FakeColumn)
        return np.isin(
            values[name], np.flatnonzero([each.startswith(column.FILLED) for each in column.labels])
        )

    def _arranged(self, frame: pd.DataFrame, rows: Joined, rng: np.random.Generator) -> np.ndarray:
        history, ranks = self.history, []
        for level in history.levels:
            units = pd.factorize(rows.units[level.table])[0]
            is_shuffled = level is history.levels[0] or not level.direction
            ranks.append(rng.permutation(units.max() + 1)[units] if is_shuffled else level.direction * units)
        if history.by_id:
            ranks.insert(0, ranks_of(column_of(frame, history.by_id)))
        order = np.lexsort(ranks[::-1])
        if history.by_time and history.order:
            return order[np.argsort(history.by_time * rows.values[history.order][order], kind="stable")]
        if history.is_grouped:
            return order
        # The people's rows are mingled, and each person's keep their order.
        people = ranks[0][order]
        mingled = np.empty_like(order)
        mingled[np.argsort(rng.permutation(people), kind="stable")] = order
        return mingled


def _taken(cells: pd.Series, rows: np.ndarray) -> pd.Series:
    return cells.take(rows.clip(0)).reset_index(drop=True).where(rows >= 0)
