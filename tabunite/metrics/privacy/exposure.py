"""A membership attack that allows for how typical each person is.

The plain distance to the nearest synthetic row mostly says who is an outlier. This attack asks how many
synthetic rows crowd round a person, beyond what the real people near them lead one to expect.

Few held-out people make that a weak test, so it is also pooled with one in which every real person counts:
do synthetic rows lie nearer to the members than each real person lies to the other members?
"""

import math

import numpy as np

from tabunite.metrics.privacy.chance import without_restated
from tabunite.metrics.privacy.ranking import area_under_curve
from tabunite.metrics.results import Gated, Scores
from tabunite.metrics.tables import AlignedColumn, Rows, Tables, stack

ATTACKED_PEOPLE = 400  # members, and as many outsiders
_COMPARED_CELLS = 2_000_000_000  # attacked rows x compared rows x columns
_LEAST_COMPARED = 2_000
_ALL_RANKS = 3.0  # a number's lowest and highest values are as far apart as this many different labels
_BANDWIDTH = 0.35  # in different labels
_MUTUAL = 1.3  # neighbours come in pairs, which widens the error of their distances
_CORRELATION = 0.5  # of the two tests' errors, since they look at the same people
_FEWEST_COLUMNS = 3  # with fewer, a row is near a member as soon as its cells are spread as theirs are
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
    found, pooled = [], []
    for view in tables.views:
        # Nothing below knows who is a member, so an honest table scores 0.5 whatever its shape.
        real, made = (_place(rows, attacked, view) for rows in (attacked, synthetic))
        crowding, of_made = _survey(view, real, made, len(members))
        expected, of_real = _survey(view, real, real, len(members))
        trend = np.column_stack([np.ones(len(attacked)), expected])
        exposure = crowding - trend @ np.linalg.lstsq(trend, crowding)[0]
        found.append(area_under_curve(exposure.round(4), len(members)))
        if _has_enough_columns(view, attacked):
            pooled.append(_pool(found[-1], of_made, of_real))
    scores.add_gated("exposure_auc", *max(found, key=Gated.excess))
    if pooled:
        scores.add_gated("pooled_auc", *max(pooled, key=Gated.excess))
    else:
        scores.skipped["pooled_auc"] = f"needs {_FEWEST_COLUMNS} columns that do not restate one another"


def _has_enough_columns(view: list[AlignedColumn], real: Rows) -> bool:
    """Not counting a label that another one decides, such as a town's region."""
    counted: list[AlignedColumn] = []
    for column in without_restated(view, real):
        if column.numeric or not any(_is_tied(column, other, real) for other in counted if not other.numeric):
            counted.append(column)
        if len(counted) == _FEWEST_COLUMNS:
            return True
    return False


def _is_tied(first: AlignedColumn, second: AlignedColumn, real: Rows) -> bool:
    counts = [len(np.unique(real.hashes(part))) for part in ([first], [second], [first, second])]
    return counts[2] == max(counts[:2])


def _pool(exposure: Gated, of_made: np.ndarray, of_real: np.ndarray) -> Gated:
    """The mean of two AUCs, given how far synthetic and real rows lie from the nearest member."""
    # Equal rows are left out, since drawn rows land on a grid's rows and its own never do.
    of_made, of_real = of_made[of_made > 0], of_real[of_real > 0]
    if not len(of_made) or not len(of_real):
        return exposure
    nearness = area_under_curve(-np.append(of_made, of_real).round(4), len(of_made))
    ours, theirs = exposure.noise, _MUTUAL * nearness.noise
    noise = math.sqrt(ours**2 + theirs**2 + 2 * _CORRELATION * ours * theirs) / 2
    # Rows that merely huddle in the middle are near everyone, so nearness can only confirm the attack.
    return Gated((exposure.value + min(nearness.value, exposure.value)) / 2, 0.5, noise)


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


def _survey(
    view: list[AlignedColumn], asking: list[np.ndarray], rows: list[np.ndarray], members: int
) -> tuple[np.ndarray, np.ndarray]:
    """The log density of `rows` round each asking row, and each row's distance to the nearest member.

    The kernel is Laplace's, and no row counts towards its own. The members come first among those asking.
    """
    count, size = len(asking[0]), max(1, _BLOCK // len(rows[0]))
    density, to_member = np.empty(count), np.full(len(rows[0]), np.inf)
    for start in range(0, count, size):
        block = np.arange(start, min(start + size, count))
        distance = np.zeros((len(block), len(rows[0])), np.float32)
        for column, ours, theirs in zip(view, asking, rows, strict=True):
            distance += np.abs(ours[block, None] - theirs) if column.numeric else ours[block, None] != theirs
        if rows is asking:
            distance[block - start, block] = np.inf
        np.minimum(to_member, distance[block < members].min(axis=0, initial=np.inf), out=to_member)
        least = distance.min(axis=1, keepdims=True)
        density[block] = (
            np.log(np.exp((least - distance) / _BANDWIDTH).sum(axis=1)) - least[:, 0] / _BANDWIDTH
        )
    return density, to_member
