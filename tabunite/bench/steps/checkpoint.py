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
from tabunite.chain import train as chain
from tabunite.environment import variables
from tabunite.privacy.policy import get_policy
from tabunite.training.context import Context
from tabunite.training.options import TrainOptions
from tabunite.training.savepoints import Savepoints


def train(
    out: Path,
    encoder: Path,
    arrays: Path,
    people: Path,
    policy: str,
    encoder_class: str,
    generator_class: str,
    context: StepContext,
    **options: Any,
) -> dict[str, Any]:
    model, cells = resolve_name(generator_class), Bundle.load(arrays).arrays
    fitted_encoder = resolve_name(encoder_class).from_bundle(Bundle.load(encoder))
    whose, rows = Bundle.load(people).arrays.get("people"), len(next(iter(cells.values())))
    held_out = chain.choose_held_out(model, get_policy(policy), whose, rows, options["seed"])
    about_rows = Context(get_policy(policy), people=whose, held_out=held_out)
    with own_device(context) as device:
        savepoints = Savepoints(context.resume, variables().save_seconds)
        asked = TrainOptions(
            **options, device=device, progress=sys.stderr.isatty(), savepoints=savepoints, context=about_rows
        )
        generator, log = chain.train(model, fitted_encoder, cells, asked)
        generator.to_bundle().save(out / filenames.GENERATOR)
    context.add_seconds(*savepoints.recovered_seconds)
    return asdict(log) | {"resumed": any(savepoints.recovered_seconds)}
