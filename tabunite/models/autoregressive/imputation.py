"""Best guesses for empty cells, in one pass.

The networks that draw rows read only earlier columns. So each column has a second, smaller one that reads
all the others, and that learns with some of them hidden.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
from scipy.special import ndtr
from torch import Tensor

from tabunite.encoding.states import StateEncoder
from tabunite.models.autoregressive.axis import floats
from tabunite.models.autoregressive.cells import cells_of
from tabunite.models.autoregressive.lessons import Examples, Lessons
from tabunite.models.autoregressive.network import Network, Stack
from tabunite.models.autoregressive.nodes import Cells, CurveNode, DistanceNode, Node, read
from tabunite.training.hardware import Hardware

HIDDEN_SHARE = 0.17  # of the cells in training, on average; most rows hide fewer, and some half

_TIGHT = 0.15  # an anchor's width; a looser one may lie far from what the later columns tell
_EDGES = np.linspace(-3.3, 3.3, 45)


def filled_cells(encoder: StateEncoder, cells: dict[str, Cells]) -> dict[str, Tensor]:
    columns = encoder.labels | encoder.numbers
    return {name: cells[name].choices < len(column) - column.has_missing for name, column in columns.items()}


def _anchor_row(node: Node) -> int:
    """Every bump starts at a tight anchor, which carries a trend past the rows that were seen."""
    return node.start if isinstance(node, CurveNode) and node.anchors[0].width < _TIGHT else 0


def _needs(nodes: list[Node], known: dict[str, Tensor]) -> tuple[Tensor, Tensor]:
    """Sets of columns, by their places in `known`, and for each row of the board the set that it needs."""
    places = {name: at for at, name in enumerate(known)}
    needs: list[set[int]] = [{0}]
    for node in nodes:
        columns = node.corners if isinstance(node, DistanceNode) else [node]
        needs += [{places[each.name] for each in columns}] * (node.rows.stop - node.start)
        if isinstance(node, CurveNode) and node.anchors[0].terms:
            needs[node.start] = set().union(*(needs[term] for term in node.anchors[0].terms))
    most = max(map(len, needs))
    padded = torch.tensor([sorted(each) + [min(each)] * (most - len(each)) for each in needs])
    sets, rows = padded.unique(dim=0, return_inverse=True)
    return sets.to(nodes[0].device), rows.to(nodes[0].device)


class HiddenLessons(Lessons):
    """Features are centred, so that a hidden or empty cell, which is all zeros, says nothing."""

    def __init__(self, network: Network, examples: Examples, hardware: Hardware) -> None:
        super().__init__(network, examples, hardware)
        nodes, rows, known = examples.nodes, examples.rows, examples.known or {}
        self._sets, needs = _needs(nodes, known)
        self._needs = needs[self.read_rows]
        self._is_shown = torch.stack([each[rows] for each in known.values()], 1).to(hardware.device)
        self.centres = torch.zeros(nodes[-1].rows.stop, device=hardware.device)
        self.centres[self.read_rows] = self.features[-8_192:].float().mean(0)
        self.features -= self.centres[self.read_rows].to(self.features.dtype)
        starts = {node.name: _anchor_row(node) for node in nodes}
        self._anchor_rows = {
            stack.heads[0].name: torch.searchsorted(
                self.read_rows, self.read_rows.new_tensor([starts[head.name] for head in stack.heads])
            )
            for stack in network.stacks
        }
        # The same for every check, so that two of them differ only by the weights.
        self._luck = torch.rand(len(known) + 1, 4_096, device=hardware.device)

    def anchors(self, stack: Stack, targets: Tensor, board: Tensor) -> Tensor:
        return board.index_select(0, self._anchor_rows[stack.heads[0].name]).float()[:, None]

    def board(self, rows: Tensor, is_taught: bool) -> Tensor:
        size = len(self._luck), len(rows)
        luck = (
            torch.rand(size, device=rows.device) if is_taught else self._luck[:, rows % self._luck.shape[1]]
        )
        is_shown = self._is_shown[rows].T & (luck[1:] >= 3 * HIDDEN_SHARE * luck[0] ** 2)
        return (
            super().board(rows, is_taught) * is_shown[self._sets].all(1).to(self.features.dtype)[self._needs]
        )


@dataclass(frozen=True)
class Imputer:
    encoder: StateEncoder
    nodes: list[Node]
    network: Network
    centres: Tensor

    @torch.no_grad()
    def fill(self, table: pd.DataFrame) -> pd.DataFrame:
        """The likeliest label and the expected number, for the fewest misses and least squared error."""
        encoder, device, filled = self.encoder, self.centres.device, table.copy()
        # A label that the model never saw tells it nothing.
        is_known = {name: table[name].notna() for name in encoder.names}
        is_known |= {name: table[name].isin(labels.names) for name, labels in encoder.labels.items()}
        known = {name: torch.tensor(cells.to_numpy()) for name, cells in is_known.items()}
        board = read(self.nodes, cells_of(encoder, encoder.encode(table)), torch.arange(len(table)))[0]
        sets, needs = _needs(self.nodes, known)
        is_shown = torch.stack(list(known.values())).to(device)[sets].all(1)[needs]
        board = board.sub_(self.centres[:, None]).mul_(is_shown)
        for node in self.nodes:
            if node.name in known and len(gaps := np.flatnonzero(table[node.name].isna())):
                guesses = self._guesses(node, board, torch.from_numpy(gaps).to(device))
                if guesses is not None:
                    filled.loc[table.index[gaps], node.name] = guesses
        return filled

    def _guesses(self, node: Node, board: Tensor, gaps: Tensor) -> np.ndarray | None:
        column = self.encoder.labels.get(node.name) or self.encoder.numbers[node.name]
        real_choices = len(column) - column.has_missing
        if not real_choices:
            return None
        board = board.index_select(1, gaps)
        logits, mixture = self.network.predict(node.name, board, board[_anchor_row(node)])
        if node.name in self.encoder.labels:
            return np.asarray(column.decode(_likeliest(node, logits, real_choices)))
        chances = logits[:real_choices].softmax(0).double().cpu().numpy()
        states = self.encoder.numbers[node.name].states
        guesses = states @ chances[: len(states)]
        if mixture and isinstance(node, CurveNode):
            below = mixture.below(floats(_EDGES, node.device)).double().cpu().numpy()
            # The mean value between each two edges, by eight even steps of level.
            levels = np.r_[0, ndtr(_EDGES), 1]
            inside = levels[:-1] + np.diff(levels) * (np.arange(8)[:, None] + 0.5) / 8
            means = self.encoder.curves[node.name].value_at(inside).mean(axis=0)
            guesses += chances[node.rest] * (means @ np.diff(below, axis=0, prepend=0, append=1))
        return guesses


def _likeliest(node: Node, logits: Tensor, real_choices: int) -> np.ndarray:
    """Within a group, the commonest label is the likeliest."""
    options, shares = node.options.cpu().numpy()[:real_choices], node.shares[:real_choices]
    rising = np.argsort(shares, kind="stable")
    best, within = np.zeros(len(node.prior), int), np.full(len(node.prior), -np.inf)
    best[options[rising]], within[options[rising]] = rising, np.log(shares / node.prior[options])[rising]
    return best[(logits.cpu().numpy() + within[:, None]).argmax(axis=0)]
