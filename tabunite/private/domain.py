"""Each modelled column's bins, found without bounds: frequent values, a range, and intervals within it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import partial

import numpy as np
import pandas as pd

from tabunite.models.private.bins import Bins
from tabunite.privacy.ledger import Reader
from tabunite.private.budget import Budget
from tabunite.private.intervals import Grid

OTHER = "\0other"  # the label of the bin for all labels that were not kept
_MOST_STATES = 36
_MOST_KEYS = 1_000  # of one column, in one vote
_LABELS = "labels and frequent values"
_WORTH = 30  # the budget's share for labels, over the share of all cells that still lack one
_ZOOMS = 4
_SPARSE, _NEARLY_KNOWN = 0.3, 0.15  # shares of the rows that frequent values leave open
_INTERVALS = 24
_SURE = 4.0  # deviations, from which there are empty cells or rare labels at all


@dataclass
class Quantity:
    """A column of the ledger, of labels or of numbers that are counted in steps."""

    step: float | None = None  # None: labels
    keys: dict[str, float] = field(default_factory=dict)  # the frequent values, with about their rows
    is_listed: bool = False  # the keys are all that there may be
    has_others: bool = True  # there may be labels besides
    ends: tuple[float, float] | None = None  # public ones, in steps
    may_heap: bool = True
    open_share: float = 1.0  # about that of the rows whose value is not among the keys

    @property
    def labels(self) -> list[str]:
        return sorted(self.keys.keys() - {""})

    @property
    def points(self) -> np.ndarray:
        return np.sort([float(each) for each in self.keys if each != "inf"])

    def unknown_keys(self, cells: np.ndarray) -> np.ndarray:
        """The cells as keys, but for those that are known. An empty number has the key `inf`."""
        if self.step is None:
            return np.where(pd.Index(cells := np.asarray(cells)).isin(self.keys), np.array(None), cells)
        keys = np.nan_to_num(cells + 0.0, nan=np.inf)
        return np.where(np.isin(keys, list(map(float, self.keys))), np.nan, keys)

    def is_open(self, cells: np.ndarray) -> np.ndarray:
        """0 for a value that is not known yet, as the only class of a histogram."""
        return pd.isna(self.unknown_keys(cells)).astype(int)

    def classes(self, cells: np.ndarray, grid: Grid | None) -> np.ndarray:
        """Empty, then each key, then the other labels or each interval of the grid and what lies beyond."""
        if self.step is None:
            found = pd.Index(["", *self.labels], dtype=object).get_indexer(pd.Index(np.asarray(cells)))
            return np.where(found < 0, 1 + len(self.labels), found)
        point = pd.Index(self.points).get_indexer(pd.Index(cells + 0.0))
        interval = len(self.points) + np.searchsorted(grid.edges if grid else [], cells)
        return np.where(np.isnan(cells), 0, 1 + np.where(point < 0, interval, point))

    def query(self, grid: Grid | None) -> tuple[Reader, int]:
        keys = len(self.labels if self.step is None else self.points)
        return partial(self.classes, grid=grid), 2 + keys + (len(grid.edges) if grid else 0)


@dataclass(frozen=True)
class Found:
    bins: Bins
    deviations: np.ndarray  # of the rows in each state
    unplaced: float = 0.0  # the share of numbers that are no frequent value, and for which no range showed

    def without_labels(self) -> "Found":
        """Of a column with empty cells, which keeps only whether a cell is one."""
        empty = float(np.dot(self.bins.shares, self.bins.is_empty))
        return Found(Bins([1 - empty, empty], [0, 1], [OTHER, None]), np.full(2, self.deviations.min()))


def find_frequent(budget: Budget, quantities: Mapping[str, Quantity], delta_share: float) -> None:
    """In three votes. Only the cells that are still open take part in the next, so that each weighs more."""

    def vote(asked: Mapping[str, Quantity], share: float) -> None:
        readers, floor = (
            {name: each.unknown_keys for name, each in asked.items()},
            1 + int(budget.rows / 30_000),
        )
        for name, keys in budget.ledger.frequent(_LABELS, share, delta_share / 3, readers, floor).items():
            asked[name].keys |= dict(list(keys.items())[:_MOST_KEYS])

    asked = {name: each for name, each in quantities.items() if each.may_heap and not each.is_listed}
    vote(asked, budget.share(len(asked), 100, 0.08, 0.01))
    # Numbers that showed no frequent value are taken to have none.
    asked = {name: each for name, each in asked.items() if each.step is None or each.keys}
    vote(asked, budget.share(1, 400, 0.08, 0.025))
    left, deviation = budget.histograms(
        _LABELS, {name: (x.is_open, 1) for name, x in asked.items()}, 300, 0.02
    )
    for name, rows in left.items():
        asked[name].open_share = rows[0] / budget.rows * (rows[0] > 2 * deviation)
    # A label that is lost has no near one to stand in for it, so labels decide what the last vote is worth.
    lost = sum(each.open_share for each in asked.values() if each.step is None) / len(quantities)
    asked = {
        name: x
        for name, x in asked.items()
        if x.open_share > 0 and (x.step is None or x.open_share < _NEARLY_KNOWN)
    }
    vote(asked, min(max(_WORTH * lost, 0.03), 0.16) * budget.ledger.left)


def find_bins(budget: Budget, quantities: Mapping[str, Quantity], least: float = 0.08) -> dict[str, Found]:
    """Of each quantity of which anything shows. The last count takes at `least` this share of the budget."""
    numbers = {
        name: each for name, each in quantities.items() if each.step is not None and not each.is_listed
    }
    grids = {name: Grid.first(bool(each.step), each.ends) for name, each in numbers.items()}
    # Where most cells are zero or empty, the few others need finer counts.
    sparse = [name for name, each in numbers.items() if 0 < each.open_share < _SPARSE]
    for asked, resolution in (([name for name in numbers if name not in sparse], 120), (sparse, 300)):
        for turn in range(1 + _ZOOMS):
            queries = {name: numbers[name].query(grids[name]) for name in asked}
            counts, deviation = budget.histograms("ranges", queries, resolution, 0.03 if turn else 0.08)
            for name in asked:
                points = numbers[name].points
                grids[name] = grids[name].counted(counts[name][2 + len(points) : -1], deviation, points)
            asked = [name for name in asked if grids[name].is_coarse(deviation) and turn < _ZOOMS]
            grids |= {name: grids[name].split(grids[name].rows.sum() / 12) for name in asked}
    share = budget.share(len(quantities), 150, 0.25, least)
    deviation = budget.ledger.deviation(share, len(quantities))
    grids = {
        name: each.split(max(each.rows.sum() / _INTERVALS, 8 * deviation)) for name, each in grids.items()
    }
    queries = {name: each.query(grids.get(name)) for name, each in quantities.items()}
    found = {}
    for name, counted in budget.ledger.histograms("single columns", share, queries).items():
        each = quantities[name]
        made = (
            _label_bins(each, counted, deviation)
            if each.step is None
            else _number_bins(each, grids.get(name), counted, deviation)
        )
        if made:
            found[name] = made
    return found


def _empty_rows(quantity: Quantity, counts: np.ndarray, deviation: float) -> float:
    voted = quantity.keys.get("" if quantity.step is None else "inf", 0)
    return max(counts[0], voted) if voted or counts[0] > _SURE * deviation else 0


def _key_rows(quantity: Quantity, keys: Collection[str], counts: np.ndarray, deviation: float) -> np.ndarray:
    """A key's votes fall short of its rows, and so bound them where the count is too noisy."""
    return np.maximum(
        counts[1 : 1 + len(keys)], [max(0.8 * quantity.keys[key], 0.1 * deviation) for key in keys]
    )


def _label_bins(quantity: Quantity, counts: np.ndarray, deviation: float) -> Found | None:
    rows: dict[str | None, float] = dict(
        zip(quantity.labels, _key_rows(quantity, quantity.labels, counts, deviation), strict=True)
    )
    if quantity.has_others and counts[-1] > _SURE * deviation:
        rows[OTHER] = counts[-1]
    if not rows:
        return None
    if empty := _empty_rows(quantity, counts, deviation):
        rows[None] = empty
    shares = np.array(list(rows.values())) / sum(rows.values())
    states = np.minimum(np.argsort(np.argsort(-shares, kind="stable")), 2 * _MOST_STATES)
    return Found(Bins(shares.tolist(), states.tolist(), list(rows)), deviation * np.sqrt(np.bincount(states)))


def _number_bins(quantity: Quantity, grid: Grid | None, counts: np.ndarray, deviation: float) -> Found | None:
    keys = sorted(quantity.keys.keys() - {"inf"}, key=float)
    # Each thing that was counted, as its pieces: their ends and their rows.
    things = [
        np.array([[float(key), float(key), rows]])
        for key, rows in zip(keys, _key_rows(quantity, keys, counts, deviation), strict=True)
    ]
    intervals = grid.pieces(counts[1 + len(keys) :], deviation) if grid else []
    for pieces in intervals:
        things += _without_points(pieces, quantity)
    if not things:
        return None
    things.sort(key=lambda each: each[0, 0] + each[-1, 1])
    states = _merged([each[:, 2].sum() for each in things])
    if empty := _empty_rows(quantity, counts, deviation):
        things.append(np.array([[np.nan, np.nan, empty]]))
        states.append(states[-1] + 1)
    lows, highs, rows = np.concatenate(things).T
    of_pieces = np.repeat(states, [len(each) for each in things]).tolist()
    bins = Bins(
        (rows / rows.sum()).tolist(),
        of_pieces,
        None,
        tuple(lows.tolist()),
        tuple(highs.tolist()),
        quantity.step or 0.0,
    )
    unplaced = quantity.open_share if not intervals and 0.02 < quantity.open_share < 1 else 0.0
    return Found(bins, deviation * np.sqrt(np.bincount(states)), unplaced)


def _without_points(pieces: np.ndarray, quantity: Quantity) -> list[np.ndarray]:
    """An interval's rows go only to its values that were not counted apart. A lone value is a point."""
    if not quantity.step:
        return [pieces]
    widths = pieces[:, 1] - pieces[:, 0]
    taken = np.diff(np.searchsorted(quantity.points, pieces[:, :2]))[:, 0]
    rows = pieces[:, 2] * (1 - taken / widths)
    if not rows.any():
        return []
    ends = np.where(widths[:, None] == 1, pieces[:, :1] + 0.5, pieces[:, :2])
    return [np.column_stack([ends, rows * pieces[:, 2].sum() / rows.sum()])[rows > 0]]


def _merged(rows: list[float]) -> list[int]:
    """A state for each, once the lightest neighbours are joined until few enough are left."""
    sizes = [1] * len(rows)
    while len(rows) > _MOST_STATES:
        at = int(np.argmin(np.add(rows[:-1], rows[1:])))
        rows[at : at + 2], sizes[at : at + 2] = [rows[at] + rows[at + 1]], [sizes[at] + sizes[at + 1]]
    return np.repeat(np.arange(len(sizes)), sizes).tolist()
