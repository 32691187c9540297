"""Fit a model to a table, then sample, impute, save and load."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle
from tabunite.chain.encode import encode
from tabunite.chain.sample import Fitted, whole
from tabunite.chain.train import train
from tabunite.errors import TabUniteError
from tabunite.migrations import migrated
from tabunite.models.registry import DEFAULT_MODEL, get_model
from tabunite.privacy.people import hold_out
from tabunite.privacy.policy import get_policy
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.drawing import RowDrawer, check_count, condition_groups
from tabunite.sampling.imputation import impute
from tabunite.sampling.where import UserWhere
from tabunite.schema.table import Schema
from tabunite.settings import Config, Settings
from tabunite.training.context import Context
from tabunite.training.options import TrainingLog, TrainOptions

_COPY_RATE_ROWS = 2_000
_REPORT_SHARE, _MOST_FOR_REPORT = 0.2, 10_000


class Synthesizer:
    """A model of one table.

    `config` is a settings file, or its keys as a mapping. The other arguments win over it. Without either,
    the model is the default one at effort `normal` under the `safe` policy, and the seed is 0; `seed=None`
    takes a new one. `settings` override the fields of the model's recipe.

    Until it is saved or pickled it remembers which rows were real, and redraws copies of them. A loaded one
    cannot; `copy_rate` says how often it makes one.
    """

    def __init__(
        self,
        model: str | None = None,
        effort: str | None = None,
        seed: int | EllipsisType | None = ...,
        policy: str | None = None,
        max_seconds: float | None = None,
        device: str | None = None,
        settings: Mapping[str, Any] | None = None,
        progress: bool = False,
        config: Config = None,
    ) -> None:
        self.config = config = Settings.load(
            config,
            model=model,
            effort=effort,
            policy=policy,
            max_seconds=max_seconds,
            device=device,
            settings=settings,
        )
        self.model, self.policy = config.model or DEFAULT_MODEL, get_policy(config.policy)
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
        self.held_out: np.ndarray | None = None  # which of the fitted rows the model was not trained on
        self._fitted: Fitted | None = None
        self._guard: CopyGuard | None = None
        self._copy_rate: float | None = None

    def fit(
        self, frame: pd.DataFrame, kinds: Mapping[Any, str] | None = None, rules: Iterable[str] = ()
    ) -> Self:
        """Learn `frame`. `kinds` overrides inferred kinds, and `rules` adds to those that are found."""
        config, seed = Settings.load(self.config, kinds=kinds, rules=rules), self.options.seed
        encoded = encode(frame, config, self.policy, self._spec.encoder_class(), seed)
        condition_groups(encoded.schema, config.where, config.balance)  # to refuse them before the wait
        held_out = (
            hold_out(encoded.people, len(frame), _REPORT_SHARE, _MOST_FOR_REPORT, seed)
            if config.report
            else None
        )
        options = replace(
            self.options, context=Context(self.policy, people=encoded.people, held_out=held_out)
        )
        generator, self.log = train(self._spec.generator_class(), encoded.encoder, encoded.arrays, options)
        self._fitted, self._copy_rate = Fitted(encoded.schema, encoded.encoder, generator), None
        self._guard, self.held_out = CopyGuard.of(encoded.schema, frame), held_out
        return self

    def __getstate__(self) -> dict[str, Any]:
        """A pickle holds what a saved model does, and nothing of the real rows."""
        return vars(self) | {"_copy_rate": self.copy_rate, "_guard": None, "held_out": None}

    def __copy__(self) -> Self:
        """A copy stays in this process, so it goes on redrawing copies of real rows."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        return self.__copy__()  # nothing that it holds is ever changed in place

    @property
    def _state(self) -> Fitted:
        if self._fitted is None:
            raise TabUniteError("this Synthesizer has no model yet: call fit, or Synthesizer.load")
        return self._fitted

    @property
    def schema(self) -> Schema:
        """The kinds, rules and formats that were found."""
        return self._state.schema

    @property
    def copy_rate(self) -> float | None:
        """The share of rows that copy a rare real row when none is redrawn, as from a saved model."""
        if self._copy_rate is None and self._guard is not None:
            drawer = RowDrawer(self.schema, self._state.generator, np.random.default_rng(self.options.seed))
            self._copy_rate = float(self._guard.copied(drawer.take(_COPY_RATE_ROWS, {})).mean())
        return self._copy_rate

    def sample(
        self,
        rows: int | None = None,
        seed: int | None = None,
        where: UserWhere | None = None,
        balance: Any = None,
        steps: int | None = None,
    ) -> pd.DataFrame:
        """`rows` new rows, by default as many as were fitted. Without a seed, every call differs.

        `where` maps a column to a value, a list of values, a `(low, high)` pair, or None for an empty cell.
        `balance` names a column whose classes get equal shares. `config` has the defaults, if any.
        """
        return whole(self.sample_batches(rows, seed, where, balance, steps))

    def sample_batches(
        self,
        rows: int | None = None,
        seed: int | None = None,
        where: UserWhere | None = None,
        balance: Any = None,
        steps: int | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The rows of `sample` in batches, for more of them than fit in memory. `write_table` takes these."""
        steering = {"where": where, "balance": balance}
        if where is None and balance is None:
            steering = self.config.model_dump(include=set(steering))
        rows, seed = (
            (self.config.rows if rows is None else rows),
            (self.config.seed if seed is None else seed),
        )
        return self._state.batches(rows, _or_fresh(seed), **steering, steps=steps, guard=self._guard)

    def impute(self, frame: pd.DataFrame, seed: int | None = 0) -> pd.DataFrame:
        """A copy of `frame` with the best guess in each empty cell."""
        return impute(self.schema, self._state.generator, frame, _or_fresh(seed))

    def save(self, path: str | PathLike[str]) -> None:
        about = {"model": self.model, "effort": self.options.effort, "copy_rate": self.copy_rate}
        parts = {name: part.to_bundle() for name, part in vars(self._state).items()}
        Bundle.join(about=Bundle(about), **parts).save(Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str], device: str | None = None, config: Config = None) -> Self:
        if not Path(path).is_file():
            raise TabUniteError(f"{path}: no such model file")
        bundle = Bundle.load(Path(path))
        if "about" not in bundle.meta:
            raise TabUniteError(f"{path} is a TabUnite file but not a model: make one with `tabunite fit`")
        with migrated(bundle, Path(path)) as bundle:
            about, policy = bundle.meta["about"], bundle.meta["schema"]["policy"]
            loaded = cls(about["model"], about["effort"], policy=policy, device=device, config=config)
            classes = loaded._spec.encoder_class(), loaded._spec.generator_class()
            loaded._fitted = Fitted.from_bundle(bundle, *classes, loaded.options.device)
        loaded._copy_rate = about["copy_rate"]
        return loaded


def _or_fresh(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(32)
    check_count("seed", seed, least=0)
    return int(seed)
