"""The arguments of synth, fit, sample, impute and inspect. `table_commands` does the work."""

import argparse
from importlib import import_module
from pathlib import Path

from tabunite.cli.flags import add_columns, add_config, add_reading
from tabunite.io.locations import locate
from tabunite.models.registry import DEFAULT_MODEL
from tabunite.privacy.policy import POLICIES
from tabunite.training.options import EFFORTS

_TABLE = "a CSV, Parquet, Excel, JSON Lines, Arrow, Stata, SPSS or SAS file"
_TABLES = f"{_TABLE}; a folder of those; a SQLite or DuckDB file; or a database URL"


def register(commands: argparse._SubParsersAction) -> None:
    def command(
        name: str, summary: str, output: str = "", model: bool = False, table: bool = True
    ) -> argparse.ArgumentParser:
        parser = commands.add_parser(name, help=summary, description=summary)
        parser.set_defaults(
            run=lambda arguments: getattr(import_module("tabunite.cli.table_commands"), name)(arguments)
        )
        add_config(parser)
        if model:
            parser.add_argument("model_file", type=Path, metavar="MODEL", help="a file that `fit` wrote")
        if table:
            parser.add_argument("input", type=locate, metavar="IN", help=_TABLE if model else _TABLES)
            add_reading(parser)
        if output:
            parser.add_argument("-o", "--output", type=locate, required=True, metavar="OUT", help=output)
            parser.add_argument(
                "--seed", type=int, help="the same seed gives the same bytes (default: a new one)"
            )
            parser.add_argument("--device", help="cpu or cuda (default: a GPU if there is one)")
        return parser

    synth = command("synth", "make a synthetic look-alike of a table, or of related ones", _TABLES)
    fit = command("fit", "learn a table, or related ones, and save the model", "the model file")
    sample = command("sample", "draw rows from a saved model", _TABLES, model=True, table=False)
    command("impute", "fill a table's empty cells from a saved model", _TABLE, model=True)
    inspect = command("inspect", "show each column's kind, and the keys and rules that were found")
    for parser in (synth, fit, inspect):
        _add_fitting(parser)
    for parser in (synth, fit):
        _add_training(parser)
    for parser in (synth, sample):
        _add_sampling(parser)
    synth.add_argument("--report", metavar="FILE.html", help="hold rows back and score the result")
    inspect.add_argument("--json", action="store_true", help="print JSON")
    inspect.add_argument(
        "--write-config",
        type=Path,
        metavar="FILE.toml",
        help="write all that was inferred as a settings file",
    )


def _add_fitting(parser: argparse.ArgumentParser) -> None:
    group = add_columns(parser)
    forms = "'start <= end', 'total = a * (1 - b)', 'city -> state', 'if age < 18 then wage = 0' and more"
    group.add_argument(
        "--rule", dest="rules", action="append", metavar="RULE", help=f"holds in every row: {forms}"
    )
    group.add_argument(
        "--no-history", dest="history", action="store_const", const=False, help="no made-up person recurs"
    )
    group.add_argument("--policy", choices=list(POLICIES), help="`paper` keeps rare and extreme values")


def _add_training(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("training")
    group.add_argument("--model", help=f"default: {DEFAULT_MODEL}")
    group.add_argument("--effort", choices=EFFORTS, help="default: normal")
    group.add_argument(
        "--max-seconds", type=float, metavar="T", help="stop training by then, on a usable model"
    )
    group = parser.add_argument_group("differential privacy")
    group.add_argument("--epsilon", type=float, metavar="E", help="the budget of a guarantee, such as 1")
    group.add_argument("--delta", type=float, metavar="D", help="its chance of failing (default: 1e-9)")
    group.add_argument(
        "--rows-per-person", type=int, metavar="N", help="the most to use of each (default: by noisy count)"
    )


def _add_sampling(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("sampling")
    group.add_argument(
        "--rows", type=int, metavar="N", help="of the table, or of the top one (default: as real)"
    )
    group.add_argument("--scale", type=float, metavar="X", help="so many times the real rows instead")
    group.add_argument(
        "--replace", action="store_const", const=True, help="tables that the output has already"
    )
    forms = "also COL=A|B, COL=LOW..HIGH, COL>=VALUE, COL!=LABEL, and COL= for an empty cell"
    group.add_argument("--where", action="append", metavar="COL=VALUE", help=forms)
    group.add_argument("--balance", metavar="COL", help="give this column's classes equal shares")
