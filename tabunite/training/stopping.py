"""Stopping before a network memorises its rows."""

import copy
import math
from collections.abc import Callable
from typing import Any, Generic, TypeVar

import torch
from torch import Tensor, nn

from tabunite.privacy.people import hold_out
from tabunite.training.options import TrainOptions

N = TypeVar("N", bound=nn.Module)

_PATIENCE = 3
_MOST_HELD_OUT = 600


def split_rows(rows: int, options: TrainOptions, device: torch.device) -> tuple[Tensor, Tensor]:
    """The rows to stop on, and those to learn from."""
    order, context = torch.randperm(rows, device=device), options.context
    is_held = context.held_out
    if is_held is None and context.people is not None:
        is_held = hold_out(context.people, rows, 0.1, _MOST_HELD_OUT, options.seed)
    if is_held is not None and is_held.any():
        held = torch.from_numpy(is_held).to(device)[order]
        return order[held], order[~held]
    count = min(math.ceil(rows / 10), _MOST_HELD_OUT)
    return order[:count], order[count:] if rows > 1 else order


class HeldOutStop(Generic[N]):
    """Keeps a running average of the weights, and the last of it that held-out rows approved.

    A check approves while its loss is within `tolerance` of the best so far; a few refusals in a row end
    training. Pass it to the training loop as `after_step`, and among `carried`.
    """

    def __init__(self, network: N, held_out_loss: Callable[[N], float], steps: int, tolerance: float) -> None:
        self._weights: list[Tensor] = list(network.parameters())
        self._average = copy.deepcopy(network).requires_grad_(False)
        self.approved = copy.deepcopy(self._average)
        self._held_out_loss = held_out_loss
        self._steps = steps
        self._tolerance = tolerance
        self._best = math.inf
        self._refusals = 0
        self._next_check = 0
        self.check(0)

    def state_dict(self) -> dict[str, Any]:
        networks = [self._average.state_dict(), self.approved.state_dict()]
        return {"networks": networks, "checks": [self._best, self._refusals, self._next_check]}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        for network, saved in zip((self._average, self.approved), state["networks"], strict=True):
            network.load_state_dict(saved)
        self._best, self._refusals, self._next_check = state["checks"]

    @torch.no_grad()
    def __call__(self, done: int) -> bool:
        # The average reaches back over about a twentieth of the steps done.
        torch._foreach_lerp_(list(self._average.parameters()), self._weights, 1 / (1 + done / 20))
        if done >= self._next_check:
            self.check(done)
        return self._refusals >= _PATIENCE

    @torch.no_grad()
    def check(self, done: int) -> None:
        self._next_check = done + max(8, min(done // 8, self._steps // 20))
        loss = self._held_out_loss(self._average)
        self._best = min(self._best, loss)
        if loss <= self._best + self._tolerance:
            self.approved.load_state_dict(self._average.state_dict())
            self._refusals = 0
        else:
            self._refusals += 1
