"""Choosing a parent for each drawn row of one reference."""

import numpy as np

from tabunite.counting import count_codes
from tabunite.related.links.degrees import bunch, deal, is_close, stretch
from tabunite.related.links.link import OUTSIDE, RETURNED
from tabunite.related.links.matching import NONE, Matching, Sides, blocks_of, ranks_within
from tabunite.related.links.request import Request

_SIZE_CLASS = 1.5  # bunches whose sizes are within this factor are placed together
_SELDOM = 0.01  # the weight of a parent that drew no children


def choose_parents(request: Request, has_spare: bool) -> Matching:
    """`has_spare` says that more parents were drawn than are needed."""
    link, limits, rng, children = request.link, request.limits(), request.rng, request.children
    if link.is_lookup:
        return _look_up(request, Matching(request.scope, [], None, limits, rng))
    if link.is_chain and (turns := request.depths) is not None:
        # Each row follows the one before it, which no drawn wish or degree could say so exactly.
        matching = Matching(request.scope, [], Sides(turns - 0.5, turns), limits, rng)
        matching.in_blocks(children, np.ones(len(turns), int))
        return matching
    if link.is_one_to_one and (lineage := request.database.lineage(link.table)):
        # If there are too few parents to go round, no owner's only row is among those that go without.
        children = rng.permutation(children)
        places = ranks_within(request.database.follow(link.table, lineage[0])[children])
        children = np.sort(children[np.argsort(places, kind="stable")[: len(request.parent)]])
    traits, firm, near = request.wishes()
    scopes, chosen = [(children, request.scope)], np.full(len(request.child), NONE)
    if link.usual_scope:
        usual = request.within([*link.scopes, link.usual_scope])
        scopes.insert(0, (children[request.states[children] != OUTSIDE], usual))
    elif link.private_to is not None:
        scopes.insert(0, (children, _dealt(request, traits)))
    for rows, scope in scopes:
        matching = Matching(scope, traits, near, limits, rng, chosen)
        if request.starts is not None:
            is_returned = link.is_mutual | (request.states[rows] == RETURNED)
            matching.mutually(rows[is_returned & (request.starts[rows] >= 0)])
        if not link.is_mutual and len(left := matching.left(rows)):
            _place(request, matching, left, firm, has_spare)
    return matching


def _look_up(request: Request, matching: Matching) -> Matching:
    """Rows draw a lookup's keys as labels. One that stands for the rare keys gets a key that none drew."""
    children, hits = request.children, request.hits
    found, drawn = children[hits[children] >= 0], count_codes(hits.clip(-1), len(request.parent))
    matching.offer(found, hits[found])
    matching.by_search(children[hits[children] < 0], 1.0 * (drawn == 0))
    matching.by_search(children, drawn + _SELDOM)
    return matching


def _dealt(request: Request, traits: list[Sides]) -> Sides:
    """The scope, narrowed to the owner that each parent is dealt to."""
    link, children, degrees = request.link, request.children, request.degrees
    owners, wanted = request.database.follow(link.table, link.private_to or ()), np.ones(len(children), int)
    if link.traits and link.traits[-1].column == link.helper("degree"):
        largest = np.array([*link.traits[-1].cuts, degrees.max(initial=1) + 1], int) - 1  # of each bin
        wanted = largest[traits[-1].child[children].clip(1, len(largest)).astype(int) - 1]
    wishes = [Sides(each.child[children], each.parent) for each in (request.scope, *traits)]
    dealt = deal(owners[children] + 1, wanted, degrees, wishes, request.rng) - 1
    return blocks_of([request.scope, Sides(owners, dealt)])[-1]


def _place(request: Request, matching: Matching, children: np.ndarray, firm: int, has_spare: bool) -> None:
    """Within the degrees as far as that goes, and then beyond them."""
    link, degrees, used = request.link, request.degrees, matching.degrees()

    def stretched(capacities: np.ndarray) -> np.ndarray:
        """In the finest blocks of the firm traits that leave each degree about as common, if any do."""
        capacities, left, tried = capacities.clip(0), matching.left(children), []
        for blocks in matching.levels[firm::-1]:
            demand = count_codes(blocks.child[left])
            tried.append(stretch(capacities, blocks.parent, demand, link.most, request.give, request.rng))
            if link.twin == () or not link.degree_shares or is_close(tried[-1], capacities):
                return tried[-1]
        return tried[0]

    def room() -> np.ndarray:
        return (link.most or len(request.child)) - matching.degrees()

    capacities = degrees - used if has_spare and link.is_one_to_one else stretched(degrees - used)
    if link.repeats_in is not None:
        _place_bunches(request, matching, children, capacities + used)
        capacities = stretched(capacities + used - matching.degrees())
    matching.by_swapping(children, matching.in_blocks(children, np.minimum(capacities, room()).clip(0)))
    matching.in_blocks(children, np.minimum(degrees, room()).clip(0))
    matching.by_search(children, (degrees + _SELDOM) * (room() > 0))
    if not link.is_one_to_one:
        matching.by_search(children, degrees + _SELDOM)


def _place_bunches(request: Request, matching: Matching, children: np.ndarray, degrees: np.ndarray) -> None:
    """An owner's rows that share a parent. The largest bunches go first, and single rows fill the gaps."""
    link, chosen = request.link, matching.chosen
    owners = request.database.follow(link.table, link.repeats_in or ())[children] + 1
    by_wishes = np.lexsort([each.child[children] for each in (*matching.traits[::-1], matching.scope)])
    firsts = children[bunch(owners, request.times[children], by_wishes.argsort(), request.rng)]
    sizes = np.bincount(firsts)[firsts]
    classes = np.ceil(np.log(sizes) / np.log(_SIZE_CLASS))
    for each in np.unique(classes[sizes > 1])[::-1]:
        leads = (classes == each) & (firsts == children)
        fitting, rest = np.divmod((degrees - matching.degrees()).clip(0) / sizes[leads].mean(), 1)
        matching.in_blocks(children[leads], fitting.astype(int))
        matching.in_blocks(children[leads], rest.round().astype(int))
        follows = (classes == each) & (chosen[children] < 0) & (chosen[firsts] >= 0)
        matching.offer(children[follows], chosen[firsts[follows]])
