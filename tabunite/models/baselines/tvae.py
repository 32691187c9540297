"""TVAE (Xu et al. 2019, arXiv 1907.00503, section 4.5): a VAE over mode-normalised rows.

The decoder gives each number's offset a Gaussian with a learned deviation, and each mode and label a softmax:

    offset_i ~ N(tanh(f_i(z)), delta_i^2),  choice_j ~ softmax(g_j(z))
    loss = -w E_q log p(x | z) + KL(q(z | x) || N(0, I))

The paper's w is 1, the evidence lower bound; ours is the 2 of the authors' code. That code takes the
likeliest option of each choice (`temperature` 0), which loses rare labels; we draw it, as the paper does.
"""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from tabunite.encoding.slots import SlotEncoder
from tabunite.models.baselines.slot_vae import GaussianPosterior, cross_entropy, scaled_steps
from tabunite.models.gan.space import PointSpace, RealPoints
from tabunite.models.neural import NeuralGenerator, Tensors, perceptron
from tabunite.training.loop import Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions

PAPER_EPOCHS = 300
DEVIATION_RANGE = (0.01, 1.0)  # without a floor, a column of repeated values has unbounded likelihood
_STEPS = {"quick": 11_000, "normal": 105_000, "high": 525_000}


@dataclass(frozen=True)
class TVAERecipe:
    steps: int
    batch: int = 500
    learning_rate: float = 1e-3
    decay: float = 0.0
    weight_decay: float = 1e-5
    width: int = 128
    latent: int = 128
    reconstruction_weight: float = 2.0
    temperature: float = 1.0


class TVAENetwork(nn.Module):
    def __init__(self, space: PointSpace, recipe: TVAERecipe) -> None:
        super().__init__()
        self.space = space
        self.posterior = GaussianPosterior([space.width, recipe.width, recipe.width], recipe.latent)
        self.decoder = perceptron([recipe.latent, recipe.width, recipe.width, space.width])
        self.deviations = nn.Parameter(torch.full((space.scalars,), 0.1))

    def negative_log_likelihood(self, output: Tensor, points: Tensor) -> Tensor:
        """Per row, up to a constant."""
        scalars = self.space.scalars
        errors = (points[:, :scalars] - output[:, :scalars].tanh()) / self.deviations
        gaussian = errors.square().sum() / (2 * len(points)) + self.deviations.log().sum()
        return gaussian + cross_entropy(self.space, output, points)


class TVAE(NeuralGenerator):
    recipe: TVAERecipe
    network: TVAENetwork

    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> TVAERecipe:
        if effort == "paper":
            return TVAERecipe(PAPER_EPOCHS * -(-rows // TVAERecipe.batch))
        return TVAERecipe(scaled_steps(_STEPS[effort], rows), learning_rate=2e-3, decay=0.5, latent=32)

    @classmethod
    def build(cls, encoder: SlotEncoder, recipe: TVAERecipe) -> TVAENetwork:
        return TVAENetwork(PointSpace(encoder), recipe)

    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        network, recipe = self.network, self.recipe
        real = RealPoints(network.space, table)

        def loss_of(rows: Tensor) -> Tensor:
            points = real[rows]
            with self.hardware.autocast():
                latent, divergence = network.posterior(points)
                output = network.decoder(latent)
            misfit = network.negative_log_likelihood(output.float(), points)
            return recipe.reconstruction_weight * misfit + divergence

        def clamp_deviations(done: int) -> None:
            network.deviations.detach().clamp_(*DEVIATION_RANGE)

        optimizer = torch.optim.Adam(
            network.parameters(), recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
        )
        schedule = Schedule(recipe.steps, recipe.batch, decay=recipe.decay)
        return train(
            network, loss_of, len(real), [optimizer], schedule, self.hardware, options, clamp_deviations
        )

    def draw(self, rows: int, random: torch.Generator, steps: int | None) -> Tensors:
        space, device = self.network.space, self.hardware.device
        # In float32, as bfloat16 would put every offset's mean on a coarse grid.
        output = self.network.decoder(torch.randn(rows, self.recipe.latent, generator=random, device=device))
        noise = torch.randn(rows, space.scalars, generator=random, device=device)
        offsets = output[:, : space.scalars].tanh() + self.network.deviations * noise
        choices = space.draw_choices(output, self.recipe.temperature, random)
        return {"scalars": offsets.clamp(-1, 1), "choices": choices}
