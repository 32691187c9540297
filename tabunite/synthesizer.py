"""Fit a model to a table, then sample, impute, save and load."""

import secrets
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle
from tabunite.encoding.base import Encoder
from tabunite.errors import TabUniteError
from tabunite.migrations import migrated
from tabunite.models.base import Generator, TrainingLog
from tabunite.models.registry import DEFAULT_MODEL, get_model
from tabunite.privacy.policy import get_policy
from tabunite.sampling.copies import CopyGuard
from tabunite.sampling.drawing import Source, check_count, draw, draw_batches
from tabunite.sampling.imputation import impute
from tabunite.sampling.where import UserWhere
from tabunite.schema.fitting import prepare
from tabunite.schema.table import Schema
from tabunite.training.options import TrainOptions

_COPY_RATE_ROWS = 2_000


@dataclass(frozen=True)
class _Fitted:
    schema: Schema
    encoder: Encoder
    generator: Generator


class Synthesizer:
    """A model of one table.

    Until it is saved it remembers which rows were real, and redraws copies of them. A loaded one cannot;
    `copy_rate` says how often it makes one.
    """

    def __init__(
        self,
        model: str = DEFAULT_MODEL,
        effort: str = "normal",
        seed: int | None = 0,
        policy: str = "safe",
        max_seconds: float | None = None,
        device: str | None = None,
        settings: Mapping[str, Any] | None = None,
        progress: bool = False,
    ) -> None:
        self.model, self.policy, self._spec = model, get_policy(policy), get_model(model)
        self.options = TrainOptions(effort, _or_fresh(seed), settings or {}, max_seconds, device, progress)
        if self._spec.holds_rows and self.policy.min_rows > 1:
            raise TabUniteError(
                f"model {model!r} is its training rows, so it is for benchmarks and not safe to share"
            )
        self.log: TrainingLog | None = None
        self._fitted: _Fitted | None = None
        self._real: CopyGuard | None = None
        self._copy_rate: float | None = None

    def fit(
        self, frame: pd.DataFrame, kinds: Mapping[Any, str] | None = None, rules: Iterable[str] = ()
    ) -> Self:
        """Learn `frame`. `kinds` overrides inferred kinds, and `rules` adds to those that are found."""
        return self.fit_prepared(frame, *prepare(frame, self.policy, kinds, rules, self.options.seed))

    def fit_prepared(self, frame: pd.DataFrame, schema: Schema, table: pd.DataFrame) -> Self:
        """The second half of `fit`, for a caller that wants to look at the plan before the wait."""
        encoder = self._spec.encoder_class().fit(table, self.policy)
        generator, self.log = self._spec.generator_class().train(encoder, encoder.encode(table), self.options)
        self._fitted, self._copy_rate = _Fitted(schema, encoder, generator), None
        self._real = CopyGuard.of(schema, frame) if self.policy.min_rows > 1 else None
        return self

    @property
    def _state(self) -> _Fitted:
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
        if self._copy_rate is None and self._real is not None:
            source = Source(self.schema, self._state.generator, np.random.default_rng(self.options.seed))
            self._copy_rate = float(self._real.copied(source.take(_COPY_RATE_ROWS, {})).mean())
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
        `balance` names a column whose classes get equal shares.
        """
        return draw(**self._request(rows, seed), where=where, balance=balance, steps=steps)

    def sample_batches(
        self,
        rows: int | None = None,
        seed: int | None = None,
        where: UserWhere | None = None,
        balance: Any = None,
        steps: int | None = None,
    ) -> Iterator[pd.DataFrame]:
        """The rows of `sample` in batches, for more of them than fit in memory. `write_table` takes these."""
        return draw_batches(**self._request(rows, seed), where=where, balance=balance, steps=steps)

    def _request(self, rows: int | None, seed: int | None) -> dict[str, Any]:
        rows = self.schema.rows if rows is None else rows
        return {
            "schema": self.schema,
            "generator": self._state.generator,
            "rows": rows,
            "seed": _or_fresh(seed),
            "real": self._real,
        }

    def impute(self, frame: pd.DataFrame, seed: int | None = 0) -> pd.DataFrame:
        """A copy of `frame` with the best guess in each empty cell."""
        return impute(self.schema, self._state.generator, frame, _or_fresh(seed))

    def save(self, path: str | PathLike[str]) -> None:
        about = {"model": self.model, "effort": self.options.effort, "copy_rate": self.copy_rate}
        parts = {name: part.to_bundle() for name, part in vars(self._state).items()}
        Bundle.join(about=Bundle(about), **parts).save(Path(path))

    @classmethod
    def load(cls, path: str | PathLike[str], device: str | None = None) -> Self:
        if not Path(path).is_file():
            raise TabUniteError(f"{path}: no such model file")
        bundle = Bundle.load(Path(path))
        if "about" not in bundle.meta:
            raise TabUniteError(f"{path} is a TabUnite file but not a model: make one with `tabunite fit`")
        bundle = migrated(bundle)
        about, schema = bundle.meta["about"], Schema.from_bundle(bundle.part("schema"))
        loaded = cls(about["model"], about["effort"], policy=schema.policy.name, device=device)
        encoder = loaded._spec.encoder_class().from_bundle(bundle.part("encoder"))
        generator = loaded._spec.generator_class().from_bundle(bundle.part("generator"), encoder, device)
        loaded._fitted, loaded._copy_rate = _Fitted(schema, encoder, generator), about["copy_rate"]
        return loaded


def _or_fresh(seed: int | None) -> int:
    if seed is None:
        return secrets.randbits(32)
    check_count("seed", seed, least=0)
    return int(seed)
