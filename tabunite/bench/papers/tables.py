"""The paper's tables: its rows and columns in its order, and after them whatever else the suite runs."""

from collections.abc import Sequence

import pandas as pd

from tabunite.bench.papers import wording
from tabunite.bench.papers.page import Cell, Page, Panel, Row
from tabunite.bench.papers.ranking import COLUMN, with_ranks
from tabunite.bench.papers.results import Result
from tabunite.bench.papers.specs import Spec
from tabunite.bench.papers.summary import ENTRANT, NOT_RUN, as_tidy, summarise, trial_values


def build_table(spec: Spec, results: Sequence[Result], published: pd.DataFrame) -> tuple[pd.DataFrame, Page]:
    summary = summarise(trial_values(results))
    grids = {
        dataset: _grid(spec, summary[summary["dataset"] == dataset], published.query("dataset == @dataset"))
        for dataset in spec.datasets
    } or {"": _grid(spec, summary, published)}
    tidy = pd.concat(map(as_tidy, grids.values()), ignore_index=True)
    notes = wording.notes(spec, results, tidy)
    if spec.is_ranked:
        notes.append(_rank_note("a data set's scores" if spec.datasets else _counted_datasets(grids[""])))
    return tidy, Page(spec.title, [_panel(spec, title, grid) for title, grid in grids.items()], notes)


def _grid(spec: Spec, summary: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    """A row for every entrant in every column, whether or not it was run."""
    models = pd.concat([published[["model"]], summary[["model"]]]).drop_duplicates()
    entrants = models.merge(summary[[*ENTRANT, "is_control"]].drop_duplicates(), how="left")
    grid = (
        entrants.assign(variant=entrants["variant"].fillna(""), is_control=entrants["is_control"].eq(True))
        .merge(_columns(spec, summary, published), how="cross")
        .merge(summary.drop(columns="is_control"), how="left", on=[*ENTRANT, *COLUMN])
        .merge(published, how="left", on=["model", *COLUMN])
        .astype({"status": "string"})
        .fillna({"status": NOT_RUN, "samples": 0, "failed_samples": 0})
    )
    return with_ranks(grid, spec) if spec.is_ranked else grid.assign(is_best=False)


def _columns(spec: Spec, summary: pd.DataFrame, published: pd.DataFrame) -> pd.DataFrame:
    datasets = dict.fromkeys([*published["dataset"], *summary["dataset"]])
    if spec.datasets:
        columns = [(dataset, metric) for dataset in datasets for metric in spec.metrics]
    else:  # one score for each data set: Table 1 has AUC for some and RMSE for others
        known = pd.concat([published[COLUMN], summary.dropna(subset="ours")[COLUMN]])
        metric_of = known.groupby("dataset")["metric"].first()
        columns = [(dataset, metric_of.get(dataset, spec.metrics[0])) for dataset in datasets]
    return pd.DataFrame(columns, columns=COLUMN, dtype="string")


def _panel(spec: Spec, title: str, grid: pd.DataFrame) -> Panel:
    measures = {measure.metric: measure for measure in spec.measures}
    headings = [
        ("" if title else dataset, measures[metric].heading)
        for dataset, metric in grid[COLUMN].drop_duplicates().to_numpy()
    ]
    rows = []
    for (model, variant), scores in grid.groupby(ENTRANT, sort=False):
        cells = [
            wording.cell(row, measures[str(row.metric)], is_best=bool(row.is_best))
            for row in scores.itertuples()
        ]
        if spec.is_ranked:
            ranks = scores[["rank", "published_rank"]].iloc[0]
            ours, theirs = ("" if pd.isna(rank) else f"{rank:.0f}" for rank in ranks)
            cells.append(Cell(ours or wording.NOT_RUN_MARK, theirs, is_best=ours == "1"))
        if spec.name == "table_9":
            cells.append(Cell(", ".join(filter(None, scores["device"].dropna().unique()))))
        rows.append(Row(str(model), str(variant), cells))
    headings += [("", "rank")] * spec.is_ranked + [("", "device")] * (spec.name == "table_9")
    return Panel(title, headings, rows)


def _counted_datasets(grid: pd.DataFrame) -> str:
    return ", ".join(grid.loc[grid["is_counted"], "dataset"].unique())


def _rank_note(over: str) -> str:
    return (
        f"Rank orders the mean place over {over}; a failure comes last in its column. The paper's rank is "
        "recomputed from its figures by the same rule, so it can differ from the one it prints."
    )
