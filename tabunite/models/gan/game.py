"""The adversarial loop: a critic's turns, then the generator's, as one step of the common training loop."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.errors import TabUniteError
from tabunite.models.gan.space import PointSpace, RealPoints
from tabunite.training.hardware import Hardware
from tabunite.training.loop import Phases, Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.savepoints import RandomState, Stateful

_PRETRAINING_TIME = 0.2  # under `max_seconds`, the share of it that a helper network may take

Penalty = Callable[[Tensor], Tensor]  # generated points to an extra loss for their generator


@dataclass(frozen=True, kw_only=True)
class GanRecipe:
    steps: int = 1
    batch: int
    width: int
    noise: int
    learning_rate: float
    critic_learning_rate: float
    critic_steps: int = 1
    momentum: float = 0.5
    square_momentum: float = 0.9
    weight_decay: float = 0.0
    decay: float = 0.0

    def __post_init__(self) -> None:
        if self.batch < 2:
            raise TabUniteError("setting batch must be 2 or more")
        if max(self.momentum, self.square_momentum) >= 1:
            raise TabUniteError("settings momentum and square_momentum must be under 1")


class Maker(nn.Module, ABC):
    """A GAN's generator network: all of it that is saved."""

    def __init__(self, space: PointSpace, recipe: Any) -> None:
        super().__init__()
        self.space, self.recipe = space, recipe

    @abstractmethod
    def draw(self, rows: int) -> Tensor:
        """The logits of fresh rows."""

    def noise(self, rows: int) -> Tensor:
        return torch.randn(rows, self.recipe.noise, device=self.space.owners.device)


class Session(Phases):
    """What the phases of one fit share: the rows, the hardware, and the time that is left."""

    def __init__(self, real: RealPoints, hardware: Hardware, options: TrainOptions) -> None:
        super().__init__(options)
        self.real, self.hardware = real, hardware
        self.carried: list[Stateful] = []

    def own_random(self) -> torch.Generator:
        """A generator apart from torch's global one, whose state is saved with the training's."""
        random = self.hardware.random(int(torch.randint(2**62, ())))
        self.carried.append(RandomState(random))
        return random

    def pretrain(
        self, network: nn.Module, loss_of: Penalty, schedule: Schedule, learning_rate: float
    ) -> None:
        """Fit a helper network by minimising `loss_of(real points)`."""

        def batch_loss(rows: Tensor) -> Tensor:
            with self.hardware.autocast():
                return loss_of(self.real[rows])

        optimizer = torch.optim.Adam(network.parameters(), learning_rate, fused=True)
        rows, options = len(self.real), self.options(_PRETRAINING_TIME)
        train(network, batch_loss, rows, [optimizer], schedule, self.hardware, options, carried=self.carried)


class Game(ABC):
    """One GAN's two losses. Its constructor builds the critic, and pretrains what must be."""

    critic: nn.Module

    def __init__(self, maker: Any, session: Session) -> None:
        self.maker, self.session = maker, session
        self.space: PointSpace = maker.space
        self.recipe, self.real = maker.recipe, session.real

    @abstractmethod
    def critic_loss(self, rows: Tensor) -> Tensor: ...

    @abstractmethod
    def generator_loss(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The loss, and the generated points that it is of."""

    def pretrain(self, network: nn.Module, loss_of: Penalty, learning_rate: float) -> None:
        """For the recipe's `pretraining` share of the GAN's steps."""
        schedule = Schedule(max(round(self.recipe.pretraining * self.recipe.steps), 1), self.recipe.batch)
        self.session.pretrain(network.to(self.session.hardware.device), loss_of, schedule, learning_rate)

    def play(self, penalty: Penalty | None) -> TrainingLog:
        recipe, hardware = self.recipe, self.session.hardware
        self.critic.to(hardware.device)
        critic_weights = list(self.critic.parameters())
        critic_optimizer = self._adam(critic_weights, recipe.critic_learning_rate)

        def loss_of(rows: Tensor) -> Tensor:
            _set_learning(critic_weights, True)
            for turn in rows.split(recipe.batch):
                with hardware.autocast():
                    loss = self.critic_loss(turn)
                loss.backward(inputs=critic_weights)
                critic_optimizer.step()
                critic_optimizer.zero_grad()
            _set_learning(critic_weights, False)
            with hardware.autocast():
                loss, points = self.generator_loss(turn)
                return loss + penalty(points) if penalty else loss

        # The loop sets the critic's rate too, but finds no gradient of it to step along.
        optimizers = [self._adam(self.maker.parameters(), recipe.learning_rate), critic_optimizer]
        schedule = Schedule(recipe.steps, recipe.batch * recipe.critic_steps, decay=recipe.decay)
        rows, options, carried = len(self.real), self.session.options(), [self.critic, *self.session.carried]
        return train(self.maker, loss_of, rows, optimizers, schedule, hardware, options, carried=carried)

    def _adam(self, weights: Iterable[Tensor], rate: float) -> torch.optim.Adam:
        betas = float(self.recipe.momentum), float(self.recipe.square_momentum)
        return torch.optim.Adam(weights, rate, betas, weight_decay=self.recipe.weight_decay, fused=True)


def _set_learning(weights: list[nn.Parameter], learning: bool) -> None:
    for weight in weights:
        weight.requires_grad_(learning)


def wasserstein_loss(critic: nn.Module, real: Tensor, fake: Tensor, penalty: float) -> Tensor:
    """The critic's loss in WGAN-GP (Gulrajani et al. 2017): its slope between real and fake is held to 1."""
    between = torch.lerp(real, fake, torch.rand(len(real), 1, device=real.device)).requires_grad_()
    (slope,) = torch.autograd.grad(critic(between).sum(), between, create_graph=True)
    real_scores, fake_scores = critic(torch.cat([real, fake])).float().chunk(2)
    return fake_scores.mean() - real_scores.mean() + penalty * (slope.norm(dim=1) - 1).square().mean()


def surprise(logits: Tensor, *, is_real: bool) -> Tensor:
    """The original GAN's cross-entropy, for a discriminator's logits on rows of one kind."""
    return functional.softplus(-logits.float() if is_real else logits.float()).mean()
