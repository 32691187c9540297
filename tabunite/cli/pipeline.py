"""The commands that run the pipeline: `bench`, `ui`, `worker` and `setup`."""

import argparse
import os
import sys
from typing import TYPE_CHECKING

from tabunite.cli.suite_flags import add_suite_flags, agrees, suite_of
from tabunite.errors import TabUniteError

if TYPE_CHECKING:
    from tabunite.bench.suite import Suite

_HOST = "127.0.0.1"  # the UI has no login
_QUEUES = {"cpu": "dagster", "gpu": "gpu"}


def register(commands: argparse._SubParsersAction) -> None:
    bench = commands.add_parser(
        "bench", help="train and score models on data sets, and print the leaderboard"
    )
    bench.add_argument("--dry-run", action="store_true", help="say what the run would cost, and stop")
    bench.add_argument("--yes", action="store_true", help="start a costly suite without asking")
    bench.set_defaults(run=_bench)

    ui = commands.add_parser("ui", help="open a suite's pipeline in the Dagster UI, and run its schedule")
    ui.add_argument("--port", type=int, default=3000, help="on 127.0.0.1 (default: 3000)")
    ui.add_argument("--cron", metavar="WHEN", help="re-benchmark at these times, like '0 3 * * *'")
    ui.add_argument("--fresh-seed", action="store_true", default=None, help="with one more seed each time")
    ui.add_argument("--watch", action="store_true", default=None, help="re-benchmark when your files change")
    ui.set_defaults(run=_ui)

    worker = commands.add_parser("worker", help="run steps that come through TABUNITE_BROKER")
    worker.add_argument(
        "--queue", action="append", choices=_QUEUES, help="gpu trains and samples (default: both)"
    )
    worker.set_defaults(run=_worker)

    for parser in (bench, ui):
        add_suite_flags(parser)
    for parser in (bench, ui, worker):
        parser.add_argument("--jobs", type=int, default=1, metavar="N", help="steps at a time (default: 1)")

    setup = commands.add_parser("setup", help="build the Python environment of another project's generators")
    setup.add_argument("peer", metavar="PEER", help="synthcity, argn or dpmm")
    setup.add_argument("--python", default=sys.executable, help="to build on; synthcity needs 3.11 or 3.12")
    setup.set_defaults(run=_setup)


def _share_cores(jobs: int) -> None:
    if jobs < 1:
        raise TabUniteError(f"--jobs must be 1 or more, not {jobs}")
    os.environ["TABUNITE_JOBS"] = str(jobs)
    if jobs > 1:
        os.environ.setdefault("OMP_NUM_THREADS", str(max((os.cpu_count() or 1) // jobs, 1)))


def _say_cost(suite: "Suite") -> None:
    from tabunite.bench.cache.home import Home
    from tabunite.bench.cache.store import Store
    from tabunite.bench.cost import describe_cost

    print(*describe_cost(Store(Home.open()), suite), sep="\n", file=sys.stderr, flush=True)


def _bench(arguments: argparse.Namespace) -> None:
    from tabunite.bench.launching import launch

    suite = suite_of(arguments)
    _share_cores(arguments.jobs)
    if suite.confirm or arguments.dry_run:
        _say_cost(suite)
        if arguments.dry_run:
            return
        if not agrees(arguments, "Start?"):
            raise TabUniteError("nothing was run; add --yes to start this suite")
    launch("pipelines")


def _ui(arguments: argparse.Namespace) -> None:
    import socket

    from tabunite.bench.launching import launch, workspace

    suite = suite_of(arguments)
    _share_cores(arguments.jobs)
    if suite.confirm:
        _say_cost(suite)
    try:
        socket.create_server((_HOST, arguments.port)).close()
    except (OSError, OverflowError) as error:
        raise TabUniteError(
            f"port {arguments.port} is in use or not allowed: choose another with --port"
        ) from error
    launch("pipelines.ui", *workspace(), "--host", _HOST, "--port", str(arguments.port))


def _worker(arguments: argparse.Namespace) -> None:
    from tabunite.bench.launching import broker, launch

    if not broker():
        raise TabUniteError("set TABUNITE_BROKER to the address of a Redis, like redis://host:6379/0")
    _share_cores(arguments.jobs)
    queues = ",".join(_QUEUES[name] for name in arguments.queue or _QUEUES)
    options = ["--queues", queues, "--concurrency", str(arguments.jobs), "--hostname", f"{os.getpid()}@%h"]
    launch("celery", "--app", "pipelines.worker", "worker", *options, "--without-mingle", "--without-gossip")


def _setup(arguments: argparse.Namespace) -> None:
    from tabunite.bench.external.peers import build_environment

    print(build_environment(arguments.peer, arguments.python))
