"""The `tabunite` command. Command modules import what is heavy only when they run."""

import argparse
import sys
from collections.abc import Sequence
from typing import NoReturn

from tabunite.cli import evaluate, pipeline, store, tables
from tabunite.errors import CheckFailedError, TabUniteError
from tabunite.io.locations import hide_passwords
from tabunite.startup import spare_the_collector
from tabunite.version import __version__


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: {hide_passwords(message)} (see {self.prog} --help)\n")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # as a program, and not inside someone else's
        spare_the_collector()
    parser = _Parser(prog="tabunite", description="Make, score and benchmark synthetic tables.")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (tables, evaluate, pipeline, store):
        module.register(commands)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments) or 0
    except (TabUniteError, OSError) as error:
        print(f"tabunite: {hide_passwords(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return 1 if isinstance(error, CheckFailedError) else 2
    except KeyboardInterrupt:
        return 130
