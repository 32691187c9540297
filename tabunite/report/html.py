"""One self-contained HTML page: no scripts, no requests, and every piece of user text escaped."""

from os import PathLike
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from tabunite.evaluation import Evaluation
from tabunite.files import write_text
from tabunite.privacy.guarantee import Guarantee
from tabunite.privacy.policy import SAFE
from tabunite.report.associations import MAP_ROWS, association_maps, colour_bar
from tabunite.report.distributions import distribution
from tabunite.report.scorecard import HEADINGS, scorecard

MAPPED_COLUMNS = 100
RANKED = 8


def write_report(
    evaluation: Evaluation, path: str | PathLike[str], guarantee: Guarantee | None = None
) -> None:
    """`guarantee` is that of the model which made the table, if it has one."""
    write_text(Path(path), render_report(evaluation, guarantee))


def render_report(evaluation: Evaluation, guarantee: Guarantee | None = None) -> str:
    tables, details = evaluation.tables, evaluation.scores.details
    worst_first = sorted(tables.columns, key=lambda column: -details["shape_error"][column.name])
    mapped = sorted(worst_first[:MAPPED_COLUMNS], key=tables.columns.index)
    notes = list(evaluation.notes)
    if len(mapped) < len(tables.columns):
        notes.append(f"Correlation maps: the {MAPPED_COLUMNS} columns with the largest shape error.")
    if max(len(tables.train), len(tables.synthetic)) > MAP_ROWS:
        notes.append(f"Correlation maps: a random {MAP_ROWS:,} rows of each larger table.")
    environment = Environment(
        loader=PackageLoader("tabunite.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        guarantee=guarantee,
        settings=evaluation.settings,
        details=details,
        notes=notes,
        headings=HEADINGS,
        scorecard=scorecard(evaluation),
        distributions=[
            (column, distribution(column, tables.train, tables.synthetic)) for column in worst_first
        ],
        mapped=[column.name for column in mapped],
        maps=association_maps(mapped, tables.train, tables.synthetic, evaluation.settings["seed"]),
        colour_bar=colour_bar(),
        pairs=sorted(details.get("trend_error", []), key=lambda pair: -pair["shared_bins"])[:RANKED],
        ranked=RANKED,
        min_rows=SAFE.least_people,
    )
