"""Making the degrees that the parents drew agree with the children that there are."""

from collections.abc import Sequence

import numpy as np

from tabunite.counting import count_codes
from tabunite.related.links.matching import NONE, Sides, blocks_of, pair_nearest, ranks_within

_NOISE = 0.15  # a sum of degrees that is further out than this share is scaled, and not only touched up
_LEAST_SCALED = 50  # parents; the sum over fewer is far out by chance alone
_FILLING_ROUNDS = 8
_STRETCH = 24  # of about this many parents' children are dealt to one after the other
_RARELY = 1e-3


def stretch(
    degrees: np.ndarray, blocks: np.ndarray, demand: np.ndarray, most: int | None, rng: np.random.Generator
) -> np.ndarray:
    """Degrees that add up to the demand in each block, as far as none exceeds `most`.

    The large ones take up the difference. That moves the fewest parents, and it gives back the long tail,
    whose real values are too rare to be stored.
    """
    size = max(len(demand), blocks.max(initial=0) + 1)
    demand = np.pad(demand, (0, size - len(demand)))
    ratio = demand / np.maximum(np.bincount(blocks, degrees, size), 1)
    is_scaled = (np.abs(ratio - 1) > _NOISE) & (np.bincount(blocks, degrees > 0, size) >= _LEAST_SCALED)
    scaled = degrees * np.where(is_scaled, ratio, 1)[blocks] + rng.random(len(degrees))
    degrees = scaled.astype(np.int64).clip(0, most)

    places = np.repeat(np.arange(len(degrees)), degrees)
    surplus = np.bincount(blocks, degrees, size) - demand
    places = places[surplus[blocks[places]] > 0]
    places = places[np.argsort(rng.exponential(1 / (ranks_within(places) + _RARELY)))]
    degrees -= count_codes(places[ranks_within(blocks[places]) < surplus[blocks[places]]], len(degrees))

    by_block = np.argsort(blocks, kind="stable")
    for _ in range(_FILLING_ROUNDS):
        weights = np.where(degrees == most, 0, degrees**2.0 + _RARELY)
        totals = np.bincount(blocks, weights, size)
        lacking = np.where(totals > 0, demand - np.bincount(blocks, degrees, size), 0).astype(np.int64)
        if not lacking.any():
            break
        asking = np.repeat(np.arange(size), lacking)
        # Block after block, each as long as 1.
        ends = np.cumsum((weights / np.where(totals > 0, totals, 1)[blocks])[by_block])
        points = (np.cumsum(totals > 0) - 1)[asking] + rng.uniform(1e-6, 1 - 1e-6, len(asking))
        drawn = by_block[np.searchsorted(ends, points)]
        degrees = (degrees + count_codes(drawn, len(degrees))).clip(0, most)
    return degrees


def deal(
    owners: np.ndarray,
    wanted: np.ndarray,
    degrees: np.ndarray,
    traits: Sequence[Sides],
    rng: np.random.Generator,
) -> np.ndarray:
    """For parents whose children all have one owner, that owner, or `NONE` for a parent that is left over.

    Each owner goes through its children, from those that want the largest degree down, and takes parents
    that they want until their degrees cover them. The first trait is a scope, and is never given up.
    """
    levels, dealt = blocks_of(traits), np.full(len(degrees), NONE)
    order = np.lexsort((levels[-1].child, -wanted, owners))
    owners, wanted = owners[order], wanted[order]
    # An owner with very many children is cut into stretches, so that the rounds stay few.
    cuts = ranks_within(owners) % (
        _STRETCH * max(round(len(owners) / max(int(np.count_nonzero(degrees)), 1)), 1)
    )
    at = np.flatnonzero(cuts == 0)
    stops, pool = np.r_[at[1:], len(owners)], rng.permutation(np.flatnonzero(degrees > 0))
    while len(at) and len(pool):
        size, taken = np.minimum(wanted[at], stops - at), np.full(len(at), NONE)
        speaking = order[at + (size - 1) // 2]
        for level, sign in [*((level, 1) for level in reversed(levels)), (levels[0], -1)]:
            asking = np.flatnonzero(taken < 0)
            blocks = Sides(level.child[speaking[asking]], level.parent[pool])
            ours, theirs = pair_nearest(blocks, Sides(sign * size[asking], sign * degrees[pool]))
            taken[asking[ours]], pool = pool[theirs], np.delete(pool, theirs)
        dealt[taken[taken >= 0]] = owners[at[taken >= 0]]
        at = np.where(taken >= 0, at + degrees[taken], stops)
        at, stops = at[at < stops], stops[at < stops]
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
