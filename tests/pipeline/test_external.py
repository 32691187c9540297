import os
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from tabunite.bench.results.leaderboard import boards

GENERATORS = """
import os, pathlib, time
import numpy as np
from helpers import JITTER

class Shuffled:
    def __init__(self, seed, keep=()):
        self.rng = np.random.default_rng(seed)
    def fit(self, table):
        assert "email" not in table or not table["email"].astype(str).str.contains("private").any()
        self.table = table
    def sample(self, rows):
        drawn = self.table.sample(rows, replace=True, random_state=self.rng).reset_index(drop=True)
        return drawn.assign(spend=drawn["spend"] + self.rng.normal(0, JITTER, rows))

class Raises(Shuffled):
    def fit(self, table):
        raise MemoryError("no room for the tree")

class Aborts(Shuffled):
    def fit(self, table):
        os.abort()

class Dawdles(Shuffled):
    def fit(self, table):
        pathlib.Path(__file__).with_name("pid").write_text(str(os.getpid()))
        time.sleep(600)

class Invents(Shuffled):
    def sample(self, rows):
        return super().sample(rows).assign(churn="perhaps")
"""


def with_models(project, *entries):
    (project.folder / "mine.py").write_text(GENERATORS)
    (project.folder / "helpers.py").write_text("JITTER = 5\n")
    project.edit("suite.toml", "models = ", f"metrics = 'shape_error'\nmodels = [{', '.join(entries)}]\n#")


def fits(project):
    return project.sql(
        "SELECT count(*) FROM runs WHERE model = 'mine' AND stage = 'checkpoint' AND NOT cached"
    )


def is_alive(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_class_is_scored_cached_and_refitted_when_a_file_that_it_imports_changes(project):
    with_models(
        project, "{ name = 'mine', generator = 'mine.py:Shuffled', samples = 2, settings = { keep = [1] } }"
    )
    assert project.bench().success
    errors = project.sql("SELECT value FROM metrics WHERE model = 'mine' AND metric = 'shape_error'")
    assert len(set(errors)) == 2 and max(errors) < (8,)
    assert project.sql("SELECT count(*), count(*) FILTER (email LIKE 'private%') FROM shop_mine") == [
        (360, 0)
    ]
    project.bench()
    assert fits(project) == [(1,)]
    project.edit("helpers.py", "5", "500")
    assert "helpers.py changed" in project.command("status", "--suite", "suite.toml").stdout
    project.bench()
    assert fits(project) == [(2,)]
    assert project.sql("SELECT min(value) FROM metrics WHERE model = 'mine' AND metric = 'shape_error'") > [
        max(errors)
    ]


def test_generators_that_fail_are_gaps_on_a_leaderboard_that_is_still_built(project):
    causes = {
        "Raises": "ended with status 1: MemoryError: no room for the tree",
        "Aborts": "was killed by SIGABRT",
        "Dawdles": "overran its limit of 4 s",
        "Invents": "cells that column 'churn' cannot hold",
    }
    limits = {"Dawdles": ", limit_seconds = 4"}
    entries = [f"{{ name = '{name}', generator = 'mine:{name}'{limits.get(name, '')} }}" for name in causes]
    with_models(project, *entries, "'synthcity-arf'", "{ name = 'mine', generator = 'mine.py:Shuffled' }")
    causes["synthcity-arf"] = "`tabunite setup` builds"
    assert not project.bench().success
    failures = dict(project.sql("SELECT model, failure FROM runs WHERE failure IS NOT NULL"))
    assert {model: cause in failures[model] for model, cause in causes.items()} == dict.fromkeys(causes, True)
    gaps = project.sql("SELECT model FROM leaderboard WHERE metric = 'shape_error' AND mean IS NULL")
    assert {model for (model,) in gaps} == set(causes)
    gates = {row["model"].split()[0]: row["gate"] for row in boards(project.home, ["shop"])[0].rows}
    assert gates["Aborts"] == "no scores: the generator was killed by SIGABRT"
    assert gates["mine"] == "not run"
    assert not (project.folder / "pid").exists() or not is_alive((project.folder / "pid").read_text())


def test_a_generator_in_another_environment_does_not_outlive_a_killed_run(project):
    other = project.folder / "other"
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", other], check=True)
    (packages,) = other.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(str(Path(pytest.__file__).parents[1]))
    (packages / "only_here.py").write_text("")
    with_models(project, "{ name = 'mine', generator = 'mine.py:Dawdles', python = 'other/bin/python' }")
    project.edit("helpers.py", "JITTER", "import only_here\nJITTER")
    with project.running("bench", "--suite", "suite.toml") as run:
        pid = project.wait_for(
            lambda: (project.folder / "pid").exists() and (project.folder / "pid").read_text()
        )
        assert is_alive(pid)
        os.kill(run.pid, 9)
        project.wait_for(lambda: not is_alive(pid), seconds=20)
