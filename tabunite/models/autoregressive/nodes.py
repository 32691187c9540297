"""A column as the networks see it: the options that its cell chooses among, and the features that it gives.

The features of all columns stand in one tensor, the *board*, in the order in which the columns are drawn.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from tabunite.encoding.numbers import Numbers
from tabunite.models.autoregressive.anchors import FITS, RIDGES, Anchor
from tabunite.models.autoregressive.axis import LINEAR, SCORE, Axis, floats

_FREQUENCIES = np.geomspace(1.5, 10, 5)
_WAVE_SIZE = 0.6
_NEAR = 0.01  # in spreads of latitude: two points this close are one place


class Role(IntEnum):
    LINEAR = 0  # for anchors alone, like LOG, since these have long tails
    LOG = 1
    SCORE = 2
    FLAG = 3  # the one feature of a column of two labels
    DETAIL = 4
    ANCHOR = 5  # known before the column's own cell is
    ERROR = 6  # how far the cell lies from an anchor


_NUMBER_ROLES = [Role.LINEAR, Role.LOG, Role.SCORE, *[Role.DETAIL] * 2 * len(_FREQUENCIES)]


@dataclass(frozen=True)
class Cells:
    """One column's cells. A continuous column's choices are its states, and then its links."""

    choices: Tensor
    scores: Tensor | None = None
    profiles: Tensor | None = None  # in place of the labels' own, in training

    def __getitem__(self, rows: Tensor | slice) -> "Cells":
        return self._map(lambda part: part[..., rows])

    def to(self, device: torch.device) -> "Cells":
        return self._map(lambda part: part.to(device))

    def _map(self, change: Callable[[Tensor], Tensor]) -> "Cells":
        return Cells(**{name: change(part) for name, part in vars(self).items() if part is not None})


def _tanh(values: Tensor, unit: float) -> Tensor:
    """In place, and by way of the sigmoid, which is several times faster on a CPU."""
    return values.mul_(2 / unit).sigmoid_().mul_(2).sub_(1)


def _with_waves(scales: Tensor) -> Tensor:
    angles = scales[SCORE] * floats(_FREQUENCIES, scales.device)[:, None]
    return torch.cat([scales, angles.sin().mul_(_WAVE_SIZE), angles.cos_().mul_(_WAVE_SIZE)])


@dataclass(eq=False)
class Node:
    """A column of labels. One of very many is drawn in two steps: a group by its network, then a member."""

    name: str
    start: int  # its first row of the board
    device: torch.device
    shares: np.ndarray  # of each choice
    groups: np.ndarray | None = None
    profiles: np.ndarray | None = None

    @cached_property
    def options(self) -> Tensor:
        """For each choice, the output of the network that stands for it."""
        options = np.arange(len(self.shares)) if self.groups is None else self.groups
        return torch.tensor(options, device=self.device)

    @cached_property
    def prior(self) -> np.ndarray:
        return np.bincount(self.options.cpu().numpy(), self.shares)

    @cached_property
    def _flags(self) -> Tensor:
        flags = np.eye(len(self.prior)) - self.prior[:, None]
        return floats(flags if len(flags) > 2 else flags[1:] * math.sqrt(2), self.device)

    @property
    def flag_count(self) -> int:
        return len(self._flags)

    @cached_property
    def _profiles(self) -> Tensor:
        return floats(
            np.zeros((0, len(self.shares))) if self.profiles is None else self.profiles, self.device
        )

    @property
    def roles(self) -> list[Role]:
        flags = [Role.FLAG if len(self._flags) == 1 else Role.DETAIL] * len(self._flags)
        return [*[Role.SCORE] * len(self._profiles), *flags]

    @cached_property
    def rows(self) -> slice:
        return slice(self.start, self.start + len(self.roles))

    @cached_property
    def _rows_by_role(self) -> dict[Role, list[int]]:
        rows = list(enumerate(self.roles, self.start))
        return {role: [row for row, its in rows if its == role] for role in Role}

    def rows_in(self, *roles: Role) -> list[int]:
        return [row for role in roles for row in self._rows_by_role[role]]

    def open(self, board: Tensor) -> Tensor | None:
        """Write what is known before the cell is, and give the anchors' scores if there are any."""
        return None

    def close(self, board: Tensor, cells: Cells, anchors: Tensor | None) -> None:
        """Write the cell's features."""
        profiles = self._profiles.index_select(1, cells.choices) if cells.profiles is None else cells.profiles
        torch.cat([profiles, self._flags.index_select(1, self.options[cells.choices])], out=board[self.rows])


@dataclass(eq=False, kw_only=True)
class NumberNode(Node):
    """A number column of few values, which are its choices."""

    numbers: Numbers

    @cached_property
    def axis(self) -> Axis:
        return Axis(self.numbers, self.shares, self.device)

    @cached_property
    def linear_row(self) -> int:
        return self.rows_in(Role.LINEAR)[0]

    @cached_property
    def _table(self) -> Tensor:
        return torch.cat([_with_waves(self.axis.by_state), self._flags])

    @property
    def roles(self) -> list[Role]:
        return [*_NUMBER_ROLES, *[Role.DETAIL] * len(self._flags)]

    def close(self, board: Tensor, cells: Cells, anchors: Tensor | None) -> None:
        torch.index_select(self._table, 1, cells.choices, out=board[self.rows])


@dataclass(eq=False, kw_only=True)
class CurveNode(NumberNode):
    """A number column whose cell is in a state, equals that of a source, or has a score of its own."""

    sources: Sequence["CurveNode"] = ()
    anchors: Sequence[Anchor] = field(default_factory=lambda: [Anchor()] * (FITS + RIDGES))

    @property
    def rest(self) -> int:
        """The choice of a cell that has a score of its own."""
        return len(self.numbers.states)

    @property
    def roles(self) -> list[Role]:
        return [*[Role.ANCHOR] * len(self.anchors), Role.ERROR, Role.ERROR, *super().roles]

    def is_on_curve(self, choices: Tensor) -> Tensor:
        return (choices == self.rest) | (choices >= len(self.numbers))

    def forbid_empty_links(self, logits: Tensor, earlier: dict[str, Cells]) -> None:
        """A source that is empty, or in a state, has no value to copy."""
        for link, source in enumerate(self.sources, len(self.numbers)):
            logits[link].masked_fill_(~source.is_on_curve(earlier[source.name].choices), -1e4)

    def tied_scores(self, board: Tensor) -> Tensor:
        """The score that each link would give."""
        linear = [self.axis.linear_from(source.axis, board[source.linear_row]) for source in self.sources]
        return self.axis.score_of(torch.stack(linear))

    def open(self, board: Tensor) -> Tensor:
        scores = {anchor: anchor.scores(self.axis, board) for anchor in set(self.anchors)}
        anchors = torch.stack([scores[anchor] for anchor in self.anchors])
        board[self.start] = anchors[0]
        others = board[self.start + 1 : self.start + len(anchors)]
        _tanh(torch.sub(anchors[1:], anchors[0], out=others), 2 * self.anchors[0].width)
        return anchors

    def close(self, board: Tensor, cells: Cells, anchors: Tensor | None) -> None:
        assert cells.scores is not None and anchors is not None
        scales, is_on_curve = self.axis.at(cells.scores), self.is_on_curve(cells.choices)
        if len(self.numbers) > 1:
            states = cells.choices.clamp(max=len(self.numbers) - 1)
            scales = scales.where(is_on_curve, self.axis.by_state.index_select(1, states))
        errors = [
            _tanh(scales[SCORE] - anchors[at], 3 * self.anchors[at].width).mul_(2 * is_on_curve)[None]
            for at in (0, FITS)
        ]
        features = [*errors, _with_waves(scales), self._flags.index_select(1, cells.choices)]
        torch.cat(features, out=board[self.start + len(anchors) : self.rows.stop])


@dataclass(eq=False, kw_only=True)
class DistanceNode(Node):
    """No column, but how far one point of a row lies from another, and which way. A trip's time needs it."""

    corners: Sequence[CurveNode]  # a latitude and a longitude, twice

    @property
    def roles(self) -> list[Role]:
        return [*_NUMBER_ROLES, Role.DETAIL, Role.DETAIL]

    def open(self, board: Tensor) -> None:
        north, east = (
            (start.axis.linear_from(end.axis, board[end.linear_row]) - board[start.linear_row])
            * (start.axis.spread / self.corners[0].axis.spread)
            for start, end in zip(self.corners[:2], self.corners[2:], strict=True)
        )
        east = east * math.cos(math.radians(self.corners[0].axis.centre))
        length = north.hypot(east) + _NEAR
        scales = length.log().expand(3, -1).clone()
        scales[LINEAR] = length
        torch.cat([_with_waves(scales), torch.stack([north, east]) / length], out=board[self.rows])


def blank_board(nodes: Sequence[Node], rows: int) -> Tensor:
    """Row 0 stays zero. A network that has fewer inputs than it has room for reads that."""
    board = torch.empty(nodes[-1].rows.stop, rows, device=nodes[0].device)
    board[0] = 0
    return board


def read(nodes: Sequence[Node], cells: dict[str, Cells], rows: Tensor) -> tuple[Tensor, dict[str, Tensor]]:
    """The board of some known rows, and the anchors of their continuous columns."""
    board, anchors = blank_board(nodes, len(rows)), {}
    for node in nodes:
        if (scores := node.open(board)) is not None:
            anchors[node.name] = scores
        if node.name in cells:
            node.close(board, cells[node.name][rows].to(node.device), scores)
    return board, anchors
