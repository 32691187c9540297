"""Every score of one sample."""

import json
from pathlib import Path
from typing import Any

import pandas as pd

from tabunite.metrics.scoring import score
from tabunite.store.stages import filenames


def measure(out: Path, train: Path, sample: Path, test: Path, **task: Any) -> dict[str, Any]:
    scores = score(pd.read_parquet(train), pd.read_parquet(sample), pd.read_parquet(test), **task)
    (out / filenames.SCORES).write_text(json.dumps(scores.metrics))
    return {"skipped": scores.skipped}
