"""Choosing a parent for each drawn row of one reference, and writing its key."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.counting import count_codes
from tabunite.errors import TabUniteError
from tabunite.related.links.cells import at_rows, cells_at, compared, numbers_of
from tabunite.related.links.database import Database
from tabunite.related.links.degrees import bunch, deal, stretch
from tabunite.related.links.link import (
    EMPTIED,
    LAG_GROWTH,
    LINKED,
    MATCHED,
    ORPHANED,
    OUTSIDE,
    RETURNED,
    SAME,
    Bound,
    Link,
    Scope,
    states_of,
)
from tabunite.related.links.matching import NONE, Limits, Matching, Sides, blocks_of, components, ranks_within
from tabunite.related.links.traits import binned
from tabunite.related.links.writing import Writer
from tabunite.schema.keys.matching import EMPTY, ORPHAN, key_codes, parent_rows

# Computes a table's derived columns afresh, and says which of its rows break a rule.
Settle = Callable[[str, pd.DataFrame], tuple[pd.DataFrame, np.ndarray]]

_FEW_VALUES = 64
_LEAST_BLOCK = 20  # parents; degrees are bent to spare a child's cell only in blocks of this size
_SIZE_CLASS = 1.5  # bunches whose sizes are within this factor are placed together
_SELDOM = 0.01  # the weight of a parent that drew no children


@dataclass(frozen=True)
class Drawing:
    database: Database
    writer: Writer
    settle: Settle
    rng: np.random.Generator


def fill_link(link: Link, drawing: Drawing, trims: bool) -> int:
    """Gives how many rows were removed for want of a parent. `trims` removes the parents that are spare."""
    return _Filling(link, drawing, trims).run()


class _Filling:
    def __init__(self, link: Link, drawing: Drawing, trims: bool) -> None:
        self.link, self.drawing, self.trims = link, drawing, trims
        self.database, self.rng = drawing.database, drawing.rng
        self.child, self.parent = self.database.frames[link.table], self.database.frames[link.reference.table]
        self.starts = None if link.twin is None else self.database.follow(link.table, link.twin)
        self.has_key = key_codes(self.parent, link.reference.to) >= 0
        self.degrees = self._helper(self.parent, "degree", link.mean_degree).clip(0) * self.has_key
        self.degrees = (self.degrees + self.rng.random(len(self.parent))).astype(np.int64).clip(0, link.most)
        self.chosen, self.partners = np.full(len(self.child), NONE), np.full(len(self.child), NONE)
        is_drawn = set(link.reference.columns) <= set(self.child)
        self.hits = parent_rows(self.child, link.reference, self.parent) if is_drawn else None
        self.states = self._states()

    def run(self) -> int:
        link, database = self.link, self.database
        if not link.own_columns:
            self.chosen = database.resolve(link.table, link.at)
            return self._remove(~np.isin(states_of(self.chosen), [LINKED, *link.states]))
        scope = self._scope(link.scopes)
        depths = self._depths(scope)
        self.limits = self._limits(scope, depths)
        children = np.flatnonzero(np.isin(self.states, MATCHED))
        matching = self._look_up(children, scope) if link.is_lookup else self._match(children, scope, depths)
        lost = self._write(matching)
        if link.is_rising:
            self._turn_edges()
        count = self._remove(lost)
        if self.trims:
            self._trim()
        return count

    def _helper(self, frame: pd.DataFrame, what: str, default: float) -> np.ndarray:
        """One that too few people bear out is drawn empty, or not at all."""
        name = what if what in frame else self.link.helper(what)
        numbers = numbers_of(frame[name]) if name in frame else np.full(len(frame), np.nan)
        return np.where(np.isnan(numbers), default, numbers)

    def _states(self) -> np.ndarray:
        link = self.link
        usual = LINKED if LINKED in link.states or not link.states else link.states[0]
        drawn = self.child.get(link.helper("state"), pd.Series(usual, self.child.index)).astype(object)
        states = drawn.where(drawn.isin(link.states), usual).to_numpy(object, copy=True)
        if self.hits is not None and link.is_lookup and EMPTIED in link.states:
            states[states == EMPTIED] = LINKED
            states[self.hits == EMPTY] = EMPTIED
        if self.hits is not None and link.orphans and link.orphans.is_dated:
            # A date cannot be made up, so the orphans are among those whose own date has no parent.
            is_orphan, missing = states == ORPHANED, self.rng.permutation(np.flatnonzero(self.hits == ORPHAN))
            states[is_orphan] = LINKED
            states[missing[np.argsort(~is_orphan[missing], kind="stable")][: is_orphan.sum()]] = ORPHANED
        patterns = self.database.emptiness(link.table, link.beside)
        for pattern, is_empty in link.is_empty_when:
            states[(patterns == pattern) & ((states == EMPTIED) != is_empty)] = EMPTIED if is_empty else usual
        return states

    def _scope(self, scopes: tuple[Scope, ...]) -> Sides:
        link, follow = self.link, self.database.follow
        sides = [Sides(np.ones(len(self.child), bool), self.has_key)]
        sides += [
            Sides(follow(link.table, each.ours), follow(link.reference.table, each.theirs)) for each in scopes
        ]
        sides += [compared(self.child[name], self.parent[to]) for name, to in link.shared.items()]
        return blocks_of(sides)[-1]

    def _bound(self, bound: Bound) -> Sides:
        """Turned so that the child's is to be the greater."""
        ours = self.database.numbers(self.link.table, bound.path, bound.column)
        return Sides(bound.sign * ours, bound.sign * numbers_of(self.parent[bound.of_parent]))

    def _depths(self, scope: Sides) -> np.ndarray | None:
        """For a self reference, each scope gets a root and no depth is skipped."""
        link = self.link
        if link.is_chain:
            return np.arange(len(self.child))
        if not link.is_acyclic:
            return None
        depths = self._helper(self.parent, "depth", 1)
        if link.twin:
            return depths
        is_linked = np.isin(self.states, MATCHED)
        first = self._bound(link.bounds[0]).parent if link.bounds else depths
        order = np.lexsort((-self.degrees, first, is_linked))
        roots = order[~pd.Index(scope.parent[order]).duplicated()]
        if all(each.ours == each.theirs for each in link.scopes):
            roots = roots[is_linked[roots]]
            self.states[roots], is_linked[roots] = self._unlinked_state() or LINKED, False
        depths = pd.Series(np.where(is_linked, depths.clip(1), 0))
        return depths.groupby(scope.parent).rank(method="dense").to_numpy()

    def _unlinked_state(self) -> str | None:
        """What becomes of a row that no parent is permitted to."""
        states = (EMPTIED, SAME, ORPHANED) if self.link.twin == () else (EMPTIED,)
        return next((each for each in states if each in self.link.states), None)

    def _limits(self, scope: Sides, depths: np.ndarray | None) -> Limits:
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
        bounds = [self._bound(each) for each in link.bounds]
        return Limits([scope], unequal, bounds, unique, self.starts, link.is_undirected, depths)

    def _look_up(self, children: np.ndarray, scope: Sides) -> Matching:
        """Rows draw a lookup's keys as labels. One that stands for the rare keys gets one that none drew."""
        assert self.hits is not None
        matching, hit = (
            Matching(scope, [], None, self.limits, self.rng, self.chosen),
            children[self.hits[children] >= 0],
        )
        matching.offer(hit, self.hits[hit])
        drawn = count_codes(self.hits.clip(-1), len(self.parent))
        matching.by_search(children[self.hits[children] < 0], 1.0 * (drawn == 0))
        matching.by_search(children, drawn + _SELDOM)
        return matching

    def _traits(self, depths: np.ndarray | None) -> tuple[list[Sides], int, Sides | None]:
        """The traits, how many of the first say more than the degrees do, and what is to be near."""
        link, firm, fine, near = self.link, [], [], None
        cells = {name: link.copies[name] for name in link.learned}
        cells |= {name: name for name in link.alike if link.twin == ()}
        for name, to in cells.items():
            numbers, codes = (
                Sides(numbers_of(self.child[name]), numbers_of(self.parent[to])),
                compared(self.child[name], self.parent[to]),
            )
            is_number, count = np.isfinite(numbers.parent).any(), codes.parent.max(initial=0)
            if is_number and count > _FEW_VALUES:
                fine.append(Sides(*np.split(binned(np.r_[numbers.child, numbers.parent]), [len(self.child)])))
                near = numbers if near is None or name in link.reference.columns else near
            elif count <= max(_FEW_VALUES, len(self.parent) // 2):
                firm.append((count, numbers if is_number else codes))
        traits = [each for _, each in sorted(firm, key=lambda each: each[0])]
        sizes = [len(self.parent) / max(len(set(each.parent)), 1) for each in blocks_of(traits)]
        settled = sum(size >= _LEAST_BLOCK for size in sizes)
        if depths is not None and link.twin == ():
            traits.append(Sides(depths - 1, depths))
            settled = len(traits)
        traits += fine
        traits += [
            Sides(self._helper(self.child, link.wish(each), -1), each.codes(self.parent))
            for each in link.traits
            if each.column in self.parent  # in a cycle, it may be one that is still to be written
        ]
        if link.bounds:
            near = self._bound(link.bounds[0])
            lags = LAG_GROWTH ** self._helper(self.child, "lag", 0).clip(0) - 1
            near = Sides(near.child - lags, near.parent)
        return traits, settled, near

    def _match(self, children: np.ndarray, scope: Sides, depths: np.ndarray | None) -> Matching:
        link = self.link
        if link.is_chain:
            # Each row follows the one before it, which no drawn wish or degree could say so exactly.
            moments = self._bound(link.bounds[0]).parent if link.bounds else np.zeros(len(self.child))
            turns = np.argsort(moments, kind="stable").argsort()
            matching = Matching(scope, [], Sides(turns - 0.5, turns), self.limits, self.rng, self.chosen)
            matching.in_blocks(children, np.ones(len(self.parent), int))
            return matching
        traits, settled, near = self._traits(depths)
        if link.is_one_to_one and (lineage := self.database.lineage(link.table)):
            # If there are too few parents to go round, no owner's only row is among those that go without.
            children = self.rng.permutation(children)
            turns = ranks_within(self.database.follow(link.table, lineage[0])[children])
            children = np.sort(children[np.argsort(turns, kind="stable")[: len(self.parent)]])
        scopes = [(children, scope)]
        if link.usual_scope:
            usual = self._scope((*link.scopes, link.usual_scope))
            scopes.insert(0, (children[self.states[children] != OUTSIDE], usual))
        elif link.private_to is not None:
            scopes.insert(0, (children, self._dealt(children, scope, traits)))
        for rows, within in scopes:
            matching = Matching(within, traits, near, self.limits, self.rng, self.chosen)
            if self.starts is not None:
                is_returned = (self.starts[rows] >= 0) & (link.is_mutual | (self.states[rows] == RETURNED))
                self.partners = np.maximum(self.partners, matching.mutually(rows[is_returned]))
            if not link.is_mutual and len(left := matching.left(rows)):
                self._place(matching, left, matching.levels[settled])
        return matching

    def _dealt(self, children: np.ndarray, scope: Sides, traits: list[Sides]) -> Sides:
        """The scope, narrowed to the owner that each parent is dealt to."""
        link = self.link
        owners, wanted = (
            self.database.follow(link.table, link.private_to or ()),
            np.ones(len(self.child), int),
        )
        if link.traits and link.traits[-1].column == link.helper("degree"):
            cuts = np.array([1, *link.traits[-1].cuts, np.inf])
            bins = traits[-1].child.clip(1, len(cuts) - 1).astype(int)
            wanted = np.minimum(cuts[bins] - 1, max(self.degrees.max(initial=1), 1)).astype(int)
        wishes = [Sides(each.child[children], each.parent) for each in (scope, *traits)]
        dealt = deal(owners[children] + 1, wanted[children], self.degrees, wishes, self.rng) - 1
        return blocks_of([scope, Sides(owners, dealt)])[-1]

    def _place(self, matching: Matching, children: np.ndarray, blocks: Sides) -> None:
        """Within the degrees as far as that goes, and then beyond them."""
        link, used = self.link, matching.degrees()

        def stretched(degrees: np.ndarray) -> np.ndarray:
            demand = count_codes(blocks.child[matching.left(children)])
            return stretch(degrees.clip(0), blocks.parent, demand, link.most, self.rng)

        def room() -> np.ndarray:
            return (link.most or len(self.child)) - matching.degrees()

        # Where spare parents were drawn, the children choose among all of them.
        capacities = (
            self.degrees - used if self.trims and link.is_one_to_one else stretched(self.degrees - used)
        )
        if link.repeats_in is not None:
            self._place_bunches(matching, children, capacities)
            capacities = stretched(capacities - (matching.degrees() - used))
        matching.by_swapping(children, matching.in_blocks(children, np.minimum(capacities, room()).clip(0)))
        matching.in_blocks(children, np.minimum(self.degrees, room()).clip(0))
        matching.by_search(children, (self.degrees + _SELDOM) * (room() > 0))
        if not link.is_one_to_one:
            matching.by_search(children, self.degrees + _SELDOM)

    def _place_bunches(self, matching: Matching, children: np.ndarray, capacities: np.ndarray) -> None:
        """The largest first, so that single rows are left to fill the gaps."""
        owners = self.database.follow(self.link.table, self.link.repeats_in or ())[children] + 1
        times = self._helper(self.child, "times", 1)[children].clip(1)
        wishes = np.lexsort(
            [each.child[children] for each in [*matching.traits[::-1], matching.scope]]
        ).argsort()
        firsts = bunch(owners, times, wishes, self.rng)
        sizes, before = np.bincount(firsts)[firsts], matching.degrees()
        classes = np.ceil(np.log(sizes) / np.log(_SIZE_CLASS))
        for each in np.unique(classes[sizes > 1])[::-1]:
            rows = np.flatnonzero(classes == each)
            leading = rows[firsts[rows] == rows]
            places = (capacities - matching.degrees() + before).clip(0) / sizes[leading].mean()
            fitting = places.astype(np.int64)
            matching.in_blocks(children[leading], fitting)
            if len(left := matching.left(children[leading])):
                matching.in_blocks(left, 1 * (places - fitting > 0.5))
            rows = rows[(self.chosen[children[rows]] < 0) & (self.chosen[children[firsts[rows]]] >= 0)]
            matching.offer(children[rows], self.chosen[children[firsts[rows]]])

    def _write(self, matching: Matching) -> np.ndarray:
        """Writes the keys and the cells that agree, and gives the rows that have no parent and need one."""
        link = self.link
        for is_last in (False, True):
            frame, broken = self._with_cells()
            if not broken.any():
                break
            # Its parent's cells broke a rule of the row, so it seeks a parent that has its own cells.
            self.chosen[broken] = NONE
            if is_last:
                frame, _ = self._with_cells()
            else:
                matching.in_blocks(
                    np.flatnonzero(broken), np.full(len(self.parent), 1 if link.is_one_to_one else 3)
                )
        lost = np.isin(self.states, MATCHED) & (self.chosen < 0)
        if state := self._unlinked_state():
            self.states[lost], lost = state, np.zeros(len(lost), bool)
        rows = np.select([self.states == EMPTIED, self.states == ORPHANED], [EMPTY, ORPHAN], self.chosen)
        if self.starts is not None:
            rows = np.where(self.states == SAME, self.starts, rows)
        self.database.frames[link.table], self.database.parents[link.table, link.at] = frame, rows
        if link.is_lookup:  # an orphan's label stands for one missing row
            orphans = key_codes(self.child, link.reference.columns)
        else:
            count = max(round(np.count_nonzero(rows == ORPHAN) / link.rows_per_orphan), 1)
            orphans = np.zeros(len(rows), int)
            orphans[rows == ORPHAN] = np.arange(np.count_nonzero(rows == ORPHAN)) % count
        self.drawing.writer.write(link, orphans)
        return lost

    def _with_cells(self) -> tuple[pd.DataFrame, np.ndarray]:
        """The child with the cells that it drew put right, and the rows in which that broke a rule."""
        link, frame, changed = self.link, self.child.copy(deep=False), np.zeros(len(self.child), bool)
        sources = {name: (self.parent[link.copies[name]], self.chosen) for name in link.learned}
        if link.alike:
            others = self.partners if link.is_mutual else self.chosen
            linked = np.flatnonzero(others >= 0)
            groups = components(linked, others[linked], len(others), "weak")
            order = np.argsort(others >= 0, kind="stable")  # a tree takes its root's cells
            heads = order[np.unique(groups[order], return_index=True)[1]][groups]
            sources |= {name: (self.child[name], heads) for name in link.alike}
        for name, (cells, rows) in sources.items():
            codes = compared(frame[name], cells)
            differs = (rows >= 0) & (codes.child != at_rows(codes.parent, rows))
            if differs.any():
                frame[name] = self.drawing.writer.storage[link.table][name].hold(
                    frame[name], cells_at(cells, rows), differs
                )
                # A lookup's rare key is drawn as a placeholder, which no rule is about.
                changed |= differs & (not link.is_lookup or name not in link.reference.columns)
        if not changed.any():
            return frame, changed
        frame, broken = self.drawing.settle(link.table, frame)
        return frame, broken & changed & (not link.alike)

    def _turn_edges(self) -> None:
        """So that each starts from the smaller key."""
        link, database = self.link, self.database
        assert link.twin and self.starts is not None
        twin, keys = (link.table, link.twin[0]), numbers_of(self.parent[link.reference.to[0]])
        rows = database.parents[link.table, link.at]
        turned = at_rows(keys, self.starts, np.nan) > at_rows(keys, rows, np.nan)
        for at, ends in ((link.at, self.starts), (twin[1], rows)):
            database.parents[link.table, at] = np.where(turned, ends, database.parents[link.table, at])
            self.drawing.writer.copy_keys(link.table, at)

    def _remove(self, lost: np.ndarray) -> int:
        if lost.sum() > max(len(lost) / 2, _LEAST_BLOCK):
            raise TabUniteError(
                f"{lost.sum():,} of {len(lost):,} rows of {self.link.table!r} found no row of "
                f"{self.link.reference.table!r} that they may refer to: draw at a larger scale"
            )
        self.database.remove(self.link.table, lost)
        return int(lost.sum())

    def _trim(self) -> None:
        """Parents that drew children and got none go, and as large a share of those that drew none."""
        rows = self.database.parents[self.link.table, self.link.at]
        is_used = count_codes(rows.clip(-1), len(self.parent)) > 0
        share = np.count_nonzero(is_used) / max(np.count_nonzero(self.degrees), 1)
        is_spare = ~is_used & ((self.degrees > 0) | (self.rng.random(len(is_used)) > share))
        self.database.remove(self.link.reference.table, is_spare)
