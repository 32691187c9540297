"""What real rows, shuffled rows and a plain copy score, to stand beside a synthetic table's scores."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from tabunite.metrics.registry import METRICS, PRIVACY_METRICS, REGISTRY, UTILITY_METRICS
from tabunite.metrics.related.database import Database
from tabunite.metrics.related.scoring import score_across
from tabunite.metrics.results import Scores
from tabunite.metrics.scoring import score_tables
from tabunite.metrics.tables import Tables, choose

REAL_ROWS, TRAINED_ROWS = 20_000, 100_000
# The floor and the copy are far from any honest score, so a part of the table shows where they lie.
CONTROL_ROWS, CONTROL_COLUMNS, _CONTROL_CELLS = 3_000, 40, 40_000
_FEWEST_HELD_OUT = 200
NOISE_ROWS = 2_000  # shuffled rows to train on: more would teach nothing, and trees fit noise slowest of all
_UNTRAINED = set(METRICS) - set(UTILITY_METRICS)


def real_rows(tables: Tables, seed: int) -> Scores:
    """No row may stand on both sides of a score, so the holdout plays the synthetic part in three ways."""
    rng, scores = np.random.default_rng([seed, 1]), Scores()
    copy = _as_copy(tables, REAL_ROWS, rng, scores, "The real-rows yardstick")
    if copy.holdout is None or len(copy.holdout) < 2:
        return Scores(skipped=dict.fromkeys(METRICS, copy.no_holdout))
    privacy = Scores(skipped=dict.fromkeys(PRIVACY_METRICS, "needs two held-out people"))
    if (outsiders := copy.outsiders) and outsiders.headcount > 1:
        people = rng.permutation(np.unique(outsiders.whose))
        is_first = np.isin(outsiders.whose, people[len(people) // 2 :])
        halves = replace(copy, synthetic=outsiders.take(is_first), holdout=outsiders.take(~is_first))
        privacy = score_tables(halves, PRIVACY_METRICS, seed)
    trained = _as_copy(tables, TRAINED_ROWS, rng, scores if tables.target else Scores(), "Its utility")
    fidelity = _UNTRAINED - {*PRIVACY_METRICS, "c2st_holdout"}
    return _joined(
        scores,
        score_tables(replace(copy, synthetic=copy.holdout, holdout=None), fidelity, seed),
        score_tables(copy, ["c2st_holdout"], seed),
        score_tables(trained, UTILITY_METRICS, seed),
        privacy,
    )


def shuffled_rows(tables: Tables, seed: int) -> Scores:
    rng, scores = np.random.default_rng([seed, 2]), Scores()
    copy = _control(tables, rng, scores)
    shuffled = copy.train.shuffled(rng).sample(len(tables.synthetic), rng)
    return _joined(
        scores,
        score_tables(replace(copy, synthetic=shuffled), _UNTRAINED, seed),
        score_tables(replace(copy, synthetic=shuffled.sample(NOISE_ROWS, rng)), UTILITY_METRICS, seed),
    )


def copied_rows(tables: Tables, seed: int) -> Scores:
    copy = _control(tables, np.random.default_rng([seed, 2]), Scores())
    return _joined(Scores(), score_tables(copy, _UNTRAINED, seed))


def _control(tables: Tables, rng: np.random.Generator, scores: Scores) -> Tables:
    what, count = "The shuffled and copy yardsticks", len(tables.columns)
    if count > CONTROL_COLUMNS:
        chosen = {*choose(count, CONTROL_COLUMNS, rng)}
        columns = [each for at, each in enumerate(tables.columns) if at in chosen or each is tables.target]
        tables = replace(tables, columns=columns)
        scores.notes.append(f"{what}: a random {CONTROL_COLUMNS} of {count:,} columns.")
    copy = _as_copy(tables, min(CONTROL_ROWS, tables.row_limit(_CONTROL_CELLS)), rng, scores, what)
    if tables.holdout is None:
        return copy
    # The holdout shrinks with the table, so that the DCR share keeps its ideal.
    held_out = max(len(tables.holdout) * len(copy.train) // len(tables.train), _FEWEST_HELD_OUT)
    return replace(copy, holdout=tables.holdout.sample(held_out, rng))


def _as_copy(tables: Tables, limit: int, rng: np.random.Generator, scores: Scores, what: str) -> Tables:
    train, holdout = tables.train.sample(limit, rng), tables.holdout and tables.holdout.sample(limit, rng)
    if max(len(tables.train), len(tables.holdout or ())) > limit:
        scores.notes.append(f"{what}: a random {limit:,} rows of each larger real table.")
    return replace(tables, train=train, synthetic=train, holdout=holdout)


def _joined(scores: Scores, *parts: Scores) -> Scores:
    for part in parts:
        scores.update(Scores(part.metrics, part.skipped))
    return scores


def related_yardsticks(database: Database, names: Collection[str], seed: int) -> dict[str, Scores]:
    """The held-out people and the real rows under shuffled keys for realism, and a copy for privacy."""
    train, holdout = database.train, database.holdout
    privacy = [name for name in names if REGISTRY[name].group == "privacy"]
    realism = [name for name in names if not (REGISTRY[name].gate or name.endswith("_holdout"))]
    shuffled = replace(database, synthetic=train.shuffled(np.random.default_rng([seed, 2])))
    found = {
        "real": Scores(),
        "shuffled": score_across(shuffled, set(realism) - {"c2st_tables"}, seed),
        "copy": score_across(replace(database, synthetic=train), privacy, seed),
    }
    # A catalogue is whole in the holdout too, with a fraction of its children, so it would be no ceiling.
    if holdout and set(database.made_up) <= set(train.families.whose):
        found["real"] = score_across(replace(database, synthetic=holdout), realism, seed)
    return {name: _joined(Scores(), scores) for name, scores in found.items()}
