import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from urllib.request import ProxyHandler, Request, build_opener

import duckdb
import pytest


def tabunite(project, *arguments, **environment):
    command = [sys.executable, "-P", "-m", "tabunite", *arguments]
    return subprocess.run(
        command, cwd=project.folder, env=os.environ | environment, capture_output=True, text=True
    )


def test_a_repeat_computes_nothing_loads_no_torch_and_needs_no_database(project):
    (project.folder / "assets.py").write_text("raise SystemExit('a file of the user was imported')")
    rows = project.sql("SELECT count(*) FROM history")
    with duckdb.connect(project.home.database):
        run = tabunite(project, "bench", "--suite", "suite.toml", PYTHONPROFILEIMPORTTIME="1")
    assert run.returncode == 0
    assert "0 computed, 13 cached" in run.stderr
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert "dagster" in imported
    assert not imported & {"torch", "xgboost", "sklearn"}
    assert "i2bflow (quick" in run.stdout
    assert "fails no_copying" in run.stdout
    assert project.sql("SELECT count(*) FROM history") == rows
    assert project.sql("SELECT cached, count(*) FROM runs GROUP BY ALL ORDER BY ALL") == [
        (False, 13),
        (True, 13),
    ]


def test_one_failing_model_does_not_stop_the_rest(project):
    project.edit("suite.toml", "steps = 20", "stepz = 20")
    run = tabunite(
        project, "bench", "--suite", "suite.toml", "--model", "i2bflow", "--model", "real", "--seed", "1"
    )
    assert run.returncode == 1
    (line,) = (line for line in run.stderr.splitlines() if "computed in" not in line)
    assert line.startswith("tabunite: shop/checkpoint_i2bflow failed: unknown setting 'stepz'")
    assert "real (control)" in run.stdout
    assert project.sql("SELECT DISTINCT model FROM metrics WHERE seed = 1") == [("real",)]
    failures = tabunite(project, "sql", "--json", "SELECT model, failure FROM runs WHERE failure NOT NULL")
    assert json.loads(failures.stdout) == [{"model": "i2bflow", "failure": line.partition("failed: ")[2]}]


def test_a_wrong_hash_gets_one_line_and_leaves_no_file(project):
    (project.home.folder("mirror", "adult") / "adult.zip").write_text("something else")
    before = set(project.home.folder("cache").rglob("*"))
    run = tabunite(project, "bench", "--dataset", "adult", TABUNITE_MIRROR="home/mirror")
    assert (run.returncode, run.stdout, run.stderr.count("\n")) == (1, "", 1)
    assert "adult.zip has the wrong hash" in run.stderr
    assert set(project.home.folder("cache").rglob("*")) == before


@pytest.mark.parametrize("flag", ["--dataset", "--model", "--suite", "--effort"])
def test_an_unknown_name_gets_one_line(project, flag):
    run = tabunite(project, "bench", flag, "nonesuch")
    assert (run.returncode, run.stderr.count("\n")) == (2, 1)
    assert "'nonesuch'; choose from: " in run.stderr


def test_the_ui_serves_the_suite_with_the_command_lines_runs(project):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
        assert "choose another with --port" in tabunite(project, "ui", "--port", str(port)).stderr
    query = "{ assetNodes { assetKey { path } assetMaterializations(limit: 1) { runId } } }"
    body = json.dumps({"query": query}).encode()
    request = Request(f"http://127.0.0.1:{port}/graphql", body, {"Content-Type": "application/json"})
    command = [sys.executable, "-m", "tabunite", "ui", "--suite", "suite.toml", "--port", str(port)]
    nodes, deadline = [], time.monotonic() + 120
    with subprocess.Popen(command, cwd=project.folder, start_new_session=True) as server:
        try:
            while not nodes and server.poll() is None and time.monotonic() < deadline:
                time.sleep(0.5)
                with suppress(OSError):
                    nodes = json.load(build_opener(ProxyHandler({})).open(request))["data"]["assetNodes"]
        finally:
            server.terminate()
            with suppress(subprocess.TimeoutExpired):
                server.wait(10)
            with suppress(ProcessLookupError):
                os.killpg(server.pid, signal.SIGKILL)  # `dagster dev` can outlive SIGTERM
    made = {"/".join(node["assetKey"]["path"]): bool(node["assetMaterializations"]) for node in nodes}
    assert (made["shop/metrics_i2bflow"], made["leaderboard"], made["shop/report_real"]) == (
        True,
        True,
        False,
    )
