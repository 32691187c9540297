"""Synthetic cells that the real column does not allow."""

import numpy as np

from tabunite.columns.placeholders import is_a_placeholder
from tabunite.metrics.results import Gated, Scores, share_noise
from tabunite.metrics.tables import MISSING, AlignedColumn, Rows, Tables, finite, is_missing
from tabunite.privacy.policy import SAFE


def score_validity(tables: Tables, scores: Scores, rng: np.random.Generator) -> None:
    """The score is the worst column's, so that a wide table cannot dilute a broken column."""
    by_column: dict[str, dict] = {}
    for column in tables.columns:
        real = tables.train
        faults, lone_rows = _faults(column, real, tables.synthetic[column])
        ideal, reference_rows = lone_rows / len(real), real.headcount
        if tables.holdout is not None:  # a later holdout may leave the training range more often than chance
            seen = _any(_faults(column, real, tables.holdout[column])[0]).mean()
            if seen > ideal:
                ideal, reference_rows = float(seen), min(real.headcount, tables.holdout.headcount)
        by_column[column.name] = {
            "share": float(_any(faults).mean()),
            "ideal": ideal,
            "noise": share_noise(ideal, tables.people_in(len(tables.synthetic)), reference_rows),
            "rows": {fault: int(rows.sum()) for fault, rows in faults.items() if rows.any()},
        }
    shares = {name: Gated(each["share"], each["ideal"], each["noise"]) for name, each in by_column.items()}
    scores.add_worst("invalid_share", shares)
    scores.details["invalid_share"] = {name: found for name, found in by_column.items() if found["share"]}


def _any(faults: dict[str, np.ndarray]) -> np.ndarray:
    return np.logical_or.reduce(list(faults.values()))


def _faults(column: AlignedColumn, rows: Rows, values: np.ndarray) -> tuple[dict[str, np.ndarray], int]:
    """Each kind of fault by row, and how many real rows would be at fault if judged by all other people."""
    real, missing = rows[column], is_missing(column, values)
    faults = {"empty, which no real cell is": missing & ~is_missing(column, real).any()}
    if not column.numeric:
        counts = rows.holders(real, column.label_count)
        is_fault = counts == 0
        is_fault[_stands_for_rare_labels(column, real, values, counts)] = False
        faults = {
            "empty, which no real cell is": missing & is_fault[MISSING],
            "with a label that the real table lacks": ~missing & is_fault[values],
        }
        return faults, int(np.sum(counts[real] == 1))
    known, readable = finite(real), np.isfinite(values)
    low, high = known.min(), known.max()
    faults["not readable as the column's kind"] = np.isinf(values) & ~np.isinf(real).any()
    faults["outside the real range"] = readable & ((values < low) | (values > high))
    if (known == known.round()).all():
        faults["finer than the real whole numbers or days"] = readable & (values != values.round())
    ends = (real == low, real == high)
    return faults, sum(int(end.sum()) for end in ends if len(np.unique(rows.whose[end])) == 1)


def _stands_for_rare_labels(
    column: AlignedColumn, real: np.ndarray, values: np.ndarray, holders: np.ndarray
) -> list[int]:
    """Rare labels may not be released, so a placeholder or a gap may take about their share."""
    assert column.labels is not None
    rare_share = np.mean(holders[real] < SAFE.least_people)
    shares = np.bincount(values, minlength=column.label_count) / len(values)
    unknown = np.flatnonzero((holders == 0) & (shares > 0) & (shares <= 2 * rare_share))
    return [code for code in unknown.tolist() if code == MISSING or is_a_placeholder(column.labels[code])]
