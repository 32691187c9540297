"""STaSy (Kim et al. 2022, arXiv:2210.04018): a score SDE on numbers and one-hot labels.

Self-paced learning minimises the mean of v_i l_i, where the weight v_i falls from 1 to 0 as a row's loss l_i
goes from the batch's alpha quantile to its beta quantile, and both quantiles rise to 1. Fine-tuning then
trains on the rows to which the model gives a low log-probability (their Algorithm 1).

Numbers are normal scores, as in the runs that gave its published scores. Under the min-max scaling of its own
paper, the noise smears out any value that many rows share.
"""

import copy
import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.encoding.unified import UnifiedEncoder
from tabunite.errors import TabUniteError
from tabunite.models.neural import NeuralGenerator, Tensors
from tabunite.processes import edm
from tabunite.processes.score_sde import ExplodingSDE
from tabunite.training.clipping import clip_before_each_step
from tabunite.training.loop import Phases, Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions

_EPOCHS, _TUNING_EPOCHS = 10_000, 50
_PACED_STEPS, _WARMUP_STEPS = 10_000, 5_000
_POINT_SCALE = 2  # the encoder's one-hot cells are 2 apart, and STaSy's are 1
_AVERAGE_DECAY = 0.9999
_LEAST_FALL = 0.1  # of a row's log-probability, for it to be tuned on again
_PACED_TIME = 0.85  # under `max_seconds`, the share of it that self-paced learning may take


@dataclass(frozen=True)
class Recipe:
    """Sizes, epochs and noise levels default to those with which TabSyn's authors ran STaSy."""

    steps: int  # of both phases together
    warmup: float
    pace: float  # share of the steps by which every row has its full weight
    decay: float = 0.0
    batch: int = 1000
    learning_rate: float = 2e-3
    width: int = 1024
    preconditioned: bool = False  # EDM's scaling around the network, without which a short run fails
    sigma_min: float = 0.01
    sigma_max: float = 10.0
    alpha: float = 0.3
    beta: float = 0.95
    tuning_share: float = _TUNING_EPOCHS / (_EPOCHS + _TUNING_EPOCHS)
    tuning_epochs: int = _TUNING_EPOCHS
    tuning_rate: float = 0.01  # as a share of `learning_rate`
    likelihood_steps: int = 50
    sampler_steps: int = 50

    def __post_init__(self) -> None:
        if not 0 < self.sigma_min < self.sigma_max:
            raise TabUniteError("setting sigma_min must lie between 0 and sigma_max")
        if not self.alpha <= self.beta <= 1:
            raise TabUniteError("setting beta must lie between alpha and 1")
        if self.tuning_share >= 1:
            raise TabUniteError("setting tuning_share must be under 1")

    @property
    def tuning_steps(self) -> int:
        return min(round(self.steps * self.tuning_share), self.steps - 1)

    @property
    def sde(self) -> ExplodingSDE:
        return ExplodingSDE(self.sigma_min, self.sigma_max)


# width, most steps, most steps for each row of the table
_BUDGETS = {"quick": (128, 5_500, 0.5), "normal": (192, 40_000, 1.5), "high": (320, 100_000, 4)}


def self_paced_weights(losses: Tensor, progress: Tensor, alpha: float, beta: float) -> Tensor:
    """1 for the easy rows and 0 for the hard ones. `progress` is 0 at first, and all are 1 once it is 1."""
    starts = losses.new_tensor([alpha, beta])
    shares = (starts + torch.log1p((math.e - 1) * progress * (1 - starts))).clamp(max=1)
    easy, hard = losses.quantile(shares)
    return torch.where(losses <= easy, 1.0, ((hard - losses) / (hard - easy)).clamp(min=0))


class ConcatSquash(nn.Module):
    """A linear layer that the noise level gates and shifts."""

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.linear, self.gate = nn.Linear(inputs, outputs), nn.Linear(1, outputs)
        self.shift = nn.Linear(1, outputs, bias=False)

    def forward(self, x: Tensor, level: Tensor) -> Tensor:
        return torch.addcmul(self.shift(level), self.linear(x), self.gate(level).sigmoid())


class ScoreNetwork(nn.Module):
    """Layers of d, 2d, d and d, each of which reads the input and every layer before it."""

    centre: Tensor  # the mean training row, on which the prior is centred

    def __init__(self, width: int, recipe: Recipe) -> None:
        super().__init__()
        self.preconditioned = recipe.preconditioned
        self.register_buffer("centre", torch.zeros(width))
        self.layers, inputs = nn.ModuleList(), width
        for multiple in (1, 2, 1, 1):
            self.layers.append(ConcatSquash(inputs, multiple * recipe.width))
            inputs += multiple * recipe.width
        self.output = nn.Linear(inputs, width)

    def forward(self, x: Tensor, sigma: Tensor) -> Tensor:
        if self.preconditioned:
            # The gates are linear in the level, and learn slowly from EDM's narrow range of it.
            denoiser = edm.preconditioned(lambda scaled, level: self._stack(scaled, 4 * level + 1))
            return (denoiser(x, sigma) - x) / sigma.square()
        return self._stack(x, sigma)

    def _stack(self, x: Tensor, level: Tensor) -> Tensor:
        for layer in self.layers:
            hidden = layer(x, level)
            x = functional.elu(torch.cat([hidden, x.to(hidden.dtype)], dim=1))
        return self.output(x).float()


class Averaged(nn.Module):
    """A copy of `average` for the optimiser to move, which `average` then trails."""

    steps: Tensor

    def __init__(self, average: ScoreNetwork) -> None:
        super().__init__()
        self.score, self.average = copy.deepcopy(average), average
        self.register_buffer("steps", torch.zeros((), dtype=torch.long, device=average.centre.device))

    def optimizer(self, rate: float) -> torch.optim.Adam:
        optimizer = torch.optim.Adam(self.score.parameters(), rate, fused=True)
        clip_before_each_step(optimizer, self.score)
        return optimizer

    @torch.no_grad()
    def after_step(self, done: int) -> None:
        self.steps += 1
        share = (9 / (10 + self.steps)).clamp(min=1 - _AVERAGE_DECAY)
        for average, weight in zip(self.average.parameters(), self.score.parameters(), strict=True):
            average.lerp_(weight, share)


class Shortlist(nn.Module):
    """The rows to tune on: first the less likely half, later those that tuning has made less likely."""

    before: Tensor
    chosen: Tensor

    def __init__(self, log_probabilities: Tensor) -> None:
        super().__init__()
        self.register_buffer("before", log_probabilities)
        self.register_buffer("chosen", log_probabilities <= log_probabilities.median())

    def revise(self, log_probabilities: Tensor) -> None:
        self.chosen.copy_(log_probabilities < self.before - _LEAST_FALL)


class STaSy(NeuralGenerator):
    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> Recipe:
        if effort == "paper":
            batches = math.ceil(rows / Recipe.batch)
            steps = (_EPOCHS + _TUNING_EPOCHS) * batches
            return Recipe(steps, _WARMUP_STEPS / steps, _PACED_STEPS / steps, batch=math.ceil(rows / batches))
        width, most_steps, per_row = _BUDGETS[effort]
        return Recipe(
            steps=min(most_steps, max(round(per_row * rows), 600)),
            warmup=0.02,
            pace=0.1,
            decay=0.5,
            batch=256,
            learning_rate=0.64 / width,
            width=width,
            preconditioned=True,
            tuning_share=0.003,
            tuning_epochs=2,
            likelihood_steps=16,
            sampler_steps=30,
        )

    @classmethod
    def build(cls, encoder: UnifiedEncoder, recipe: Recipe) -> ScoreNetwork:
        return ScoreNetwork(encoder.width, recipe)

    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        self.network.centre.copy_(table["points"].mean(dim=0))
        real = (table["points"] - self.network.centre) / _POINT_SCALE
        recipe, state, phases = self.recipe, Averaged(self.network), Phases(options)
        schedule = Schedule(recipe.steps - recipe.tuning_steps, recipe.batch, recipe.warmup, recipe.decay)
        log = self._learn_self_paced(state, real, schedule, phases.options(_PACED_TIME))
        # A run that the clock cut short has no time for the log-probabilities.
        if log.steps < schedule.steps or not recipe.tuning_steps:
            return log
        return log.then(self._fine_tune(state, real, phases))

    def _learn_self_paced(
        self, state: Averaged, real: Tensor, schedule: Schedule, options: TrainOptions
    ) -> TrainingLog:
        recipe = self.recipe

        def loss_of(rows: Tensor) -> Tensor:
            losses = self._losses(state, real[rows])
            progress = state.steps / max(recipe.pace * recipe.steps, 1)
            return (losses * self_paced_weights(losses.detach(), progress, recipe.alpha, recipe.beta)).mean()

        optimizers = [state.optimizer(recipe.learning_rate)]
        return train(
            state, loss_of, len(real), optimizers, schedule, self.hardware, options, state.after_step
        )

    def _fine_tune(self, state: Averaged, real: Tensor, phases: Phases) -> TrainingLog:
        recipe, hardware = self.recipe, self.hardware
        state.score.load_state_dict(state.average.state_dict())
        epoch = math.ceil(recipe.tuning_steps / recipe.tuning_epochs)
        # A log-probability costs dozens of training steps, so only the rows that an epoch can reach get one.
        pool = torch.randperm(len(real), device=hardware.device)[: epoch * recipe.batch]

        def log_probabilities() -> Tensor:
            random = hardware.random(0)  # the same signs each time, so that only the model's change shows
            chunks = (real[pool[part]] for part in hardware.chunks(len(pool)))
            with hardware.autocast():
                steps = recipe.likelihood_steps
                return torch.cat([recipe.sde.log_probability(state.score, x, steps, random) for x in chunks])

        def loss_of(rows: Tensor) -> Tensor:
            chosen = pool[rows[shortlist.chosen[rows]]]
            return self._losses(state, real[chosen]).sum() / max(len(chosen), 1)

        def after_step(done: int) -> bool:
            state.after_step(done)
            if done % epoch or done == recipe.tuning_steps:
                return False
            shortlist.revise(log_probabilities())
            return not shortlist.chosen.any()

        shortlist = Shortlist(log_probabilities())
        optimizers = [state.optimizer(recipe.learning_rate * recipe.tuning_rate)]
        schedule, both = Schedule(recipe.tuning_steps, recipe.batch), nn.ModuleList([state, shortlist])
        return train(both, loss_of, len(pool), optimizers, schedule, hardware, phases.options(), after_step)

    def _losses(self, state: Averaged, points: Tensor) -> Tensor:
        with self.hardware.autocast():
            return self.recipe.sde.losses(state.score, points)

    def draw(self, rows: int, random: torch.Generator, steps: int | None) -> Tensors:
        shape, steps = (rows, self.encoder.width), steps or self.recipe.sampler_steps
        with self.hardware.autocast():
            points = self.recipe.sde.generate(self.network, shape, steps, random)
        return {"points": points * _POINT_SCALE + self.network.centre}

    def evaluations(self, steps: int | None) -> int:
        """Network calls that one row costs."""
        return edm.heun_evaluations(steps or self.recipe.sampler_steps)
