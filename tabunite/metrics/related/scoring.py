"""The scores of related tables, for the pipeline, the benchmarks and `evaluate` alike."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from tabunite.errors import check_name
from tabunite.metrics.gate import LEAST_TESTED, limits, pasting_doubt
from tabunite.metrics.registry import METRICS, REGISTRY, RELATED_SCORERS, SCORERS, UTILITY_METRICS
from tabunite.metrics.related.database import Database, Side, align_database
from tabunite.metrics.results import Scores
from tabunite.metrics.scoring import run_scorers, score_tables
from tabunite.metrics.tables import MISSING, Rows, Tables
from tabunite.schema.keys.families import Frames
from tabunite.schema.keys.finding import find_keys_to_fit
from tabunite.settings import Config, Settings

# The other scores of one table take no account of owners, and `c2st_tables` stands in for them.
_LEFT_OUT = ("alpha_precision", "beta_recall", "c2st_logistic", "c2st_holdout", "c2st_xgboost")
TABLE_METRICS = tuple(name for name in METRICS if name not in _LEFT_OUT)
_ADDED_UP = ("missing_columns", "recurring_contacts", "recurring_identifiers")


def score_related(
    train: Frames,
    synthetic: Frames,
    holdout: Frames | None = None,
    *,
    only: Collection[str] | None = None,
    seed: int = 0,
    config: Config = None,
) -> Scores:
    """Score related tables against those they were made from. `check_gate` can judge the result."""
    settings = Settings.load(config)
    _, graph = find_keys_to_fit(train, settings)
    database = align_database(train, synthetic, holdout, graph, settings)
    return score_database(database, only, seed)[0]


def score_across(database: Database, only: Collection[str] | None = None, seed: int = 0) -> Scores:
    """What no table shows alone."""
    return run_scorers(RELATED_SCORERS, database, RELATED_SCORERS if only is None else only, seed)


def score_database(
    database: Database,
    only: Collection[str] | None = None,
    seed: int = 0,
    thresholds: Mapping[str, float] | None = None,
) -> tuple[Scores, dict[str, Scores]]:
    """All scores, with the worst table's for each score of one table; and each table's own."""
    names = [*TABLE_METRICS, *RELATED_SCORERS] if only is None else only
    single = [name for name in names if check_name("metric", name, SCORERS | RELATED_SCORERS) in SCORERS]
    parts = {name: _score_table(database, name, single, seed) for name in database.made_up}
    scores = score_across(database, [name for name in names if name not in single], seed)
    for table, own in parts.items():
        scores.notes += [f"{table}: {note}" for note in own.notes]
        scores.skipped |= own.skipped
    for name in dict.fromkeys(name for own in parts.values() for name in own.metrics if name in REGISTRY):
        _take_worst(
            name, {table: own for table, own in parts.items() if name in own.metrics}, thresholds, scores
        )
    for name in _ADDED_UP:
        if count := sum(own.metrics.get(name, 0) for own in parts.values()):
            scores.metrics[name] = count
    scores.metrics |= _coverage(database, parts)
    return scores, parts


def _score_table(database: Database, name: str, wanted: list[str], seed: int) -> Scores:
    tables = database.tables[name]
    if not len(tables.train) or not len(tables.synthetic):
        return Scores(metrics={"missing_columns": float(len(tables.columns))})
    if name not in database.train.families.whose:  # the holdout has the same rows of it
        tables = replace(tables, holdout=None, no_holdout="no table that was scored holds the people's rows")
    elif not tables.holdout:
        tables = replace(tables, holdout=None, no_holdout=database.no_holdout)
    if name != database.train.families.person and (
        tables.extra or any(x.kind == "text" for x in tables.private)
    ):
        tables = _with_personal_columns(database, name, tables)
    if not tables.columns:
        wanted = [each for each in wanted if each == "personal_share"]
    if not any(each.target for each in database.tables.values()) or tables.target:
        return score_tables(tables, wanted, seed)
    return score_tables(tables, [each for each in wanted if each not in UTILITY_METRICS], seed)


def _with_personal_columns(database: Database, name: str, tables: Tables) -> Tables:
    """Beside each real row, its person's names and contacts, so that they are looked for in its free text."""
    person = database.train.families.person
    if person is None or name not in database.train.families.whose:
        return tables
    theirs = {
        x: replace(x, name=f"{person}.{x.name}")
        for x in database.tables[person].private
        if x.kind == "personal"
    }

    def beside(side: Side) -> Rows:
        whose = database.whose(side)[name] if side is not database.synthetic else np.full(side.size(name), -1)
        cells = {new.name: np.r_[side.rows[person][old], MISSING][whose] for old, new in theirs.items()}
        return replace(side.rows[name], values=side.rows[name].values | cells)

    return replace(
        tables,
        private=[*tables.private, *theirs.values()],
        train=beside(database.train),
        synthetic=beside(database.synthetic),
        holdout=beside(database.holdout) if tables.holdout and database.holdout else None,
    )


def _take_worst(
    name: str, parts: dict[str, Scores], thresholds: Mapping[str, float] | None, scores: Scores
) -> None:
    def badness(table: str) -> float:
        value = parts[table].metrics[name]
        if REGISTRY[name].gate:
            return value - limits(parts[table].metrics, thresholds)[name]
        return REGISTRY[name].badness(value)

    table = max(parts, key=badness)
    own, beside = parts[table], ["dcr_tie_share"] * (name == "dcr_share")
    entries = (name, f"{name}_ideal", f"{name}_noise", *beside)
    scores.metrics |= {each: own.metrics[each] for each in entries if each in own.metrics}
    scores.places[name] = f"{table}.{own.places[name]}" if name in own.places else table
    scores.skipped.pop(name, None)
    if name in UTILITY_METRICS:
        scores.details[name] = own.details[name]


def _coverage(database: Database, parts: dict[str, Scores]) -> dict[str, float]:
    """How much there was to test. A child's rows may be coarse or few, but its people are tested whole."""
    families = database.train.families
    others = [name for name in database.made_up if name not in families.whose]
    named = [
        name for name in others if any(each.kind == "personal" for each in database.tables[name].private)
    ]
    counts: dict[str, float] = {
        "unknown_tables": len(database.unknown),
        "small_tables": sum(database.train.size(name) < LEAST_TESTED for name in named),
    }
    counts = {name: count for name, count in counts.items() if count}
    if families.person:
        counts["real_people"] = database.train.size(families.person)
        counts["synthetic_people"] = database.synthetic.size(families.person)
    for name in filter(None, [families.person, *named]):
        if pasting_doubt(parts[name].metrics):
            counts |= {each: parts[name].metrics[each] for each in ("possibly_pasted", "unique_people")}
    return {name: float(count) for name, count in counts.items()}
