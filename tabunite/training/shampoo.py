"""Shampoo in its KL form, for weight matrices, with stale roots and a fixed step size.

The momentum M of a matrix is whitened on both sides, L^-1/2 M R^-1/2, where L and R average the gradient's
row and column products, each taken after whitening the other side. Like Muon, this moves every direction
at a like speed. It costs two products a step where Muon takes fifteen, because the roots can be reused.
A weight of three dimensions is a stack of matrices, each with roots of its own.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

_MOMENTUM = 0.95
_STEP_SIZE = 0.2  # root mean square of an update at rate 1, about what Adam takes
_DAMPING = 1e-3
_LONGEST_SIDE = 1024  # a longer side is only scaled, not whitened: its root would cost more than the step
_OBSERVE_EVERY = 4
_LONGEST_REUSE = 160


class _Side:
    """One side's second moment and its inverse root; a column stands for a diagonal matrix."""

    def __init__(self, stack: torch.Size, size: int, device: torch.device, dtype: torch.dtype) -> None:
        self._is_diagonal = size > _LONGEST_SIDE
        root = torch.ones(size, 1) if self._is_diagonal else torch.eye(size)
        self.root = root.to(device, dtype).repeat(*stack, 1, 1)
        self.moment = torch.zeros_like(self.root, dtype=torch.float32)

    def whiten(self, matrix: Tensor) -> Tensor:
        return self.root * matrix if self._is_diagonal else self.root @ matrix

    def whiten_columns(self, matrix: Tensor) -> Tensor:
        return matrix * self.root.mT if self._is_diagonal else matrix @ self.root

    def observe(self, matrix: Tensor) -> None:
        product = matrix.square().sum(-1, keepdim=True) if self._is_diagonal else matrix @ matrix.mT
        self.moment.lerp_(product.float(), 0.05)

    def refresh(self) -> None:
        moment = self.moment.nan_to_num(0, 0, 0)  # the training loop reports a diverged run
        if self._is_diagonal:
            self.root.copy_((moment / (moment.mean(-2, keepdim=True) + 1e-30) + _DAMPING).rsqrt())
            return
        diagonal = moment.diagonal(dim1=-2, dim2=-1)
        moment /= diagonal.mean(-1)[..., None, None] + 1e-30
        diagonal.add_(_DAMPING)
        values, vectors = torch.linalg.eigh(moment)
        self.root.copy_((vectors * values.clamp(min=_DAMPING).rsqrt()[..., None, :]) @ vectors.mT)


def _norms(matrices: Tensor) -> Tensor:
    return torch.linalg.vector_norm(matrices, dim=(-2, -1), keepdim=True) + 1e-20


class Shampoo:
    """No `torch.optim.Optimizer`, whose first use imports torch's compiler and so doubles a small fit."""

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, dtype: torch.dtype
    ) -> None:
        self.param_groups: list[dict[str, Any]] = [{"lr": lr}]
        self._weights, self._weight_decay, self._dtype = list(matrices), weight_decay, dtype
        self._steps = 0
        self._next_refresh = 4
        self._momenta = [torch.zeros_like(weight) for weight in self._weights]
        self._sides = [
            [_Side(weight.shape[:-2], size, weight.device, dtype) for size in weight.shape[-2:]]
            for weight in self._weights
        ]

    def _tensors(self) -> list[Tensor]:
        sides = [side for both in self._sides for side in both]
        return [*self._momenta, *(side.root for side in sides), *(side.moment for side in sides)]

    def zero_grad(self) -> None:
        for weight in self._weights:
            weight.grad = None

    def state_dict(self) -> dict[str, Any]:
        return {"counts": [self._steps, self._next_refresh], "tensors": self._tensors()}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._steps, self._next_refresh = state_dict["counts"]
        for tensor, saved in zip(self._tensors(), state_dict["tensors"], strict=True):
            tensor.copy_(saved)

    @torch.no_grad()
    def step(self) -> None:
        self._steps += 1
        observe = self._steps < 20 or self._steps % _OBSERVE_EVERY == 0
        refresh = self._steps == self._next_refresh
        if refresh:
            self._next_refresh += min(self._steps, self._steps // 4 + 20, _LONGEST_REUSE)
        rate = self.param_groups[0]["lr"]
        for weight, momentum, (rows, columns) in zip(self._weights, self._momenta, self._sides, strict=True):
            assert weight.grad is not None
            weight.grad /= _norms(weight.grad)  # so that one wild batch counts as one batch
            if observe:
                gradient = weight.grad.to(self._dtype)
                rows.observe(columns.whiten_columns(gradient))
                columns.observe(rows.whiten(gradient).mT)
            if refresh:
                rows.refresh()
                columns.refresh()
            momentum.lerp_(weight.grad, 1 - _MOMENTUM)
            ahead = weight.grad.lerp_(momentum, _MOMENTUM).to(self._dtype)
            update = rows.whiten(columns.whiten_columns(ahead)).float()
            scale = _STEP_SIZE * weight.shape[-2:].numel() ** 0.5 / _norms(update)
            weight.mul_(1 - rate * self._weight_decay).addcmul_(update, scale, value=-rate)
