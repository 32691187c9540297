"""Drawing rows a column at a time. Each network runs once for a row, so each hidden unit is computed once."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from tabunite.models.autoregressive.calibration import Calibration
from tabunite.models.autoregressive.mixture import Mixture, pick, softmax
from tabunite.models.autoregressive.network import Network
from tabunite.models.autoregressive.nodes import Cells, CurveNode, Node, blank_board
from tabunite.models.autoregressive.places import Place
from tabunite.models.autoregressive.plan import ANCHOR_OF_BUMP

UNIFORMS = 3  # that one cell takes: for its option, for its bump or its member, and for its place in the bump


class Members:
    """Draws a label within its group, by these weights."""

    def __init__(self, groups: np.ndarray, weights: np.ndarray, device: torch.device) -> None:
        labels = np.flatnonzero(weights)
        labels = labels[np.argsort(groups[labels], kind="stable")]
        self.masses = np.bincount(groups, weights)
        parts = labels, weights[labels].cumsum(), self.masses.cumsum() - self.masses, self.masses
        self._labels, self._cumulative, self._starts, self._masses = (
            torch.from_numpy(part).to(device) for part in parts
        )

    def draw(self, groups: Tensor, uniforms: Tensor) -> Tensor:
        wanted = self._starts[groups] + uniforms.clamp(1e-6, 1 - 1e-6) * self._masses[groups]
        return self._labels[torch.searchsorted(self._cumulative[:-1], wanted)]


@dataclass(frozen=True)
class Limit:
    """What a condition leaves of a column."""

    kept: Tensor  # the share of each option
    members: Members | None = None
    intervals: Tensor | None = None  # the low ends and the high, as scores
    uncalibrated: Tensor | None = None  # the same as the network sees them


@dataclass
class Walk:
    """Rows that are partly drawn."""

    board: Tensor
    log_weights: Tensor  # of the chance that the limits so far were met
    cells: dict[str, Cells] = field(default_factory=dict)


class Sampler:
    def __init__(
        self, nodes: list[Node], network: Network | None, calibration: Calibration, dtype: torch.dtype
    ) -> None:
        self.nodes, self.network, self.calibration, self._dtype = nodes, network, calibration, dtype
        self.device = nodes[0].device
        self._anchor_of_bump = torch.from_numpy(ANCHOR_OF_BUMP).to(self.device)
        self.places: dict[str, tuple[Place, slice]] = {}  # by the coordinate that is drawn last
        self._members = {
            node.name: Members(node.groups, node.shares, self.device)
            for node in nodes
            if node.groups is not None
        }

    def span(self, names: list[str]) -> slice:
        """The nodes from the first of these to the last."""
        found = [at for at, node in enumerate(self.nodes) if node.name in names]
        return slice(found[0], found[-1] + 1)

    def add(self, place: Place) -> None:
        span = self.span(place.point.names)
        self.places[self.nodes[span.stop - 1].name] = place, span

    def uniforms(self, rows: int, random: torch.Generator, depth: int | None = None) -> Tensor:
        return torch.rand(depth or len(self.nodes), UNIFORMS, rows, generator=random, device=self.device)

    def walk(
        self,
        uniforms: Tensor,
        given: Mapping[str, Cells] = {},
        limits: Mapping[str, Limit] = {},
        calibrates: bool = False,
        moves_points: bool = True,
    ) -> Walk:
        """As many nodes as there are `uniforms` for. The rows are a function of those alone."""
        nodes, rows = self.nodes[: len(uniforms)], uniforms.shape[2]
        walk = Walk(blank_board(nodes, rows), torch.zeros(rows, device=self.device))
        for node, own in zip(nodes, uniforms, strict=True):
            anchors = node.open(walk.board)
            if node.name in given:
                walk.cells[node.name] = given[node.name]
            elif self.network and node.name in self.network:
                by_bump = 0.0 if anchors is None else anchors.index_select(0, self._anchor_of_bump)
                logits, mixture = self.network.predict(node.name, walk.board, by_bump, self._dtype)
                if isinstance(node, CurveNode):
                    node.forbid_empty_links(logits, walk.cells)
                if calibrates:
                    self.calibration.fit(node, logits, mixture)
                chances = softmax(logits.add_(self.calibration.biases[node.name]))
                walk.cells[node.name] = self._draw(node, chances, mixture, own, limits.get(node.name), walk)
            else:
                continue
            node.close(walk.board, walk.cells[node.name], anchors)
            if moves_points and node.name in self.places:
                self._move(*self.places[node.name], uniforms, limits, walk)
        return walk

    def _move(
        self, place: Place, span: slice, uniforms: Tensor, limits: Mapping[str, Limit], walk: Walk
    ) -> None:
        # The last digits of the numbers that chose the coordinates' options are as good as fresh ones.
        luck = (uniforms[[span.start, span.stop - 1], 0] * 1_024).frac_()
        walk.cells |= place.moved(walk.cells, luck, {name: each.intervals for name, each in limits.items()})
        for node in self.nodes[span]:
            anchors = node.open(walk.board)
            if node.name in walk.cells:
                node.close(walk.board, walk.cells[node.name], anchors)

    def _draw(
        self,
        node: Node,
        chances: Tensor,
        mixture: Mixture | None,
        uniforms: Tensor,
        limit: Limit | None,
        walk: Walk,
    ) -> Cells:
        if limit:
            chances = chances * limit.kept
        scores = tied = None
        if isinstance(node, CurveNode) and mixture:
            tied = node.tied_scores(walk.board) if node.sources else None
            if limit and limit.intervals is not None and limit.uncalibrated is not None:
                scores, mass = mixture.draw_between(
                    limit.uncalibrated[0], limit.uncalibrated[1], uniforms[1:]
                )
                chances[node.rest] *= mass
                if tied is not None:
                    low, high = limit.intervals[:, :, None, None]
                    chances[-len(tied) :] *= ((low <= tied) & (tied <= high)).any(0)
            else:
                scores = mixture.draw(uniforms[1:])
            scores = self.calibration.adjust(node.name, scores)
        if limit:
            chances += 1e-35 * limit.kept  # a hopeless row still meets the limit
            walk.log_weights += chances.sum(0).log()
        choices = pick(chances, uniforms[0])
        if members := limit.members if limit else self._members.get(node.name):
            choices = members.draw(choices, uniforms[1])
        if tied is not None and scores is not None:
            links = choices - (len(chances) - len(tied))
            scores = scores.where(links < 0, tied.gather(0, links.clamp(min=0)[None])[0])
        return Cells(choices, scores)
