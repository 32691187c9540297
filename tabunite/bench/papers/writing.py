"""One table or figure of the paper, in every format."""

from pathlib import Path
from typing import Any

from tabunite.bench.papers.curves import describe_figure, speed_curves, toy_curves
from tabunite.bench.papers.latex import latex_page
from tabunite.bench.papers.markdown import markdown_page
from tabunite.bench.papers.plots import draw_epsilon, draw_speed, draw_toys
from tabunite.bench.papers.results import Result
from tabunite.bench.papers.specs import EPSILON_CURVE, SPECS
from tabunite.bench.papers.style import house_style
from tabunite.bench.papers.summary import published_frame
from tabunite.bench.papers.table_picture import draw_table
from tabunite.bench.papers.tables import build_table


def write(out: Path, name: str, results: list[Result], published: list[Any], **files: Path) -> dict[str, Any]:
    spec, theirs, picture = SPECS[name], published_frame(published), f"{name}.png"
    with house_style():
        if name == "figure_3":
            rings, accuracy = toy_curves(spec, results, files)
            tidy, page = describe_figure(spec, results, [rings, accuracy], picture)
            figure = draw_toys(page, rings, accuracy, files)
        elif name == "figure_4":
            utility, fidelity = speed_curves(spec, results, theirs)
            tidy, page = describe_figure(spec, results, [utility, fidelity], picture)
            figure = draw_speed(page, utility, fidelity)
        else:
            tidy, page = build_table(spec, results, theirs)
            figure = draw_epsilon(page, tidy, spec) if name == EPSILON_CURVE else draw_table(page)
        figure.savefig(out / picture)
    tidy.to_parquet(out / f"{name}.parquet", index=False)
    (out / f"{name}.md").write_text(markdown_page(page), encoding="utf-8")
    (out / f"{name}.tex").write_text(latex_page(page), encoding="utf-8")
    return {
        "panels": {panel.title or spec.label: panel.records() for panel in page.panels},
        "notes": page.notes,
    }
