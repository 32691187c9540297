"""The autoregressive flow as a generator."""

from collections.abc import Collection
from dataclasses import asdict, dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
import torch

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Between, Where
from tabunite.encoding.spikes import SpikeEncoder
from tabunite.errors import TabUniteError
from tabunite.models.autoregressive import places
from tabunite.models.autoregressive.axis import floats
from tabunite.models.autoregressive.calibration import Calibration
from tabunite.models.autoregressive.cells import arrays_of, cells_of
from tabunite.models.autoregressive.imputation import Imputer
from tabunite.models.autoregressive.learning import Learner
from tabunite.models.autoregressive.network import Head, Network
from tabunite.models.autoregressive.nodes import Cells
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
    imputer: Imputer
    cuts: list[np.ndarray] = field(default_factory=list)  # for each of the encoder's points

    @classmethod
    def train(cls, encoder: SpikeEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        phases, hardware = Phases(options), Hardware.choose(options.device)
        recipe = override(
            recipe_for(options.effort, len(arrays["indices"]), len(encoder.names)), options.settings
        )
        with hardware.seeded(options.seed):
            learner = Learner(encoder, arrays, recipe, hardware, options)
            sampler, log = learner.sampler(phases)
            imputer = learner.imputer(phases)
        model = cls(encoder, recipe, hardware, learner.plan, sampler, imputer)
        if not encoder.points:
            return model, log
        rows = places.ROWS_PER_REGION * max(len(point.regions.axes) for point in encoder.points)
        drawn = model._draw(rows, options.seed, learner.given(rows))
        return replace(model, cuts=[places.fit_cuts(encoder, point, drawn) for point in encoder.points]), log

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
            return self._placed(self._draw(rows, seed, {}), seed, {})
        steering = Steering(self.encoder, self.sampler, where, self.hardware.random(seed))
        parts = self.hardware.map_chunks(steering.draw, rows, seed, self._chunk)
        table = self.encoder.decode(arrays_of(self.encoder, parts))
        steering.pin(table)
        return self._placed(table, seed, where)

    def sample_given(self, given: pd.DataFrame, seed: int) -> pd.DataFrame:
        given = given.reset_index(drop=True)
        cells = cells_of(self.encoder, self.encoder.encode(given.reindex(columns=self.encoder.names)))
        table = self._draw(len(given), seed, {name: cells[name] for name in self.plan.given})
        # Exactly, which a trip through levels is not.
        table = pd.concat([table.drop(columns=given.columns), given], axis=1)[table.columns]
        return self._placed(table, seed, {}, self.plan.given)

    def _placed(
        self, table: pd.DataFrame, seed: int, where: Where, fixed: Collection[str] = ()
    ) -> pd.DataFrame:
        """A point stays where it was drawn if it is given, or if moving it would break a condition."""
        rng = np.random.default_rng(seed)
        for point, cuts in zip(self.encoder.points, self.cuts, strict=True):
            moved = places.moved(self.encoder, point, cuts, table, rng)
            may_move = np.full(len(table), not set(point.names) & set(fixed))
            for name in set(point.names) & set(where):
                within = where[name]
                may_move &= isinstance(within, Between) and moved[name].between(within.low, within.high)
            table.loc[may_move, point.names] = moved[may_move]
        return table

    @torch.no_grad()
    def impute(self, table: pd.DataFrame, seed: int) -> pd.DataFrame:
        numbered = table.reset_index(drop=True)
        parts = [
            self.imputer.fill(numbered[chunk]) for chunk in self.hardware.chunks(len(table), self._chunk)
        ]
        return pd.concat(parts).set_axis(table.index) if parts else table

    def to_bundle(self) -> Bundle:
        drawing = self.sampler.network
        return Bundle.join(
            plan=self.plan.to_bundle(),
            network=Bundle(asdict(self.recipe), weights_of(drawing) if drawing else {}),
            calibration=self.sampler.calibration.to_bundle(),
            imputer=Bundle(arrays=weights_of(self.imputer.network)),
            centres=Bundle(arrays={"features": self.imputer.centres.cpu().numpy()}),
            cuts=Bundle(arrays={str(at): cuts for at, cuts in enumerate(self.cuts)}),
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: SpikeEncoder, device: str | None = None) -> Self:
        hardware, plan = Hardware.choose(device), Plan.from_bundle(bundle.part("plan"))
        recipe, nodes = Recipe(**bundle.part("network").meta), plan.nodes(encoder, hardware.device)

        def network(part: str, heads: list[Head], width: int) -> Network:
            with hardware.seeded(0):
                loaded = Network(heads, width).requires_grad_(False)
            load_weights(loaded, bundle.part(part).arrays)
            return loaded.to(hardware.device)

        drawing = network("network", plan.drawing_heads(nodes), recipe.width) if plan.inputs else None
        sampler = Sampler(
            nodes, drawing, Calibration.from_bundle(bundle.part("calibration"), hardware.device)
        )
        imputing = network("imputer", plan.imputing_heads(nodes), recipe.of_imputer.width)
        centres = floats(bundle.part("centres").arrays["features"], hardware.device)
        cuts = [bundle.part("cuts").arrays[str(at)] for at in range(len(encoder.points))]
        return cls(encoder, recipe, hardware, plan, sampler, Imputer(encoder, nodes, imputing, centres), cuts)
