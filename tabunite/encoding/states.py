"""The state flow's encoding: category indices beside quantile intervals.

A column gives a *discrete slot* if it has more than one state, and a *continuous slot* if it has a
continuous rest; links add discrete slots after the columns' own. A continuous slot holds the interval of
levels that its value covers. Training draws afresh inside it, which spreads ties and makes the slot Gaussian.
"""

from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays, Bundle
from tabunite.encoding.base import Encoder
from tabunite.encoding.curve import QuantileCurve
from tabunite.encoding.labels import Labels, fit_labels
from tabunite.encoding.links import Link, find_links
from tabunite.encoding.numbers import Numbers
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class StateEncoder(Encoder):
    MOST_STATES: ClassVar[int] = 128  # a number column of up to this many values is wholly discrete
    STATE_SHARE: ClassVar[float] = 0.01  # in any other, a value with this share of the rows is a state
    SPIKE: ClassVar[float] = 0.0  # if it also has this many times the rows of the values around it

    names: list[str]
    labels: dict[str, Labels]
    numbers: dict[str, Numbers]
    links: list[Link] = field(default_factory=list)

    @classmethod
    def fit(cls, table: pd.DataFrame, statistics: Statistics) -> Self:
        labels = fit_labels(table, statistics)
        numbers = {
            name: Numbers.fit(table[name].to_numpy(), statistics, cls.MOST_STATES, cls.STATE_SHARE, cls.SPIKE)
            for name in table.columns
            if name not in labels
        }
        unlinked = cls(list(table.columns), labels, numbers)
        return replace(unlinked, links=find_links(pd.DataFrame(unlinked._rests(table), table.index)))

    def state_slot(self, name: str) -> int:
        return list(self.discrete).index(name)

    def curve_slot(self, name: str) -> int:
        return list(self.curves).index(name)

    @cached_property
    def curves(self) -> dict[str, QuantileCurve]:
        """The continuous slots, in order."""
        return {name: numbers.curve for name, numbers in self.numbers.items() if numbers.curve}

    @cached_property
    def discrete(self) -> dict[str, Labels | Numbers]:
        """The columns' own discrete slots, in order."""
        return self.labels | {name: n for name, n in self.numbers.items() if len(n) > 1 or not n.curve}

    @property
    def sizes(self) -> list[int]:
        """How many states each discrete slot has, links included."""
        return [*map(len, self.discrete.values()), *map(len, self.links)]

    def _rests(self, table: pd.DataFrame) -> Arrays:
        rests = {name: table[name].to_numpy(np.float64) for name in self.curves}
        for name, cells in rests.items():
            if len(states := self.numbers[name].states):
                rests[name] = np.where((cells == states[:, None]).any(axis=0), np.nan, cells)
        return rests

    def encode(self, table: pd.DataFrame) -> Arrays:
        rests = self._rests(table)
        indices = np.empty((len(table), len(self.sizes)), np.int32)
        for slot, (name, column) in enumerate(self.discrete.items()):
            indices[:, slot] = column.encode(table[name])
        for slot, link in enumerate(self.links, len(self.discrete)):
            indices[:, slot] = link.encode(rests)
        low, high = np.empty((2, len(table), len(self.curves)), np.float32)
        for slot, (name, curve) in enumerate(self.curves.items()):
            lowest, highest = curve.levels_of(rests[name])
            # A row in a state gets the whole interval, so its continuous slot is pure noise.
            low[:, slot], high[:, slot] = np.fmax(lowest, 0), np.fmin(highest, 1)
        return {"indices": indices, "low": low, "high": high}

    def decode(self, arrays: Arrays) -> pd.DataFrame:
        """`arrays` holds `indices` and `levels`, a point in (0, 1) for each continuous slot."""
        by_slot = arrays["indices"].T
        indices = dict(zip(self.discrete, by_slot, strict=False))
        levels = dict(zip(self.curves, arrays["levels"].T, strict=True))
        only_state = np.zeros(by_slot.shape[1], np.int32)
        columns: dict[str, Any] = {name: labels.decode(indices[name]) for name, labels in self.labels.items()}
        for name, numbers in self.numbers.items():
            columns[name] = numbers.decode(indices.get(name, only_state), levels.get(name))
        for link, chosen in zip(self.links, by_slot[len(self.discrete) :], strict=True):
            is_rest = indices.get(link.column, only_state) == len(self.numbers[link.column].states)
            tied = link.apply(columns, chosen * is_rest)
            known = self.curves[link.column].values
            columns[link.column] = np.where(is_rest, tied.clip(known[0], known[-1]), tied)
        return pd.DataFrame({name: columns[name] for name in self.names})

    def to_bundle(self) -> Bundle:
        arrays = {}
        for position, numbers in enumerate(self.numbers.values()):
            arrays[f"{position}.states"] = numbers.states
            if numbers.curve:
                arrays[f"{position}.curve"] = np.stack([numbers.curve.levels, numbers.curve.values])
        meta = {
            "names": self.names,
            "labels": {name: asdict(labels) for name, labels in self.labels.items()},
            "numbers_missing": {name: numbers.has_missing for name, numbers in self.numbers.items()},
            "links": [asdict(link) for link in self.links],
        }
        return Bundle(meta, arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        meta, numbers = bundle.meta, {}
        for position, (name, has_missing) in enumerate(meta["numbers_missing"].items()):
            knots = bundle.arrays.get(f"{position}.curve")
            curve = None if knots is None else QuantileCurve(*knots)
            numbers[name] = Numbers(bundle.arrays[f"{position}.states"], curve, has_missing)
        labels = {name: Labels(**each) for name, each in meta["labels"].items()}
        return cls(meta["names"], labels, numbers, [Link(**each) for each in meta["links"]])
