"""A small network for each column. They share no weight, and are stacked only to be trained at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh, silu

from tabunite.models.autoregressive.mixture import OUTPUTS, Mixture

_SIZE_CLASSES = [4, 16, 48]  # columns of like size share a stack, padded to the largest
_NO_OPTION = -60.0
_GATE_LIMIT = 4.0  # each layer squares its input, so without a limit one odd row overflows
_SMOOTH_TERMS = 8


@dataclass(frozen=True, eq=False)
class Head:
    """What one column's network reads, and what it starts from."""

    name: str
    inputs: Sequence[int]  # rows of the board
    prior: np.ndarray  # of its options
    scores: np.ndarray | None = None  # of its options, if they are numbers
    bumps: np.ndarray | None = None  # their widths and offsets, if the column is continuous

    @cached_property
    def stack(self) -> tuple[bool, int]:
        return self.bumps is not None, int(np.searchsorted(_SIZE_CLASSES, len(self.prior)))


def _smooth_terms(scores: np.ndarray) -> np.ndarray:
    angles = np.outer(scores, [1.5, 3, 6])
    return np.column_stack([scores, (scores**2 - 1) / 2, np.sin(angles), np.cos(angles)])


class Stack(nn.Module):
    """The last layers of columns of one kind. They start at zero, so every marginal starts right."""

    log_prior: Tensor
    bumps: Tensor
    expansion: Tensor

    def __init__(self, heads: Sequence[Head], hidden: int) -> None:
        super().__init__()
        self.heads, self.options = heads, max(len(head.prior) for head in heads)
        self.is_continuous = heads[0].bumps is not None
        self._is_smooth = self.options > _SIZE_CLASSES[0] and any(head.scores is not None for head in heads)
        outputs = self.options + OUTPUTS * self.is_continuous + _SMOOTH_TERMS * self._is_smooth
        log_prior = np.full((len(heads), self.options, 1), _NO_OPTION)
        # Besides a logit for each number, there are curves across them, so that neighbours learn together.
        expansion = np.tile(np.eye(self.options, outputs), (len(heads) * self._is_smooth, 1, 1))
        for at, head in enumerate(heads):
            log_prior[at, : len(head.prior), 0] = np.log(head.prior)
            if self._is_smooth and head.scores is not None:
                expansion[at, : len(head.prior), self.options :] = _smooth_terms(head.scores)
        bumps = np.array([head.bumps for head in heads if head.bumps is not None])[..., None]
        for name, array in {"log_prior": log_prior, "bumps": bumps, "expansion": expansion}.items():
            self.register_buffer(name, torch.tensor(array, dtype=torch.float32), persistent=False)
        self.weight = nn.Parameter(torch.zeros(len(heads), outputs, hidden))
        self.bias = nn.Parameter(torch.zeros(len(heads), outputs, 1))

    def forward(self, hidden: Tensor, part: slice = slice(None)) -> Tensor:
        weight, bias = self.weight[part], self.bias[part]
        if self._is_smooth:
            weight, bias = self.expansion[part] @ weight, self.expansion[part] @ bias
        return torch.baddbmm(bias, weight, hidden).float()

    def logits(self, outputs: Tensor, part: slice = slice(None)) -> Tensor:
        return outputs + self.log_prior[part]

    def mixture(self, outputs: Tensor, anchors: Tensor | float, part: slice = slice(None)) -> Mixture:
        return Mixture.of(outputs, anchors, *self.bumps[part].unbind(1))


class Network(nn.Module):
    inputs: Tensor

    def __init__(self, heads: Sequence[Head], width: int) -> None:
        super().__init__()
        self.heads = sorted(heads, key=lambda head: head.stack)
        room = max(1, *(len(head.inputs) for head in heads))
        inputs = [[*head.inputs, *[0] * (room - len(head.inputs))] for head in self.heads]
        self.register_buffer("inputs", torch.tensor(inputs), persistent=False)
        self.first_weight = nn.Parameter(torch.randn(len(heads), 3 * width, room) * 0.07)
        self.first_bias = nn.Parameter(torch.randn(len(heads), 3 * width, 1) * 0.07)
        self.second_weight = nn.Parameter(torch.randn(len(heads), 2 * width, 2 * width) * (8 * width) ** -0.5)
        stacks = [Stack(list(alike), 2 * width) for _, alike in groupby(self.heads, lambda head: head.stack)]
        self.stacks, self.last = stacks, nn.ModuleList(stacks)
        places = [(stack, at) for stack in stacks for at in range(len(stack.heads))]
        self._places = {head.name: (at, *places[at]) for at, head in enumerate(self.heads)}

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def owned(self, chosen: Tensor) -> list[Tensor]:
        """For each parameter, its part of a mask of the heads."""
        by_stack = chosen.split([len(stack.heads) for stack in self.stacks])
        return [chosen] * 3 + [mask for mask in by_stack for _ in ("weight", "bias")]

    def _hidden(self, features: Tensor, part: slice) -> Tensor:
        plain, gate, value = torch.baddbmm(self.first_bias[part], self.first_weight[part], features).chunk(
            3, 1
        )
        units = silu(gate) * value
        gate, value = (self.second_weight[part] @ torch.cat([plain, units], 1)).chunk(2, 1)
        return torch.cat([plain, units.addcmul(silu(hardtanh(gate, -_GATE_LIMIT, _GATE_LIMIT)), value)], 1)

    def forward(self, board: Tensor, inputs: Tensor) -> list[Tensor]:
        """The outputs of each stack. `inputs` is `self.inputs`, for a board that may lack the unread rows."""
        features = board.index_select(0, inputs.flatten()).unflatten(0, inputs.shape)
        hidden = self._hidden(features, slice(None))
        parts = hidden.split([len(stack.heads) for stack in self.stacks])
        return [stack(part) for stack, part in zip(self.stacks, parts, strict=True)]

    def predict(
        self, name: str, board: Tensor, anchors: Tensor | float, rows: Tensor | slice = slice(None)
    ) -> tuple[Tensor, Mixture | None]:
        """One column's logits, and the mixture of its score."""
        at, stack, within = self._places[name]
        part = slice(within, within + 1)
        features = board.index_select(0, self.inputs[at])[None, :, rows]
        outputs = stack(self._hidden(features, slice(at, at + 1)), part)
        logits = stack.logits(outputs[:, : stack.options], part)[0, : len(self.heads[at].prior)]
        if not stack.is_continuous:
            return logits, None
        mixture = stack.mixture(outputs[:, stack.options :], anchors, part)
        return logits, Mixture(*(each[0] for each in mixture))
