"""A trained model of all the tables."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

from tabunite.bench.cache.context import StepContext
from tabunite.bench.steps import filenames
from tabunite.bench.steps.device import own_device
from tabunite.bench.steps.related.guards import guard_bundle
from tabunite.bench.steps.related.storing import load_graph, load_tables
from tabunite.related.model import RelatedModel
from tabunite.settings import Settings
from tabunite.training.options import TrainOptions


def train(
    out: Path,
    train: Path,
    keys: Path,
    implied: Path,
    config: dict[str, Any],
    model: str,
    policy: str,
    context: StepContext,
    **options: Any,
) -> dict[str, Any]:
    frames = load_tables(train) | load_tables(implied)
    settings = Settings.load(config, model=model, policy=policy)
    with own_device(context) as device:
        fitted = RelatedModel.fit(frames, load_graph(keys), settings, TrainOptions(**options, device=device))
        fitted.to_bundle().save(out / filenames.GENERATOR)
    guard_bundle(fitted).save(out / filenames.GUARD)
    return asdict(fitted.log)
