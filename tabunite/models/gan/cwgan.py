"""`cwgan`: Engelmann & Lessmann 2021, "Conditional Wasserstein GAN-based Oversampling of Tabular Data"."""

import math
from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.models.gan.game import Game, GanRecipe, Maker, Session, wasserstein_loss
from tabunite.models.gan.model import Gan
from tabunite.models.gan.space import PointSpace, Standardise, draw_one_hot
from tabunite.models.neural import perceptron

_TEMPERATURE = 0.66
_NUMBER_NOISE = 0.05  # deviations, so that point masses do not give real rows away
_SUMMARY = 16  # features of the drawn labels that the numbers are conditioned on
_CERTAIN = 50.0  # a logit that no Gumbel draw overturns
_FAIR_SURPRISE = 0.3  # the auxiliary classifier asks no more of a row than this cross-entropy


@dataclass(frozen=True)
class Recipe(GanRecipe):
    label: str = ""  # the categorical column that the rows are conditioned on
    gradient_penalty: float = 15.0
    classifier_weight: float = 0.1  # times the size of the critic's score
    pretraining: float = 0.2  # the classifier's steps, as a share of the GAN's


class DeepAndCross(nn.Module):
    """Dense layers beside a cross layer, x (w . x) + b + x, which multiplies features with each other."""

    def __init__(self, inputs: int, widths: list[int]) -> None:
        super().__init__()
        self.outputs = inputs + widths[-1]
        self.deep = perceptron([inputs, *widths], lambda: nn.LeakyReLU(0.2)).append(nn.LeakyReLU(0.2))
        self.cross = nn.Linear(inputs, 1)

    def forward(self, features: Tensor) -> Tensor:
        deep = self.deep(features)
        return torch.cat([deep, features.to(deep.dtype) * (self.cross(features) + 1)], dim=1)


class Embedding(nn.Module):
    """A short vector for each choice of a point, from one block-diagonal product."""

    mask: Tensor

    def __init__(self, space: PointSpace) -> None:
        super().__init__()
        blocks = [torch.ones(min(math.ceil(size / 3), 20), size) for size in space.sizes]
        self.register_buffer("mask", torch.block_diag(torch.empty(0, 0), *blocks), persistent=False)
        self.weight = nn.Parameter(torch.randn_like(self.mask))
        self.outputs = len(self.mask)

    def forward(self, options: Tensor) -> Tensor:
        return functional.linear(options, self.weight * self.mask)


class SelfConditionedMaker(Maker):
    """Draws the labels first, and makes the numbers in view of them."""

    is_class: Tensor  # which options belong to the class column
    shares: Tensor  # of the classes

    def __init__(self, space: PointSpace, recipe: Recipe) -> None:
        super().__init__(space, recipe)
        label = space.label(recipe.label, space.encoder.categories)
        self.register_buffer("is_class", space.places(*label), persistent=False)
        self.register_buffer("shares", torch.ones(int(self.is_class.sum())))
        self.body = DeepAndCross(recipe.noise + len(self.shares), [recipe.width] * 2)
        self.output = nn.Linear(self.body.outputs, space.width)
        # As wide as a whole point, since a table may lack either choices or scalars.
        self.summary = nn.Sequential(nn.Linear(space.width, _SUMMARY), nn.LeakyReLU(0.2))
        self.shift = nn.Linear(_SUMMARY, space.width, bias=False)

    def forward(self, classes: Tensor) -> tuple[Tensor, Tensor]:
        """Scalars before their tanh, and the soft draw of every choice."""
        scalars = self.space.scalars
        logits = self.output(self.body(torch.cat([self.noise(len(classes)), classes], dim=1))).float()
        logits[:, self.is_class] = _CERTAIN * classes
        options = self.space.activate(logits, _TEMPERATURE)[:, scalars:]
        shift = self.shift(self.summary(functional.pad(options.detach(), (scalars, 0))))
        return (logits + shift)[:, :scalars], options

    def draw(self, rows: int) -> Tensor:
        scalars, options = self(draw_one_hot(self.shares, rows))
        # The choices are drawn already, and the numbers fit that draw: it must stand.
        return torch.cat([scalars, options.log() * 1e6], dim=1)


class Judge(nn.Module):
    """The shape of both the critic and the auxiliary classifier."""

    def __init__(self, space: PointSpace, width: int, outputs: int) -> None:
        super().__init__()
        self.scalars, self.embedding = space.scalars, Embedding(space)
        widths = [width, math.ceil(width / 2), math.ceil(width / 4)]
        self.body = DeepAndCross(space.scalars + self.embedding.outputs, widths)
        self.output = nn.Linear(self.body.outputs, outputs)

    def forward(self, points: Tensor) -> Tensor:
        scalars, options = points.tensor_split([self.scalars], dim=1)
        return self.output(self.body(torch.cat([scalars, self.embedding(options)], dim=1))).float()


class ClassGame(Game):
    def __init__(self, maker: SelfConditionedMaker, session: Session) -> None:
        super().__init__(maker, session)
        maker.shares.copy_(self.real.mean()[maker.is_class])
        self.standardise = Standardise(self.real)
        with torch.no_grad():
            maker.output.bias.copy_(self.standardise.centre.clamp(-0.99, 0.99).atanh())
        self.critic = Judge(self.space, self.recipe.width, 1)
        self.classifier = None
        if len(maker.shares):
            self.classifier = Judge(self.space, self.recipe.width, len(maker.shares))
            self.pretrain(self.classifier, lambda real: self._class_surprise(real).mean(), 3e-3)
            self.classifier.requires_grad_(False)

    def critic_loss(self, rows: Tensor) -> Tensor:
        real = self.real[rows]
        with torch.no_grad():
            fake = self._fake(real)
        return wasserstein_loss(
            self.critic, self._noisy(real), self._noisy(fake), self.recipe.gradient_penalty
        )

    def generator_loss(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        fake = self._fake(self.real[rows])
        score = self.critic(self._noisy(fake)).mean()
        if self.classifier is None:
            return -score, fake
        mismatch = self._class_surprise(fake).clamp(min=_FAIR_SURPRISE).mean()
        return self.recipe.classifier_weight * score.detach().abs() * mismatch - score, fake

    def _fake(self, real: Tensor) -> Tensor:
        """Points of the same classes as these."""
        scalars, options = self.maker(real[:, self.maker.is_class])
        return torch.cat([scalars.tanh(), options], dim=1)

    def _noisy(self, points: Tensor) -> Tensor:
        noise = _NUMBER_NOISE * torch.randn(len(points), self.space.scalars, device=points.device)
        return self.standardise(points) + functional.pad(noise, (0, self.space.width - self.space.scalars))

    def _class_surprise(self, points: Tensor) -> Tensor:
        assert self.classifier is not None
        guesses = self.classifier(self.standardise(points).masked_fill(self.maker.is_class, 0))
        return functional.cross_entropy(guesses, points[:, self.maker.is_class].detach(), reduction="none")


class CWGAN(Gan):
    maker_class, game_class = SelfConditionedMaker, ClassGame
    paper_recipe = Recipe(
        batch=64,
        width=128,
        noise=30,
        learning_rate=5e-4,
        critic_learning_rate=5e-4,
        critic_steps=3,
        momentum=0.0,
    )
    paper_epochs = 300
    quick_recipe = replace(
        paper_recipe,
        steps=1000,
        batch=128,
        critic_steps=2,
        learning_rate=2e-3,
        critic_learning_rate=4e-3,
        decay=0.5,
    )
