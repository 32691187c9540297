"""Every score of one sample."""

import json
from pathlib import Path
from typing import Any

from tabunite.bench.steps import filenames
from tabunite.bench.steps.reading import read_stored
from tabunite.metrics.alignment import align
from tabunite.metrics.registry import SCORERS
from tabunite.metrics.related.history import HISTORY_METRICS, as_history
from tabunite.metrics.related.scoring import score_across
from tabunite.metrics.scoring import score_tables
from tabunite.settings import Settings


def measure(
    out: Path, train: Path, sample: Path, test: Path, only: list[str] | None = None, **task: Any
) -> dict[str, Any]:
    real, settings = read_stored(train), Settings.load(task)
    tables = align(real, read_stored(sample), read_stored(test), settings)
    history = as_history(tables, real, settings)
    del real
    scores = score_tables(tables, None if only is None else [name for name in only if name in SCORERS])
    if history:
        scores.update(
            score_across(history, [name for name in HISTORY_METRICS if only is None or name in only])
        )
    (out / filenames.SCORES).write_text(json.dumps(scores.metrics))
    return {"skipped": scores.skipped}
