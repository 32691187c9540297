"""The steps of a data set with many tables. `chain.py` hands such a data set over to these."""

from typing import TYPE_CHECKING, Any

from tabunite.bench.cache.store import Step
from tabunite.bench.steps import filenames as names
from tabunite.datasets.catalog import Dataset
from tabunite.metrics.registry import RELATED_SCORERS, SCORERS
from tabunite.models.registry import ENCODINGS

if TYPE_CHECKING:
    from tabunite.bench.chain import Trial

_OF_SCORES = ("target", "target_scale")


def snapshot(dataset: Dataset) -> Step:
    return Step(
        "raw",
        _stage("raw", "snapshot"),
        files=dataset.files,
        urls=dataset.urls,
        settings=_config(dataset, "rules", *_OF_SCORES),
        about={"dataset": dataset.name},
    )


def split(dataset: Dataset, raw: Step) -> Step:
    return Step(
        "split",
        _stage("split", "split"),
        inputs={"folder": (raw, "")},
        settings={"test_share": dataset.test_share, **_config(dataset, "rules", *_OF_SCORES)},
        plugins={"reader": dataset.reader},
        about={"dataset": dataset.name},
    )


def keys(dataset: Dataset, split: Step) -> Step:
    return Step(
        "keys",
        _stage("keys", "find"),
        inputs={"train": (split, names.TRAIN_TABLES)},
        settings=_config(dataset, "rules", *_OF_SCORES),
        about={"dataset": dataset.name},
    )


def _tables(trial: "Trial", split: Step) -> dict[str, tuple[Step, str]]:
    return {"train": (split, names.TRAIN_TABLES), "keys": (keys(trial.dataset, split), names.KEYS)}


def checkpoint(trial: "Trial", split: Step) -> Step:
    options = {"policy": trial.policy, "effort": trial.effort, "seed": trial.seed, "settings": trial.settings}
    return Step(
        "checkpoint",
        _stage("checkpoint", "train"),
        inputs=_tables(trial, split) | {"implied": (keys(trial.dataset, split), names.IMPLIED_TABLES)},
        settings={"model": trial.model} | options | _config(trial.dataset, *_OF_SCORES),
        calls=[trial.spec.generator, ENCODINGS[trial.spec.encoding]],
        about=trial.describe("sampler_steps", "sample"),
        has_context=True,
    )


def sample(trial: "Trial", split: Step, seed: int) -> Step:
    if trial.spec.is_control:
        function = _stage("controls", trial.model)
        return Step(
            "samples", function, _tables(trial, split), settings={"seed": seed}, about=trial.describe()
        )
    model = checkpoint(trial, split)
    return Step(
        "samples",
        _stage("samples", "sample"),
        inputs={"generator": (model, names.GENERATOR), "guard": (model, names.GUARD)},
        settings={"seed": seed},
        calls=model.calls,
        about=trial.describe(),
        has_context=True,
    )


def task(dataset: Dataset) -> dict[str, Any]:
    return _config(dataset, "rules")


def judgement(trial: "Trial", split: Step, sample: Step, stage: str, function: str, **options: Any) -> Step:
    tables = {
        "train": (split, names.TRAIN_TABLES),
        "test": (split, names.TEST_TABLES),
        "sample": (sample, names.SAMPLE_TABLES),
    }
    settings, scorers = task(trial.dataset) | options, [*SCORERS.values(), *RELATED_SCORERS.values()]
    return Step(
        stage, _stage(stage, function), tables, settings=settings, calls=scorers, about=trial.describe()
    )


def _config(dataset: Dataset, *leave_out: str) -> dict[str, Any]:
    """Without the settings that do not bear on a step, so that a change to those leaves it standing."""

    def kept(settings: dict[str, Any]) -> dict[str, Any]:
        return {key: value for key, value in settings.items() if key not in leave_out}

    tables = {name: own for name, each in dataset.settings.get("tables", {}).items() if (own := kept(each))}
    return {"config": kept(dataset.settings) | {"tables": tables}}


def _stage(module: str, function: str) -> str:
    return f"tabunite.bench.steps.related.{module}:{function}"
