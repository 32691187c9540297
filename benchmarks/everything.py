"""Time every feature through Python, the command line and Dagster, on a hundredth, a tenth and all of a file.

    python benchmarks/everything.py "$TABUNITE_MIRROR/cabs/train-sample0.05.csv.gz" \\
        --target trip_duration --where vendor_id=1

Each cell is seconds and peak megabytes. Python's are without imports and warm-up; commands' are whole.
The default model is fitted at effort `quick`, and each model once more for a fixed few steps, so that what
grows with the table shows. Linux only.
"""

import argparse
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from measuring import markdown_row, timed

from tabunite import Synthesizer, evaluate, read_table, write_table
from tabunite.bench.cache.home import Home
from tabunite.bench.results import database
from tabunite.metrics.alignment import align
from tabunite.metrics.registry import SCORERS
from tabunite.metrics.scoring import score_tables
from tabunite.models.registry import MODELS
from tabunite.privacy.policy import get_policy
from tabunite.report.html import write_report
from tabunite.schema.fitting import fit_schema
from tabunite.settings import TableSettings

_STEPS = 50
# A child's peak memory starts from its parent's, so a small process stands between this one and a command.
_GO_BETWEEN = """
import resource, subprocess, sys
status = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(status, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""
_QUERY = "SELECT model, mean FROM leaderboard WHERE metric = 'shape_error'"
# GReaT takes minutes for any table, and the other two share their code with one that is here.
_MODELS = [name for name in MODELS if name not in ("great", "real", "dicflow-nd")]


class Trial:
    """One size of the table, in a folder of its own."""

    def __init__(self, folder: Path, arguments: argparse.Namespace) -> None:
        self.folder, self.target, self.where = folder, arguments.target, arguments.where
        self.models = arguments.model
        self.cells: dict[tuple[str, str], str] = {}

    def call(self, feature: str, work: Callable[[], Any]) -> Any:
        Path("/proc/self/clear_refs").write_text("5")  # starts the peak afresh
        seconds, result = timed(work)
        (peak,) = re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())
        self._note("Python", feature, seconds, int(peak) / 1024)
        return result

    def command(self, interface: str, feature: str, line: str, *more: str) -> None:
        seconds, run = timed(
            subprocess.run,
            [sys.executable, "-S", "-c", _GO_BETWEEN, sys.executable, "-m", "tabunite", *line.split(), *more],
            cwd=self.folder,
            env=os.environ | {"TABUNITE_HOME": str(self.folder / "home")},
            capture_output=True,
            text=True,
        )
        status, kilobytes = map(int, run.stdout.split())
        failed_the_gate = line.startswith("evaluate") and status == 1
        assert status == 0 or failed_the_gate, run.stderr
        self._note(interface, feature, seconds, kilobytes / 1024)

    def _note(self, interface: str, feature: str, seconds: float, megabytes: float) -> None:
        self.cells[interface, feature] = f"{seconds:.2f} s, {megabytes:,.0f} MB"
        print(interface, feature, self.cells[interface, feature], file=sys.stderr, flush=True)

    def python(self) -> None:
        real = self.call("read", partial(read_table, self.folder / "real.csv"))
        holdout, gappy = read_table(self.folder / "holdout.csv"), read_table(self.folder / "gappy.csv")
        self.call("inspect", partial(fit_schema, real, TableSettings(), get_policy("safe")))
        model = self.call("fit", partial(Synthesizer(effort="quick").fit, real))
        fake = self.call("sample", partial(model.sample, seed=0))
        self.call("where", partial(model.sample, seed=0, where=dict([self.where.split("=")])))
        self.call("impute", partial(model.impute, gappy))
        self.call("write", partial(write_table, fake, self.folder / "written.csv"))
        self.call("save", partial(model.save, self.folder / "saved"))
        self.call("load", partial(Synthesizer.load, self.folder / "saved"))
        scored: set[str] = set()
        tables = self.call(
            "align for scoring", partial(align, real, fake, holdout, TableSettings(target=self.target))
        )
        for metric in (name for name in SCORERS if name not in scored):  # some come in pairs
            scores = self.call(f"score {metric}", partial(score_tables, tables, [metric]))
            scored |= scores.metrics.keys()
        evaluation = self.call("evaluate", partial(evaluate, real, fake, holdout, self.target))
        self.call("report", partial(write_report, evaluation, self.folder / "python.html"))

    def python_models(self) -> None:
        real = read_table(self.folder / "real.csv")
        for name in self.models:
            model = Synthesizer(name, "quick", policy=_policy(name), settings=_settings(name))
            self.call(f"fit {name}", partial(model.fit, real))
            self.call(f"sample 1,000 of {name}", partial(model.sample, 1_000, seed=0))

    def command_line(self) -> None:
        run = partial(self.command, "CLI")
        run("inspect", "inspect real.csv")
        run("fit and save", "fit real.csv -o model --effort quick")
        run("load and sample", "sample model -o fake.csv")
        run("where", "sample model -o some.csv --where", self.where)
        run("impute", "impute model gappy.csv -o filled.csv")
        run("synth", "synth real.csv -o synth.csv --effort quick")
        scoring = "evaluate real.csv fake.csv --holdout holdout.csv --target", self.target
        run("evaluate", *scoring)
        run("evaluate and report", *scoring, "--report", "cli.html")

    def command_line_models(self) -> None:
        for name in self.models:
            line = f"fit real.csv -o model --effort quick --max-seconds 0.2 --policy {_policy(name)} --model"
            self.command("CLI", f"fit {name}", line, name)

    def dagster(self) -> None:
        self._write_suite("models = ['tabunite']\nreport = true")
        self.command("Dagster", "first run", "bench --suite suite.toml")
        self._note_steps("stage", "true")
        self.command("Dagster", "cached run", "bench --suite suite.toml")
        self.command("CLI", "status", "status --suite suite.toml")
        self.command("CLI", "query", "sql", _QUERY)

    def dagster_models(self) -> None:
        entries = [
            f"{{name = '{name}', policy = '{_policy(name)}', settings = {json.dumps(_settings(name))}}}"
            for name in self.models
        ]
        self._write_suite(f"metrics = 'shape_error'\nmodels = [{', '.join(entries).replace(':', ' =')}]")
        self.command("Dagster", "all models", "bench --suite suite.toml")
        self._note_steps("'fit ' || model", "stage = 'checkpoint'")

    def _write_suite(self, keys: str) -> None:
        dataset = f"{{name = 'own', path = 'real.csv', holdout = 'holdout.csv', target = '{self.target}'}}"
        (self.folder / "suite.toml").write_text(f"effort = 'quick'\n{keys}\ndatasets = [{dataset}]")

    def _note_steps(self, feature: str, condition: str) -> None:
        query = f"""
            SELECT {feature}, seconds, peak_memory_mb FROM runs
            WHERE run_id = (SELECT arg_max(run_id, created_at) FROM runs) AND {condition}
            ORDER BY created_at"""
        with database.in_memory(Home.open(self.folder / "home")) as connection:
            for row in connection.sql(query).fetchall():
                self._note("Dagster", *row)


def _policy(model: str) -> str:
    return "paper" if MODELS[model].holds_rows else "safe"


def _settings(model: str) -> dict[str, int]:
    return {} if model in ("smote", "independent") else {"steps": _STEPS}


def run_trial(rows: int, parts: list[str], arguments: argparse.Namespace) -> dict[tuple[str, str], str]:
    table = read_table(arguments.file).sample(rows, random_state=0)
    real, holdout = table[rows // 10 :], table[: rows // 10]
    gappy = real.mask(np.random.default_rng(0).random(real.shape) < 0.1)
    with TemporaryDirectory() as scratch:
        for name, part in {"real": real, "holdout": holdout, "gappy": gappy}.items():
            write_table(part, Path(scratch, f"{name}.csv"))
        trial = Trial(Path(scratch), arguments)
        for part_name in parts:
            getattr(trial, part_name)()
    return trial.cells


def main() -> None:
    parts = ["python", "python_models", "command_line", "dagster", "command_line_models", "dagster_models"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("file", type=Path)
    parser.add_argument("--target", required=True)
    parser.add_argument("--where", required=True, metavar="COL=VALUE")
    parser.add_argument("--model", nargs="+", default=_MODELS)
    parser.add_argument("--part", nargs="+", choices=parts, default=parts)
    arguments = parser.parse_args()
    whole = len(read_table(arguments.file))
    sizes = [whole // 100, whole // 10, whole]
    run_trial(sizes[0], ["python"], arguments)  # to warm up
    # An interface adds the same to every model's fit at any size, so those two parts run at one.
    at_any_size = [part for part in arguments.part if part not in parts[-2:]]
    results = [
        run_trial(rows, arguments.part if rows == sizes[1] else at_any_size, arguments) for rows in sizes
    ]
    print(markdown_row(["interface", "feature", *(f"{rows:,} rows" for rows in sizes)], is_heading=True))
    for row in results[1]:
        print(markdown_row([*row, *(cells.get(row, "") for cells in results)]))


if __name__ == "__main__":
    main()
