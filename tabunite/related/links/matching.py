"""Giving each child a parent: like the one that it wants, within the parents' capacities, and never barred.

Everything here works on row numbers and whole arrays. A pass is one sort, and the passes are few.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from tabunite.counting import count_codes
from tabunite.schema.keys.matching import combined

NONE = -1
_RETRIES = 3
_SWAP_ROUNDS = 12
_SEARCH_ROUNDS = 30
_MOST_TRIED = 1_000_000  # pairs of a child and a parent, in one round of the search


class Sides(NamedTuple):
    """One number for each child and one for each parent, which are to be compared."""

    child: np.ndarray
    parent: np.ndarray


def pair_nearest(blocks: Sides, values: Sides) -> tuple[np.ndarray, np.ndarray]:
    """Pairs children with parents of their block, each with the nearest free one at or below its value.

    Along a sorted block, parents are opening brackets and children closing ones, and brackets that belong
    together follow each other among those of one depth.
    """
    count = len(blocks.parent)
    block = np.r_[blocks.parent, blocks.child]
    order = np.lexsort((np.r_[values.parent, values.child], block))
    closes = order >= count
    depth = np.cumsum(np.where(closes, -1, 1)) + closes
    by_depth = np.argsort(depth, kind="stable")
    first, second = order[by_depth[:-1]], order[by_depth[1:]]
    is_pair = (first < count) & (second >= count) & (block[first] == block[second])
    is_pair &= np.diff(depth[by_depth]) == 0
    return second[is_pair] - count, first[is_pair]


def pair_any(children: np.ndarray, parents: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """As many pairs as each block allows, given the block of each child and each parent."""
    return pair_nearest(Sides(children, parents), Sides(np.zeros(len(children)), np.zeros(len(parents))))


def blocks_of(traits: Sequence[Sides]) -> list[Sides]:
    """Codes from 0 up for the first trait, for the first two together, and so on."""
    levels: list[np.ndarray] = []
    for each in traits:
        codes = pd.factorize(np.r_[each.child, each.parent], use_na_sentinel=False)[0]
        levels.append(combined([*levels[-1:], codes]))
    return [Sides(*np.split(each, [len(traits[0].child)])) for each in levels]


def ranks_within(groups: np.ndarray) -> np.ndarray:
    """0 for each group's first entry, 1 for its second, and so on."""
    return pd.Series(groups).groupby(groups, sort=False).cumcount().to_numpy()


def components(starts: np.ndarray, ends: np.ndarray, size: int, connection: str) -> np.ndarray:
    """A number for each node of a graph, equal within a `weak` or `strong` component."""
    edges = coo_array((np.ones(len(starts), bool), (starts, ends)), shape=(size, size))
    return connected_components(edges, connection=connection)[1]


def in_cycles(starts: np.ndarray, ends: np.ndarray, size: int) -> np.ndarray:
    """Which edges lie on a cycle of two nodes or more."""
    component = components(starts, ends, size, "strong")
    return (component[starts] == component[ends]) & (starts != ends)


def reverses(starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    """For each edge, one that goes the other way, or `NONE`."""
    edges = pd.Series(np.arange(len(starts)), (starts.astype(np.int64) << 32) + ends)[
        (starts >= 0) & (ends >= 0)
    ]
    back = (ends.astype(np.int64) << 32) + starts
    return edges[~edges.index.duplicated()].reindex(back, fill_value=NONE).to_numpy()


@dataclass
class Limits:
    """What no choice of parents may break."""

    equal: list[Sides] = field(default_factory=list)
    unequal: list[Sides] = field(default_factory=list)
    at_least: list[Sides] = field(default_factory=list)  # the child's is not below the parent's; NaN is free
    unique: list[Sides] = field(default_factory=list)  # no pair of codes twice; a code of -1 is free
    # Where a child stands for an edge between two rows of the parent's table, the row that it starts from.
    starts: np.ndarray | None = None
    is_undirected: bool = False  # an edge bars the same edge and its reverse
    depths: np.ndarray | None = None  # given if there may be no cycle; edges should lead to smaller ones

    def permits(self, chosen: np.ndarray, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Which of these pairs, each by itself, may join those that are chosen. Cycles are not seen."""
        allowed = np.ones(len(children), bool)
        for each in self.equal:
            allowed &= each.child[children] == each.parent[parents]
        for each in self.unequal:
            allowed &= each.child[children] != each.parent[parents]
        for each in self.at_least:
            allowed &= ~(each.child[children] < each.parent[parents])
        linked = np.flatnonzero(chosen >= 0)
        for new, old in zip(self._codes(children, parents), self._codes(linked, chosen[linked]), strict=True):
            allowed &= ~pd.Index(new).isin(old[old >= 0])
        return allowed

    def admits(self, chosen: np.ndarray, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """As many of these pairs as may join those that are chosen all together."""
        kept = np.flatnonzero(self.permits(chosen, children, parents))
        for codes in list(self._codes(children, parents)):
            kept = kept[~pd.Index(codes[kept]).duplicated() | (codes[kept] < 0)]
        if self.depths is not None and self.starts is not None:
            linked = np.flatnonzero(chosen >= 0)
            for spares_descending in (True, False):
                starts, ends = (
                    self.starts[np.r_[children[kept], linked]],
                    np.r_[parents[kept], chosen[linked]],
                )
                edge = starts >= 0
                blamed = np.zeros(len(starts), bool)
                blamed[edge] = in_cycles(starts[edge], ends[edge], len(self.depths))
                if spares_descending:
                    blamed &= self.depths[starts] <= self.depths[ends]
                kept = kept[~blamed[: len(kept)]]
        return np.isin(np.arange(len(children)), kept)

    def _codes(self, children: np.ndarray, parents: np.ndarray) -> Iterator[np.ndarray]:
        pairs = [(each.child[children], each.parent[parents]) for each in self.unique]
        if self.is_undirected and self.starts is not None:
            starts = self.starts[children]
            pairs.append((np.minimum(starts, parents), np.maximum(starts, parents)))
        for first, second in pairs:
            yield np.where((first < 0) | (second < 0), -1, (first.astype(np.int64) << 32) + second)


class Matching:
    """The parents chosen so far, and the ways to choose more. Each way leaves what it cannot match."""

    def __init__(
        self,
        scope: Sides,
        traits: Sequence[Sides],
        near: Sides | None,
        limits: Limits,
        rng: np.random.Generator,
        chosen: np.ndarray | None = None,
    ) -> None:
        """A child's parent is of its `scope`. The last of the `traits` is the first to be given up.

        Among parents with the same traits, a child gets the one that is nearest to it in `near`.
        """
        self.traits, self.near, self.limits, self.rng = traits, near, limits, rng
        self.levels = blocks_of([scope, *traits])
        self.scope = self.levels[0]
        self.chosen = np.full(len(scope.child), NONE) if chosen is None else chosen

    def left(self, children: np.ndarray) -> np.ndarray:
        return children[self.chosen[children] < 0]

    def degrees(self) -> np.ndarray:
        return count_codes(self.chosen, len(self.scope.parent))

    def offer(self, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Chooses those of the pairs that the limits admit, and says which."""
        if not len(children):
            return np.zeros(0, bool)
        admitted = self.limits.admits(self.chosen, children, parents)
        self.chosen[children[admitted]] = parents[admitted]
        return admitted

    def in_blocks(self, children: np.ndarray, capacities: np.ndarray) -> np.ndarray:
        """Matches on all the traits, then on fewer and fewer. Gives a parent's row for each place left."""
        places = np.repeat(np.arange(len(capacities)), capacities)
        for level in [*reversed(range(len(self.levels))), *[0] * _RETRIES]:
            # A trait that has just been given up still says which of the other parents are the nearest.
            given_up = self.traits[level] if level < len(self.traits) else None
            blocks, near = self.levels[level], self.near or given_up
            for sign in (1, -1) if near else (1,):
                children, places = self.rng.permutation(self.left(children)), self.rng.permutation(places)
                if not len(children) or not len(places):
                    return places
                values = (
                    Sides(sign * near.child[children], sign * near.parent[places])
                    if near
                    else Sides(np.zeros(len(children)), np.zeros(len(places)))
                )
                ours, theirs = pair_nearest(Sides(blocks.child[children], blocks.parent[places]), values)
                places = np.delete(places, theirs[self.offer(children[ours], places[theirs])])
        return places

    def by_swapping(self, children: np.ndarray, places: np.ndarray) -> None:
        """A child that is barred from a free place takes another's parent, and that one takes the place.

        The other is at first one that wants such a place, so that it loses nothing.
        """
        for level in [*np.repeat(range(len(self.levels)), _RETRIES)[::-1], *[0] * _SWAP_ROUNDS]:
            left, places = self.rng.permutation(self.left(children)), self.rng.permutation(places)
            ours, theirs = pair_any(self.scope.child[left], self.scope.parent[places])
            if not len(ours):
                return
            linked, blocks = self.rng.permutation(children[self.chosen[children] >= 0]), self.levels[level]
            others, asking = pair_any(blocks.child[linked], blocks.parent[places[theirs]])
            ours, theirs, others = left[ours[asking]], theirs[asking], linked[others]
            both = np.r_[ours, others], np.r_[self.chosen[others], places[theirs]]
            works = self.limits.permits(self.chosen, *both).reshape(2, -1).all(axis=0)
            ours, theirs, others = ours[works], theirs[works], others[works]
            given, self.chosen[others] = self.chosen[others], NONE
            moved = self.offer(others, places[theirs])
            taken = self.offer(np.where(moved, ours, others), given)
            places = np.r_[np.delete(places, theirs[moved]), given[~taken]]

    def by_search(self, children: np.ndarray, weights: np.ndarray) -> None:
        """Tries each child on all the parents of its scope, and draws by weight among those permitted."""
        parents = self.rng.permutation(np.flatnonzero(weights > 0))
        parents = parents[np.argsort(self.scope.parent[parents], kind="stable")]
        scopes = self.scope.parent[parents]
        for _ in range(_SEARCH_ROUNDS):
            children = self.left(children)
            first, last = (
                np.searchsorted(scopes, self.scope.child[children], at) for at in ("left", "right")
            )
            children, first, size = children[last > first], first[last > first], (last - first)[last > first]
            if not len(children):
                return
            tried = np.minimum(size, max(_MOST_TRIED // len(children), 1))
            asking = np.repeat(np.arange(len(children)), tried)
            steps = self.rng.integers(size)[asking] + np.arange(len(asking))
            offered = parents[first[asking] + steps % size[asking]]
            permitted = self.limits.permits(self.chosen, children[asking], offered)
            asking, offered = asking[permitted], offered[permitted]
            best = (
                pd.Series(self.rng.exponential(1 / weights[offered])).groupby(asking).idxmin().to_numpy(int)
            )
            self.offer(children[asking[best]], offered[best])
            children = children[(tried < size) | (count_codes(asking, len(children)) > 0)]

    def mutually(self, children: np.ndarray) -> None:
        """Pairs children so that each refers to where the other starts."""
        starts = self.limits.starts
        assert starts is not None
        for level in [*np.repeat(range(len(self.levels)), _RETRIES)[::-1], *[0] * _SEARCH_ROUNDS]:
            if len(left := self.rng.permutation(self.left(children))) < 2:
                break
            left = left[np.argsort(self.scope.child[left], kind="stable")]
            askers, asked = left[0::2], left[1::2]
            ours, theirs = pair_any(
                self.levels[level].child[askers], self.levels[level].parent[starts[asked]]
            )
            askers, asked = askers[ours], asked[theirs]
            works = np.flatnonzero(self.limits.permits(self.chosen, asked, starts[askers]))
            works = works[self.offer(askers[works], starts[asked[works]])]
            self.chosen[asked[works]] = starts[askers[works]]
