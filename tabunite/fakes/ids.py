"""Fresh, unique ids in the format of the real ones.

An id is read as a number whose digits are its varying characters. Fresh ones come from stretches of numbers
that no real id uses, and only those stretches' rounded ends are kept, so a saved model holds no real id.
"""

import math
import string
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

_CORE_CAPACITY = 2**62
_MOST_GAPS = 256
_LEAST_IDS = 5  # that share a trait of the format; with fewer, a real id would pass for the format
_ALPHABETS = (string.digits, "abcdef", string.ascii_lowercase, "ABCDEF", string.ascii_uppercase)


@dataclass(frozen=True)
class IdFormat:
    prefixes: dict[str, float]  # with their shares
    alphabets: list[str]  # one for each position after the prefix
    tiers: list[list[list[int]]]  # unused stretches [start, stop); a tier is used up before the next
    counts_up: bool

    @classmethod
    def fit(cls, ids: pd.Series) -> Self:
        """`ids` are the column's distinct values as text, in the table's order."""
        heads, rests = pc.extract_regex(
            pa.array(ids, pa.string()), r"(?s)^(?P<head>\D*)(?P<rest>.*)$"
        ).flatten()
        shares = heads.filter(pc.not_equal(rests, "")).to_pandas().value_counts()
        shares = shares[shares >= _LEAST_IDS].head(20).sort_index()
        is_hexadecimal = len(shares) > 3 and all(set(head.lower()) <= set("abcdef") for head in shares.index)
        if shares.sum() < 0.8 * len(ids) or is_hexadecimal:
            shares, rests = pd.Series({"": 1}), pa.array(ids, pa.string())
        shapes = pc.replace_substring_regex(rests, r"[\pL\pN]", "x")
        usual = shapes.to_pandas().value_counts().index[0]
        if pc.all(pc.match_substring_regex(rests, r"^\d+$")).as_py():
            lengths = np.sort(pc.utf8_length(rests).to_numpy())
            usual = "x" * int(lengths[-min(_LEAST_IDS, len(lengths))])
        alike = (
            rests.filter(pc.equal(shapes, usual))
            .to_numpy(zero_copy_only=False)
            .astype(f"U{max(len(usual), 1)}")
        )
        points = alike.view(np.uint32).reshape(len(alike), -1)
        alphabets = _find_alphabets(points, len(pd.unique(alike)) >= _LEAST_IDS)
        numbers, capacity = (
            _to_numbers(points, alphabets),
            math.prod(len(alphabets[at]) for at in _core(alphabets)),
        )
        first = _core(alphabets)[0]
        floor = (
            0
            if alphabets[first][0] != "0" or (points[:, first] == ord("0")).any()
            else capacity // len(alphabets[first])
        )
        counts_up = len(numbers) > 2 and bool(np.mean(np.diff(numbers) == 1) > 0.5)
        tiers = _unused_stretches(np.unique(numbers), floor, capacity)
        return cls(
            {str(head): float(n / shares.sum()) for head, n in shares.items()}, alphabets, tiers, counts_up
        )

    def make(self, start: int, count: int, key: int, rng: np.random.Generator) -> np.ndarray:
        """The ids numbered `start` onwards. With one `key`, different numbers give different ids."""
        index = np.arange(start, start + count)
        numbers, left = np.zeros(count, np.int64), np.ones(count, bool)
        for tier in self.tiers:
            starts, stops = np.array(tier).T
            ends = np.cumsum(stops - starts)
            here = left & (index < ends[-1])
            place = index[here] if self.counts_up else _permute(index[here], int(ends[-1]), key)
            stretch = np.searchsorted(ends, place, side="right")
            numbers[here] = stops[stretch] - (ends[stretch] - place)
            index, left = index - ends[-1], left & ~here
        core = _core(self.alphabets)
        capacity = math.prod(len(self.alphabets[at]) for at in core)
        numbers[left] = index[left] % capacity
        points = np.empty((count, len(self.alphabets)), np.uint32)
        for at in reversed(range(len(self.alphabets))):
            alphabet = np.array([ord(each) for each in self.alphabets[at]])
            numbers, digit = (
                np.divmod(numbers, len(alphabet))
                if at in core
                else (numbers, rng.integers(len(alphabet), size=count))
            )
            points[:, at] = alphabet[digit]
        ids = points.view(f"U{len(self.alphabets)}")[:, 0].astype(object)
        # Once the format has no room left, ids grow longer than any real one of it.
        ids[left] = (index[left] // capacity + 10).astype(str).astype(object) + ids[left]
        return rng.choice(np.array(list(self.prefixes), object), count, p=list(self.prefixes.values())) + ids


def _find_alphabets(points: np.ndarray, has_enough: bool) -> list[str]:
    seen = ["".join(map(chr, np.unique(position))) for position in points.T]
    # Digits that happen to be fixed before a counter, such as its leading zeros, are room to count into.
    last_digit = max((at for at, each in enumerate(seen) if each.isdigit() and len(each) > 1), default=-1)
    counter_start = last_digit
    while counter_start > 0 and seen[counter_start - 1].isdigit():
        counter_start -= 1
    alphabets = []
    for at, characters in enumerate(seen):
        is_fixed = len(characters) == 1 and (
            not characters.isalnum() or (has_enough and not counter_start <= at <= last_digit)
        )
        if is_fixed:
            alphabets.append(characters.replace("\0", "0"))
            continue
        lower, upper = ({each for each in characters if test(each)} for test in (str.islower, str.isupper))
        used = (
            any(map(str.isdigit, characters)),
            lower and lower <= set("abcdef"),
            lower - set("abcdef"),
            upper and upper <= set("ABCDEF"),
            upper - set("ABCDEF"),
        )
        alphabet = "".join(each for each, is_used in zip(_ALPHABETS, used, strict=True) if is_used)
        is_small_set = has_enough and not used[0] and 1 < len(characters) <= min(6, len(points) // 20)
        alphabets.append(characters if is_small_set else alphabet or string.ascii_uppercase)
    if all(len(each) == 1 for each in alphabets):
        return [*alphabets, string.digits]
    if "".join(seen).isdigit():
        # The leading digits of a very long number stay low enough for the real ids' integer type.
        for at in range(len(alphabets) - 18):
            alphabets[at] = seen[at][:-1] or seen[at]
    return alphabets


def _core(alphabets: list[str]) -> list[int]:
    """The last varying positions, as many as a 64-bit number can count. The others are drawn at random."""
    core: list[int] = []
    for at in reversed([at for at, each in enumerate(alphabets) if len(each) > 1]):
        if math.prod(len(alphabets[each]) for each in [at, *core]) > _CORE_CAPACITY:
            break
        core.insert(0, at)
    return core


def _to_numbers(points: np.ndarray, alphabets: list[str]) -> np.ndarray:
    numbers = np.zeros(len(points), np.int64)
    for at in _core(alphabets):
        known = pd.Index([ord(each) for each in alphabets[at]])
        digits = known.get_indexer(pd.Index(points[:, min(at, points.shape[1] - 1)].astype(np.int64)))
        numbers = numbers * len(known) + np.maximum(digits, 0)
    return numbers


def _unused_stretches(real: np.ndarray, floor: int, capacity: int) -> list[list[list[int]]]:
    """Gaps among the real numbers first, then just above them, so that fresh ids blend in."""
    lowest, highest = int(real[0]), int(real[-1])
    span = max(highest - lowest, 10)
    if span > 10**10 * len(real):  # too sparse for a fresh id ever to meet a real one
        return [[[floor, capacity]]] if span > capacity // 2 else [_inside(lowest, highest, span)]
    widest = np.sort(np.argsort(np.diff(real), kind="stable")[-_MOST_GAPS:])
    gaps = [each for at in widest for each in _inside(int(real[at]), int(real[at + 1]), span)]
    is_roomy = sum(stop - start for start, stop in gaps) >= 2 * len(real)
    above, below = _inside(highest, capacity + 1, span, 1), _inside(floor - 1, lowest, span, 0)
    near = [[start, min(stop, start + 2 * 10 ** len(str(span)))] for start, stop in above]
    far = [[near[0][1], stop] for _, stop in above if stop > near[0][1]]
    return [tier for tier in ([gaps, near, far, below] if is_roomy else [near, far, below, gaps]) if tier]


def _inside(before: int, after: int, span: int, open_end: int | None = None) -> list[list[int]]:
    """A stretch with round ends that lies strictly between two numbers, if there is room for one."""
    grid = 10 ** max(1, len(str(min(after - before, span))) - 2)
    start = before + 1 if open_end == 0 else (before // grid + 1) * grid + 1
    stop = after - 1 if open_end == 1 else (after - 1) // grid * grid
    return [[start, stop]] if start < stop else []


def _permute(index: np.ndarray, size: int, key: int) -> np.ndarray:
    """A keyed shuffle of `range(size)` without a table: a bijection on bits, repeated until in range."""
    bits = max((size - 1).bit_length(), 2)
    mask, shift = np.uint64(2**bits - 1), np.uint64(bits // 2)
    shuffled, todo = index.astype(np.uint64), np.ones(len(index), bool)
    constants = np.random.default_rng(key).integers(2**63, size=(3, 2), dtype=np.uint64)
    while todo.any():
        mixed = shuffled[todo]
        for factor, addend in constants:
            mixed = (mixed * (factor | np.uint64(1)) + addend) & mask
            mixed ^= mixed >> shift
        shuffled[todo] = mixed
        todo = shuffled >= size
    return shuffled.astype(np.int64)
