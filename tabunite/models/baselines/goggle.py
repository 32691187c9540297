"""GOGGLE (Liu et al. 2023, ICLR): a VAE whose decoder passes messages along a learned graph of the columns.

Each column is a node with one latent number z_i. The graph A = sigmoid(logits) has unit self-loops, and after
a dense start its edges below a threshold are cut. With N the graph normalised by its degrees:

    h_i = tanh(a_i z_i + b_i),  H <- tanh(N H W + c),  x_i = read-out_i((N H)_i)
    loss = sum over the batch of (misfit + alpha KL(q(z | x) || N(0, I))) + beta mean(A)

The misfit is the squared error of standardised numbers and the cross-entropy of labels.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.encoding.slots import SlotEncoder
from tabunite.models.baselines.slot_vae import GaussianPosterior, cross_entropy, scaled_steps
from tabunite.models.gan.space import PointSpace, RealPoints, Standardise
from tabunite.models.neural import NeuralGenerator, Tensors
from tabunite.training.loop import Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions

PAPER_EPOCHS = 1_000
_STEPS = {"quick": 8_500, "normal": 85_000, "high": 425_000}


@dataclass(frozen=True)
class GoggleRecipe:
    steps: int
    batch: int = 32
    learning_rate: float = 5e-3
    decay: float = 0.0
    weight_decay: float = 1e-3
    encoder_width: int = 64
    width: int = 64  # of a node's embedding; each round of messages halves it
    rounds: int = 2
    divergence_weight: float = 0.1  # alpha
    sparsity_weight: float = 0.1  # beta
    threshold: float = 0.1
    dense_share: float = 0.05  # of the steps, before weak edges are cut
    alternate: bool = True  # the weights and the graph take turns to learn
    temperature: float = 1.0


class LearnedGraph(nn.Module):
    steps_done: Tensor

    def __init__(self, nodes: int, recipe: GoggleRecipe) -> None:
        super().__init__()
        self.threshold, self.dense_steps = recipe.threshold, int(recipe.dense_share * recipe.steps)
        self.logits = nn.Parameter(torch.zeros(nodes, nodes))
        self.register_buffer("steps_done", torch.tensor(0))

    def forward(self) -> Tensor:
        """Entry (i, j) weighs what column i hears from column j."""
        edges = self.logits.sigmoid()
        kept = (edges > self.threshold) | (self.steps_done < self.dense_steps)
        return (edges * kept).fill_diagonal_(1)


class GraphDecoder(nn.Module):
    def __init__(self, space: PointSpace, recipe: GoggleRecipe) -> None:
        super().__init__()
        self.space = space
        widths = [max(recipe.width >> halvings, 1) for halvings in range(recipe.rounds)]
        self.slopes = nn.Parameter(torch.empty(space.columns, 1, recipe.width).uniform_(-1, 1))
        self.identities = nn.Parameter(torch.empty(space.columns, 1, recipe.width).uniform_(-1, 1))
        self.rounds = nn.ModuleList(nn.Linear(*ends) for ends in pairwise(widths))
        self.read_out = nn.Linear(widths[-1], space.width)

    def forward(self, latent: Tensor, graph: Tensor) -> Tensor:
        """Standardised scalars, then the logits of the choices."""
        mixing = graph * graph.sum(dim=1, keepdim=True).rsqrt() * graph.sum(dim=0).rsqrt()
        # Nodes on the first axis, so that a round of messages is one matrix product for the whole batch.
        nodes = torch.addcmul(self.identities, latent.T.contiguous()[..., None], self.slopes).tanh()
        for layer in cast(list[nn.Linear], self.rounds):
            messages = functional.linear(nodes, layer.weight)  # narrowed first, so there is less to mix
            nodes = ((mixing @ messages.flatten(1)).view_as(messages) + layer.bias).tanh()
        # The last round, folded into the read-out: each place in a point hears what its column does.
        weights = mixing.index_select(0, self.space.owners)[..., None] * self.read_out.weight[:, None]
        return functional.linear(nodes.transpose(0, 1).flatten(1), weights.flatten(1), self.read_out.bias)


class GoggleNetwork(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, space: PointSpace, recipe: GoggleRecipe) -> None:
        super().__init__()
        self.space = space
        self.posterior = GaussianPosterior([space.width, recipe.encoder_width], space.columns)
        self.graph = LearnedGraph(space.columns, recipe)
        self.decoder = GraphDecoder(space, recipe)
        self.register_buffer("centre", torch.zeros(space.scalars))
        self.register_buffer("scale", torch.ones(space.scalars))


class Goggle(NeuralGenerator):
    recipe: GoggleRecipe
    network: GoggleNetwork

    @classmethod
    def recipe_for(cls, effort: str, rows: int) -> GoggleRecipe:
        if effort == "paper":
            return GoggleRecipe(PAPER_EPOCHS * -(-rows // GoggleRecipe.batch))
        steps = scaled_steps(_STEPS[effort], rows)
        return GoggleRecipe(steps, batch=256, decay=0.5, divergence_weight=0.3, alternate=False)

    @classmethod
    def build(cls, encoder: SlotEncoder, recipe: GoggleRecipe) -> GoggleNetwork:
        return GoggleNetwork(PointSpace(encoder), recipe)

    def learn(self, table: Tensors, options: TrainOptions) -> TrainingLog:
        network, recipe, scalars = self.network, self.recipe, self.network.space.scalars
        real = RealPoints(network.space, table)
        standardise = Standardise(real)
        network.centre.copy_(standardise.centre[:scalars])
        network.scale.copy_(standardise.scale[:scalars])

        def loss_of(rows: Tensor) -> Tensor:
            if recipe.alternate:
                # Adam passes over a parameter that has no gradient.
                graphs_turn = bool(network.graph.steps_done % 2)
                network.requires_grad_(not graphs_turn).graph.requires_grad_(graphs_turn)
            points, graph = standardise(real[rows]), network.graph()
            network.graph.steps_done += 1
            with self.hardware.autocast():
                latent, divergence = network.posterior(points)
                output = network.decoder(latent, graph).float()
            squares = (output[:, :scalars] - points[:, :scalars]).square().sum() / len(rows)
            misfit = squares + cross_entropy(network.space, output, points)
            sparsity = recipe.sparsity_weight * graph.mean() / len(rows)
            return misfit + recipe.divergence_weight * divergence + sparsity

        # The source's penalties stand against a sum over the batch, and this loss is a mean.
        weights = [*network.posterior.parameters(), *network.decoder.parameters()]
        groups: list[dict[str, Any]] = [
            {"params": weights, "weight_decay": recipe.weight_decay / recipe.batch},
            {"params": [network.graph.logits]},
        ]
        optimizer = torch.optim.Adam(groups, recipe.learning_rate, fused=True)
        schedule = Schedule(recipe.steps, recipe.batch, decay=recipe.decay)
        return train(network, loss_of, len(real), [optimizer], schedule, self.hardware, options)

    def draw(self, rows: int, random: torch.Generator, steps: int | None) -> Tensors:
        network, space = self.network, self.network.space
        latent = torch.randn(rows, space.columns, generator=random, device=self.hardware.device)
        # In float32, as bfloat16 would put every number on a grid of a few hundred values.
        output = network.decoder(latent, network.graph())
        return {
            "scalars": network.centre + network.scale * output[:, : space.scalars],
            "choices": space.draw_choices(output, self.recipe.temperature, random),
        }
