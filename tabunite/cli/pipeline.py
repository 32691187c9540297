"""The commands over the pipeline and its results: `bench`, `sql` and `ui`."""

import argparse
import json
from typing import Any

from tabunite.errors import TabUniteError

_SUITE_FLAGS = ("datasets", "models", "effort", "policy", "seeds", "samples", "sampler_steps", "report")
_HOST = "127.0.0.1"  # the UI has no login
_ALL = 2**31  # rows and characters to show of a query's result


def register(commands: argparse._SubParsersAction) -> None:
    bench = commands.add_parser(
        "bench", help="train and score models on data sets, and print the leaderboard"
    )
    _add_suite_flags(bench)
    bench.set_defaults(run=_bench)

    sql = commands.add_parser("sql", help="query the results")
    sql.add_argument("query", metavar="QUERY", help="DuckDB SQL; try 'SHOW TABLES'")
    sql.add_argument("--json", action="store_true", help="print a list of row objects")
    sql.set_defaults(run=_sql)

    ui = commands.add_parser("ui", help="open a suite's pipeline in the Dagster UI")
    _add_suite_flags(ui)
    ui.add_argument("--port", type=int, default=3000, help="on 127.0.0.1 (default: 3000)")
    ui.set_defaults(run=_ui)


def _add_suite_flags(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--suite", metavar="NAME", help="default, uci, yardsticks, census, vsa, or the path of a suite file")
    add("--dataset", dest="datasets", action="append", metavar="D", help="a data set; may be repeated")
    add("--model", dest="models", action="append", metavar="M", help="a model; may be repeated")
    add("--effort", metavar="E", help="quick, normal, high or paper")
    add("--policy", metavar="P", help="safe (the default), or paper to reproduce published tables")
    add("--seed", dest="seeds", action="append", type=int, metavar="S", help="a training; may be repeated")
    add("--samples", type=int, metavar="N", help="samples of each training (default: 1)")
    add("--sampler-steps", action="append", type=int, metavar="N", help="solver steps; may be repeated")
    add("--report", action="store_true", default=None, help="also build each model's HTML report")


def _suite_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    return {name: value for name in _SUITE_FLAGS if (value := getattr(arguments, name)) is not None}


def _bench(arguments: argparse.Namespace) -> None:
    from tabunite.store.launching import launch

    launch("pipelines.bench", suite=arguments.suite, flags=_suite_flags(arguments))


def _ui(arguments: argparse.Namespace) -> None:
    import socket

    from tabunite.store.launching import PROJECT, launch

    try:
        socket.create_server((_HOST, arguments.port)).close()
    except (OSError, OverflowError) as error:
        raise TabUniteError(
            f"port {arguments.port} is in use or not allowed: choose another with --port"
        ) from error
    options = ["--workspace", str(PROJECT / "workspace.yaml"), "--host", _HOST, "--port", str(arguments.port)]
    launch("dagster", "dev", *options, suite=arguments.suite, flags=_suite_flags(arguments))


def _sql(arguments: argparse.Namespace) -> None:
    from tabunite.store import database
    from tabunite.store.home import Home

    with database.query(Home.open(), arguments.query) as rows:
        if arguments.json:
            print(json.dumps([] if rows is None else database.as_records(rows)))
        elif rows is not None:
            rows.show(max_rows=_ALL, max_width=_ALL)
