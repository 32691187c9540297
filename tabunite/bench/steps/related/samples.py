"""Synthetic tables, about as large as the training tables."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import filenames
from tabunite.bench.steps.device import own_device
from tabunite.bench.steps.related.storing import save_tables
from tabunite.bundle import Bundle
from tabunite.related.guard import Guard
from tabunite.related.model import RelatedModel


def sample(out: Path, generator: Path, guard: Path, seed: int, context: StepContext) -> dict[str, Any]:
    real = Bundle.load(guard)
    with own_device(context) as device:
        model = RelatedModel.from_bundle(Bundle.load(generator), device)
        frames = replace(model, guard=Guard.from_bundle(real) if real.meta else None).sample(seed)
    return {"rows": save_tables(frames, out / filenames.SAMPLE_TABLES)}
