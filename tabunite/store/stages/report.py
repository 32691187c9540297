"""The HTML report on one sample."""

from pathlib import Path
from typing import Any

import pandas as pd

from tabunite.evaluation import evaluate
from tabunite.report.html import write_report
from tabunite.store.stages import filenames


def report(out: Path, train: Path, sample: Path, test: Path, **task: Any) -> dict[str, Any]:
    tables = pd.read_parquet(train), pd.read_parquet(sample)
    write_report(evaluate(*tables, holdout=pd.read_parquet(test), **task), out / filenames.REPORT)
    return {}
