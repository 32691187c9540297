"""Rows as a network learns them: the features that it reads, and the cells that it must make likely."""

from dataclasses import dataclass

import torch
from torch import Tensor

from tabunite.models.autoregressive.mixture import Mixture, softmax
from tabunite.models.autoregressive.network import Network, Stack
from tabunite.models.autoregressive.nodes import Cells, CurveNode, Node, read
from tabunite.models.autoregressive.plan import ANCHOR_OF_BUMP
from tabunite.training.hardware import Hardware

_CHUNK_FEATURES = 2_000_000
_ROWS_FOR_SIZES = 4_096
_USUAL_DEVIATION = 0.42
_LEAST_SIZE = 0.25
_NOISE_SHIFTS = 1_024


@dataclass(frozen=True)
class Examples:
    """Some rows of the real table."""

    nodes: list[Node]
    cells: dict[str, Cells]
    intervals: dict[str, Tensor]
    rows: Tensor
    # For imputing: the cells that are not empty. Only those are asked for.
    known: dict[str, Tensor] | None = None

    def targets(self, node: Node, anchors: list[dict[str, Tensor]]) -> Tensor:
        """The cell's option, and whether it is asked for; the same of its interval; and its anchors."""
        choices = self.cells[node.name].choices[self.rows]
        is_asked = self.known[node.name][self.rows] if self.known else torch.ones_like(choices).bool()
        parts = [node.options.cpu()[choices][None], is_asked[None]]
        if isinstance(node, CurveNode):
            parts += [self.intervals[node.name][:, self.rows], (is_asked & (choices == node.rest))[None]]
            if not self.known:
                parts.append(torch.cat([each[node.name] for each in anchors], 1).cpu())
        return torch.cat([part.float() for part in parts]).T


class Lessons:
    def __init__(self, network: Network, examples: Examples, hardware: Hardware) -> None:
        nodes = examples.nodes
        self.read_rows, self._inputs = network.inputs.unique(return_inverse=True)
        features, anchors = [], []
        for chunk in examples.rows.split(max(_CHUNK_FEATURES // nodes[-1].rows.stop, 1_024)):
            board, found = read(nodes, examples.cells, chunk)
            features.append(board.index_select(0, self.read_rows).to(hardware.dtype).T.contiguous())
            anchors.append(found)
        self.features = torch.cat(features)
        # A rare label's feature is small. Noise and penalties of the usual size would shrink its effects.
        some = self.features[-_ROWS_FOR_SIZES:].float()
        deviations = (some - some.mean(0)).square_().mean(0).sqrt()
        self._sizes = (deviations / _USUAL_DEVIATION).clamp(_LEAST_SIZE, 1) * (self.read_rows > 0)
        self.input_sizes = self._sizes[self._inputs]
        by_name = {node.name: node for node in nodes}
        self._targets = [
            torch.stack([examples.targets(by_name[head.name], anchors) for head in stack.heads], 1).to(
                hardware.device
            )
            for stack in network.stacks
        ]
        self._anchor_of_bump = torch.from_numpy(ANCHOR_OF_BUMP).to(hardware.device)
        self._noise: Tensor | None = None

    def jitter(self, size: float, batch: int) -> None:
        """Noise for the taught features. It is drawn once, and a batch takes it from a random place."""
        noise = torch.rand(len(self._sizes), batch + _NOISE_SHIFTS, device=self._sizes.device).sub_(0.5)
        self._noise = noise.mul_(size * 12**0.5 * self._sizes[:, None] ** 2).to(self.features.dtype)

    def board(self, rows: Tensor, is_taught: bool) -> Tensor:
        board = self.features.index_select(0, rows).T.contiguous()
        if is_taught and self._noise is not None:
            board += self._noise.narrow(1, int(torch.randint(_NOISE_SHIFTS, ())), len(rows))
        return board

    def anchors(self, stack: Stack, targets: Tensor, board: Tensor) -> Tensor:
        return targets[:, 5:].index_select(1, self._anchor_of_bump)

    def losses(self, network: Network, rows: Tensor, is_taught: bool = False) -> Tensor:
        """Minus each head's log-likelihood of these rows. If they are taught, it also sets the gradients."""
        board, losses = self.board(rows, is_taught), []
        outputs, backward = network(board, self._inputs)
        for stack, output, all_targets in zip(network.stacks, outputs, self._targets, strict=True):
            targets = (
                all_targets.index_select(0, rows).flatten(1).T.contiguous().unflatten(0, (len(output), -1))
            )
            losses.append(self._loss(stack, output, targets, board))
        if is_taught:
            backward(outputs)
        return torch.cat(losses)

    def _loss(self, stack: Stack, outputs: Tensor, targets: Tensor, board: Tensor) -> Tensor:
        """It overwrites `outputs` with its gradient."""
        options, is_asked = targets[:, :1].long(), targets[:, 1:2]
        logits, rest = outputs[:, : stack.options], outputs[:, stack.options :]
        chances = softmax(logits.add_(stack.log_prior))
        losses = chances.gather(1, options).log_().mul_(-is_asked)
        torch.mul(chances, is_asked, out=logits).scatter_add_(1, options, -is_asked)
        if stack.is_continuous:
            low, high, is_rest = targets[:, 2:5].split(1, 1)
            mixture = Mixture.of(rest, self.anchors(stack, targets, board), *stack.bumps.unbind(1))
            losses.addcmul_(mixture.loss(low, high, rest, stack.bumps[:, 0]), is_rest)
            rest.mul_(is_rest)
        return losses.sum((1, 2))
