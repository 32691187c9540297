"""Rows that agree in more than chance explains: in a few columns that are fixed together, or in all."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from tabunite.counting import count_codes

_PAIRS = 3000
_MOST_PARTNERS = 30  # so that one very common value does not supply all the pairs
_MOST_ANCHORS = 40
_MOST_STEPS = 6
_MOST_COLUMNS = 8
_CLEAR_LIFT = 16
_FIXED, _ALWAYS = 0.9, 0.97  # shares of pairs that agree


@dataclass(frozen=True)
class Fixed:
    columns: list[int]
    lift: float  # how many times more pairs of rows agree in them than chance explains
    confirmed: float  # the part of that from columns which agree once the others do

    @property
    def is_clear(self) -> bool:
        return self.lift >= _CLEAR_LIFT


class CodedTable:
    """A table as a row of codes for each column. Empty cells are -1, and ordered columns hold ranks."""

    def __init__(self, codes: np.ndarray, is_ordered: np.ndarray) -> None:
        self.codes, self.is_ordered = codes, is_ordered
        counts = [count_codes(column) for column in codes]
        self.distinct = np.array([np.count_nonzero(each) for each in counts])
        self.filled = np.array([each.sum() for each in counts])
        self._is_full = self.filled > 0.6 * codes.shape[1]
        # The chance that another row holds the same value, for all columns' values end to end.
        self._chances = np.concatenate([np.r_[0, each - 1] / max(each.sum() - 1, 1) for each in counts])
        self._starts = np.cumsum([1, *(len(each) + 1 for each in counts[:-1])])[:, None]

    def fixed_together(self, favoured: np.ndarray) -> list[Fixed]:
        """Sets of columns, each grown from one that has many values and repeats them."""
        repeats = self.filled - self.distinct
        usable = np.flatnonzero(self._is_full & (self.distinct >= 3) & (repeats >= 4))
        order = np.lexsort((-np.minimum(repeats, self.distinct)[usable], ~favoured[usable]))
        found = (self._grow(int(anchor)) for anchor in usable[order][:_MOST_ANCHORS])
        return [each for each in found if len(each.columns) > 1]

    def _grow(self, anchor: int) -> Fixed:
        """Narrow the pairs of rows that share a value, column by column, until few can be strangers."""
        rng = np.random.default_rng(anchor)
        rows = np.flatnonzero(self.codes[anchor] >= 0)
        groups = self.codes[anchor, rows].astype(np.int64)
        is_open = self._is_full & ~self._follow_smoothly(anchor, rows)
        is_open[anchor] = False
        chosen, lift = [anchor], 1.0
        while True:
            rows, groups, left, right = _pairs(rows, groups, rng)
            agree, chance, evidence = self._agreement(left, right, len(rows) - len(pd.unique(groups)))
            lifts = np.where(is_open & (evidence > 8), agree / chance, 1.0)
            fixed = np.flatnonzero((agree >= _FIXED) & (lifts > 1.2))
            fixed = fixed[np.argsort(-lifts[fixed])][:_MOST_COLUMNS]
            kept = [int(at) for at in fixed if agree[at] >= _ALWAYS or at == fixed[0]]
            confirmed = float(lifts[fixed][lifts[fixed] > 1.7].prod())
            found = Fixed([*chosen, *kept], lift * float(lifts[fixed].prod()), confirmed)
            gains = np.where((lifts >= 1.5) & (evidence > 15) & (agree < _FIXED), evidence, 0)
            if found.is_clear or not gains.any() or len(chosen) == _MOST_STEPS:
                return found
            best = int(gains.argmax())
            chosen, lift, is_open[best] = [*chosen, best], lift * float(lifts[best]), False
            is_filled = self.codes[best, rows] >= 0
            rows = rows[is_filled]
            groups = groups[is_filled] * self.codes.shape[1] + self.codes[best, rows]

    def _agreement(self, left: np.ndarray, right: np.ndarray, independent: int) -> tuple[np.ndarray, ...]:
        """For each column: the share of pairs that agree, the share due to chance, and evidence in nats."""
        ours, theirs = self.codes[:, left], self.codes[:, right]
        both = (ours >= 0) & (theirs >= 0)
        pairs = np.maximum(both.sum(axis=1), 1)
        agree = (both & (ours == theirs)).sum(axis=1) / pairs
        chance = (self._chances[self._starts + ours] * both).sum(axis=1) / pairs
        # Related measurements miss by one step about as often as they agree. One person's do not.
        near = (both & (np.abs(ours - theirs) == 1)).sum(axis=1) / pairs / 2
        chance = np.maximum(chance, near * (self.is_ordered & (self.distinct > 2)))
        chance = chance.clip(1 / self.codes.shape[1], 1 - 1e-9)
        share = agree.clip(1e-9, 1 - 1e-9)
        divergence = share * np.log(share / chance) + (1 - share) * np.log((1 - share) / (1 - chance))
        return agree, chance, divergence * (agree > chance) * pairs * min(independent / max(len(left), 1), 1)

    def _follow_smoothly(self, anchor: int, rows: np.ndarray) -> np.ndarray:
        """Columns that barely change from one value of the anchor to the next, as a date's month does."""
        holders = np.full(self.codes[anchor].max() + 1, -1)
        holders[self.codes[anchor, rows]] = rows
        holders = holders[holders >= 0]
        at = np.arange(len(holders) - 1)[:: max(1, len(holders) // 500)]
        far = np.random.default_rng(0).permutation(holders)[at]
        steps = [
            np.abs(self.codes[:, holders[at]] - self.codes[:, other]) for other in (holders[at + 1], far)
        ]
        next_step, far_step = (
            np.where(self.is_ordered[:, None], each, each > 0).mean(axis=1) for each in steps
        )
        return (next_step < 0.4 * far_step) & self.is_ordered[anchor]


def are_duplicated(codes: np.ndarray) -> bool:
    """Whether whole rows recur, and not merely because the table is too coarse to tell them apart."""
    salts = np.random.default_rng(0).integers(2**63, size=len(codes), dtype=np.uint64)

    def hashed(at: int) -> np.ndarray:
        return pd.util.hash_array(codes[at].astype(np.uint64) + salts[at])

    whole = sum(map(hashed, range(len(codes))), np.zeros(codes.shape[1], np.uint64))
    groups = pd.factorize(whole)[0]
    sizes = np.bincount(groups)
    if sizes.max() < 3 and len(sizes) > 0.99 * len(groups):
        return False
    distinct = codes.max(axis=1) + 1
    is_grid = len(sizes) == distinct.astype(float).clip(1)[:_MOST_COLUMNS].prod()
    if np.gcd.reduce(sizes) > 1 and len(sizes) >= 50 and not is_grid:
        return True
    # Rows that agree in all other columns agree in the last one too, whichever that is.
    partners = sizes[groups] - 1
    weights = 1 / sizes[groups]
    for at in np.argsort(-distinct)[:_MOST_ANCHORS]:
        others = pd.factorize(whole - hashed(at))[0]
        candidates = np.bincount(others)[others] - 1
        recurs = partners > 0
        agree = np.average(partners[recurs] / candidates[recurs], weights=weights[recurs])
        alike = np.bincount(codes[at] + 1)[codes[at, recurs] + 1] / len(groups)
        chance = np.average(alike, weights=weights[recurs])
        if agree < chance + 0.75 * (1 - chance) - 1e-9:
            return False
    return True


def _pairs(rows: np.ndarray, groups: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The rows that share their group, those groups, and both halves of some pairs within them."""
    groups = pd.factorize(groups)[0]
    is_shared = np.bincount(groups)[groups] > 1
    rows, groups = rows[is_shared], groups[is_shared]
    if not len(rows):
        return rows, groups, rows, rows
    sizes = np.bincount(groups)
    order = np.argsort(groups.astype(np.min_scalar_type(len(sizes))), kind="stable")
    weights = sizes * np.minimum(sizes - 1, _MOST_PARTNERS)
    drawn = rng.choice(len(sizes), min(_PAIRS, 4 * len(rows)), p=weights / weights.sum())
    starts, size = (np.cumsum(sizes) - sizes)[drawn], sizes[drawn]
    first = rng.integers(size)
    second = (first + rng.integers(1, size)) % size
    return rows, groups, rows[order[starts + first]], rows[order[starts + second]]
