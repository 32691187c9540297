"""The commands that look into the store: `sql`, `status` and `gc`."""

import argparse
import json
import sys
from collections import Counter

from tabunite.cli.suite_flags import add_suite_flags, agrees, suite_of
from tabunite.errors import TabUniteError

_ALL = 2**31  # rows and characters to show of a query's result


def register(commands: argparse._SubParsersAction) -> None:
    sql = commands.add_parser("sql", help="query the results")
    sql.add_argument("query", metavar="QUERY", help="DuckDB SQL; try 'SHOW TABLES'")
    sql.add_argument("--json", action="store_true", help="print a list of row objects")
    sql.set_defaults(run=_sql)

    status = commands.add_parser("status", help="show what of a suite is fresh, what is stale, and why")
    add_suite_flags(status)
    status.add_argument("--json", action="store_true", help="print an object for each step")
    status.set_defaults(run=_status)

    gc = commands.add_parser("gc", help="show the cached files that nothing refers to, and free them")
    gc.add_argument("--yes", action="store_true", help="remove them without asking")
    gc.set_defaults(run=_gc)


def _sql(arguments: argparse.Namespace) -> None:
    from tabunite.bench.cache.home import Home
    from tabunite.bench.results import database

    with database.query(Home.open(), arguments.query) as rows:
        if arguments.json:
            print(json.dumps([] if rows is None else database.as_records(rows)))
        elif rows is not None:
            rows.show(max_rows=_ALL, max_width=_ALL)


def _status(arguments: argparse.Namespace) -> None:
    from tabunite.bench.cache.home import Home
    from tabunite.bench.cache.store import Store
    from tabunite.bench.status import standings

    suite = suite_of(arguments)
    found = standings(Store(Home.open()), suite)
    if arguments.json:
        rows = [
            {"stage": each.step.stage, **each.step.about, "state": each.state, "why": each.why}
            for each in found
        ]
        print(json.dumps(rows))
        return
    lines = Counter(
        (str(each.step), each.state, each.why) for each in found
    )  # seeds and samples fold into one
    names = {line: line[0] + (f" x{count}" if count > 1 else "") for line, count in lines.items()}
    width = max(map(len, names.values()))
    for (_, state, why), name in names.items():
        print(f"{name:{width}}  {state:7}  {why}".rstrip())
    totals = Counter(each.state for each in found)
    print(", ".join(f"{count} {state}" for state, count in totals.items()), file=sys.stderr)


def _gc(arguments: argparse.Namespace) -> None:
    from rich.filesize import decimal

    from tabunite.bench.cache.home import IN_USE, Home
    from tabunite.bench.garbage import find_garbage

    home = Home.open()
    with home.alone(IN_USE) as is_free:
        if not is_free:
            raise TabUniteError("a run is using the store: try again when it has ended")
        garbage = find_garbage(home)
        for each in garbage:
            print(f"{decimal(each.size):>10}  {each.path.relative_to(home.root)}  {each.why}", flush=True)
        total = decimal(sum(each.size for each in garbage))
        if not garbage:
            print("nothing to free", file=sys.stderr)
        elif agrees(arguments, f"Remove these {total}?"):
            for each in garbage:
                each.remove()
            print(f"freed {total}", file=sys.stderr)
        else:
            print(f"nothing was removed; `tabunite gc --yes` frees these {total}", file=sys.stderr)
