"""A synthetic table with as many rows as the training table."""

from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import filenames
from tabunite.bench.steps.device import own_device
from tabunite.bench.steps.reading import read_stored
from tabunite.bundle import Bundle
from tabunite.chain.sample import Fitted, whole
from tabunite.sampling.copies import CopyGuard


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
    parts = Bundle.join(
        schema=Bundle.load(schema), encoder=Bundle.load(encoder), generator=Bundle.load(generator)
    )
    with own_device(context) as device:
        model = Fitted.from_bundle(parts, resolve_name(encoder_class), resolve_name(generator_class), device)
        guard = CopyGuard.of(model.schema, read_stored(train))
        table = whole(model.batches(None, seed, steps=steps, guard=guard))
    table.to_parquet(out / filenames.SAMPLE, index=False)
    return {"rows": len(table), "evaluations": model.generator.evaluations(steps)}
