"""A trained generator."""

import sys
from dataclasses import asdict
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from tabunite.bundle import Bundle
from tabunite.store.stages import filenames
from tabunite.training.options import TrainOptions


def train(
    out: Path, encoder: Path, arrays: Path, encoder_class: str, generator_class: str, **options: Any
) -> dict[str, Any]:
    generator, log = resolve_name(generator_class).train(
        resolve_name(encoder_class).from_bundle(Bundle.load(encoder)),
        Bundle.load(arrays).arrays,
        TrainOptions(**options, progress=sys.stderr.isatty()),
    )
    generator.to_bundle().save(out / filenames.GENERATOR)
    return asdict(log)
