"""Reading cells as numbers or codes, and moving them between columns of different dtypes."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.columns.dtypes import OriginalDtype, unwrap
from tabunite.columns.labels import labels_of
from tabunite.related.links.matching import Sides
from tabunite.schema.keys.matching import factorized, positions


def numbers_of(cells: pd.Series) -> np.ndarray:
    """Numbers, or the seconds of dates. Empty cells and labels are NaN."""
    plain = unwrap(cells)[0]
    if plain.dtype.kind == "M":
        plain = pd.to_datetime(plain, utc=True).dt.as_unit("us") - pd.Timestamp(0, tz="UTC").as_unit("us")
    if plain.dtype.kind == "m":
        plain = plain.dt.total_seconds()
    if plain.dtype.kind == "O":
        plain = pd.to_numeric(plain, errors="coerce")
    return plain.to_numpy(np.float64, na_value=np.nan)


def compared(child: pd.Series, parent: pd.Series) -> Sides:
    """Codes that are equal for equal cells of the two columns, and -1 for empty ones."""
    (ours, our_values), (theirs, their_values) = factorized(child), factorized(parent)
    found = positions(our_values, their_values)
    return Sides(
        np.r_[np.where(found < 0, len(their_values) + np.arange(len(found)), found), -1][ours], theirs
    )


def at_rows(values: np.ndarray, rows: np.ndarray, missing: float = -1) -> np.ndarray:
    """`values[rows]`, where a negative row stands for none."""
    return np.r_[values, [missing]][np.where(rows < 0, -1, rows)]


def cells_at(cells: pd.Series, rows: np.ndarray) -> pd.Series:
    """The same for a column, which comes out plain."""
    plain = unwrap(cells, parse_text=False)[0]
    return pd.Series(plain.array.take(np.where(rows < 0, -1, rows), allow_fill=True), dtype=plain.dtype)


@dataclass(frozen=True)
class Storage:
    """How the user's table held a column that is written here."""

    original: OriginalDtype
    plain_dtype: str

    @classmethod
    def of(cls, cells: pd.Series) -> Self:
        plain, original = unwrap(cells, parse_text=False)
        return cls(original, str(plain.dtype))

    def hold(
        self, cells: pd.Series, others: pd.Series | None = None, where: np.ndarray | None = None
    ) -> pd.Series:
        """The cells as the user's column would hold them, with `others` in their place `where` it says so."""
        plain = self._plain(cells)
        if others is not None and where is not None:
            both = pd.concat([plain, self._plain(others)], ignore_index=True)
            plain = both.take(np.arange(len(plain)) + len(plain) * where).reset_index(drop=True)
        if str(plain.dtype) != self.plain_dtype:
            return plain
        restored = self.original.restore(plain)
        return restored.astype("category") if self.original.categorical else restored

    def _plain(self, cells: pd.Series) -> pd.Series:
        plain, target = unwrap(cells, parse_text=False)[0], pd.api.types.pandas_dtype(self.plain_dtype)
        if target.kind == "O" and plain.dtype.kind != "O":
            codes, values = pd.factorize(plain)
            return pd.Series(np.array([*labels_of(pd.Series(values)), None], object)[codes])
        if target.kind == "M":
            moments = pd.to_datetime(plain, utc=True)
            return (
                moments if isinstance(target, pd.DatetimeTZDtype) else moments.dt.tz_localize(None)
            ).astype(target)
        with suppress(
            ValueError, TypeError
        ):  # fresh ids with letters stay text, where the real ones had none
            if target.kind in "iuf" and plain.dtype.kind == "O":
                plain = pd.to_numeric(plain, dtype_backend="numpy_nullable")
            return plain.astype(target)
        return plain
