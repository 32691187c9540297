"""One self-contained HTML page: no scripts, no requests, and every piece of user text escaped."""

from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from tabunite.evaluation import Evaluation, Part, full_name
from tabunite.files import write_text
from tabunite.metrics.gate import CHECKS
from tabunite.metrics.registry import REGISTRY
from tabunite.metrics.tables import AlignedColumn
from tabunite.privacy.guarantee import Guarantee
from tabunite.privacy.policy import SAFE
from tabunite.report.associations import MAP_ROWS, pair_maps
from tabunite.report.combinations import SEARCHED_COLUMNS, unseen_combinations
from tabunite.report.coordinates import point_maps
from tabunite.report.distributions import distribution
from tabunite.report.estimates import ESTIMATE_ROWS, FEWEST_IN_GROUP, target_views
from tabunite.report.families import family_views
from tabunite.report.release import LEAKED, RARE, release
from tabunite.report.scorecard import HEADINGS, scorecard

CHARTED_COLUMNS = 120
RANKED = 8
_DETECTORS = ("c2st_holdout", "c2st_xgboost", "c2st_aggregates", "c2st_sequence", "c2st_tables")


@dataclass(frozen=True)
class RankedColumn:
    table: str
    column: AlignedColumn
    shape_error: float  # in percent, among the filled cells
    missing_error: float
    faults: dict[str, int]  # invalid cells, by what is wrong with them

    @property
    def name(self) -> str:
        return full_name(self.table, self.column.name)

    @property
    def error(self) -> float:
        return max(self.shape_error, self.missing_error)


def write_report(
    evaluation: Evaluation, path: str | PathLike[str], guarantee: Guarantee | None = None
) -> None:
    """`guarantee` is that of the model, if it was fitted with `epsilon`."""
    write_text(Path(path), render_report(replace(evaluation, guarantee=guarantee or evaluation.guarantee)))


def render_report(evaluation: Evaluation) -> str:
    environment = Environment(
        loader=PackageLoader("tabunite.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    parts = {name: part for name, part in evaluation.parts.items() if "shape_error" in part.scores.details}
    columns = sorted((each for name in parts for each in _columns(name, parts[name])), key=lambda x: -x.error)
    seed, database = evaluation.settings["seed"], evaluation.database
    tables = {name: part.compared for name, part in parts.items()}
    return environment.get_template("report.html").render(
        evaluation=evaluation,
        settings=evaluation.settings,
        details=evaluation.scores.details,
        release=release(evaluation),
        alarming=(LEAKED, RARE),
        headings=HEADINGS,
        scorecard=scorecard(evaluation),
        own_checks=[check for check in evaluation.checks if check.name not in CHECKS],
        columns=columns,
        distributions=[
            (each, distribution(each.column, tables[each.table].train, tables[each.table].synthetic))
            for each in columns[:CHARTED_COLUMNS]
        ],
        **_pairs(parts, seed),
        targets=next((target_views(each, seed) for each in tables.values() if each.target), (None, [])),
        combinations=_combinations(parts, columns, seed),
        detectors=_detectors(evaluation),
        point_maps=[found for each in tables.values() for found in point_maps(each)],
        families=database and family_views(database, evaluation.scores, seed),
        notes=[*evaluation.notes, *_notes(parts, len(columns))],
        ranked=RANKED,
        fewest=SAFE.least_people,
        fewest_in_group=FEWEST_IN_GROUP,
    )


def _columns(table: str, part: Part) -> list[RankedColumn]:
    details = part.scores.details
    return [
        RankedColumn(
            table,
            column,
            details["shape_error"][column.name],
            details["missing_error"][column.name],
            details["invalid_share"].get(column.name, {}).get("rows", {}),
        )
        for column in part.compared.columns
        if column.name in details["shape_error"]
    ]


def _pairs(parts: dict[str, Part], seed: int) -> dict[str, Any]:
    """The worst pairs within tables, and the maps of the table that has the worst of all."""
    by_table = {
        name: sorted(pairs, key=lambda pair: -pair["shared_bins"])
        for name, part in parts.items()
        if (pairs := part.scores.details.get("trend_error"))
    }
    worst = [(name, pair) for name, pairs in by_table.items() for pair in pairs[:RANKED]]
    worst.sort(key=lambda each: -each[1]["shared_bins"])
    if not worst:
        return {"pairs": [], "maps": None, "mapped_table": ""}
    table = worst[0][0]
    pairs = [
        ([full_name(name, x) for x in pair["columns"]], pair["shared_bins"] / 100) for name, pair in worst
    ]
    maps = pair_maps(parts[table].compared, by_table[table], seed)
    return {"pairs": pairs[:RANKED], "maps": maps, "mapped_table": table}


def _combinations(parts: dict[str, Part], columns: list[RankedColumn], seed: int) -> list[tuple]:
    found = [
        (name, each)
        for name, part in parts.items()
        for each in unseen_combinations(part.compared, [x.column for x in columns if x.table == name], seed)
    ]
    return sorted(found, key=lambda each: -each[1].rows)[:RANKED]


def _detectors(evaluation: Evaluation) -> list[tuple[str, float, list[tuple[str, float]]]]:
    """Each detector's title and score, and what it uses."""
    found = []
    for name in (each for each in _DETECTORS if each in evaluation.metrics):
        table, uses = evaluation.scores.places.get(name), evaluation.scores.details[name]
        title = REGISTRY[name].title + (f", {table}" if table else "")
        ranked = list((uses[table]["uses"] if table else uses).items())[:RANKED]
        found.append((title, evaluation.metrics[name], ranked))
    return found


def _notes(parts: dict[str, Part], columns: int) -> list[str]:
    rows = max(
        (len(each) for x in parts.values() for each in (x.tables.train, x.tables.synthetic)), default=0
    )
    notes = {
        f"Charts: the {CHARTED_COLUMNS} worst columns.": columns > CHARTED_COLUMNS,
        f"Combinations: among each table's {SEARCHED_COLUMNS} worst columns.": columns > SEARCHED_COLUMNS,
        f"Maps of pairs: a random {MAP_ROWS:,} rows of each larger table.": rows > MAP_ROWS,
        f"Regression and subgroups: a random {ESTIMATE_ROWS:,} rows of each larger table.": rows
        > ESTIMATE_ROWS,
    }
    return [note for note, applies in notes.items() if applies]
