"""Fresh, unique ids in the format of the real ones.

An id is read as a number whose digits are its varying characters, and fresh ones are numbers that no real id
has. The format keeps only traits that enough people share.
"""

import itertools
import math
import string
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from tabunite.columns.check_digits import IBAN, SCHEMES, find_scheme, iban_checks
from tabunite.fakes.unused import Lattice, find_unused, find_unused_nearby
from tabunite.privacy.policy import SAFE
from tabunite.text.matching import matches

_CORE_CAPACITY = 2**62
_FEW_DIGITS = 4
_PLAIN_LENGTH = 8  # of ids that have no format in common
_ALPHABETS = (string.digits, "abcdef", string.ascii_lowercase, "ABCDEF", string.ascii_uppercase)


@dataclass(frozen=True)
class IdFormat:
    prefixes: dict[str, float]  # with their shares
    alphabets: list[str]  # one for each position after the prefix
    tiers: list[list[list[int]]]  # unused stretches [start, stop); a tier is used up before the next
    counts_up: bool
    lattice: Lattice | None = None  # used up before the tiers
    scheme: str = ""  # of check digits
    overflow: int = 10  # the first number to go before an id once the format is used up
    is_thrifty: bool = False  # format 1 spends ids on empty cells too, and counts up once they run out
    recurs: bool = False  # the ids are the lattice's own numbers, drawn again and again

    @classmethod
    def fit_recurring(cls, ids: pd.Series, holders: np.ndarray | None = None) -> Self:
        """For small numbers that repeat. There are too few to go round, so the fresh ones repeat too."""
        people = len(ids if holders is None else set(holders))
        lattice = find_unused_nearby(np.sort(ids.to_numpy(np.int64)), people)
        return cls({"": 1.0}, [], [], False, lattice, recurs=True) if lattice else cls.fit(ids, holders)

    @classmethod
    def fit(cls, ids: pd.Series, holders: np.ndarray | None = None) -> Self:
        """`ids` are the column's distinct values as text, in the table's order; `holders` say whose."""
        holders = np.arange(len(ids)) if holders is None else holders
        heads, rests = _split_prefixes(ids, holders)
        lengths = pc.utf8_length(rests).to_numpy()
        is_alike = _have_usual_shape(rests, lengths, holders)
        if not is_alike.any():
            rests, is_alike = pa.array([each.zfill(_PLAIN_LENGTH) for each in rests.to_pylist()]), ~is_alike
            width = _PLAIN_LENGTH
        else:
            width = int(lengths[is_alike][0])
        alike = rests.filter(is_alike).to_numpy(zero_copy_only=False).astype(f"U{max(width, 1)}")
        points = alike.view(np.uint32).reshape(len(alike), -1)
        alphabets = _find_alphabets(points, holders[is_alike])
        scheme = _fitting_scheme(ids, alphabets, heads[is_alike])
        alphabets = _leave_room_for_checks(alphabets, scheme)
        numbers, core = _to_numbers(points, alphabets), _core(alphabets)
        capacity, first = math.prod(len(alphabets[at]) for at in core), alphabets[core[0]]
        has_zeros = _is_shared(holders[is_alike], points[:, min(core[0], points.shape[1] - 1)] == ord("0"))
        is_inside = any(each not in ("0", "") and each.isdigit() for each in alphabets[: core[0]])
        floor = capacity // len(first) if first[0] == "0" and not has_zeros and not is_inside else 0
        lattice, stretches = find_unused(np.unique(numbers), floor, capacity)
        counts_up = len(numbers) > 2 and bool(np.mean(np.diff(numbers) == 1) > 0.5)
        # An IBAN's country settles its length.
        shares = (heads[is_alike] if scheme == IBAN else heads).value_counts(normalize=True).sort_index()
        overflow = _overflow(rests, lengths - len(alphabets))
        prefixes = {str(head): float(share) for head, share in shares.items()} or {"": 1.0}
        tiers = [stretches] if stretches else []
        return cls(prefixes, alphabets, tiers, counts_up, lattice, scheme, overflow, is_thrifty=True)

    def make(self, start: int, count: int, key: int, rng: np.random.Generator) -> np.ndarray:
        """The ids numbered `start` onwards. With one `key`, different numbers give different ids."""
        if self.recurs and self.lattice:
            return self.lattice.at(rng.integers(self.lattice.size, size=count)).astype(str).astype(object)
        index = np.arange(start, start + count)
        numbers, left = np.zeros(count, np.int64), np.ones(count, bool)
        if self.lattice:
            left = index >= self.lattice.size
            numbers[~left] = self.lattice.at(_permute(index[~left], self.lattice.size, key))
            index = index - self.lattice.size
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
        if self.is_thrifty and not self.counts_up:
            numbers[left] = _permute(numbers[left], capacity, key)
        points = np.empty((count, len(self.alphabets)), np.uint32)
        for at in reversed(range(len(self.alphabets))):
            alphabet = np.array([ord(each) for each in self.alphabets[at]])
            numbers, digit = (
                np.divmod(numbers, len(alphabet))
                if at in core
                else (numbers, rng.integers(len(alphabet), size=count))
            )
            points[:, at] = alphabet[digit]
        prefixes = rng.choice(np.array(list(self.prefixes), object), count, p=list(self.prefixes.values()))
        self._write_checks(points, prefixes, rng)
        ids = points.view(f"U{len(self.alphabets)}")[:, 0].astype(object)
        # Once the format has no room left, ids grow longer than any real one of it.
        ids[left] = (index[left] // capacity + self.overflow).astype(str).astype(object) + ids[left]
        return prefixes + ids

    def _write_checks(self, points: np.ndarray, prefixes: np.ndarray, rng: np.random.Generator) -> None:
        if self.scheme == IBAN:
            countries = prefixes.astype("U2").view(np.uint32).reshape(-1, 2)
            checks = iban_checks(np.column_stack([countries, points]))
            points[:, :2] = np.column_stack(np.divmod(checks, 10)) + ord("0")
        elif self.scheme:
            scheme, places = SCHEMES[self.scheme], _digit_places(self.alphabets)
            digits = points[:, places].astype(np.int64) - ord("0")
            digits[:, -scheme.reserved :] = rng.integers(10, size=(len(digits), scheme.reserved))
            points[:, places] = scheme.complete(digits) + ord("0")


def _overflow(rests: pa.Array, excess: np.ndarray) -> int:
    """A number from which on none, put before an id, makes a real one. Real ones often just pass a 1."""
    longer = set(excess[(excess > 1) | ~matches(rests, "^1")].tolist())
    digits = next(each for each in itertools.count(1) if not longer & set(range(each, max(each + 3, 5))))
    return max(10 ** (digits - 1), 2)


def _is_shared(holders: np.ndarray, marked: np.ndarray) -> bool:
    return len(pd.unique(holders[marked])) >= SAFE.least_people


def _shared_values(values: np.ndarray, holders: np.ndarray) -> pd.Series:
    """How many people hold each value that enough do, from the most common down."""
    people = pd.DataFrame({"value": values, "holder": holders}).drop_duplicates()["value"].value_counts()
    return people[people >= SAFE.least_people]


def _split_prefixes(ids: pd.Series, holders: np.ndarray) -> tuple[pd.Series, pa.Array]:
    """Each id's prefix, where that is a common one, and what follows it."""
    text = pa.array(ids, pa.string())
    first, rests = pc.extract_regex(text, r"(?s)^(?P<head>\D*)(?P<rest>.*)$").flatten()
    heads = first.to_pandas().where(pc.not_equal(rests, "").to_pandas())
    common = _shared_values(heads.to_numpy(), holders).index[:20]
    is_hexadecimal = len(common) > 3 and all(set(head.lower()) <= set("abcdef") for head in common)
    if heads.isin(common).mean() < 0.8 or is_hexadecimal:
        return pd.Series("", heads.index), text
    return heads.where(heads.isin(common)), rests


def _have_usual_shape(rests: pa.Array, lengths: np.ndarray, holders: np.ndarray) -> np.ndarray:
    """The ids of the most common shape, or of the greatest common length if all are numbers."""
    shapes = pc.replace_substring_regex(rests, r"[\pL\pN]", "x").to_numpy(zero_copy_only=False)
    common = _shared_values(shapes, holders).index
    if common.empty:
        return np.zeros(len(lengths), bool)
    are_numbers = pc.all(pc.match_substring_regex(rests, r"^\d+$")).as_py()
    return np.asarray(shapes == (max(common, key=len) if are_numbers else common[0]))


def _find_alphabets(points: np.ndarray, holders: np.ndarray) -> list[str]:
    seen = [_characters(position, holders) for position in points.T]
    # A last digit of a few values that stands apart from a counter, as in `N61A2`, is no counter itself.
    has_counter = any(each.isdigit() and len(each) > _FEW_DIGITS for each in seen[:-2])
    if (
        has_counter
        and not any(map(str.isdigit, seen[-2]))
        and len(seen[-1]) <= _FEW_DIGITS
        and seen[-1].isdigit()
    ):
        return [*_find_alphabets(points[:, :-1], holders), seen[-1]]
    # Digits that happen to be fixed before a counter, such as its leading zeros, are room to count into.
    last_digit = max((at for at, each in enumerate(seen) if each.isdigit() and len(each) > 1), default=-1)
    counter_start = last_digit
    while counter_start > 0 and seen[counter_start - 1].isdigit():
        counter_start -= 1
    alphabets = [
        string.digits if counter_start <= at <= last_digit else characters
        for at, characters in enumerate(seen)
    ]
    alphabets = [_widen(each, len(points)) for each in alphabets]
    if all(len(each) == 1 for each in alphabets):
        return [*alphabets, string.digits]
    if "".join(seen).isdigit():
        # The leading digits of a very long number stay low enough for the real ids' integer type.
        for at in range(len(alphabets) - 18):
            alphabets[at] = seen[at][:-1] or seen[at]
    return alphabets


def _characters(position: np.ndarray, holders: np.ndarray) -> str:
    """The characters that people share at a position, or whole alphabets if too many hold other ones."""
    common = _shared_values(position, holders).index.to_numpy()
    if np.isin(position, common).mean() > 0.97:
        return "".join(map(chr, np.sort(common))).replace("\0", "0")
    plain = (string.digits, string.ascii_lowercase, string.ascii_uppercase)
    characters = ""
    for alphabet in plain:
        if _is_shared(holders, np.isin(position, [ord(each) for each in alphabet])):
            is_late = _is_shared(holders, np.isin(position, [ord(each) for each in alphabet[6:]]))
            characters += alphabet if is_late or alphabet.isdigit() else alphabet[:6]
    return characters or string.digits


def _widen(characters: str, ids: int) -> str:
    """A fixed character and a small set of letters stay. Anything else becomes whole alphabets."""
    has_digits = any(map(str.isdigit, characters))
    if len(characters) == 1 or (not has_digits and len(characters) <= min(6, ids // 20)):
        return characters
    lower, upper = ({each for each in characters if test(each)} for test in (str.islower, str.isupper))
    used = (
        has_digits,
        lower and lower <= set("abcdef"),
        lower - set("abcdef"),
        upper and upper <= set("ABCDEF"),
        upper - set("ABCDEF"),
    )
    alphabet = "".join(each for each, is_used in zip(_ALPHABETS, used, strict=True) if is_used)
    return alphabet or string.ascii_uppercase


def _digit_places(alphabets: list[str]) -> list[int]:
    return [at for at, each in enumerate(alphabets) if each[0].isdigit()]


def _fitting_scheme(ids: pd.Series, alphabets: list[str], heads: pd.Series) -> str:
    """The real ids' scheme of check digits, if ids of this format can keep to it."""
    scheme = find_scheme(ids)
    if scheme == IBAN:
        return scheme if heads.notna().any() and heads.dropna().str.fullmatch("[A-Z]{2}").all() else ""
    places = _digit_places(alphabets)
    is_numeric = all(alphabets[at].isdigit() for at in places[:-1])  # the last may be an X
    return scheme if scheme and is_numeric and len(places) in SCHEMES[scheme].lengths else ""


def _leave_room_for_checks(alphabets: list[str], name: str) -> list[str]:
    """Check digits tell no two ids apart, so they do not count."""
    if not name:
        return alphabets
    places = _digit_places(alphabets)
    if name == IBAN:
        fixed = dict.fromkeys(places[:2], "0")
    else:
        fixed = dict.fromkeys(places[-SCHEMES[name].reserved :], "0")
        fixed |= {places[at]: digits for at, digits in SCHEMES[name].limits.items()}
    return [fixed.get(at, each) for at, each in enumerate(alphabets)]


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
