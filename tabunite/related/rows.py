"""Rows with all the rows under them, real or drawn."""

from dataclasses import dataclass, field, replace

import numpy as np

from tabunite.columns.base import Values


def select(values: Values, rows: np.ndarray) -> Values:
    return {name: cells[rows] for name, cells in values.items()}


def join(parts: list[Values]) -> Values:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


@dataclass(frozen=True)
class Rows:
    """The rows of one level, by owner and then in order. One owner's rows are a *history*."""

    values: Values
    owner: np.ndarray  # each row's place among those of the level above; zeros at the top
    below: dict[str, "Rows"] = field(default_factory=dict)  # by level

    def __len__(self) -> int:
        return len(self.owner)

    def take(self, rows: np.ndarray) -> "Rows":
        """These rows, none of them twice, with their descendants."""
        places = np.full(len(self), -1)
        places[rows] = np.arange(len(rows))
        below = {}
        for name, children in self.below.items():
            owner = places[children.owner]
            kept = np.argsort(owner, kind="stable")[np.count_nonzero(owner < 0) :]
            below[name] = replace(children.take(kept), owner=owner[kept])
        return Rows(select(self.values, rows), self.owner[rows], below)

    def then(self, others: "Rows") -> "Rows":
        below = {
            name: children.then(replace(others.below[name], owner=others.below[name].owner + len(self)))
            for name, children in self.below.items()
        }
        return Rows(join([self.values, others.values]), np.r_[self.owner, others.owner], below)

    def replacing(self, rows: np.ndarray, others: "Rows") -> "Rows":
        order = np.arange(len(self))
        order[rows] = len(self) + np.arange(len(rows))
        return self.then(others).take(order)

    def without_descendants(self, marked: np.ndarray) -> "Rows":
        below = {name: each.take(np.flatnonzero(~marked[each.owner])) for name, each in self.below.items()}
        return replace(self, below=below)


def positions(owner: np.ndarray) -> np.ndarray:
    """Each row's place in its history, from 0 up."""
    return np.arange(len(owner)) - np.searchsorted(owner, owner)


def previous(cells: np.ndarray, owner: np.ndarray, lag: int = 1) -> np.ndarray:
    """The cell so many rows earlier in the same history, or NaN."""
    return np.where(positions(owner) >= lag, np.roll(cells, lag), np.nan)


def following(cells: np.ndarray, owner: np.ndarray) -> np.ndarray:
    """The next cell in the same history, or NaN."""
    return np.where(np.diff(owner, append=-1) == 0, np.roll(cells, -1), np.nan)


def means(cells: np.ndarray, owner: np.ndarray, owners: int) -> np.ndarray:
    """Of each history's finite cells; NaN where it has none."""
    is_filled = np.isfinite(cells)
    return ratio(*(np.bincount(owner[is_filled], each, owners) for each in (cells[is_filled], None)))


def summed_hashes(hashes: np.ndarray, owner: np.ndarray, owners: int) -> np.ndarray:
    """A hash of each history, which is the same in whatever order its rows stand."""
    sums = np.zeros(owners, np.uint64)
    np.add.at(sums, owner, hashes)
    return sums


def ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return above / np.where(below > 0, below, np.nan)


def finite(cells: np.ndarray) -> np.ndarray:
    return np.where(np.isfinite(cells), cells, np.nan)
