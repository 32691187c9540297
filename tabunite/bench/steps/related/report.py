"""The HTML report on one sample of all the tables."""

from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.related.storing import load_tables
from tabunite.evaluation import evaluate
from tabunite.report.html import write_report


def report(out: Path, train: Path, sample: Path, test: Path, config: dict[str, Any]) -> dict[str, Any]:
    write_report(evaluate(*map(load_tables, (train, sample, test)), config=config), out / filenames.REPORT)
    return {}
