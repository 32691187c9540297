"""The flags that choose a suite and change it, which several commands share."""

import argparse
import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tabunite.bench.suite import Suite

_SUITE_KEYS = ("datasets", "models", "effort", "policy", "seeds", "samples", "sampler_steps", "report")
_SCHEDULE_KEYS = ("cron", "fresh_seed", "watch")


def add_suite_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shipped = "default, uci, yardsticks, census, related, vsa, peers, paper, paper-cpu"
    add("--suite", metavar="NAME", help=f"{shipped}, or the path of a suite file")
    add("--dataset", dest="datasets", action="append", metavar="D", help="a data set; may be repeated")
    add("--model", dest="models", action="append", metavar="M", help="a model; may be repeated")
    add("--effort", metavar="E", help="quick, normal, high or paper")
    add("--policy", metavar="P", help="safe (the default), or paper to reproduce published tables")
    add("--seed", dest="seeds", action="append", type=int, metavar="S", help="a training; may be repeated")
    add("--samples", type=int, metavar="N", help="samples of each training (default: 1)")
    add("--sampler-steps", action="append", type=int, metavar="N", help="solver steps; may be repeated")
    add("--report", action="store_true", default=None, help="also build each model's HTML report")


def suite_of(arguments: argparse.Namespace) -> "Suite":
    from tabunite.bench.launching import choose

    given = {name: getattr(arguments, name, None) for name in (*_SUITE_KEYS, *_SCHEDULE_KEYS)}
    return choose(arguments.suite, {name: value for name, value in given.items() if value is not None})


def agrees(arguments: argparse.Namespace, question: str) -> bool:
    """True with --yes. Without it a person at a terminal is asked, and a script gets False."""
    if arguments.yes or not sys.stdin.isatty():
        return arguments.yes
    from rich.console import Console
    from rich.prompt import Confirm

    return Confirm.ask(question, default=False, console=Console(stderr=True))
