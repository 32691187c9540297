"""A trained generator."""

import sys
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import filenames
from tabunite.bench.steps.device import own_device
from tabunite.bundle import Bundle
from tabunite.environment import variables
from tabunite.training.options import TrainOptions
from tabunite.training.savepoints import Savepoints


def train(
    out: Path,
    encoder: Path,
    arrays: Path,
    encoder_class: str,
    generator_class: str,
    context: StepContext,
    **options: Any,
) -> dict[str, Any]:
    with own_device(context) as device:
        savepoints = Savepoints(context.resume, variables().save_seconds)
        generator, log = resolve_name(generator_class).train(
            resolve_name(encoder_class).from_bundle(Bundle.load(encoder)),
            Bundle.load(arrays).arrays,
            TrainOptions(**options, device=device, progress=sys.stderr.isatty(), savepoints=savepoints),
        )
        generator.to_bundle().save(out / filenames.GENERATOR)
    context.add_seconds(*savepoints.recovered_seconds)
    return asdict(log) | {"resumed": any(savepoints.recovered_seconds)}
