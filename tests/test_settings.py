import json
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tabunite import Synthesizer, TabUniteError, evaluate, read_table
from tabunite.bench.suite import Suite
from tabunite.cli.main import main
from tabunite.privacy.policy import SAFE
from tabunite.schema.config_file import config_text
from tabunite.schema.fitting import fit_schema
from tabunite.settings import Settings

SYNTH = ("synth", "in.csv", "-o", "out.csv", "--model", "independent", "--seed", "1")


@pytest.fixture(autouse=True)
def stays(tmp_path, monkeypatch, rng):
    monkeypatch.chdir(tmp_path)
    ward, fee, extras = (
        rng.integers(0, 6, 400),
        rng.uniform(5, 500, 400).round(2),
        rng.uniform(0, 90, 400).round(2),
    )
    frame = pd.DataFrame(
        {
            "stay": [f"S{number:05}" for number in rng.permutation(400)],
            "code": np.where(np.arange(400) < 12, "V45", rng.integers(400, 425, 400).astype(str)),
            "ward": ["Isolation", *(f"Ward {each}" for each in ward[1:])],
            "wing": np.where(ward % 2, "east", "west"),
            "fee": fee,
            "extras": extras,
            "total": (fee + extras).round(2),
            "tax": (fee * 0.19).round(2),
        }
    )
    frame.to_csv("in.csv", index=False)
    return frame


def run(*arguments, config=None):
    if config is not None:
        Path("job.toml").write_text(config)
    return main([*arguments, *(() if config is None else ("--config", "job.toml"))])


def test_the_written_file_gives_reasons_and_the_same_rows():
    assert run("inspect", "in.csv", "--kind", "code=category", "--write-config", "job.toml") == 0
    text = Path("job.toml").read_text()
    assert '"stay" = "identifier"  # codes that seldom repeat' in text
    assert "ward -> wing" in tomllib.loads(text)["rules"] and "# found again in each run: " in text
    assert run(*SYNTH, "--kind", "code=category") == 0
    inferred = Path("out.csv").read_bytes()
    assert run(*SYNTH, config=text) == 0
    assert Path("out.csv").read_bytes() == inferred
    assert run("inspect", "in.csv", "--write-config", "job.toml") == 2
    assert Path("job.toml").read_text() == text


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(st.lists(st.text("a\"'\\\n\x7f#=[é😀 ", min_size=1, max_size=5), min_size=2, max_size=2, unique=True))
def test_any_column_names_survive_the_file(names):
    numbers = np.random.default_rng(0).integers(0, 1000, 40)
    frame = pd.DataFrame(dict(zip(names, (numbers, 3 * numbers), strict=True)))
    keys = tomllib.loads(config_text(*fit_schema(frame, Settings(), SAFE), Settings(), names))
    assert keys["columns"] == list(keys["kinds"]) == names and keys.keys() == {"columns", "kinds", "rules"}


def test_a_flag_wins_and_lists_add_up():
    config = 'rows = 50\nwhere = "wing=east"\n[tables.stays]\ndrop = ["tax"]\nkinds = { code = "category" }'
    assert run(*SYNTH, "--rows", "300", "--drop", "stay", config=config) == 0
    fake = pd.read_csv("out.csv", dtype=str)
    assert list(fake) == ["code", "ward", "wing", "fee", "extras", "total"] and len(fake) == 300
    assert set(fake["wing"]) == {"east"} and "V45" in set(fake["code"])


def test_a_rare_label_comes_out_only_if_it_is_public(stays):
    def wards(**config):
        return set(Synthesizer("independent", config=config).fit(stays).sample(4000, seed=0)["ward"])

    assert "Isolation" in wards(public=["ward"]) - wards()


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ('efort = "quick"', "job.toml: unknown key 'efort'; choose from: effort"),
        ('drop = ["tux"]', "unknown column 'tux'; choose from: tax"),
        ('target = "cost"', "unknown target column 'cost'"),
        ('kinds = { fee = "money" }', "kinds fee: unknown kind 'money'"),
        ('rows = "many"', "rows: input should be a valid integer"),
        ("[tables.a]\n[tables.b]", "the input is one table"),
        ("rows = ", "not a TOML file"),
    ],
)
@pytest.mark.parametrize("command", [SYNTH, ("inspect", "in.csv"), ("evaluate", "in.csv", "in.csv")])
def test_a_mistake_is_one_line(capsys, command, config, cause):
    assert run(*command, config=config) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_next_months_file_is_told_of_its_new_and_missing_columns(capsys, stays):
    run("inspect", "in.csv", "--write-config", "job.toml")
    stays.rename(columns={"tax": "vat"}).to_csv("in.csv", index=False)
    assert run(*SYNTH, "--config", "job.toml") == 2
    assert "new: 'vat'; missing: 'tax'" in capsys.readouterr().err
    with pytest.raises(TabUniteError, match="new: 'vat'"):
        Synthesizer(config="job.toml").fit(stays.assign(vat=1))


def test_python_evaluate_and_a_suite_read_the_same_file(capsys):
    config = (
        'model = "independent"\nrows = 200\ndrop = ["tax"]\ntarget = "wing"\nkinds = { code = "category" }'
    )
    assert (
        run("fit", "in.csv", "-o", "model", config=config)
        == run("sample", "model", "-o", "out.csv", config=config)
        == 0
    )
    real = read_table("in.csv", config="job.toml")
    fake = Synthesizer(config="job.toml").fit(real).sample(seed=0)
    assert fake.shape == pd.read_csv("out.csv").shape == (200, 7) and "V45" in set(fake["code"])
    run("evaluate", "in.csv", "out.csv", "--json", config=config)
    for used in (
        json.loads(capsys.readouterr().out)["settings"],
        evaluate(real, fake, config="job.toml").settings,
    ):
        assert (used["target"], used["left_out"]["tax"], used["kinds"]["code"]) == (
            "wing",
            "dropped",
            "category",
        )
    Path("suite.toml").write_text(
        'datasets = [{ name = "stays", path = "in.csv", config = "job.toml", target = "fee" }]'
    )
    dataset = Suite.read(Path("suite.toml")).datasets[0].dataset()
    assert (dataset.target, dataset.kinds, dataset.settings["drop"]) == ("fee", {"code": "category"}, ["tax"])
