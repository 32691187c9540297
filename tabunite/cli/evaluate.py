"""`tabunite evaluate`: exits with 0 when the gate is passed, 1 when it is failed, and 2 on bad input."""

import argparse
import json
import sys
from pathlib import Path


def register(commands: argparse._SubParsersAction) -> None:
    parser = commands.add_parser(
        "evaluate",
        help="score a synthetic table against the real one",
        description="Score fidelity, utility and privacy. Exits with 1 on invalid values, copying or a leak.",
    )
    add = parser.add_argument
    add("real", type=Path, metavar="REAL", help="the rows that the generator learned from")
    add("synthetic", type=Path, metavar="SYNTHETIC")
    add("--holdout", type=Path, metavar="FILE", help="real rows that the generator never saw")
    add("--target", metavar="COL", help="the column to predict, for the utility score")
    add("--target-scale", default="plain", metavar="SCALE", help="plain, log, log_clipped or standard")
    add("--kind", type=_assignment, action="append", default=[], metavar="COL=KIND", help="override a kind")
    add(
        "--threshold",
        type=_threshold,
        action="append",
        default=[],
        metavar="METRIC=MARGIN",
        help="how far above its ideal a gated score may lie, such as copied_share=0.05",
    )
    add("--day-first", action="store_const", const=True, help="read 01/02/2024 as 1 February")
    add("--month-first", dest="day_first", action="store_const", const=False, help="read it as 2 January")
    add("--seed", type=int, default=0, metavar="S")
    add("--json", action="store_true", help="print the result as JSON")
    add("--report", type=Path, metavar="FILE.html", help="also write a self-contained report")
    parser.set_defaults(run=run)


def run(arguments: argparse.Namespace) -> int:
    from tabunite.evaluation import evaluate
    from tabunite.io.reading import read_companion, read_table
    from tabunite.io.writing import check_outputs

    others = [path for path in (arguments.synthetic, arguments.holdout) if path]
    check_outputs([arguments.real, *others], [arguments.report])
    kinds = dict(arguments.kind)
    reading = {"kinds": kinds, "day_first": arguments.day_first}
    real = read_table(arguments.real, **reading)
    synthetic, *holdout = (read_companion(path, real, strict=True, **reading) for path in others)
    evaluation = evaluate(
        real,
        synthetic,
        holdout[0] if holdout else None,
        arguments.target,
        kinds=kinds,
        target_scale=arguments.target_scale,
        seed=arguments.seed,
        thresholds=dict(arguments.threshold),
    )
    if arguments.report:
        from tabunite.report.html import write_report

        write_report(evaluation, arguments.report)
        print(f"Wrote {arguments.report}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(evaluation.to_dict(), indent=2, allow_nan=False))
    else:
        from tabunite.report.terminal import print_evaluation

        print_evaluation(evaluation)
    return 0 if evaluation.passed else 1


def _assignment(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name, value


def _threshold(text: str) -> tuple[str, float]:
    name, margin = _assignment(text)
    try:
        return name, float(margin)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{margin!r} is not a number") from None
