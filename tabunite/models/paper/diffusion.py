"""The paper's diffusions: `i2bddpm`, `dicddpm`, `oheddpm`, and `tabddpm` (Kotelnikov et al. 2023).

The network predicts the noise in the numbers. In `tabddpm` the labels take a multinomial diffusion.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import torch
from torch import Tensor, nn

from tabunite.encoding.unified import UnifiedEncoder
from tabunite.errors import check_name
from tabunite.models.neural import Tensors
from tabunite.models.paper import model as paper_model
from tabunite.models.paper.model import PaperModel, mean_square, numbers_of
from tabunite.processes import diffusion, multinomial
from tabunite.training.options import TrainingLog, TrainOptions

_TIMESTEPS = 1000
_SHORT_RUN_SAMPLER_STEPS = {"quick": 100, "normal": 250}
_ETAS = {"ddpm": 1.0, "ddim": 0.0}


@dataclass(frozen=True)
class Recipe(paper_model.Recipe):
    sampler_steps: int = _TIMESTEPS
    sampler: str = "ddpm"
    clip: bool = True  # each guess of the clean row, to the range of the training rows

    def __post_init__(self) -> None:
        check_name("sampler", self.sampler, _ETAS)


class PaperDiffusion(PaperModel):
    paper_recipe = Recipe()

    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> Recipe:
        steps = _SHORT_RUN_SAMPLER_STEPS.get(effort, _TIMESTEPS)
        return replace(super().recipe_for(effort, rows), sampler_steps=steps)

    @classmethod
    def build(cls, encoder: UnifiedEncoder, recipe: paper_model.Recipe) -> nn.Module:
        network = super().build(encoder, recipe)
        network.register_buffer("reach", torch.zeros(paper_model.layout(encoder)[0]))
        return network

    @cached_property
    def _kept(self) -> Tensor:
        return diffusion.kept_shares(diffusion.cosine_betas(_TIMESTEPS)).to(self.hardware.device)

    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        self.network.reach.copy_(numbers_of(table).abs().amax(dim=0))
        return super().learn(table, options)

    def loss(self, numbers: Tensor, labels: Tensor) -> Tensor:
        slots = self.slots
        t = torch.randint(1, _TIMESTEPS + 1, (len(numbers), 1), device=numbers.device)
        kept, noise = self._kept[t], torch.randn_like(numbers)
        one_hot = slots.one_hot(slots.corrupt(labels, kept))
        predicted, guess = self.predict(diffusion.diffuse(numbers, noise, kept), one_hot, t / _TIMESTEPS)
        loss = mean_square(predicted - noise)
        if not slots.columns:
            return loss
        one_step = multinomial.step_loss(
            slots, one_hot, slots.one_hot(labels), guess, kept, self._kept[t - 1]
        )
        return loss + _TIMESTEPS * one_step

    def solve(self, numbers: Tensor, labels: Tensor, steps: int, random: torch.Generator) -> list[Tensor]:
        slots, eta, reach = self.slots, _ETAS[self.recipe.sampler], self.network.reach
        for t, before in diffusion.strides(_TIMESTEPS, steps):
            kept, kept_before, one_hot = self._kept[t], self._kept[before], slots.one_hot(labels)
            noise, guess = self.predict(numbers, one_hot, kept.new_full((1, 1), t / _TIMESTEPS))
            clean = diffusion.implied_clean(numbers, noise, kept)
            # Near t = T the guess is the network's error times thousands, which throws rows off for good.
            clean = clean.clamp(-reach, reach) if self.recipe.clip else clean
            numbers = diffusion.reverse_step(numbers, clean, kept, kept_before, eta, random)
            if slots.columns and eta:
                labels = slots.draw(multinomial.posterior(slots, one_hot, guess, kept, kept_before), random)
            elif slots.columns:
                labels = slots.draw(multinomial.marginal(slots, guess, kept_before), random)
        return [numbers, labels]

    def evaluations(self, steps: int | None) -> int:
        return min(super().evaluations(steps), _TIMESTEPS)
