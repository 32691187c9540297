"""Training by exact likelihood, in which each column stops on its own."""

import copy
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor

from tabunite.models.autoregressive.lessons import Lessons
from tabunite.models.autoregressive.network import Network
from tabunite.models.autoregressive.recipe import Recipe
from tabunite.training.hardware import Hardware
from tabunite.training.loop import Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.shampoo import Shampoo

_CHECKS = 16
_PATIENCE = 4
_RIDGE = 3.0
_SHARE_OF_GAIN = 0.25
_CHANCE_LEAD = 4.0  # over the root of the held-out rows: a smaller lead may be luck
_TAUGHT_ROWS_CHECKED = 1_024
_MOST_CHECKED_CELLS = 50_000


class ColumnStop:
    """Keeps a running average of the weights, and for each column the last that held-out people approved.

    A column may slip from its best held-out loss by a tolerance, and by no more than a share of what it had
    gained. So one that the others do not explain stays at its marginal, whatever the others gain meanwhile.
    Nor may taught rows gain much more than held-out ones: that lead is what tells a member from a stranger.
    """

    def __init__(
        self, network: Network, losses: Callable[[Network], Tensor], leads: Tensor, recipe: Recipe
    ) -> None:
        """`losses` gives each head's mean loss on the held-out rows, and below that on some taught ones."""
        self._weights: list[Tensor] = list(network.parameters())
        self._average = copy.deepcopy(network)
        self.approved = copy.deepcopy(self._average)
        self._losses, self._leads, self._recipe = losses, leads, recipe
        self._first = losses(self._average)
        self._best = torch.zeros_like(self._first[0])  # gain
        self._refusals = 0

    def state_dict(self) -> dict[str, Any]:
        networks = [self._average.state_dict(), self.approved.state_dict()]
        return {"networks": networks, "best": self._best, "refusals": self._refusals}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        for network, saved in zip((self._average, self.approved), state["networks"], strict=True):
            network.load_state_dict(saved)
        self._best, self._refusals = state["best"].to(self._first.device), state["refusals"]

    @torch.no_grad()
    def __call__(self, done: int) -> bool:
        # The average reaches back over about a tenth of the steps done.
        torch._foreach_lerp_(list(self._average.parameters()), self._weights, 1 / (0.9 + done / 10))
        if done % max(min(self._recipe.steps // _CHECKS, 1 << done.bit_length() >> 1), 8) == 0:
            self.check()
        return self._refusals >= _PATIENCE

    @torch.no_grad()
    def check(self) -> None:
        gains, taught_gains = self._first - self._losses(self._average)
        self._best = self._best.fmax(gains)
        slack = (_SHARE_OF_GAIN * self._best).clamp(max=self._recipe.tolerance)
        is_approved = (gains >= self._best - slack) & (taught_gains - gains <= self._leads)
        parts = zip(self.approved.parameters(), self._average.parameters(), strict=True)
        for (kept, average), mask in zip(parts, self._average.owned(is_approved), strict=True):
            kept[mask] = average[mask]
        self._refusals = 0 if is_approved.any() else self._refusals + 1


def _penalty(network: Network, people: Tensor, input_sizes: Tensor, recipe: Recipe) -> Callable[[], None]:
    """The lasso switches off each input that does not pay, and the ridge keeps it off."""
    lasso = (recipe.batch * recipe.sparsity * people.rsqrt()[:, None] * input_sizes)[:, None]
    ridges = (recipe.batch * _RIDGE / people)[:, None, None].split(network.sizes)

    def penalise() -> None:
        weight = network.first_weight
        assert weight.grad is not None
        weight.grad.addcmul_(weight, lasso * (weight.square().sum(1, keepdim=True) + 1e-3).rsqrt())
        for stack, strength in zip(network.stacks, ridges, strict=True):
            assert stack.weight.grad is not None
            stack.weight.grad.addcmul_(stack.weight, strength)

    return penalise


def fit_network(
    network: Network,
    lessons: Lessons,
    held_out: int,
    worth: Mapping[str, float],
    cover: Mapping[str, float],
    recipe: Recipe,
    hardware: Hardware,
    options: TrainOptions,
) -> tuple[Network, TrainingLog]:
    """The first `held_out` rows of `lessons` decide when to stop, and the others are taught."""
    taught = len(lessons.features) - held_out
    people = torch.tensor([taught * worth[head.name] for head in network.heads], device=hardware.device)
    size = max(_MOST_CHECKED_CELLS // len(network.heads), 64)
    checked = torch.arange(held_out + min(taught, _TAUGHT_ROWS_CHECKED), device=hardware.device)

    def mean_losses(average: Network) -> Tensor:
        parts = checked[:held_out], checked[held_out:]
        sums = [torch.stack([lessons.losses(average, rows) for rows in part.split(size)]) for part in parts]
        return torch.stack([each.sum(0) / len(part) for each, part in zip(sums, parts, strict=True)])

    def teach(rows: Tensor) -> Tensor:
        loss = lessons.losses(network, rows + held_out, is_taught=True).sum() / len(rows)
        penalise()
        return loss

    if recipe.jitter:
        lessons.jitter(recipe.jitter, recipe.batch)
    leads = people.new_tensor([recipe.lead * cover[head.name] for head in network.heads])
    leads.clamp_(min=_CHANCE_LEAD / held_out**0.5)
    stop = ColumnStop(network, mean_losses, leads, recipe)
    penalise = _penalty(network, people, lessons.input_sizes, recipe)
    log = train(
        network,
        teach,
        taught,
        [Shampoo(network.parameters(), recipe.learning_rate, recipe.weight_decay, hardware.dtype)],
        Schedule(recipe.steps, recipe.batch, warmup=min(15 / recipe.steps, 0.2), decay=1.0),
        hardware,
        options,
        after_step=stop,
        carried=[stop],
    )
    stop.check()
    return stop.approved, log
