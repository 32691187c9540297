"""One fit, from the encoder's arrays to a sampler and an imputer."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch

from tabunite.bundle import Arrays
from tabunite.encoding.spikes import SpikeEncoder
from tabunite.models.autoregressive.calibration import Calibration, levels_below
from tabunite.models.autoregressive.cells import cells_of, intervals, link_sources
from tabunite.models.autoregressive.fitting import fit_network
from tabunite.models.autoregressive.imputation import HIDDEN_SHARE, HiddenLessons, Imputer, filled_cells
from tabunite.models.autoregressive.lessons import Examples, Lessons
from tabunite.models.autoregressive.network import Network
from tabunite.models.autoregressive.nodes import Cells, CurveNode
from tabunite.models.autoregressive.places import ROWS_PER_REGION, Place
from tabunite.models.autoregressive.planning import Planner
from tabunite.models.autoregressive.recipe import Recipe
from tabunite.models.autoregressive.sampler import Sampler
from tabunite.training.hardware import Hardware
from tabunite.training.loop import Phases
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.stopping import split_rows

_MOST_FEATURES = 300_000_000  # held in memory; a table of more is learned from a random part of its rows
_MOST_FEATURES_DRAWN = 64_000_000
_CHUNK_ROWS = 4_096
_MOST_ROWS_CHECKED = 5_000
_DRAWING_SHARE, _IMPUTING_SHARE = 0.7, 0.7  # of the time that is left, under `max_seconds`


class Learner:
    def __init__(
        self, encoder: SpikeEncoder, arrays: Arrays, recipe: Recipe, hardware: Hardware, options: TrainOptions
    ) -> None:
        self._encoder, self._arrays, self._recipe, self._hardware = encoder, arrays, recipe, hardware
        context, rows = options.context, len(arrays["indices"])
        held_out, self._taught = split_rows(rows, options, torch.device("cpu"))
        self._held_out = held_out[:_MOST_ROWS_CHECKED]
        self._cells = cells_of(encoder, arrays, link_sources(encoder, context.given))
        levels = zip(encoder.curves, arrays["low"].T, arrays["high"].T, strict=True)
        self._intervals = {name: intervals(low, high) for name, low, high in levels}
        people = np.arange(rows) if context.people is None else context.people
        self._planner = Planner(encoder, self._cells, self._taught, people, context.given)
        self._planner.plan_drawing(recipe.inputs)
        self.plan = self._planner.plan
        self._nodes = self.plan.nodes(encoder, hardware.device)

    def _rows(self, network: Network, recipe: Recipe) -> torch.Tensor:
        most = min(_MOST_FEATURES // len(network.inputs.unique()), recipe.steps * recipe.batch)
        return torch.cat([self._held_out, self._taught[:most]])

    def _fit(
        self, network: Network, lessons: Lessons, recipe: Recipe, options: TrainOptions
    ) -> tuple[Network, TrainingLog]:
        # What a network remembers of a row shows only where a drawn row repeats its earlier cells. Labels
        # often do, and each continuous column among them makes that rarer.
        curves = np.cumsum([0, *(name in self._encoder.curves for name in self.plan.order)])
        worth, cover = self._planner.worth, dict(zip(self.plan.order, 1 + curves / 2, strict=False))
        return fit_network(
            network, lessons, len(self._held_out), worth, cover, recipe, self._hardware, options
        )

    def _given(self, rows: slice) -> dict[str, Cells]:
        """The given cells of taught rows, for the model to draw a table like the real one."""
        chosen = self._taught[torch.arange(rows.start, rows.stop) % len(self._taught)]
        return {name: self._cells[name][chosen].to(self._hardware.device) for name in self.plan.given}

    def sampler(self, phases: Phases) -> tuple[Sampler, TrainingLog]:
        recipe, hardware, nodes = self._recipe, self._hardware, self._nodes
        if not self.plan.inputs:
            return Sampler(nodes, None, Calibration(), hardware.dtype), TrainingLog()
        network = Network(self.plan.drawing_heads(nodes), recipe.width, recipe.members).to(hardware.device)
        examples = Examples(nodes, self._cells, self._intervals, self._rows(network, recipe))
        lessons = Lessons(network, examples, hardware)
        network, log = self._fit(network, lessons, recipe, phases.options(_DRAWING_SHARE))
        wanted = {
            node.name: self._untied_levels(node)
            for node in nodes
            if isinstance(node, CurveNode) and node.sources
        }
        sampler = Sampler(nodes, network, Calibration(wanted=wanted), hardware.dtype)
        rows = min(recipe.calibration_rows, _MOST_FEATURES_DRAWN // nodes[-1].rows.stop)
        random = hardware.random(int(torch.randint(2**62, ())))
        sampler.walk(sampler.uniforms(rows, random), self._given(slice(0, rows)), calibrates=True)
        for point in self.plan.drawn_points(self._encoder):
            depth, drawn = sampler.span(point.names).stop, []
            for chunk in hardware.chunks(ROWS_PER_REGION * len(point.regions.axes), _CHUNK_ROWS):
                uniforms = sampler.uniforms(chunk.stop - chunk.start, random, depth)
                drawn.append(sampler.walk(uniforms, self._given(chunk)).cells)
            sampler.add(Place.fit(self._encoder, point, drawn))
        return sampler, log

    def _untied_levels(self, node: CurveNode) -> np.ndarray:
        rows = self._taught[self._cells[node.name].choices[self._taught] == node.rest].numpy()
        slot = self._encoder.curve_slot(node.name)
        return levels_below(self._arrays["low"][rows, slot], self._arrays["high"][rows, slot])

    def imputer(self, phases: Phases) -> Callable[[], Imputer]:
        """Its training, to be run later or never, with the same result whenever it is."""
        options = phases.options(_IMPUTING_SHARE)

        def train() -> Imputer:
            with self._hardware.seeded(options.seed):
                return self._imputer(options)

        return train

    def _imputer(self, options: TrainOptions) -> Imputer:
        recipe, hardware, nodes = self._recipe.of_imputer, self._hardware, self._nodes
        unlinked = cells_of(self._encoder, self._arrays)
        cells = {name: replace(each, choices=unlinked[name].choices) for name, each in self._cells.items()}
        known = filled_cells(self._encoder, cells)
        self._planner.plan_imputing(cells, known, recipe.inputs, HIDDEN_SHARE)
        network = Network(self.plan.imputing_heads(nodes), recipe.width).to(hardware.device)
        examples = Examples(nodes, cells, self._intervals, self._rows(network, recipe), known)
        lessons = HiddenLessons(network, examples, hardware)
        network, _ = self._fit(network, lessons, recipe, options)
        return Imputer(self._encoder, nodes, network, lessons.centres)
