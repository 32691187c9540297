"""What the paper's eight variants share. Each is an encoding times a process, on one network and budget.

A unified encoding gives only real numbers. The separate one also gives labels, for the process's discrete
twin, and the network reads those one-hot.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from tabunite.encoding.separate import SeparateEncoder
from tabunite.encoding.unified import UnifiedEncoder
from tabunite.models.neural import NeuralGenerator, Tensors
from tabunite.models.paper.mlp import PaperMLP
from tabunite.processes.slots import Slots
from tabunite.training.loop import Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions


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
_SHORT_RUN_BATCH = 512


class PaperModel(NeuralGenerator):
    paper_recipe: ClassVar[Any] = Recipe()

    @abstractmethod
    def loss(self, numbers: Tensor, labels: Tensor) -> Tensor: ...

    @abstractmethod
    def solve(self, numbers: Tensor, labels: Tensor, steps: int, random: torch.Generator) -> list[Tensor]:
        """Numbers and labels, from noise."""

    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> Any:
        if effort == "paper":
            return cls.paper_recipe
        width, most_steps, passes = _BUDGETS[effort]
        steps = min(most_steps, max(passes * rows // _SHORT_RUN_BATCH, 300))
        # A short run needs a higher rate, and then a falling one, or it ends where its last batches threw it.
        rates = {"learning_rate": 0.8 / width, "warmup": 0.02, "decay": 0.8}
        return replace(cls.paper_recipe, width=width, steps=steps, batch=_SHORT_RUN_BATCH, **rates)

    @classmethod
    def build(cls, encoder: UnifiedEncoder, recipe: Recipe) -> nn.Module:
        numbers, sizes = layout(encoder)
        return PaperMLP(numbers + sum(sizes), recipe.width)

    @cached_property
    def slots(self) -> Slots:
        return Slots(layout(self.encoder)[1]).to(self.hardware.device)

    @cached_property
    def _forward(self) -> Any:
        return self.hardware.compiled(self.network)

    def predict(self, numbers: Tensor, one_hot: Tensor, t: Tensor) -> tuple[Tensor, Tensor]:
        """The network's output for the numbers, and its probabilities of the clean labels."""
        with self.hardware.autocast():
            output = self._forward(torch.cat([numbers, one_hot], dim=1), t)
        if not self.slots.columns:
            return output, one_hot
        for_numbers, logits = output.split([numbers.shape[1], self.slots.width], dim=1)
        return for_numbers, self.slots.softmax(logits)

    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        recipe, numbers = self.recipe, numbers_of(table)
        labels = table.get("labels", numbers[:, :0].long())
        optimizer = torch.optim.AdamW(
            self.network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        return train(
            self.network,
            lambda rows: self.loss(numbers[rows], labels[rows]),
            len(numbers),
            [optimizer],
            Schedule(recipe.steps, recipe.batch, recipe.warmup, recipe.decay),
            self.hardware,
            options,
        )

    def draw(self, rows: int, random: torch.Generator, steps: int | None) -> Tensors:
        noise = torch.randn(rows, layout(self.encoder)[0], generator=random, device=self.hardware.device)
        numbers, labels = self.solve(
            noise, self.slots.draw_uniform(rows, random), self.evaluations(steps), random
        )
        is_separate = isinstance(self.encoder, SeparateEncoder)
        return {"numbers": numbers, "labels": labels} if is_separate else {"points": numbers}

    def evaluations(self, steps: int | None) -> int:
        return steps or self.recipe.sampler_steps


def numbers_of(table: Tensors) -> Tensor:
    return table["points" if "points" in table else "numbers"]


def mean_square(errors: Tensor) -> Tensor:
    """Zero for a table that has no numbers."""
    return errors.square().mean() if errors.numel() else errors.sum()


def layout(encoder: UnifiedEncoder) -> tuple[int, list[int]]:
    """How many real numbers a row has, and the size of each label column that is kept apart."""
    return (encoder.numbers, encoder.sizes) if isinstance(encoder, SeparateEncoder) else (encoder.width, [])
