"""Fit a model to a table, then sample, impute, save and load."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from types import EllipsisType
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle, revive
from tabunite.chain.check import rows_to_check, self_check
from tabunite.chain.encode import encode
from tabunite.chain.sample import Fitted, whole
from tabunite.chain.train import choose_held_out, train
from tabunite.errors import CheckFailedError, TabUniteError
from tabunite.metrics.gate import Check
from tabunite.migrations import migrated
from tabunite.models.registry import DEFAULT_MODEL, PRIVATE_MODEL, get_model
from tabunite.privacy.guarantee import Guarantee
from tabunite.privacy.policy import get_policy
from tabunite.private.request import chosen_model
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.drawing import RowDrawer, check_count, condition_groups
from tabunite.sampling.imputation import impute
from tabunite.sampling.where import UserWhere
from tabunite.schema.table import Schema
from tabunite.settings import Config, Settings
from tabunite.training.context import Context
from tabunite.training.options import TrainingLog, TrainOptions


class Synthesizer:
    """A model of one table.

    `config` is a settings file, or its keys as a mapping. The other arguments win over it. Without either,
    the model is the default one at effort `normal` under the `safe` policy, and the seed is 0; `seed=None`
    takes a new one. `settings` override the fields of the model's recipe.

    Until it is saved or pickled it remembers which rows were real, and redraws copies of them. A loaded one
    cannot; `copy_rate` says how often it makes one.

    With `epsilon` the fit is differentially private, and `guarantee` says what that promises. `delta` is
    1e-9 unless given. The noise never follows the seed.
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
        self.held_out: np.ndarray | None = None  # which of the fitted rows the model was not trained on
        self._fitted: Fitted | None = None
        self._guard: CopyGuard | None = None
        # The share of rows that copy a rare real row when none is redrawn, as from a saved model.
        self.copy_rate: float | None = None
        self.check: Check | None = None  # the self-check's verdict; None if there was none
        self.guarantee: Guarantee | None = None

    def fit(
        self,
        frame: pd.DataFrame | str | PathLike[str],
        kinds: Mapping[Any, str] | None = None,
        rules: Iterable[str] = (),
    ) -> Self:
        """Learn `frame`. `kinds` overrides inferred kinds, and `rules` adds to those that are found.

        Under `safe` it holds some people out, and raises `CheckFailedError` if it remembers the others.
        With `epsilon`, `frame` may be a file's path, so that the guarantee covers the reading too.
        """
        config, seed = Settings.load(self.config, kinds=kinds, rules=rules), self.options.seed
        if self.model == PRIVATE_MODEL:
            from tabunite.private.fitting import fit_private

            self._fitted, self.guarantee = fit_private(frame, config, seed)
            return self
        if not isinstance(frame, pd.DataFrame):
            raise TabUniteError(
                f"expected a pandas DataFrame, not {type(frame).__name__}: read files with read_table"
            )
        encoded = encode(frame, config, self.policy, self._spec.encoder_class(), seed)
        condition_groups(encoded.schema, config.where, config.balance)  # to refuse them before the wait
        schema, people, model = encoded.schema, encoded.people, self._spec.generator_class()
        held_out = choose_held_out(model, self.policy, people, len(frame), seed, bool(config.report))
        options = replace(self.options, context=Context(self.policy, people=people, held_out=held_out))
        generator, log = train(model, encoded.encoder, encoded.arrays, options)
        guard, check, copy_rate = CopyGuard.of(schema, frame), None, None
        if guard is not None and held_out is not None:
            drawn = RowDrawer(schema, generator, np.random.default_rng(seed)).take(rows_to_check(schema), {})
            check = self_check(schema, encoded.values, people, held_out, drawn, seed)
            copy_rate = float(guard.copied(drawn).mean())
            if not check.passed:
                self._refuse(check)
        self._fitted, self._guard, self.log = Fitted(schema, encoded.encoder, generator), guard, log
        self.held_out, self.check, self.copy_rate = held_out, check, copy_rate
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
            "_fitted": self._fitted and self._fitted.to_bundle(),
            "_guard": None,
            "held_out": None,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if state["_fitted"]:
            self._restore(state["_fitted"])

    def _restore(self, bundle: Bundle) -> None:
        classes = self._spec.encoder_class(), self._spec.generator_class()
        self._fitted = Fitted.from_bundle(bundle, *classes, self.options.device)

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
        about: dict[str, Any] = {
            "model": self.model,
            "effort": self.options.effort,
            "copy_rate": self.copy_rate,
        }
        about["check"] = self.check and asdict(self.check)
        about |= {"guarantee": asdict(self.guarantee)} if self.guarantee else {}
        bundle = self._state.to_bundle()
        Bundle({"about": about} | bundle.meta, bundle.arrays).save(Path(path))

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
            loaded._restore(bundle)
        loaded.copy_rate = about["copy_rate"]
        loaded.check = revive(Check, about["check"]) if about.get("check") else None
        if "guarantee" in about:
            loaded.guarantee = revive(Guarantee, about["guarantee"])
            loaded.guarantee.require(loaded.config.epsilon, loaded.config.delta)
        return loaded


def _or_fresh(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(32)
    check_count("seed", seed, least=0)
    return int(seed)
