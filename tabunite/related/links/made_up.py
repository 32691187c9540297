"""Keys that no parent has, for orphans, and keys that are built from other keys."""

import re
from dataclasses import dataclass
from itertools import permutations
from typing import Self

import numpy as np
import pandas as pd

from tabunite.columns.dtypes import unwrap
from tabunite.columns.labels import labels_of
from tabunite.fakes.ids import IdFormat
from tabunite.keys import TableKeys
from tabunite.privacy.policy import SAFE
from tabunite.related.links.cells import Storage, cells_at
from tabunite.schema.keys.matching import factorized, positions

_MOST_PARTS = 4
_TEXT = Storage.of(pd.Series([""]))


@dataclass(frozen=True)
class UnusedKeys:
    """They take a random parent's key and change one column, to an id or a date that no parent has."""

    columns: tuple[str, ...]  # the parent's
    changed: str
    id_format: IdFormat | None = None
    sentinel: str = ""  # such as 0, which every real orphan holds: it means "none", and is nobody's key

    @property
    def is_dated(self) -> bool:
        return self.id_format is None

    @classmethod
    def fit(cls, parent: pd.DataFrame, columns: tuple[str, ...], others: pd.DataFrame) -> Self:
        """`others` are more real keys, in the parent's columns that may change. None is ever made."""
        ids = [name for name in columns if name in others and unwrap(parent[name])[0].dtype.kind != "M"]
        if not ids:
            return cls(columns, others.columns[-1])
        real = [each[ids[-1]].dropna().drop_duplicates() for each in (parent, others)]
        text = pd.concat([_TEXT.hold(each) for each in real]).drop_duplicates()
        return cls(columns, ids[-1], IdFormat.fit(pd.Series(labels_of(text) or ["1"], dtype=object)))

    def make(self, parent: pd.DataFrame, count: int, rng: np.random.Generator) -> dict[str, pd.Series]:
        rows = rng.integers(len(parent), size=count) if len(parent) else np.full(count, -1)
        keys = {name: cells_at(parent[name], rows) for name in self.columns}
        if self.id_format is None:
            last = pd.to_datetime(parent[self.changed], utc=True).max() if len(parent) else pd.Timestamp(0)
            return keys | {self.changed: pd.Series(last + pd.to_timedelta(np.arange(count) + 1, "D"))}
        if self.sentinel:
            return keys | {self.changed: pd.Series([self.sentinel] * count, dtype=object)}
        made = pd.Series(self.id_format.make(0, count + len(parent), int(rng.integers(2**31)), rng))
        is_free = positions(factorized(made)[1], factorized(parent[self.changed])[1]) < 0
        return keys | {self.changed: made[is_free][:count].reset_index(drop=True)}


@dataclass(frozen=True)
class BuiltKey:
    """A key such as `17_204`, which spells other cells of its row."""

    column: str
    parts: tuple[str, ...]
    between: tuple[str, ...]  # the text before, between and after the parts

    def build(self, frame: pd.DataFrame) -> pd.Series:
        text = pd.Series(self.between[0], range(len(frame)), dtype=object)
        for part, after in zip(self.parts, self.between[1:], strict=True):
            text = text + _TEXT.hold(frame[part]).fillna("") + after
        return text

    @classmethod
    def find(cls, frame: pd.DataFrame, column: str, keys: TableKeys) -> Self | None:
        """At least one part is a reference, since the parent's fresh key is what would not be kept."""
        referring = {name for each in keys.references for name in each.columns}
        if (
            column in referring
            or len(frame) < SAFE.least_people
            or not isinstance(frame[column].iloc[-1], str)
        ):
            return None
        text, last = frame[column].iloc[-1], frame.iloc[-1]
        spelled = {
            name: labels_of(pd.Series([last[name]], dtype=object))[0]
            for name in frame.columns
            if name != column
        }
        inside = [name for name, each in spelled.items() if each and each in text]
        inside = sorted(inside, key=lambda name: name not in referring)[: 2 * _MOST_PARTS]
        for count in range(1, _MOST_PARTS + 1):
            for parts in permutations(inside, count):
                pattern = r"(\D*?)".join(["", *(re.escape(spelled[name]) for name in parts), ""])
                if referring & set(parts) and (found := re.fullmatch(pattern, text)):
                    built = cls(column, parts, found.groups())
                    if all(
                        (built.build(rows) == _TEXT.hold(rows[column])).all() for rows in (frame[:50], frame)
                    ):
                        return built
        return None
