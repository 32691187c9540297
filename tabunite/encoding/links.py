"""Numbers that often equal another column's, as a payment equals a bill. No smooth flow hits such a tie."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

_LEAST_SHARE = 0.01
_LEAST_ROWS = 20
_TIMES_CHANCE = 5
_MOST_ROWS_SEARCHED = 20_000
_FURTHEST_SOURCE = 64  # columns back, so that the search grows only as the cells do


@dataclass(frozen=True)
class Link:
    """A discrete slot: 0 if the cell is its own, or i if it equals the i-th source, an earlier column."""

    column: str
    sources: list[str]

    def __len__(self) -> int:
        return len(self.sources) + 1

    def encode(self, rests: dict[str, np.ndarray]) -> np.ndarray:
        ties = [rests[self.column] == rests[source] for source in self.sources]
        return np.select(ties, range(1, len(self)), 0)

    def apply(self, columns: dict[str, np.ndarray], indices: np.ndarray) -> np.ndarray:
        own = columns[self.column]
        tied = np.choose(indices, [own, *(columns[source] for source in self.sources)])
        return np.where(np.isnan(tied), own, tied)


def find_links(rests: pd.DataFrame) -> list[Link]:
    """`rests` holds the continuous columns, with NaN wherever a cell is in a state."""
    values = rests.iloc[:: len(rests) // _MOST_ROWS_SEARCHED + 1].to_numpy().T
    strangers = np.roll(values, values.shape[1] // 3, axis=1)
    least = max(_LEAST_SHARE * values.shape[1], _LEAST_ROWS)
    links = []
    for position, own in enumerate(values):
        earlier = slice(max(position - _FURTHEST_SOURCE, 0), position)
        ties = values[earlier] == own
        needed = np.maximum(least, _TIMES_CHANCE * (strangers[earlier] == own).sum(axis=1))
        sources: list[str] = []
        while position and len(sources) < 8:
            counts = ties.sum(axis=1)
            if not (counts >= needed).any():
                break
            best = int(np.argmax(counts * (counts >= needed)))
            sources.append(rests.columns[earlier.start + best])
            ties = ties & ~ties[best]
        if sources:
            links.append(Link(rests.columns[position], sources))
    return links
