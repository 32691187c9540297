"""The k nearest rows under SMOTE-NC's distance (Chawla et al. 2002, section 6.1).

    d(a, b)^2 = sum over numbers of (a_j - b_j)^2 + Med^2 * (labels that differ)

Med is the median standard deviation of the numbers. They are standardised here, so it is 1.
"""

import time
from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

SMALLEST_GROUP = 2_048
_PAIRS_AT_ONCE = {"cpu": 2**22, "cuda": 2**28}
_MOST_ONE_HOT = 64  # a label with more values is cheaper to compare directly than in a matrix product


@dataclass(frozen=True)
class ScaledRows:
    numbers: Tensor
    labels: Tensor

    @classmethod
    def of(cls, cells: np.ndarray, is_label: np.ndarray, device: torch.device) -> Self:
        """A missing number lies at its column's mean, and whether it is missing counts as one more label."""
        numbers = np.ma.masked_invalid(cells[:, ~is_label])
        numbers = numbers / np.abs(numbers).max(axis=0)  # or the squares of huge values overflow
        scores = ((numbers - numbers.mean(axis=0)) / numbers.std(axis=0)).filled(0)
        missing = np.isnan(cells[:, ~is_label])
        labels = np.hstack([cells[:, is_label], missing[:, missing.any(axis=0)]])
        return cls(
            torch.tensor(scores, dtype=torch.float32, device=device),
            torch.tensor(labels, dtype=torch.int32, device=device),
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def __getitem__(self, index: Tensor) -> Self:
        return type(self)(self.numbers[index], self.labels[index])

    def squared_distances(self, row: int) -> Tensor:
        squares = (self.numbers - self.numbers[row]).square().sum(dim=1)
        return squares + (self.labels != self.labels[row]).sum(dim=1)


def nearest_rows(rows: ScaledRows, count: int, group_rows: int, seed: int, deadline: float) -> np.ndarray:
    """Each row's `count` nearest others, nearest first. A lone row is its own neighbour.

    Exact up to `group_rows` rows. A longer table is halved into groups of like rows that are searched apart,
    and so is, into the smallest groups, whatever is left at the `time.monotonic` deadline.
    """
    count, rng = max(min(count, len(rows) - 1), 1), np.random.default_rng(seed)
    smallest = 2 * count + 2  # both halves of a longer group still hold `count` others
    nearest = torch.empty(len(rows), count, dtype=torch.long, device=rows.numbers.device)
    groups = [torch.arange(len(rows), device=nearest.device)]
    while groups:
        group = groups.pop()
        members, found = rows[group], None
        if len(group) <= max(group_rows, smallest):
            is_small = len(group) <= max(SMALLEST_GROUP, smallest)
            found = _search(members, count, np.inf if is_small else deadline)
        if found is None:
            groups += group[_along_a_line(members, rng)].tensor_split(2)
        else:
            nearest[group] = group[found]
    return nearest.cpu().numpy().astype(np.int32)


def _along_a_line(rows: ScaledRows, rng: np.random.Generator) -> Tensor:
    """The order of the rows along the line through two random ones."""
    start, end = rng.choice(len(rows), 2, replace=False).tolist()
    return (rows.squared_distances(start) - rows.squared_distances(end)).argsort(stable=True)


def _search(rows: ScaledRows, count: int, deadline: float) -> Tensor | None:
    """Compares every pair of rows; gives up at the deadline."""
    narrow = [column.long() for column in rows.labels.T if column.max() < _MOST_ONE_HOT]
    wide = [column.contiguous() for column in rows.labels.T if column.max() >= _MOST_ONE_HOT]
    # Two one-hot cells differ where a label does, so each carries half of its cost.
    one_hot = [functional.one_hot(column) * 0.5**0.5 for column in narrow]
    points = torch.cat([rows.numbers - rows.numbers.mean(dim=0), *one_hot], dim=1)
    norms = points.square().sum(dim=1)
    tile = max(_PAIRS_AT_ONCE.get(points.device.type, _PAIRS_AT_ONCE["cpu"]) // len(rows), 1)
    nearest = torch.empty(len(rows), count, dtype=torch.long, device=points.device)
    for start in range(0, len(rows), tile):
        if time.monotonic() > deadline:
            return None
        asking = slice(start, start + tile)
        # Less the asking row's own norm, which changes no ranking.
        distances = torch.addmm(norms, points[asking], points.T, alpha=-2)
        for column in wide:
            distances += column[asking, None] != column
        distances.diagonal(start).fill_(torch.inf)
        nearest[asking] = distances.topk(count, largest=False).indices
    return nearest
