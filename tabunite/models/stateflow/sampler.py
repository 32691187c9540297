"""From noise to rows: two-step Adams-Bashforth along the flow, renewing some noise at each step."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from tabunite.errors import TabUniteError
from tabunite.models.stateflow.network import Given, Network, Posterior
from tabunite.models.stateflow.recipe import Recipe
from tabunite.models.stateflow.space import Space
from tabunite.training.hardware import Hardware

_FIRST_TIME = 0.04  # before this the columns are still as good as independent, which needs no network
_LAST_TIME = 0.96
_EARLY_CROWDING = 1.15  # states are decided early, so steps are shorter there


@dataclass(frozen=True)
class Sampler:
    space: Space
    network: Network
    recipe: Recipe
    hardware: Hardware

    def posterior(self, x_t: Tensor, time: float, given: Given | None) -> Posterior:
        t = torch.full((1, x_t.shape[1]), time, device=x_t.device)
        return self.network(self.space, self.hardware, x_t, t, given)

    def from_given_alone(self, given: Given) -> Posterior:
        """At t = 0 the noisy row says nothing, so this is each slot's distribution given the given cells."""
        blank = torch.zeros(
            self.space.width + self.space.continuous, given.indices.shape[1], device=self.space.device
        )
        return self.posterior(blank, 0.0, given)

    def draw(
        self, rows: int, random: torch.Generator, steps: int, bias: Tensor, given: Given | None = None
    ) -> tuple[Tensor, Tensor]:
        """State indices and normal scores. `bias` is added to the states' logits."""
        space = self.space

        def noise(slots: int) -> Tensor:
            return torch.randn(slots, rows, generator=random, device=space.device)

        def pick(logits: Tensor) -> Tensor:
            return space.draw(
                logits, torch.rand(len(space.sizes), rows, generator=random, device=space.device)
            )

        times = (
            _FIRST_TIME + (_LAST_TIME - _FIRST_TIME) * np.linspace(0, 1, steps) ** _EARLY_CROWDING
        ).tolist()
        x_1 = torch.cat([space.codes(pick(space.prior.log2())), noise(space.continuous)])
        x_t = torch.lerp(noise(len(x_1)), x_1, times[0])
        last_velocity = None
        for step, t in enumerate(times):
            posterior = self.posterior(x_t, t, given)
            logits = posterior.own.add_(posterior.learned.float(), alpha=self.recipe.guidance).add_(bias)
            if step == steps - 1:
                break
            later = times[step + 1]
            velocity = torch.cat([space.expected_codes(logits), posterior.mean]).sub_(x_t).div_(1 - t)
            slope = (
                0
                if last_velocity is None
                else (velocity - last_velocity) * ((later - t) / (t - times[step - 1]))
            )
            x_t = x_t.add_(velocity + slope / 2, alpha=later - t)
            if self.recipe.noise and step < steps - 2:
                # Swapping part of x_0 for fresh noise keeps the path's distribution and lets errors fade.
                kept = (t * (1 - later) / (later * (1 - t))) ** self.recipe.noise
                x_0 = x_t - later * (velocity + slope)
                change = x_0.mul_(kept - 1).add_(noise(len(x_t)), alpha=(1 - kept**2) ** 0.5)
                x_t.add_(change, alpha=1 - later)
                velocity -= change
            last_velocity = velocity
        if not (posterior.mean.isfinite().all() and space.slot_sums(logits).isfinite().all()):
            raise TabUniteError("the model gave NaN while sampling; fit it again with a lower learning_rate")
        return pick(logits), posterior.mean
