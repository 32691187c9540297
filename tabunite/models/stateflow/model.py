"""The state flow as a generator."""

import time
from dataclasses import asdict, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd
import torch

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.states import StateEncoder
from tabunite.models.base import Generator
from tabunite.models.stateflow.calibration import GAINS, Calibration
from tabunite.models.stateflow.fitting import fit_network
from tabunite.models.stateflow.imputation import blank_given, fill, given_cells
from tabunite.models.stateflow.network import Given, Network
from tabunite.models.stateflow.recipe import Recipe, recipe_for
from tabunite.models.stateflow.sampler import Sampler
from tabunite.models.stateflow.space import Space
from tabunite.models.stateflow.steering import Steering
from tabunite.training.hardware import Hardware
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.recipe import override
from tabunite.training.weights import load_weights, weights_of

_TRAINING_SHARE = 0.85  # of `max_seconds`; calibration gets the rest


@dataclass(frozen=True)
class StateFlow(Generator):
    uses_context = True

    encoder: StateEncoder
    sampler: Sampler
    calibration: Calibration

    @classmethod
    def train(cls, encoder: StateEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        deadline = time.monotonic() + (options.max_seconds or np.inf)
        hardware = Hardware.choose(options.device)
        recipe = override(
            recipe_for(options.effort, len(arrays["indices"]), sum(encoder.sizes), len(encoder.curves)),
            options.settings,
        )
        space = Space.fit(encoder, arrays["indices"], hardware.device)
        capped = replace(options, max_seconds=options.max_seconds and options.max_seconds * _TRAINING_SHARE)
        with hardware.seeded(options.seed):
            network, log = fit_network(encoder, space, arrays, recipe, hardware, capped)
            seeds = torch.randint(2**62, (len(GAINS),)).tolist()
        model = cls(encoder, Sampler(space, network, recipe, hardware), Calibration.neutral(encoder))
        for gain, seed in zip(GAINS, seeds, strict=True):
            if recipe.calibrate and not options.context.given and time.monotonic() < deadline:
                generated = encoder.encode(model.sample(recipe.calibration_rows, seed))
                model = replace(
                    model, calibration=model.calibration.refined(encoder, space.shares, generated, gain)
                )
        return model, log

    @torch.no_grad()
    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        steering = Steering(self.encoder, self.sampler, where) if where else None

        def draw(size: int, random: torch.Generator) -> list[np.ndarray]:
            return self._draw(size, random, steps, steering.draw(size, random) if steering else None)

        table, has_score = self._decode(self.sampler.hardware.map_chunks(draw, rows, seed))
        if steering:
            steering.pin(table, has_score)
        return table

    @torch.no_grad()
    def sample_given(self, given: pd.DataFrame, seed: int) -> pd.DataFrame:
        hardware, given = self.sampler.hardware, given.reset_index(drop=True)
        cells = given_cells(
            self.encoder, given.reindex(columns=self.encoder.names), hardware.device, given.columns
        )
        random, chunks = hardware.random(seed), hardware.chunks(len(given))
        parts = [self._draw(chunk.stop - chunk.start, random, None, cells[chunk]) for chunk in chunks]
        table, _ = self._decode(parts)
        table[given.columns] = given  # exactly, which a trip through levels is not
        return table

    def _draw(
        self, rows: int, random: torch.Generator, steps: int | None, given: Given | None
    ) -> list[np.ndarray]:
        """States, levels, and which of the levels were given."""
        bias = torch.from_numpy(self.calibration.bias).float().to(self.sampler.space.device)[:, None]
        states, scores = self.sampler.draw(rows, random, self.evaluations(steps), bias, given)
        cells = given or blank_given(self.sampler.space, rows)
        states, scores = (
            cells.indices.where(cells.has_index, states),
            cells.scores.where(cells.has_score, scores),
        )
        return [part.cpu().numpy() for part in (states, torch.special.ndtr(scores.double()), cells.has_score)]

    def _decode(self, parts: list[list[np.ndarray]]) -> tuple[pd.DataFrame, np.ndarray]:
        encoder = self.encoder
        indices, levels, has_score = map(np.hstack, zip(*parts, strict=True))
        for slot, link in enumerate(encoder.links, len(encoder.discrete)):
            # A given cell copies no other.
            indices[slot, has_score[encoder.curve_slot(link.column)]] = 0
        levels = np.where(has_score, levels, self.calibration.adjust(levels))
        return encoder.decode({"indices": indices.T, "levels": levels.T}), has_score

    def evaluations(self, steps: int | None) -> int:
        return steps or self.sampler.recipe.sampler_steps

    @torch.no_grad()
    def impute(self, table: pd.DataFrame, seed: int) -> pd.DataFrame:
        numbered = table.reset_index(drop=True)
        parts = [
            fill(self.encoder, self.sampler, numbered[chunk])
            for chunk in self.sampler.hardware.chunks(len(table))
        ]
        return pd.concat(parts).set_axis(table.index) if parts else table

    def to_bundle(self) -> Bundle:
        return Bundle.join(
            network=Bundle(asdict(self.sampler.recipe), weights_of(self.sampler.network)),
            marginals=Bundle(arrays={"shares": self.sampler.space.shares, **asdict(self.calibration)}),
        )

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: StateEncoder, device: str | None = None) -> Self:
        hardware = Hardware.choose(device)
        stored, marginals = bundle.part("network"), bundle.part("marginals").arrays
        recipe, space = Recipe(**stored.meta), Space(encoder, marginals["shares"], hardware.device)
        with hardware.seeded(0):
            network = Network(space, recipe).to(hardware.device)
        load_weights(network, stored.arrays)
        return cls(
            encoder,
            Sampler(space, network, recipe, hardware),
            Calibration(marginals["bias"], marginals["knots"]),
        )
