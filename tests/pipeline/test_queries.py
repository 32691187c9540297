"""Every query in the docs, against a history so small that its answers can be worked out by hand."""

import json
import re
from datetime import datetime

import pytest

from tabunite.bench.cache import ledgers
from tabunite.bench.cache.home import Home
from tabunite.bench.launching import PROJECT
from tabunite.cli.main import main

# A query is known by the question in bold above it, or else by its page.
QUERIES = [
    (question or page.name, query)
    for page in sorted((PROJECT / "docs").glob("*.md"))
    for question, query in re.findall(r"(?:\*\*(.+)\*\*\s+)?```sql\n((?s:.*?))```", page.read_text())
]


def day(number):
    return datetime(2026, 1, number)


FAILS, OLD = {"failed_checks": ["no_copying"]}, {"code_version": "c0"}
# Entered one a day: data set, model, what else sets it apart, and its scores.
HISTORY = [
    ("adult", "i2bflow", OLD | FAILS, {"c2st_xgboost": 0.1, "shape_error": 9.0}),
    ("adult", "i2bflow", {}, {"c2st_xgboost": 0.5, "shape_error": 1.0, "auc": 0.8, "dcr_share": 0.9}),
    ("adult", "i2bflow", {"seed": 1}, {"c2st_xgboost": 0.7, "shape_error": 3.0, "auc": 0.9}),
    ("adult", "smote", FAILS, {"c2st_xgboost": 0.9, "auc": 0.88, "membership_auc": 0.75}),
    ("adult", "real", FAILS | {"is_control": True}, {"c2st_xgboost": 1.0, "auc": 0.92}),
    ("shop", "i2bflow", {}, {"c2st_xgboost": 0.4, "rmse": 12.0}),
    ("shop", "i2bflow", FAILS | {"sampler_steps": 2}, {"c2st_xgboost": 0.2}),
    ("shop", "real", {"is_control": True}, {"rmse": 10.0}),
    ("shop", "real", {"is_control": True, "effort": "normal"}, {"rmse": 10.0}),
]
RUN_COLUMNS = ("stage", "model", "seconds", "peak_memory_mb", "cached", "failure")
RUNS = [
    ("checkpoint", "smote", 2.0, 900.0, False, "out of memory"),
    ("checkpoint", "smote", 5.0, 300.0, False, None),
    ("checkpoint", "i2bflow", 60.0, 500.0, False, None),
    ("checkpoint", "i2bflow", 0.5, 100.0, True, None),
    ("samples", "ctgan", 1.0, 200.0, False, "timed out"),
]
ADULT, SHOP, OPTIONS = ("adult", "90/10"), ("shop", "90/10"), ("quick", "safe", "{}")
ANSWERS = {
    "Which model is hardest to tell from real rows, and does it pass the gate?": [
        ("adult", 1, "smote", "quick", 0.9, None, ["no_copying"]),
        ("adult", 2, "i2bflow", "quick", 0.6, 0.141421, []),
        ("adult", None, "real", "quick", 1.0, None, ["no_copying"]),
        ("shop", 1, "i2bflow", "quick", 0.4, None, []),
        ("shop", 2, "i2bflow", "quick", 0.2, None, ["no_copying"]),
    ],
    "What are the main scores, side by side?": [
        (*ADULT, "i2bflow", *OPTIONS, None, 0.85, None, 2.0, 0.6, None),
        (*ADULT, "smote", *OPTIONS, None, 0.88, None, None, 0.9, 0.75),
        (*ADULT, "real", *OPTIONS, None, 0.92, None, None, 1.0, None),
        (*SHOP, "i2bflow", *OPTIONS, None, None, 12.0, None, 0.4, None),
        (*SHOP, "i2bflow", *OPTIONS, 2, None, None, None, 0.2, None),
        (*SHOP, "real", *OPTIONS, None, None, 10.0, None, None, None),
        (*SHOP, "real", "normal", "safe", "{}", None, None, 10.0, None, None, None),
        ("news", None, "ctgan", *OPTIONS, None, None, None, None, None, None),
    ],
    "Which model ranks best over all data sets?": [
        ("smote", "quick", 1.0, 1),
        ("i2bflow", "quick", 1.5, 2),  # 2, 2 and 1 on adult; 1, 1 and 2 on shop
    ],
    "How much utility is lost against training on real rows?": [
        ("adult", "auc", "i2bflow", "quick", 0.85, -0.07),
        ("adult", "auc", "smote", "quick", 0.88, -0.04),
        ("shop", "rmse", "i2bflow", "quick", 12.0, 2.0),
    ],
    "Do we reproduce the TabUnite paper?": [
        ("adult", "i2bflow", "quick", "safe", "auc", 0.85, 0.911, "Table 1"),
        ("adult", "i2bflow", "quick", "safe", "shape_error", 2.0, 1.19, "Table 10"),
        ("adult", "real", "quick", "safe", "auc", 0.92, 0.927, "Table 1"),
        ("adult", "smote", "quick", "safe", "auc", 0.88, 0.899, "Table 1"),
    ],
    "How far are we from the best published detection score?": [
        ("adult", "i2bflow", "quick", 0.6, 0.855, "tabpc, arXiv:2603.23016"),
        ("adult", "smote", "quick", 0.9, 0.855, "tabpc, arXiv:2603.23016"),
    ],
    "Which samples fail the gate, and where are their files?": [
        ("adult", "smote", 0, 0, ["no_copying"], "HOME/4.parquet"),
        ("adult", "real", 0, 0, ["no_copying"], "HOME/5.parquet"),
        ("shop", "i2bflow", 0, 0, ["no_copying"], "HOME/7.parquet"),
    ],
    "How has a score moved as the code and the data changed?": [
        ("adult", "i2bflow", "quick", day(1), "c0", "d1", 9.0),
        ("adult", "i2bflow", "quick", day(2), "c1", "d1", 2.0),
    ],
    "Where does the time go, and how often does the cache answer?": [
        ("checkpoint", "i2bflow", 60.5, 500.0, 0.5),
        ("checkpoint", "smote", 7.0, 900.0, 0.0),
        ("samples", "ctgan", 1.0, 200.0, 0.0),
    ],
    "What failed, and why?": [
        (day(5), "news", "ctgan", "samples", "timed out", "2.1"),
        (day(1), "adult", "smote", "checkpoint", "out of memory", "2.1"),
    ],
    "unattended.md": [
        (day(1), "i2bflow", 0, 0.1),
        (day(2), "i2bflow", 0, 0.5),
        (day(3), "i2bflow", 1, 0.7),
        (day(4), "smote", 0, 0.9),
        (day(5), "real", 0, 1.0),
        (day(6), "i2bflow", 0, 0.4),
        (day(7), "i2bflow", 0, 0.2),
    ],
}


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("TABUNITE_HOME", str(tmp_path))
    home = Home.open()
    usual = {"split": "90/10", "effort": "quick", "policy": "safe", "settings": "{}", "seed": 0, "sample": 0}
    usual |= {"code_version": "c1", "data_version": "d1", "is_control": False, "failed_checks": []}
    for number, (dataset, model, other, scores) in enumerate(HISTORY, 1):
        entry = usual | other | {"dataset": dataset, "model": model}
        entry |= {"created_at": day(number), "sample_path": f"{number}.parquet"}
        ledgers.append(home, "history", [entry | {"metric": name, "value": x} for name, x in scores.items()])
    for number, values in enumerate(RUNS, 1):
        run = usual | dict(zip(RUN_COLUMNS, values, strict=True)) | {"versions": {"torch": "2.1"}}
        dataset = "news" if run["model"] == "ctgan" else "adult"
        ledgers.append(home, "runs", [run | {"dataset": dataset, "created_at": day(number)}])
    return home


def test_each_documented_query_has_one_answer():
    assert sorted(name for name, _ in QUERIES) == sorted(ANSWERS)


@pytest.mark.parametrize(("name", "query"), QUERIES, ids=[name for name, _ in QUERIES])
def test_a_documented_query_returns_the_right_rows(home, capsys, name, query):
    assert main(["sql", "--json", query]) == 0
    printed = capsys.readouterr().out.replace(str(home.root), "HOME")
    rows = [list(row.values()) for row in json.loads(printed, parse_float=lambda x: round(float(x), 6))]
    expected = json.loads(json.dumps(ANSWERS[name], default=str))
    if "ORDER BY" not in query:
        rows, expected = sorted(rows, key=str), sorted(expected, key=str)
    assert rows == expected
