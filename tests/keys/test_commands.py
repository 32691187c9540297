import json
import pickle
import sqlite3
import tomllib
from contextlib import chdir
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabunite import Synthesizer, TabUniteError, read_tables, write_tables
from tabunite.cli.main import main
from tabunite.schema.keys.finding import find_keys, find_keys_to_fit
from tabunite.settings import Settings
from tests.keys.databases import clinic, practice

QUICK = ("--config", "quick.toml")


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("clinic")
    frames = clinic(np.random.default_rng(0))[0]
    write_tables(frames, home / "in" / "*.csv")
    write_tables(frames, home / "in.xlsx")
    (home / "quick.toml").write_text('effort = "quick"\nseed = 0\nsettings = { steps = 3 }')
    with chdir(home):
        assert main(["fit", "in.xlsx", "-o", "model", *QUICK]) == 0
    return home


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def test_synth_writes_a_sound_database_and_says_what_it_copied(capsys):
    assert main(["synth", "in", "-o", "out.sqlite", "--scale", "2", "--drop", "visits.cost", *QUICK]) == 0
    assert "describe no person: 'wards'" in capsys.readouterr().err
    real, fake = read_tables("in"), read_tables("out.sqlite")
    assert len(fake["patients"]) == 120 and "cost" not in fake["visits"]
    assert fake["wards"].to_numpy().tolist() == real["wards"].to_numpy().tolist()
    assert not fake["patients"]["patient_id"].isin(real["patients"]["patient_id"]).any()
    database = sqlite3.connect("out.sqlite")
    assert len(database.execute("PRAGMA foreign_key_list(visits)").fetchall()) == 2
    assert database.execute("PRAGMA foreign_key_check").fetchall() == []
    database.close()


def test_sample_steers_the_top_table_and_replaces_only_when_told():
    command = ["sample", "model", "-o", "women", "--rows", "25", "--where", "patients.sex=F"]
    assert [main(command), main(command), main([*command, "--replace"])] == [0, 2, 0]
    fake = read_tables("women")
    assert list(fake["patients"]["sex"]) == ["F"] * 25
    assert fake["visits"]["patient_id"].isin(fake["patients"]["patient_id"]).all()


def test_a_workbook_still_serves_a_script_that_wants_one_table():
    assert main(["sample", "model", "-o", "one.csv", "--rows", "77"]) == 0
    assert pd.read_csv("one.csv").shape == (77, 5)
    by_column = ["--where", "cost>=100", "--rows", "30", "--no-history", *QUICK]
    assert main(["synth", "in.xlsx", "-o", "one.xlsx", *by_column]) == 0
    assert [each.shape for each in pd.read_excel("one.xlsx", sheet_name=None).values()] == [(30, 5)]


def test_a_model_pickles_and_refuses_what_is_for_one_table():
    model = Synthesizer.load("model")
    fake, again = model.sample(seed=1), pickle.loads(pickle.dumps(model)).sample(seed=1)
    assert all(fake[name].equals(again[name]) for name in ("patients", "wards", "visits"))
    for call in (model.sample_batches, lambda: model.impute(fake["visits"]), lambda: model.schema):
        with pytest.raises(TabUniteError, match="is for one table"):
            call()
    with pytest.raises(TabUniteError, match="`rows` or `scale`, not both"):
        model.sample(5, scale=2)


def test_inspect_gives_evidence_and_a_file_that_says_the_same(capsys):
    write_tables(frames := practice(np.random.default_rng(0))[0], "practice/*.csv")
    assert main(["inspect", "practice", "--json", "--write-config", "job.toml"]) == 0
    first = json.loads(capsys.readouterr().out)
    reference = first["tables"]["Besuche"]["references"][0]
    assert reference["owns"] and "of its rows find a parent there" in reference["reason"]
    assert tomllib.loads(Path("job.toml").read_text())["tables"]["Besuche"]["order"] == "Datum"
    inferred, declared = (find_keys(frames, Settings.load(each)) for each in (None, "job.toml"))

    def bare(graph):
        return [
            (
                x.key,
                x.unique,
                x.order,
                x.lookup,
                [(y.columns, y.table, y.to, y.may_own) for y in x.references],
            )
            for x in (graph.tables[name] for name in frames)
        ]

    assert bare(inferred) == bare(declared) and declared.person == "Patienten"
    assert main(["inspect", "practice", "--config", "job.toml"]) == 0
    assert "(PatientNr) refers to Patienten(Nr), which owns the row: declared" in capsys.readouterr().out


def test_ids_agree_across_tables_whose_people_have_no_table():
    visits = read_tables("in")["visits"].drop(columns="ward_id")
    frames = {
        "visits": visits,
        "tests": visits[["patient_id", "cost"]].iloc[::2].rename(columns={"cost": "level"}),
    }
    assert find_keys_to_fit(frames, Settings())[1].person == "(patient_id)"
    fake = Synthesizer(config="quick.toml").fit(frames).sample(seed=0)
    assert list(fake) == ["visits", "tests"] and fake["visits"]["patient_id"].duplicated().any()
    assert fake["tests"]["patient_id"].isin(fake["visits"]["patient_id"]).mean() > 0.9


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("synth in -o x.csv", "can hold only one table"),
        ("synth in -o in", "input"),
        ("synth in -o x.csv --epsilon 1", "--epsilon"),
        ("synth in -o x --person patient_id", "unknown table 'patient_id'"),
        ("synth in -o x --where cost=5", "conditions apply only to 'patients'"),
        ("impute model in/visits.csv -o x.csv", "for one table"),
        ("fit in -o postgresql://ann:hunter2@localhost/x", "a file is needed"),
    ],
)
def test_what_is_not_offered_is_refused_before_training(command, cause, capsys, monkeypatch):
    monkeypatch.setattr("tabunite.related.model.RelatedModel.train", None)
    assert main(command.split()) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line and "hunter2" not in line
