"""What the GANs share as models: their budgets, fitting, sampling and saving."""

from dataclasses import asdict, dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
import torch

from tabunite.bundle import Arrays, Bundle
from tabunite.conditions import Where
from tabunite.encoding.slots import SlotEncoder
from tabunite.models.base import Generator
from tabunite.models.gan.game import Game, Maker, Penalty, Session
from tabunite.models.gan.space import RealPoints, Space
from tabunite.training.hardware import Hardware
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.recipe import override
from tabunite.training.weights import load_weights, weights_of

_STEP_FACTORS = {"quick": 1, "normal": 5, "high": 20}


@dataclass(frozen=True)
class Gan(Generator):
    maker_class: ClassVar[type[Maker]]
    game_class: ClassVar[type[Game]]
    paper_recipe: ClassVar[Any]  # a GanRecipe; its steps are left to `paper_epochs`
    paper_epochs: ClassVar[int]
    quick: ClassVar[dict[str, Any]]  # what a short run changes; longer ones take more steps at a lower rate

    maker: Maker
    hardware: Hardware

    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> Any:
        if effort == "paper":
            return replace(cls.paper_recipe, steps=cls.paper_epochs * max(rows // cls.paper_recipe.batch, 1))
        recipe, factor = replace(cls.paper_recipe, **cls.quick), _STEP_FACTORS[effort]
        # A small table gets no more passes than in the paper, but never fewer steps than a quick run.
        steps = max(recipe.steps, min(recipe.steps * factor, cls.paper_epochs * rows // recipe.batch))
        slowing = (recipe.steps / steps) ** 0.5
        return replace(
            recipe,
            steps=steps,
            learning_rate=recipe.learning_rate * slowing,
            critic_learning_rate=recipe.critic_learning_rate * slowing,
        )

    @classmethod
    def train(cls, encoder: SlotEncoder, arrays: Arrays, options: TrainOptions) -> tuple[Self, TrainingLog]:
        hardware = Hardware.choose(options.device)
        space = Space(encoder).to(hardware.device)
        session = Session(RealPoints(space, arrays), hardware, options)
        recipe = override(cls.recipe_for(options.effort, len(session.real)), options.settings)
        # Seeded apart, so that a penalty leaves the GAN's own random numbers as they were.
        with hardware.seeded(options.seed + 1):
            penalty = cls.penalty(session, recipe)
        with hardware.seeded(options.seed):
            maker = cls.maker_class(space, recipe).to(hardware.device)
            log = cls.game_class(maker, session).play(penalty)
        return cls(maker.eval(), hardware), log

    @classmethod
    def penalty(cls, session: Session, recipe: Any) -> Penalty | None:
        """An extra loss on generated points. A plain GAN has none."""
        return None

    def sample(
        self, rows: int, seed: int, where: Where | None = None, steps: int | None = None
    ) -> pd.DataFrame:
        space = self.maker.space
        # In float32, as bfloat16 would put every number on a grid of a few hundred values.
        with torch.no_grad(), self.hardware.seeded(seed):
            sizes = [chunk.stop - chunk.start for chunk in self.hardware.chunks(max(rows, 1))]
            parts = [space.to_arrays(self.maker.draw(size)) for size in sizes]
        return space.encoder.decode(
            {key: np.vstack([part[key] for part in parts])[:rows] for key in parts[0]}
        )

    def to_bundle(self) -> Bundle:
        return Bundle(asdict(self.maker.recipe), weights_of(self.maker))

    @classmethod
    def from_bundle(cls, bundle: Bundle, encoder: SlotEncoder, device: str | None = None) -> Self:
        hardware = Hardware.choose(device)
        recipe = replace(cls.recipe_for("paper", 1), **bundle.meta)
        with hardware.seeded(0):
            maker = cls.maker_class(Space(encoder), recipe).to(hardware.device)
        load_weights(maker, bundle.arrays)
        return cls(maker.eval(), hardware)
