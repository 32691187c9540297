"""Rows as a network learns them: the features that it reads, and the cells that it must make likely."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from tabunite.models.autoregressive.network import Network
from tabunite.models.autoregressive.nodes import Cells, CurveNode, Node, read
from tabunite.models.autoregressive.plan import ANCHOR_OF_BUMP
from tabunite.models.autoregressive.recipe import Recipe
from tabunite.training.hardware import Hardware

_CHUNK_FEATURES = 16_000_000
_LEAST_MASS = 1e-14
_ROWS_FOR_SIZES = 8_192
_USUAL_DEVIATION = 0.42
_LEAST_SIZE = 0.25


@dataclass(frozen=True)
class _Targets:
    """Of one stack, with a row for each table row."""

    options: Tensor
    is_asked: Tensor
    curves: tuple[Tensor, Tensor] | None  # the ends of each cell's interval, and whether it has one
    anchors: Tensor | None


class Lessons:
    def __init__(
        self,
        network: Network,
        nodes: list[Node],
        cells: dict[str, Cells],
        intervals: dict[str, Tensor],
        rows: Tensor,
        hardware: Hardware,
        known: dict[str, Tensor] | None = None,
    ) -> None:
        """With `known`, the cells that are not empty, only those are asked for, and there are no anchors."""
        self._hardware = hardware
        self.read_rows, self._inputs = network.inputs.unique(return_inverse=True)
        features, anchors = [], []
        for chunk in rows.split(max(_CHUNK_FEATURES // nodes[-1].rows.stop, 256)):
            board, found = read(nodes, cells, chunk)
            features.append(board[self.read_rows].T.to(hardware.dtype).contiguous())
            anchors.append({} if known else found)
        self.features = torch.cat(features)
        # A rare label's feature is small. Noise and penalties of the usual size would shrink its effects.
        deviations = self.features[-_ROWS_FOR_SIZES:].float().std(0, correction=0)
        self._sizes = (deviations / _USUAL_DEVIATION).clamp(_LEAST_SIZE, 1)
        self.input_sizes = self._sizes[self._inputs]
        by_name = {node.name: node for node in nodes}

        def gather(names: list[str], part: Callable[[str], Tensor]) -> Tensor:
            return torch.stack([part(name).to(hardware.device) for name in names], 1)

        def option(name: str) -> Tensor:
            return by_name[name].options.cpu()[cells[name].choices[rows]].short()

        def is_rest(name: str) -> Tensor:
            node = by_name[name]
            assert isinstance(node, CurveNode)
            return cells[name].choices[rows] == node.rest

        def anchors_of(name: str) -> Tensor:
            return torch.cat([each[name] for each in anchors], 1).T

        self._targets = []
        for stack in network.stacks:
            names = [head.name for head in stack.heads]
            options = gather(names, option)
            is_asked = (
                gather(names, lambda name: known[name][rows]) if known else torch.ones_like(options).bool()
            )
            curves = (
                (gather(names, lambda name: intervals[name][:, rows].T), gather(names, is_rest) & is_asked)
                if stack.is_continuous
                else None
            )
            found_anchors = gather(names, anchors_of) if curves and not known else None
            self._targets.append(_Targets(options, is_asked, curves, found_anchors))
        self._anchor_of_bump = torch.from_numpy(ANCHOR_OF_BUMP).to(hardware.device)

    def board(self, rows: Tensor, is_taught: bool) -> Tensor:
        return self.features.index_select(0, rows).T.contiguous()

    def _by_bump(self, anchors: Tensor) -> Tensor:
        return anchors.movedim(0, -1).contiguous().index_select(1, self._anchor_of_bump)

    def losses(self, network: Network, rows: Tensor, recipe: Recipe | None = None) -> Tensor:
        """Minus the log-likelihood of each head's cell in each row; with a `recipe`, under its noise."""
        board = self.board(rows, recipe is not None)
        if recipe and recipe.jitter:
            sizes = (recipe.jitter * 12**0.5 * self._sizes**2).to(board.dtype)
            board.addcmul_(torch.rand_like(board).sub_(0.5), sizes[:, None])
        with self._hardware.autocast():
            outputs = network(board, self._inputs)
        losses = []
        for stack, output, targets in zip(network.stacks, outputs, self._targets, strict=True):
            logits, rest = output.split([stack.options, output.shape[1] - stack.options], 1)
            chances = stack.logits(logits).log_softmax(1).gather(1, targets.options[rows].T[:, None].long())
            loss = chances[:, 0] * targets.is_asked[rows].T
            if targets.curves:
                ends, is_rest = (part[rows].movedim(0, -1).contiguous() for part in targets.curves)
                anchors = 0.0 if targets.anchors is None else self._by_bump(targets.anchors[rows])
                masses = stack.mixture(rest, anchors).masses(*ends.split(1, 1))
                loss = loss + (masses.sum(1) + _LEAST_MASS).log() * is_rest
            losses.append(loss)
        return -torch.cat(losses)
