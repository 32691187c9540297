"""Figures 3 and 4, and error against epsilon, as pictures."""

import json
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator, NullLocator, StrMethodFormatter

from tabunite.bench.papers.curves import Curves, steps_heading
from tabunite.bench.papers.page import Page, entrant_label
from tabunite.bench.papers.results import GROUND_TRUTH
from tabunite.bench.papers.specs import Spec
from tabunite.bench.papers.style import ALARM, MUTED, RULE, note_lines
from tabunite.bench.papers.summary import ENTRANT, FAILED, NOT_RUN

# Okabe and Ito's, which the colour-blind can tell apart. Seven colours and six markers give 42 looks.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333")
_MARKERS = "os^DvP"
_RING_COLOURS = {
    "blue": "#0081c8",
    "yellow": "#fcb131",
    "black": "#111111",
    "green": "#00a651",
    "red": "#ee334e",
}
_RINGS_VIEW = {"xlim": (-3.6, 3.6), "ylim": (-2.4, 1.4)}
_WIDTH, _LABEL_WIDTH, _PLOT_HEIGHT = 10.0, 1.2, 3.7  # inches
_MOST_TICKS = 10

Looks = dict[tuple[str, str], dict[str, Any]]


def draw_toys(page: Page, rings: Curves, accuracy: Curves, files: Mapping[str, Path]) -> Figure:
    columns = len(rings.positions) + 1
    width = max(_WIDTH, _LABEL_WIDTH + 1.45 * columns)
    row_height = 0.53 * min((width - _LABEL_WIDTH) / columns, 2.4) + 0.08
    above, below = _frame(page, width, [0.6 + row_height * max(len(rings.lines()), 1), _PLOT_HEIGHT])
    for part, curves in ((above, rings), (below, accuracy)):
        part.suptitle(curves.title, x=0.01, ha="left", size=10, weight="bold")
    _draw_rings(above, rings, files)
    looks = _looks([accuracy])
    axes = below.subplots()
    _draw_lines(axes, accuracy, looks, "training_steps")
    axes.set(xlabel="training steps")
    _add_legend(below, [accuracy], looks)
    return above.get_figure(root=True)


def draw_speed(page: Page, utility: Curves, fidelity: Curves) -> Figure:
    (body,) = _frame(page, _WIDTH + 1, [_PLOT_HEIGHT])
    looks = _looks([utility, fidelity])
    for axes, curves in zip(body.subplots(1, 2), (utility, fidelity), strict=True):
        _draw_lines(axes, curves, looks, "evaluations")
        axes.set_title(curves.title, loc="left", weight="bold")
        axes.set(xlabel="function evaluations a row")
    errors = fidelity.points[["ours", "published"]].stack()
    if len(errors) and errors.max() > 10 * errors.min() > 0:  # or one bad point would flatten the others
        axes.set_yscale("log")
        axes.yaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        axes.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
    _add_legend(body, [utility, fidelity], looks)
    return body.get_figure(root=True)


def draw_epsilon(page: Page, tidy: pd.DataFrame, spec: Spec) -> Figure:
    """A plot for each data set, with a line for each model. One that has no epsilon is a level line."""
    (body,) = _frame(page, _WIDTH, [_PLOT_HEIGHT])
    scored = tidy.dropna(subset="ours")
    epsilons = [json.loads(each).get("epsilon", np.nan) for each in scored["settings"]]
    datasets = scored.assign(epsilon=np.array(epsilons, float)).groupby("dataset", sort=False)
    colours = dict(zip(scored["model"].unique(), cycle(_COLOURS)))
    grid = body.subplots(1, max(len(datasets), 1), squeeze=False)[0]
    for axes, (dataset, points) in zip(grid, datasets, strict=False):
        for model, line in points.sort_values("epsilon").groupby("model", sort=False):
            look = {"color": colours[model], "label": model}
            if line["epsilon"].isna().all():
                axes.axhline(line["ours"].mean(), linestyle=":", **look)
            else:
                axes.errorbar(line["epsilon"], line["ours"], line["spread"].fillna(0), marker="o", **look)
        axes.set_title(str(dataset), loc="left", weight="bold")
        axes.set(xscale="log", xlabel="ε", ylabel=spec.measures[0].heading, ylim=(0, None))
        axes.set_xticks(points["epsilon"].dropna().unique())
        axes.xaxis.set(major_formatter=StrMethodFormatter("{x:g}"), minor_locator=NullLocator())
        axes.grid()
        axes.legend()
    return body.get_figure(root=True)


def _frame(page: Page, width: float, heights: list[float]) -> list[SubFigure]:
    """Parts of these heights in inches, between the title and the notes."""
    notes = note_lines(page.notes, width - 0.3)
    heights = [0.4, *heights, 0.15 * len(notes) + 0.15]
    figure = Figure(figsize=(width, sum(heights)), layout="constrained")
    head, *parts, foot = figure.subfigures(len(heights), height_ratios=heights, squeeze=False)[:, 0]
    head.text(0.01, 0.5, page.title, size=12, weight="bold", va="center")
    foot.text(0.01, 0.5, "\n".join(notes), size=8, color=MUTED, va="center", linespacing=1.35)
    return parts


def _draw_rings(part: SubFigure, rings: Curves, files: Mapping[str, Path]) -> None:
    if rings.points.empty:
        part.text(0.5, 0.5, NOT_RUN, color=MUTED, ha="center")
        return
    headings = [*map(steps_heading, rings.positions), "ground truth"]
    lines = rings.lines()
    grid = part.subplots(len(lines), len(headings), squeeze=False)
    for axes, heading in zip(grid[0], headings, strict=True):
        axes.set_title(heading, size=9)
    for row, (model, variant, line) in zip(grid, lines, strict=True):
        label = "\n".join([*textwrap.wrap(model, 18), *textwrap.wrap(variant, 18)])
        row[0].set_ylabel(label, rotation=0, ha="right", va="center")
        samples = dict(zip(map(steps_heading, line[rings.axis]), line["sample_file"], strict=True))
        samples[headings[-1]] = GROUND_TRUTH
        for axes, heading in zip(row, headings, strict=True):
            axes.set(**_RINGS_VIEW, xticks=[], yticks=[], aspect="equal")
            axes.spines[:].set(visible=True, color=RULE)
            if heading not in samples:
                _say(axes, NOT_RUN, MUTED)
            elif samples[heading] not in files:
                _say(axes, FAILED, ALARM)
            else:
                points = pd.read_parquet(files[samples[heading]])
                colours = points["colour"].astype(str).map(_RING_COLOURS).fillna(MUTED)
                axes.scatter(points["x"], points["y"], s=0.5, c=colours, linewidths=0)


def _looks(parts: Sequence[Curves]) -> Looks:
    entrants = dict.fromkeys((model, variant) for part in parts for model, variant, _ in part.lines())
    return {
        entrant: {"color": colour, "marker": marker, "markersize": 4.5, "linewidth": 1.6}
        for entrant, colour, marker in zip(entrants, cycle(_COLOURS), cycle(_MARKERS))
    }


def _draw_lines(axes: Axes, curves: Curves, looks: Looks, along: str) -> None:
    axes.set_ylabel(curves.measure.heading)
    ticks: set[float] = set()
    for model, variant, line in curves.lines():
        look = looks[model, variant]
        # A model that does not count its evaluations is placed by its steps.
        x = line[along].astype(float).fillna(line[curves.axis].astype(float)).to_numpy()
        mean, spread, published = (
            curves.measure.scale * line[["ours", "spread", "published"]].to_numpy(float).T
        )
        axes.plot(x, mean, **look)
        axes.fill_between(x, mean - spread, mean + spread, color=look["color"], alpha=0.15, linewidth=0)
        if np.isfinite(published[0]):
            axes.axhline(published[0], color=look["color"], linestyle=":", linewidth=1.2)
        if np.isnan(x[-1]) and np.isfinite(mean[-1]):  # a model without steps, such as smote
            axes.axhline(mean[-1], color=look["color"], linewidth=look["linewidth"])
        ticks.update(x[np.isfinite(x) & np.isfinite(mean)].round())
    if curves.points["ours"].isna().all():
        axes.set(xticks=[], yticks=[])
        _say(axes, *((NOT_RUN, MUTED) if curves.points.empty else (FAILED, ALARM)))
    elif ticks:
        axes.set_xscale("log")
        axes.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_locator=NullLocator())
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.10g}"))
        # Ticks on the points themselves read best, unless they would crowd each other.
        if len(ticks) <= _MOST_TICKS and (np.diff(np.log(sorted(ticks))) > 0.4).all():
            axes.set_xticks(sorted(ticks))
        axes.grid()


def _add_legend(part: SubFigure, parts: Sequence[Curves], looks: Looks) -> None:
    points = pd.concat(curves.points[[*ENTRANT, "status", "published", curves.axis]] for curves in parts)
    handles, labels = [], []
    for (model, variant), look in looks.items():
        own = points[(points["model"] == model) & (points["variant"] == variant)]
        label = textwrap.fill(entrant_label(model, variant), 30)
        if gaps := own.loc[own["status"] == FAILED, parts[0].axis].drop_duplicates().tolist():
            label += "\n" + textwrap.fill(f"failed at {', '.join(map(steps_heading, gaps))}", 30)
        handles.append(Line2D([], [], **look))
        labels.append(label)
    if points["published"].notna().any():
        handles.append(Line2D([], [], color=MUTED, linestyle=":", linewidth=1.2))
        labels.append("the paper's tables")
    if handles:
        legend = part.axes[-1].legend(
            handles, [""] * len(handles), loc="upper left", bbox_to_anchor=(1.01, 1)
        )
        # Set afterwards, since some releases of matplotlib drop a label that starts with an underscore.
        for text, label in zip(legend.get_texts(), labels, strict=True):
            text.set_text(label)


def _say(axes: Axes, text: str, colour: str) -> None:
    axes.text(
        0.5, 0.5, text, color=colour, style="italic", ha="center", va="center", transform=axes.transAxes
    )
