"""Which row a key points at. `7`, `7.0` and `"7"` are one key, as files of one export often differ so."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from tabunite.keys import Reference

EMPTY, ORPHAN = -1, -2


def column_of(frame: pd.DataFrame, name: str) -> pd.Series:
    """Keys name columns as text, which a frame's headers need not be."""
    return frame.iloc[:, [str(each) for each in frame.columns].index(name)]


def factorized(cells: pd.Series) -> tuple[np.ndarray, pd.Index]:
    """A code for each cell, or -1 for an empty one, and the values as they are compared across tables."""
    try:
        codes, found = pd.factorize(cells)
    except (TypeError, NotImplementedError):  # lists and the like, which cannot be hashed
        codes, found = pd.factorize(cells.astype(object).map(str, na_action="ignore"))
    merged, values = pd.factorize(_comparable(pd.Index(np.asarray(found))))
    return np.r_[merged, -1][codes], pd.Index(values)


def _comparable(values: pd.Index) -> pd.Index:
    """Whole numbers as int64, moments in UTC, and all else as text."""
    values = values.infer_objects()
    if isinstance(values, pd.DatetimeIndex) or values.inferred_type == "date":
        return pd.to_datetime(values, utc=True).as_unit("us")
    if values.dtype.kind == "i" or (values.dtype.kind in "uf" and _are_whole(values.to_numpy())):
        return values.astype(np.int64)
    text = values.astype(object).map(str).astype(object)
    if values.inferred_type in ("floating", "decimal", "mixed-integer", "mixed-integer-float"):
        text = text.str.replace(r"^(-?\d+)\.0+$", r"\1", regex=True)
    return text.where(text != "")


def _are_whole(numbers: np.ndarray) -> bool:
    return bool((np.abs(numbers) < 2**63).all() and (numbers % 1 == 0).all())


def positions(values: pd.Index, among: pd.Index) -> np.ndarray:
    """Where each of the values that `factorized` gave stands among another column's, or -1."""
    if values.dtype != among.dtype:
        values, among = values.astype(str), among.astype(str)
    return among.get_indexer(values)


def combined(columns: Iterable[np.ndarray]) -> np.ndarray:
    """One code for each combination of codes, or -1 where any is missing."""
    first, *others = columns
    for codes in others:
        is_empty = (first < 0) | (codes < 0)
        pairs = pd.factorize(first.astype(np.int64) * (int(codes.max(initial=0)) + 2) + codes + 1)[0]
        first = np.where(is_empty, -1, pairs)
    return first


def key_codes(frame: pd.DataFrame, columns: Iterable[str]) -> np.ndarray:
    """Equal for rows that agree in all the columns, and -1 where any of them is empty."""
    return combined(factorized(column_of(frame, name))[0] for name in columns)


def repeats(codes: np.ndarray) -> int:
    """How many rows have the code of an earlier one. Empty cells never repeat."""
    filled = codes[codes >= 0]
    return len(filled) - len(pd.unique(filled))


def parent_rows(child: pd.DataFrame, reference: Reference, parent: pd.DataFrame) -> np.ndarray:
    """For each child, its parent's position. `EMPTY` if it refers to nothing, `ORPHAN` if to no such row."""
    return matched(
        [factorized(column_of(child, name)) for name in reference.columns],
        [factorized(column_of(parent, name)) for name in reference.to],
    )


def matched(ours: list[tuple[np.ndarray, pd.Index]], theirs: list[tuple[np.ndarray, pd.Index]]) -> np.ndarray:
    """`parent_rows`, for columns that are `factorized` already."""
    both = combined(
        np.r_[their_codes, np.r_[positions(our_values, their_values), -1][our_codes]]
        for (our_codes, our_values), (their_codes, their_values) in zip(ours, theirs, strict=True)
    )
    known, asked = np.split(both, [len(theirs[0][0])])
    rows = np.full(both.max(initial=0) + 2, ORPHAN)
    rows[known[known >= 0]] = np.flatnonzero(known >= 0)
    return np.where(np.any([codes < 0 for codes, _ in ours], axis=0), EMPTY, rows[asked])
