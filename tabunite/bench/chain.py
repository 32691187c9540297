"""The steps from a raw file to a score: what each reads, and so what makes it stale."""

import dataclasses
import json
from dataclasses import dataclass
from itertools import product
from typing import Any

from tabunite.bench import related_chain
from tabunite.bench.cache.store import Step
from tabunite.bench.external.description import External, pool_file
from tabunite.bench.steps import filenames as names
from tabunite.bench.suite import MAX_SAMPLES, Suite
from tabunite.datasets.catalog import Dataset
from tabunite.io.locations import dialect_of
from tabunite.metrics.registry import RELATED_SCORERS, SCORERS
from tabunite.models.registry import DEFAULT_MODEL, ENCODINGS, EXTERNAL, PRIVATE_MODEL, ModelSpec, get_model

# Of a user's own table, the settings that bear on its split.
_READING_KEYS = ("sheet", "header", "encoding", "day_first")
_COLUMN_KEYS = ("columns", "person", "kinds", "drop", "public", "target")
_SCHEMA_KEYS = ("person", "rules", "drop", "public", "public_names", "key", "unique", "references")


@dataclass(frozen=True)
class Trial:
    """One sample of one training of one model."""

    dataset: Dataset
    model: str
    effort: str
    policy: str
    settings: dict[str, Any]
    seed: int
    sampler_steps: int | None
    sample: int
    metrics: list[str] | None = None  # the scores wanted; None: the usual ones
    external: External | None = None

    @property
    def spec(self) -> ModelSpec:
        return EXTERNAL if self.external else get_model(self.model)

    @property
    def may_be_histories(self) -> bool:
        """Whether the model learns histories is known only once the table is read."""
        is_default = self.model == DEFAULT_MODEL and self.policy == "safe"
        return is_default and self.dataset.is_private and self.dataset.settings.get("history", True)

    def describe(self, *leave_out: str) -> dict[str, Any]:
        row = vars(self) | {
            "dataset": self.dataset.name,
            "settings": json.dumps(self.settings, sort_keys=True),
        }
        hidden = (*leave_out, "metrics", "external")
        return {column: value for column, value in row.items() if column not in hidden}


def trials(suite: Suite, dataset: Dataset, model: str) -> list[Trial]:
    found = []
    for entry in suite.entries():
        if entry.name != model or not (entry.runs_on(dataset.name) and entry.can_learn(dataset)):
            continue
        external = entry.external()
        is_control = not external and get_model(model).is_control
        policy = "paper" if is_control else entry.policy
        has_no_solver = is_control or external or dataset.is_related
        all_steps = [None] if has_no_solver or not entry.sampler_steps else entry.sampler_steps
        for seed, steps, sample in product(entry.seeds, all_steps, range(entry.samples)):
            options = entry.effort, policy, entry.settings, seed, steps, sample
            found.append(Trial(dataset, model, *options, entry.metrics or suite.metrics, external))
    return list({json.dumps(trial.describe()): trial for trial in found}.values())


def trial_groups(suite: Suite) -> list[list[Trial]]:
    """The suite's trials, in one list for each model on each data set."""
    models = dict.fromkeys(entry.name for entry in suite.models)
    groups = (trials(suite, entry.dataset(), model) for entry in suite.datasets for model in models)
    return [group for group in groups if group]


def raw(dataset: Dataset) -> Step:
    about = {"dataset": dataset.name}
    if dataset.is_private and dataset.is_related:
        return related_chain.snapshot(dataset)
    if dataset.urls or any(map(dialect_of, dataset.files.values())):
        settings = dataset.settings_for(*_READING_KEYS, *_COLUMN_KEYS, "key")
        function = _stage("database", "snapshot")
        return Step(
            "raw",
            function,
            files=dataset.files,
            urls=dataset.urls,
            settings={"config": settings},
            about=about,
        )
    if dataset.is_private:
        settings = {"names": {role: path.name for role, path in dataset.files.items()}}
        return Step("raw", _stage("raw", "snapshot"), files=dataset.files, settings=settings, about=about)
    source = dataset.source and dataclasses.asdict(dataset.source)
    return Step("raw", _stage("raw", "download"), settings={"source": source}, about=about, has_context=True)


def derived(dataset: Dataset) -> Step:
    assert dataset.derivation
    return Step(
        "derived",
        _stage("derived", "derive"),
        inputs={"raw": (raw(dataset), "")},
        plugins={"derivation": dataset.derivation},
        about={"dataset": dataset.name},
    )


def split(dataset: Dataset) -> Step:
    if dataset.is_related:
        return related_chain.split(dataset, raw(dataset))
    return Step(
        "split",
        _stage("split", "split"),
        inputs={"folder": (derived(dataset) if dataset.derivation else raw(dataset), "")},
        settings={
            "test_share": dataset.test_share,
            "table": dataset.settings_for(*_READING_KEYS, *_COLUMN_KEYS),
            "train_rows": dataset.train_rows,
        },
        plugins={"reader": dataset.reader},
        about={"dataset": dataset.name},
    )


def encoded(trial: Trial) -> Step:
    dataset = trial.dataset
    return Step(
        "encoded",
        _stage("encoded", "encode"),
        inputs={"train": (split(dataset), names.TRAIN)},
        settings={
            "policy": trial.policy,
            "kinds": dataset.kinds,
            **dataset.settings_for(*_SCHEMA_KEYS),
        },
        plugins={"encoder_class": ENCODINGS[trial.spec.encoding]},
        about={"dataset": dataset.name, "encoding": trial.spec.encoding, "policy": trial.policy},
    )


def checkpoint(trial: Trial) -> Step:
    if trial.dataset.is_related:
        return related_chain.checkpoint(trial, split(trial.dataset))
    if trial.model == PRIVATE_MODEL:
        return _private_checkpoint(trial)
    source, external = encoded(trial), trial.external
    step = Step(
        "checkpoint",
        _stage("checkpoint", "train"),
        inputs={
            "encoder": (source, names.ENCODER),
            "arrays": (source, names.ARRAYS),
            "people": (source, names.PEOPLE),
        },
        settings={
            "policy": trial.policy,
            "effort": trial.effort,
            "seed": trial.seed,
            "settings": trial.settings,
        },
        plugins=_classes(trial),
        about=trial.describe("sampler_steps", "sample"),
        has_context=True,
    )
    if trial.may_be_histories:
        table = {"kinds": trial.dataset.kinds, **trial.dataset.settings_for(*_SCHEMA_KEYS, "order")}
        inputs = {
            **step.inputs,
            "train": (split(trial.dataset), names.TRAIN),
            "schema": (source, names.SCHEMA),
        }
        settings = {**step.settings, "table": table}
        return dataclasses.replace(
            step, function=_stage("histories", "train"), inputs=inputs, settings=settings
        )
    if not external:
        return step
    return dataclasses.replace(
        step,
        function=_stage("external", "fit_and_sample"),
        inputs={name: step.inputs[name] for name in ("encoder", "arrays")},
        settings={"seed": trial.seed, "policy": trial.policy, **external.request(trial.settings)},
        plugins={},
        limit_seconds=external.limit_seconds,
    )


def _private_checkpoint(trial: Trial) -> Step:
    dataset, run = trial.dataset, {"effort": trial.effort, "seed": trial.seed, "settings": trial.settings}
    return Step(
        "checkpoint",
        _stage("private", "fit"),
        inputs={"train": (split(dataset), names.TRAIN)},
        settings=run
        | {"kinds": dataset.kinds, "target": dataset.target}
        | dataset.settings_for(*_SCHEMA_KEYS),
        about=trial.describe("sampler_steps", "sample"),
    )


def sample(trial: Trial) -> Step:
    seed = trial.seed * MAX_SAMPLES + trial.sample
    if trial.dataset.is_related:
        return related_chain.sample(trial, split(trial.dataset), seed)
    if trial.model == PRIVATE_MODEL:
        files = {"schema": names.SCHEMA, "encoder": names.ENCODER, "generator": names.GENERATOR}
        inputs = {part: (checkpoint(trial), file) for part, file in files.items()}
        return Step(
            "samples", _stage("private", "sample"), inputs, settings={"seed": seed}, about=trial.describe()
        )
    source = encoded(trial)
    generator = pool_file(trial.sample) if trial.external else names.GENERATOR
    return Step(
        "samples",
        _stage("histories" if trial.may_be_histories else "samples", "sample"),
        inputs={
            "train": (split(trial.dataset), names.TRAIN),
            "schema": (source, names.SCHEMA),
            "encoder": (source, names.ENCODER),
            "generator": (checkpoint(trial), generator),
        },
        settings={"seed": seed, "steps": trial.sampler_steps},
        plugins=_classes(trial),
        about=trial.describe(),
        has_context=True,
    )


def metrics(trial: Trial) -> Step:
    wanted = {"only": sorted(set(trial.metrics))} if trial.metrics else {}
    return _judgement(trial, "metrics", "measure", **wanted)


def report(trial: Trial) -> Step:
    return _judgement(trial, "report", "report")


def task(dataset: Dataset) -> dict[str, Any]:
    if dataset.is_related:
        return related_chain.task(dataset)
    scored = {"target": dataset.target, "kinds": dataset.kinds, "target_scale": dataset.target_scale}
    return scored | dataset.settings_for("person", "drop", "order")


def _judgement(trial: Trial, stage: str, function: str, **options: Any) -> Step:
    real = split(trial.dataset)
    if trial.dataset.is_related:
        return related_chain.judgement(trial, real, sample(trial), stage, function, **options)
    tables = {
        "train": (real, names.TRAIN),
        "test": (real, names.TEST),
        "sample": (sample(trial), names.SAMPLE),
    }
    settings, scorers = task(trial.dataset) | options, [*SCORERS.values(), *RELATED_SCORERS.values()]
    return Step(
        stage, _stage(stage, function), tables, settings=settings, calls=scorers, about=trial.describe()
    )


def _classes(trial: Trial) -> dict[str, str]:
    # By name, so that the registry is no part of the key and a new line in it retrains nothing.
    return {"encoder_class": ENCODINGS[trial.spec.encoding], "generator_class": trial.spec.generator}


def _stage(module: str, function: str) -> str:
    return f"tabunite.bench.steps.{module}:{function}"
