"""What every generator offers. All tables here are modelled tables (see `encoding.base`)."""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import pandas as pd

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.errors import TabUniteError
from tabunite.training.options import TrainingLog, TrainOptions


class Generator(ABC):
    # Whether it takes given columns, and keeps held-out rows apart by itself. If not, it never sees them.
    uses_context: ClassVar[bool] = False

    @classmethod
    @abstractmethod
    def train(cls, encoder: Any, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        """Learn from `arrays`, which `encoder` made."""

    @abstractmethod
    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        """Draw exactly `rows` independent rows, in `steps` solver steps if the model has a solver.

        `where` steers a model that can be steered, and others ignore it. Either way, the rows that meet it
        follow the conditional distribution, and the caller drops the rest.
        """

    def sample_given(self, given: pd.DataFrame, seed: int) -> pd.DataFrame:
        """A row for each of `given`, whose columns are those that the context named in training."""
        raise NotImplementedError

    @property
    def rows_left(self) -> float:
        """How many more rows it can give. Only rows that were written beforehand run out."""
        return math.inf

    def evaluations(self, steps: int | None) -> int | None:
        """How many calls of its network one row costs, for a model that has a solver."""
        return None

    def impute(self, table: pd.DataFrame, seed: int) -> pd.DataFrame:
        """`table` with every missing cell replaced by the best guess from the rest of its row."""
        raise TabUniteError("this model cannot impute: fit the default model, `tabunite`")

    @abstractmethod
    def to_bundle(self) -> Bundle:
        """The learned state, without the encoder's."""

    @classmethod
    @abstractmethod
    def from_bundle(cls, bundle: Bundle, encoder: Any, device: str | None = None) -> Self: ...
