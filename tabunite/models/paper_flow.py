"""`i2bflow` and `dicflow`: the paper's flow over whichever unified encoding it is given."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd
import torch

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.unified import UnifiedEncoder
from tabunite.models.base import Generator
from tabunite.models.paper_mlp import PaperMLP
from tabunite.processes.flow import euler, flow_matching_loss
from tabunite.training.hardware import Hardware
from tabunite.training.loop import Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.recipe import override
from tabunite.training.weights import load_weights, weights_of


@dataclass(frozen=True)
class Recipe:
    """The defaults are the paper's Table 3."""

    width: int = 1024
    steps: int = 100_000
    batch: int = 4096
    learning_rate: float = 1e-4
    weight_decay: float = 5e-4
    warmup: float = 0.0
    decay: float = 0.0
    sampler_steps: int = 50


# width, most steps, most passes over the table
_BUDGETS = {"quick": (128, 5_000, 300), "normal": (192, 64_000, 1_000), "high": (384, 100_000, 2_000)}


def recipe_for(effort: str, rows: int) -> Recipe:
    if effort == "paper":
        return Recipe()
    width, most_steps, passes = _BUDGETS[effort]
    batch = 512
    steps = min(most_steps, max(passes * rows // batch, 300))
    # A short run needs a higher rate, and then a falling one, or it ends wherever the last batches threw it.
    return Recipe(width, steps, batch, learning_rate=0.8 / width, warmup=0.02, decay=0.8)


@dataclass(frozen=True)
class PaperFlow(Generator):
    encoder: UnifiedEncoder
    recipe: Recipe
    network: PaperMLP
    hardware: Hardware

    @classmethod
    def _untrained(cls, encoder: UnifiedEncoder, recipe: Recipe, hardware: Hardware) -> Self:
        return cls(encoder, recipe, PaperMLP(encoder.width, recipe.width).to(hardware.device), hardware)

    @classmethod
    def train(
        cls, encoder: UnifiedEncoder, arrays: Arrays, options: TrainOptions
    ) -> tuple[Self, TrainingLog]:
        hardware = Hardware.choose(options.device)
        points = torch.from_numpy(arrays["points"]).to(hardware.device)
        recipe = override(recipe_for(options.effort, len(points)), options.settings)
        with hardware.seeded(options.seed):
            model = cls._untrained(encoder, recipe, hardware)

            def loss_of(batch: torch.Tensor) -> torch.Tensor:
                with hardware.autocast():
                    return flow_matching_loss(model.network, points[batch])

            optimizer = torch.optim.AdamW(
                model.network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
            )
            schedule = Schedule(recipe.steps, recipe.batch, recipe.warmup, recipe.decay)
            return model, train(model.network, loss_of, len(points), [optimizer], schedule, hardware, options)

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        def solve(size: int, random: torch.Generator) -> np.ndarray:
            x_0 = torch.randn(size, self.encoder.width, generator=random, device=self.hardware.device)
            with self.hardware.autocast():
                return euler(self.network, x_0, steps or self.recipe.sampler_steps).cpu().numpy()

        return self.encoder.decode({"points": np.concatenate(self.hardware.map_chunks(solve, rows, seed))})

    def to_bundle(self) -> Bundle:
        return Bundle(asdict(self.recipe), weights_of(self.network))

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: UnifiedEncoder, device: str | None = None) -> Self:
        hardware = Hardware.choose(device)
        with hardware.seeded(0):
            model = cls._untrained(encoder, Recipe(**bundle.meta), hardware)
        load_weights(model.network, bundle.arrays)
        return model
