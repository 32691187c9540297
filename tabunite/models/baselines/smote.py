"""SMOTE (Chawla et al. 2002, arXiv 1106.1813) as a generator of whole tables.

A new row lies between a real row and one of its k nearest neighbours:

    x_new = x + u (x_neighbour - x),  u ~ U(0, 1)

Its labels are the nearer end's, as when one-hot rows are interpolated and rounded; with `vote`, each is the
commonest among the k neighbours, as in the paper's SMOTE-NC. A generator knows no target, so neighbours
come from the whole table, and the class is a label like any other.
"""

import math
import time
from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.plain import PlainEncoder
from tabunite.models.base import Generator
from tabunite.models.baselines.smote_neighbours import SMALLEST_GROUP, ScaledRows, nearest_rows
from tabunite.training.hardware import Hardware
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.recipe import override

_PAIRS_COMPARED = {"quick": 2 * 10**9, "normal": 2 * 10**10, "high": 10**11}


@dataclass(frozen=True)
class SmoteRecipe:
    group_rows: int  # the most rows that are searched together; a table no longer is searched exactly
    neighbours: int = 5
    vote: bool = False  # SMOTE-NC's; without it labels are the nearer end's, as in the published runs


def recipe_for(effort: str, rows: int) -> SmoteRecipe:
    return SmoteRecipe(rows if effort == "paper" else max(_PAIRS_COMPARED[effort] // rows, SMALLEST_GROUP))


@dataclass(frozen=True)
class Smote(Generator):
    encoder: PlainEncoder
    recipe: SmoteRecipe
    cells: np.ndarray
    nearest: np.ndarray  # each row's neighbours, nearest first

    @classmethod
    def train(cls, encoder: PlainEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        deadline = time.monotonic() + (options.max_seconds or math.inf)
        cells, device = arrays["cells"], Hardware.choose(options.device).device
        recipe = override(recipe_for(options.effort, len(cells)), options.settings)
        rows = ScaledRows.of(cells, _is_label(encoder), device)
        nearest = nearest_rows(rows, recipe.neighbours, recipe.group_rows, options.seed, deadline)
        return cls(encoder, recipe, cells, nearest), TrainingLog(device=str(device))

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        # Every real row is a start once before any is twice.
        starts = np.resize(rng.choice(len(self.cells), min(rows, len(self.cells)), replace=False), rows)
        neighbours = self.nearest[starts]
        start = self.cells[starts]
        end = self.cells[neighbours[np.arange(rows), rng.integers(neighbours.shape[1], size=rows)]]
        share = rng.random((rows, 1))
        between = start + share * (end - start)
        # There is no line to a missing cell, so the start's cell stands, filled or not.
        cells = np.where(np.isnan(between), start, between)
        for column in np.flatnonzero(_is_label(self.encoder)):
            if self.recipe.vote:
                cells[:, column] = _commonest(self.cells[neighbours, column])
            else:
                cells[:, column] = np.where(share[:, 0] < 0.5, start[:, column], end[:, column])
        return self.encoder.decode({"cells": cells})

    def to_bundle(self) -> Bundle:
        return Bundle(asdict(self.recipe), {"cells": self.cells, "nearest": self.nearest})

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: PlainEncoder, device: str | None = None) -> Self:
        return cls(encoder, SmoteRecipe(**bundle.meta), bundle.arrays["cells"], bundle.arrays["nearest"])


def _is_label(encoder: PlainEncoder) -> np.ndarray:
    return np.array([labels is not None for labels in encoder.columns.values()])


def _commonest(votes: np.ndarray) -> np.ndarray:
    """The commonest value in each row; of several, the first."""
    support = np.column_stack([(votes == vote[:, None]).sum(axis=1) for vote in votes.T])
    return votes[np.arange(len(votes)), support.argmax(axis=1)]
