"""Columns whose values are made up afresh."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa

from tabunite.columns.labels import LabelColumn
from tabunite.fakes.ids import IdFormat
from tabunite.fakes.name_style import titles_of
from tabunite.privacy.statistics import Statistics
from tabunite.text.formats import is_missing_word


@dataclass(frozen=True, kw_only=True)
class FakeColumn(LabelColumn):
    """Ids, personal values and prose. All that is learned is whether a cell is filled, and a name's title."""

    sort: str = ""
    id_format: IdFormat | None = None
    style: dict[str, Any] = field(default_factory=dict)

    FILLED = "(filled)"

    @classmethod
    def states(cls, plain: pd.Series) -> pd.Series:
        codes, uniques = pd.factorize(plain)
        states = np.full(len(uniques) + 1, cls.FILLED, object)
        if plain.dtype.kind == "O":
            is_marker = np.flatnonzero(is_missing_word(pa.array(uniques, pa.string())))
            states[is_marker] = uniques[is_marker]
        states[-1] = None
        return pd.Series(states[codes])

    @property
    def titles(self) -> list[str]:
        """Of the names, the commonest first. Each is a state of its own, and so is learned like a label."""
        return self.style.get("titles", [])

    def with_titles(self, cells: pd.Series, statistics: Statistics) -> Self:
        """Splits the state `filled` by the titles that enough people hold."""
        titles = titles_of(cells)
        shared = statistics.counts(titles).sort_values(ascending=False, kind="stable").index.tolist()
        if not any(shared):
            return self
        has_rare = statistics.fact(True, (titles.notna() & ~titles.isin(shared)).to_numpy())
        states = [self.FILLED + title for title in dict.fromkeys(shared + [""] * bool(has_rare))]
        labels = states + [label for label in self.labels if label != self.FILLED]
        return replace(self, labels=labels, style=self.style | {"titles": shared})

    def encode(self, plain: pd.Series) -> np.ndarray:
        states = self.states(plain)
        if self.titles:
            titled = self.FILLED + titles_of(plain.reset_index(drop=True)).fillna("").astype(object)
            instead = self.FILLED if self.FILLED in self.labels else self.labels[0]
            states = states.mask(states == self.FILLED, titled.where(titled.isin(self.labels), instead))
        return super().encode(states)
