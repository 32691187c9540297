"""Numbers that no real id has, described without pointing at those that real ids do have.

The gaps between real ids would say where each one lies. So scattered ids leave to fresh ones a few remainders
that none of them has, which rules out a quarter of their neighbours at the most. Ids that come in runs would
show as a hole among those, so they leave a few wide, round stretches elsewhere.
"""

import hashlib
from dataclasses import dataclass

import numpy as np

from tabunite.privacy.policy import SAFE

_MOST_REMAINDERS = 4096
_MOST_STRETCHES = 5
_NARROWEST_STRETCH, _WIDE_STRETCH = 100, 10**7
_RUN = 16
_FEWEST_NEARBY = 3


@dataclass(frozen=True)
class Lattice:
    """The numbers in [start, stop) whose distance from the start leaves one of these remainders."""

    start: int
    stop: int
    modulus: int
    remainders: list[int]

    @property
    def size(self) -> int:
        rounds, rest = divmod(self.stop - self.start, self.modulus)
        return rounds * len(self.remainders) + sum(each < rest for each in self.remainders)

    def at(self, places: np.ndarray) -> np.ndarray:
        rounds, which = np.divmod(places, len(self.remainders))
        return self.start + rounds * self.modulus + np.array(self.remainders)[which]


def find_unused(real: np.ndarray, floor: int, capacity: int) -> tuple[Lattice | None, list[list[int]]]:
    """Room in [floor, capacity) beside `real`, which is sorted and distinct: a lattice, or else stretches."""
    if len(real) < 2 * SAFE.least_people:
        return _lattice(real, floor, capacity), []
    low, high = int(real[SAFE.least_people - 1]), int(real[-SAFE.least_people])
    if _come_in_runs(real):
        return None, _stretches(real, high, high - low, floor, capacity)
    # Fresh ids blend in with the real ones, as far as the first digit of their spread tells where those are.
    grid = 10 ** (len(str(max(high - low, 100 * len(real)))) - 1)
    start, stop = (low // grid - 1) * grid, (high // grid + 2) * grid
    if high - low > 3 * grid:
        start, stop = start + grid, stop - grid
    return _lattice(real, max(start, floor), min(stop, capacity)), []


def find_unused_nearby(real: np.ndarray, people: int) -> Lattice | None:
    """Room among a few small numbers, such as those of rooms, or just above them if they leave none."""
    start = 10 ** (len(str(real[len(real) // 2])) - 1)
    stop = 10 * start
    if min(people, len(real)) >= 2 * SAFE.least_people:
        low, high = int(real[SAFE.least_people - 1]), int(real[-SAFE.least_people])
        start, stop = max(low // 10 * 10, 1), high // 10 * 10 + 10
    lattices = (_lattice(real, start, start + (stop - start) * 2**times) for times in range(8))
    return next((each for each in lattices if each and each.size >= _FEWEST_NEARBY), None)


def _come_in_runs(real: np.ndarray) -> bool:
    gaps = np.diff(real)
    is_crowded = len(real) > _RUN and (real[_RUN:] - real[:-_RUN]).min() < 1.5 * _RUN
    is_full = np.median(gaps) <= 2
    return bool(is_crowded or is_full or (gaps[1:] == gaps[:-1]).mean() > 0.3)


def _lattice(real: np.ndarray, start: int, stop: int) -> Lattice | None:
    modulus = _next_prime(max(2 * min(len(real), _MOST_REMAINDERS * 4), len(real) // 2, 100))
    is_free = np.ones(modulus, bool)
    is_free[(real[(real >= start) & (real < stop)] - start) % modulus] = False
    # Only some of the free ones, since the rest of a full list would be the real ids' own.
    count = min(modulus // 4, int(is_free.sum()) // 2, _MOST_REMAINDERS)
    # The choice is seeded by all of the ids: with a known seed it would show which remainders were skipped.
    rng = np.random.default_rng(list(hashlib.sha256(real.tobytes()).digest()))
    chosen = rng.permutation(np.flatnonzero(is_free))
    lattice = Lattice(start, stop, modulus, sorted(chosen[:count].tolist()))
    return lattice if start < stop and lattice.size else None


def _stretches(real: np.ndarray, high: int, span: int, floor: int, capacity: int) -> list[list[int]]:
    """The first empty ones above the real ids, and then from the bottom."""
    width = min(max(10 ** len(str(span)), _WIDE_STRETCH), 10 ** len(str(capacity - 1)) // 10)
    if capacity < 5 * width:
        width //= 10
    while width >= _NARROWEST_STRETCH:
        if free := _empty_stretches(real, high, width, floor, capacity):
            return free
        width //= 10
    return []


def _empty_stretches(real: np.ndarray, high: int, width: int, floor: int, capacity: int) -> list[list[int]]:
    cells = -(-capacity // width)
    taken = set(np.unique(real // width).tolist())
    following = ((high // width + step) % cells for step in range(1, min(cells, 100)))
    free = [cell for cell in following if cell not in taken and cell * width >= floor]
    return [
        [cell * width, min((cell + 1) * width, capacity)] for cell in free[: min(_MOST_STRETCHES, cells // 2)]
    ]


def _next_prime(number: int) -> int:
    """A modulus that shares no factor with a step that ids may keep to."""
    while (number % np.arange(2, int(number**0.5) + 1) == 0).any():
        number += 1
    return number
