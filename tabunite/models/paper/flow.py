"""The paper's flows: `i2bflow`, `dicflow`, `oheflow`, and `tabflow`, whose labels take a discrete flow."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tabunite.models.paper import model as paper_model
from tabunite.models.paper.model import PaperModel, mean_square
from tabunite.processes import discrete_flow
from tabunite.processes.flow import euler_times, on_path

_TIMES_A_BATCH = 512  # the rows of a larger batch share them: the same loss on average, for a tenth less work


@dataclass(frozen=True)
class Recipe(paper_model.Recipe):
    stochasticity: float = 1.0  # of the discrete flow, on every step but the last


class PaperFlow(PaperModel):
    paper_recipe = Recipe()

    def loss(self, numbers: Tensor, labels: Tensor) -> Tensor:
        slots = self.slots
        times = len(numbers) if len(numbers) % _TIMES_A_BATCH else _TIMES_A_BATCH
        x_t, t, velocity = on_path(numbers, times)
        if not slots.columns:
            return mean_square(self.predict(x_t, x_t[:, :0], t[:times])[0] - velocity)
        predicted, guess = self.predict(x_t, slots.one_hot(slots.corrupt(labels, t)), t[:times])
        return mean_square(predicted - velocity) + discrete_flow.cross_entropy(slots, guess, labels)

    def solve(self, numbers: Tensor, labels: Tensor, steps: int, random: torch.Generator) -> list[Tensor]:
        slots = self.slots
        for done, t in enumerate(euler_times(steps, numbers.device), 1):
            one_hot = slots.one_hot(labels)
            velocity, guess = self.predict(numbers, one_hot, t)
            numbers = numbers.add(velocity, alpha=1 / steps)
            if slots.columns:
                noise = self.recipe.stochasticity if done < steps else 0.0
                labels = slots.draw(
                    discrete_flow.transition(slots, one_hot, guess, t, 1 / steps, noise), random
                )
        return [numbers, labels]
