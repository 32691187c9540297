import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from tabunite.cli.main import main

INSTANT = ("--model", "independent")


@pytest.fixture(autouse=True)
def orders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    lines = ["Nr;Filiale;Betrag;Tag;Besuche"]
    for at in range(300):
        visits = "NULL" if at % 5 == 0 else rng.integers(50)
        amount = f"{rng.uniform(1, 900):.2f}".replace(".", ",")
        lines.append(
            f"{at + 1};{rng.choice(['00420', '01300'])};{amount};{rng.integers(1, 29):02}.03.2024;{visits}"
        )
    Path("in.csv").write_text("\n".join(lines) + "\n")


def run(*arguments):
    return main(list(arguments))


def test_spelling_reaches_the_output_through_a_saved_model(capsys):
    assert run("fit", "in.csv", "-o", "model", *INSTANT) == 0
    assert "copy rate" in capsys.readouterr().err
    assert run("sample", "model", "--rows", "120", "-o", "out.csv", "--where", "Betrag>100,5") == 0
    header, *rows = Path("out.csv").read_text().splitlines()
    assert header == "Nr;Filiale;Betrag;Tag;Besuche" and len(rows) == 120
    assert pd.Series(rows).str.fullmatch(r"\d+;0(0420|1300);\d{3},\d\d;\d\d\.03\.2024;(\d+|NULL)").all()
    assert any(row.endswith("NULL") for row in rows)


@pytest.mark.parametrize("name", ["out.csv", "out.csv.gz", "out.parquet", "out.xlsx"])
def test_a_seed_gives_the_same_bytes_and_none_gives_others(name):
    def output(*seed):
        assert run("synth", "in.csv", "-o", name, *INSTANT, *seed) == 0
        return Path(name).read_bytes()

    assert output("--seed", "1") == output("--seed", "1")
    assert len({output("--seed", "1"), output("--seed", "2"), output(), output()}) == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["synth", "none.csv"], "no such file"),
        (["synth", "in.csv", "--kind", "Betrg=number"], "Betrag"),
        (["synth", "in.csv", "--kind", "Betrag=money"], "unknown kind"),
        (["synth", "in.csv", "--where", "Betrag>5000"], "no row can meet"),
        (["synth", "in.csv", "--rows", "0"], "--rows"),
        (["synth", "in.csv", "--model", "real"], "training rows"),
        (["synth", "in.csv", "--report", "nowhere/report.html"], "no such folder"),
        (["sample", "cut"], "truncated"),
        (["sample", "in.csv"], "another kind"),
    ],
)
def test_a_refusal_is_one_line_and_leaves_the_old_output(capsys, arguments, cause):
    run("fit", "in.csv", "-o", "cut", *INSTANT)
    Path("cut").write_bytes(Path("cut").read_bytes()[:-40])
    Path("out.csv").write_text("old")
    capsys.readouterr()
    assert run(*arguments, "-o", "out.csv") == 2
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line
    assert Path("out.csv").read_text() == "old" and len(list(Path().iterdir())) == 3


def test_the_input_is_never_replaced():
    before = Path("in.csv").read_bytes()
    Path("link.csv").symlink_to("in.csv")
    assert (
        run("synth", "in.csv", "-o", "link.csv", *INSTANT)
        == run("fit", "link.csv", "-o", "in.csv", *INSTANT)
        == 2
    )
    assert Path("in.csv").read_bytes() == before


def test_inspect_gives_kinds_with_reasons(capsys):
    assert run("inspect", "in.csv", "--json", "--kind", "Besuche=category") == 0
    columns = json.loads(capsys.readouterr().out)["columns"]
    assert [each["kind"] for each in columns] == ["identifier", "category", "number", "datetime", "category"]
    assert run("inspect", "in.csv") == 0
    assert columns[0]["reason"] in capsys.readouterr().out


def test_impute_changes_only_the_empty_cells():
    lines = Path("in.csv").read_text().splitlines()
    lines[2] = "2;09999;123456,789;01.03.2024;7"  # a label and a precision that the model does not keep
    Path("in.csv").write_text("\n".join(lines) + "\n")
    assert run("fit", "in.csv", "-o", "model", "--effort", "quick") == 0
    assert run("impute", "model", "in.csv", "-o", "out.csv") == 0
    for before, after in zip(lines, Path("out.csv").read_text().splitlines(), strict=True):
        start, _, last = after.rpartition(";")
        assert after == before or (before == f"{start};NULL" and last.isdigit())
        assert last != "NULL"


def test_a_report_is_written_and_fresh_ids_avoid_its_held_back_rows():
    real = pd.read_csv("in.csv", sep=";", dtype=str)
    real["Nr"] = np.random.default_rng(0).choice(np.arange(10_000, 40_000), 300, replace=False)
    real.to_csv("in.csv", sep=";", index=False)
    arguments = ("--rows", "9000", "--report", "report.html", "--seed", "0", *INSTANT)
    assert run("synth", "in.csv", "-o", "out.csv", *arguments) == 0
    assert "Betrag" in Path("report.html").read_text()
    assert not set(pd.read_csv("out.csv", sep=";")["Nr"]) & set(real["Nr"])


def test_help_loads_no_heavy_library():
    script = "import sys, tabunite.cli.main; print({'numpy', 'pandas', 'torch'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
