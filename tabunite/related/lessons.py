"""What each of a level's networks learns from.

A row is drawn in two stages: its *step*, which is the time and the labels that may be recalled, and then its
other *cells*. Each stage is the default model, with all that is known by then as given columns.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from tabunite.bundle import Arrays
from tabunite.encoding.base import Encoder
from tabunite.privacy.people import within_cap
from tabunite.privacy.statistics import Statistics
from tabunite.related.level import UNTIL, Level
from tabunite.related.memory import TICKS
from tabunite.related.rows import select
from tabunite.related.study import Study
from tabunite.schema.modelled import training_table

STEP, CELLS = "step", "cells"
_SHARES = {STEP: 0.25, CELLS: 0.4}
_MOST_ROWS = 120_000  # of a level that has an owner


@dataclass(frozen=True)
class Lesson:
    encoder: Encoder
    arrays: Arrays
    given: tuple[str, ...]
    people: np.ndarray  # numbered across all the tables
    share: float  # of the training steps that a single table of its size gets


def lessons_of(study: Study, level: Level, encoder_class: type[Encoder], seed: int) -> dict[str, Lesson]:
    """By stage. One that has nothing to draw is left out."""
    if level.traits.is_tiny:
        return {}
    rows, schema = _taught_rows(study, seed), level.schema
    evidence = study.evidence(schema.columns)
    drawn = (
        training_table(schema, evidence, seed).iloc[rows].reset_index(drop=True) if schema.columns else None
    )
    people, policy = study.source.people[study.rows[rows]], study.statistics.policy

    def lesson(given: pd.DataFrame, drawn: pd.DataFrame) -> Lesson | None:
        is_used = drawn.notna().any(axis=1).to_numpy() | (stage == CELLS)
        statistics = Statistics(policy, pd.factorize(people[is_used])[0])
        given = given.loc[
            is_used, [name for name, cells in given.items() if not _is_constant(cells[is_used])]
        ]
        given, drawn = _within_reach(given, statistics), drawn[is_used]
        drawn = _within_reach(drawn, statistics) if stage == STEP else drawn
        if drawn.empty or statistics.people_in(np.ones(len(drawn), bool)) < 2 * policy.least_people:
            return None
        encoder = encoder_class.fit(table := pd.concat([given, drawn], axis=1), statistics)
        return Lesson(encoder, encoder.encode(table), tuple(given), people[is_used], _SHARES[stage])

    stages = {CELLS: (pd.DataFrame(index=range(len(rows))), drawn)}
    if study.above:
        features, steps, timed, bases = _replay(study, level, rows, np.random.default_rng(seed))
        inherited = {
            name: study.values[name][rows] for name in schema.columns if name not in level.traits.own
        }
        known = pd.DataFrame(level.modelled(inherited) | dict(features.items()))
        settled = level.modelled({name: study.values[name][rows] for name in level.settled})
        stages[STEP] = known, steps
        if drawn is not None:
            for name in level.traits.habits.moving:
                moves = study.values[name][rows] - bases[name].to_numpy()
                drawn[name] = moves.clip(*Statistics(policy, people).range(moves) or (0, 0))
        known = pd.DataFrame({**known, **settled, **timed})
        own = [] if drawn is None or not level.traits.own else [name for name in drawn if name not in known]
        stages[CELLS] = (
            known,
            pd.DataFrame() if drawn is None else drawn[own].drop(columns="(coin)", errors="ignore"),
        )
    found = {}
    for stage, (given, table) in stages.items():
        if table is not None and table.shape[1] and (taught := lesson(given, table)):
            found[stage] = taught
    return found


def _taught_rows(study: Study, seed: int) -> np.ndarray:
    """Nobody weighs more than five people do. Of a large table, a random part is enough."""
    people = study.statistics.people
    assert people is not None
    rows = np.flatnonzero(within_cap(people, study.statistics.least))
    if len(rows) <= _MOST_ROWS or not study.above:
        return rows
    return np.sort(np.random.default_rng(seed).choice(rows, _MOST_ROWS, replace=False))


def _replay(study: Study, level: Level, taught: np.ndarray, rng: np.random.Generator) -> list[pd.DataFrame]:
    """For each taught row: what was known before it, its step, what was known then, and its bases."""
    assert study.above is not None
    lineage, clock, habits = level.lineage(study.above.values), level.traits.clock, level.traits.habits
    memory, parts, order = level.memory(lineage, study.counts), [], []
    shown = study.shown({*habits.followed, *level.traits.earlier})
    is_taught = np.bincount(taught, minlength=len(study.rows)) > 0
    ruled = {name for rule in level.schema.rules for name in rule.names} | {UNTIL}
    lineage = {name: cells for name, cells in lineage.items() if name in ruled}
    for turn in study.turns():
        if len(rows := turn[is_taught[turn]]):
            at, ticks = study.owner[rows], shown[TICKS][rows] if clock else np.full(len(rows), np.nan)
            window = level.window(level.given(lineage, memory, at), memory, at) if clock else None
            step = clock.to_modelled(ticks, window, rng) if clock and window else {}
            step |= {
                recalled(name): memory.to_recalled(name, at, shown[name][rows]) for name in habits.recalled
            }
            parts.append(
                (
                    level.features(memory, at, window),
                    step,
                    level.timed(memory, at, ticks),
                    memory.bases(at, ticks),
                )
            )
            order.append(rows)
        memory.record(study.owner[turn], select(shown, turn))
    back = np.argsort(np.concatenate(order))
    return [_stacked([part[at] for part in parts], back) for at in range(4)]


def recalled(name: str) -> str:
    return f"{name} (recalled)"


def _stacked(parts: list[dict[str, Any]], order: np.ndarray) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for name, first in parts[0].items():
        is_label = isinstance(first, pd.Categorical)
        cells = np.concatenate([part[name].codes if is_label else part[name] for part in parts])[order]
        columns[name] = pd.Categorical.from_codes(cells, dtype=first.dtype) if is_label else cells
    return pd.DataFrame(columns, index=range(len(order)))


def _is_constant(cells: pd.Series) -> bool:
    return len(pd.unique(cells[:1_000])) < 2 and len(pd.unique(cells)) < 2


def _within_reach(table: pd.DataFrame, statistics: Statistics) -> pd.DataFrame:
    """Numbers cut off where too few people reach. A column that too few people fill is left out."""
    columns: dict[Any, Any] = {}
    for name, cells in table.items():
        if isinstance(cells.dtype, pd.CategoricalDtype):
            columns[name] = cells
        elif bounds := statistics.range(cells.to_numpy()):
            columns[name] = cells.clip(*bounds)
    return pd.DataFrame(columns, index=table.index)
