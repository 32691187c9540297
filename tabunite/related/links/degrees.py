"""Making the degrees that the parents drew agree with the children that there are."""

from collections.abc import Sequence

import numpy as np

from tabunite.counting import count_codes
from tabunite.related.links.matching import (
    NONE,
    Limits,
    Matching,
    Sides,
    blocks_of,
    pair_any,
    ranks_within,
)

_NOISE = 0.15  # a sum of degrees that is further out than this share is scaled, and not only touched up
_LEAST_SCALED = 50  # parents; the sum over fewer is far out by chance alone
_FILLING_ROUNDS = 10
_SLACK = 0.01  # by which the share of parents up to any degree may differ from the drawn one
_RARELY = 1e-3


def calibrate(
    degrees: np.ndarray, shares: Sequence[float], give: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The degrees 0, 1 and so on made as common as `shares` say, by changing as few as possible.

    `give` says how readily each parent's degree is changed.
    """
    wanted = np.diff(np.round(np.r_[0, np.cumsum(shares), 1] * len(degrees))).astype(np.int64)
    classes = degrees.clip(0, len(shares))  # the last one is the tail, which gives up its least
    order = np.lexsort((rng.exponential(1 / give), degrees))
    surplus = np.bincount(classes, minlength=len(wanted)) - wanted
    changed, degrees = order[ranks_within(classes[order]) < surplus[classes[order]]], degrees.copy()
    degrees[changed] = np.repeat(np.arange(len(wanted)), (-surplus).clip(0))
    return degrees


def stretch(
    degrees: np.ndarray,
    blocks: np.ndarray,
    demand: np.ndarray,
    most: int | None,
    give: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Degrees that add up to the demand in each block, as far as none exceeds `most`.

    A step down in one block is made good by the same step up in another, so that each degree stays as common.
    The large degrees take up the rest. That moves the fewest parents, and it gives back the long tail, whose
    real values are too rare to be stored.
    """
    size = max(len(demand), blocks.max(initial=0) + 1)
    demand = np.pad(demand, (0, size - len(demand)))
    ratio = demand / np.maximum(np.bincount(blocks, degrees, size), 1)
    is_scaled = (np.abs(ratio - 1) > _NOISE) & (np.bincount(blocks, degrees > 0, size) >= _LEAST_SCALED)
    scaled = degrees * np.where(is_scaled, ratio, 1)[blocks] + rng.random(len(degrees))
    drawn = scaled.astype(np.int64).clip(0, most)

    places, surplus = np.repeat(np.arange(len(drawn)), drawn), np.bincount(blocks, drawn, size) - demand
    places = places[surplus[blocks[places]] > 0]
    places = places[np.argsort(rng.exponential(1 / (give[places] * (ranks_within(places) + _RARELY))))]
    degrees = drawn - count_codes(places[ranks_within(blocks[places]) < surplus[blocks[places]]], len(drawn))

    for turn in range(_FILLING_ROUNDS):
        lacking = (demand - np.bincount(blocks, degrees, size)).astype(np.int64)
        if not lacking[blocks[degrees != most]].any():
            break
        owed, squares = _owed(degrees, drawn).clip(0), (degrees**2.0 + _RARELY) * give
        weights = owed[degrees] / np.bincount(degrees)[degrees] * give / give.mean()
        weights += squares / squares.sum() * max(lacking.sum() - owed.sum(), _RARELY)
        # At first a part at a time, so that what is owed is counted afresh.
        counts = rng.binomial(lacking, min(2 * (turn + 1) / _FILLING_ROUNDS, 1))
        degrees = (degrees + _drawn_in_blocks(weights * (degrees != most), blocks, counts, rng)).clip(0, most)
    return _evened(degrees, drawn, blocks, give, rng)


def is_close(degrees: np.ndarray, drawn: np.ndarray) -> bool:
    """By the Kolmogorov-Smirnov distance."""
    return bool(np.abs(_owed(degrees, drawn)).max() <= 1.5 * _SLACK * len(drawn))


def _owed(degrees: np.ndarray, drawn: np.ndarray) -> np.ndarray:
    """How many parents must step up from each degree, or down to it, for all to be as common as drawn."""
    size = max(degrees.max(initial=0), drawn.max(initial=0)) + 1
    return np.cumsum(np.bincount(degrees, minlength=size) - np.bincount(drawn, minlength=size))


def _drawn_in_blocks(
    weights: np.ndarray, blocks: np.ndarray, counts: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """How often each parent is drawn, in so many draws by weight from each block."""
    totals, order = np.bincount(blocks, weights, len(counts)), np.argsort(blocks, kind="stable")
    # The blocks lie end to end, each as long as 1.
    ends = np.cumsum((weights / np.where(totals > 0, totals, 1)[blocks])[order])
    starts = np.repeat(np.cumsum(totals > 0) - 1, counts * (totals > 0))
    points = starts + rng.uniform(1e-6, 1 - 1e-6, len(starts))
    return count_codes(order[np.searchsorted(ends, points)], len(weights))


def _evened(
    degrees: np.ndarray, drawn: np.ndarray, blocks: np.ndarray, give: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Small blocks spread the degrees out. Where that shows, a parent hands a child to one of its block."""
    owed, order = _owed(degrees, drawn), np.argsort(rng.exponential(1 / give))
    owed -= owed.clip(-(slack := int(_SLACK * len(degrees))), slack)
    rising, falling = order[owed[degrees[order]] > 0], order[np.r_[0, owed][degrees[order]] < 0]
    ours, theirs = pair_any(blocks[rising], blocks[falling])
    rising, falling = rising[ours], falling[theirs]
    order = np.argsort(rng.exponential(1 / np.minimum(give[rising], give[falling])))
    rising, falling = rising[order], falling[order]
    is_owed = ranks_within(degrees[rising]) < owed[degrees[rising]]
    is_owed &= ranks_within(degrees[falling]) < -owed[degrees[falling] - 1]
    return degrees + count_codes(rising[is_owed], len(degrees)) - count_codes(falling[is_owed], len(degrees))


def deal(
    owners: np.ndarray,
    wanted: np.ndarray,
    degrees: np.ndarray,
    traits: Sequence[Sides],
    rng: np.random.Generator,
) -> np.ndarray:
    """For parents whose children all have one owner, that owner, or `NONE` for a parent that is left over.

    An owner's children stand in a line, those that want the largest degree first. Parents of each degree,
    from the largest down, go to the stretches of so many children that want them most, and the small ones
    fill the gaps. The first trait is a scope, which is never given up.
    """
    levels, dealt = blocks_of(traits), np.full(len(degrees), NONE)
    order = np.lexsort((levels[-1].child, -wanted, owners))
    owners, wanted, scopes = owners[order], wanted[order], levels[0].child[order]
    firsts = np.flatnonzero(np.diff(owners, prepend=-1))
    at, stops = firsts.copy(), np.r_[firsts[1:], len(owners)][: len(firsts)]

    def seat(lines: np.ndarray, children: np.ndarray, parents: np.ndarray) -> np.ndarray:
        """Each of the children speaks for a stretch of its line. Gives the lines that got a parent."""
        wishes = [Sides(each.child[order[children]], each.parent) for each in traits]
        matching = Matching(wishes[0], wishes[1:], None, Limits(), rng)
        matching.in_blocks(np.arange(len(lines)), 1 * parents)
        is_seated = matching.chosen >= 0
        dealt[matching.chosen[is_seated]] = owners[children[is_seated]]
        return lines[is_seated]

    # If there are more parents than needed, the same share of each degree is used.
    share, owed = min(len(owners) / max(degrees.sum(), 1), 1), 0.0
    for degree in np.unique(degrees[degrees > 0])[::-1]:
        lines = np.repeat(np.arange(len(at)), (stops - at) // degree)
        starts = at[lines] + degree * ranks_within(lines)
        sums = np.r_[0, np.cumsum(wanted.clip(0, degree))]
        best = np.lexsort((rng.random(len(lines)), sums[starts] - sums[starts + degree]))
        is_offered = (degrees >= degree) & (dealt < 0) if share == 1 else degrees == degree
        offered = count_codes(levels[0].parent[is_offered], scopes.max(initial=0) + 1)
        owed += share * degree * np.count_nonzero(degrees == degree)
        best = best[ranks_within(scopes[starts[best]]) < offered[scopes[starts[best]]]][
            : round(owed / degree)
        ]
        seated = seat(lines[best], starts[best] + degree // 2, is_offered)
        at, owed = at + degree * count_codes(seated, len(at)), max(owed - degree * len(seated), 0)
    seat(np.flatnonzero(at == firsts), firsts[at == firsts], (dealt < 0) & (degrees > 0))
    return dealt


def bunch(owners: np.ndarray, times: np.ndarray, blocks: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Puts an owner's children into bunches that will share a parent, and gives each one's first child.

    A child that is to share its parent with `times` - 1 others is that share of a bunch.
    """
    order = np.lexsort((rng.random(len(owners)), blocks, np.ceil(np.log2(times)), owners))
    owner, share = owners[order], 1 / times[order]
    totals = np.bincount(owner, share)
    counts = np.maximum(np.round(totals), 1)
    middles = np.cumsum(share) - share / 2 - (np.cumsum(totals) - totals)[owner]
    bunches = np.empty(len(owners), np.int64)
    bunches[order] = (np.cumsum(counts) - counts)[owner] + np.floor(middles * counts[owner] / totals[owner])
    _, first, inverse = np.unique(bunches, return_index=True, return_inverse=True)
    return first[inverse]
