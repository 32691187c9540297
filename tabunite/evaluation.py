"""Scores beside their yardsticks, and a verdict."""

from collections.abc import Hashable, Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from html import escape
from importlib.metadata import version
from platform import python_version
from typing import Any, NamedTuple, Self

import pandas as pd
import xgboost

from tabunite.errors import TabUniteError
from tabunite.hashing import file_sha256
from tabunite.io.folders import only_database, table_files
from tabunite.io.locations import Location, file_of
from tabunite.io.names import check_names
from tabunite.keys import KeyGraph
from tabunite.metrics import yardsticks
from tabunite.metrics.alignment import align
from tabunite.metrics.answers import Answer, private_answer, sharing_answer, trust_answer
from tabunite.metrics.gate import Check, Outcome, check_gate, limits, resolve_thresholds, worst
from tabunite.metrics.registry import REGISTRY, RELATED_SCORERS, UTILITY_METRICS
from tabunite.metrics.related.database import Database, align_database
from tabunite.metrics.related.history import HISTORY_METRICS, as_history
from tabunite.metrics.related.scoring import score_across, score_database
from tabunite.metrics.results import Scores
from tabunite.metrics.scoring import score_tables
from tabunite.metrics.tables import Tables
from tabunite.metrics.verdict import verdict
from tabunite.privacy.guarantee import Guarantee
from tabunite.privacy.policy import get_policy
from tabunite.schema.keys.families import Frames
from tabunite.schema.keys.finding import find_keys_to_fit
from tabunite.settings import Config, Settings
from tabunite.version import __version__

Data = pd.DataFrame | Frames
_ROLES = ("real", "synthetic", "holdout")


class Part(NamedTuple):
    """One table's values and its own scores."""

    tables: Tables
    scores: Scores
    like: Tables | None = None  # with only the real rows that meet the conditions, if there were any

    @property
    def compared(self) -> Tables:
        return self.like or self.tables


@dataclass(frozen=True)
class Subject:
    """What was judged, as far as is known."""

    name: str = ""  # of the file, folder or database
    hashes: dict[str, str] = field(default_factory=dict)  # SHA-256 by file
    model: str = ""
    steering: str = ""  # the conditions that its rows were drawn under, and what they are compared with
    is_written: bool = True  # False if the rows failed, and so never reached the file

    @classmethod
    def at(cls, location: Location) -> Self:
        """A file or a folder as it is now. A database on a server has a name alone."""
        if (path := file_of(location)) is None:
            return cls(str(location))
        files = [path]
        if path.is_dir():
            files = sorted(table_files(path)[0].values()) or list(filter(None, [only_database(path)]))
        return cls(path.resolve().name, {each.name: file_sha256(each) for each in files})


@dataclass(frozen=True, repr=False)
class Evaluation:
    scores: Scores  # of related tables, the worst table's
    yardsticks: dict[str, Scores]  # "real" (the ceiling), "shuffled" (the floor) and "copy"
    checks: list[Check]
    settings: dict[str, Any]
    notes: list[str]  # all subsampling, in words
    # Real values, for the report's plots, which are never serialised. A lone table's name is "".
    parts: dict[str, Part]
    database: Database | None = None  # of related tables and of a history
    subject: Subject = field(default_factory=Subject)
    guarantee: Guarantee | None = None  # of a differentially private model
    day: date = field(default_factory=date.today)

    @property
    def tables(self) -> Tables:
        """Of the only table, or else of the first."""
        return next(iter(self.parts.values())).tables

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

    @property
    def sharing(self) -> Answer:
        """May it be shared, why, and what to do next."""
        if self.guarantee:
            return private_answer(self.scores, self.checks, self.limits, self.guarantee.epsilon)
        whose = self.database.train.families.whose if self.database else {}
        return sharing_answer(self.scores, self.checks, self.limits, self.parts.keys() - {"", *whose})

    @property
    def trust(self) -> Answer:
        """How like the real data it is."""
        return trust_answer(self.scores, self.yardsticks["real"].metrics, self.checks)

    def to_dict(self) -> dict[str, Any]:
        tables = {
            name: {key: getattr(part.scores, key) for key in ("metrics", "skipped", "details")}
            for name, part in self.parts.items()
            if name
        }
        return {
            "outcome": str(self.outcome),
            "passed": self.passed,
            "verdict": self.verdict,
            "answers": {"sharing": asdict(self.sharing), "trust": asdict(self.trust)},
            "subject": asdict(self.subject),
            "checks": [asdict(check) | {"outcome": str(check.outcome)} for check in self.checks],
            "metrics": self.metrics,
            "limits": self.limits,
            "places": self.scores.places,
            "skipped": self.skipped,
            "yardsticks": {
                name: {"metrics": scores.metrics, "skipped": scores.skipped}
                for name, scores in self.yardsticks.items()
            },
            "details": self.scores.details,
            "tables": tables,
            "notes": self.notes,
            "settings": self.settings,
        }

    def __repr__(self) -> str:
        return "\n".join(line for each in (self.sharing, self.trust) for line in _lines(each, "  "))

    def _repr_html_(self) -> str:
        """For notebooks."""
        blocks = []
        for answer in (self.sharing, self.trust):
            headline, *lines = map(escape, _lines(answer, ""))
            blocks.append(f"<h4>{headline}</h4><ul>{''.join(f'<li>{line}</li>' for line in lines)}</ul>")
        return "".join(blocks)


def _lines(answer: Answer, indent: str) -> list[str]:
    reasons = [f"{each.place}: {each.finding}" if each.place else each.finding for each in answer.reasons]
    return [answer.headline, *(indent + line for line in [*reasons, *(f"Next: {x}" for x in answer.steps)])]


def evaluate(
    train: Data,
    synthetic: Data,
    holdout: Data | None = None,
    target: Hashable | None = None,
    *,
    kinds: Mapping[str, str] | None = None,
    target_scale: str | None = None,
    seed: int | None = None,
    thresholds: Mapping[str, float] | None = None,
    config: Config = None,
) -> Evaluation:
    """Judge `synthetic`, which was made from `train`. `holdout` is real rows that the generator never saw.

    Each is a frame, or for related tables a dict of frames, where a column is named as `TABLE.COLUMN`.
    `config` is a settings file, over which the other arguments win. Without either, the seed is 0.
    """
    config = Settings.load(
        config, target=target, kinds=kinds, target_scale=target_scale, seed=seed, thresholds=thresholds
    )
    if isinstance(train, Mapping):
        return evaluate_tables(train, synthetic, holdout, config)  # type: ignore[arg-type]
    if isinstance(synthetic, Mapping) or isinstance(holdout, Mapping):
        raise TabUniteError("the real data is one table, so the synthetic and held-out data must be one too")
    return _evaluate_table(train, synthetic, holdout, config)


def _evaluate_table(
    train: pd.DataFrame, synthetic: pd.DataFrame, holdout: pd.DataFrame | None, config: Settings
) -> Evaluation:
    margins, seed = resolve_thresholds(config.thresholds), config.seed or 0
    if get_policy(config.policy).is_safe and isinstance(train, pd.DataFrame) and not train.empty:
        check_names(train, config)  # the report shows them
    tables = align(train, synthetic, holdout, config)
    scores = score_tables(tables, seed=seed)
    beside = {
        "real": yardsticks.real_rows(tables, seed),
        "shuffled": yardsticks.shuffled_rows(tables, seed),
        "copy": yardsticks.copied_rows(tables, seed),
    }
    if history := as_history(tables, train, config) if config.history else None:
        scores.update(score_across(history, HISTORY_METRICS, seed))
        for name, more in yardsticks.related_yardsticks(history, HISTORY_METRICS, seed).items():
            beside[name].update(more)
    notes = [*scores.notes, *(note for each in beside.values() for note in each.notes)]
    outsiders = tables.outsiders
    if tables.holdout and (shared := len(tables.holdout) - len(outsiders or ())):
        notes.append(f"Privacy: {shared:,} holdout rows are left out, as their people are in the real table.")
    parts = {"": Part(tables, scores)}
    settings = _settings(parts, config, margins) | {
        "rows": {
            "real": len(train),
            "synthetic": len(synthetic),
            "holdout": 0 if holdout is None else len(holdout),
        },
        "people": {"real": tables.train.headcount, "holdout": outsiders.headcount if outsiders else 0},
        "person": tables.person or "each row counts as another person",
    }
    checks = check_gate(scores.metrics, margins, scores.places)
    return Evaluation(scores, beside, checks, settings, notes, parts, history)


def evaluate_tables(
    train: Frames, synthetic: Frames, holdout: Frames | None, config: Settings, graph: KeyGraph | None = None
) -> Evaluation:
    """`evaluate` for related tables. Their keys are found, unless `graph` gives them."""
    margins, seed = resolve_thresholds(config.thresholds), config.seed or 0
    graph = graph or find_keys_to_fit(train, config)[1]
    for name, frame in train.items():
        if get_policy(config.policy).is_safe and not frame.empty:
            check_names(frame, config.of_table(name))
    database = align_database(train, synthetic, holdout, graph, config)
    if (person := database.train.families.person) is None:
        raise TabUniteError("every table is a lookup, so there is nothing to score")
    scores, own = score_database(database, None, seed, margins)
    beside = yardsticks.related_yardsticks(database, RELATED_SCORERS, seed)
    for tables in (each for each in database.tables.values() if each.target and each.holdout):
        beside["real"].update(score_tables(replace(tables, synthetic=tables.train), UTILITY_METRICS, seed))
    parts = {name: Part(database.tables[name], each) for name, each in own.items()}
    unit = f"{person[1:-1]!r}" if graph.tables[person].implied else f"row of {person!r}"
    fresh = database.holdout.size(person) if database.holdout else 0
    settings = _settings(parts, config, margins) | {
        "rows": {
            role: _rows(each, graph) for role, each in zip(_ROLES, (train, synthetic, holdout), strict=True)
        },
        "people": {"real": database.train.size(person), "holdout": fresh},
        "person": f"each {unit} counts as one person, together with its rows in every table",
        "tables": list(graph.without_implied().tables),
        "lookups": [name for name in graph.tables if name not in parts],
    }
    checks = check_gate(scores.metrics, margins, scores.places)
    return Evaluation(scores, beside, checks, settings, scores.notes, parts, database)


def with_realism_of(whole: Evaluation, matching: Evaluation) -> Evaluation:
    """For rows drawn under conditions: the gate against all real rows, and realism against their like."""

    def is_gated(name: str) -> bool:
        metric = next((REGISTRY[each] for each in (name, name.rpartition("_")[0]) if each in REGISTRY), None)
        return metric is None or metric.gate is not None

    def mixed(gate: Scores, realism: Scores) -> Scores:
        found: dict[str, Any] = {
            key: {name: each for name, each in getattr(gate, key).items() if is_gated(name)}
            | {name: each for name, each in getattr(realism, key).items() if not is_gated(name)}
            for key in ("metrics", "skipped", "details", "places")
        }
        return Scores(**found)

    return replace(
        whole,
        scores=mixed(whole.scores, matching.scores),
        yardsticks={name: mixed(each, matching.yardsticks[name]) for name, each in whole.yardsticks.items()},
        notes=list(dict.fromkeys([*whole.notes, *matching.notes])),
        parts={
            name: part._replace(
                scores=mixed(part.scores, matching.parts[name].scores), like=matching.parts[name].tables
            )
            for name, part in whole.parts.items()
        },
        database=matching.database,
    )


def _rows(frames: Frames | None, graph: KeyGraph) -> int:
    implied = [name for name, keys in graph.tables.items() if keys.implied]
    return sum(len(frame) for name, frame in (frames or {}).items() if name not in implied)


def full_name(table: str, column: str) -> str:
    return f"{table}.{column}" if table else column


def _settings(parts: dict[str, Part], config: Settings, margins: dict[str, float]) -> dict[str, Any]:
    tables = {name: part.tables for name, part in parts.items()}.items()
    return {
        "missing": [full_name(name, column) for name, each in tables for column in each.missing],
        "kinds": {full_name(name, x.name): x.kind for name, each in tables for x in each.columns},
        "left_out": {full_name(name, x): why for name, each in tables for x, why in each.left_out.items()},
        "target": next((full_name(name, each.target.name) for name, each in tables if each.target), None),
        "target_scale": config.target_scale,
        "seed": config.seed or 0,
        "thresholds": margins,
        "versions": {"tabunite": __version__, "python": python_version(), "xgboost": xgboost.__version__}
        | {name: version(name) for name in ("numpy", "pandas", "scipy", "scikit-learn")},
    }
