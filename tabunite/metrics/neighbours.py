"""Exact nearest neighbours in bounded memory.

Most rows have a neighbour that differs in at most one label, and k-d trees find those. For the rest, one
matrix product gives a lower bound on every distance, and only the pairs that it cannot rule out are measured.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.metrics.distance import MISMATCH, MetricSpace, Points
from tabunite.metrics.tables import Rows

SEARCH_BUDGET = 20_000_000_000  # asking rows x searched rows x columns
MIN_ASKING, MAX_ASKING = 1_000, 65_000
_BLOCK_ROWS = 131_072  # searched rows held as points at once
_TILE = (256, 8_192)  # asking and searched rows in one matrix product
_PAIRS_AT_ONCE = 65_536
_TREE_NUMBERS, _TREE_LABELS = 16, 16  # beyond these, trees prune too little
_TREE_WORTH = 150  # asking rows that repay building one
_TREE_PAIRS = 8_000_000  # of an asking and a searched row; fewer do not repay importing SciPy's trees
_TREE_PLACES = 12  # neighbours asked of a tree at once, to get past the skipped people's rows
_LABEL_SLOTS = 48
_STEPS = 6  # features that bound one number's L1 distance


@dataclass(frozen=True)
class Nearest:
    cost: np.ndarray  # as `Points.costs`; infinite where no row is left to be a neighbour
    row: np.ndarray


def asking_limit(space: MetricSpace, searched: Rows) -> int:
    """How many rows may ask for a neighbour. The searched table is always whole."""
    return min(max(MIN_ASKING, SEARCH_BUDGET // (len(searched) * len(space.columns))), MAX_ASKING)


class Neighbours:
    """Searches the distinct rows of a table; `power` is 1 for L1 and 2 for squared L2."""

    def __init__(self, space: MetricSpace, rows: Rows, power: int) -> None:
        self.space, self.rows, self.power = space, rows, power
        _, first, twin = np.unique(rows.hashes(space.columns), return_index=True, return_inverse=True)
        self.distinct = np.sort(first)
        # A row that several people hold is none of theirs, so skipping one of them leaves it in.
        self.owners = np.where(rows.holders(twin, len(first))[twin] > 1, -1 - twin, rows.whose)

    def itself(self, index: np.ndarray) -> np.ndarray:
        """What the table's own rows must skip: their person."""
        return self.rows.whose[index]

    def find(self, asking: Points, *skipped: np.ndarray) -> Nearest:
        """Each asking row's nearest row, other than those of the `owners` that `skipped` names for it."""
        skip = np.column_stack(skipped) if skipped else np.empty((len(asking), 0), np.intp)
        best = Nearest(np.full(len(asking), np.inf), np.zeros(len(asking), np.intp))
        for start in range(0, len(self.distinct), _BLOCK_ROWS):
            index = self.distinct[start : start + _BLOCK_ROWS]
            block = self.space.place(self.rows, index)
            search = _Search(asking, skip, block, index, self.owners[index], self.power, best)
            search.by_bounds(search.by_trees())
        return best


@dataclass(frozen=True)
class _Search:
    """Improves `best` with one block of searched rows."""

    asking: Points
    skip: np.ndarray
    block: Points
    index: np.ndarray  # the block's rows in their table, ascending
    owners: np.ndarray  # of the block's rows
    power: int
    best: Nearest

    def offer(self, askers: np.ndarray, found: np.ndarray) -> None:
        for start in range(0, len(askers), _PAIRS_AT_ONCE):
            who, whom = askers[start : start + _PAIRS_AT_ONCE], found[start : start + _PAIRS_AT_ONCE]
            costs = self.asking[who].costs(self.block[whom], self.power)
            costs[(self.skip[who] == self.owners[whom, None]).any(axis=1)] = np.inf
            better = costs < self.best.cost[who]
            who, whom, costs = who[better], whom[better], costs[better]
            np.minimum.at(self.best.cost, who, costs)
            won = costs == self.best.cost[who]
            self.best.row[who[won]] = self.index[whom[won]]

    def by_trees(self) -> np.ndarray:
        """Search rows with the same labels, then with all but one. Returns the askers still unsure."""
        unsure = np.flatnonzero(self.best.cost > 0)
        labels = self.block.codes.shape[1]
        is_wide = self.block.numbers.shape[1] > _TREE_NUMBERS or labels > _TREE_LABELS
        if is_wide or len(unsure) * len(self.block) < _TREE_PAIRS:
            return unsure
        crowded = np.zeros(len(self.asking), bool)
        keys = np.random.default_rng(0).integers(2**63, size=labels, dtype=np.uint64)
        terms = np.concatenate([self.block.codes, self.asking.codes]).astype(np.uint64) * keys
        groups = terms.sum(axis=1, dtype=np.uint64)
        for mismatches, ignored in enumerate([np.zeros((1, len(terms)), np.uint64), terms.T]):
            if len(unsure) < _TREE_WORTH * len(ignored):
                break
            for term in ignored:
                crowded[self._search_groups(unsure, groups - term)] = True
            # Every row not looked at differs in more labels, so it lies at least this far away.
            unseen = MISMATCH * (mismatches + 1) if mismatches < labels else np.inf
            unsure = unsure[(self.best.cost[unsure] > unseen) | crowded[unsure]]
        return unsure

    def _search_groups(self, askers: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """One tree for all groups: a first coordinate holds them further apart than any row can reach.

        Returns the askers for whom it found nothing but skipped rows, behind which others may lie.
        """
        from scipy.spatial import KDTree

        ranks, known = pd.factorize(groups[: len(self.block)])
        asked = pd.Index(known).get_indexer(pd.Index(groups[len(self.block) + askers]))
        askers, asked = askers[asked >= 0], asked[asked >= 0]
        members = np.flatnonzero(np.isin(ranks, asked))
        if not len(members):
            return members
        theirs = self.block.numbers[members]
        if theirs.shape[1]:  # askers who are near each other walk the same branches, which stay in the cache
            order = np.lexsort([self.asking.numbers[askers, theirs.std(axis=0).argmax()], asked])
            askers, asked = askers[order], asked[order]
        ours = self.asking.numbers[askers]
        reach = 1 + np.abs(theirs).sum(axis=1).max() + np.abs(ours).sum(axis=1).max()
        tree = KDTree(np.column_stack([2 * reach * ranks[members], theirs]), 24, balanced_tree=False)
        most_rows = pd.Series(self.owners[members]).value_counts().iloc[0] if self.skip.size else 0
        places = list(range(1, min(self.skip.shape[1] * most_rows + 1, _TREE_PLACES) + 1))
        _, found = tree.query(
            np.column_stack([2 * reach * asked, ours]), places, p=self.power, distance_upper_bound=reach
        )
        for place in range(len(places)):
            exists = found[:, place] < len(members)
            askers, found = askers[exists], found[exists]
            candidates = members[found[:, place]]
            skipped = (self.skip[askers] == self.owners[candidates, None]).any(axis=1)
            self.offer(askers[~skipped], candidates[~skipped])
            askers, found = askers[skipped], found[skipped]
        return askers

    def by_bounds(self, unsure: np.ndarray) -> None:
        if not len(unsure):
            return
        embedding = _Embedding(self.block, self.power)
        chunks = np.array_split(unsure, -(-len(unsure) // _TILE[0]))
        embedded = [embedding(self.asking[askers]) for askers in chunks]
        for start in range(0, len(self.block), _TILE[1]):
            theirs = embedding(self.block[start : start + _TILE[1]])
            their_norms = np.einsum("ij,ij->i", theirs, theirs)
            theirs = np.column_stack([-2 * theirs, their_norms])
            for askers, ours in zip(chunks, embedded, strict=True):
                our_norms = np.einsum("ij,ij->i", ours, ours)
                bounds = np.column_stack([ours, np.ones_like(our_norms)]) @ theirs.T  # less our norms
                self._strike_skipped(bounds, askers, self.owners[start : start + len(theirs)])
                closest = bounds.argmin(axis=1)
                self.offer(askers, start + closest)
                rounding = 1e-5 * (1 + our_norms + their_norms.max())
                limits = (self.best.cost[askers] - our_norms + rounding).astype(np.float32)
                hopeful = np.flatnonzero(bounds[np.arange(len(askers)), closest] <= limits)
                pairs = np.flatnonzero(bounds[hopeful] <= limits[hopeful, None])
                who, whom = np.divmod(pairs, len(theirs))
                self.offer(askers[hopeful[who]], start + whom)

    def _strike_skipped(self, bounds: np.ndarray, askers: np.ndarray, owners: np.ndarray) -> None:
        """Or a row's first guess would be itself, which rules no other row out."""
        for skipped in self.skip[askers].T:
            theirs = np.flatnonzero(np.isin(owners, skipped))
            who, whom = np.nonzero(skipped[:, None] == owners[theirs])
            bounds[who, theirs[whom]] = np.inf


class _Embedding:
    """Features whose squared L2 distance never exceeds the cost between two rows.

    Labels are one-hot, and share slots when there are many. For L1 a number is cut into steps: within a
    step of width w, a gap d adds d^2 / w, which is at most d, and equal to it for a step crossed whole.
    """

    def __init__(self, block: Points, power: int) -> None:
        self.power = power
        self.slots = np.minimum(block.codes.max(axis=0, initial=0).astype(np.intp) + 1, _LABEL_SLOTS)
        edges = np.quantile(block.numbers[:: 1 + len(block) // 4096], np.linspace(0, 1, _STEPS + 1), axis=0).T
        widths = np.diff(edges, axis=1)
        self.source, step = np.nonzero(widths > 1e-9)
        self.starts, self.widths = edges[self.source, step], widths[self.source, step]

    def __call__(self, points: Points) -> np.ndarray:
        if self.power == 1:
            numbers = (points.numbers[:, self.source] - self.starts).clip(0, self.widths) / np.sqrt(
                self.widths
            )
        else:
            numbers = points.numbers.clip(-1, 2)  # a wild value would drown the others in rounding
        features = np.zeros((len(points), numbers.shape[1] + self.slots.sum()), np.float32)
        features[:, : numbers.shape[1]] = numbers
        offsets = numbers.shape[1] + np.cumsum(self.slots) - self.slots
        np.put_along_axis(features, offsets + points.codes % self.slots, 1, axis=1)
        return features
