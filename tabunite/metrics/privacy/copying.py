"""Real rows in the output.

Some rows coincide by nature. Each share therefore has an ideal: the same share among held-out people or,
where those are few, among training people who are each compared with all the others.
"""

import math
from collections.abc import Callable

import numpy as np
import pandas as pd

from tabunite.metrics.distance import MetricSpace
from tabunite.metrics.neighbours import MIN_ASKING, Neighbours, asking_limit
from tabunite.metrics.privacy.chance import allow_for_chance
from tabunite.metrics.results import Gated, NotScorableError, Scores, share_noise
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, choose

NEAR_COPY_RATIO = 1 / 3
NEAR_COPY_ROWS = 5_000
_ENOUGH_OUTSIDERS = 200


def score_copies(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    cells, distinct = pd.factorize(tables.train.hashes(tables.columns))
    holders = tables.train.holders(cells, len(distinct))

    def holders_of(rows: Rows) -> np.ndarray:
        return np.append(holders, 0)[pd.Index(distinct).get_indexer(pd.Index(rows.hashes(tables.columns)))]

    matched = holders_of(tables.synthetic)
    natural = _natural(tables, lambda rows: holders_of(rows) > 0, lambda: holders[cells] > 1)
    share = _share(tables, matched > 0, natural)
    scores.add_gated(
        "copied_share", *allow_for_chance(share, tables, tables.columns, tables.synthetic, _equal_rows, rng)
    )
    scores.metrics |= {
        "copied_rows": float(np.sum(matched > 0)),
        "copied_unique_rows": float(np.sum(matched == 1)),
        "copied_common_rows": float(np.sum(matched > 1)),
    }


def _equal_rows(view: list[AlignedColumn], real: Rows, rows: Rows) -> np.ndarray:
    """A real row that each row equals, or -1."""
    distinct, first = np.unique(real.hashes(view), return_index=True)
    return np.append(first, -1)[pd.Index(distinct).get_indexer(pd.Index(rows.hashes(view)))]


def score_repeats(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """Where every row is common, a copy still shows: it repeats each exactly as often as the real table."""
    real, synthetic = (
        pd.Series(rows.hashes(tables.columns)).value_counts() for rows in (tables.train, tables.synthetic)
    )
    real = real[real > 1]
    if real.empty:
        raise NotScorableError("no real row repeats")
    matched = synthetic.reindex(real.index) == real
    # Drawing from the real rows themselves matches more often than any honest generator does: Poisson's law.
    expected = real * len(tables.synthetic) / len(tables.train)
    ideal = np.exp(real * np.log(expected) - expected - (real + 1).map(math.lgamma)).mean()
    scores.add_gated("matched_count_share", matched.mean(), ideal, share_noise(ideal, len(real), len(real)))


def score_near_copies(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """A near copy lies three times closer to one real person than to any other, at any scale of noise."""
    space = MetricSpace(tables.columns, tables.train)
    limit = max(MIN_ASKING, min(NEAR_COPY_ROWS, asking_limit(space, tables.train) // 4))
    synthetic = tables.synthetic.sample(limit, rng)
    found = [each for view in tables.views if (each := _near_copies(tables, view, synthetic, limit, rng))]
    if not found:
        raise NotScorableError("needs three real people who differ")
    scores.note_sample(
        "Near copies, synthetic rows that ask for a neighbour", len(synthetic), len(tables.synthetic)
    )
    scores.add_gated("near_copy_share", *max(found, key=Gated.excess))


def _near_copies(
    tables: Tables, view: list[AlignedColumn], synthetic: Rows, limit: int, rng: np.random.Generator
) -> Gated | None:
    train, space = tables.train, MetricSpace(view, tables.train)
    neighbours = Neighbours(space, train, power=1)
    if len(np.unique(neighbours.owners)) < 3:
        return None

    def among_members() -> np.ndarray:
        asked = choose(len(train), limit, rng)
        return _copied_rows(neighbours, train.take(asked), neighbours.itself(asked)) >= 0

    natural = _natural(
        tables, lambda rows: _copied_rows(neighbours, rows.sample(limit, rng)) >= 0, among_members
    )
    share = _share(tables, _copied_rows(neighbours, synthetic) >= 0, natural)
    return allow_for_chance(share, tables, view, synthetic, _near_rows, rng)


def _near_rows(view: list[AlignedColumn], real: Rows, rows: Rows) -> np.ndarray:
    return _copied_rows(Neighbours(MetricSpace(view, real), real, power=1), rows)


def _copied_rows(real: Neighbours, rows: Rows, *skipped: np.ndarray) -> np.ndarray:
    """The real row that each row is a near copy of, or -1."""
    points = real.space.place(rows)
    nearest = real.find(points, *skipped)
    second = real.find(points, real.owners[nearest.row], *skipped)
    # Where the labels are a key, such as day and hour, any honest row shares them with just one real row.
    gap, second_gap = (
        np.abs(points.numbers - real.space.place(real.rows, found.row).numbers).sum(axis=1)
        for found in (nearest, second)
    )
    is_near = (nearest.cost <= NEAR_COPY_RATIO * second.cost) & (gap <= NEAR_COPY_RATIO * second_gap)
    return np.where(is_near, nearest.row, -1)


def _natural(
    tables: Tables, of_outsiders: Callable[[Rows], np.ndarray], of_members: Callable[[], np.ndarray]
) -> np.ndarray:
    """Which fresh real rows are marked."""
    if tables.outsiders is None:
        return of_members()
    marked = of_outsiders(tables.outsiders)
    return marked if tables.outsiders.headcount >= _ENOUGH_OUTSIDERS else np.append(marked, of_members())


def _share(tables: Tables, synthetic: np.ndarray, natural: np.ndarray) -> Gated:
    sizes = (tables.people_in(len(rows)) for rows in (synthetic, natural))
    return Gated(synthetic.mean(), natural.mean(), share_noise(natural.mean(), *sizes))
