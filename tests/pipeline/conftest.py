import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np
import pandas as pd
import pytest

from pipelines import bench
from tabunite.bench.cache.home import Home
from tabunite.bench.launching import SUITES
from tabunite.bench.results import database
from tabunite.bench.suite import load_suite

TABUNITE = (sys.executable, "-P", "-m", "tabunite")
SUITE = """
effort = "quick"
models = ["real", "independent", { name = "i2bflow", settings = { steps = 20 }, sampler_steps = 2 }]

[[datasets]]
name = "shop"
path = "shop.csv"
target = "churn"
kinds = { zone = "category" }
"""


@dataclass
class Project:
    """A user's folder, with a table and a suite, and the store that they are run into."""

    folder: Path

    @property
    def home(self):
        return Home.open(self.folder / "home")

    @property
    def suite_file(self):
        return self.folder / "suite.toml"

    def suite(self, **flags):
        return load_suite(str(self.suite_file), SUITES, flags)

    def bench(self, **flags):
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("TABUNITE_HOME", str(self.home.root))
            return bench.run(self.suite(**flags), self.home)

    def command(self, *arguments, **environment):
        return subprocess.run(
            [*TABUNITE, *arguments],
            cwd=self.folder,
            env=os.environ | environment,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

    @contextmanager
    def running(self, *arguments, program=TABUNITE, **environment):
        """A command in the background, which ends with all that it started. Its output is in `log`."""
        with self.log.open("a") as log:
            process = subprocess.Popen(
                [*program, *arguments],
                cwd=self.folder,
                env=os.environ | environment,
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        try:
            yield process
        finally:
            process.terminate()
            with suppress(subprocess.TimeoutExpired):
                process.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)  # `dagster dev` can outlive SIGTERM

    @property
    def log(self):
        return self.folder / "log.txt"

    def wait_for(self, condition, seconds=240, pause=0.5):
        deadline = time.monotonic() + seconds
        while not (found := condition()):
            assert time.monotonic() < deadline, self.log.read_text()[-4000:]
            time.sleep(pause)
        return found

    def ask_ui(self, port, query):
        body = json.dumps({"query": query}).encode()
        request = Request(f"http://127.0.0.1:{port}/graphql", body, {"Content-Type": "application/json"})
        with suppress(OSError):
            return json.load(build_opener(ProxyHandler({})).open(request))["data"]

    def sql(self, query):
        with database.in_memory(self.home) as connection:
            return connection.sql(query).fetchall()

    def edit(self, name, old, new):
        text = (self.folder / name).read_text()
        assert old in text
        (self.folder / name).write_text(text.replace(old, new))


@pytest.fixture
def port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


@pytest.fixture(scope="session")
def first_run(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("project"))
    rng = np.random.default_rng(0)
    spend = rng.gamma(4, 50, 400).round(2)
    table = {
        "email": [f"private.person{row}@example.org" for row in range(400)],
        "spend": spend,
        "tax": (spend * rng.uniform(0.1, 0.3, 400)).round(2),
        "visits": rng.integers(0, 300, 400),
        "zone": rng.integers(1, 4, 400),
        "churn": np.where(spend + rng.normal(0, 30, 400) > 200, "yes", "no"),
    }
    pd.DataFrame(table).to_csv(project.folder / "shop.csv", index=False, sep=";", decimal=",")
    project.suite_file.write_text(SUITE)
    outcome = project.bench()
    assert outcome.success, bench._failures(outcome)
    return project, outcome


@pytest.fixture
def project(first_run, tmp_path, monkeypatch):
    """A copy of the project after its first run."""
    copy = Project(shutil.copytree(first_run[0].folder, tmp_path / "project", symlinks=True))
    monkeypatch.setenv("TABUNITE_HOME", str(copy.home.root))
    return copy
