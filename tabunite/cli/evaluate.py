"""`tabunite evaluate`: exits with 1 when the gate is failed, 2 on bad input, and otherwise with 0."""

import argparse
import json
import sys
from dataclasses import replace
from typing import TYPE_CHECKING

from tabunite.cli.flags import add_columns, add_config, add_reading, assignment, settings_of
from tabunite.io.locations import Location, locate
from tabunite.metrics.gate import Outcome

if TYPE_CHECKING:
    from tabunite.evaluation import Data
    from tabunite.settings import Settings


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score synthetic tables against the real ones",
        description="Score fidelity, utility and privacy. Exits with 1 on invalid values, copying or a leak.",
    )
    add = parser.add_argument
    add("real", type=locate, metavar="REAL", help="the table, folder or database that the generator learned")
    add("synthetic", type=locate, metavar="SYNTHETIC")
    add("--holdout", metavar="HOLDOUT", help="real rows that the generator never saw")
    add(
        "--threshold",
        dest="thresholds",
        type=_threshold,
        action="append",
        metavar="METRIC=MARGIN",
        help="how far above its ideal a gated score may lie, such as copied_share=0.05",
    )
    add("--strict", action="store_true", help="exit with 3 when the verdict is `not fully tested`")
    add("--seed", type=int, metavar="S", help="default: 0")
    add("--json", action="store_true", help="print the result as JSON")
    add("--report", metavar="FILE.html", help="also write a self-contained report")
    for add_flags in (add_config, add_columns, add_reading):
        add_flags(parser)
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from tabunite.evaluation import Subject, evaluate
    from tabunite.io.writing import check_outputs

    settings = settings_of(arguments)
    others = [locate(each) for each in (arguments.synthetic, settings.holdout) if each]
    check_outputs([arguments.real, *others, arguments.config], [settings.report])
    real, synthetic, *holdout = _read(arguments.real, others, settings)
    evaluation = evaluate(real, synthetic, holdout[0] if holdout else None, config=settings)
    evaluation = replace(evaluation, subject=Subject.at(arguments.synthetic))
    if settings.report:
        from tabunite.report.html import write_report

        write_report(evaluation, settings.report)
        print(f"Wrote {settings.report}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(evaluation.to_dict(), indent=2, allow_nan=False))
    else:
        from tabunite.report.terminal import print_evaluation

        print_evaluation(evaluation)
    if arguments.strict and evaluation.outcome == Outcome.untested:
        return 3
    return 0 if evaluation.passed else 1


def _read(source: Location, others: list[Location], settings: "Settings") -> list["Data"]:
    """The real data settles how the others are read."""
    from tabunite.io.layout import Layout
    from tabunite.io.reading import read_companion, read_table
    from tabunite.io.tables import holds_many, notes_of, read_tables

    if holds_many(source, settings, others[0]):
        tables = read_tables(source, settings)
        many = [tables, *(read_tables(each, settings, like=tables) for each in others)]
        _say_notes([source, *others], [notes_of(each) for each in many])
        return [*many]
    real = read_table(source, config=settings)
    frames = [real, *(read_companion(each, real, settings, strict=True) for each in others)]
    _say_notes([source, *others], [list(Layout.of(each).notes) for each in frames])
    return [*frames]


def _say_notes(sources: list[Location], notes: list[list[str]]) -> None:
    for source, own in zip(sources, notes, strict=True):
        for note in own:
            print(f"{source}: {note}", file=sys.stderr)


def _threshold(text: str) -> tuple[str, float]:
    name, margin = assignment(text)
    try:
        return name, float(margin)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{margin!r} is not a number") from None
