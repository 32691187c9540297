"""What the GANs share as models: their budgets, their game, and how they draw."""

from dataclasses import replace
from typing import Any, ClassVar

import torch

from tabunite.encoding.slots import SlotEncoder
from tabunite.models.gan.game import Game, Maker, Penalty, Session
from tabunite.models.gan.space import PointSpace, RealPoints
from tabunite.models.neural import NeuralGenerator, Tensors
from tabunite.training.options import TrainingLog, TrainOptions

_STEP_FACTORS = {"quick": 1, "normal": 5, "high": 20}


class Gan(NeuralGenerator):
    maker_class: ClassVar[type[Maker]]
    game_class: ClassVar[type[Game]]
    paper_recipe: ClassVar[Any]  # a GanRecipe; its steps are left to `paper_epochs`
    paper_epochs: ClassVar[int]
    quick_recipe: ClassVar[Any]  # longer runs take more steps at a lower rate

    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> Any:
        if effort == "paper":
            return replace(cls.paper_recipe, steps=cls.paper_epochs * max(rows // cls.paper_recipe.batch, 1))
        recipe, factor = cls.quick_recipe, _STEP_FACTORS[effort]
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
    def build(cls, encoder: SlotEncoder, recipe: Any) -> Maker:
        return cls.maker_class(PointSpace(encoder), recipe)

    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        session = Session(RealPoints(self.network.space, table), self.hardware, options)
        # Seeded apart, so that a penalty leaves the GAN's own random numbers as they were.
        with self.hardware.seeded(options.seed + 1):
            penalty = self.penalty(session, self.recipe)
        return self.game_class(self.network, session).play(penalty)

    @classmethod
    def penalty(cls, session: Session, recipe: Any) -> Penalty | None:
        """An extra loss on generated points. A plain GAN has none."""
        return None

    def draw(self, rows: int, random: torch.Generator | None, steps: int | None) -> Tensors:
        # In float32, as bfloat16 would put every number on a grid of a few hundred values.
        return self.network.space.harden(self.network.draw(rows))

    def draw_chunks(self, rows: int, seed: int, steps: int | None) -> list[Tensors]:
        """One after another, since a maker draws from torch's global generator."""
        with torch.no_grad(), self.hardware.seeded(seed):
            return [self.draw(size, None, steps) for size in self.hardware.chunk_sizes(rows)]
