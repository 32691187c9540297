"""TabSyn (Zhang et al. 2023, arXiv:2310.09656): diffusion in the latent space of a transformer VAE.

The VAE minimises reconstruction + beta KL, and beta shrinks whenever the reconstruction stalls. Then EDM
diffusion learns the rows' posterior means, and the VAE's decoder turns its draws into rows.
"""

import math
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim import Adam, Optimizer

from tabunite.encoding.separate import SeparateEncoder
from tabunite.errors import TabUniteError
from tabunite.models.baselines.tabsyn_networks import LatentMLP, TokenVAE
from tabunite.models.neural import NeuralGenerator, Tensors
from tabunite.processes import edm
from tabunite.training.loop import Phases, Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions

_VAE_EPOCHS, _DIFFUSION_EPOCHS = 4_000, 10_000
_VAE_TIME = 0.4  # under `max_seconds`, the share of it that the VAE may take
_LATENT_SCALE = 2  # latents of about unit spread then have EDM's 0.5
_STOP_AFTER = 500  # checks without a better diffusion loss


@dataclass(frozen=True)
class Recipe:
    """The defaults are those of the authors' code."""

    steps: int  # of both phases together
    vae_share: float = _VAE_EPOCHS / (_VAE_EPOCHS + _DIFFUSION_EPOCHS)
    batch: int = 4096
    vae_batch: int = 4096
    learning_rate: float = 1e-3
    vae_learning_rate: float = 1e-3
    warmup: float = 0.0
    decay: float = 0.0  # at zero, the rates fall on plateaus instead
    channels: int = 4
    vae_hidden: int = 128
    vae_layers: int = 2
    vae_checks: int = _VAE_EPOCHS  # how often in all the reconstruction is looked at
    patience: int = 10  # checks without a better one, after which beta shrinks
    beta_max: float = 1e-2
    beta_min: float = 1e-5
    beta_factor: float = 0.7
    width: int = 1024
    sinusoids: int = 512
    sampler_steps: int = 50
    churn: float = 1.0

    def __post_init__(self) -> None:
        if not 0 < self.vae_share < 1:
            raise TabUniteError(f"setting vae_share must lie between 0 and 1, not {self.vae_share}")

    @property
    def vae_steps(self) -> int:
        return max(round(self.steps * self.vae_share), 1)

    @property
    def diffusion_steps(self) -> int:
        return max(self.steps - self.vae_steps, 1)


# the denoiser's width, most steps, most steps for each row of the table
_BUDGETS = {"quick": (128, 8_000, 0.5), "normal": (256, 60_000, 2), "high": (384, 180_000, 6)}


class Plateau(nn.Module):
    """Averages a loss over `every` steps, and counts each run of `patience` such checks with no new best."""

    total: Tensor
    best: Tensor
    stale: Tensor  # checks since the best one
    count: Tensor

    def __init__(self, every: int, patience: int) -> None:
        super().__init__()
        self.every, self.patience = max(every, 1), patience
        for name, start in {"total": 0.0, "best": math.inf, "stale": 0, "count": 0}.items():
            self.register_buffer(name, torch.tensor(start))

    def add(self, loss: Tensor) -> None:
        self.total += loss.detach()

    def check(self, done: int) -> None:
        if done % self.every:
            return
        self.stale.copy_(torch.where(self.total < self.best, 0, self.stale + 1))
        self.count += (self.stale > 0) & (self.stale % self.patience == 0)
        self.best.copy_(self.best.minimum(self.total))
        self.total.zero_()

    def optimizer(self, network: nn.Module, rate: float, factor: float) -> Adam:
        """Its rate, which the loop sets anew for each step, is scaled by `factor` for each plateau so far."""

        def scale_rate(optimizer: Optimizer, *_: object) -> None:
            optimizer.param_groups[0]["lr"] *= factor ** int(self.count)

        adam = Adam(network.parameters(), rate, fused=True)
        if factor < 1:  # reading the count makes a GPU wait
            adam.register_step_pre_hook(scale_rate)
        return adam


class Networks(nn.Module):
    centre: Tensor  # of the training rows' latents

    def __init__(self, encoder: SeparateEncoder, recipe: Recipe) -> None:
        super().__init__()
        self.vae = TokenVAE(
            encoder.numbers, encoder.sizes, recipe.channels, recipe.vae_hidden, recipe.vae_layers
        )
        self.mlp = LatentMLP(self.vae.width, recipe.width, recipe.sinusoids)
        self.register_buffer("centre", torch.zeros(self.vae.width))


class TabSyn(NeuralGenerator):
    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> Recipe:
        if effort == "paper":
            batches = math.ceil(rows / Recipe.batch)
            batch = math.ceil(rows / batches)
            return Recipe((_VAE_EPOCHS + _DIFFUSION_EPOCHS) * batches, batch=batch, vae_batch=batch)
        width, most_steps, per_row = _BUDGETS[effort]
        return Recipe(
            steps=min(most_steps, max(round(per_row * rows), 600)),
            vae_share=0.25,
            batch=512,
            vae_batch=128,
            learning_rate=0.8 / width,
            vae_learning_rate=1e-2,
            warmup=0.02,
            decay=0.8,
            vae_checks=400,
            beta_min=3e-3,  # any lower, and the latents spread further than a short diffusion run learns
            width=width,
            sinusoids=32,
        )

    @classmethod
    def build(cls, encoder: SeparateEncoder, recipe: Recipe) -> Networks:
        return Networks(encoder, recipe)

    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        numbers, labels, phases = table["numbers"], table["labels"], Phases(options)
        log = self._learn_vae(numbers, labels, phases.options(_VAE_TIME))
        with torch.no_grad():
            parts = self.hardware.chunks(len(numbers))
            latents = torch.cat([self.network.vae.encode(numbers[part], labels[part]) for part in parts])
        self.network.centre.copy_(latents.mean(dim=0))
        latents = ((latents - self.network.centre) / _LATENT_SCALE).contiguous()
        return log.then(self._learn_diffusion(latents, phases.options()))

    def _learn_vae(self, numbers: Tensor, labels: Tensor, options: TrainOptions) -> TrainingLog:
        recipe, vae = self.recipe, self.network.vae
        plateau = Plateau(recipe.vae_steps // recipe.vae_checks, recipe.patience).to(self.hardware.device)

        # In float32: bfloat16 would round a number's token to two or three digits.
        def loss_of(rows: Tensor) -> Tensor:
            reconstruction, divergence = vae.losses(numbers[rows], labels[rows])
            plateau.add(reconstruction)
            beta = (recipe.beta_max * recipe.beta_factor**plateau.count).clamp(min=recipe.beta_min)
            return reconstruction + beta * divergence

        schedule = Schedule(recipe.vae_steps, recipe.vae_batch, recipe.warmup, recipe.decay)
        state = nn.ModuleList([vae, plateau])
        adam = [plateau.optimizer(vae, recipe.vae_learning_rate, 1 if recipe.decay else 0.95)]
        return train(state, loss_of, len(numbers), adam, schedule, self.hardware, options, plateau.check)

    def _learn_diffusion(self, latents: Tensor, options: TrainOptions) -> TrainingLog:
        recipe, mlp = self.recipe, self.network.mlp
        plateau = Plateau(math.ceil(len(latents) / recipe.batch), patience=20).to(self.hardware.device)

        def loss_of(rows: Tensor) -> Tensor:
            with self.hardware.autocast():
                loss = edm.denoising_loss(edm.preconditioned(mlp), latents[rows])
            plateau.add(loss)
            return loss

        def after_step(done: int) -> bool:
            plateau.check(done)
            return not recipe.decay and int(plateau.stale) >= _STOP_AFTER

        optimizer = plateau.optimizer(mlp, recipe.learning_rate, 1 if recipe.decay else 0.9)
        schedule = Schedule(recipe.diffusion_steps, recipe.batch, recipe.warmup, recipe.decay)
        state = nn.ModuleList([mlp, plateau])
        return train(state, loss_of, len(latents), [optimizer], schedule, self.hardware, options, after_step)

    def draw(self, rows: int, random: torch.Generator, steps: int | None) -> Tensors:
        network, levels = self.network, edm.noise_levels(steps or self.recipe.sampler_steps)
        with self.hardware.autocast():
            denoiser = edm.preconditioned(network.mlp)
            latents = edm.generate(denoiser, (rows, network.vae.width), levels, random, self.recipe.churn)
        numbers, labels = network.vae.decode(latents * _LATENT_SCALE + network.centre)
        return {"numbers": numbers, "labels": labels}

    def evaluations(self, steps: int | None) -> int:
        """Denoiser calls that one row costs. The one pass through the small decoder is not counted."""
        return edm.heun_evaluations(steps or self.recipe.sampler_steps)
