"""Every score of one sample of all the tables."""

import json
from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.related.storing import load_tables
from tabunite.metrics.related.scoring import score_related


def measure(
    out: Path, train: Path, sample: Path, test: Path, config: dict[str, Any], only: list[str] | None = None
) -> dict[str, Any]:
    scores = score_related(*map(load_tables, (train, sample, test)), only=only, config=config)
    (out / filenames.SCORES).write_text(json.dumps(scores.metrics))
    return {"skipped": scores.skipped}
