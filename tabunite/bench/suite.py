"""Suites: small TOML files that say which models to run on which data sets."""

import dataclasses
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    BeforeValidator,
    Field,
    JsonValue,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tabunite.bench.external.description import External
from tabunite.bench.external.peers import PEERS
from tabunite.bench.names import identifier
from tabunite.bench.papers.specs import SPECS
from tabunite.datasets.catalog import DATASETS, Dataset, get_dataset
from tabunite.errors import TabUniteError, check_name, unknown_name
from tabunite.io.locations import Url, dialect_of, file_of, locate
from tabunite.metrics.registry import RELATED_SCORERS, SCORERS
from tabunite.models.registry import ALL_MODELS, DEFAULT_MODEL, PRIVATE_MODEL
from tabunite.privacy.policy import POLICIES
from tabunite.settings import ONE_OR_MORE, FilePath, Keys, Settings, TableSettings, among, beside_the_file
from tabunite.training.options import EFFORTS

MAX_SAMPLES = 1000
RELATED_MODELS = (DEFAULT_MODEL, "stateflow", "real", "independent")  # the others learn one table


def _check_new_name(name: str, taken: Iterable[str], theirs: str, yours: str) -> None:
    if identifier(name) in map(identifier, taken):
        raise TabUniteError(f"{name!r} is {theirs}: give your {yours} another name")
    if not (name.isascii() and identifier(name).isidentifier() and len(name) <= 64):
        raise TabUniteError(f"name {name!r} must be up to 64 of a-z, 0-9, - and _, no digit first")


_NAME_OR_TABLE = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
_Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**20)]], Field(min_length=1), ONE_OR_MORE]
_Steps = Annotated[list[Annotated[int, Field(gt=0)]], Field(min_length=1), ONE_OR_MORE]
_Names = Annotated[list[str], Field(min_length=1), ONE_OR_MORE]
_Metrics = Annotated[
    list[Annotated[str, among("metric", SCORERS | RELATED_SCORERS)]], Field(min_length=1), ONE_OR_MORE
]


class RunOptions(Keys):
    """What a suite sets for all of its models, and a model's entry for itself."""

    effort: Annotated[str, among("effort", EFFORTS)] = "normal"
    policy: Annotated[str, among("policy", POLICIES)] = "safe"
    seeds: _Seeds = [0]
    samples: int = Field(default=1, gt=0, le=MAX_SAMPLES)
    sampler_steps: _Steps | None = None


class ModelEntry(RunOptions):
    name: str
    settings: dict[str, JsonValue] = {}
    datasets: _Names | None = None  # None: all of the suite's
    metrics: _Metrics | None = None
    generator: str | None = None
    python: FilePath | None = None
    limit_seconds: float | None = Field(default=None, gt=0)

    @field_validator("generator")
    @classmethod
    def _names_a_class(cls, generator: str, info: ValidationInfo) -> str:
        source, _, name = generator.rpartition(":")
        if not (source and name.isidentifier()):
            raise TabUniteError(f"{generator!r} must be like 'file.py:Class' or 'package.module:Class'")
        is_file = source.endswith(".py")
        neighbour = beside_the_file(source if is_file else f"{source}.py", info)
        return f"{neighbour}:{name}" if is_file or Path(neighbour).is_file() else generator

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.generator:
            _check_new_name(self.name, [*ALL_MODELS, *PEERS], "one of TabUnite's models", "generator")
        elif self.name not in ALL_MODELS | PEERS:
            raise unknown_name("model", self.name, ALL_MODELS | PEERS)
        elif self.name in ALL_MODELS and (
            extra := sorted(self.model_fields_set & {"python", "limit_seconds"})
        ):
            raise TabUniteError(f"{extra[0]} goes with a generator; {self.name} is TabUnite's own")
        elif self.name == PRIVATE_MODEL and not self.settings.get("epsilon"):
            raise TabUniteError("the model `private` needs a budget, as in settings = { epsilon = 1 }")
        return self

    def runs_on(self, dataset: str) -> bool:
        return self.datasets is None or dataset in self.datasets

    def can_learn(self, dataset: Dataset) -> bool:
        return not dataset.is_related or self.name in RELATED_MODELS

    def external(self) -> External | None:
        if self.name in ALL_MODELS:
            return None
        own = External(self.generator or "", self.python, self.samples, self.limit_seconds)
        return own if self.generator else PEERS[self.name].completing(own)


class DatasetEntry(TableSettings):
    name: str
    of: str | None = None  # the public data set that this is another cut of
    path: FilePath | None = None
    holdout: FilePath | None = None
    config: FilePath | None = None  # a settings file, under this entry's own keys
    test_share: float | None = Field(default=None, gt=0, lt=1)
    train_rows: int | None = Field(default=None, gt=0)
    tables: dict[str, TableSettings] = {}

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.path or self.of:
            _check_new_name(self.name, DATASETS, "a public data set", "file" if self.path else "cut")
        if self.path is None:
            public = get_dataset(self.of or self.name).name
            if extra := sorted(self.model_fields_set - {"name", "of", "test_share", "train_rows"}):
                raise TabUniteError(f"{extra[0]} goes with a path; {public} is a public data set")
        elif self.of:
            raise TabUniteError("give of or path, not both")
        elif self.holdout and self.test_share:
            raise TabUniteError("give holdout or test_share, not both")
        return self

    def dataset(self) -> Dataset:
        cut = self.model_dump(include={"name", "of", "test_share", "train_rows"})
        if self.path is None:
            return self._checked(dataclasses.replace(get_dataset(self.of or self.name), **cut))
        table = Settings.load(self.config, **self.given(TableSettings), tables=self.given().get("tables"))
        holdout = self.holdout or (None if self.test_share else table.holdout)
        places = {role: locate(path) for role, path in (("table", self.path), ("holdout", holdout)) if path}
        cut["files"] = {role: file for role, place in places.items() if (file := file_of(place))}
        cut["urls"] = {role: x for role, x in places.items() if isinstance(x, Url) and not x.file}
        source = places["table"]
        is_folder = isinstance(source, Path) and source.is_dir()
        if is_folder or (table.sheet is None and (dialect_of(source) or len(table.tables) > 1)):
            settings = table.given(TableSettings) | {"tables": table.given().get("tables", {})}
            reader = "tabunite.bench.steps.related.split:read_snapshot"
            return self._checked(Dataset(reader=reader, settings=settings, is_related=True, **cut))
        scored: dict[str, Any] = {
            "kinds": table.declared_kinds,
            "target": table.target,
            "target_scale": table.target_scale,
        }
        return Dataset(
            reader="tabunite.datasets.own:read",
            settings=table.given(TableSettings),
            **scored,
            **cut,
        )

    def _checked(self, dataset: Dataset) -> Dataset:
        if dataset.is_related and self.train_rows:
            raise TabUniteError(f"train_rows goes with one table, and {self.name} has many: use test_share")
        return dataset


class Unattended(Keys):
    """When the daemon runs the suite by itself."""

    cron: str | None = None
    timezone: str = "UTC"
    fresh_seed: bool = False
    watch: bool = False
    watch_seconds: int = Field(default=30, gt=0)

    @model_validator(mode="after")
    def _is_a_time(self) -> Self:
        if self.timezone != "UTC" and self.timezone not in available_timezones():
            raise TabUniteError(f"timezone {self.timezone!r} must be a name like 'Europe/Paris'")
        return self


class Suite(RunOptions):
    description: str = ""
    datasets: Annotated[list[Annotated[DatasetEntry, _NAME_OR_TABLE]], Field(min_length=1), ONE_OR_MORE]
    models: Annotated[list[Annotated[ModelEntry, _NAME_OR_TABLE]], Field(min_length=1), ONE_OR_MORE] = [
        ModelEntry(name=name) for name in (DEFAULT_MODEL, "real", "independent")
    ]
    metrics: _Metrics | None = None
    report: bool = False
    vsa_tables: list[Literal["1", "A1", "A2", "A3"]] = []
    paper_reports: list[Annotated[str, among("report", SPECS)]] = []
    confirm: bool = False  # `bench` states the cost and waits for a yes
    schedule: Unattended = Unattended()

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [identifier(entry.name) for entry in self.datasets]
        for name in names:
            if names.count(name) > 1:
                raise TabUniteError(f"the data set {name!r} is listed twice")
        listed = [entry.name for entry in self.datasets]
        for model in self.models:
            for name in model.datasets or ():
                check_name(f"data set for {model.name},", name, listed)
            twins = [each for each in self.models if identifier(each.name) == identifier(model.name)]
            if any((each.name, each.generator) != (model.name, model.generator) for each in twins):
                raise TabUniteError(f"two generators are named {model.name!r}")
        return self

    def entries(self) -> list[ModelEntry]:
        """The models, each with the suite's options where it has none of its own."""
        return [
            entry.model_copy(update=self.given(RunOptions) | entry.given(RunOptions)) for entry in self.models
        ]

    def left_out(self) -> list[str]:
        """A line for each related data set that some of the models cannot learn."""
        lines = []
        for dataset in (entry.dataset() for entry in self.datasets):
            unable = [x.name for x in self.models if x.runs_on(dataset.name) and not x.can_learn(dataset)]
            if unable:
                names = ", ".join(dict.fromkeys(unable))
                lines.append(
                    f"{dataset.name} has many tables, so these are left out of it, as they learn one: {names}"
                )
        return lines

    def overridden(self, options: Mapping[str, Any]) -> Self:
        """This suite with options that beat both its own and its models'."""
        given = RunOptions.parse(options).given()
        return self.model_copy(update={"models": [each.model_copy(update=given) for each in self.entries()]})

    def with_extra_seed(self, seed: int) -> Self:
        RunOptions.parse({"seeds": seed})
        models = [each.model_copy(update={"seeds": [*each.seeds, seed]}) for each in self.entries()]
        return self.model_copy(update={"models": models})


def load_suite(name: str | None, shipped: Path, flags: Mapping[str, Any] | None = None) -> Suite:
    """The suite in a file, or the one of that name in the folder `shipped`, changed by the CLI's flags."""
    flags = dict(flags or {})
    if name is None and "datasets" in flags:
        suite = Suite.parse({"datasets": list(dict.fromkeys(flags["datasets"]))})
    else:
        suite = Suite.read(locate_suite(name or "default", shipped))
    when = {key: flags.pop(key) for key in Unattended.model_fields if key in flags}
    changes = {
        "report": flags.pop("report", suite.report),
        "schedule": suite.schedule.model_copy(update=when),
    }
    for key, kind in (("datasets", DatasetEntry), ("models", ModelEntry)):
        if wanted := flags.pop(key, None):
            changes[key] = [
                entry for each in dict.fromkeys(wanted) for entry in _named(each, getattr(suite, key), kind)
            ]
    suite = suite.model_copy(update=changes).overridden(flags)
    pairs = (
        (model, entry) for model in suite.models for entry in suite.datasets if model.runs_on(entry.name)
    )
    if not any(model.name in RELATED_MODELS or model.can_learn(entry.dataset()) for model, entry in pairs):
        raise TabUniteError(
            "; ".join(["the suite runs none of these models on any of these data sets", *suite.left_out()])
        )
    return suite


def _named(name: str, listed: list[Any], kind: type[Keys]) -> list[Any]:
    return [entry for entry in listed if entry.name == name] or [kind.parse({"name": name})]


def locate_suite(name: str, shipped: Path) -> Path:
    suites = {path.stem: path for path in sorted(shipped.glob("*.toml"))}
    if name in suites:
        return suites[name]
    if Path(name).is_file():
        return Path(name)
    raise TabUniteError(f"{unknown_name('suite', name, suites)}, or the path of a TOML file")
