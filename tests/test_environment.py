import os
import subprocess
import sys
from pathlib import Path

import pytest

from tabunite.cli.main import main
from tabunite.environment import variables
from tabunite.errors import TabUniteError
from tabunite.training.hardware import Hardware


@pytest.fixture(autouse=True)
def unset(monkeypatch, tmp_path):
    for name in [name for name in os.environ if name.startswith("TABUNITE_")]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(tmp_path))


def test_values_are_parsed_and_an_empty_one_is_unset(monkeypatch):
    given = {"HOME": "", "JOBS": "", "MIRROR": "~/data", "SAVE_SECONDS": "0", "SUITE_FLAGS": '{"seeds": [1]}'}
    for name, value in given.items():
        monkeypatch.setenv(f"TABUNITE_{name}", value)
    read = variables()
    assert (read.home, read.mirror) == (Path.home().resolve() / ".tabunite", Path.home() / "data")
    assert (read.jobs, read.save_seconds, read.suite_flags) == (1, 0, {"seeds": [1]})


@pytest.mark.parametrize(
    ("name", "value", "wanted"),
    [
        ("TABUNITE_JOBS", "1.5", "a whole number above zero"),
        ("TABUNITE_SAVE_SECONDS", "30s", "a number, zero or above"),
        ("TABUNITE_LEASE_SECONDS", "0", "a number above zero"),
        ("TABUNITE_LEASE_SECONDS", "nan", "a number above zero"),
        ("TABUNITE_SUITE_FLAGS", "{", "JSON"),
        ("TABUNITE_BROKER", "me:secret@host", "a Redis address, like redis://host:6379/0"),
    ],
)
def test_a_bad_value_gets_one_line(name, value, wanted, monkeypatch, capsys):
    monkeypatch.setenv(name, value)
    assert main(["gc"]) == 2
    assert capsys.readouterr().err == f"tabunite: {name} must be {wanted}\n"


@pytest.mark.parametrize("name", ["TABUNITE_PRECISION", "TABUNITE_COMPILE"])
def test_a_bad_value_for_the_hardware_is_named(name, monkeypatch):
    monkeypatch.setenv(name, "fast")
    with pytest.raises(TabUniteError, match=f"unknown {name} 'fast'"):
        Hardware.choose("cpu").compiled(abs)


def test_fitting_and_sampling_need_none_of_the_pipelines_libraries():
    program = """
import sys
sys.modules.update(pydantic_settings=None, pooch=None)
import pandas, tabunite
table = pandas.DataFrame({"a": ["x", "y"] * 50})
tabunite.Synthesizer("i2bflow", "quick", policy="paper", settings={"steps": 1}).fit(table).sample(2)
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def test_naming_a_data_set_does_not_load_the_downloader():
    program = "import sys, tabunite.bench.steps.raw, tabunite.bench.suite; sys.exit('pooch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
