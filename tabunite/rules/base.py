"""Rules that hold in every row. They work on values (see `columns`), and a missing cell breaks none."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tabunite.columns.base import Column, Values
from tabunite.columns.numbers import NumberColumn
from tabunite.conditions import Between, Condition, OneOf, Where
from tabunite.rowhash import hash_rows

Columns = Mapping[str, Column]


def meets(values: np.ndarray, condition: Condition) -> np.ndarray:
    if isinstance(condition, Between):
        return (values >= condition.low) & (values <= condition.high)
    present = [each for each in condition.values if each is not None]
    return np.isin(values, present) | (np.isnan(values) & (None in condition.values))


def ends(condition: Condition | None, column: NumberColumn) -> tuple[float, float]:
    low, high = min([column.low, *column.codes]), max([column.high, *column.codes])
    if isinstance(condition, Between):
        return max(condition.low, low), min(condition.high, high)
    if condition is None:
        return low, high
    numbers = (
        [-np.inf, np.inf]
        if condition.values & {None, *column.codes}
        else [float(each or 0) for each in condition.values]
    )
    return min(numbers), max(numbers)


def number_column(columns: Columns, name: str) -> NumberColumn:
    column = columns[name]
    assert isinstance(column, NumberColumn)
    return column


@dataclass(frozen=True, kw_only=True)
class Rule(ABC):
    names: list[str]  # of its columns; where one follows from the others, it is the last
    declared: bool = False

    @abstractmethod
    def broken(self, values: Values, columns: Columns) -> np.ndarray: ...

    @abstractmethod
    def permits(self, where: Where, columns: Columns) -> bool:
        """False if no row can meet both the rule and these conditions on values."""

    @abstractmethod
    def describe(self) -> str: ...

    @property
    def declaration(self) -> str:
        """How a user would state the rule, if it can be stated."""
        return self.describe()

    @property
    def derives(self) -> bool:
        return True

    @property
    def writes(self) -> list[str]:
        """The columns that `apply` may change."""
        return self.names[-1:] if self.derives else []

    @property
    def ties_values(self) -> bool:
        """Whether it says enough of how its columns' values go together for a search to pass them by."""
        return True

    @property
    def pieces(self) -> list["Rule"]:
        """Rules that together say the same, and can each be mended by changing one cell."""
        return [self]

    def asks_emptiness(self, name: str) -> bool:
        """Whether the rule is about this column's cells being empty or filled."""
        return False

    def options(self, name: str, columns: Columns) -> list[float]:
        """For imputation: values to try for a guessed cell that breaks the rule."""
        return []

    def apply(self, values: Values, columns: Columns) -> None:  # noqa: B027
        """Compute what follows from the other columns."""

    def repair(self, values: Values, columns: Columns, rng: np.random.Generator) -> None:
        """Mend rows by force, for when too many stay broken to redraw them."""
        self.apply(values, columns)

    def deduce(self, values: Values, columns: Columns) -> None:  # noqa: B027
        """For imputation: fill the empty cells that the rule determines exactly."""

    def reconcile(self, values: Values, given: Values, columns: Columns) -> None:  # noqa: B027
        """For imputation: move a guessed cell that contradicts one that was `given`."""

    def present(self, values: Values) -> np.ndarray:
        return ~np.any([np.isnan(values[name]) for name in self.names], axis=0)

    def numbers(self, values: Values, columns: Columns) -> Values:
        """Its own columns, without their special codes."""
        return {name: columns[name].without_codes(values[name]) for name in self.names}

    def tested(self, values: Values, columns: Columns) -> np.ndarray:
        """The rows that the rule says something about."""
        return self.present(values)


def any_row_meets(rows: np.ndarray, names: list[str], where: Where) -> bool:
    conditions = {at: where[name] for at, name in enumerate(names) if name in where}
    if (
        any(isinstance(each, OneOf) and None in each.values for each in conditions.values())
        or len(conditions) < 2
    ):
        return True
    return bool(np.all([meets(rows[:, at], each) for at, each in conditions.items()], axis=0).any())


def pick_donors(
    groups: np.ndarray, needy: np.ndarray, able: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """For each needy row, a random able row: from the same group if it has one."""
    candidates = np.flatnonzero(able)
    candidates = candidates[np.argsort(groups[candidates], kind="stable")]
    first, last = (np.searchsorted(groups[candidates], groups[needy], side) for side in ("left", "right"))
    alone = first == last
    return candidates[rng.integers(np.where(alone, 0, first), np.where(alone, len(candidates), last))]


def jitter(cells: np.ndarray) -> np.ndarray:
    """A number from 0 to 1 for each cell that looks random, and is the same whenever its row is."""
    rows = (hash_rows(list(cells.T)) >> np.uint64(11)).astype(float)
    return (
        np.column_stack([hash_rows([rows, np.full(len(rows), at + 1.0)]) for at in range(cells.shape[1])])
        / 2**64
    )


def fill_gaps(column: np.ndarray, deduced: np.ndarray) -> None:
    gaps = np.isnan(column) & np.isfinite(deduced)
    column[gaps] = deduced[gaps]
