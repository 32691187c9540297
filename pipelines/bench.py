"""`tabunite bench`: run the chosen suite's job and print the leaderboard."""

import logging
import sys
import time
from textwrap import shorten
from typing import Any

import dagster as dg
from rich import box
from rich.console import Console
from rich.table import Column, Table

from pipelines.graph import build_definitions, definitions_of
from pipelines.unattended import recovery
from tabunite.bench.cache.home import Home
from tabunite.bench.launching import PROJECT, broker, choice, chosen_suite, dagster_home
from tabunite.bench.results.leaderboard import Board, boards
from tabunite.bench.suite import Suite
from tabunite.environment import variables

RunResult = dg.ExecuteInProcessResult | dg.JobExecutionResult

_CAUSE_WIDTH = 1_000
# Dagster's own log is in the UI; the terminal gets a line for each computed step.
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def run(suite: Suite, home: Home) -> RunResult:
    definitions = build_definitions(suite)
    with home.lock("dagster"):  # two first runs would both create Dagster's tables
        instance = dg.DagsterInstance.from_config(str(dagster_home(home)))
    with instance:
        outcome: RunResult
        if broker() or variables().jobs > 1:
            job = dg.build_reconstructable_job(
                "pipelines.bench", "bench_job", (choice(),), None, str(PROJECT)
            )
            outcome = dg.execute_job(job, instance, _QUIET)
        else:
            outcome = definitions.resolve_job_def("bench").execute_in_process(
                _QUIET, instance, raise_on_error=False
            )
        if _was_interrupted(outcome):
            raise KeyboardInterrupt
        if not outcome.success:
            asked = recovery(outcome.dagster_run)
            definitions.resolve_job_def(str(asked.job_name)).execute_in_process(
                {**asked.run_config, **_QUIET}, instance, raise_on_error=False
            )
    return outcome


def bench_job(chosen: str) -> dg.JobDefinition:
    """How the process of each step, here or on a worker, comes by the job."""
    _show_computed_steps()
    return definitions_of(chosen).resolve_job_def("bench")


def _show_computed_steps() -> None:
    logger = logging.getLogger("tabunite")
    logger.handlers, logger.propagate = [logging.StreamHandler()], False
    logger.setLevel(logging.INFO)


def main() -> int:
    try:
        return _bench()
    except KeyboardInterrupt:
        return 130
    except (OSError, dg.DagsterInvalidDefinitionError) as error:  # a full disk, or a cron line that is none
        print(f"tabunite: {' '.join(str(error).split())}", file=sys.stderr)
        return 2


def _bench() -> int:
    started = time.perf_counter()
    _show_computed_steps()
    suite, home = chosen_suite(), Home.open()
    outcome = run(suite, home)
    for board in boards(home, [entry.name for entry in suite.datasets]):
        _print(board)
    for line in suite.left_out():
        print(line, file=sys.stderr)
    if not outcome.success:
        print(f"tabunite: {_failures(outcome)}", file=sys.stderr)
        return 1
    made = [event.materialization.metadata for event in outcome.get_asset_materialization_events()]
    for report in (metadata["report"].value for metadata in made if "report" in metadata):
        print(f"report: {report}", file=sys.stderr)
    statuses = [metadata["status"].value for metadata in made if "status" in metadata]
    counts = f"{statuses.count('computed')} computed, {statuses.count('cached')} cached"
    print(f"{counts} in {time.perf_counter() - started:.1f} s; results in {home.database}", file=sys.stderr)
    return 0


def _print(board: Board) -> None:
    columns = [
        Column(heading.replace(" ", "\n"), justify="left" if heading in ("model", "gate") else "right")
        for heading in board.rows[0]
    ]
    table = Table(*columns, box=box.SIMPLE_HEAD, collapse_padding=True, show_edge=False, pad_edge=False)
    for row in board.rows:
        table.add_row(*row.values())
    # At its natural width, since a squeezed table cuts digits off.
    Console(width=1000, markup=False, emoji=False, highlight=False).print(f"\n{board.title}", table)


def _errors(outcome: RunResult) -> dict[str, Any]:
    """By step; or the run's own, as when a worker could not load the job."""
    if steps := outcome.get_step_failure_events():
        errors = {str(event.step_key): event.step_failure_data.error for event in steps}
    else:
        errors = {
            "the run": None if outcome.success else outcome.get_run_failure_event().job_failure_data.error
        }
    return {name: error for name, error in errors.items() if error}


def _was_interrupted(outcome: RunResult) -> bool:
    """Dagster turns Ctrl-C into a failed step, or between steps into a failed run."""
    kinds = {error.cls_name for error in _errors(outcome).values()}
    interruptions = {dg.DagsterExecutionInterruptedError.__name__, KeyboardInterrupt.__name__}
    return not outcome.success and (not kinds or not kinds.isdisjoint(interruptions))


def _failures(outcome: RunResult) -> str:
    errors = _errors(outcome)
    first = next(iter(errors.values()))
    cause = " ".join((first.cause or first).message.split()).removeprefix("tabunite.errors.TabUniteError: ")
    others = " (the first cause; the view `runs` has each)" if len(errors) > 1 else ""
    return f"{', '.join(errors).replace('__', '/')} failed: {shorten(cause, _CAUSE_WIDTH)}{others}"
