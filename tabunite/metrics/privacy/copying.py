"""Real rows and real personal values in the output.

Some rows and names coincide by nature. Each share therefore has an ideal: the same share among holdout
rows or, without a holdout, among training rows that are each compared with all the others.
"""

import numpy as np
import pandas as pd
from scipy.stats import poisson

from tabunite.metrics.distance import MetricSpace, Points
from tabunite.metrics.neighbours import MIN_ASKING, Neighbours, asking_limit
from tabunite.metrics.results import NotScorableError, Scores, share_noise
from tabunite.metrics.tables import MISSING, AlignedColumn, Tables, choose, label_counts
from tabunite.privacy.policy import SAFE

NEAR_COPY_RATIO = 1 / 3
NEAR_COPY_ROWS = 5_000
_CONTACT = r"@|(?:\d\D{0,2}){7}"  # e-mail addresses, and phone, card and account numbers


def score_copies(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    real = pd.Series(tables.train.hashes(tables.columns))
    copied = pd.Series(tables.synthetic.hashes(tables.columns)).isin(real)
    if tables.holdout is None:
        natural = real.duplicated(keep=False)
    else:
        natural = pd.Series(tables.holdout.hashes(tables.columns)).isin(real)
    _add_share(scores, "copied_share", copied.to_numpy(), natural.to_numpy())
    scores.metrics["copied_rows"] = float(copied.sum())


def score_repeats(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """Where every row is common, a copy still shows: it repeats each exactly as often as the real table."""
    real, synthetic = (
        pd.Series(rows.hashes(tables.columns)).value_counts() for rows in (tables.train, tables.synthetic)
    )
    real = real[real > 1]
    if real.empty:
        raise NotScorableError("no real row repeats")
    matched = synthetic.reindex(real.index) == real
    # Drawing from the real rows themselves matches more often than any honest generator does.
    ideal = poisson.pmf(real, real * len(tables.synthetic) / len(tables.train)).mean()
    scores.add_gated("matched_count_share", matched.mean(), ideal, share_noise(ideal, len(real), len(real)))


def score_near_copies(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """A near copy lies three times closer to one training row than to any other, at any scale of noise."""
    space = MetricSpace(tables.columns, tables.train)
    neighbours = Neighbours(space, tables.train, power=1)
    if len(neighbours.distinct) < 3:
        raise NotScorableError("needs three distinct real rows")
    limit = max(MIN_ASKING, min(NEAR_COPY_ROWS, asking_limit(space, tables.train) // 4))
    synthetic = tables.synthetic.sample(limit, rng)
    scores.note_sample(
        "Near copies, synthetic rows that ask for a neighbour", len(synthetic), len(tables.synthetic)
    )

    def is_near_copy(points: Points, *skipped: np.ndarray) -> np.ndarray:
        nearest = neighbours.find(points, *skipped)
        second = neighbours.find(points, nearest.row, *skipped)
        # Where the labels are a key, such as day and hour, any honest row shares them with just one real row.
        gap, second_gap = (
            np.abs(points.numbers - space.place(tables.train, found.row).numbers).sum(axis=1)
            for found in (nearest, second)
        )
        return (nearest.cost <= NEAR_COPY_RATIO * second.cost) & (gap <= NEAR_COPY_RATIO * second_gap)

    if tables.holdout is None:
        asked = choose(len(tables.train), limit, rng)
        natural = is_near_copy(space.place(tables.train, asked), neighbours.itself(asked))
    else:
        natural = is_near_copy(space.place(tables.holdout.sample(limit, rng)))
    _add_share(scores, "near_copy_share", is_near_copy(space.place(synthetic)), natural)


def score_personal_values(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    if not tables.private:
        raise NotScorableError("the table has no identifier, personal or free-text column")
    found = {column.name: _real_values(column, tables) for column in tables.private}
    scores.details["personal_share"] = {
        name: {"rows": int(real.sum()), "share": float(real.mean()), "ideal": float(natural.mean())}
        for name, (real, natural) in found.items()
    }
    # Row numbers and other made-up keys recur in any honest table, so identifiers are listed but not judged.
    personal = [column for column in tables.private if column.kind != "identifier"]
    if not personal:
        raise NotScorableError("the table has no personal or free-text column")
    worst = max(personal, key=lambda column: found[column.name][0].mean() - found[column.name][1].mean())
    _add_share(scores, "personal_share", *found[worst.name])
    contacts = {"real_contacts": 0.0, "recurring_contacts": 0.0}
    for column in personal:
        synthetic, natural = (_contacts(column, *side) for side in _holders(column, tables))
        contacts["recurring_contacts" if natural else "real_contacts"] += synthetic
    scores.metrics |= contacts


def _holders(column: AlignedColumn, tables: Tables) -> list[tuple[np.ndarray, np.ndarray]]:
    """For synthetic rows and for fresh real ones: their codes, and how many other real rows hold each."""
    counts = label_counts(column, tables.train)
    counts[MISSING] = 0
    synthetic, fresh = tables.synthetic[column], (tables.holdout or tables.train)[column]
    return [(synthetic, counts[synthetic]), (fresh, counts[fresh] - (tables.holdout is None))]


def _real_values(column: AlignedColumn, tables: Tables) -> list[np.ndarray]:
    """Values that many rows hold, such as a placeholder or a common first name, point at nobody."""
    return [(holders > 0) & (holders < SAFE.least_people) for _, holders in _holders(column, tables)]


def _contacts(column: AlignedColumn, codes: np.ndarray, holders: np.ndarray) -> int:
    assert column.labels is not None
    return int(pd.Series(column.labels[codes[holders > 0]]).str.contains(_CONTACT).sum())


def _add_share(scores: Scores, name: str, synthetic: np.ndarray, natural: np.ndarray) -> None:
    ideal = natural.mean()
    scores.add_gated(name, synthetic.mean(), ideal, share_noise(ideal, len(synthetic), len(natural)))
