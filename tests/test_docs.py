"""Every example in the README and the docs, page by page and in order, on small made-up files.

A block whose first line names a file is saved as that file. What would download a table, run for long or
never end is taken up to its start: its flags are parsed and its suite is loaded.
`test_queries` runs the SQL, and a `text` block shows output.
"""

import os
import re
import shlex
import subprocess
import sys
from functools import partialmethod

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, write_tables
from tabunite.bench.launching import PROJECT, SUITES
from tabunite.bench.suite import load_suite
from tabunite.cli.main import main
from tabunite.settings import Settings
from tests.keys.databases import clinic

PAGES = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def customers(seed, rows=300):
    rng = np.random.default_rng(seed)
    start, age = rng.integers(0, 500, rows), rng.integers(18, 80, rows)
    return pd.DataFrame(
        {
            "zip": rng.choice([10115, 20095, 80331], rows),
            "plan": rng.choice(["basic", "plus", "premium"], rows),
            "age": age,
            "start": start,
            "end": start + rng.integers(0, 90, rows),
            "income": (age * 900 + rng.normal(0, 5000, rows)).round(),
            "churned": rng.choice(["yes", "no"], rows),
        }
    )


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ | {"TABUNITE_HOME": str(tmp_path / "home")})
    for seed, name in enumerate(("customers", "adult", "real", "fake", "test")):
        customers(seed).to_csv(f"{name}.csv", index=False)
    customers(9).mask(np.eye(300, 7, dtype=bool)).to_csv("with_holes.csv", index=False)
    write_tables(tables := clinic(np.random.default_rng(0))[0], "clinic/*.csv")
    tables["patients"].merge(tables["visits"]).to_csv("visits.csv", index=False)
    monkeypatch.setattr(Synthesizer, "__init__", partialmethod(Synthesizer.__init__, max_seconds=1))
    monkeypatch.setattr("tabunite.bench.launching.launch", lambda *_: None)
    monkeypatch.setattr("tabunite.bench.external.peers.build_environment", lambda *_: None)
    monkeypatch.setattr("tabunite.bench.cost.describe_cost", lambda *_: [])
    return tmp_path


def run_tabunite(arguments):
    command = arguments[0]
    if command == "bench" and any(word.endswith(".toml") for word in arguments):
        run = [sys.executable, "-m", "tabunite", *arguments, "--effort", "quick"]
        subprocess.run(run, env=os.environ, check=True)
        return
    extra = {"synth": ["--max-seconds", "1"], "fit": ["--max-seconds", "1"], "bench": ["--yes"]}
    status = main(arguments + extra.get(command, []))
    assert status == 0 or (status, command) == (1, "evaluate"), arguments


def run_line(line):
    match shlex.split(line, comments=True):
        case ["tabunite", *arguments]:
            run_tabunite(arguments)
        case ["export", assignment]:
            os.environ.update([assignment.split("=", 1)])
        case ["make", target]:
            subprocess.run(["make", "--dry-run", target], cwd=PROJECT, check=True, capture_output=True)
        case ["python", "-m", module]:
            assert (PROJECT / f"{module.replace('.', '/')}.py").is_file()
        case ["python", script, *arguments]:
            source = (PROJECT / script).read_text()
            assert all(f'"{flag}"' in source for flag in arguments if flag.startswith("--"))
        case other:
            pytest.fail(f"no test knows how to run {other}")


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page)], ids=lambda page: page.stem)
def test_the_examples_run(page, folder):
    names = {"train": customers(0), "synthetic": customers(1), "test": customers(2)}
    for language, text in blocks(page):
        text = re.sub(r"\b10?_?000_?000\b", "1000", text)
        named = re.match(r"# (\w+\.\w+)\n", text)
        if named or language == "toml":
            (path := folder / (named[1] if named else "unnamed.toml")).write_text(text)
        if language == "toml" and "datasets" not in text:
            assert Settings.read(path).given()
        elif language == "toml":
            assert load_suite(str(path), SUITES).models
        elif language == "python":
            exec(text, names)
        elif language not in ("sql", "text"):
            for line in text.replace("\\\n", " ").splitlines():
                run_line(line)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        other = page.parent / target if target else page
        assert other.is_file(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", other.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


def test_the_readme_lists_every_page():
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in PAGES[0].read_text()] == []


@pytest.mark.parametrize("suite", sorted(path.stem for path in SUITES.glob("*.toml")))
def test_every_shipped_suite_loads_and_is_in_the_manual(suite):
    assert load_suite(suite, SUITES).description
    assert f"`{suite}`" in (PROJECT / "docs/pipeline.md").read_text()
