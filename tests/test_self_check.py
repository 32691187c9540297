from pathlib import Path

import numpy as np
import pytest

from tabunite import CheckFailedError, Synthesizer, TabUniteError
from tabunite.chain.check import self_check
from tabunite.cli.main import main
from tabunite.privacy.policy import SAFE
from tabunite.schema.fitting import fit_schema
from tabunite.settings import Settings
from tests.metrics.customers import customers, noisy
from tests.metrics.patients import patients

MEMORISES = {"model": "i2bflow", "effort": "quick", "seed": 0}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for rows in (100, 400):
        customers(rows, 1).to_csv(f"{rows}.csv", index=False)
    return lambda command: (main(command.split()), capsys.readouterr().err)


def test_a_model_that_memorises_is_not_kept():
    model = Synthesizer(**MEMORISES)
    with pytest.raises(CheckFailedError, match=r"remembers real people.*Use the default model"):
        model.fit(customers(100, 1))
    with pytest.raises(TabUniteError, match="no model yet"):
        model.sample()


@pytest.mark.parametrize(
    ("command", "written"), [("fit", set()), ("synth", set()), ("synth --report r.html", {"r.html"})]
)
def test_a_failure_exits_with_one_and_writes_at_most_its_report(run, command, written):
    status, said = run(f"{command} 100.csv -o out.csv --model i2bflow --effort quick --seed 0")
    assert (status, said.count("\n")) == (1, 1 + len(written))
    assert {path.name for path in Path().iterdir()} == {"100.csv", "400.csv", *written}
    assert all("<h1>Do not share" in Path(name).read_text("utf-8") for name in written)


def test_the_verdict_is_said_and_stays_with_the_model(run):
    for command in ("fit 400.csv -o m.tabunite --model independent --seed 0", "sample m.tabunite -o out.csv"):
        status, said = run(command)
        assert (status, said.count("self-check: passed")) == (0, 1)
    assert "self-check: not fully tested" in run("synth 100.csv -o out.csv --model independent --seed 0")[1]
    assert "self-check: not run" in run("synth 100.csv -o out.csv --model independent --policy paper")[1]


def test_whole_people_are_held_out():
    table = patients(90, 1, visits=4)
    held_out = Synthesizer("independent").fit(table).held_out
    assert table.patient_id[held_out].nunique() == 30
    assert not table.patient_id[held_out].isin(table.patient_id[~held_out]).any()


@pytest.mark.parametrize("rows", [100, 3_000])
def test_noisy_copies_fail_where_fresh_rows_pass(rows):
    real, held_out = customers(rows, 1), np.arange(rows) < rows // 10
    schema, evidence = fit_schema(real, Settings(), SAFE)

    def passes(table):
        drawn = {
            name: schema.columns[name].as_shown(cells) for name, cells in schema.values_of(table).items()
        }
        return self_check(schema, evidence.values, None, held_out, drawn, seed=0).passed

    assert passes(customers(1_500, 2))
    assert not passes(noisy(real[~held_out].sample(1_500, replace=True, random_state=0), 0.03))
