"""What an owner carries about its history: when it starts, how many rows it has, and a plan for those."""

from dataclasses import replace

import numpy as np

from tabunite.columns.labels import LabelColumn
from tabunite.columns.numbers import NumberColumn
from tabunite.related.level import UNTIL, helper_column, helper_labels, summary
from tabunite.related.links.absent import PRESENT, STATE
from tabunite.related.memory import TICKS, Memory
from tabunite.related.rows import finite, following, means, ratio, select
from tabunite.related.series import SharedSeries
from tabunite.related.study import Study

_QUANTILES = 500
# The noise on a planned mean, as a share of the error that a mean of so many rows has anyway. With an exact
# plan, the last row of every history would be whatever is left over.
_BLUR = 0.4


def carry_start(study: Study) -> None:
    """The owner says when its history begins, so that rules about the owner's own dates cover that."""
    assert study.above is not None
    if study.shape.order not in study.columns:
        study.shape = replace(study.shape, order=None)
    if (order := study.shape.order) and not study.above.traits.is_tiny:
        name, cells = summary(study.shape.name, "start"), np.full(len(study.above.rows), np.nan)
        cells[study.owner[::-1]] = study.values[order][::-1]
        if study.above.shape.stretch:
            study.above.values[UNTIL] = following(cells, study.above.owner)
        has_missing = study.above.statistics.count(np.isnan(cells)) > 0
        study.above.carry(
            replace(study.columns[order], name=name, header=name, has_missing=has_missing), cells
        )


def carry_summaries(study: Study, rng: np.random.Generator) -> None:
    """The owner's count of rows, and its plan for each tally."""
    if _carry_count(study):
        _carry_plans(study, rng)
        _carry_series(study)


def _carry_count(study: Study) -> bool:
    """False if the owners are too few to carry anything."""
    above, counts = study.above, study.counts
    assert above is not None
    name, sizes = summary(study.shape.name, "rows"), counts * 1.0
    if study.shape.stretch:  # their owner counts the rows in them
        sizes = np.bincount(study.owner, study.values[summary(study.shape.stretch[0], "rows")], len(counts))
    if above.shape.stretch:  # whose size follows from that count, and is not drawn
        above.columns[name], above.values[name] = helper_column(name, 1, above.shape.stretch[1]), sizes
    elif stored := _stored_count(study, sizes):
        study.inherit(name, stored)
    elif above.traits.is_tiny or not _carry(above, name, sizes):
        study.traits = replace(study.traits, rate=float(sizes.mean()))
        return False
    if above.above is None:
        if isinstance(states := above.columns.get(STATE), LabelColumn) and PRESENT in states.labels:
            sizes = np.where(above.values[STATE] == states.labels.index(PRESENT), sizes, np.nan)
        ranked = above.statistics.sorted(
            above.columns[study.traits.inherited.get(name, name)].as_shown(sizes)
        )
        levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
        study.traits = replace(
            study.traits, quantiles=ranked[(levels * len(ranked)).astype(int)].round().tolist()
        )
    return True


def _carry_plans(study: Study, rng: np.random.Generator) -> None:
    above, counts, habits = study.above, study.counts, study.traits.habits
    assert above is not None
    memory = Memory(habits, study.columns, counts, {})
    shown = study.shown(habits.followed)
    for rows in study.turns() if habits.tallies else ():
        memory.record(study.owner[rows], select(shown, rows))
    for tally in habits.tallies:
        total, squares, filled, _ = memory.sums[tally.name]
        mean = ratio(total, filled)
        spread = np.sqrt(ratio(squares - total * mean, filled - 1).clip(0))
        if tally.ticks:  # what the calendar explains is no error
            errors = finite(study.columns[tally.column].without_codes(shown[tally.column]))
            errors -= mean[study.owner] * tally.factors_at(shown[TICKS])
            spread = np.sqrt(means(errors**2, study.owner, len(mean)))
        noise = _BLUR * rng.standard_normal(len(mean)) / np.sqrt(filled.clip(1))
        if np.mean(mean < 0) > 0.01:
            blurred = mean + noise * _usual(spread)
        else:  # by a factor, so that a zero stays one
            blurred = mean * np.exp(noise * _usual(ratio(spread, mean)))
        _carry(above, summary(study.shape.name, tally.name), blurred)


def _carry_series(study: Study) -> None:
    """Which shared series each owner has, of the numbers that no rule about their values binds."""
    above, found = study.above, []
    assert above is not None
    if not study.traits.clock:
        return
    ticks, bound = study.shown([])[TICKS], study.bound
    for name in (each.column for each in study.traits.habits.tallies if each.sort == "mean"):
        if name not in study.source.frame or name in bound or type(study.columns[name]) is not NumberColumn:
            continue
        if shared := SharedSeries.find(name, study.values[name], ticks, study.owner, study.statistics):
            series, size = shared[0], len(shared[0].courses)
            cells = np.full(len(above.rows), float(size))
            cells[study.owner] = shared[1]
            above.carry(helper_labels(summary(study.shape.name, series.name), size + 1), cells)
            found.append(series)
    study.traits = replace(study.traits, habits=replace(study.traits.habits, series=found))


def _stored_count(study: Study, sizes: np.ndarray) -> str | None:
    """The owner's own column that counts these rows, which then needs no twin."""
    assert study.above is not None
    counts = (x.column for x in study.above.source.table.ties.totals if x.how == "count")
    return next((name for name in counts if np.array_equal(study.above.values.get(name, ()), sizes)), None)


def _usual(spreads: np.ndarray) -> float:
    positive = spreads[spreads > 0]
    return float(np.median(positive)) if len(positive) else 0.0


def _carry(study: Study, name: str, cells: np.ndarray) -> bool:
    """Like any number, it is cut off where too few people reach, so no lone count of children shows."""
    if bounds := study.statistics.range(cells):
        precision, has_missing = (
            study.statistics.precision(cells),
            study.statistics.count(np.isnan(cells)) > 0,
        )
        study.carry(
            replace(helper_column(name, *bounds), precision=precision, has_missing=has_missing), cells
        )
    return bounds is not None


def inherit_summaries(study: Study, owned: list[Study]) -> None:
    """The owner's plan for this level, and how many rows it has at the others, from when."""
    above = study.above
    assert above is not None
    siblings = (each.shape.name for each in owned if each.above is above)
    wanted = {summary(name, what) for name in siblings for what in ("rows", "start")}
    wanted |= {summary(study.shape.name, each.name) for each in study.traits.habits.planned}
    for name in above.columns:
        if name in wanted:
            study.inherit(name, name)
