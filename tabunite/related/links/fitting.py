"""Finding what holds of one reference in the real tables, and the helper columns that stand for it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import product

import numpy as np
import pandas as pd

from tabunite.cells.distinct import is_nested
from tabunite.columns.inference import examine
from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.columns.labels import labels_of
from tabunite.columns.placeholders import is_a_placeholder
from tabunite.counting import count_codes
from tabunite.privacy.policy import Policy
from tabunite.privacy.statistics import Statistics
from tabunite.related.links.cells import at_rows, compared, numbers_of
from tabunite.related.links.database import Database
from tabunite.related.links.link import LINKED, ORPHANED, OUTSIDE, SAME, Bound, Link, Scope, states_of
from tabunite.related.links.made_up import UnusedKeys
from tabunite.related.links.matching import in_cycles
from tabunite.related.links.traits import ORDERED_KINDS, TRAIT_KINDS, Trait, binned, choose_traits, coarse
from tabunite.schema.keys.matching import ORPHAN, combined, key_codes, repeats
from tabunite.text.formats import MISSING_WORDS

_EVIDENCE = 5  # rows that chance would have made break a pattern, for it to count as one
_EXAMINED = 20_000
_GLANCE = 200
_NEARLY_ALL = 0.99
_USUAL, _BEYOND_CHANCE = 0.5, 0.25
_LEAST_REPEATS = 0.05
_LEAST_LIKENESS = 0.05
_MOST_SUMMARIES = 2
_DEEPEST = 32


@dataclass
class Study:
    """The real tables, and the helper columns that have been made for them so far."""

    database: Database
    policy: Policy
    declared: Mapping[str, Mapping[str, str]]  # the kinds that the user gave
    skipped: dict[str, set[str]]  # columns that are computed, and so say nothing
    helpers: dict[str, dict[str, pd.Series]] = field(default_factory=dict)
    helper_kinds: dict[str, dict[str, Kind]] = field(default_factory=dict)
    wants: dict[str, list[str]] = field(default_factory=dict)
    _kinds: dict[str, dict[str, Kind]] = field(default_factory=dict)

    def kinds(self, table: str) -> dict[str, Kind]:
        """Of the table's own columns. Keys to lookups count as labels, and other keys as ids."""
        if table not in self._kinds:
            frame, graph = self.database.frames[table], self.database.graph
            names = [name for name in frame if name not in self.skipped[table] and not is_nested(frame[name])]
            rows = frame[names].sample(min(len(frame), _EXAMINED), random_state=0)
            given = {name: kind for name, kind in self.declared.get(table, {}).items() if name in names}
            examined = examine(rows, {name: kind for name, kind in given.items() if kind != Kind.structured})
            kinds = {name: each.inference.kind for name, each in examined.items()}
            keys = graph.tables[table]
            of_keys = dict.fromkeys(keys.key if len(keys.key) == 1 else (), Kind.identifier)
            for each in sorted(keys.references, key=lambda each: graph.tables[each.table].lookup):
                is_lookup = graph.tables[each.table].lookup
                of_keys |= dict.fromkeys(each.columns, Kind.category if is_lookup else Kind.identifier)
            self._kinds[table] = {
                name: kind if kind == Kind.datetime else of_keys.get(name, kind)
                for name, kind in kinds.items()
            }
        return self._kinds[table]

    def statistics(self, table: str) -> Statistics:
        return Statistics(self.policy, self.database.people(table))

    def add(self, table: str, name: str, cells: np.ndarray, kind: Kind) -> None:
        """Numbers are whole, and NaN is an empty cell."""
        column = pd.Series(cells) if cells.dtype == object else pd.Series(np.round(cells)).astype("Int64")
        self.helpers.setdefault(table, {})[name] = column
        self.helper_kinds.setdefault(table, {})[name] = kind


def fit_owner(database: Database, table: str) -> Link | None:
    """The owning reference is drawn with its rows. All that is kept here is how it may fail."""
    if (at := database.owner_at(table)) is None:
        return None
    reference, states = database.reference(table, at), states_of(database.resolve(table, at))
    link = Link(table, at, reference, False, tuple(sorted(set(states))))
    return _with_unlinked(
        replace(link, copies=dict(zip(reference.columns, reference.to, strict=True))), database
    )


def fit_link(study: Study, table: str, at: int, earlier: list[Link]) -> Link:
    """`earlier` are the table's references that are written before this one."""
    return _Fitting(study, table, at).run(earlier)


def _with_unlinked(link: Link, database: Database) -> Link:
    child, rows = database.frames[link.table], database.parents[link.table, link.at]
    link = replace(
        link, nullable=tuple(name for name in link.own_columns if (key_codes(child, [name]) < 0).any())
    )
    if ORPHANED not in link.states or not link.own_columns:
        return link
    # The date of a key with a label is the part that finds no parent.
    names = [name for name in link.own_columns if name not in link.learned] or link.own_columns[-1:]
    keys = child.loc[rows == ORPHAN, names].set_axis([link.copies[name] for name in names], axis=1)
    orphans = UnusedKeys.fit(database.frames[link.reference.table], link.reference.to, keys)
    first, *others = labels_of(keys[orphans.changed].drop_duplicates())
    if not others and (is_a_placeholder(first) or first.lower() in MISSING_WORDS):
        orphans = replace(orphans, sentinel=first)
    return replace(
        link, orphans=orphans, rows_per_orphan=float(f"{len(keys) / len(keys.drop_duplicates()):.1g}")
    )


class _Fitting:
    def __init__(self, study: Study, table: str, at: int) -> None:
        self.study, self.database, self.table, self.at = study, study.database, table, at
        self.reference = self.database.reference(table, at)
        self.parent_table = self.reference.table
        self.child, self.parent = self.database.frames[table], self.database.frames[self.parent_table]
        self.our_paths, self.their_paths = (
            list(self.database.paths(each)) for each in (table, self.parent_table)
        )
        self.all_parents = self.database.resolve(table, at)
        self.states = states_of(self.all_parents)
        self.rng = np.random.default_rng(0)
        self._select_linked()

    def _select_linked(self) -> None:
        self.rows = np.flatnonzero(self.states == LINKED)
        self.parents = self.all_parents[self.rows]
        self.shuffled = self.rng.permutation(self.parents)

    def run(self, earlier: list[Link]) -> Link:
        is_lookup = self.database.graph.tables[self.parent_table].lookup
        # A second parent settles a lookup's key only in the rows that have one.
        settling = [each for each in earlier if not is_lookup or each.is_lookup or not each.learned]
        written = {name for each in settling for name in each.reference.columns}
        pairs = dict(zip(self.reference.columns, self.reference.to, strict=True))
        shared = {name: to for name, to in pairs.items() if name in written}
        link = Link(
            self.table, self.at, self.reference, is_lookup, tuple(sorted(set(self.states))), shared=shared
        )
        if not link.own_columns:
            return link
        written = {name for each in earlier for name in (*each.copies, *each.alike)}
        link = _with_unlinked(self._with_copies(self._with_twin(link), written), self.database)
        if is_lookup and written & set(link.own_columns):
            link = replace(link, unlike=())
        else:
            link = self._with_scopes(
                replace(link, bounds=tuple(self._bounds(link)), unique=self._unique(link))
            )
        link = replace(link, states=tuple(sorted(set(self.states))))
        if len(link.states) > 1 and (not is_lookup or ORPHANED in link.states):
            self.study.add(self.table, link.helper("state"), self.states, Kind.category)
        if is_lookup or link.is_chain or not len(self.rows):
            return link
        return self._with_helpers(self._with_habits(link))

    def _is_telling(self, by_chance: np.ndarray) -> bool:
        """Whether a pattern that the real rows keep is broken often enough among shuffled ones."""
        return np.count_nonzero(~by_chance) >= min(_EVIDENCE, max(len(by_chance) // 3, 2))

    def _with_twin(self, link: Link) -> Link:
        twins = [path for path in self.our_paths if len(path) <= 1]
        twins = [path for path in twins if self.database.end(self.table, path) == self.parent_table]
        ends = {path: self.database.follow(self.table, path)[self.rows] for path in twins}
        link = replace(link, unlike=tuple(path for path in twins if (ends[path] != self.parents).all()))
        if not twins or link.is_lookup:
            return link
        twin = min(twins, key=lambda path: path not in [(), *self.database.lineage(self.table)])
        self.states[self.rows[ends[twin] == self.parents]] = SAME
        self._select_linked()
        starts = self.database.follow(self.table, twin)[self.rows]
        starts, parents, size = starts[starts >= 0], self.parents[starts >= 0], len(self.parent)
        edges = pd.Index(starts * size + parents)
        has_reverse = pd.Index(parents * size + starts).isin(edges)
        is_mutual = bool(len(edges) > 1 and has_reverse.mean() >= _NEARLY_ALL and edges.is_unique)
        keys = numbers_of(self.parent[self.reference.to[0]])
        return replace(
            link,
            twin=twin,
            is_mutual=is_mutual,
            is_undirected=is_mutual or (edges.is_unique and not has_reverse.any()),
            is_acyclic=not in_cycles(starts, parents, size).any(),
            is_rising=bool(twin and len(edges) >= 4 * _EVIDENCE and (keys[starts] < keys[parents]).all()),
        )

    def _with_copies(self, link: Link, written: set[str]) -> Link:
        ours, theirs = self.study.kinds(self.table), self.study.kinds(self.parent_table)
        keys, graph = self.database.graph.tables[self.table], self.database.graph
        copies = dict(zip(self.reference.columns, self.reference.to, strict=True))
        copies = {name: to for name, to in copies.items() if name not in link.shared}
        learned = [n for n in copies if link.is_lookup or ours[n] != Kind.identifier or n == keys.order]
        taken = {*written, *self.reference.columns, *(keys.key if len(keys.key) == 1 else ())}
        for each in keys.references:
            # A key to a lookup is a label like any other, so a second parent may settle it.
            is_label = graph.tables[each.table].lookup and len(each.columns) == 1 and not link.is_lookup
            taken |= set() if is_label else set(each.columns)
        free = [name for name in ours if name not in taken]
        if link.is_mutual or link.twin == ():
            rows = self._reverse_rows(link) if link.is_mutual else self.parents
            alike = [name for name in free if self._agrees(self.child[name], self.child[name], rows)]
            link, free = replace(link, alike=tuple(alike)), [name for name in free if name not in alike]
        for name in free:
            to = next(
                (to for to in theirs if self._agrees(self.child[name], self.parent[to], self.parents)), None
            )
            if to is not None:
                copies[name] = to
                learned += [name] if self._may_be_learned(link, name, to) else []
        return replace(link, copies=copies, learned=tuple(learned))

    def _reverse_rows(self, link: Link) -> np.ndarray:
        starts, size = self.database.follow(self.table, link.twin or ())[self.rows], len(self.parent)
        edges = pd.Series(self.rows, starts * size + self.parents)
        return (
            edges[~edges.index.duplicated()].reindex(self.parents * size + starts, fill_value=-1).to_numpy()
        )

    def _agrees(self, ours: pd.Series, theirs: pd.Series, rows: np.ndarray) -> bool:
        glance = np.unique(np.linspace(0, len(rows) - 1, min(_GLANCE, len(rows))).astype(int))
        cells = compared(ours.iloc[self.rows[glance]], theirs.iloc[rows[glance]])
        if not len(rows) or np.mean(cells.child == cells.parent) < 0.9:
            return False
        cells = compared(ours, theirs)
        is_equal, by_chance = (
            cells.child[self.rows] == cells.parent[each] for each in (rows, self.rng.permutation(rows))
        )
        broken, broken_by_chance = np.mean(~is_equal), np.mean(~by_chance)
        return bool(broken <= (1 - _NEARLY_ALL) * broken_by_chance) and self._is_telling(by_chance)

    def _may_be_learned(self, link: Link, name: str, to: str) -> bool:
        """A parent's name, or a person's rare value, must not be learned from the rows that repeat it."""
        if link.is_lookup or self.child[name][self.all_parents < 0].notna().any():
            return True
        if self.study.kinds(self.parent_table)[to] in FAKE_KINDS:
            return False
        top = self.database.top(self.parent_table)
        is_shared = self.study.statistics(self.parent_table).is_shared(self.parent[to].to_numpy())
        is_personal = (
            top == self.database.graph.person or Kind.personal in self.study.kinds(self.parent_table).values()
        )
        return not is_personal or bool((is_shared | self.parent[to].isna()).all())

    def _bounds(self, link: Link) -> Iterator[Bound]:
        """Between dates, and between numbers of one name. The one that chance breaks most comes first."""
        found, of_parent = [], self.study.kinds(self.parent_table)
        for path in [(), *self.database.lineage(self.table)] if not link.is_mutual else []:
            owner = self.database.end(self.table, path)
            rows = self.database.follow(self.table, path)[self.rows]
            for (name, kind), (to, its_kind) in product(self.study.kinds(owner).items(), of_parent.items()):
                is_comparable = kind == its_kind and (
                    kind == Kind.datetime or (kind == Kind.number and name == to)
                )
                if not is_comparable or (not path and name in (*link.copies, *link.shared, *link.alike)):
                    continue
                ours = at_rows(numbers_of(self.database.frames[owner][name]), rows, np.nan)
                theirs = numbers_of(self.parent[to])
                for sign in (1, -1):
                    holds, by_chance = (
                        ~(sign * (ours - theirs[each]) < 0) for each in (self.parents, self.shuffled)
                    )
                    if holds.all() and self._is_telling(by_chance):
                        found.append((kind != Kind.datetime, by_chance.mean(), Bound(path, name, to, sign)))
        return (bound for *_, bound in sorted(found, key=lambda each: each[:2]))

    def _unique(self, link: Link) -> tuple[tuple[str, ...], ...]:
        """The declared keys that the link writes to, and pairs of references that never come twice."""
        keys, columns = self.database.graph.tables[self.table], self.reference.columns
        found = [each for each in (keys.key, *keys.unique) if link.copies.keys() & set(each)]
        others = [
            self.database.reference(self.table, path[0]).columns for path in self.our_paths if len(path) == 1
        ]
        for other in [(), *others]:
            names = tuple(dict.fromkeys([*other, *columns]))
            codes = key_codes(self.child, other)[self.rows] if other else np.zeros(len(self.rows), int)
            by_chance = ~pd.Index(
                combined([codes, self.rng.integers(max(len(self.parent), 1), size=len(codes))])
            ).duplicated()
            is_expected = other and not link.is_lookup
            is_new = not any(set(each) <= set(names) for each in found)
            if (
                is_new
                and not repeats(combined([codes, self.parents]))
                and (is_expected or self._is_telling(by_chance))
            ):
                found.append(names)
        return tuple(found)

    def _with_scopes(self, link: Link) -> Link:
        follow, end = self.database.follow, self.database.end
        strict, usual, shuffled = [], [], self.shuffled
        for ours, theirs in product(self.our_paths, self.their_paths):
            is_edge = not theirs and len(ours) <= 1
            is_copied = ours and link.copies.keys() >= set(
                self.database.reference(self.table, ours[0]).columns
            )
            if (
                end(self.table, ours) != end(self.parent_table, theirs)
                or is_edge
                or is_copied
                or not len(shuffled)
            ):
                continue
            rows, of_parents = follow(self.table, ours)[self.rows], follow(self.parent_table, theirs)
            holds, by_chance = rows == of_parents[self.parents], rows == of_parents[shuffled]
            if holds.all() and self._is_telling(by_chance):
                strict.append(Scope(ours, theirs))
            elif holds.mean() >= max(_USUAL, by_chance.mean() + _BEYOND_CHANCE) and self._is_telling(
                by_chance
            ):
                usual.append((holds.mean() - by_chance.mean(), Scope(ours, theirs), holds))
        link = replace(link, scopes=tuple(strict))
        if not usual or link.is_lookup:
            return link
        _, scope, holds = max(usual, key=lambda each: each[0])
        self.states[self.rows[~holds]] = OUTSIDE
        return replace(link, usual_scope=scope)

    def _with_habits(self, link: Link) -> Link:
        """Whether parents belong to one owner each, or else whether owners come back to their parents."""
        if link.twin is not None or link.is_one_to_one:
            return link
        scope = [self.database.follow(self.table, each.ours)[self.rows] + 1 for each in link.scopes]
        blocks = combined([np.zeros(len(self.rows), int), *scope])
        mixed = np.empty_like(self.parents)  # as chance would have it, within the scopes
        mixed[np.argsort(blocks)] = self.parents[np.lexsort((self.rng.random(len(blocks)), blocks))]
        best, chosen = _LEAST_REPEATS, None
        for path in self.database.lineage(self.table):
            owners = self.database.follow(self.table, path)[self.rows] + 1
            real, by_chance = (repeats(combined([owners, each])) for each in (self.parents, mixed))
            if real == repeats(self.parents) and real - by_chance >= _EVIDENCE and not link.usual_scope:
                return replace(link, private_to=path)
            if real - by_chance >= _EVIDENCE and (excess := (real - by_chance) / len(owners)) > best:
                best, chosen = excess, path
        return replace(link, repeats_in=chosen)

    def _with_helpers(self, link: Link) -> Link:
        study, statistics = self.study, self.study.statistics(self.parent_table)
        degrees = count_codes(self.parents, len(self.parent))
        most = statistics.fact(int(degrees.max()), degrees == degrees.max())
        link = replace(
            link, most=1 if link.is_one_to_one else most, mean_degree=float(f"{degrees.mean():.2g}")
        )
        if not link.is_mutual:
            study.add(self.parent_table, link.helper("degree"), degrees, Kind.number)
        if link.is_acyclic:
            study.add(self.parent_table, link.helper("depth"), self._depths(link), Kind.number)
        link = replace(link, traits=self._traits(link, degrees, statistics))
        wishes = {}
        for trait in link.traits:
            codes = trait.codes(self.parent.assign(**study.helpers.get(self.parent_table, {})))
            wishes[link.wish(trait)] = codes[self.parents], Kind.number if trait.cuts else Kind.category
        if link.repeats_in is not None:
            pairs = combined([self.database.follow(self.table, link.repeats_in)[self.rows] + 1, self.parents])
            wishes[link.helper("times")] = np.bincount(pairs)[pairs], Kind.number
        if (
            link.bounds
            and study.kinds(self.parent_table)[(bound := link.bounds[0]).of_parent] == Kind.datetime
        ):
            ours = numbers_of(self.database.frames[self.database.end(self.table, bound.path)][bound.column])
            ours = at_rows(ours, self.database.follow(self.table, bound.path), np.nan)[self.rows]
            lags = bound.sign * (ours - numbers_of(self.parent[bound.of_parent])[self.parents])
            link, wishes[link.helper("lag")] = replace(link, has_lag=True), (lags, Kind.number)
        for name, (cells, kind) in wishes.items():
            column = np.full(len(self.child), np.nan)
            column[self.rows] = cells
            study.add(self.table, name, column, kind)
            study.wants.setdefault(self.table, []).append(name)
        return link

    def _depths(self, link: Link) -> np.ndarray:
        """For each parent, the longest way from it to a row that refers to none."""
        starts = self.database.follow(self.table, link.twin or ())[self.rows]
        starts, ends, depths = starts[starts >= 0], self.parents[starts >= 0], np.zeros(len(self.parent), int)
        for _ in range(_DEEPEST):
            np.maximum.at(depths, starts, depths[ends] + 1)
        return depths

    def _traits(self, link: Link, degrees: np.ndarray, statistics: Statistics) -> tuple[Trait, ...]:
        study, some = self.study, np.sort(self.rng.permutation(len(self.rows))[:_EXAMINED])
        known, own = [], {}
        for path in [(), *self.database.lineage(self.table)]:
            table, rows = (
                self.database.end(self.table, path),
                self.database.follow(self.table, path)[self.rows],
            )
            for name, kind in study.kinds(table).items():
                if kind in TRAIT_KINDS and (path or name not in link.copies):
                    codes = at_rows(coarse(self.database.frames[table][name], kind), rows, 0)
                    known.append(codes[some])
                    own |= {} if path else {name: codes}
            known += [rows[some] + 1] if path else []
        summaries = [] if link.is_mutual or link.twin == () else list(self._summaries(link, own, degrees))
        candidates = {
            name: kind
            for name, kind in study.kinds(self.parent_table).items()
            if kind in TRAIT_KINDS and name not in (*link.copies.values(), *link.shared.values(), *link.alike)
        }
        if link.bounds:
            candidates.pop(link.bounds[0].of_parent, None)
        if link.is_acyclic and link.twin:
            candidates[link.helper("depth")] = Kind.number
        candidates |= {name: study.helper_kinds[self.parent_table][name] for name in summaries}
        parent = self.parent.assign(**study.helpers.get(self.parent_table, {}))
        fitted = [Trait.fit(name, parent[name], kind, statistics) for name, kind in candidates.items()]
        codes = {each: each.codes(parent)[self.parents[some]] for each in fitted if each.cuts or each.labels}
        traits = choose_traits(codes, known, self.rng)
        for name in set(summaries) - {each.column for each in traits}:
            del study.helpers[self.parent_table][name], study.helper_kinds[self.parent_table][name]
        by_degree = Trait.of_degrees(link.helper("degree"), degrees, statistics)
        return (*traits, by_degree) if by_degree.cuts and not link.is_mutual else tuple(traits)

    def _summaries(self, link: Link, columns: dict[str, np.ndarray], degrees: np.ndarray) -> Iterator[str]:
        """Gives the parent a class for those columns in which its children are most alike.

        That is the bin of a number's mean, or the code of the commonest label, and so is no real value.
        """
        order = np.lexsort((self.rng.random(len(self.parents)), self.parents))
        follows = np.flatnonzero(np.diff(self.parents[order]) == 0)
        likeness = {}
        for name, codes in columns.items() if len(follows) >= _EVIDENCE else ():
            first, second = codes[order[follows]], codes[order[follows + 1]]
            by_chance = np.mean(first == self.rng.permutation(second))
            likeness[name] = (np.mean(first == second) - by_chance) / max(1 - by_chance, _LEAST_LIKENESS)
        for name in sorted(likeness, key=lambda name: -likeness[name])[:_MOST_SUMMARIES]:
            if likeness[name] < _LEAST_LIKENESS and len(columns) > _MOST_SUMMARIES:
                return
            is_number = self.study.kinds(self.table)[name] in ORDERED_KINDS
            if is_number:
                means = pd.Series(numbers_of(self.child[name])[self.rows]).groupby(self.parents).mean()
                classes = binned(means.reindex(range(len(degrees))).to_numpy())
            else:
                commonest = pd.DataFrame({"parent": self.parents, "code": columns[name] + 1}).value_counts()
                commonest = commonest.reset_index().drop_duplicates("parent").set_index("parent")["code"]
                classes = commonest.reindex(range(len(degrees)), fill_value=0).to_numpy()
            helper = link.helper(f"usual {name}")
            self.study.add(self.parent_table, helper, classes, Kind.number if is_number else Kind.category)
            yield helper
