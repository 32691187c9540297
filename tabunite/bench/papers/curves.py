"""The numbers behind Figures 3 and 4: a score of each model along an axis of steps."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from tabunite.bench.papers import wording
from tabunite.bench.papers.page import Cell, Page, Panel, Row
from tabunite.bench.papers.results import Result
from tabunite.bench.papers.specs import FORMULAS, RINGS, Measure, Spec
from tabunite.bench.papers.summary import ENTRANT, as_tidy, summarise, trial_values
from tabunite.bench.papers.toys import label_accuracy, on_ring_share


@dataclass(frozen=True)
class Curves:
    """One part of a figure."""

    title: str
    measure: Measure
    axis: str  # a column of `points`
    points: pd.DataFrame  # the rows of the tidy table, and the name of a sample's file

    @property
    def positions(self) -> list[int]:
        """Missing for a model that was left to its own number of steps."""
        return self.points[self.axis].drop_duplicates().sort_values().tolist()

    def lines(self) -> list[tuple[str, str, pd.DataFrame]]:
        groups = self.points.groupby(ENTRANT, sort=False)
        return [(str(model), str(variant), line.sort_values(self.axis)) for (model, variant), line in groups]


def toy_curves(spec: Spec, results: Sequence[Result], files: Mapping[str, Path]) -> list[Curves]:
    def scored(result: Result) -> Result:
        score = on_ring_share if result["dataset"] == RINGS else label_accuracy
        file = result.get("sample_file")
        return result | {"values": {score.__name__: score(pd.read_parquet(files[file])) if file else None}}

    # Each part sees every trial, so that both agree on the usual effort; the other toy's have no values.
    values = {
        axis: trial_values(
            [scored(result) if result["dataset"] == toy else result for result in results], axis
        )
        for toy, axis in ((RINGS, "sampler_steps"), (FORMULAS, "training_steps"))
    }
    titles = "(a) The rings by sampling steps", "(b) Categorical accuracy by training steps"
    return [
        Curves(title, measure, axis, _points(summarise(values[axis], axis, over_seeds=True)))
        for title, measure, axis in zip(titles, spec.measures, values, strict=True)
    ]


def speed_curves(spec: Spec, results: Sequence[Result], published: pd.DataFrame) -> list[Curves]:
    summary = summarise(trial_values(results, "sampler_steps"), "sampler_steps")
    points = _points(summary.merge(published, how="left", on=["dataset", "model", "metric"]))
    return [
        Curves(title, measure, "sampler_steps", points[points["metric"] == measure.metric])
        for title, measure in zip(("(a) Utility", "(b) Fidelity"), spec.measures, strict=True)
    ]


def describe_figure(
    spec: Spec, results: Sequence[Result], parts: Sequence[Curves], picture: str
) -> tuple[pd.DataFrame, Page]:
    tidy = pd.concat([as_tidy(part.points) for part in parts], ignore_index=True)
    panels = [_panel(part) for part in parts if len(part.points)]
    return tidy, Page(spec.title, panels, wording.notes(spec, results, tidy), picture)


def steps_heading(position: int) -> str:
    return "default steps" if pd.isna(position) else f"{position:,} {'step' if position == 1 else 'steps'}"


def _points(summary: pd.DataFrame) -> pd.DataFrame:
    return as_tidy(summary).assign(sample_file=summary["sample_file"])


def _panel(part: Curves) -> Panel:
    headings = [steps_heading(position) for position in part.positions]
    has_published = part.points["published"].notna().any()
    rows = []
    for model, variant, line in part.lines():
        found = {
            steps_heading(getattr(row, part.axis)): wording.cell(row, part.measure)
            for row in line.itertuples()
        }
        cells = [
            replace(found.get(heading, Cell(wording.NOT_RUN_MARK)), published="") for heading in headings
        ]
        if has_published:  # one figure for the whole line
            cells.append(Cell(next(iter(found.values())).published))
        rows.append(Row(model, variant, cells))
    headings += ["paper"] if has_published else []
    return Panel(f"{part.title}: {part.measure.heading}", [("", heading) for heading in headings], rows)
