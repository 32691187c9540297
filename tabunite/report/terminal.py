"""An evaluation as text."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Column, Table

from tabunite.evaluation import Evaluation, Part, full_name
from tabunite.metrics.gate import Outcome
from tabunite.report.scorecard import HEADINGS, scorecard

_STYLES = {
    Outcome.passed: ("pass", "green"),
    Outcome.untested: ("NOT FULLY TESTED", "yellow"),
    Outcome.failed: ("FAIL", "red"),
}


def print_evaluation(evaluation: Evaluation) -> None:
    # Column names are the user's text, so nothing is read as markup.
    console = Console(markup=False, emoji=False, highlight=False)
    headline, *sentences = evaluation.verdict
    console.print(headline, style=f"bold {_STYLES[evaluation.outcome][1]}")
    console.print(" ".join(sentences))
    if steps := evaluation.sharing.steps:
        console.print(f"Next: {' '.join(steps)}", style="bold")
    figures = (Column(heading, justify="right", overflow="fold") for heading in HEADINGS)
    table = Table("Score", *figures, box=box.SIMPLE_HEAD, padding=0)
    remarks = []
    for lines in scorecard(evaluation).values():
        for line in lines:
            if line.skipped:
                remarks.append(f"Skipped {line.title}: {line.skipped}.")
            else:
                table.add_row(line.title, *line.figures, style="red" if line.failed else None)
        table.add_section()
    console.print(table)
    for check in evaluation.checks:
        word, colour = _STYLES[check.outcome]
        console.print(f"{word} {check.name}: {check.detail}", style=colour, soft_wrap=True)
    remarks += [remark for name, part in evaluation.parts.items() for remark in _on_columns(name, part)]
    remarks += [f"Left out {name}: {reason}." for name, reason in evaluation.settings["left_out"].items()]
    remarks += [f"Not scored {name}: a lookup." for name in evaluation.settings.get("lookups", ())]
    for remark in [*remarks, *evaluation.notes]:
        console.print(remark, style="dim", soft_wrap=True)


def _on_columns(table: str, part: Part) -> Iterator[str]:
    for name, found in part.scores.details.get("invalid_share", {}).items():
        for fault, rows in found["rows"].items() if found["share"] > found["ideal"] + found["noise"] else ():
            place = full_name(table, name)
            yield f"Column {place}: {rows:,} of {len(part.tables.synthetic):,} cells {fault}."
    for name, found in part.scores.details.get("personal_share", {}).items():
        if found["share"] > found["ideal"]:
            place = full_name(table, found["found_in"])
            yield f"Column {place}: {found['rows']:,} cells hold a real value of {name}."
