"""Training: the likelihood of a row's clean slots, given a noisy copy of the row."""

import math
from typing import Any

import torch
from torch import Tensor

from tabunite.bundle import Arrays
from tabunite.encoding.states import StateEncoder
from tabunite.models.stateflow.batches import Batch, Batches
from tabunite.models.stateflow.network import Network, Posterior
from tabunite.models.stateflow.recipe import Recipe
from tabunite.models.stateflow.space import Space
from tabunite.training.hardware import Hardware
from tabunite.training.loop import Optimizer, Schedule, train
from tabunite.training.options import TrainingLog, TrainOptions
from tabunite.training.shampoo import Shampoo
from tabunite.training.stopping import HeldOutStop, split_rows

_HELD_OUT_DRAWS = 3_072


class _CrossEntropy(torch.autograd.Function):
    """Summed over all slots at once. The gradient, softmax less one-hot, falls out of the forward pass."""

    @staticmethod
    def forward(
        context: Any, learned: Tensor, own: Tensor, space: Space, indices: Tensor, weights: Tensor
    ) -> Tensor:
        logits = learned.float() + own
        odds = space.odds(logits)
        sums, true = space.slot_sums(odds), indices + space.starts
        weights = weights * math.log(2)
        context.gradient = (
            odds.mul_(space.spread(weights / sums)).scatter_add_(0, true, -weights).to(learned.dtype)
        )
        return ((sums.log2() - logits.gather(0, true)) * weights).sum()

    @staticmethod
    def backward(context: Any, *upstream: Tensor) -> tuple[Tensor | None, ...]:
        return context.gradient.mul_(upstream[0]), None, None, None, None


def _loss(space: Space, posterior: Posterior, batch: Batch) -> Tensor:
    """Nats a row, over the slots that were not given."""
    size, helped = batch.t.shape[1], batch.given.indices.shape[1]
    asked = torch.full((len(batch.indices) + len(batch.scores), size), 1 / size, device=space.device)
    asked[:, :helped] *= ~torch.cat([batch.given.has_index, batch.given.has_score])
    asked_index, asked_score = asked.split([len(batch.indices), len(batch.scores)])
    misses = (batch.scores - posterior.mean) * (-posterior.log_deviation).exp()
    gaussian = ((misses.square() / 2 + posterior.log_deviation - (1 - batch.t).log()) * asked_score).sum()
    return gaussian + _CrossEntropy.apply(posterior.learned, posterior.own, space, batch.indices, asked_index)


def _optimizers(network: Network, recipe: Recipe, hardware: Hardware) -> list[Optimizer]:
    named = dict(network.named_parameters())
    matrices = [named.pop(name) for name in list(named) if recipe.shampoo and not name.endswith("bias")]
    adam = torch.optim.AdamW(
        named.values(), recipe.learning_rate, betas=(0.9, 0.99), weight_decay=0, fused=True
    )
    return (
        [adam, Shampoo(matrices, recipe.learning_rate, recipe.weight_decay, hardware.dtype)]
        if matrices
        else [adam]
    )


def fit_network(
    encoder: StateEncoder,
    space: Space,
    arrays: Arrays,
    recipe: Recipe,
    hardware: Hardware,
    options: TrainOptions,
) -> tuple[Network, TrainingLog]:
    held_out, taught = split_rows(len(arrays["indices"]), options, hardware.device)
    owners = [*encoder.discrete, *(None for _ in encoder.links), *encoder.curves]
    batches = Batches(
        space, arrays, taught, [at for at, name in enumerate(owners) if name in options.context.given]
    )
    # Fixed noise, so that two checks differ only by the weights.
    repeated = held_out.repeat(math.ceil(_HELD_OUT_DRAWS / len(held_out)))[:_HELD_OUT_DRAWS]
    checks = [batches.noisy(rows, 0) for rows in repeated.split(1_024)]

    def loss_on(network: Network, batch: Batch) -> Tensor:
        return _loss(space, network(space, hardware, batch.x_t, batch.t, batch.given), batch)

    network = Network(space, recipe).to(hardware.device)
    stop = HeldOutStop(
        network,
        lambda average: sum(loss_on(average, batch).item() for batch in checks) / len(checks),
        recipe.steps,
        recipe.tolerance * (len(space.sizes) + space.continuous),
    )
    log = train(
        network,
        lambda rows: loss_on(network, batches.noisy(taught[rows], min(recipe.given_share, 1))),
        len(taught),
        _optimizers(network, recipe, hardware),
        Schedule(recipe.steps, recipe.batch, warmup=min(20 / recipe.steps, 0.2), decay=1.0),
        hardware,
        options,
        after_step=stop,
        carried=[stop],
    )
    stop.check(log.steps)
    return stop.approved, log
