"""What the models that are one network and one recipe share: fitting, sampling in chunks, and saving."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import pandas as pd
import torch
from torch import Tensor, nn

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.models.base import Generator
from tabunite.training.hardware import Hardware
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.recipe import override
from tabunite.training.weights import load_weights, weights_of

Tensors = dict[str, Tensor]


def perceptron(widths: Sequence[int], activation: Callable[[], nn.Module] = nn.ReLU) -> nn.Sequential:
    """Linear layers with an activation between each two."""
    layers = [layer for ends in pairwise(widths) for layer in (nn.Linear(*ends), activation())]
    return nn.Sequential(*layers[:-1])


@dataclass(frozen=True)
class NeuralGenerator(Generator):
    encoder: Any
    recipe: Any  # a frozen dataclass of numbers
    network: Any  # a module whose `state_dict` is all that is saved
    hardware: Hardware

    @classmethod
    @abstractmethod
    def recipe_for(cls, effort: str, rows: int) -> Any: ...

    @classmethod
    @abstractmethod
    def build(cls, encoder: Any, recipe: Any) -> nn.Module:
        """The untrained network."""

    @abstractmethod
    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        """Train the network on the encoder's arrays. Torch's global generator is seeded."""

    @abstractmethod
    def draw(self, rows: int, random: torch.Generator, steps: int | None) -> Tensors:
        """Arrays for the encoder to decode. Threads call this side by side, so only `random` may be used."""

    @staticmethod
    def tensors(arrays: Arrays, hardware: Hardware) -> Tensors:
        return {name: torch.from_numpy(array).to(hardware.device) for name, array in arrays.items()}

    @classmethod
    def train(cls, encoder: Any, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        hardware = Hardware.choose(options.device)
        table = cls.tensors(arrays, hardware)
        rows = len(next(iter(table.values())))
        recipe = override(cls.recipe_for(options.effort, rows), options.settings)
        with hardware.seeded(options.seed):
            model = cls(encoder, recipe, cls.build(encoder, recipe).to(hardware.device), hardware)
            log = model.learn(table, options)
        model.network.eval()
        return model, log

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        parts = self.draw_chunks(max(rows, 1), seed, steps)
        arrays = {name: np.concatenate([part[name].cpu().numpy() for part in parts]) for name in parts[0]}
        return self.encoder.decode({name: array[:rows] for name, array in arrays.items()})

    def draw_chunks(self, rows: int, seed: int, steps: int | None) -> list[Tensors]:
        return self.hardware.map_chunks(lambda size, random: self.draw(size, random, steps), rows, seed)

    def to_bundle(self) -> Bundle:
        return Bundle(asdict(self.recipe), weights_of(self.network))

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: Any, device: str | None = None) -> Self:
        hardware = Hardware.choose(device)
        recipe = replace(cls.recipe_for("paper", 1), **bundle.meta)
        with hardware.seeded(0):
            network = cls.build(encoder, recipe).to(hardware.device)
        load_weights(network, bundle.arrays)
        return cls(encoder, recipe, network.eval(), hardware)
