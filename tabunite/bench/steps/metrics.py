"""Every score of one sample."""

import json
from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.metrics.scoring import score


def measure(
    out: Path, train: Path, sample: Path, test: Path, only: list[str] | None = None, **task: Any
) -> dict[str, Any]:
    scores = score(read_stored(train), read_stored(sample), read_stored(test), only=only, config=task)
    (out / filenames.SCORES).write_text(json.dumps(scores.metrics))
    return {"skipped": scores.skipped}
