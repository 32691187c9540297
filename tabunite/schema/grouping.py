"""Rows grouped by the values that they share."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.text.formats import is_missing_word

FEW, MANY = 10, 60  # groups; a list of products, branches or doctors often has a number in between
_MOST_PATTERNS = 32  # of empty cells


class Rank(IntEnum):
    staff = 0
    unclear = 1
    subject = 2


@dataclass(frozen=True, eq=False)
class Grouping:
    columns: list[str]
    reason: str
    rank: Rank
    numbers: np.ndarray
    is_named: bool = True  # by one column, rather than found by agreement
    is_doubtful: bool = False  # the column may be no id at all

    @cached_property
    def people(self) -> int:
        return int(self.numbers.max()) + 1

    @property
    def repeats(self) -> int:
        return len(self.numbers) - self.people

    def shared_repeats(self, other: "Grouping") -> int:
        return len(self.numbers) - len(pd.unique(self.numbers * other.people + other.numbers))


def cell_codes(cells: pd.Series, sort: bool = False) -> np.ndarray:
    """A code for each value, whatever its case and padding, and -1 for an empty cell or a word for one."""
    codes, values = pd.factorize(cells, sort=sort)
    if pd.api.types.infer_dtype(np.asarray(values)) == "string":
        text = pa.array(np.asarray(values), pa.string())
        folded = pd.factorize(pd.Series(text, dtype="string[pyarrow]").str.strip().str.lower())[0]
        codes = np.r_[np.where(is_missing_word(text), -1, folded), -1][codes]
    return codes.astype(np.int32)


def number_people(codes: np.ndarray) -> np.ndarray:
    """Rows with equal codes get one number. A row with gaps joins the only full row that it matches."""
    numbers, is_empty = _group(codes), codes < 0
    is_full, is_blank = ~is_empty.any(axis=0), is_empty.all(axis=0)
    partial = np.flatnonzero(~is_full & ~is_blank)
    if len(partial) and is_full.any():
        full = np.flatnonzero(is_full)[np.unique(numbers[is_full], return_index=True)[1]]
        patterns = _group(is_empty[:, partial])
        for pattern in np.argsort(-np.bincount(patterns), kind="stable")[:_MOST_PATTERNS]:
            rows = partial[patterns == pattern]
            keys = _group(codes[:, np.r_[full, rows]][~is_empty[:, rows[0]]])
            known, asked = keys[: len(full)], keys[len(full) :]
            owners = np.zeros(len(keys), np.int64)
            owners[known] = numbers[full]
            is_matched = np.bincount(known, minlength=len(keys))[asked] == 1
            numbers[rows[is_matched]] = owners[asked[is_matched]]
    return pd.factorize(np.where(is_blank, -1 - np.arange(len(numbers)), numbers))[0]


def _group(codes: np.ndarray) -> np.ndarray:
    groups = np.zeros(codes.shape[1], np.int64)
    for column in codes:
        groups = pd.factorize(groups * (int(column.max(initial=0)) + 2) + column + 1)[0]
    return groups
