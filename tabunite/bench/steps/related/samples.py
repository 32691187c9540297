"""Synthetic tables, about as large as the training tables."""

from pathlib import Path
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import filenames
from tabunite.bench.steps.device import own_device
from tabunite.bench.steps.related.guards import with_guard
from tabunite.bench.steps.related.storing import save_tables
from tabunite.bundle import Bundle
from tabunite.related.model import RelatedModel


def sample(out: Path, generator: Path, guard: Path, seed: int, context: StepContext) -> dict[str, Any]:
    with own_device(context) as device:
        model = RelatedModel.from_bundle(Bundle.load(generator), device)
        frames = with_guard(model, Bundle.load(guard)).sample(seed)
    frames = {name: frames[name] for name in model.graph.without_implied().tables}
    return {"rows": save_tables(frames, out / filenames.SAMPLE_TABLES)}
