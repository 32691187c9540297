"""Records and arrays. Each key or position is a part, which may have a structure of its own."""

import json
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import chain
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from tabunite.cells.base import Part, Reading, Structure, among, listing
from tabunite.cells.distinct import Candidate, Distinct, objects, only
from tabunite.cells.notations import Notation, find_nesting
from tabunite.cells.ticks import find_ticks

MOST_KEYS = 200
MOST_ITEMS = 16  # of arrays whose length varies
MOST_FIXED_ITEMS = 1024
_RECORD = "(record)"


@dataclass(frozen=True)
class Field:
    holds: str  # one of `_sort`'s, or `mixed` for numbers beside text
    is_always_named: bool = True  # an empty one is written as null, and not left out

    def read(self, values: list[Any]) -> pd.Series:
        """A value of another sort counts as empty."""
        cells, sorts = objects(values), ("number", "str") if self.holds == "mixed" else (self.holds,)
        codes, types = pd.factorize(objects(list(map(type, values))))
        fits = np.array([_sort(each) in sorts for each in types], bool)[codes]
        part = pd.Series(only(cells, fits), dtype=object)
        return part.map(str, na_action="ignore") if self.holds == "mixed" else part

    def write(self, part: pd.Series) -> list[Any]:
        values = part.astype(object).where(part.notna(), None).tolist()
        return [_number_or_text(each) for each in values] if self.holds == "mixed" else values


@dataclass(frozen=True, kw_only=True)
class Records(Structure):
    notation: Notation
    fields: dict[str, Field]

    def read(self, cells: Distinct) -> Reading:
        records = [_record(each) for each in self.notation.load(cells)]
        forms = objects([None if each is None else _RECORD for each in records])
        parts = [
            field.read([(each or {}).get(key) for each in records]) for key, field in self.fields.items()
        ]
        return Reading(forms, parts)

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        records: list[dict[str, Any]] = [{} for _ in forms]
        for (key, field), part in zip(self.fields.items(), parts, strict=True):
            for record, value in zip(records, field.write(part), strict=True):
                if value is not None or field.is_always_named:
                    record[key] = value
        return objects(self.notation.dump(records))

    def describe(self) -> str:
        return (
            f"records with the keys {listing([*self.fields])}"
            if self.fields
            else "records without common keys"
        )


@dataclass(frozen=True, kw_only=True)
class Arrays(Structure):
    """A form is a length."""

    notation: Notation
    item: Field
    form_key: str = "length"

    def read(self, cells: Distinct) -> Reading:
        arrays, longest = self.notation.load(cells), len(self.parts)
        forms = _lengths(arrays, longest)
        forms[~among(forms, self.forms)] = None
        arrays = [each if form else [] for each, form in zip(arrays, forms, strict=True)]
        parts = [
            self.item.read([each[at] if at < len(each) else None for each in arrays]) for at in range(longest)
        ]
        return Reading(forms, parts)

    def write(self, forms: np.ndarray, parts: list[pd.Series]) -> np.ndarray:
        items = [self.item.write(part) for part in parts]
        arrays = [[each[row] for each in items[: int(length)]] for row, length in enumerate(forms)]
        return objects(self.notation.dump(arrays))

    def describe(self) -> str:
        return f"arrays of up to {len(self.parts):,} item(s)"


def find_nested(candidate: Candidate) -> Structure | None:
    notation = find_nesting(candidate)
    if notation is None:
        return None
    loaded = notation.load(candidate.cells)
    is_record, is_array = (np.array([isinstance(each, sort) for each in loaded]) for sort in (dict, list))
    if candidate.cells.share(is_record) > candidate.cells.share(is_array):
        return _find_records(candidate, notation, [_record(each) or {} for each in loaded])
    arrays = [each if isinstance(each, list) else [] for each in loaded]
    item = _find_field(candidate, chain.from_iterable(arrays), is_array)
    lengths = Counter(len(each) for each in arrays if each)
    # Whole numbers are options only in lists of several lengths: `[3, 7]` is a point.
    may_be_ticks = item.holds == "str" or len(lengths) > 1
    if may_be_ticks and (ticks := find_ticks(candidate, notation, loaded)):
        return ticks
    usual, count = next(iter(lengths.most_common(1)), (0, 0))
    most = (
        min(usual, MOST_FIXED_ITEMS)
        if count > 0.9 * lengths.total()
        else min(max(lengths, default=0), MOST_ITEMS)
    )
    # The last position that is kept must be filled by enough people to have a range.
    cuts = (n for n in range(most, 0, -1) if str(n) in candidate.shared(_lengths(loaded, n), times=2))
    longest = next(cuts, 0)
    forms = candidate.shared(_lengths(loaded, longest)) or ["0"]
    has_nulls = candidate.fact(True, np.array([any(value is None for value in each) for each in arrays]))
    parts = [
        Part(str(at + 1), [n for n in forms if int(n) > at], optional=bool(has_nulls))
        for at in range(longest)
    ]
    trimmed = candidate.count(np.array([len(each) > longest for each in arrays]))
    return Arrays(forms=forms, parts=parts, notation=notation, item=item, trimmed=trimmed)


def _find_records(candidate: Candidate, notation: Notation, records: list[dict[str, Any]]) -> Records:
    keys = set(candidate.shared_items([[*each] for each in records], MOST_KEYS))
    fullest = max(records, key=lambda each: len(keys & each.keys()))
    order = [*dict.fromkeys([*(key for key in fullest if key in keys), *sorted(keys)])]
    fields, parts = {}, []
    for key in candidate.fact(order, candidate.cells.counts > 0) or ():
        named = np.array([key in each for each in records])
        values = [each.get(key) for each in records]
        nulls = named & np.array([each is None for each in values])
        is_always_named = candidate.cells.share(nulls) >= candidate.cells.share(~named)
        fields[key] = _find_field(candidate, values, named, is_always_named)
        parts.append(Part(key or "(no key)", [_RECORD], optional=True))
    trimmed = candidate.count(np.array([not each.keys() <= keys for each in records]))
    return Records(forms=[_RECORD], parts=parts, notation=notation, fields=fields, trimmed=trimmed)


def _find_field(
    candidate: Candidate, values: Iterable[Any], holders: np.ndarray, is_always_named: bool = True
) -> Field:
    sorts: Counter[str] = Counter()
    for sort, count in Counter(map(type, values)).items():
        sorts[_sort(sort)] += count
    del sorts["NoneType"]
    holds = "mixed" if {"number", "str"} <= sorts.keys() else max(sorts, key=sorts.__getitem__, default="str")
    return candidate.fact(Field(holds, is_always_named), holders) or Field("str")


@cache
def _sort(sort: type) -> str:
    named = {
        "str": str,
        "list": list | tuple | set | np.ndarray,
        "bool": bool | np.bool_,
        "number": Real | Decimal,
    }
    return next((name for name, sorts in named.items() if issubclass(sort, sorts)), sort.__name__)


def _record(value: Any) -> dict[str, Any] | None:
    if not isinstance(value, dict):
        return None
    return (
        value if isinstance(next(iter(value), ""), str) else {str(key): each for key, each in value.items()}
    )


def _lengths(arrays: list[Any], longest: int) -> np.ndarray:
    return objects([str(min(len(each), longest)) if isinstance(each, list) else None for each in arrays])


def _number_or_text(text: str | None) -> Any:
    try:
        value = json.loads(text or "")
    except ValueError:
        return text
    return value if type(value) in (int, float) else text
