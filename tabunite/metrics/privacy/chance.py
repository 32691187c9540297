"""How often honest rows meet real ones, although real rows never meet each other.

The rows of a grid or of a deduplicated list keep apart as no drawn rows do, so fresh real rows are too low
a yardstick for them. Two others hold for any table: people whom the generator never saw are met as often
as its own, and columns that are drawn apart know of no row.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from tabunite.metrics.results import Gated, share_noise
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, finite, stack

_DRAWN_APART = 2_000  # rows
_GLANCE = 200  # rows that tell most columns' orders apart

# Given columns, real rows and other rows: the real row that each of the others meets, or -1.
Meeting = Callable[[list[AlignedColumn], Rows, Rows], np.ndarray]


def allow_for_chance(
    share: Gated,
    tables: Tables,
    view: list[AlignedColumn],
    synthetic: Rows,
    meet: Meeting,
    rng: np.random.Generator,
) -> Gated:
    """The share of `synthetic` that meets a training row, against whichever yardstick explains it best."""
    if share.excess() <= 0:
        return share
    own = without_restated(view, tables.train)
    apart = Rows({column.name: _draw_alone(column, tables.train, rng) for column in own})
    ideal = float(np.mean(meet(own, tables.train, apart) >= 0))
    found = [share, Gated(share.value, ideal, share_noise(ideal, len(synthetic), len(apart)))]
    if tables.outsiders is not None:
        everyone = stack(tables.train, tables.outsiders)
        hits = _hits(everyone, view, meet(view, everyone, synthetic))
        weight = len(tables.train) / len(tables.outsiders)
        inside, expected = hits[: len(tables.train)].sum(), weight * hits[len(tables.train) :].sum()
        # What is left to chance is who was held out, and each person takes all their meetings with them.
        by_person = np.bincount(everyone.whose, hits)
        lump = np.average(by_person, weights=by_person) if hits.any() else 0
        noise = math.sqrt(share.noise**2 + lump * max(expected, ideal) * (1 + weight))
        found.append(Gated(share.value, share.value - inside + expected, noise))
    return min(found, key=Gated.excess)


def without_restated(view: list[AlignedColumn], real: Rows) -> list[AlignedColumn]:
    """A number that only rises or falls with another, as one price in two currencies, says nothing new."""
    first: dict[bytes, AlignedColumn] = {}

    def is_restated(column: AlignedColumn) -> bool:
        other = first.setdefault(_order(real[column][:_GLANCE]), column)
        return other is not column and _order(real[other]) == _order(real[column])

    return [column for column in view if not (column.numeric and is_restated(column))]


def _order(cells: np.ndarray) -> bytes:
    """The ranks, whichever end they are counted from."""
    return min(np.unique(each, return_inverse=True)[1].tobytes() for each in (cells, -cells))


def _draw_alone(column: AlignedColumn, real: Rows, rng: np.random.Generator) -> np.ndarray:
    """Numbers fall between the real ones in the column's own steps, so only a crowded one repeats them."""
    known, at = np.sort(real[column]), rng.integers(len(real), size=_DRAWN_APART)
    if not column.numeric or not len(gaps := np.diff(np.unique(finite(known)))):
        return known[at]
    beside = known.take(at + rng.choice([-1, 1], len(at)), mode="clip")
    steps = (beside - known[at]) / gaps.min() * rng.uniform(0, 0.5, len(at))
    return known[at] + gaps.min() * np.where(np.isfinite(steps), steps, 0).round()


def _hits(real: Rows, view: list[AlignedColumn], met: np.ndarray) -> np.ndarray:
    """For each real row, the share of all rows that meet it. Twins divide theirs."""
    twin = pd.factorize(real.hashes(view))[0]
    sizes = np.bincount(twin)
    return (np.bincount(twin[met[met >= 0]], minlength=len(sizes)) / sizes)[twin] / len(met)
