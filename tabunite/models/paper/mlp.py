"""The paper's network (appendix B.1): project, add the time's embedding, then layers of d, 2d, 2d and d."""

import math
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.models.neural import perceptron

_TIME_SCALE = 1000  # the sinusoids are made for step numbers, and Table 3 has 1,000 steps


class PaperMLP(nn.Module):
    frequencies: Tensor

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        half = (width + 1) // 2
        frequencies = _TIME_SCALE * torch.exp(-math.log(10_000) * torch.arange(half) / half)
        self.register_buffer("frequencies", frequencies, persistent=False)
        self.project = nn.Linear(inputs, width)
        widths = [width, width, 2 * width, 2 * width, width, inputs]
        self.layers = perceptron(widths, lambda: nn.ReLU(inplace=True))

    def forward(self, x_t: Tensor, t: Tensor) -> Tensor:
        """`t` is a column. If it is shorter than `x_t`, the rows take its times in turn."""
        angles = t * self.frequencies
        time = torch.cat([angles.cos(), angles.sin()], dim=1)[:, : self.project.out_features]
        first: Any
        first, *others = self.layers
        if len(t) == len(x_t):
            hidden = self.project(x_t)
            hidden = first(hidden + time.to(hidden.dtype))
        else:
            # No activation parts the projection from the first layer, so they are one thin layer, and the
            # wide product is needed only once for each time.
            of_rows = functional.linear(x_t, first.weight @ self.project.weight)
            hidden = (of_rows.unflatten(0, (-1, len(t))) + first(time + self.project.bias)).flatten(0, 1)
        for layer in others:
            hidden = layer(hidden)
        return hidden.float()
