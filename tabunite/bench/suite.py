"""Suites: small TOML files that say which models to run on which data sets."""

import dataclasses
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from zoneinfo import available_timezones

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from tabunite.bench.external.description import External
from tabunite.bench.external.peers import PEERS
from tabunite.bench.names import REPORTS, identifier
from tabunite.datasets.catalog import DATASETS, Dataset, get_dataset
from tabunite.errors import TabUniteError, unknown_name
from tabunite.metrics.registry import SCORERS
from tabunite.models.registry import DEFAULT_MODEL, MODELS
from tabunite.privacy.policy import POLICIES
from tabunite.training.options import EFFORTS

MAX_SAMPLES = 1000


def _among(what: str, known: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise unknown_name(what, name, known)
        return name

    return AfterValidator(check)


def _beside_the_suite(path: str, info: ValidationInfo) -> str:
    return str(Path(info.context or ".", Path(path).expanduser()).absolute())


def _check_new_name(name: str, taken: Iterable[str], theirs: str, yours: str) -> None:
    if identifier(name) in map(identifier, taken):
        raise TabUniteError(f"{name!r} is {theirs}: give your {yours} another name")
    if not (name.isascii() and identifier(name).isidentifier() and len(name) <= 64):
        raise TabUniteError(f"name {name!r} must be up to 64 of a-z, 0-9, - and _, no digit first")


_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_NAME_OR_TABLE = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
_Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**20)]], Field(min_length=1), _ONE_OR_MORE]
_Steps = Annotated[list[Annotated[int, Field(gt=0)]], Field(min_length=1), _ONE_OR_MORE]
_Names = Annotated[list[str], Field(min_length=1), _ONE_OR_MORE]
_Metrics = Annotated[list[Annotated[str, _among("metric", SCORERS)]], Field(min_length=1), _ONE_OR_MORE]
_BesideSuite = Annotated[str, AfterValidator(_beside_the_suite)]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, keys: Any) -> Any:
        for key in keys if isinstance(keys, dict) else ():
            if key not in cls.model_fields:
                raise unknown_name("key", key, cls.model_fields)
        return keys


class RunOptions(_Table):
    """What a suite sets for all of its models, and a model's entry for itself."""

    effort: Annotated[str, _among("effort", EFFORTS)] = "normal"
    policy: Annotated[str, _among("policy", POLICIES)] = "safe"
    seeds: _Seeds = [0]
    samples: int = Field(default=1, gt=0, le=MAX_SAMPLES)
    sampler_steps: _Steps | None = None

    def given(self) -> dict[str, Any]:
        return self.model_dump(include=self.model_fields_set & RunOptions.model_fields.keys())


class ModelEntry(RunOptions):
    name: str
    settings: dict[str, JsonValue] = {}
    datasets: _Names | None = None  # None: all of the suite's
    metrics: _Metrics | None = None
    generator: str | None = None
    python: _BesideSuite | None = None
    limit_seconds: float | None = Field(default=None, gt=0)

    @field_validator("generator")
    @classmethod
    def _names_a_class(cls, generator: str, info: ValidationInfo) -> str:
        source, _, name = generator.rpartition(":")
        if not (source and name.isidentifier()):
            raise TabUniteError(f"{generator!r} must be like 'file.py:Class' or 'package.module:Class'")
        is_file = source.endswith(".py")
        neighbour = _beside_the_suite(source if is_file else f"{source}.py", info)
        return f"{neighbour}:{name}" if is_file or Path(neighbour).is_file() else generator

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.generator:
            _check_new_name(self.name, [*MODELS, *PEERS], "one of TabUnite's models", "generator")
        elif self.name not in MODELS | PEERS:
            raise unknown_name("model", self.name, MODELS | PEERS)
        elif self.name in MODELS and (extra := sorted(self.model_fields_set & {"python", "limit_seconds"})):
            raise TabUniteError(f"{extra[0]} goes with a generator; {self.name} is TabUnite's own")
        return self

    def runs_on(self, dataset: str) -> bool:
        return self.datasets is None or dataset in self.datasets

    def external(self) -> External | None:
        if self.name in MODELS:
            return None
        own = External(self.generator or "", self.python, self.samples, self.limit_seconds)
        return own if self.generator else PEERS[self.name].completing(own)


class DatasetEntry(_Table):
    name: str
    of: str | None = None  # the public data set that this is another cut of
    path: _BesideSuite | None = None
    holdout: _BesideSuite | None = None
    target: str | None = None
    target_scale: Literal["plain", "log", "log_clipped", "standard"] = "plain"
    kinds: dict[str, str] = {}
    rules: Annotated[list[str], _ONE_OR_MORE] = []
    test_share: float | None = Field(default=None, gt=0, lt=1)
    train_rows: int | None = Field(default=None, gt=0)
    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None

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
            return dataclasses.replace(get_dataset(self.of or self.name), **cut)
        files = {role: Path(path) for role, path in (("table", self.path), ("holdout", self.holdout)) if path}
        described = cut | self.model_dump(include={"kinds", "target", "target_scale"})
        reading = self.model_dump(include={"sheet", "encoding", "day_first", "kinds"})
        return Dataset(
            reader="tabunite.datasets.own:read",
            files=files,
            reading=reading,
            rules=tuple(self.rules),
            **described,
        )


class Unattended(_Table):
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
    datasets: Annotated[list[Annotated[DatasetEntry, _NAME_OR_TABLE]], Field(min_length=1), _ONE_OR_MORE]
    models: Annotated[list[Annotated[ModelEntry, _NAME_OR_TABLE]], Field(min_length=1), _ONE_OR_MORE] = [
        ModelEntry(name=name) for name in (DEFAULT_MODEL, "real", "independent")
    ]
    metrics: _Metrics | None = None
    report: bool = False
    vsa_tables: list[Literal["1", "A1", "A2", "A3"]] = []
    paper_reports: list[Annotated[str, _among("report", REPORTS)]] = []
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
                if name not in listed:
                    raise unknown_name(f"data set for {model.name},", name, listed)
            twins = [each for each in self.models if identifier(each.name) == identifier(model.name)]
            if any((each.name, each.generator) != (model.name, model.generator) for each in twins):
                raise TabUniteError(f"two generators are named {model.name!r}")
        return self

    def entries(self) -> list[ModelEntry]:
        """The models, each with the suite's options where it has none of its own."""
        return [entry.model_copy(update=self.given() | entry.given()) for entry in self.models]

    def overridden(self, options: Mapping[str, Any]) -> Self:
        """This suite with options that beat both its own and its models'."""
        given = _validated(RunOptions, options, "").given()
        return self.model_copy(update={"models": [each.model_copy(update=given) for each in self.entries()]})

    def with_extra_seed(self, seed: int) -> Self:
        _validated(RunOptions, {"seeds": seed}, "")
        models = [each.model_copy(update={"seeds": [*each.seeds, seed]}) for each in self.entries()]
        return self.model_copy(update={"models": models})


def load_suite(name: str | None, shipped: Path, flags: Mapping[str, Any] | None = None) -> Suite:
    """The suite in a file, or the one of that name in the folder `shipped`, changed by the CLI's flags."""
    flags = dict(flags or {})
    if name is None and "datasets" in flags:
        suite = _validated(Suite, {"datasets": list(dict.fromkeys(flags["datasets"]))}, "")
    else:
        suite = _read(locate_suite(name or "default", shipped))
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
    if not any(model.runs_on(entry.name) for model in suite.models for entry in suite.datasets):
        raise TabUniteError("the suite runs none of these models on any of these data sets")
    return suite


def _named(name: str, listed: list[Any], kind: type[_Table]) -> list[Any]:
    return [entry for entry in listed if entry.name == name] or [_validated(kind, {"name": name}, "")]


def locate_suite(name: str, shipped: Path) -> Path:
    suites = {path.stem: path for path in sorted(shipped.glob("*.toml"))}
    if name in suites:
        return suites[name]
    if Path(name).is_file():
        return Path(name)
    raise TabUniteError(f"{unknown_name('suite', name, suites)}, or the path of a TOML file")


def _read(path: Path) -> Suite:
    try:
        keys = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise TabUniteError(f"{path} is not a TOML file in UTF-8: {error}") from error
    return _validated(Suite, keys, f"{path}: ", folder=path.parent)


def _validated(kind: type[_Table], keys: Mapping[str, Any], origin: str, folder: Path | None = None) -> Any:
    try:
        return kind.model_validate(dict(keys), context=folder)
    except ValidationError as error:
        first = error.errors()[0]
        place = " ".join(f"entry {part + 1}" if isinstance(part, int) else part for part in first["loc"])
        is_ours = first["type"] == "value_error"
        problem = str(first["ctx"]["error"]) if is_ours else first["msg"].lower()
        where = f"{place}: " if place and (origin or not is_ours) else ""
        raise TabUniteError(f"{origin}{where}{problem}") from error
