"""The HTML report on one sample of all the tables."""

from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.related.storing import load_tables
from tabunite.evaluation import evaluate
from tabunite.report.html import write_report


def report(out: Path, train: Path, sample: Path, test: Path, config: dict[str, Any]) -> dict[str, Any]:
    evaluation = evaluate(load_tables(train), load_tables(sample), load_tables(test), config=config)
    write_report(evaluation, out / filenames.REPORT)
    return {}
