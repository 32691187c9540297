"""A trained model of all the tables."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import filenames
from tabunite.bench.steps.device import own_device
from tabunite.bench.steps.related.storing import load_graph, load_tables
from tabunite.bundle import Bundle
from tabunite.related.model import RelatedModel
from tabunite.settings import Settings
from tabunite.training.options import TrainOptions


def train(
    out: Path,
    train: Path,
    keys: Path,
    config: dict[str, Any],
    model: str,
    policy: str,
    context: StepContext,
    **options: Any,
) -> dict[str, Any]:
    frames, settings = load_tables(train), Settings.load(config, model=model, policy=policy)
    with own_device(context) as device:
        fitted = RelatedModel.fit(frames, load_graph(keys), settings, TrainOptions(**options, device=device))
        fitted.to_bundle().save(out / filenames.GENERATOR)
    (fitted.guard.to_bundle() if fitted.guard else Bundle()).save(out / filenames.GUARD)
    return asdict(fitted.log)
