"""The fitted mixture as a generator. Its conditional distributions are exact, so it steers and imputes."""

import warnings
from dataclasses import dataclass
from typing import Any, NoReturn, Self

import numpy as np
import pandas as pd
from scipy.special import softmax

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.base import Encoder
from tabunite.errors import TabUniteError
from tabunite.models.base import Generator
from tabunite.models.private.bins import Bins

_TINY = 1e-30
_NEEDS_A_BUDGET = "the model `private` learns only through a privacy budget: give --epsilon"
_IMPUTED_AT_ONCE = 10_000


@dataclass(frozen=True)
class BinEncoder(Encoder):
    columns: dict[str, Bins]

    @classmethod
    def fit(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise TabUniteError(_NEEDS_A_BUDGET)

    def encode(self, table: pd.DataFrame) -> Arrays:
        """The state of each cell, and -1 for an empty one."""
        states = []
        for name, bins in self.columns.items():
            cells = table[name].astype(object) if bins.labels else bins.in_steps(table[name].to_numpy(float))
            states.append(np.where(table[name].isna(), -1, np.take(bins.states, bins.locate(cells))))
        return {"states": np.column_stack(states)}

    def decode(self, arrays: Arrays) -> pd.DataFrame:
        raise NotImplementedError("a state stands for many values, of which the generator draws one")


@dataclass(frozen=True)
class Mixture(Generator):
    encoder: BinEncoder
    weights: np.ndarray
    chances: list[np.ndarray]  # for each column, of each state in each component

    @classmethod
    def train(cls, *arguments: Any, **options: Any) -> NoReturn:
        raise TabUniteError(_NEEDS_A_BUDGET)

    def _of_bins(self, at: int, bins: Bins) -> np.ndarray:
        return self.chances[at][bins.states] * bins.within[:, None]

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        """Each row follows the mixture. Together they are spread more evenly than independent rows are."""
        rng, where, columns = np.random.default_rng(seed), where or {}, self.encoder.columns
        logs, tables = np.log(self.weights + _TINY, dtype=float), []
        for at, (name, bins) in enumerate(columns.items()):
            tables.append(self._of_bins(at, bins))
            if name in where and (meeting := bins.chances(where[name])).any():
                tables[at] = tables[at] * meeting[:, None]
                logs += np.log(tables[at].sum(axis=0))
        levels = _even_levels(rows, 1 + len(columns), rng)
        components = np.searchsorted(softmax(logs).cumsum()[:-1], levels[:, 0], "right")
        drawn = {}
        for (name, bins), table, level in zip(columns.items(), tables, levels.T[1:], strict=True):
            # All components' cumulative chances in one rising list, so that one search serves every row.
            ladder = ((table / table.sum(axis=0)).cumsum(axis=0) + np.arange(table.shape[1])).T.ravel()
            found = np.searchsorted(ladder, components + level.clip(1e-9, 1 - 1e-9)) - components * len(table)
            drawn[name] = bins.draw(found, rng, where.get(name))
        return pd.DataFrame(drawn)

    def impute(self, table: pd.DataFrame, seed: int) -> pd.DataFrame:
        starts = range(0, len(table), _IMPUTED_AT_ONCE)
        return pd.concat([self._impute(table.iloc[at : at + _IMPUTED_AT_ONCE]) for at in starts])

    def _impute(self, table: pd.DataFrame) -> pd.DataFrame:
        """The likeliest label, or the median number, given the filled cells of the row."""
        states, filled = self.encoder.encode(table)["states"], table.copy()
        logs = np.log(self.weights + _TINY) + np.zeros((len(table), 1))
        for chances, cells in zip(self.chances, states.T, strict=True):
            logs += np.where(cells[:, None] < 0, 0, np.log(chances + _TINY)[cells])
        for at, (name, bins) in enumerate(self.encoder.columns.items()):
            is_gap = states[:, at] < 0
            chances = softmax(logs[is_gap], axis=1) @ self._of_bins(at, bins).T * ~bins.is_empty
            if bins.labels is None:
                best = (chances.cumsum(axis=1) >= chances.sum(axis=1, keepdims=True) / 2).argmax(axis=1)
                guesses = np.add(bins.lows, bins.highs)[best] / 2 * (bins.step or 1)
            else:
                guesses = np.array(bins.labels, object)[chances.argmax(axis=1)]
            filled.loc[is_gap, name] = guesses
        return filled

    def to_bundle(self) -> Bundle:
        return Bundle(arrays={"weights": self.weights, "chances": np.concatenate(self.chances)})

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: BinEncoder, device: str | None = None) -> Self:
        cuts = np.cumsum([bins.size for bins in encoder.columns.values()])[:-1]
        return cls(encoder, bundle.arrays["weights"], np.split(bundle.arrays["chances"], cuts))


def _even_levels(rows: int, columns: int, rng: np.random.Generator) -> np.ndarray:
    """Uniform numbers from a scrambled Sobol sequence, in no order."""
    from scipy.stats.qmc import Sobol

    with warnings.catch_warnings(action="ignore"):  # that a power of two would be more even still
        return rng.permutation(Sobol(columns, seed=rng).random(rows))
