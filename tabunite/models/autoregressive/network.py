"""A small network for each column. They share no weight, and are stacked only to be trained at once.

Their gradients are written out by hand. On tensors this small, autograd's copies cost more than the products.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import pad, silu

from tabunite.models.autoregressive.mixture import OUTPUTS, Mixture

_SIZE_CLASSES = [4, 16, 48]  # columns of like size share a stack, padded to the largest
_NO_OPTION = -60.0
_GATE_LIMIT = 4.0  # each layer squares its input, so without a limit one odd row overflows
_SMOOTH_TERMS = 8
_FEWEST_ROWS_FOR_HALF = 1_024  # a bfloat16 product is compiled for each new shape, which fewer do not repay


@dataclass(frozen=True, eq=False)
class Head:
    """What one column's network reads, and what it starts from."""

    name: str
    inputs: Sequence[int]  # rows of the board
    prior: np.ndarray  # of its options
    scores: np.ndarray | None = None  # of its options, if they are numbers
    bumps: np.ndarray | None = None  # their widths, offsets and log odds, if the column is continuous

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
        self.weight = nn.Parameter(torch.zeros(len(heads), outputs, hidden), requires_grad=False)

    def matrix(self, dtype: torch.dtype, part: slice = slice(None)) -> Tensor:
        """From the hidden units to the options' logits, and then to the outputs of the mixture."""
        return (self.expansion[part] @ self.weight[part] if self._is_smooth else self.weight[part]).to(dtype)

    def set_gradient(self, of_matrix: Tensor) -> None:
        self.weight.grad = self.expansion.mT @ of_matrix.float() if self._is_smooth else of_matrix.float()


class _Layers(NamedTuple):
    """What a pass computes, and its way back needs. Units run along the last dimension but one."""

    features: Tensor
    first: Tensor  # plain units, gates and values
    first_gates: Tensor
    middle: Tensor  # plain units and gated ones
    second: Tensor  # gates and values
    second_gates: Tensor
    hidden: Tensor


def _layers(first_weight: Tensor, second_weight: Tensor, features: Tensor) -> _Layers:
    """The first feature and the first plain unit are set to one, so the weights on them are the biases."""
    features[..., 0, :] = 1
    first = first_weight @ features
    first[..., 0, :] = 1
    plain, gate, value = first.chunk(3, -2)
    width, first_gates = plain.shape[-2], silu(gate)
    middle = first[..., : 2 * width, :].clone(memory_format=torch.contiguous_format)
    torch.mul(first_gates, value, out=middle[..., width:, :])
    second = second_weight @ middle
    gate, value = second.chunk(2, -2)
    second_gates, hidden = silu(gate.clamp_(-_GATE_LIMIT, _GATE_LIMIT)), middle.clone()
    hidden[..., width:, :].addcmul_(second_gates, value)
    return _Layers(features, first, first_gates, middle, second, second_gates, hidden)


def _back_through_gates(gradient: Tensor, gate: Tensor, gates: Tensor, value: Tensor) -> None:
    """Overwrites `gate` and `value` with their gradients, given that of `gates * value`."""
    torch.ops.aten.silu_backward.grad_input(value.mul_(gradient), gate, grad_input=gate)
    torch.mul(gradient, gates, out=value)


class Network(nn.Module):
    inputs: Tensor

    def __init__(self, heads: Sequence[Head], width: int, members: int = 1) -> None:
        """With several `members`, each column has as many networks, which take turns at the rows."""
        super().__init__()
        self.heads = heads = sorted(
            (head for head in heads for _ in range(members)), key=lambda head: head.stack
        )
        room = max(len(head.inputs) for head in heads) | 1  # with the bias an even number, for bfloat16
        inputs = [[0, *head.inputs, *[0] * (room - len(head.inputs))] for head in self.heads]
        self.register_buffer("inputs", torch.tensor(inputs), persistent=False)
        self.first_weight = nn.Parameter(torch.randn(len(heads), 3 * width, room + 1) * 0.07)
        self.second_weight = nn.Parameter(torch.randn(len(heads), 2 * width, 2 * width) * (8 * width) ** -0.5)
        stacks = [Stack(list(alike), 2 * width) for _, alike in groupby(self.heads, lambda head: head.stack)]
        self.stacks, self.last = stacks, nn.ModuleList(stacks)
        self.sizes = [len(stack.heads) for stack in stacks]
        places = [(stack, at) for stack in stacks for at in range(len(stack.heads))]
        self._places = {heads[at].name: (at, *places[at]) for at in range(0, len(heads), members)}
        self._members = members
        self._frozen: dict[tuple[str, torch.dtype], tuple[Tensor, ...]] = {}
        self.requires_grad_(False)

    def __contains__(self, name: str) -> bool:
        return name in self._places

    def owned(self, chosen: Tensor) -> list[Tensor]:
        """For each parameter, its part of a mask of the heads."""
        return [chosen, chosen, *chosen.split(self.sizes)]

    def forward(self, board: Tensor, inputs: Tensor) -> tuple[list[Tensor], Callable[[list[Tensor]], None]]:
        """The outputs of each stack, and a function that takes their gradients back to the weights, once.

        `inputs` is `self.inputs`, for a board that may lack the unread rows. Products are in its dtype.
        """
        features = board.index_select(0, inputs.flatten()).unflatten(0, inputs.shape)
        second_weight = self.second_weight.to(board.dtype)
        layers = _layers(self.first_weight.to(board.dtype), second_weight, features)
        matrices, parts = (
            [stack.matrix(board.dtype) for stack in self.stacks],
            layers.hidden.split(self.sizes),
        )

        def backward(of_outputs: list[Tensor]) -> None:
            """Each layer's units are overwritten by their gradients, which keeps the cache warm."""
            for stack, matrix, hidden, gradient in zip(self.stacks, matrices, parts, of_outputs, strict=True):
                stack.set_gradient((gradient := gradient.to(board.dtype)) @ hidden.mT)
                torch.bmm(matrix.mT, gradient, out=hidden)
            of_plain, of_gated = layers.hidden.chunk(2, 1)
            gate, value = layers.second.chunk(2, 1)
            torch.ops.aten.hardtanh_backward.grad_input(
                value, gate, -_GATE_LIMIT, _GATE_LIMIT, grad_input=value
            )
            _back_through_gates(of_gated, gate, layers.second_gates, value)
            self.second_weight.grad = (layers.second @ layers.middle.mT).float()
            layers.hidden.baddbmm_(second_weight.mT, layers.second)
            plain, gate, value = layers.first.chunk(3, 1)
            plain.copy_(of_plain)[:, 0] = 0
            _back_through_gates(of_gated, gate, layers.first_gates, value)
            self.first_weight.grad = (layers.first @ features.mT).float()

        return [(matrix @ part).float() for matrix, part in zip(matrices, parts, strict=True)], backward

    def predict(
        self, name: str, board: Tensor, anchors: Tensor | float, dtype: torch.dtype = torch.float32
    ) -> tuple[Tensor, Mixture | None]:
        """One column's logits, and the mixture of its score. The weights must not change after this."""
        rows = board.shape[1]
        dtype = dtype if rows >= _FEWEST_ROWS_FOR_HALF else torch.float32
        inputs, first, second, last, log_prior = self._frozen.get((name, dtype)) or self._freeze(name, dtype)
        features = board.index_select(0, inputs).to(dtype)
        if self._members == 1:
            outputs = (last[0] @ _layers(first[0], second[0], features).hidden).float()
        else:
            turns = pad(features, (0, -rows % self._members)).unflatten(1, (-1, self._members))
            outputs = (last @ _layers(first, second, turns.permute(2, 0, 1).contiguous()).hidden).float()
            outputs = torch.stack(outputs.unbind(), 2).flatten(1)[:, :rows]
        _, stack, within = self._places[name]
        logits = outputs[: len(log_prior)].add_(log_prior)
        if not stack.is_continuous:
            return logits, None
        return logits, Mixture.of(outputs[len(log_prior) :], anchors, *stack.bumps[within])

    def _freeze(self, name: str, dtype: torch.dtype) -> tuple[Tensor, ...]:
        """One column's weights, without most of the padding."""
        at, stack, within = self._places[name]
        read, options = 16 * (len(self.heads[at].inputs) // 16 + 1), len(self.heads[at].prior)
        own, last = slice(at, at + self._members), stack.matrix(dtype, slice(within, within + self._members))
        self._frozen[name, dtype] = (
            self.inputs[at, :read],
            self.first_weight[own, :, :read].to(dtype).contiguous(),
            self.second_weight[own].to(dtype),
            torch.cat([last[:, :options], last[:, stack.options :]], 1),
            stack.log_prior[within, :options],
        )
        return self._frozen[name, dtype]
