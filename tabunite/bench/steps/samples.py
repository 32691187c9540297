"""A synthetic table with as many rows as the training table."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import filenames
from tabunite.bench.steps.device import own_device
from tabunite.bench.steps.reading import read_stored
from tabunite.bundle import Bundle
from tabunite.sampling.drawing import draw
from tabunite.schema.fitting import Schema


def sample(
    out: Path,
    train: Path,
    schema: Path,
    encoder: Path,
    generator: Path,
    seed: int,
    steps: int | None,
    encoder_class: str,
    generator_class: str,
    context: StepContext,
) -> dict[str, Any]:
    real = read_stored(train)
    fitted_encoder = resolve_name(encoder_class).from_bundle(Bundle.load(encoder))
    with own_device(context) as device:
        model = resolve_name(generator_class).from_bundle(Bundle.load(generator), fitted_encoder, device)
        table = draw(Schema.from_bundle(Bundle.load(schema)), model, len(real), seed, steps=steps, real=real)
    table.to_parquet(out / filenames.SAMPLE, index=False)
    return {"rows": len(table), "evaluations": model.evaluations(steps)}
