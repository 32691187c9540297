"""A test of one column's cells: the `if` or the `then` of a rule."""

from dataclasses import dataclass, replace

import numpy as np

from tabunite.columns.base import Column
from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn


@dataclass(frozen=True)
class Cells:
    """Those that hold one of `values`, or lie in a range with its ends; with neither, the empty ones."""

    values: tuple[float, ...] = ()
    low: float | None = None
    high: float | None = None
    negated: bool = False

    @property
    def asks_emptiness(self) -> bool:
        return not self.values and self.low is None and self.high is None

    @property
    def opposite(self) -> "Cells":
        return replace(self, negated=not self.negated)

    def holds(self, cells: np.ndarray, column: Column) -> np.ndarray:
        """An empty cell passes neither a test of values nor its opposite, and a code no test of a range."""
        if self.asks_emptiness:
            return np.isnan(cells) != self.negated
        if len(self.values) == 1:
            inside = cells == self.values[0]
        elif self.values:
            inside = np.isin(cells, self.values)
        else:
            cells = column.without_codes(cells)
            low, high = -np.inf if self.low is None else self.low, np.inf if self.high is None else self.high
            inside = (cells >= low) & (cells <= high)
        return ~(inside | np.isnan(cells)) if self.negated else inside

    def examples(self, column: Column) -> list[float]:
        """Values on both sides of the test, as near to its edges as the column allows."""
        if not isinstance(column, NumberColumn):
            assert isinstance(column, LabelColumn)
            return list(map(float, range(len(column.labels))))
        step = column.precision.step or 1e-9 * (column.high - column.low)
        edges = np.array([each for each in (*self.values, self.low, self.high) if each is not None])
        near = column.snap(np.r_[edges, edges - step, edges + step, column.low, column.high])
        return [*near.tolist(), *column.codes]

    def describe(self, column: Column) -> str:
        if self.asks_emptiness:
            return f"{column.name} is {'filled' if self.negated else 'empty'}"
        if self.values:
            return f"{column.name} {'!=' if self.negated else '='} {spell(self.values, column)}"
        if self.low is not None and self.high is not None:
            between = spell((self.low, self.high), column, "..")
            return f"{column.name} {'!=' if self.negated else '='} {between}"
        if self.low is not None:
            return f"{column.name} {'<' if self.negated else '>='} {spell((self.low,), column)}"
        return f"{column.name} {'>' if self.negated else '<='} {spell((self.high or 0,), column)}"


def spell(values: tuple[float, ...], column: Column, between: str = "|") -> str:
    if isinstance(column, LabelColumn):
        return between.join(column.labels[int(each)] for each in values)
    is_plain = type(column) is NumberColumn and not column.origin
    shown = values if is_plain else column.decode(np.array(values))
    return between.join(str(each).removesuffix(" 00:00:00").removesuffix(".0") for each in shown)
