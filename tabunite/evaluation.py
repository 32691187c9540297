"""Scores beside their yardsticks, and a verdict."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass, field, replace
from importlib.metadata import version
from platform import python_version
from typing import Any

import numpy as np
import pandas as pd
import xgboost

from tabunite.io.names import check_names
from tabunite.metrics.alignment import align
from tabunite.metrics.gate import Check, Outcome, check_gate, limits, resolve_thresholds, worst
from tabunite.metrics.registry import METRICS, PRIVACY_METRICS, UTILITY_METRICS
from tabunite.metrics.results import Scores
from tabunite.metrics.scoring import score_tables
from tabunite.metrics.tables import Tables
from tabunite.metrics.verdict import verdict
from tabunite.privacy.policy import get_policy
from tabunite.settings import Config, Settings
from tabunite.version import __version__

YARDSTICK_ROWS = 100_000
NOISE_ROWS = 2_000  # shuffled rows to train on: more would teach nothing, and trees fit noise slowest of all


@dataclass(frozen=True)
class Evaluation:
    scores: Scores
    yardsticks: dict[str, Scores]  # "real" (the ceiling), "shuffled" (the floor) and "copy"
    checks: list[Check]
    settings: dict[str, Any]
    notes: list[str]  # all subsampling, in words
    tables: Tables = field(repr=False)  # real values, for the report's plots; never serialised

    @property
    def metrics(self) -> dict[str, float]:
        return self.scores.metrics

    @property
    def skipped(self) -> dict[str, str]:
        return self.scores.skipped

    @property
    def outcome(self) -> Outcome:
        """`passed`, `failed` or `not fully tested`."""
        return worst(self.checks).outcome

    @property
    def passed(self) -> bool:
        """Whether nothing failed. Only `outcome` says whether all was tested."""
        return all(check.passed for check in self.checks)

    @property
    def limits(self) -> dict[str, float]:
        return limits(self.metrics, self.settings["thresholds"])

    @property
    def verdict(self) -> list[str]:
        return verdict(self.scores, self.yardsticks, self.checks)

    def to_dict(self) -> dict[str, Any]:
        return {
            "outcome": str(self.outcome),
            "passed": self.passed,
            "verdict": self.verdict,
            "checks": [asdict(check) | {"outcome": str(check.outcome)} for check in self.checks],
            "metrics": self.metrics,
            "limits": self.limits,
            "skipped": self.skipped,
            "yardsticks": {
                name: {"metrics": scores.metrics, "skipped": scores.skipped}
                for name, scores in self.yardsticks.items()
            },
            "details": self.scores.details,
            "notes": self.notes,
            "settings": self.settings,
        }


def evaluate(
    train: pd.DataFrame,
    synthetic: pd.DataFrame,
    holdout: pd.DataFrame | None = None,
    target: Hashable | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    target_scale: str | None = None,
    seed: int | None = None,
    thresholds: Mapping[str, float] | None = None,
    config: Config = None,
) -> Evaluation:
    """Judge `synthetic`, which was made from `train`. `holdout` is real rows that the generator never saw.

    `config` is a settings file, over which the other arguments win. Without either, the seed is 0.
    """
    config = Settings.load(
        config, target=target, kinds=kinds, target_scale=target_scale, seed=seed, thresholds=thresholds
    )
    margins, seed = resolve_thresholds(config.thresholds), config.seed or 0
    if get_policy(config.policy).is_safe and isinstance(train, pd.DataFrame) and not train.empty:
        check_names(train, config)  # the report shows them
    tables = align(train, synthetic, holdout, config)
    scores = score_tables(tables, seed=seed)
    yardsticks = _yardsticks(tables, seed)
    notes = list(scores.notes)
    if max(len(train), 0 if holdout is None else len(holdout)) > YARDSTICK_ROWS:
        notes.append(f"Yardsticks: a random {YARDSTICK_ROWS:,} rows of each larger real table.")
    outsiders = tables.outsiders
    if tables.holdout and (shared := len(tables.holdout) - len(outsiders or ())):
        notes.append(f"Privacy: {shared:,} holdout rows are left out, as their people are in the real table.")
    settings = {
        "rows": {
            "real": len(train),
            "synthetic": len(synthetic),
            "holdout": 0 if holdout is None else len(holdout),
        },
        "people": {"real": tables.train.headcount, "holdout": outsiders.headcount if outsiders else 0},
        "missing": tables.missing,
        "kinds": {column.name: column.kind for column in tables.columns},
        "left_out": tables.left_out,
        "target": tables.target and tables.target.name,
        "target_scale": config.target_scale,
        "seed": seed,
        "thresholds": margins,
        "versions": {"tabunite": __version__, "python": python_version(), "xgboost": xgboost.__version__}
        | {name: version(name) for name in ("numpy", "pandas", "scipy", "scikit-learn")},
    }
    return Evaluation(scores, yardsticks, check_gate(scores.metrics, margins), settings, notes, tables)


def _yardsticks(tables: Tables, seed: int) -> dict[str, Scores]:
    rng = np.random.default_rng([seed, 1])
    train = tables.train.sample(YARDSTICK_ROWS, rng)
    holdout = tables.holdout and tables.holdout.sample(YARDSTICK_ROWS, rng)
    copy = replace(tables, train=train, synthetic=train, holdout=holdout)
    shuffled = train.shuffled(rng).sample(len(tables.synthetic), rng)
    untrained = set(METRICS) - set(UTILITY_METRICS)
    return {
        "real": _real_rows(copy, rng, seed),
        "shuffled": _joined(
            score_tables(replace(copy, synthetic=shuffled), untrained, seed),
            score_tables(replace(copy, synthetic=shuffled.sample(NOISE_ROWS, rng)), UTILITY_METRICS, seed),
        ),
        "copy": score_tables(copy, untrained, seed),
    }


def _real_rows(copy: Tables, rng: np.random.Generator, seed: int) -> Scores:
    """No row may stand on both sides of a score, so the holdout plays the synthetic part in three ways."""
    holdout = copy.holdout
    if holdout is None or len(holdout) < 2:
        return Scores(skipped=dict.fromkeys(METRICS, copy.no_holdout))
    privacy = Scores(skipped=dict.fromkeys(PRIVACY_METRICS, "needs two held-out people"))
    if (outsiders := copy.outsiders) and outsiders.headcount > 1:
        people = rng.permutation(np.unique(outsiders.whose))
        is_first = np.isin(outsiders.whose, people[len(people) // 2 :])
        halves = replace(copy, synthetic=outsiders.take(is_first), holdout=outsiders.take(~is_first))
        privacy = score_tables(halves, PRIVACY_METRICS, seed)
    fidelity = set(METRICS) - {*PRIVACY_METRICS, *UTILITY_METRICS, "c2st_holdout"}
    return _joined(
        score_tables(replace(copy, synthetic=holdout, holdout=None), fidelity, seed),
        score_tables(copy, [*UTILITY_METRICS, "c2st_holdout"], seed),
        privacy,
    )


def _joined(*parts: Scores) -> Scores:
    return Scores(
        metrics={name: value for part in parts for name, value in part.metrics.items()},
        skipped={name: reason for part in parts for name, reason in part.skipped.items()},
    )
