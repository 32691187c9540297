"""Making the plan from the taught rows. All evidence counts people, so many visits prove no more than one."""

from dataclasses import replace
from itertools import islice

import numpy as np
import torch
from torch import Tensor

from tabunite.encoding.spikes import SpikeEncoder
from tabunite.models.autoregressive.anchors import fit_anchors
from tabunite.models.autoregressive.axis import LINEAR, LOG, SCORE, Axis
from tabunite.models.autoregressive.cells import link_sources
from tabunite.models.autoregressive.nodes import Cells, CurveNode, Node, NumberNode, Role, blank_board, read
from tabunite.models.autoregressive.ordering import ordered, related_columns
from tabunite.models.autoregressive.plan import Plan
from tabunite.models.autoregressive.profiles import fit_profiles, group_labels
from tabunite.models.autoregressive.selection import centred, select

_CPU = torch.device("cpu")
_MOST_ROWS = 8_000
_MOST_CELLS = 4_000_000
_MOST_ROWS_FOR_ANCHORS = 3_000
_FEW_LABELS = 16  # more have profiles
_MOST_OPTIONS = 128  # more labels than this are drawn by groups
_MOST_TRAITS = 256
_MOST_TARGETS = 24
_MOST_HEADLINES = 16
_THRESHOLD = 3.0
_PEOPLE_A_SPARE = 150
_READ = (Role.SCORE, Role.FLAG, Role.DETAIL)


class Planner:
    def __init__(
        self,
        encoder: SpikeEncoder,
        cells: dict[str, Cells],
        taught: Tensor,
        people: np.ndarray,
        given: tuple[str, ...],
    ) -> None:
        """`taught` is in random order. Columns of many labels get their profiles into `cells`."""
        self._encoder, self._cells, self._people = encoder, cells, people
        self._taught = len(taught)
        self._rows = taught[: min(_MOST_ROWS, _MOST_CELLS // len(cells))]
        sources = link_sources(encoder, given)
        sizes = {name: len(column) for name, column in (encoder.labels | encoder.numbers).items()}
        shares = {name: _shares(cells[name], sizes[name] + len(sources.get(name, ()))) for name in cells}
        self.plan = Plan([], list(given), shares)
        self._at = {name: at for at, name in enumerate(encoder.names)}
        for name in encoder.labels:
            if sizes[name] > _FEW_LABELS:
                self._profile(name, taught.numpy())
        traits = {name: self._traits(name, self._rows) for name in cells}
        # The share of a column's rows that count as independent evidence.
        self.worth = {name: self._worth(each) for name, each in traits.items()}
        self._related = related_columns(traits)
        self.plan.order = ordered(encoder, traits, given, list(self.plan.groups), sources)
        self._nodes = self.plan.nodes(encoder, _CPU)

    def _traits(self, name: str, rows: Tensor | slice) -> np.ndarray:
        """A few standardised features that stand for the column."""
        cells, shares = self._cells[name][rows], self.plan.shares[name]
        if cells.scores is not None:
            traits = torch.stack([cells.scores, cells.scores.abs(), cells.choices == int(shares.argmax())])
        elif name in self._encoder.numbers:
            traits = torch.from_numpy(shares.cumsum() - shares / 2)[cells.choices][None]
        else:
            commonest = np.argsort(-shares, kind="stable")[: min(max(len(shares) - 1, 1), 6)]
            traits = (cells.choices == torch.from_numpy(commonest)[:, None]).float()
            traits = traits if cells.profiles is None else torch.cat([cells.profiles[:2], traits])
        found = centred(traits.float().numpy())
        return found / (found.std(axis=1, keepdims=True) + 1e-6)

    def _profile(self, name: str, taught: np.ndarray) -> None:
        names, shares = self._encoder.names, self.plan.shares[name]
        nearest = sorted(
            set(names) - {name}, key=lambda other: (abs(self._at[other] - self._at[name]), other)
        )
        traits = [np.zeros((0, len(self._people)), np.float32)]
        for other in nearest:
            if sum(map(len, traits)) < min(_MOST_TRAITS, 16 * _MOST_CELLS // len(self._people)):
                traits.append(self._traits(other, slice(None)))
        labels = self._cells[name].choices.numpy()
        profiles = fit_profiles(labels, len(shares), np.concatenate(traits), self._people, taught)
        self.plan.profiles[name] = profiles.by_label
        self._cells[name] = replace(self._cells[name], profiles=torch.from_numpy(profiles.by_row))
        if len(shares) > _MOST_OPTIONS:
            self.plan.groups[name] = group_labels(profiles.by_label, shares, _MOST_OPTIONS)

    def _worth(self, traits: np.ndarray) -> float:
        """One over the design effect: 1/8 if each person has eight rows, all alike in this column."""
        people = self._people[self._rows.numpy()]
        by_person = sum(float((np.bincount(people, trait) ** 2).sum()) for trait in traits)
        return min(1.0, (float((traits.astype(float) ** 2).sum()) + 1e-9) / (by_person + 1e-9))

    def plan_drawing(self, most: int) -> None:
        """Each column's anchors and inputs, from the columns before it."""
        board = blank_board(self._nodes, len(self._rows))
        for at, node in enumerate(self._nodes):
            if node.name not in self._cells:
                node.open(board)
                continue
            cells, earlier = self._cells[node.name][self._rows], self._near(node, self._nodes[:at])
            is_drawn = node.name not in self.plan.given
            if isinstance(node, CurveNode) and is_drawn:
                self._anchor(node, cells, earlier, board)
            node.close(board, cells, node.open(board))
            if is_drawn:
                self.plan.inputs[node.name] = self._inputs(node, cells, earlier, board, most)

    def plan_imputing(
        self, cells: dict[str, Cells], known: dict[str, Tensor], most: int, hidden_share: float
    ) -> None:
        """Each column's clues, from all the others. `cells` has no links, since a source may be the gap."""
        board = centred(read(self._nodes, cells, self._rows)[0].numpy())
        columns = [node for node in self._nodes if node.name in cells]
        for node in columns:
            others = _rows_in(self._near(node, [each for each in columns if each is not node]), *_READ)
            parts = [board[others], board[node.rows_in(*_READ)[:_MOST_TARGETS]]]
            is_filled = known[node.name][self._rows].numpy()
            if is_filled.any() and not is_filled.all():
                parts = [centred(part[:, is_filled]) for part in parts]
            people = self._people_behind(node) * is_filled.mean()
            chosen = select(parts[0], parts[1], people, most, _THRESHOLD, hidden_share)
            has_anchor = isinstance(node, CurveNode) and bool(node.anchors[0].terms)
            self.plan.clues[node.name] = [node.start] * has_anchor + [others[each] for each in chosen]

    def _near(self, node: Node, nodes: list[Node]) -> list[Node]:
        related = self._related[node.name]
        return [each for each in nodes if each.name in related or each.name not in self._cells]

    def _people_behind(self, node: Node) -> float:
        return len(self._rows) * self.worth[node.name]

    def _anchor(self, node: CurveNode, cells: Cells, earlier: list[Node], board: Tensor) -> None:
        assert cells.scores is not None
        rows = (cells.choices == node.rest).nonzero()[:_MOST_ROWS_FOR_ANCHORS, 0]
        roles = {LINEAR: Role.LINEAR, LOG: Role.LOG, SCORE: Role.SCORE}
        terms = {scale: _rows_in(earlier, role, Role.FLAG) for scale, role in roles.items()}
        axes: dict[int, Axis] = {
            each.linear_row: each.axis for each in earlier if isinstance(each, NumberNode)
        }
        people = len(rows) * self.worth[node.name]
        anchors = fit_anchors(node.axis, node.axis.at(cells.scores[rows]), board, rows, terms, axes, people)
        node.anchors = self.plan.anchors[node.name] = anchors

    def _inputs(self, node: Node, cells: Cells, earlier: list[Node], board: Tensor, most: int) -> list[int]:
        """Its anchors; the plain scores that it follows; and whatever explains what the anchors leave."""
        features, people = board.numpy(), self._people_behind(node)
        own = centred(features[node.rows_in(*_READ)[:_MOST_TARGETS]])
        headlines = _rows_in(earlier, Role.SCORE, Role.FLAG)
        chosen = select(centred(features[headlines]), own, people, _MOST_HEADLINES, _THRESHOLD)
        inputs = [row for row in node.rows_in(Role.ANCHOR) if np.ptp(features[row]) > 0]
        inputs += [headlines[each] for each in chosen]
        if isinstance(node, CurveNode):
            is_rest, error = (cells.choices == node.rest).numpy(), features[node.rows_in(Role.ERROR)[0]]
            shapes = np.stack([error, np.abs(error), np.log(np.abs(error) + 0.07), np.sin(3 * error)])
            shapes = (
                shapes - (shapes * is_rest).sum(axis=1, keepdims=True) / max(is_rest.sum(), 1)
            ) * is_rest
            flags = centred(features[node.rows.stop - node.flag_count : node.rows.stop][:_MOST_TARGETS])
            own = np.concatenate([shapes.astype(np.float32), flags])
        details = _rows_in(earlier, *_READ, Role.ERROR, Role.ANCHOR)
        inputs += [
            details[each] for each in select(centred(features[details]), own, people, most, _THRESHOLD)
        ]
        # A feature that acts only together with another has no linear effect to be selected by. So the room
        # that is left goes to the plain scores and the nearest columns, as far as there are people to learn
        # from. Not to groups of labels: those were formed with each row's own cells.
        ungrouped = [each for each in earlier if each.groups is None]
        offered = dict.fromkeys(
            [*headlines[::-1], *_rows_in(ungrouped, *_READ, Role.ERROR, Role.ANCHOR)[::-1]]
        )
        spare = (row for row in offered if row not in inputs and np.ptp(features[row]))
        inputs += list(islice(spare, min(int(self._taught * self.worth[node.name]) // _PEOPLE_A_SPARE, most)))
        return list(dict.fromkeys(inputs))[: most - 1]  # beside the bias


def _rows_in(nodes: list[Node], *roles: Role) -> list[int]:
    return [row for node in nodes for row in node.rows_in(*roles)]


def _shares(cells: Cells, size: int) -> np.ndarray:
    counts = np.bincount(cells.choices.numpy(), minlength=size) + 1e-3
    return counts / counts.sum()
