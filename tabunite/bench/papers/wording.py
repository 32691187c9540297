"""Figures and gaps as they are printed, and the notes that explain them."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from tabunite.bench.papers.page import Cell
from tabunite.bench.papers.results import Result
from tabunite.bench.papers.specs import Measure, Spec
from tabunite.bench.papers.summary import FAILED, NOT_RUN, PARTIAL, usual_options

NOT_RUN_MARK = "—"
_SUBSET_MARK, _PARTIAL_MARK = "†", "‡"
_GAPS = {
    FAILED: "Failed means that the suite runs it but has no result; the DuckDB view runs has the cause.",
    NOT_RUN: "A dash marks what the suite does not run.",
    PARTIAL: f"{_PARTIAL_MARK} Some of its samples failed, and the figure is of the others.",
}


def cell(row: Any, measure: Measure, *, is_best: bool = False) -> Cell:
    """`row` is a row of the tidy table."""
    ours = {FAILED: FAILED, NOT_RUN: NOT_RUN_MARK}.get(row.status) or _figure(row.ours, row.spread, measure)
    ours += _SUBSET_MARK * pd.notna(row.train_rows) + _PARTIAL_MARK * (row.status == PARTIAL)
    return Cell(ours, _figure(row.published, row.published_spread, measure), is_best, row.status == FAILED)


def notes(spec: Spec, results: Sequence[Result], tidy: pd.DataFrame) -> list[str]:
    subsets = tidy.dropna(subset="train_rows").drop_duplicates(["model", "dataset"])
    found = [
        _effort(results, tidy),
        spec.note,
        *(note for status, note in _GAPS.items() if tidy["status"].eq(status).any()),
        *(
            f"{_SUBSET_MARK} {row.model} ran on a subset, {row.train_rows:,} training rows of {row.dataset}."
            for row in subsets.itertuples()
        ),
    ]
    return list(filter(None, found))


def _effort(results: Sequence[Result], tidy: pd.DataFrame) -> str:
    if not results:
        return "The suite runs none of this."
    effort, policy = usual_options(results)
    note = f"Effort: {effort}. Policy: {policy}."
    if tidy["variant"].str.len().any():
        note += " A model's own settings follow its name."
    counts = tidy["samples"][tidy["samples"] > 0]
    if counts.empty:
        return note
    if counts.max() == 1:
        return f"{note} Each of our figures is from one sample."
    count = " to ".join(map(str, sorted({counts.min(), counts.max()})))
    return f"{note} Our figures are the mean ± standard deviation of {count} samples."


def _figure(mean: float, spread: float, measure: Measure) -> str:
    if pd.isna(mean):
        return ""
    text = f"{measure.offset + measure.scale * mean:,.{measure.decimals}f}"
    return text if pd.isna(spread) else f"{text} ± {abs(measure.scale) * spread:,.{measure.decimals}f}"
