"""Conditional flow matching on the straight path (Lipman et al. 2022), from noise at t = 0 to data at t = 1.

x_t = (1 - t) x_0 + t x_1, whose velocity is x_1 - x_0.
"""

from collections.abc import Callable

import torch
from torch import Tensor

Velocity = Callable[[Tensor, Tensor], Tensor]  # (x_t, t as a column) -> dx/dt


def flow_matching_loss(velocity: Velocity, x_1: Tensor) -> Tensor:
    x_0 = torch.randn_like(x_1)
    t = torch.rand(len(x_1), 1, device=x_1.device)
    return (velocity(torch.lerp(x_0, x_1, t), t) - (x_1 - x_0)).square().mean()


def euler(velocity: Velocity, x_0: Tensor, steps: int) -> Tensor:
    x_t = x_0
    for t in torch.arange(steps, device=x_0.device).div(steps).view(-1, 1, 1):
        x_t = x_t.add(velocity(x_t, t), alpha=1 / steps)
    return x_t
