"""Every score of one sample."""

import json
from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.metrics.scoring import score


def measure(out: Path, train: Path, sample: Path, test: Path, **task: Any) -> dict[str, Any]:
    scores = score(read_stored(train), read_stored(sample), read_stored(test), **task)
    (out / filenames.SCORES).write_text(json.dumps(scores.metrics))
    return {"skipped": scores.skipped}
