"""The trained networks of each level."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pandas as pd

from tabunite.bundle import Bundle
from tabunite.chain.train import train
from tabunite.columns.base import Column
from tabunite.columns.numbers import NumberColumn
from tabunite.encoding.base import Encoder
from tabunite.models.autoregressive.recipe import recipe_for
from tabunite.models.base import Generator
from tabunite.models.registry import DEFAULT_MODEL, ModelSpec, get_model
from tabunite.privacy.policy import Policy
from tabunite.related.lessons import Lesson
from tabunite.schema.table import Schema
from tabunite.training.context import Context
from tabunite.training.options import TrainingLog, TrainOptions

_FEWEST_STEPS = 150


@dataclass(frozen=True)
class Stage:
    encoder: Encoder
    generator: Generator
    given: list[str]

    @classmethod
    def train(
        cls,
        lesson: Lesson,
        spec: ModelSpec,
        policy: Policy,
        held_out: np.ndarray | None,
        options: TrainOptions,
    ) -> tuple[Self, TrainingLog]:
        """`held_out` has an entry for each person."""
        is_held = None if held_out is None else held_out[lesson.people]
        is_held = is_held if is_held is not None and 0 < is_held.sum() < len(is_held) else None
        given = lesson.names[: lesson.given]
        context = Context(policy, tuple(given), pd.factorize(lesson.people)[0], is_held)
        if spec is get_model(DEFAULT_MODEL):
            recipe = recipe_for(options.effort, len(lesson.people), len(lesson.names))
            steps = max(round(recipe.steps * lesson.share), min(recipe.steps, _FEWEST_STEPS))
            options = replace(options, settings={"steps": steps, "imputer_share": 0.0, **options.settings})
        options = replace(options, context=context)
        generator, log = train(spec.generator_class(), lesson.encoder, lesson.arrays, options)
        return cls(lesson.encoder, generator, given), log

    def draw(self, known: Mapping[str, Any], rows: int, rng: np.random.Generator) -> pd.DataFrame:
        seed = int(rng.integers(2**31))
        if not self.given:
            return self.generator.sample(rows, seed)
        return self.generator.sample_given(pd.DataFrame({name: known[name] for name in self.given}), seed)

    def to_bundle(self) -> Bundle:
        parts = Bundle.join(encoder=self.encoder.to_bundle(), generator=self.generator.to_bundle())
        return Bundle(parts.meta | {"given": self.given}, parts.arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle, spec: ModelSpec, device: str | None) -> Self:
        encoder = spec.encoder_class().from_bundle(bundle.part("encoder"))
        generator = spec.generator_class().from_bundle(bundle.part("generator"), encoder, device)
        return cls(encoder, generator, bundle.meta["given"])


@dataclass(frozen=True)
class Blind:
    """Stands in for a generator where too few people can teach one: any cell that the schema allows."""

    schema: Schema

    def sample(self, rows: int, seed: int, *_: object) -> pd.DataFrame:
        rng = np.random.default_rng(seed)
        values = {name: _any_cells(each, rows, rng) for name, each in self.schema.columns.items()}
        return self.schema.to_modelled(values) if values else pd.DataFrame(index=range(rows))


def _any_cells(column: Column, rows: int, rng: np.random.Generator) -> np.ndarray:
    if isinstance(column, NumberColumn):
        return column.snap(rng.uniform(column.low, column.high, rows))
    labels = getattr(column, "labels", ())
    return rng.integers(len(labels), size=rows) * 1.0 if labels else np.full(rows, np.nan)
