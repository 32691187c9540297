"""What is settled before training: the columns' order, their anchors, and what each network reads."""

from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np
import torch

from tabunite.bundle import Bundle, revive
from tabunite.encoding.points import Point
from tabunite.encoding.spikes import SpikeEncoder
from tabunite.models.autoregressive.anchors import FITS, RIDGES, Anchor
from tabunite.models.autoregressive.axis import SCORE
from tabunite.models.autoregressive.cells import link_sources
from tabunite.models.autoregressive.mixture import BUMPS, OFFSETS
from tabunite.models.autoregressive.network import Head
from tabunite.models.autoregressive.nodes import CurveNode, DistanceNode, Node, NumberNode

ANCHOR_OF_BUMP = np.r_[np.arange(FITS + RIDGES), np.arange(BUMPS - FITS - RIDGES) % FITS]

_LOOSENESS = 2.0
_ARRAYS = ("shares", "groups", "profiles")


@dataclass
class Plan:
    """Every mapping is by a column's name."""

    order: list[str]
    given: list[str]
    shares: dict[str, np.ndarray]
    groups: dict[str, np.ndarray] = field(default_factory=dict)
    profiles: dict[str, np.ndarray] = field(default_factory=dict)
    anchors: dict[str, list[Anchor]] = field(default_factory=dict)
    inputs: dict[str, list[int]] = field(default_factory=dict)  # of the network that draws it
    clues: dict[str, list[int]] = field(default_factory=dict)  # of the one that imputes it

    def nodes(self, encoder: SpikeEncoder, device: torch.device) -> list[Node]:
        sources = link_sources(encoder, self.given)
        corners = [name for point in encoder.points[:2] for name in point.names]
        last_corner = max(corners, key=self.order.index) if len(corners) == 4 else None
        nodes: list[Node] = []
        curves: dict[str, CurveNode] = {}
        for name in self.order:
            common = (name, nodes[-1].rows.stop if nodes else 1, device, self.shares[name])
            if name in encoder.curves:
                earlier = [curves[source] for source in sources.get(name, ())]
                curves[name] = CurveNode(*common, numbers=encoder.numbers[name], sources=earlier)
                curves[name].anchors = self.anchors.get(name, curves[name].anchors)
                nodes.append(curves[name])
            elif name in encoder.numbers and len(encoder.numbers[name].states) > 2:
                nodes.append(NumberNode(*common, numbers=encoder.numbers[name]))
            else:
                nodes.append(Node(*common, self.groups.get(name), self.profiles.get(name)))
            if name == last_corner:
                ends = [curves[corner] for corner in corners]
                nodes.append(
                    DistanceNode("\0distance", nodes[-1].rows.stop, device, np.ones(1), corners=ends)
                )
        return nodes

    def drawn_points(self, encoder: SpikeEncoder) -> list[Point]:
        return [point for point in encoder.points if set(point.names).isdisjoint(self.given)]

    def drawing_heads(self, nodes: list[Node]) -> list[Head]:
        return [
            _head(node, self.inputs[node.name], self.anchors.get(node.name))
            for node in _of(nodes, self.inputs)
        ]

    def imputing_heads(self, nodes: list[Node]) -> list[Head]:
        return [_head(node, self.clues[node.name], None) for node in _of(nodes, self.clues)]

    def to_bundle(self) -> Bundle:
        anchors = {name: list(map(asdict, each)) for name, each in self.anchors.items()}
        meta = {key: value for key, value in vars(self).items() if key not in _ARRAYS} | {"anchors": anchors}
        arrays = {
            f"{key}.{at}": getattr(self, key)[name]
            for key in _ARRAYS
            for at, name in enumerate(self.order)
            if name in getattr(self, key)
        }
        return Bundle(meta, arrays)

    @classmethod
    def from_bundle(cls, bundle: Bundle) -> Self:
        stored: dict[str, Any] = {key: {} for key in _ARRAYS}
        for key, array in bundle.arrays.items():
            kind, at = key.split(".")
            stored[kind][bundle.meta["order"][int(at)]] = array
        anchors = {
            name: [revive(Anchor, one) for one in each] for name, each in bundle.meta["anchors"].items()
        }
        stored["anchors"] = anchors
        return cls(**bundle.meta | stored)


def _of(nodes: list[Node], names: dict[str, list[int]]) -> list[Node]:
    return [node for node in nodes if node.name in names]


def _head(node: Node, inputs: list[int], anchors: list[Anchor] | None) -> Head:
    if isinstance(node, CurveNode):
        of_bumps = [anchors[at] if anchors else Anchor() for at in ANCHOR_OF_BUMP]
        offsets = OFFSETS * [not anchor.is_ridge for anchor in of_bumps]
        widths = np.array([anchor.width for anchor in of_bumps])
        # A bump on a looser fit starts rarer, or a short training would leave it to throw outliers.
        odds = -_LOOSENESS * np.log(widths / widths[0]).clip(0) * [not anchor.is_ridge for anchor in of_bumps]
        return Head(node.name, inputs, node.prior, bumps=np.array([widths, offsets, odds]))
    scores = node.axis.by_state[SCORE].cpu().numpy() if isinstance(node, NumberNode) else None
    return Head(node.name, inputs, node.prior, scores)
