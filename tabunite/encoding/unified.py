"""The paper's unified space: normal scores of the numbers beside real-valued codes of the labels."""

from abc import abstractmethod
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays, Bundle
from tabunite.encoding import codebooks
from tabunite.encoding.base import Encoder
from tabunite.encoding.labels import Labels, fit_labels
from tabunite.encoding.quantile import fit_quantiles, from_normal, to_normal
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class UnifiedEncoder(Encoder):
    """A number column with missing cells gets one more analog bit, which says whether the cell is filled."""

    names: list[str]
    labels: dict[str, Labels]
    quantiles: Arrays
    gappy: list[str]

    @staticmethod
    @abstractmethod
    def codebook(categories: int) -> np.ndarray: ...

    @classmethod
    def fit(cls, table: pd.DataFrame, statistics: Statistics) -> Self:
        labels = fit_labels(table, statistics)
        filled = {
            name: statistics.sorted(table[name].to_numpy()) for name in table.columns if name not in labels
        }
        quantiles = {name: fit_quantiles(values, statistics.least) for name, values in filled.items()}
        gappy = [name for name, values in filled.items() if len(values) < len(table)]
        return cls(list(table.columns), labels, quantiles, gappy)

    def _spans(self) -> dict[str, slice]:
        spans, end = {}, 0
        for name in self.names:
            start, labels = end, self.labels.get(name)
            end += 1 + (name in self.gappy) if labels is None else self.codebook(len(labels)).shape[1]
            spans[name] = slice(start, end)
        return spans

    @property
    def width(self) -> int:
        return self._spans()[self.names[-1]].stop

    def encode(self, table: pd.DataFrame) -> Arrays:
        points = np.empty((len(table), self.width), np.float32)
        for name, span in self._spans().items():
            if name in self.labels:
                labels = self.labels[name]
                points[:, span] = self.codebook(len(labels))[labels.encode(table[name])]
                continue
            values = table[name].to_numpy()
            points[:, span.start] = np.where(np.isnan(values), 0, to_normal(values, self.quantiles[name]))
            if name in self.gappy:
                points[:, span.start + 1] = np.where(np.isnan(values), -1, 1)
        return {"points": points}

    def decode(self, arrays: Arrays) -> pd.DataFrame:
        columns: dict[str, pd.Categorical | np.ndarray] = {}
        for name, span in self._spans().items():
            points = arrays["points"][:, span].astype(np.float64)
            if name in self.labels:
                labels = self.labels[name]
                columns[name] = labels.decode(codebooks.nearest_code(points, self.codebook(len(labels))))
                continue
            values = from_normal(points[:, 0], self.quantiles[name])
            columns[name] = np.where(points[:, 1] > 0, values, np.nan) if name in self.gappy else values
        return pd.DataFrame(columns)

    def to_bundle(self) -> Bundle:
        labels = {name: asdict(each) for name, each in self.labels.items()}
        return Bundle({"names": self.names, "labels": labels, "gappy": self.gappy}, self.quantiles)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        labels = {name: Labels(**each) for name, each in bundle.meta["labels"].items()}
        return cls(bundle.meta["names"], labels, bundle.arrays, bundle.meta["gappy"])


class AnalogBitsEncoder(UnifiedEncoder):
    codebook = staticmethod(codebooks.analog_bits)


class DictionaryEncoder(UnifiedEncoder):
    codebook = staticmethod(codebooks.dictionary)


class WideDictionaryEncoder(UnifiedEncoder):
    codebook = staticmethod(codebooks.wide_dictionary)


class OneHotEncoder(UnifiedEncoder):
    codebook = staticmethod(codebooks.one_hot)
