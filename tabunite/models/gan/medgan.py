"""`medgan`: Choi et al. 2017, "Generating Multi-label Discrete Patient Records using GANs"."""

from dataclasses import dataclass, replace

import torch
from torch import Tensor, nn

from tabunite.models.gan.game import Game, GanRecipe, Maker, Session, surprise
from tabunite.models.gan.model import Gan
from tabunite.models.gan.space import PointSpace, Standardise

_TEMPERATURE = 0.2


@dataclass(frozen=True)
class Recipe(GanRecipe):
    pretraining: float = 0.1  # the autoencoder's steps, as a share of the GAN's
    pretraining_learning_rate: float = 1e-3


class LatentMaker(Maker):
    """Makes a code, through layers with shortcuts, for the decoder of a pretrained autoencoder."""

    def __init__(self, space: PointSpace, recipe: Recipe) -> None:
        super().__init__(space, recipe)
        size = recipe.noise  # a shortcut adds input to output, so noise, layers and code are equally wide
        self.layers = nn.ModuleList(
            nn.Sequential(nn.Linear(size, size, bias=False), nn.BatchNorm1d(size), activation)
            for activation in (nn.ReLU(), nn.Tanh())
        )
        self.decoder = nn.Linear(size, space.width)

    def draw(self, rows: int) -> Tensor:
        code = self.noise(rows)
        for layer in self.layers:
            code = code + layer(code)
        return self.decoder(code)


class AveragingDiscriminator(nn.Module):
    """Minibatch averaging: it sees each row beside the mean of its batch, which exposes a collapse."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.of_row, self.of_mean = nn.Linear(inputs, width), nn.Linear(inputs, width, bias=False)
        half = (width + 1) // 2
        self.layers = nn.Sequential(nn.ReLU(), nn.Linear(width, half), nn.ReLU(), nn.Linear(half, 1))

    def forward(self, points: Tensor) -> Tensor:
        return self.layers(self.of_row(points) + self.of_mean(points.mean(dim=0, keepdim=True)))


class LatentGame(Game):
    def __init__(self, maker: LatentMaker, session: Session) -> None:
        super().__init__(maker, session)
        space, recipe = self.space, self.recipe
        autoencoder = nn.Sequential(nn.Linear(space.width, recipe.noise), nn.Tanh(), maker.decoder)

        def loss_of(points: Tensor) -> Tensor:
            logits = autoencoder(points)
            output = torch.cat([logits[:, : space.scalars].tanh(), logits[:, space.scalars :]], dim=1)
            return space.reconstruction_loss(output, points)

        self.pretrain(autoencoder, loss_of, recipe.pretraining_learning_rate)
        self.critic = nn.Sequential(Standardise(self.real), AveragingDiscriminator(space.width, recipe.width))

    def critic_loss(self, rows: Tensor) -> Tensor:
        with torch.no_grad():
            fake = self._fake(len(rows))
        return surprise(self.critic(self.real[rows]), is_real=True) + surprise(
            self.critic(fake), is_real=False
        )

    def generator_loss(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        fake = self._fake(len(rows))
        return surprise(self.critic(fake), is_real=True), fake

    def _fake(self, rows: int) -> Tensor:
        return self.space.activate(self.maker.draw(rows), _TEMPERATURE)


class MedGAN(Gan):
    maker_class, game_class = LatentMaker, LatentGame
    paper_recipe = Recipe(
        batch=1000,
        width=256,
        noise=128,
        learning_rate=1e-3,
        critic_learning_rate=1e-3,
        critic_steps=2,
        momentum=0.9,
        square_momentum=0.999,
        weight_decay=1e-3,
    )
    paper_epochs = 1000
    quick_recipe = replace(
        paper_recipe,
        steps=1500,
        batch=256,
        noise=64,
        width=128,
        momentum=0.5,
        square_momentum=0.9,
        weight_decay=0.0,
        learning_rate=2e-3,
        critic_learning_rate=2e-3,
        pretraining=0.2,
        pretraining_learning_rate=5e-3,
        decay=0.5,
    )
