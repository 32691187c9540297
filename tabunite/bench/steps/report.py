"""The HTML report on one sample."""

from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.evaluation import evaluate
from tabunite.report.html import write_report


def report(out: Path, train: Path, sample: Path, test: Path, **task: Any) -> dict[str, Any]:
    tables = read_stored(train), read_stored(sample)
    write_report(evaluate(*tables, holdout=read_stored(test), config=task), out / filenames.REPORT)
    return {}
