"""Fit a model to a table, then sample, impute, save and load."""

import logging
import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import Any, Generic, Self, TypeVar, cast, overload

import pandas as pd

from tabunite.bundle import Bundle, revive
from tabunite.chain.fit import Findings
from tabunite.chain.sample import Fitted, whole
from tabunite.errors import CheckFailedError, TabUniteError
from tabunite.histories.fitting import fit_table
from tabunite.histories.history import History
from tabunite.histories.model import HistoryModel
from tabunite.keys import KeyGraph
from tabunite.metrics.gate import Check
from tabunite.migrations import migrated
from tabunite.models.registry import DEFAULT_MODEL, PRIVATE_MODEL, get_model
from tabunite.privacy.guarantee import Guarantee
from tabunite.privacy.policy import get_policy
from tabunite.private.request import chosen_model
from tabunite.related.model import RelatedModel
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.drawing import check_count
from tabunite.sampling.imputation import impute
from tabunite.sampling.where import UserWhere
from tabunite.schema.keys.finding import find_keys_to_fit
from tabunite.schema.table import Schema
from tabunite.settings import Config, Settings
from tabunite.training.options import TrainingLog, TrainOptions

_LOG = logging.getLogger("tabunite")

Data = TypeVar("Data")  # what a model was fitted on, and gives: a frame, or a dict of them


class Synthesizer(Generic[Data]):
    """A model of one table, or of related tables.

    `config` is a settings file, or its keys as a mapping. The other arguments win over it. Without either,
    the model is the default one at effort `normal` under the `safe` policy, and the seed is 0; `seed=None`
    takes a new one. `settings` override the fields of the model's recipe.

    Until it is saved or pickled it remembers which rows were real, and redraws copies of them. A loaded one
    cannot; `copy_rate` says how often it makes one.

    With `epsilon` the fit is differentially private, and `guarantee` says what that promises. `delta` is
    1e-9 unless given. The noise never follows the seed.
    """

    def __init__(
        self: "Synthesizer[Any]",
        model: str | None = None,
        effort: str | None = None,
        seed: int | EllipsisType | None = ...,
        policy: str | None = None,
        max_seconds: float | None = None,
        device: str | None = None,
        settings: Mapping[str, Any] | None = None,
        progress: bool = False,
        config: Config = None,
        epsilon: float | None = None,
        delta: float | None = None,
    ) -> None:
        self.config = config = Settings.load(
            config,
            model=model,
            effort=effort,
            policy=policy,
            max_seconds=max_seconds,
            device=device,
            settings=settings,
            epsilon=epsilon,
            delta=delta,
        )
        self.model, self.policy = chosen_model(config), get_policy(config.policy)
        self._spec = get_model(self.model)
        seed = (config.seed or 0) if seed is ... else _or_fresh(seed)
        self.options = TrainOptions(
            config.effort, seed, config.settings, config.max_seconds, config.device, progress
        )
        if self._spec.holds_rows and self.policy.is_safe:
            raise TabUniteError(
                f"model {self.model!r} is its training rows, so it is for benchmarks and not safe to share"
            )
        self.log: TrainingLog | None = None
        # A mask of the fitted rows that the model was not trained on, or one for each of related tables.
        self.held_out: Any = None
        self._fitted: Fitted | HistoryModel | RelatedModel | None = None
        self._guard: CopyGuard | None = None
        # The share of rows that copy a rare real row when none is redrawn, as from a saved model.
        self.copy_rate: float | None = None
        self.check: Check | None = None  # the self-check's verdict; None if there was none
        self.guarantee: Guarantee | None = None

    @overload
    def fit(
        self,
        frame: pd.DataFrame | str | PathLike[str],
        kinds: Mapping[Any, str] | None = None,
        rules: Iterable[str] = (),
    ) -> "Synthesizer[pd.DataFrame]": ...

    @overload
    def fit(
        self,
        frame: Mapping[str, pd.DataFrame],
        kinds: Mapping[Any, str] | None = None,
        rules: Iterable[str] = (),
    ) -> "Synthesizer[dict[str, pd.DataFrame]]": ...

    def fit(
        self,
        frame: pd.DataFrame | Mapping[str, pd.DataFrame] | str | PathLike[str],
        kinds: Mapping[Any, str] | None = None,
        rules: Iterable[str] = (),
    ) -> "Synthesizer[Any]":
        """Learn `frame`. `kinds` overrides inferred kinds, and `rules` adds to those that are found.

        Related tables are a dict of frames by name. Among those, a column is `TABLE.COLUMN`, and a rule
        begins with `TABLE:`.

        Under `safe` it holds some people out, and raises `CheckFailedError` if it remembers the others.
        With `epsilon`, `frame` may be a file's path, so that the guarantee covers the reading too.
        """
        config = Settings.load(self.config, kinds=kinds, rules=rules)
        findings: Findings | RelatedModel
        if self.model == PRIVATE_MODEL:
            from tabunite.private.fitting import fit_private

            self._fitted, self.guarantee = fit_private(frame, config, self.options.seed)
            return self
        if isinstance(frame, Mapping):
            findings = RelatedModel.fit(*find_keys_to_fit(frame, config), config, self.options)
            self._fitted, self._guard, masks = findings, None, findings.held_out
            self.held_out = masks and {name: mask for name, mask in masks.items() if name in frame}
        elif isinstance(frame, pd.DataFrame):
            self._fitted, self._guard, findings = fit_table(frame, config, self.options, self._refuse)
            self.held_out = findings.held_out
        else:
            raise TabUniteError(
                f"expected a pandas DataFrame or a dict of them, not {type(frame).__name__}: "
                "read files with read_table or read_tables"
            )
        self.log, self.check, self.copy_rate = findings.log, findings.check, findings.copy_rate
        return self

    def _refuse(self, check: Check) -> None:
        advice = "less effort" if self.model == DEFAULT_MODEL else f"the default model, `{DEFAULT_MODEL}`,"
        raise CheckFailedError(
            f"self-check failed, so nothing was kept: the model remembers real people, with {check.detail}. "
            f"Use {advice} or more people's rows, and name the `person` column if people recur"
        )

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what a saved model does, and nothing of the real rows."""
        return vars(self) | {
            "_fitted": self._fitted and self._to_bundle(),
            "config": self.config.model_copy(update={"holdout": None}),  # which may be a URL with a password
            "_guard": None,
            "held_out": None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_fitted"]:
            self._restore(state["_fitted"])

    def _to_bundle(self) -> Bundle:
        if not self.is_related:
            return self._model.to_bundle()
        related = Bundle.join(related=self._model.to_bundle())
        return Bundle(related.meta | {"schema": {"policy": self.policy.name}}, related.arrays)

    def _restore(self, bundle: Bundle) -> None:
        device = self.options.device
        if "generator" not in bundle.meta:
            self._fitted = RelatedModel.from_bundle(bundle.part("related"), device)
            return
        rows = Fitted.from_bundle(bundle, self._spec.encoder_class(), self._spec.generator_class(), device)
        self._fitted = HistoryModel.from_bundle(bundle, rows, device) if "history" in bundle.meta else rows

    def __copy__(self) -> Self:
        """A copy stays in this process, so it goes on redrawing copies of real rows."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()  # nothing that it holds is ever changed in place

    @property
    def _model(self) -> Fitted | HistoryModel | RelatedModel:
        if self._fitted is None:
            raise TabUniteError("this Synthesizer has no model yet: call fit, or Synthesizer.load")
        return self._fitted

    def _of_one_table(self, what: str, instead: str) -> Fitted | HistoryModel:
        if isinstance(model := self._model, RelatedModel):
            raise TabUniteError(f"{what} is for one table, and this model is of related tables: {instead}")
        return model

    @property
    def is_related(self) -> bool:
        """Whether it was fitted on many tables."""
        return isinstance(self._model, RelatedModel)

    @property
    def schema(self) -> Schema:
        """The kinds, rules and formats that were found."""
        return self._of_one_table("`schema`", "use `schemas`").schema

    @property
    def history(self) -> History | None:
        """Which columns are fixed for a person, and which is the order, if one table's rows hang together."""
        return model.history if isinstance(model := self._model, HistoryModel) else None

    @property
    def _related(self) -> RelatedModel:
        if not isinstance(model := self._model, RelatedModel):
            raise TabUniteError("this model is of one table: use `schema`")
        return model

    @property
    def schemas(self) -> dict[str, Schema]:
        """Of related tables, the schema of each that is learned."""
        return {name: each for name, each in self._related.schemas.items() if name in self.keys.tables}

    @property
    def keys(self) -> KeyGraph:
        """Of related tables, the keys that were declared or inferred. `write_tables` takes them."""
        return self._related.graph.without_implied()

    @property
    def notes(self) -> list[str]:
        """Of related tables, what their owner would not expect of the output."""
        return self._related.plan.notes()

    def sample(
        self,
        rows: int | None = None,
        seed: int | None = None,
        where: UserWhere | None = None,
        balance: Any = None,
        steps: int | None = None,
        scale: float | None = None,
    ) -> Data:
        """`rows` new rows, by default as many as were fitted. Without a seed, every call differs.

        `where` maps a column to a value, a list of values, a `(low, high)` pair, or None for an empty cell.
        `balance` names a column whose classes get equal shares. `scale` asks for so many times the real rows
        instead of a number. `config` has the defaults, if any.

        The result is a frame, or a dict of them for related tables. There, `rows`, `where` and `balance` are
        of the top table.
        """
        if not self.is_related:
            return cast(Data, whole(self.sample_batches(rows, seed, where, balance, steps, scale)))
        frames = self._related.sample(**self._request(rows, seed, where, balance, scale), tell=_LOG.warning)
        return cast(Data, {name: frames[name] for name in self.keys.tables})

    def sample_batches(
        self,
        rows: int | None = None,
        seed: int | None = None,
        where: UserWhere | None = None,
        balance: Any = None,
        steps: int | None = None,
        scale: float | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The rows of `sample` in batches, for more of them than fit in memory. `write_table` takes these."""
        model = self._of_one_table("`sample_batches`", "use `sample`")
        request = self._request(rows, seed, where, balance, scale)
        rows = rows_asked(model.schema, request.pop("rows"), request.pop("scale"))
        return model.batches(rows, **request, steps=steps, guard=self._guard)

    def _request(
        self, rows: int | None, seed: int | None, where: Any, balance: Any, scale: float | None
    ) -> dict[str, Any]:
        """The arguments, and the settings for each pair of them that has neither."""
        request: dict[str, Any] = {"seed": _or_fresh(self.config.seed if seed is None else seed)}
        for pair in ({"rows": rows, "scale": scale}, {"where": where, "balance": balance}):
            is_given = any(each is not None for each in pair.values())
            request |= pair if is_given else {key: getattr(self.config, key) for key in pair}
        Settings.parse({"scale": request["scale"], "rows": None if request["rows"] is None else 1})
        if request["rows"] is not None:
            check_count("rows", request["rows"], least=1)
        return request

    def impute(self, frame: pd.DataFrame, seed: int | None = 0) -> pd.DataFrame:
        """A copy of `frame` with the best guess in each empty cell."""
        model = self._of_one_table("`impute`", "fit a model to the one table")
        return impute(model.schema, model.generator, frame, _or_fresh(seed))

    def save(self, path: str | PathLike[str]) -> None:
        about: dict[str, Any] = {
            "model": self.model,
            "effort": self.options.effort,
            "copy_rate": self.copy_rate,
        }
        about["check"] = self.check and asdict(self.check)
        about |= {"guarantee": asdict(self.guarantee)} if self.guarantee else {}
        bundle = self._to_bundle()
        Bundle({"about": about} | bundle.meta, bundle.arrays).save(Path(path))

    @classmethod
    def load(
        cls: type["Synthesizer[Any]"],
        path: str | PathLike[str],
        device: str | None = None,
        config: Config = None,
    ) -> "Synthesizer[Any]":
        if not Path(path).is_file():
            raise TabUniteError(f"{path}: no such model file")
        bundle = Bundle.load(Path(path))
        if "about" not in bundle.meta:
            raise TabUniteError(f"{path} is a TabUnite file but not a model: make one with `tabunite fit`")
        with migrated(bundle, Path(path)) as bundle:
            about, policy = bundle.meta["about"], bundle.meta["schema"]["policy"]
            loaded = cls(about["model"], about["effort"], policy=policy, device=device, config=config)
            loaded._restore(bundle)
        loaded.copy_rate = about["copy_rate"]
        loaded.check = revive(Check, about["check"]) if about.get("check") else None
        if "guarantee" in about:
            loaded.guarantee = revive(Guarantee, about["guarantee"])
            loaded.guarantee.require(loaded.config.epsilon, loaded.config.delta)
        return loaded


def rows_asked(schema: Schema, rows: int | None, scale: float | None) -> int:
    return rows or max(round(schema.rows * (scale or 1)), 1)


def _or_fresh(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(32)
    check_count("seed", seed, least=0)
    return int(seed)
