"""A membership attack that allows for how typical each person is.

The plain distance to the nearest synthetic row mostly says who is an outlier. This attack asks how many
synthetic rows crowd round a person, beyond what the real people near them lead one to expect.
"""

import numpy as np

from tabunite.metrics.privacy.ranking import area_under_curve
from tabunite.metrics.results import Gated, Scores
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, stack

ATTACKED_PEOPLE = 400  # members, and as many outsiders
_COMPARED_CELLS = 2_000_000_000  # attacked rows x compared rows x columns
_LEAST_COMPARED = 2_000
_ALL_RANKS = 3.0  # a number's lowest and highest values are as far apart as this many different labels
_BANDWIDTH = 0.35  # in different labels
_BLOCK = 100_000  # pairs at once, so that they stay in the processor's cache


def score_exposure(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    outsiders = tables.require_outsiders().one_each(rng).sample(ATTACKED_PEOPLE, rng)
    members = tables.train.one_each(rng).sample(ATTACKED_PEOPLE, rng)
    attacked = stack(members, outsiders)
    limit = max(_LEAST_COMPARED, tables.row_limit(_COMPARED_CELLS) // len(attacked))
    synthetic = tables.synthetic.sample(limit, rng)
    scores.note_sample(
        "Calibrated membership, synthetic rows compared", len(synthetic), len(tables.synthetic)
    )
    found = []
    for view in tables.views:
        # Nothing below knows who is a member, so an honest table scores 0.5 whatever its shape.
        real, made = (_place(rows, attacked, view) for rows in (attacked, synthetic))
        crowding, expected = _log_density(view, real, made), _log_density(view, real, real)
        trend = np.column_stack([np.ones(len(attacked)), expected])
        exposure = crowding - trend @ np.linalg.lstsq(trend, crowding)[0]
        found.append(area_under_curve(exposure.round(4), len(members)))
    scores.add_gated("exposure_auc", *max(found, key=Gated.excess))


def _place(rows: Rows, real: Rows, view: list[AlignedColumn]) -> list[np.ndarray]:
    """Numbers as ranks among the real ones, so that a long tail does not squeeze the rest together."""
    placed = []
    for column in view:
        cells = rows[column]
        if column.numeric:
            known = np.sort(real[column])
            ranks = np.searchsorted(known, cells, "left") + np.searchsorted(known, cells, "right")
            cells = (ranks * _ALL_RANKS / (2 * len(known))).astype(np.float32)
        placed.append(cells)
    return placed


def _log_density(view: list[AlignedColumn], asking: list[np.ndarray], rows: list[np.ndarray]) -> np.ndarray:
    """Of `rows` round each asking row, under a Laplace kernel. No row counts towards its own."""
    count, size = len(asking[0]), max(1, _BLOCK // len(rows[0]))
    density = np.empty(count)
    for start in range(0, count, size):
        block = np.arange(start, min(start + size, count))
        distance = np.zeros((len(block), len(rows[0])), np.float32)
        for column, ours, theirs in zip(view, asking, rows, strict=True):
            distance += np.abs(ours[block, None] - theirs) if column.numeric else ours[block, None] != theirs
        if rows is asking:
            distance[block - start, block] = np.inf
        least = distance.min(axis=1, keepdims=True)
        density[block] = (
            np.log(np.exp((least - distance) / _BANDWIDTH).sum(axis=1)) - least[:, 0] / _BANDWIDTH
        )
    return density
