"""Finding what holds of one reference in the real tables."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd

from tabunite.columns.kinds import FAKE_KINDS, Kind
from tabunite.columns.labels import labels_of
from tabunite.columns.placeholders import is_a_placeholder
from tabunite.related.links.cells import at_rows, compared, numbers_of
from tabunite.related.links.database import Database
from tabunite.related.links.helpers import with_helpers
from tabunite.related.links.link import (
    EMPTIED,
    LINKED,
    ORPHANED,
    OUTSIDE,
    RETURNED,
    SAME,
    Bound,
    Link,
    Scope,
    states_of,
)
from tabunite.related.links.made_up import UnusedKeys
from tabunite.related.links.matching import in_cycles, reverses
from tabunite.related.links.study import EVIDENCE, Pairs, Study, is_telling
from tabunite.schema.keys.matching import EMPTY, ORPHAN, combined, factorized, key_codes, repeats
from tabunite.text.formats import MISSING_WORDS

_GLANCE, _AT_A_GLANCE = 200, 0.9  # columns are compared in full if they agree in this share of so many rows
_SLIPS = 0.01  # a pattern may be broken this often, for each time that chance would break it
_USUAL, _BEYOND_CHANCE = 0.5, 0.25
_LEAST_REPEATS = 0.05


def fit_owner(database: Database, table: str) -> Link | None:
    """The owning reference is drawn with its rows. All that is kept here is how it may fail."""
    if (at := database.owner_at(table)) is None:
        return None
    reference, states = database.reference(table, at), states_of(database.resolve(table, at))
    link = Link(table, at, reference, False, tuple(sorted(set(states))))
    return _with_unlinked(replace(link, copies=link.key_columns), database)


def fit_link(study: Study, table: str, at: int, earlier: Sequence[Link]) -> Link:
    """`earlier` are the table's references that are written before this one."""
    pairs, reference = Pairs(study, table, at), study.database.reference(table, at)
    is_lookup = study.database.graph.tables[reference.table].lookup
    link = Link(table, at, reference, is_lookup, tuple(sorted(set(pairs.states))))
    # A second parent settles a lookup's key only in the rows that have one.
    settling = [each for each in earlier if not is_lookup or each.is_lookup or not each.learned]
    fixed = {name for each in settling for name in each.reference.columns}
    link = replace(link, shared={name: to for name, to in link.key_columns.items() if name in fixed})
    if not link.own_columns:
        return link
    written = {name for each in earlier for name in (*each.copies, *each.alike)}
    link = _with_unlinked(_with_copies(_with_twin(link, pairs), pairs, written), study.database)
    if is_lookup and written & set(link.own_columns):
        link = replace(link, unlike=())
    else:
        link = replace(link, bounds=tuple(_bounds(link, pairs)), unique=tuple(_unique(link, pairs)))
        link = _with_emptiness(_with_scopes(link, pairs), pairs, earlier)
    link = replace(link, states=tuple(sorted(set(pairs.states))))
    if len(link.states) > 1 and (not is_lookup or ORPHANED in link.states):
        study.add(table, link.helper("state"), pairs.states, Kind.category)
    if not is_lookup and not link.is_chain and len(pairs.rows):
        link = with_helpers(_with_habits(link, pairs), pairs)
    study.read[reference.table] |= {*link.copies.values(), *(each.of_parent for each in link.bounds)}
    return link


def _with_unlinked(link: Link, database: Database) -> Link:
    """How an empty key and an orphan's are written."""
    child, rows = database.frames[link.table], database.parents[link.table, link.at]
    empty = {name: key_codes(child, [name]) < 0 for name in link.copies}
    nullable = tuple(name for name in link.own_columns if empty[name].any())
    padded = tuple(
        name for name in link.copies if name not in link.learned and not empty[name][rows < 0].all()
    )
    link = replace(link, nullable=nullable, padded=padded)
    if ORPHANED not in link.states:
        return link
    # Of a key that holds a lookup's label and a date, the date is the part that finds no parent.
    names = [name for name in link.own_columns if name not in link.learned] or link.own_columns[-1:]
    keys = child[names][rows == ORPHAN].set_axis([link.copies[name] for name in names], axis=1)
    orphans = UnusedKeys.fit(database.frames[link.reference.table], link.reference.to, keys)
    first, *others = labels_of(keys[orphans.changed].drop_duplicates())
    if not others and (is_a_placeholder(first) or first.lower() in MISSING_WORDS):
        orphans = replace(orphans, sentinel=first)
    return replace(
        link, orphans=orphans, rows_per_orphan=float(f"{len(keys) / len(keys.drop_duplicates()):.1g}")
    )


def _with_emptiness(link: Link, pairs: Pairs, earlier: Sequence[Link]) -> Link:
    """As where a comment is on a post or on a photo, and never on both or neither."""
    beside = tuple(each.at for each in earlier if EMPTIED in each.states)
    is_empty = pairs.all_parents == EMPTY
    patterns, forced = pairs.database.emptiness(link.table, beside), []
    for pattern in np.unique(patterns) if beside else ():
        here = is_empty[patterns == pattern]
        if (here == here[0]).all() and len(here) * np.mean(is_empty != here[0]) >= EVIDENCE:
            forced.append((int(pattern), bool(here[0])))
    return replace(link, beside=beside, is_empty_when=tuple(forced))


def _with_twin(link: Link, pairs: Pairs) -> Link:
    """What holds of the graph, if each child joins two rows of one table."""
    database = pairs.database
    twins = [each for each in pairs.our_paths if len(each) <= 1]
    twins = [each for each in twins if database.end(link.table, each) == pairs.parent_table]
    link = replace(link, unlike=tuple(each for each in twins if (pairs.follow(each) != pairs.parents).all()))
    if not twins or link.is_lookup:
        return link
    twin = min(twins, key=lambda each: each not in [(), *database.lineage(link.table)])
    is_loop = pairs.follow(twin) == pairs.parents
    pairs.states[pairs.rows[is_loop]] = SAME
    pairs.keep(pairs.rows[~is_loop])
    starts, ends = pairs.edges(twin)
    is_simple, has_reverse = (
        not repeats(combined([starts, ends])),
        reverses(pairs.follow(twin), pairs.parents) >= 0,
    )
    is_mutual = bool(is_simple and len(starts) and np.mean(~has_reverse) <= _SLIPS)
    is_partly = is_simple and not is_mutual and has_reverse.sum() >= 2 * EVIDENCE
    pairs.states[pairs.rows[has_reverse & is_partly]] = RETURNED
    keys = numbers_of(pairs.parent[link.reference.to[0]])
    return replace(
        link,
        twin=twin,
        is_mutual=is_mutual,
        is_undirected=bool(is_mutual or is_partly or (is_simple and not has_reverse.any())),
        is_acyclic=not in_cycles(starts, ends, len(keys)).any(),
        is_rising=bool(twin and len(starts) >= 4 * EVIDENCE and (keys[starts] < keys[ends]).all()),
    )


def _with_copies(link: Link, pairs: Pairs, written: set[str]) -> Link:
    """The key's own columns, and the cells that equal one of the parent's."""
    kinds, graph = pairs.study.kinds(link.table), pairs.database.graph
    keys, copies = graph.tables[link.table], {name: link.key_columns[name] for name in link.own_columns}
    learned = [
        name for name in copies if link.is_lookup or kinds[name] != Kind.identifier or name == keys.order
    ]
    taken = {*written, *pairs.study.read[link.table], *copies, *(keys.key if len(keys.key) == 1 else ())}
    for each in keys.references:
        # A key to a lookup is a label like any other, so a second parent may settle it.
        is_label = graph.tables[each.table].lookup and len(each.columns) == 1 and not link.is_lookup
        taken |= set() if is_label else set(each.columns)
    free = [name for name in kinds if name not in taken]
    if link.twin is not None and (link.is_mutual or not link.twin):
        back = at_rows(pairs.rows, reverses(pairs.follow(link.twin), pairs.parents))
        rows = back if link.is_mutual else pairs.parents
        alike = [name for name, to in _agreeing(pairs, free, pairs.child[free], rows) if name == to]
        link, free = replace(link, alike=tuple(alike)), [name for name in free if name not in alike]
    for name, to in _agreeing(pairs, free, pairs.parent[list(pairs.parent_kinds)], pairs.parents):
        if name not in copies:
            copies[name] = to
            learned += [name] if link.is_lookup or not _is_private(pairs, to) else []
    return replace(link, copies=copies, learned=tuple(learned))


def _agreeing(
    pairs: Pairs, names: list[str], other: pd.DataFrame, rows: np.ndarray
) -> Iterator[tuple[str, str]]:
    """The child's columns that equal one of another table's in the given rows, beyond chance."""
    some = pairs.rng.permutation(len(rows))[:_GLANCE]

    def glance(cells: pd.Series, at: np.ndarray) -> np.ndarray:
        codes, values = factorized(cells.iloc[at[some]])
        return np.array([*map(str, values), None], object)[codes]

    ours = {name: glance(pairs.child[name], pairs.rows) for name in names if len(rows)}
    theirs = {to: glance(other[to], rows) for to in other if ours}
    for name, to in product(ours, theirs):
        if np.mean(ours[name] == theirs[to]) >= _AT_A_GLANCE:
            cells = compared(pairs.child[name], other[to])
            holds, by_chance = (
                cells.child[pairs.rows] == cells.parent[each] for each in (rows, pairs.rng.permutation(rows))
            )
            if np.sum(~holds) <= _SLIPS * np.sum(~by_chance) and is_telling(by_chance):
                yield name, to


def _is_private(pairs: Pairs, column: str) -> bool:
    """A parent's name, or a person's rare value, must not be learned from the rows that repeat it."""
    database, cells = pairs.database, pairs.parent[column]
    if pairs.parent_kinds[column] in FAKE_KINDS:
        return True
    is_person = database.top(pairs.parent_table) == database.graph.person
    codes = factorized(cells)[0]
    is_shared = pairs.study.statistics(pairs.parent_table).is_shared(codes) | (codes < 0)
    return (is_person or Kind.personal in pairs.parent_kinds.values()) and not is_shared.all()


def _bounds(link: Link, pairs: Pairs) -> Iterator[Bound]:
    """Between dates, and between numbers of one name. The one that chance breaks most comes first."""
    database, found = pairs.database, []
    for path in [(), *database.lineage(link.table)]:
        kinds = pairs.study.kinds(database.end(link.table, path))
        for (name, kind), (to, its_kind) in product(kinds.items(), pairs.parent_kinds.items()):
            is_comparable = kind == Kind.datetime or (kind == Kind.number and name == to)
            is_written = not path and name in (*link.copies, *link.shared, *link.alike)
            if kind != its_kind or not is_comparable or is_written:
                continue
            ours, theirs = database.numbers(link.table, path, name)[pairs.rows], numbers_of(pairs.parent[to])
            for sign in (1, -1):
                holds, by_chance = (
                    ~(sign * (ours - theirs[each]) < 0) for each in (pairs.parents, pairs.shuffled)
                )
                if holds.all() and is_telling(by_chance):
                    found.append((kind != Kind.datetime, by_chance.mean(), Bound(path, name, to, sign)))
    return (bound for *_, bound in sorted(found, key=lambda each: each[:2]))


def _unique(link: Link, pairs: Pairs) -> list[tuple[str, ...]]:
    """The declared keys that the link writes to, and pairs of references that never come twice."""
    keys = pairs.database.graph.tables[link.table]
    found = [each for each in (keys.key, *keys.unique) if link.copies.keys() & set(each)]
    random = pairs.rng.integers(max(len(pairs.parent), 1), size=len(pairs.rows))
    for other in [(), *(keys.references[path[0]].columns for path in pairs.our_paths if len(path) == 1)]:
        names = tuple(dict.fromkeys([*other, *link.reference.columns]))
        codes = key_codes(pairs.child, other)[pairs.rows] if other else np.zeros(len(pairs.rows), int)
        # Two second parents need no evidence: where chance repeats no pair, none is lost by barring it.
        is_believed = (other and not link.is_lookup) or repeats(combined([codes, random])) >= EVIDENCE
        is_new = not any(set(each) <= set(names) for each in found)
        if is_new and is_believed and not repeats(combined([codes, pairs.parents])):
            found.append(names)
    return found


def _with_scopes(link: Link, pairs: Pairs) -> Link:
    """The rows that a child and its parent always have in common, and one that they usually have."""
    database, strict, usual = pairs.database, [], []
    for ours, theirs in product(pairs.our_paths, pairs.their_paths):
        is_edge = not theirs and len(ours) <= 1
        is_copied = ours and link.copies.keys() >= set(database.reference(link.table, ours[0]).columns)
        if is_edge or is_copied or database.end(link.table, ours) != database.end(pairs.parent_table, theirs):
            continue
        rows, of_parents = pairs.follow(ours), database.follow(pairs.parent_table, theirs)
        holds, by_chance = rows == of_parents[pairs.parents], rows == of_parents[pairs.shuffled]
        if not is_telling(by_chance):
            continue
        if holds.all():
            strict.append(Scope(ours, theirs))
        elif holds.mean() >= max(_USUAL, by_chance.mean() + _BEYOND_CHANCE):
            usual.append((holds.mean() - by_chance.mean(), Scope(ours, theirs), holds))
    if not usual or link.is_lookup:
        return replace(link, scopes=tuple(strict))
    _, scope, holds = max(usual, key=lambda each: each[0])
    pairs.states[pairs.rows[~holds & (pairs.states[pairs.rows] == LINKED)]] = OUTSIDE
    return replace(link, scopes=tuple(strict), usual_scope=scope)


def _with_habits(link: Link, pairs: Pairs) -> Link:
    """Whether parents belong to one owner each, or else whether owners come back to their parents."""
    if link.twin == () or link.is_one_to_one or link.is_undirected:
        return link
    blocks = combined(
        [np.zeros(len(pairs.rows), int), *(pairs.follow(each.ours) + 1 for each in link.scopes)]
    )
    mixed = np.empty_like(pairs.parents)  # as chance would have it, within the scopes
    mixed[np.argsort(blocks)] = pairs.parents[np.lexsort((pairs.rng.random(len(blocks)), blocks))]
    best, chosen = _LEAST_REPEATS, None
    for path in pairs.database.lineage(link.table):
        owners = pairs.follow(path) + 1
        real, by_chance = (repeats(combined([owners, each])) for each in (pairs.parents, mixed))
        if real - by_chance < EVIDENCE:
            continue
        if real == repeats(pairs.parents) and not link.usual_scope and link.twin is None:
            return replace(link, private_to=path)
        if (excess := (real - by_chance) / len(owners)) > best:
            best, chosen = excess, path
    return replace(link, repeats_in=chosen)
