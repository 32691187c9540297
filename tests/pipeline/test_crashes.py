import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tabunite.bench.cache.home import Home
from tabunite.bench.results import database

ONE_MODEL = """
metrics = ["shape_error"]
models = [{ name = "i2bflow", settings = { steps = 20 }, sampler_steps = 2 }]
#"""
TWICE = (
    "SELECT stage FROM runs WHERE NOT cached AND failure IS NULL GROUP BY run_key, stage HAVING count(*) > 1"
)


def results(home):
    with database.in_memory(home) as connection:
        [(sample,)] = connection.sql("SELECT path FROM samples WHERE model = 'i2bflow'").fetchall()
        scores = "SELECT value FROM history WHERE model = 'i2bflow' AND metric = 'shape_error'"
        return Path(sample).read_bytes(), connection.sql(scores).fetchall()


def survive(accident, project, root):
    """Check that the run comes through as if nothing had happened, and give the accidents' reports."""
    project.edit("suite.toml", "models = ", ONE_MODEL)
    command = [sys.executable, Path(__file__).with_name("crashing.py"), accident, project.suite_file, root]
    environment = os.environ | {"TABUNITE_SAVE_SECONDS": "0"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=400)
    lines = list(map(json.loads, run.stdout.splitlines()))
    assert "Traceback" not in run.stderr, run.stderr
    assert lines[-1] == {"status": 0, "views": True}
    finished = [line["finished"] for line in lines if "finished" in line]
    assert finished == ["raw", "split", "encoded", "checkpoint", "samples", "metrics"]
    assert results(Home.open(root)) == results(project.home)
    assert not list(root.rglob("*.damaged"))
    return lines


def test_kill_9_before_every_change_to_the_store_loses_nothing(project, tmp_path):
    moments = [line["killed"] for line in survive("kill", project, tmp_path / "home") if "killed" in line]
    assert len(moments) > 40
    for place in (
        "raw",
        "split",
        "encoded",
        "checkpoint",
        ".resume",
        "samples",
        "metrics",
        "history",
        "runs",
    ):
        assert any(place in moment for moment in moments), place


def test_a_disk_that_fills_in_every_stage_loses_nothing(project, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=24m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk takes root")
    try:
        errors = [line["error"] for line in survive("fill", project, disk / "home") if "error" in line]
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)
    assert len(errors) > 10
    assert all("No space left" in error for error in errors), errors


def test_a_killed_training_resumes_while_two_runs_race_for_it(project, tmp_path):
    project.edit("suite.toml", "models = ", ONE_MODEL.replace("20", "1500"))
    unbroken = type(project)(tmp_path / "unbroken")
    flags = "bench", "--suite", "suite.toml"
    with project.running(*flags, TABUNITE_SAVE_SECONDS="0.1") as run:
        project.wait_for(lambda: list(project.home.root.glob("cache/checkpoint/*.resume/*.pt")), pause=0.02)
        os.kill(run.pid, signal.SIGKILL)
    assert "it will resume" in project.command("status", "--suite", "suite.toml").stdout
    with project.running(*flags) as one, project.running(*flags) as other:
        assert (one.wait(200), other.wait(200)) == (0, 0), project.log.read_text()
    assert project.sql(TWICE) == []
    assert not list(project.home.root.glob("cache/*/*.*"))
    assert project.command(*flags, TABUNITE_HOME=str(unbroken.home.root)).returncode == 0

    def checkpoint(of):
        query = (
            "SELECT run_key FROM runs WHERE stage = 'checkpoint' AND NOT cached AND settings LIKE '%1500%'"
        )
        [(key,)] = of.sql(query)
        return json.loads((of.home.root / "cache/checkpoint" / key / "manifest.json").read_text())["record"]

    resumed, whole = checkpoint(project), checkpoint(unbroken)
    assert (resumed["notes"]["resumed"], whole["notes"]["resumed"]) == (True, False)
    assert resumed["files"] == whole["files"]
