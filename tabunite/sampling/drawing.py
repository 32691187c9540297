"""Drawing finished rows: sample, round, and redraw what breaks a rule, misses a condition or copies a row."""

from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from tabunite.columns.base import Values, join_rows, select_rows
from tabunite.columns.kinds import Kind
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import OneOf, Where
from tabunite.errors import TabUniteError, unknown_name
from tabunite.fakes.column import FakeColumn
from tabunite.fakes.values import FakeValues
from tabunite.models.base import Generator
from tabunite.rules.base import meets
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.finish import make_valid, render
from tabunite.sampling.replacements import match_replacements, shortfall
from tabunite.sampling.unique import UniqueRows, drawn_keys
from tabunite.sampling.where import UserWhere, resolve, steering
from tabunite.schema.table import Schema

_BATCH_CELLS = 2_000_000
_FEW_COPIES = 0.01
_SPARES_PER_COPY = 6
_BEARABLE_SHIFT = 0.005  # in a trait's share of the rows
_DOUBLINGS, _CHEAP_SPARES = 4, 100_000
_HEADROOM = 3  # of a limited supply, spares take only so small a part, as some of them are refused too
_PATIENCE = 20_000  # rows drawn for each one that is kept


def draw_batches(
    schema: Schema,
    generator: Generator,
    rows: int,
    seed: int,
    *,
    where: UserWhere | None = None,
    steps: int | None = None,
    guard: CopyGuard | None = None,
    balance: Any = None,
) -> Iterator[pd.DataFrame]:
    """Exactly `rows` finished rows, a batch at a time so that memory does not grow with their number."""
    check_count("seed", seed, least=0)
    groups = condition_groups(schema, where, balance)
    drawer, fakes = RowDrawer(schema, generator, np.random.default_rng(seed), steps, guard), FakeValues(seed)
    take = UniqueRows(schema, drawer.take, guard).take if drawn_keys(schema) else drawer.take
    avoid_real(fakes, schema, guard)

    def batch(counts: np.ndarray) -> pd.DataFrame:
        values = join_rows(
            [take(int(count), group) for count, group in zip(counts, groups, strict=True) if count]
        )
        return render(
            schema,
            select_rows(values, drawer.rng.permutation(counts.sum())) if len(groups) > 1 else values,
            fakes,
        )

    return map(batch, batch_counts(schema, rows, len(groups)))


def batch_counts(schema: Schema, rows: int, groups: int) -> Iterator[np.ndarray]:
    """For each batch, how many rows each group of conditions has in it."""
    check_count("rows", rows, least=1)
    # The `real` control gives each training row once only if it is asked for all of them at once.
    size = max(_BATCH_CELLS // len(schema.columns), 1 if schema.policy.is_safe else schema.rows)
    return (
        np.bincount(np.arange(start, min(start + size, rows)) % groups, minlength=groups)
        for start in range(0, rows, size)
    )


def avoid_real(fakes: FakeValues, schema: Schema, guard: CopyGuard | None) -> None:
    for name, column in guard.invented.items() if guard else ():
        fakes.avoid(schema.columns[name], column)  # type: ignore[arg-type]


def check_count(name: str, number: object, least: int) -> None:
    if not isinstance(number, Integral) or int(number) < least:
        raise TabUniteError(f"{name} must be a whole number of at least {least}, not {number!r}")


def condition_groups(schema: Schema, where: UserWhere | None, balance: Any) -> list[Where]:
    """The conditions of each group of rows: one group, or one for each class to balance."""
    resolved = resolve(schema, where)
    if balance is None:
        return [resolved]
    if str(balance) not in schema.columns:
        raise unknown_name("column", balance, schema.columns)
    column = schema.columns[str(balance)]
    if isinstance(column, LabelColumn) and not isinstance(column, FakeColumn) and column.labels:
        classes = np.arange(len(column.labels) - column.has_placeholder, dtype=float)
    elif isinstance(column, NumberColumn) and column.kind == Kind.boolean:
        classes = np.unique([column.low, column.high])
    else:
        raise TabUniteError(
            f"cannot balance {column.name!r}, which has no classes: fit it with kind category"
        )
    classes = classes[meets(classes, resolved[column.name])] if column.name in resolved else classes
    groups: list[Where] = [resolved | {column.name: OneOf(frozenset([float(each)]))} for each in classes]
    possible = [
        group for group in groups if all(rule.permits(group, schema.columns) for rule in schema.rules)
    ]
    if not possible:
        raise TabUniteError(f"no class of {column.name!r} can meet these conditions")
    return possible


@dataclass(frozen=True)
class RowDrawer:
    schema: Schema
    generator: Generator
    rng: np.random.Generator
    steps: int | None = None
    guard: CopyGuard | None = None

    def take(self, rows: int, where: Where) -> Values:
        values = self._valid_rows(rows, where)
        copied = np.flatnonzero(self.guard.copied(values)) if self.guard else np.array([], int)
        if not len(copied):
            return values
        if len(copied) > _FEW_COPIES * rows:
            replacements = self._matching(select_rows(values, copied), where, _BEARABLE_SHIFT * rows)
        else:
            replacements = self._valid_rows(len(copied), where, self.guard)
        for name, column in values.items():
            column[copied] = replacements[name]
        return values

    def _matching(self, copies: Values, where: Where, bearable: float) -> Values:
        """Copies crowd into a corner, such as children without a wage, where few rows are no copy."""
        needed = len(next(iter(copies.values())))
        wanted = int(min(_SPARES_PER_COPY * needed, max(needed, self.generator.rows_left / _HEADROOM)))
        spares = self._valid_rows(wanted, where, self.guard)
        for _ in range(_DOUBLINGS):
            affordable = min(_CHEAP_SPARES, self.generator.rows_left / _HEADROOM)
            if wanted > affordable or shortfall(self.schema, copies, spares) <= bearable:
                break
            spares, wanted = join_rows([spares, self._valid_rows(wanted, where, self.guard)]), 2 * wanted
        return select_rows(spares, match_replacements(self.schema, copies, spares))

    def _valid_rows(self, rows: int, where: Where, guard: CopyGuard | None = None) -> Values:
        parts, kept, drawn = [], 0, 0
        steer, most = (
            steering(self.schema, where) or None,
            max(rows, _BATCH_CELLS // len(self.schema.columns)),
        )
        while kept < rows:
            if drawn > _PATIENCE * (kept + 1):
                raise TabUniteError(_why_stuck(drawn, where, guard))
            asked = (
                min(int((rows - kept) * drawn / kept * 1.2) + 16 if kept else max(3 * drawn, 256), most)
                if drawn
                else rows
            )
            values = self.schema.from_modelled(
                self.generator.sample(asked, int(self.rng.integers(2**31)), steer, self.steps)
            )
            good = make_valid(self.schema, values, self.rng)
            for name, condition in where.items():
                good &= meets(values[name], condition)
            if guard:
                good &= ~guard.copied(values)
            parts.append(select_rows(values, np.flatnonzero(good)[: rows - kept]))
            kept, drawn = min(kept + int(good.sum()), rows), drawn + asked
        return join_rows(parts)


def _why_stuck(drawn: int, where: Where, guard: CopyGuard | None) -> str:
    if guard:
        return (
            "every row that the model can make copies a rare real one: the table has too few rows to hide any"
        )
    if where:
        return f"hardly any of {drawn:,} rows met the conditions on {', '.join(where)}: loosen them"
    return f"hardly any of {drawn:,} rows obeyed the table's rules: train with more effort"
