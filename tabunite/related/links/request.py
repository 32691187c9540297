"""What the drawn rows ask of one reference, read from their helper columns: states, wishes and limits."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tabunite.related.links.cells import compared, numbers_of
from tabunite.related.links.database import Database
from tabunite.related.links.degrees import calibrate
from tabunite.related.links.link import EMPTIED, LAG_GROWTH, LINKED, MATCHED, ORPHANED, Bound, Link, Scope
from tabunite.related.links.matching import Limits, Sides, blocks_of
from tabunite.related.links.traits import binned
from tabunite.schema.keys.matching import EMPTY, ORPHAN, combined, key_codes, parent_rows

_FEW_VALUES = 64
_STIFF = 1e-4
_LEAST_BLOCK = 20  # parents; degrees are bent to spare a child's cell only in blocks of this size


class Request:
    def __init__(self, link: Link, database: Database, rng: np.random.Generator) -> None:
        self.link, self.database, self.rng = link, database, rng
        self.child, self.parent = database.frames[link.table], database.frames[link.reference.table]
        self.starts = None if link.twin is None else database.follow(link.table, link.twin)
        self.has_key = key_codes(self.parent, link.reference.to) >= 0
        self.scope = self.within(link.scopes)
        self.degrees, self.give = self._degrees()
        # Where the child draws the key itself, the parent that has it.
        self.hits = np.full(len(self.child), EMPTY)
        if set(link.reference.columns) <= set(self.child):
            self.hits = parent_rows(self.child, link.reference, self.parent)
        self.states = self._states()
        self.depths = self._depths()

    @property
    def children(self) -> np.ndarray:
        """Those that want a parent."""
        return np.flatnonzero(np.isin(self.states, MATCHED))

    @property
    def times(self) -> np.ndarray:
        return _drawn(self.child, self.link.helper("times"), 1).clip(1)

    def within(self, scopes: Iterable[Scope]) -> Sides:
        link, follow = self.link, self.database.follow
        sides = [Sides(np.ones(len(self.child), bool), self.has_key)]
        sides += [Sides(follow(link.table, e.ours), follow(link.reference.table, e.theirs)) for e in scopes]
        sides += [compared(self.child[name], self.parent[to]) for name, to in link.shared.items()]
        return blocks_of(sides)[-1]

    def bound(self, bound: Bound) -> Sides:
        """Turned so that the child's is to be the greater."""
        ours = self.database.numbers(self.link.table, bound.path, bound.column)
        return Sides(bound.sign * ours, bound.sign * numbers_of(self.parent[bound.of_parent]))

    def limits(self) -> Limits:
        link, rows = self.link, np.arange(len(self.parent))
        copied, unique = link.key_columns | link.copies, []
        for names in link.unique:
            ours, theirs = [n for n in names if n not in copied], [copied[n] for n in names if n in copied]
            # A key with a column that is still to be written is left to the reference that writes it.
            if set(ours) <= set(self.child):
                codes = key_codes(self.child, ours) if ours else np.zeros(len(self.child), int)
                unique.append(Sides(codes, key_codes(self.parent, theirs)))
        others = dict.fromkeys([*link.unlike, *([] if link.twin is None else [link.twin])])
        unequal = [Sides(self.database.follow(link.table, path), rows) for path in others]
        bounds = [self.bound(each) for each in link.bounds]
        return Limits([self.scope], unequal, bounds, unique, self.starts, link.is_undirected, self.depths)

    def wishes(self) -> tuple[list[Sides], int, Sides | None]:
        """The traits, how many of the first count for more than the degrees do, and what is to be near.

        First come the cells that the parent's will replace, so that as few as possible change.
        """
        link, traits, fine, near = self.link, [], [], None
        cells = {name: link.copies[name] for name in link.learned}
        for name, to in (cells | {name: name for name in link.alike if link.twin == ()}).items():
            numbers = Sides(numbers_of(self.child[name]), numbers_of(self.parent[to]))
            codes = compared(self.child[name], self.parent[to])
            is_number, count = np.isfinite(numbers.parent).any(), codes.parent.max(initial=0)
            if is_number and count > _FEW_VALUES:
                fine.append(Sides(*np.split(binned(np.concatenate(numbers)), [len(self.child)])))
                near = numbers if near is None or name in link.reference.columns else near
            elif count <= max(_FEW_VALUES, len(self.parent) // 2):
                traits.append(numbers if is_number else codes)
        firm = sum(len(self.parent) >= _LEAST_BLOCK * len(set(each.parent)) for each in blocks_of(traits))
        if self.depths is not None and link.twin == ():
            traits.append(Sides(self.depths - 1, self.depths))
            firm = len(traits)
        traits += fine
        for each in link.traits:
            if each.column in self.parent:  # in a cycle, it may be one that is still to be written
                traits.append(Sides(_drawn(self.child, link.wish(each), -1), each.codes(self.parent)))
        if link.bounds:
            ours, theirs = self.bound(link.bounds[0])
            near = Sides(ours + 1 - LAG_GROWTH ** _drawn(self.child, link.helper("lag"), 0).clip(0), theirs)
        return traits, firm, near

    def _degrees(self) -> tuple[np.ndarray, np.ndarray]:
        """And how much the degree varies among the parents like each: a hydrogen atom's never does."""
        link, parent = self.link, self.parent
        drawn = _drawn(parent, link.helper("degree"), link.mean_degree).clip(0)
        degrees = (drawn + self.rng.random(len(drawn))).astype(np.int64)
        own = (each for each in link.traits if each.column in parent and link.name not in each.column)
        alike = combined([0 * degrees, *(each.codes(parent) for each in own)])
        spread = pd.Series(np.log1p(degrees)).groupby(alike).transform("var")
        give = spread.fillna(spread.mean()).fillna(0).to_numpy() + _STIFF
        if link.is_acyclic and link.twin and self.starts is not None:
            # Without a cycle, each scope has a row at which edges start and none ends.
            rows = np.unique(self.starts[self.starts >= 0])
            rows = rows[np.lexsort((-_drawn(parent, link.helper("depth"), 0)[rows], degrees[rows]))]
            sources = rows[~pd.Index(self.scope.parent[rows]).duplicated()]
            degrees[sources], give[sources] = 0, _STIFF**2
        return calibrate(degrees, link.degree_shares, give, self.rng).clip(0, link.most) * self.has_key, give

    def _states(self) -> np.ndarray:
        link = self.link
        filled = min(link.states, key=lambda each: (each != LINKED, each == EMPTIED), default=LINKED)
        drawn = self.child.get(link.helper("state"), pd.Series(filled, self.child.index)).astype(object)
        states = drawn.where(drawn.isin(link.states), filled).to_numpy(object, copy=True)
        if link.is_lookup and EMPTIED in link.states:
            states[states == EMPTIED] = filled
            states[self.hits == EMPTY] = EMPTIED
        self.orphans = int(np.count_nonzero(states == ORPHANED))
        if link.orphans and link.orphans.is_dated:
            # A date cannot be made up, so the orphans are among those whose own date has no parent.
            is_orphan, missing = states == ORPHANED, self.rng.permutation(np.flatnonzero(self.hits == ORPHAN))
            states[is_orphan] = LINKED
            states[missing[np.argsort(~is_orphan[missing], kind="stable")][: self.orphans]] = ORPHANED
        patterns = self.database.emptiness(link.table, link.beside)
        for pattern, is_empty in link.is_empty_when:
            states[(patterns == pattern) & ((states == EMPTIED) != is_empty)] = (
                EMPTIED if is_empty else filled
            )
        return states

    def _depths(self) -> np.ndarray | None:
        """For a self reference, each scope gets a root and no depth is skipped."""
        link = self.link
        if not link.is_acyclic:
            return None
        depths = _drawn(self.parent, link.helper("depth"), 1)
        if link.twin:
            return depths
        is_linked = np.isin(self.states, MATCHED)
        first = self.bound(link.bounds[0]).parent if link.bounds else depths
        if link.is_chain:
            return np.argsort(first, kind="stable").argsort()
        if all(each.ours == each.theirs for each in link.scopes):
            order = np.lexsort((-self.degrees, first, is_linked))
            roots = order[~pd.Index(self.scope.parent[order]).duplicated()]
            roots = roots[is_linked[roots]]
            self.states[roots], is_linked[roots] = link.last_resort or LINKED, False
        drawn = pd.Series(np.where(is_linked, depths.clip(1), 0))
        return drawn.groupby(self.scope.parent).rank(method="dense").to_numpy()


def _drawn(frame: pd.DataFrame, helper: str, default: float) -> np.ndarray:
    """A helper that too few people bear out is drawn empty, or not at all."""
    numbers = numbers_of(frame[helper]) if helper in frame else np.full(len(frame), np.nan)
    return np.where(np.isnan(numbers), default, numbers)
