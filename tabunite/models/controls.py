"""Yardsticks that learn nothing: the training rows themselves, and their columns shuffled apart."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.plain import PlainEncoder
from tabunite.models.base import Generator
from tabunite.privacy.statistics import Statistics
from tabunite.training.options import TrainingLog, TrainOptions


@dataclass(frozen=True)
class Real(Generator):
    encoder: PlainEncoder
    cells: np.ndarray

    @classmethod
    def train(cls, encoder: PlainEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        return cls(encoder, arrays["cells"]), TrainingLog()

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        return self.encoder.decode({"cells": self._draw(rows, np.random.default_rng(seed))})

    def _draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return self.cells[self._order(rows, rng)]

    def _order(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return np.resize(rng.permutation(len(self.cells)), rows)

    def to_bundle(self) -> Bundle:
        return Bundle(arrays={"cells": self.cells})

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: PlainEncoder, device: str | None = None) -> Self:
        return cls(encoder, bundle.arrays["cells"])


class Independent(Real):
    @classmethod
    def train(cls, encoder: PlainEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        # Sorted column by column, so that what is stored no longer says which cells shared a row.
        cells = np.sort(arrays["cells"], axis=0)
        statistics = Statistics(options.context.policy, options.context.people)
        for at, labels in enumerate(encoder.columns.values()):
            if labels is None:
                numbers = statistics.sorted(arrays["cells"][:, at])
                cells[: len(numbers), at] = numbers
        return cls(encoder, cells), TrainingLog()

    def _draw(self, rows: int, rng: np.random.Generator) -> np.ndarray:
        return np.column_stack([column[self._order(rows, rng)] for column in self.cells.T])
