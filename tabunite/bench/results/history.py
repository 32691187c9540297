"""Entering scores in the history."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

import duckdb

from tabunite.bench import chain
from tabunite.bench.cache import ledgers
from tabunite.bench.cache.artifacts import Artifact
from tabunite.bench.cache.fingerprints import fingerprint
from tabunite.bench.cache.home import Home
from tabunite.bench.cache.store import Store
from tabunite.bench.chain import Trial
from tabunite.bench.results import views
from tabunite.bench.steps import filenames
from tabunite.bench.suite import Suite
from tabunite.metrics.gate import Check, check_gate


@dataclass(frozen=True)
class Scored:
    trial: Trial
    artifact: Artifact
    metrics: dict[str, float]
    checks: list[Check]


def read_scores(artifact: Artifact) -> dict[str, float]:
    return json.loads((artifact.folder / filenames.SCORES).read_bytes())


def score(store: Store, trial: Trial) -> Scored:
    artifact = store.get(chain.metrics(trial))
    metrics = read_scores(artifact)
    return Scored(trial, artifact, metrics, check_gate(metrics))


def record(store: Store, results: Sequence[Scored]) -> None:
    """Append the scores that the leaderboard does not stand on already.

    That includes cached ones: after a change is undone, the old scores must be the latest again.
    """
    entries = [_entry(store, result) for result in results]
    with store.home.lock("history"), duckdb.connect() as connection:
        standing = {entry for (entry,) in connection.sql(views.standing_entries(store.home)).fetchall()}
        rows = [
            entry | {"metric": metric, "value": value}
            for entry, result in zip(entries, results, strict=True)
            if entry["entry"] not in standing
            for metric, value in result.metrics.items()
        ]
        if rows:
            ledgers.append(store.home, "history", rows)


def unused_seed(home: Home, suite: Suite) -> int:
    """One above every seed of the suite, and every seed that has been scored on its data sets."""
    query = f"SELECT coalesce(max(seed), 0) FROM {views.history_rows(home)} WHERE list_contains(?, dataset)"
    with duckdb.connect() as connection:
        [(highest,)] = connection.execute(query, [[entry.name for entry in suite.datasets]]).fetchall()
    return 1 + max(highest, *(seed for entry in suite.entries() for seed in entry.seeds))


def _entry(store: Store, result: Scored) -> dict[str, object]:
    trial = result.trial
    split = store.get(chain.split(trial.dataset))
    file = f"{filenames.SAMPLE_TABLES}.parquet" if trial.dataset.is_related else filenames.SAMPLE
    sample = store.get(chain.sample(trial)).folder / file
    modules = {module for step in chain.metrics(trial).lineage() for module in step.modules}
    settings = trial.dataset.settings
    rules = [
        rule for each in (settings, *settings.get("tables", {}).values()) for rule in each.get("rules", [])
    ]
    row = trial.describe() | {
        "split": split.notes["split"],
        "run_key": result.artifact.key,
        "code_version": store.code.fingerprint(modules),
        "data_version": fingerprint([split.digest(), chain.task(trial.dataset), rules]),
        "is_control": trial.spec.is_control,
        "failed_checks": [check.name for check in result.checks if not check.passed],
        "sample_path": sample.relative_to(store.home.root).as_posix(),
    }
    return row | {"entry": fingerprint(row)}
