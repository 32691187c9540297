"""A report as a cached step. Gathering reads the store and never computes, so a failed trial stays a gap."""

import math
from collections.abc import Iterable
from pathlib import Path
from statistics import fmean
from typing import Any

from tabunite.bench import chain
from tabunite.bench.cache.artifacts import Artifact
from tabunite.bench.cache.store import Step, Store
from tabunite.bench.chain import Trial
from tabunite.bench.papers.results import GROUND_TRUTH, Measurements, Result
from tabunite.bench.papers.selection import ERRORS, parent_name, select_published, select_trials
from tabunite.bench.papers.specs import RINGS, SPECS
from tabunite.bench.results.history import read_scores
from tabunite.bench.steps import filenames


def report_step(store: Store, name: str, trials: Iterable[Trial]) -> Step:
    spec = SPECS[name]
    results: list[Result] = []
    files: dict[str, Path] = {}
    for trial in select_trials(spec, trials):
        if name == "table_9":
            results.append(_timed(store, trial))
        elif name == "figure_3":
            results.append(_toy(store, trial, files))
        elif name == "figure_4":
            results.append(_swept(store, trial))
        else:
            results.append(_result(trial, _scores(store, trial, spec.metrics)))
    settings = {"name": name, "results": results, "published": select_published(spec)}
    return Step("paper", "tabunite.bench.papers.writing:write", files=files, settings=settings)


def _result(trial: Trial, values: Measurements) -> Result:
    return Result(
        dataset=parent_name(trial),
        train_rows=trial.dataset.train_rows,
        model=trial.model,
        is_control=trial.spec.is_control,
        effort=trial.effort,
        policy=trial.policy,
        settings=trial.settings,
        seed=trial.seed,
        sampler_steps=trial.sampler_steps,
        values=values,
    )


def _scores(store: Store, trial: Trial, metrics: list[str]) -> Measurements:
    artifact = store.find(chain.metrics(trial))
    if artifact is None:
        asked = set(trial.metrics or metrics)
        if asked & {"auc", "rmse"}:  # either name asks for the one that suits the target
            asked |= {"auc", "rmse"}
        return {metric: None for metric in metrics if metric in asked}
    found = dict.fromkeys(artifact.notes["skipped"], math.nan) | read_scores(artifact)
    return {name: found[name] if math.isfinite(found[name]) else None for name in metrics if name in found}


def _timed(store: Store, trial: Trial) -> Result:
    checkpoint = store.find(chain.checkpoint(trial))
    values = _times("sampling", store.find(chain.sample(trial)))
    if trial.sample == 0:  # a training counts once, however often it is sampled
        values |= _times("training", checkpoint)
        if checkpoint is None:
            values |= {"training_steps": None, "seconds_per_step": None}
        elif steps := checkpoint.notes.get("steps"):
            values |= {"training_steps": steps, "seconds_per_step": checkpoint.seconds / steps}
    result = _result(trial, values)
    result["device"] = " ".join(filter(None, [_note(checkpoint, "device"), _note(checkpoint, "precision")]))
    return result


def _times(stage: str, artifact: Artifact | None) -> Measurements:
    wall, cpu = (artifact.seconds, artifact.cpu_seconds) if artifact else (None, None)
    return {f"{stage}_seconds": wall, f"{stage}_cpu_seconds": cpu}


def _swept(store: Store, trial: Trial) -> Result:
    values = _scores(store, trial, ["auc", *ERRORS])
    errors = [values.pop(name) for name in ERRORS if name in values]
    if len(errors) == len(ERRORS):
        known = [error for error in errors if error is not None]
        values["average_error"] = fmean(known) if known == errors else None
    result = _result(trial, values)
    result["evaluations"] = _note(store.find(chain.sample(trial)), "evaluations")
    return result


def _toy(store: Store, trial: Trial, files: dict[str, Path]) -> Result:
    """The toys are scored from their samples, which this adds to `files`."""
    result = _result(trial, {})
    if result["dataset"] != RINGS:
        trained = _note(store.find(chain.checkpoint(trial)), "steps")
        result["training_steps"] = trained or trial.settings.get("steps")
    elif split := store.find(chain.split(trial.dataset)):
        files[GROUND_TRUTH] = split.folder / filenames.TRAIN
    if sample := store.find(chain.sample(trial)):
        name = result["sample_file"] = f"sample_{len(files)}"
        files[name] = sample.folder / filenames.SAMPLE
    return result


def _note(artifact: Artifact | None, name: str) -> Any:
    return artifact.notes.get(name) if artifact else None
