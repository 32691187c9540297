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
    names: list[str]  # of its modelled columns
    given: int  # how many of them, from the first, are given
    people: np.ndarray  # numbered across all the tables
    share: float  # of the training steps that a single table of its size gets


def lessons_of(study: Study, level: Level, encoder_class: type[Encoder], seed: int) -> dict[str, Lesson]:
    """By stage. One that has nothing to draw is left out."""
    if level.traits.is_tiny:
        return {}
    rows, policy, lessons = _taught_rows(study, seed), study.statistics.policy, {}
    for stage, (given, drawn) in _stages(study, level, rows, seed).items():
        is_used = drawn.notna().any(axis=1).to_numpy() | (stage == CELLS)  # a first row takes no step in time
        people = study.source.people[study.rows[rows[is_used]]]
        if drawn.empty or len(pd.unique(people)) < 2 * policy.least_people:
            continue
        statistics = Statistics(policy, pd.factorize(people)[0])
        varying = [name for name, cells in given.items() if not _is_constant(cells[is_used])]
        given, drawn = _within_reach(given[varying][is_used], statistics), drawn[is_used]
        drawn = _within_reach(drawn, statistics) if stage == STEP else drawn
        encoder = encoder_class.fit(table := pd.concat([given, drawn], axis=1), statistics)
        names = list(map(str, table))
        lessons[stage] = Lesson(encoder, encoder.encode(table), names, given.shape[1], people, _SHARES[stage])
    return lessons


def _stages(
    study: Study, level: Level, rows: np.ndarray, seed: int
) -> dict[str, tuple[pd.DataFrame, pd.DataFrame]]:
    """The given columns of each stage, and those that it draws."""
    schema, nothing = level.schema, pd.DataFrame(index=range(len(rows)))
    drawn = nothing
    if level.traits.own:
        drawn = training_table(schema, study.evidence(schema.columns), seed).iloc[rows].reset_index(drop=True)
    if not study.above:
        return {CELLS: (nothing, drawn)}
    features, steps, timed, bases = _replay(study, level, rows, np.random.default_rng(seed))
    inherited = {name: study.values[name][rows] for name in schema.columns if name not in level.traits.own}
    known = pd.DataFrame({**level.modelled(inherited), **features})
    settled = level.modelled({name: study.values[name][rows] for name in level.settled})
    known_then = pd.DataFrame({**known, **settled, **timed})
    statistics = Statistics(study.statistics.policy, study.source.people[study.rows[rows]])
    for name in level.traits.habits.moving:
        moves = study.values[name][rows] - bases[name].to_numpy()
        drawn[name] = moves.clip(*statistics.range(moves) or (0, 0))
    drawn = drawn.drop(columns=[*known_then, "(coin)"], errors="ignore")
    return {CELLS: (known_then, drawn), STEP: (known, steps)}


def _taught_rows(study: Study, seed: int) -> np.ndarray:
    """Nobody weighs more than five people do. Of a large table, a random part is enough."""
    people = study.statistics.people
    assert people is not None
    rows = np.arange(len(people))[within_cap(people, study.statistics.least)]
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
