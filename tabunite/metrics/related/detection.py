"""Can boosted trees tell real parents and histories from synthetic ones? The worst table counts."""

import math
from collections.abc import Callable
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd

from tabunite.metrics.fidelity.detection import boosted
from tabunite.metrics.privacy.ranking import area_under_curve
from tabunite.metrics.related.database import Database, Side
from tabunite.metrics.related.summaries import Features, Histories, aggregates, readable, sequence_features
from tabunite.metrics.results import Gated, NotScorableError, Scores
from tabunite.metrics.tables import AlignedColumn, choose, finite

FOLDS = 5
MOST_ROWS = 20_000  # of each side
_FEWEST_OWNERS = 4 * FOLDS  # with fewer, the folds are made of the owners one level down
_FLOAT32_SAFE = 1e30

# The features of one side of a table, and for each of their rows the owner that must stay in one fold.
Describe = Callable[[Database, Side, str], tuple[Features, np.ndarray]]


@dataclass(frozen=True)
class Detection:
    score: float
    auc: float
    accuracy: float
    rows: int  # of each side
    owners: int  # of the side that has fewer
    uses: dict[str, float]  # each feature's share of the trees' gain, the largest first


def score_aggregates(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    _detect_all("c2st_aggregates", _parents(database), _aggregates, database, database.train, scores, rng)


def score_aggregates_holdout(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    holdout, tables = database.require_holdout(), _of_people(database, _parents(database))
    _detect_all("c2st_aggregates_holdout", tables, _aggregates, database, holdout, scores, rng)


def score_sequences(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    _detect_all("c2st_sequence", _ordered(database), _sequences, database, database.train, scores, rng)


def score_sequences_holdout(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    holdout, tables = database.require_holdout(), _of_people(database, _ordered(database))
    _detect_all("c2st_sequence_holdout", tables, _sequences, database, holdout, scores, rng)


def score_single_tables(database: Database, scores: Scores, rng: np.random.Generator) -> None:
    tables = [name for name in database.made_up if database.columns(name)]
    _detect_all("c2st_tables", tables, _own_columns, database, database.train, scores, rng)


def _parents(database: Database) -> list[str]:
    if not database.links:
        raise NotScorableError("no table refers to another that is no lookup")
    return list(dict.fromkeys(reference.table for _, reference in database.links))


def _ordered(database: Database) -> list[str]:
    if not database.sequences:
        raise NotScorableError("no table's rows have an order")
    return database.sequences


def _of_people(database: Database, tables: list[str]) -> list[str]:
    """A catalogue is the same one in the holdout, so it is no fresh sample."""
    return [name for name in tables if name in database.train.families.whose]


def _own_columns(database: Database, side: Side, table: str) -> tuple[Features, np.ndarray]:
    return {each: side.rows[table][each] for each in database.columns(table)}, _owners(database, side, table)


def _aggregates(database: Database, side: Side, table: str) -> tuple[Features, np.ndarray]:
    return aggregates(database, side, table), _owners(database, side, table)


def _sequences(database: Database, side: Side, table: str) -> tuple[Features, np.ndarray]:
    histories, reference = Histories.of(database, side, table), database.graph.owner(table)
    assert reference is not None
    owners = _owners(database, side, reference.table)[histories.owners]
    return sequence_features(database, table, histories), owners


def _owners(database: Database, side: Side, table: str) -> np.ndarray:
    """Each row's highest owner. A row without one is its own."""
    own = np.arange(side.size(table))
    if (reference := database.graph.owner(table)) is None:
        return own
    rows = side.families.parents[table, reference]
    above = np.r_[_owners(database, side, reference.table), 0, 0][rows]
    owners = pd.factorize(np.where(rows >= 0, above, -1 - own))[0]
    return owners if owners.max(initial=0) >= _FEWEST_OWNERS else own


def _detect_all(
    name: str,
    tables: list[str],
    describe: Describe,
    database: Database,
    real: Side,
    scores: Scores,
    rng: np.random.Generator,
) -> None:
    found = {}
    for table in tables:
        sides = [describe(database, side, table) for side in (real, database.synthetic)]
        seeds = rng.integers(2**32, size=2)
        if database.synthetic.is_rewired:  # the same owners stand on both sides, and each in one fold
            seeds[1] = seeds[0]
        if detection := _detect(sides, seeds):
            found[table] = detection
            available = sum(len(owners) for _, owners in sides)
            scores.note_sample(f"{name}, {table}, both sides", 2 * detection.rows, available)
    if not found:
        raise NotScorableError(f"{FOLDS}-fold detection needs {FOLDS} owners on each side")
    scores.places[name] = max(found, key=lambda table: found[table].auc)
    worst = found[scores.places[name]]
    scores.metrics |= {name: worst.score, f"{name}_accuracy": worst.accuracy, f"{name}_auc": worst.auc}
    scores.details[name] = {table: asdict(each) for table, each in found.items()}
    if real is database.train:
        _enter_inversion(found, scores)


def _enter_inversion(found: dict[str, Detection], scores: Scores) -> None:
    """A copy's twin teaches the detector the wrong side for it, which brings the AUC well under 0.5."""
    name = "detector_inversion"
    for table, each in found.items():
        inversion = Gated(max(0.5 - each.auc, 0), 0, 1 / math.sqrt(3 * each.owners))
        if name not in scores.metrics or inversion.excess() > scores.gated(name).excess():
            scores.add_worst(name, {table: inversion})


def _detect(sides: list[tuple[Features, np.ndarray]], seeds: np.ndarray) -> Detection | None:
    count = min(MOST_ROWS, *(len(owners) for _, owners in sides))
    rngs = [np.random.default_rng(seed) for seed in seeds]
    chosen = [choose(len(owners), count, rng) for (_, owners), rng in zip(sides, rngs, strict=True)]
    owners = [pd.factorize(each[rows])[0] for (_, each), rows in zip(sides, chosen, strict=True)]
    if (fewest := min(each.max(initial=-1) + 1 for each in owners)) < FOLDS:
        return None
    folds = np.concatenate(
        [rng.permutation(each.max() + 1)[each] % FOLDS for each, rng in zip(owners, rngs, strict=True)]
    )
    (real, _), (made, _) = sides
    matrix = np.column_stack(
        [
            _as_numbers(column, np.r_[real[column][chosen[0]], theirs[chosen[1]]])
            for column, theirs in zip(real, made.values(), strict=True)
        ]
    )
    is_real, aucs, right, gains = np.arange(2 * count) < count, [], 0, np.zeros(len(real))
    for fold in range(FOLDS):
        is_tested = folds == fold
        guesses, weights = boosted(matrix[~is_tested], is_real[~is_tested], matrix[is_tested])
        aucs.append(area_under_curve(guesses, int(is_real[is_tested].sum())).value)
        right, gains = right + int(np.sum((guesses > 0.5) == is_real[is_tested])), gains + weights
    shares = zip((column.name for column in real), (gains / (gains.sum() or 1)).tolist(), strict=True)
    auc, ranked = float(np.mean(aucs)), dict(sorted(shares, key=lambda each: -each[1]))
    return Detection(min(2 - 2 * auc, 1.0), auc, right / (2 * count), count, int(fewest), ranked)


def _as_numbers(column: AlignedColumn, values: np.ndarray) -> np.ndarray:
    """A label is its rank by frequency on both sides. Numbers are centred, so that 32 bits keep a time."""
    if not column.numeric:
        return np.argsort(np.argsort(-np.bincount(values), kind="stable"))[values].astype(np.float32)
    middle = np.median(known) if len(known := finite(values)) else 0
    return (readable(values) - middle).clip(-_FLOAT32_SAFE, _FLOAT32_SAFE).astype(np.float32)
