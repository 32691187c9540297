"""The flags that stand for keys of the settings file. One that is not given is None."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tabunite.columns.kinds import Kind
from tabunite.errors import TabUniteError

if TYPE_CHECKING:
    from tabunite.settings import Settings


def settings_of(arguments: argparse.Namespace) -> "Settings":
    from tabunite.settings import Settings

    flags: dict[str, Any] = {key: getattr(arguments, key, None) for key in Settings.model_fields}
    if flags["rows"] is not None and flags["rows"] < 1:
        raise TabUniteError(f"--rows must be 1 or more, not {flags['rows']}")
    pairs = {key: dict(flags[key]) for key in ("kinds", "thresholds") if flags[key]}
    return Settings.load(arguments.config, **flags | pairs)


def add_config(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", type=Path, metavar="FILE.toml", help="a settings file; flags win over it")


def add_reading(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("reading")
    order = group.add_mutually_exclusive_group()
    order.add_argument("--day-first", action="store_const", const=True, help="01/02/2024 is 1 February")
    order.add_argument(
        "--month-first", action="store_const", const=False, dest="day_first", help="it is 2 January"
    )
    group.add_argument("--sheet", "--table", help="only this sheet of a workbook, or table of a database")
    group.add_argument(
        "--header", metavar="LINES", help="the header's line, lines such as 3-4, or none (default: found)"
    )
    group.add_argument("--encoding", help="of a text file that is not UTF-8, UTF-16 or Windows-1252")


def add_columns(parser: argparse.ArgumentParser) -> Any:
    group = parser.add_argument_group("columns")
    add = group.add_argument
    add("--kind", dest="kinds", type=assignment, action="append", metavar="COL=KIND", help=", ".join(Kind))
    add("--person", metavar="COL", help="says whose row it is, or the table of people (default: found)")
    add("--order", metavar="COL", help="puts one person's rows in order (default: found)")
    add("--no-person", dest="person", action="store_const", const=False, help="each row is another person")
    add("--drop", action="append", metavar="COL", help="leave this column out")
    add(
        "--public",
        action="append",
        metavar="COL",
        help="its labels are a public list, so rare ones may come out",
    )
    add(
        "--public-names",
        action="store_const",
        const=True,
        help="the column names may come out, though they look personal",
    )
    add("--target", metavar="COL", help="the column to predict, for the utility score")
    add("--target-scale", metavar="SCALE", help="for RMSE: plain, log, log_clipped or standard")
    return group


def assignment(text: str) -> tuple[str, str]:
    name, _, value = text.rpartition("=")
    if not name:
        raise argparse.ArgumentTypeError(f"{text!r} is not of the form NAME=VALUE")
    return name.strip(), value.strip()
