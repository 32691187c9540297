"""Whose each row of related tables is, and the one way to split them by whole people."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd

from tabunite.keys import KeyGraph, Reference
from tabunite.privacy.people import hold_out
from tabunite.schema.keys.matching import column_of, parent_rows

NOBODY = -1
# A parent's rows are people's own, as accounts are, if most are used and they tie few people together.
_MOSTLY_USED, _LARGEST_HOUSEHOLD = 0.5, 20

Frames = Mapping[str, pd.DataFrame]
Link = tuple[str, Reference]  # a table, and one of its references


@dataclass(frozen=True)
class Families:
    """Which row each row refers to. It holds no cell."""

    graph: KeyGraph
    sizes: dict[str, int]
    parents: dict[Link, np.ndarray]  # as `parent_rows` gives them

    @classmethod
    def of(cls, frames: Frames, graph: KeyGraph) -> Self:
        parents = {
            (name, each): parent_rows(frames[name], each, frames[each.table])
            for name, keys in graph.tables.items()
            for each in keys.references
        }
        return cls(graph, {name: len(frames[name]) for name in graph.tables}, parents)

    @cached_property
    def person(self) -> str | None:
        """The graph's person, or else the top table that owns the most rows. None if all are lookups."""
        graph = self.graph
        tops = [name for name, keys in graph.tables.items() if not (keys.lookup or graph.owner(name))]
        return graph.person or max(tops, key=self._rows_under, default=None)

    def _rows_under(self, name: str) -> int:
        return sum(self.sizes[child] + self._rows_under(child) for child in self.graph.children(name))

    def owned_by(self, top: str) -> dict[str, np.ndarray]:
        """For `top` and each table that it owns at any depth: the row of `top` that each row is under."""
        return self.follow(top, self._owning_links(top))

    def _owning_links(self, top: str) -> list[tuple[str, Link]]:
        found = []
        for child in self.graph.children(top):
            reference = self.graph.owner(child)
            assert reference is not None
            found += [(child, (child, reference)), *self._owning_links(child)]
        return found

    @cached_property
    def route(self) -> list[tuple[str, Link]]:
        """Each table whose rows are somebody's, with the link that says whose, from the person outwards."""
        if self.person is None:
            return []
        route = self._owning_links(self.person)
        while step := self._next_step(self.follow(self.person, route)):
            known = {self.person, *(name for name, _ in route)}
            route += [each for each in [step, *self._owning_links(step[0])] if each[0] not in known]
        return route

    def _next_step(self, whose: dict[str, np.ndarray]) -> tuple[str, Link] | None:
        for link, rows in self.parents.items():
            child, parent = link[0], link[1].table
            if child not in whose and parent in whose and self.graph.owner(child):
                return child, link
            if child in whose and parent not in whose and not self.graph.tables[parent].lookup:
                used = len(pd.unique(rows[rows >= 0])) / max(self.sizes[parent], 1)
                sizes = np.bincount(self._tied(whose, [link]))
                if used > _MOSTLY_USED and sizes.max(initial=0) <= min(_LARGEST_HOUSEHOLD, sizes.sum() / 4):
                    return parent, link
        return None

    def follow(self, top: str, route: list[tuple[str, Link]]) -> dict[str, np.ndarray]:
        """The row of `top` that each row along the route belongs to, or `NOBODY`."""
        whose = {top: np.arange(self.sizes[top])}
        for name, link in route:
            child, rows = link[0], self.parents[link]
            if name == child:
                whose[name] = np.r_[whose[link[1].table], NOBODY, NOBODY][rows]
            else:
                is_known = (rows >= 0) & (whose[child] >= 0)
                whose[name] = np.full(self.sizes[name], NOBODY)
                whose[name][rows[is_known][::-1]] = whose[child][is_known][::-1]  # the first child's
        return whose

    @cached_property
    def whose(self) -> dict[str, np.ndarray]:
        """The person's row for each row, or `NOBODY`. Lookups and catalogues have no entry."""
        return {} if self.person is None else self.follow(self.person, self.route)

    def households(self) -> np.ndarray:
        """A number for each person. Those who share a row of their own, such as an account, have one."""
        return self._tied(self.whose, [link for name, link in self.route if name != link[0]])

    def _tied(self, whose: dict[str, np.ndarray], links: list[Link]) -> np.ndarray:
        """Equal numbers for people whose rows lead to the same parent along any of the links."""
        from scipy.sparse import coo_matrix, csgraph

        assert self.person is not None
        people, pairs = self.sizes[self.person], [np.empty((2, 0), int)]
        count = people
        for link in links:
            is_known = (self.parents[link] >= 0) & (whose[link[0]] >= 0)
            pairs.append(np.stack([whose[link[0]], count + self.parents[link]])[:, is_known])
            count += self.sizes[link[1].table]
        first, second = np.concatenate(pairs, axis=1)
        ties = coo_matrix((np.ones(len(first)), (first, second)), (count, count))
        return csgraph.connected_components(ties, directed=False)[1][:people]

    def take(self, frames: Frames, people: np.ndarray, nobodys: bool = False) -> dict[str, pd.DataFrame]:
        """The rows of the `people` that a mask marks, and with `nobodys` the orphans among such rows too.

        Tables that are nobody's stay whole. A row that also refers to someone who is left out goes with
        them, unless it is a person or nobody's, or refers to its own table: then the reference is emptied.
        """
        kept = {name: np.ones(size, bool) for name, size in self.sizes.items()}
        kept |= {name: np.r_[people, nobodys][rows] for name, rows in self.whose.items()}

        def dangling(link: Link) -> np.ndarray:
            return kept[link[0]] & ~np.r_[kept[link[1].table], True, True][self.parents[link]]

        needed = [
            (name, each)
            for name, each in self.parents
            if name in self.whose and name not in (self.person, each.table)
        ]
        while link := next((each for each in needed if dangling(each).any()), None):
            kept[link[0]] &= ~dangling(link)
        taken = {name: frames[name][rows] for name, rows in kept.items()}
        for name, reference in self.parents:
            if (is_cut := dangling((name, reference))[kept[name]]).any():
                cells = column_of(taken[name], reference.columns[-1])
                taken[name] = taken[name].copy()
                taken[name][cells.name] = cells.convert_dtypes(convert_string=False).mask(is_cut)
        return taken

    def split(
        self, frames: Frames, held_out: np.ndarray
    ) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
        """The tables without the people that the mask marks, and the tables of those people alone."""
        return self.take(frames, ~held_out, nobodys=True), self.take(frames, held_out)


def split_people(
    frames: Frames, graph: KeyGraph, share: float, most: int, seed: int
) -> tuple[dict[str, pd.DataFrame], dict[str, pd.DataFrame]]:
    """The training tables, and the tables of a random `share` of the people, `most` at the most."""
    families = Families.of(frames, graph)
    households = families.households()
    return families.split(frames, hold_out(households, len(households), share, most, seed))
