"""The autoregressive flow as a generator."""

from collections.abc import Callable
from dataclasses import asdict, dataclass
from functools import cache
from typing import Self

import pandas as pd
import torch

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.spikes import SpikeEncoder
from tabunite.errors import TabUniteError
from tabunite.models.autoregressive.axis import floats
from tabunite.models.autoregressive.calibration import Calibration
from tabunite.models.autoregressive.cells import arrays_of, cells_of
from tabunite.models.autoregressive.imputation import Imputer
from tabunite.models.autoregressive.learning import Learner
from tabunite.models.autoregressive.network import Head, Network
from tabunite.models.autoregressive.nodes import Cells
from tabunite.models.autoregressive.places import Place
from tabunite.models.autoregressive.plan import Plan
from tabunite.models.autoregressive.recipe import Recipe, recipe_for
from tabunite.models.autoregressive.sampler import Sampler
from tabunite.models.autoregressive.steering import Steering
from tabunite.models.base import Generator
from tabunite.training.hardware import Hardware
from tabunite.training.loop import Phases
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.recipe import override
from tabunite.training.weights import load_weights, weights_of

_CHUNK_FEATURES = 4_000_000


@dataclass(frozen=True)
class AutoregressiveFlow(Generator):
    uses_context = True

    encoder: SpikeEncoder
    recipe: Recipe
    hardware: Hardware
    plan: Plan
    sampler: Sampler
    # Trained when the model first imputes or is saved, since most fits only sample.
    imputer: Callable[[], Imputer] | None

    @classmethod
    def train(cls, encoder: SpikeEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        phases, hardware = Phases(options), Hardware.choose(options.device)
        recipe = override(
            recipe_for(options.effort, len(arrays["indices"]), len(encoder.names)), options.settings
        )
        with hardware.seeded(options.seed):
            learner = Learner(encoder, arrays, recipe, hardware, options)
            sampler, log = learner.sampler(phases)
        imputer = cache(learner.imputer(phases)) if recipe.imputer_share and not learner.plan.given else None
        return cls(encoder, recipe, hardware, learner.plan, sampler, imputer), log

    @property
    def _chunk(self) -> int:
        return min(max(_CHUNK_FEATURES // self.sampler.nodes[-1].rows.stop, 1_024), 4_096)

    @torch.no_grad()
    def _draw(self, rows: int, seed: int, given: dict[str, Cells]) -> pd.DataFrame:
        sampler = self.sampler
        if given:
            random, parts = self.hardware.random(seed), []
            for chunk in self.hardware.chunks(rows, self._chunk):
                cells = {name: each[chunk].to(sampler.device) for name, each in given.items()}
                parts.append(sampler.walk(sampler.uniforms(chunk.stop - chunk.start, random), cells).cells)
        else:
            parts = self.hardware.map_chunks(
                lambda size, random: sampler.walk(sampler.uniforms(size, random)).cells,
                rows,
                seed,
                self._chunk,
            )
        return self.encoder.decode(arrays_of(self.encoder, parts))

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        if self.plan.given:
            raise TabUniteError(
                f"this model draws a row only for given cells of {', '.join(self.plan.given)}"
            )
        if not where:
            return self._draw(rows, seed, {})
        steering = Steering(self.encoder, self.sampler, where, self.hardware.random(seed))
        parts = self.hardware.map_chunks(steering.draw, rows, seed, self._chunk)
        table = self.encoder.decode(arrays_of(self.encoder, parts))
        steering.pin(table)
        return table

    def sample_given(self, given: pd.DataFrame, seed: int) -> pd.DataFrame:
        given = given.reset_index(drop=True)
        cells = cells_of(self.encoder, self.encoder.encode(given.reindex(columns=self.encoder.names)))
        table = self._draw(len(given), seed, {name: cells[name] for name in self.plan.given})
        # Exactly, which a trip through levels is not.
        return pd.concat([table.drop(columns=given.columns), given], axis=1)[table.columns]

    def impute(self, table: pd.DataFrame, seed: int) -> pd.DataFrame:
        if self.imputer is None:
            raise TabUniteError("this model cannot impute: it has given columns, or an imputer_share of 0")
        numbered, imputer = table.reset_index(drop=True), self.imputer()
        parts = [imputer.fill(numbered[chunk]) for chunk in self.hardware.chunks(len(table), self._chunk)]
        return pd.concat(parts).set_axis(table.index) if parts else table

    def to_bundle(self) -> Bundle:
        drawing, imputer = self.sampler.network, self.imputer and self.imputer()  # which completes the plan
        return Bundle.join(
            plan=self.plan.to_bundle(),
            network=Bundle(asdict(self.recipe), weights_of(drawing) if drawing else {}),
            calibration=self.sampler.calibration.to_bundle(),
            imputer=Bundle(arrays=weights_of(imputer.network) if imputer else {}),
            centres=Bundle(arrays={"features": imputer.centres.cpu().numpy()} if imputer else {}),
            cuts=Bundle(
                arrays={str(at): place.cuts for at, (place, _) in enumerate(self.sampler.places.values())}
            ),
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: SpikeEncoder, device: str | None = None) -> Self:
        hardware, plan = Hardware.choose(device), Plan.from_bundle(bundle.part("plan"))
        recipe, nodes = Recipe(**bundle.part("network").meta), plan.nodes(encoder, hardware.device)

        def network(part: str, heads: list[Head], sizes: Recipe) -> Network:
            with hardware.seeded(0):
                loaded = Network(heads, sizes.width, sizes.members)
            load_weights(loaded, bundle.part(part).arrays)
            return loaded.to(hardware.device)

        drawing = network("network", plan.drawing_heads(nodes), recipe) if plan.inputs else None
        sampler = Sampler(
            nodes,
            drawing,
            Calibration.from_bundle(bundle.part("calibration"), hardware.device),
            hardware.dtype,
        )
        for at, point in enumerate(plan.drawn_points(encoder)):
            sampler.add(Place(encoder, point, bundle.part("cuts").arrays[str(at)]))
        if not plan.clues:
            return cls(encoder, recipe, hardware, plan, sampler, None)
        imputing = network("imputer", plan.imputing_heads(nodes), recipe.of_imputer)
        centres = floats(bundle.part("centres").arrays["features"], hardware.device)
        imputer = Imputer(encoder, nodes, imputing, centres)
        return cls(encoder, recipe, hardware, plan, sampler, lambda: imputer)
