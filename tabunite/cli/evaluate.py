"""`tabunite evaluate`: exits with 1 when the gate is failed, 2 on bad input, and otherwise with 0."""

import argparse
import json
import sys
from pathlib import Path

from tabunite.cli.flags import add_columns, add_config, add_reading, assignment, settings_of
from tabunite.metrics.gate import Outcome


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a synthetic table against the real one",
        description="Score fidelity, utility and privacy. Exits with 1 on invalid values, copying or a leak.",
    )
    add = parser.add_argument
    add("real", type=Path, metavar="REAL", help="the rows that the generator learned from")
    add("synthetic", type=Path, metavar="SYNTHETIC")
    add("--holdout", metavar="FILE", help="real rows that the generator never saw")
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
    from tabunite.evaluation import evaluate
    from tabunite.io.layout import Layout
    from tabunite.io.reading import read_companion, read_table
    from tabunite.io.writing import check_outputs

    settings = settings_of(arguments)
    others = [Path(path) for path in (arguments.synthetic, settings.holdout) if path]
    check_outputs([arguments.real, *others, arguments.config], [settings.report])
    real = read_table(arguments.real, config=settings)
    synthetic, *holdout = (read_companion(path, real, settings, strict=True) for path in others)
    for path, frame in zip([arguments.real, *others], [real, synthetic, *holdout], strict=True):
        for note in Layout.of(frame).notes:
            print(f"{path}: {note}", file=sys.stderr)
    evaluation = evaluate(real, synthetic, holdout[0] if holdout else None, config=settings)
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


def _threshold(text: str) -> tuple[str, float]:
    name, margin = assignment(text)
    try:
        return name, float(margin)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{margin!r} is not a number") from None
