"""`tablegan`: Park et al. 2018, "Data Synthesis based on Generative Adversarial Networks"."""

import math
from dataclasses import dataclass, replace
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.models.gan.game import Game, GanRecipe, Maker, Session, surprise
from tabunite.models.gan.model import Gan
from tabunite.models.gan.space import PointSpace, RealPoints, Standardise


@dataclass(frozen=True)
class Recipe(GanRecipe):
    label: str = ""  # the column that the classifier predicts
    mean_margin: float = 0.0  # the information loss ignores gaps under these: the paper's privacy dial
    spread_margin: float = 0.0


def _levels(space: PointSpace, width: int) -> list[tuple[int, int]]:
    """Side and channels of each image, from the square that holds a row down to one pixel."""
    levels = [(max(math.ceil(math.sqrt(space.width)), 4), 1)]
    while levels[-1][0] > 1:
        levels.append(((levels[-1][0] + 1) // 2, width * min(2 ** (len(levels) - 1), 4)))
    return levels


class DeconvolutionalMaker(Maker):
    def __init__(self, space: PointSpace, recipe: Recipe) -> None:
        super().__init__(space, recipe)
        levels = _levels(space, recipe.width)[::-1]
        self.project = nn.Linear(recipe.noise, levels[0][1])
        self.layers = nn.Sequential()
        for (_, inputs), (side, outputs) in pairwise(levels):
            growing = nn.ConvTranspose2d(inputs, outputs, 3, stride=2, padding=1, output_padding=1 - side % 2)
            self.layers.extend([nn.BatchNorm2d(inputs), nn.ReLU(), growing])
        self.offsets = nn.Parameter(torch.zeros(space.width))  # a convolution has one bias for all cells

    def draw(self, rows: int) -> Tensor:
        image = self.layers(self.project(self.noise(rows))[:, :, None, None])
        return image.flatten(1)[:, : self.space.width] + self.offsets


class ConvolutionalJudge(nn.Module):
    """The shape of both the discriminator and the classifier."""

    def __init__(self, real: RealPoints, width: int) -> None:
        super().__init__()
        levels = _levels(real.space, width)
        self.side, self.standardise = levels[0][0], Standardise(real)
        self.layers = nn.Sequential()
        for (_, inputs), (_, outputs) in pairwise(levels):
            shrinking = nn.Conv2d(inputs, outputs, 3, stride=2, padding=1)
            self.layers.extend([shrinking, nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)])
        self.output = nn.Linear(levels[-1][1], 1)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Logits, and the features that they are read from."""
        cells = functional.pad(self.standardise(points), (0, self.side**2 - points.shape[1]))
        features = self.layers(cells.view(-1, 1, self.side, self.side)).flatten(1)
        return self.output(features)[:, 0].float(), features.float()


class TableGame(Game):
    def __init__(self, maker: DeconvolutionalMaker, session: Session) -> None:
        super().__init__(maker, session)
        cells = self.space.encoder.scalars
        (label,) = self.space.label(self.recipe.label, cells) or cells[:1]
        self.label_cell, self.is_label = cells.index(label), self.space.places(label)
        self.discriminator, self.classifier = (ConvolutionalJudge(self.real, self.recipe.width) for _ in "dc")
        self.critic = nn.ModuleList([self.discriminator, self.classifier])
        with torch.no_grad():
            maker.offsets.copy_(self.real.mean().clamp(-0.99, 0.99).atanh())

    def critic_loss(self, rows: Tensor) -> Tensor:
        real = self.real[rows]
        with torch.no_grad():
            fake = self.maker.draw(len(rows)).float().tanh()
        # In one batch, or batch normalisation would hide a shift between the two.
        on_real, on_fake = self.discriminator(torch.cat([real, fake]))[0].chunk(2)
        self.classifier.train()
        return surprise(on_real, is_real=True) + surprise(on_fake, is_real=False) + self._label_error(real)

    def generator_loss(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        fake = self.maker.draw(len(rows)).float().tanh()
        logits, features = self.discriminator(torch.cat([self.real[rows], fake]))
        fooling = surprise(logits[len(rows) :], is_real=True)
        self.classifier.eval()
        return fooling + self._information_loss(*features.chunk(2)) + self._label_error(fake), fake

    def _information_loss(self, real: Tensor, fake: Tensor) -> Tensor:
        mean_gap = (real.mean(dim=0) - fake.mean(dim=0)).norm()
        spread_gap = (_spread(real) - _spread(fake)).norm()
        return (mean_gap - self.recipe.mean_margin).relu() + (spread_gap - self.recipe.spread_margin).relu()

    def _label_error(self, points: Tensor) -> Tensor:
        """How far a row's label is from what the rest of the row implies, on a scale of 0 to 1."""
        implied = self.classifier(points.masked_fill(self.is_label, 0))[0].tanh()
        return (points[:, self.label_cell] - implied).abs().mean() / 2


def _spread(features: Tensor) -> Tensor:
    return ((features - features.mean(dim=0)).square().mean(dim=0) + 1e-8).sqrt()


class TableGAN(Gan):
    maker_class, game_class = DeconvolutionalMaker, TableGame
    paper_recipe = Recipe(
        batch=64,
        width=64,
        noise=100,
        learning_rate=2e-4,
        critic_learning_rate=2e-4,
        square_momentum=0.999,
    )
    paper_epochs = 25
    quick_recipe = replace(
        paper_recipe,
        steps=1000,
        batch=128,
        width=32,
        learning_rate=1e-3,
        critic_learning_rate=1e-3,
        decay=0.5,
    )
