"""Suites: small TOML files that say which models to run on which data sets."""

import dataclasses
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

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

from tabunite.datasets.catalog import DATASETS, Dataset, get_dataset
from tabunite.errors import TabUniteError, unknown_name
from tabunite.models.registry import DEFAULT_MODEL, MODELS
from tabunite.policy import POLICIES
from tabunite.store.names import identifier
from tabunite.training.options import EFFORTS

MAX_SAMPLES = 1000


def _among(what: str, known: Any) -> AfterValidator:
    def check(name: str) -> str:
        if name not in known:
            raise unknown_name(what, name, known)
        return name

    return AfterValidator(check)


_ONE_OR_MORE = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
_NAME_OR_TABLE = BeforeValidator(lambda value: {"name": value} if isinstance(value, str) else value)
_Seeds = Annotated[list[Annotated[int, Field(ge=0, lt=2**20)]], Field(min_length=1), _ONE_OR_MORE]
_Steps = Annotated[list[Annotated[int, Field(gt=0)]], Field(min_length=1), _ONE_OR_MORE]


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
    name: Annotated[str, _among("model", MODELS)]
    settings: dict[str, JsonValue] = {}


class DatasetEntry(_Table):
    name: str
    path: str | None = None
    holdout: str | None = None
    target: str | None = None
    target_scale: Literal["plain", "log", "log_clipped", "standard"] = "plain"
    kinds: dict[str, str] = {}
    rules: Annotated[list[str], _ONE_OR_MORE] = []
    test_share: float | None = Field(default=None, gt=0, lt=1)
    sheet: str | None = None
    encoding: str | None = None
    day_first: bool | None = None

    @field_validator("path", "holdout")
    @classmethod
    def _beside_the_suite(cls, path: str, info: ValidationInfo) -> str:
        return str(Path(info.context or ".", Path(path).expanduser()).absolute())

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        if self.path is None:
            get_dataset(self.name)
            if extra := sorted(self.model_fields_set - {"name", "test_share"}):
                raise TabUniteError(f"{extra[0]} goes with a path; {self.name} is a public data set")
        elif identifier(self.name) in map(identifier, DATASETS):
            raise TabUniteError(f"{self.name!r} is a public data set: give your file another name")
        elif not (self.name.isascii() and identifier(self.name).isidentifier() and len(self.name) <= 64):
            raise TabUniteError(f"name {self.name!r} must be up to 64 of a-z, 0-9, - and _, no digit first")
        elif self.holdout and self.test_share:
            raise TabUniteError("give holdout or test_share, not both")
        return self

    def dataset(self) -> Dataset:
        if self.path is None:
            return dataclasses.replace(get_dataset(self.name), test_share=self.test_share)
        files = {role: Path(path) for role, path in (("table", self.path), ("holdout", self.holdout)) if path}
        described = self.model_dump(include={"name", "kinds", "target", "target_scale", "test_share"})
        reading = self.model_dump(include={"sheet", "encoding", "day_first"})
        return Dataset(
            reader="tabunite.datasets.own:read",
            files=files,
            reading=reading,
            rules=tuple(self.rules),
            **described,
        )


class Suite(RunOptions):
    description: str = ""
    datasets: Annotated[list[Annotated[DatasetEntry, _NAME_OR_TABLE]], Field(min_length=1), _ONE_OR_MORE]
    models: Annotated[list[Annotated[ModelEntry, _NAME_OR_TABLE]], Field(min_length=1), _ONE_OR_MORE] = [
        ModelEntry(name=name) for name in (DEFAULT_MODEL, "real", "independent")
    ]
    metrics: Annotated[list[str], Field(min_length=1), _ONE_OR_MORE] | None = None
    report: bool = False
    vsa_tables: list[Literal["1", "A1", "A2", "A3"]] = []

    @field_validator("metrics")
    @classmethod
    def _known_metrics(cls, names: list[str]) -> list[str]:
        from tabunite.metrics.scoring import ALL_METRICS  # slow to import, and few suites need it

        for name in names:
            if name not in ALL_METRICS:
                raise unknown_name("metric", name, ALL_METRICS)
        return names

    @model_validator(mode="after")
    def _names_differ(self) -> Self:
        names = [identifier(entry.name) for entry in self.datasets]
        for name in names:
            if names.count(name) > 1:
                raise TabUniteError(f"the data set {name!r} is listed twice")
        return self

    def entries(self) -> list[ModelEntry]:
        """The models, each with the suite's options where it has none of its own."""
        return [entry.model_copy(update=self.given() | entry.given()) for entry in self.models]

    def overridden(self, options: Mapping[str, Any]) -> Self:
        """This suite with options that beat both its own and its models'."""
        given = _validated(RunOptions, options, "").given()
        return self.model_copy(update={"models": [each.model_copy(update=given) for each in self.entries()]})


def load_suite(name: str | None, shipped: Path, flags: Mapping[str, Any] | None = None) -> Suite:
    """The suite in a file, or the one of that name in the folder `shipped`, changed by the CLI's flags."""
    flags = dict(flags or {})
    if name is None and "datasets" in flags:
        suite = _validated(Suite, {"datasets": list(dict.fromkeys(flags["datasets"]))}, "")
    else:
        suite = _read(_locate(name or "default", shipped))
    changes = {"report": flags.pop("report", suite.report)}
    for key, kind in (("datasets", DatasetEntry), ("models", ModelEntry)):
        if wanted := flags.pop(key, None):
            changes[key] = [
                entry for each in dict.fromkeys(wanted) for entry in _named(each, getattr(suite, key), kind)
            ]
    return suite.model_copy(update=changes).overridden(flags)


def _named(name: str, listed: list[Any], kind: type[_Table]) -> list[Any]:
    return [entry for entry in listed if entry.name == name] or [_validated(kind, {"name": name}, "")]


def _locate(name: str, shipped: Path) -> Path:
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
