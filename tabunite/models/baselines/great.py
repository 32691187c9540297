"""`great`: a pretrained language model, fine-tuned on rows written as sentences.

Borisov et al. 2023, "Language Models are Realistic Tabular Data Generators", arXiv:2210.06280. The authors'
`be-great` package writes, starts and reads the sentences. It is an optional extra, so the two modules that
need it are imported only when a model is fitted or loaded.
"""

import math
from dataclasses import asdict, dataclass
from importlib.util import find_spec
from typing import TYPE_CHECKING, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.plain import PlainEncoder
from tabunite.errors import TabUniteError
from tabunite.models.base import Generator
from tabunite.training.clipping import clip_before_each_step
from tabunite.training.hardware import Hardware
from tabunite.training.loop import Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.recipe import override

if TYPE_CHECKING:
    from tabunite.models.baselines.great_llm import LanguageModel
    from tabunite.models.baselines.great_text import Grammar

_FIRST_TRIES = 200
_TRIES_PER_ROW = 20  # further tries that each valid row earns


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of `be-great`, and of the Hugging Face trainer and sampler under it."""

    steps: int
    batch: int = 32
    learning_rate: float = 5e-5
    warmup: float = 0.0
    dropout: bool = True
    llm: str = "distilbert/distilgpt2"  # a name on the Hugging Face hub, or a folder
    temperature: float = 0.7
    top_k: int = 50
    guided: bool = False  # the sampler names the columns, in random order, and the model writes the values


# batch, most steps, most passes over the table, learning rate
_BUDGETS = {"quick": (8, 100, 4, 4e-4), "normal": (8, 660, 12, 3e-4), "high": (16, 1_800, 30, 2e-4)}
_PAPER_PASSES = 100


def recipe_for(effort: str, rows: int) -> Recipe:
    if effort == "paper":
        return Recipe(steps=_PAPER_PASSES * math.ceil(rows / Recipe.batch))
    batch, most_steps, passes, learning_rate = _BUDGETS[effort]
    steps = min(most_steps, max(passes * rows // batch, 60))
    # A short run learns a column's values long before it learns to name every column exactly once.
    return Recipe(steps, batch, learning_rate, warmup=0.05, dropout=False, guided=True)


@dataclass(frozen=True)
class GReaT(Generator):
    encoder: PlainEncoder
    recipe: Recipe
    grammar: "Grammar"
    llm: "LanguageModel"
    hardware: Hardware

    @classmethod
    def train(cls, encoder: PlainEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        _require_extra()
        from tabunite.models.baselines.great_llm import LanguageModel
        from tabunite.models.baselines.great_text import Grammar, Sentences

        hardware, cells = Hardware.choose(options.device), arrays["cells"]
        recipe = override(recipe_for(options.effort, len(cells)), options.settings)
        if recipe.temperature == 0:
            raise TabUniteError("setting temperature must be above zero")
        grammar = Grammar.fit(encoder, cells)
        words = grammar.spell(cells)
        with hardware.seeded(options.seed):
            llm = LanguageModel.pretrained(recipe.llm, grammar.clauses(words))
            network = llm.network.to(hardware.device).train(recipe.dropout)
            sentences = Sentences(words, llm.vocabulary)

            def loss_of(batch: Tensor) -> Tensor:
                with hardware.autocast():
                    return llm.loss(sentences.shuffled(batch.tolist()))

            optimizer = torch.optim.Adam(network.parameters(), recipe.learning_rate, fused=True)
            clip_before_each_step(optimizer, network)
            schedule = Schedule(recipe.steps, recipe.batch, recipe.warmup, decay=1 - recipe.warmup)
            log = train(network, loss_of, len(cells), [optimizer], schedule, hardware, options)
        network.eval()
        return cls(encoder, recipe, grammar, llm, hardware), log

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        most_at_once = 1_024 if self.hardware.device.type == "cuda" else 128
        parts, kept, tried = [], 0, 0
        with self.hardware.seeded(seed), self.hardware.autocast():
            while kept < rows:
                if tried >= _FIRST_TRIES + _TRIES_PER_ROW * kept:
                    raise TabUniteError(
                        f"only {kept:,} of the {tried:,} rows that the language model wrote were valid: "
                        "fit it with more effort or steps"
                    )
                count = min(math.ceil((rows - kept) * (tried + 1) / (kept + 1)), most_at_once)
                parts.append(self.grammar.read(self._write(count)))
                kept, tried = kept + len(parts[-1]), tried + count
        return self.encoder.decode({"cells": np.concatenate(parts)[:rows]})

    def _write(self, count: int) -> list[str]:
        starts = self.grammar.starts(count, self.llm.vocabulary)
        guide = self.grammar.openings if self.recipe.guided else None
        return self.llm.complete(starts, self.recipe.temperature, self.recipe.top_k, guide)

    def to_bundle(self) -> Bundle:
        recipe, grammar = Bundle(asdict(self.recipe)), Bundle(asdict(self.grammar))
        return Bundle.join(recipe=recipe, grammar=grammar, llm=self.llm.to_bundle())

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: PlainEncoder, device: str | None = None) -> Self:
        _require_extra()
        from tabunite.models.baselines.great_llm import LanguageModel
        from tabunite.models.baselines.great_text import Grammar

        hardware = Hardware.choose(device)
        with hardware.seeded(0):
            llm = LanguageModel.from_bundle(bundle.part("llm"))
        llm.network.to(hardware.device).eval()
        grammar = Grammar(**bundle.meta["grammar"])
        return cls(encoder, Recipe(**bundle.meta["recipe"]), grammar, llm, hardware)


def _require_extra() -> None:
    if find_spec("be_great") is None:
        raise TabUniteError("model 'great' needs the be-great package: pip install 'tabunite[great]'")
