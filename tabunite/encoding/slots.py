"""Rows as the GANs see them: scalars in [-1, 1], and choices that a network reads one-hot."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays
from tabunite.encoding.base import Encoder
from tabunite.encoding.labels import Labels, fit_labels
from tabunite.encoding.modes import Modes
from tabunite.privacy.statistics import Statistics


@dataclass(frozen=True)
class SlotEncoder(Encoder):
    """A number is a scalar. A label is a choice, and so is a number's mode; one option alone needs none."""

    columns: dict[str, Labels | Modes]

    @staticmethod
    @abstractmethod
    def fit_number(column: np.ndarray, statistics: Statistics) -> Modes: ...

    @classmethod
    def fit(cls, table: pd.DataFrame, statistics: Statistics) -> Self:
        labels = fit_labels(table, statistics)
        numbers = [name for name in table.columns if name not in labels]
        fitted = labels | {name: cls.fit_number(table[name].to_numpy(), statistics) for name in numbers}
        return cls({name: fitted[name] for name in table.columns})

    @property
    def scalars(self) -> list[str]:
        """The column behind each scalar."""
        return self._numbers

    @property
    def choices(self) -> dict[str, int]:
        """The column behind each choice, and how many options it has."""
        return self._options

    @property
    def categories(self) -> list[str]:
        """The label columns that vary."""
        return [
            name for name, column in self.columns.items() if isinstance(column, Labels) and len(column) > 1
        ]

    @property
    def _numbers(self) -> list[str]:
        return [name for name, column in self.columns.items() if isinstance(column, Modes)]

    @property
    def _options(self) -> dict[str, int]:
        varied = {name: len(column) for name, column in self.columns.items() if len(column) > 1}
        # A table of constants still gives a network one slot.
        return varied if varied or self._numbers else {next(iter(self.columns)): 1}

    def encode(self, table: pd.DataFrame) -> Arrays:
        rng = np.random.default_rng(0)
        offsets, choices = {}, {}
        for name, column in self.columns.items():
            if isinstance(column, Labels):
                choices[name] = column.encode(table[name])
            else:
                offsets[name], choices[name] = column.encode(table[name].to_numpy(), rng)
        rows = pd.RangeIndex(len(table))
        return {
            "scalars": pd.DataFrame(offsets, rows).to_numpy(np.float32),
            "choices": pd.DataFrame(choices, rows)[list(self._options)].to_numpy(np.int32),
        }

    def decode(self, arrays: Arrays) -> pd.DataFrame:
        offsets = dict(zip(self._numbers, arrays["scalars"].T, strict=True))
        choices = dict(zip(self._options, arrays["choices"].T, strict=True))
        only_option = np.zeros(len(arrays["scalars"]), np.int32)
        return pd.DataFrame(
            {
                name: column.decode(choices.get(name, only_option))
                if isinstance(column, Labels)
                else column.decode(offsets[name], choices.get(name, only_option))
                for name, column in self.columns.items()
            }
        )


class ModeEncoder(SlotEncoder):
    """CTGAN's mode-specific normalisation."""

    fit_number = staticmethod(Modes.mixture)


class MinMaxEncoder(SlotEncoder):
    fit_number = staticmethod(Modes.single)


class CellEncoder(MinMaxEncoder):
    """TableGAN's: scalars only. A choice cuts [-1, 1] into equal parts, one for each option."""

    @property
    def scalars(self) -> list[str]:
        return [*self._numbers, *self._options]

    @property
    def choices(self) -> dict[str, int]:
        return {}

    def encode(self, table: pd.DataFrame) -> Arrays:
        arrays = super().encode(table)
        # Spread over its part: a cell on an exact grid would give every real row away to a critic.
        spread = np.random.default_rng(0).uniform(0.05, 0.95, arrays["choices"].shape)
        cells = 2 * (arrays["choices"] + spread) / list(self._options.values()) - 1
        scalars = np.hstack([arrays["scalars"], cells], dtype=np.float32)
        return {"scalars": scalars, "choices": arrays["choices"][:, :0]}

    def decode(self, arrays: Arrays) -> pd.DataFrame:
        scalars, cells = np.hsplit(arrays["scalars"], [len(self._numbers)])
        sizes = np.array(list(self._options.values()), np.int32)
        choices = ((cells + 1) / 2 * sizes).clip(0, sizes - 1).astype(np.int32)
        return super().decode({"scalars": scalars, "choices": choices})
