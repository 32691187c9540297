"""The network, which learns only what the other columns add to a slot's own closed-form posterior."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn.functional import hardtanh, silu

from tabunite.models.stateflow.recipe import Recipe
from tabunite.models.stateflow.space import Space
from tabunite.training.hardware import Hardware

_TIME_FEATURES = 8
_GATE_LIMIT = 4.0  # each block squares its input, so without a limit one odd row overflows
_SHARPNESS_LIMIT = 3  # the other columns narrow a score's deviation by at most e^3
_SCORE_GAIN = 3  # a number's score is one feature among its many sines, and the most telling


@dataclass(frozen=True)
class Given:
    """Clean cells for the first rows of a batch: state indices, normal scores, and which are given."""

    indices: Tensor
    scores: Tensor
    has_index: Tensor
    has_score: Tensor

    def __getitem__(self, rows: slice | Tensor) -> "Given":
        return Given(*(part[:, rows] for part in vars(self).values()))


class Posterior(NamedTuple):
    """Of x_1 given x_t: `own + learned` are the states' logits; each score is Gaussian."""

    own: Tensor
    learned: Tensor
    mean: Tensor
    log_deviation: Tensor

    @property
    def logits(self) -> Tensor:
        return self.learned.float() + self.own


class _Layer(nn.Module):
    def __init__(self, inputs: int, outputs: int, deviation: float) -> None:
        super().__init__()
        self.weight = nn.Parameter(torch.randn(outputs, inputs) * deviation)
        self.bias = nn.Parameter(torch.zeros(outputs, 1))

    def forward(self, columns: Tensor) -> Tensor:
        return torch.addmm(self.bias, self.weight, columns)


class _GatedBlock(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = width * 3 // 2
        self.up = _Layer(width, 2 * hidden, (3 * width) ** -0.5)
        self.down = nn.Parameter(torch.randn(width, hidden) * (3 * hidden) ** -0.5)

    def forward(self, columns: Tensor) -> Tensor:
        gate, value = hardtanh(self.up(columns), -_GATE_LIMIT, _GATE_LIMIT).chunk(2)
        return torch.addmm(columns, self.down, silu(gate) * value)


class Network(nn.Module):
    frequencies: Tensor
    time_frequencies: Tensor

    def __init__(self, space: Space, recipe: Recipe) -> None:
        super().__init__()
        states, scores = len(space.prior), space.continuous
        frequencies = torch.logspace(math.log10(1.5), math.log10(16), recipe.frequencies)
        self.register_buffer("frequencies", frequencies.view(-1, 1, 1))
        self.register_buffer("time_frequencies", math.pi * torch.arange(1.0, _TIME_FEATURES + 1)[:, None])
        inputs = states + scores * (2 + 2 * recipe.frequencies) + _TIME_FEATURES
        self.read = _Layer(inputs, recipe.width, 0.5 * (len(space.sizes) + 3 * scores + 4) ** -0.5)
        self.blocks = nn.Sequential(*(_GatedBlock(recipe.width) for _ in range(recipe.blocks)))
        # From zero, so that every marginal is right before the first step.
        self.write = _Layer(recipe.width, states + 2 * scores, 0.0)

    def forward(
        self, space: Space, hardware: Hardware, x_t: Tensor, t: Tensor, given: Given | None = None
    ) -> Posterior:
        noisy_codes, noisy_scores = x_t.split([space.width, space.continuous])
        own = space.own_logits(noisy_codes, t)
        variance = t * t + (1 - t) ** 2
        own_mean, own_deviation = noisy_scores * (t / variance), (1 - t) * variance.rsqrt()
        features = self._features(
            space, hardware.dtype, space.softmax(own), own_mean, own_deviation, t, given
        )
        with hardware.autocast():
            output = self.write(self.blocks(self.read(features)))
        learned, shift, sharpness = output.split([len(own), space.continuous, space.continuous])
        sharpness = _SHARPNESS_LIMIT * (sharpness.float() / (2 * _SHARPNESS_LIMIT)).tanh()
        return Posterior(own, learned, own_mean + own_deviation * shift, own_deviation.log() - sharpness)

    def _features(
        self,
        space: Space,
        dtype: torch.dtype,
        chances: Tensor,
        mean: Tensor,
        deviation: Tensor,
        t: Tensor,
        given: Given | None,
    ) -> Tensor:
        """What each slot's own evidence says. A given cell is the same evidence without doubt."""
        deviation = deviation.expand_as(mean)
        if given is not None:
            rows = given.indices.shape[1]
            chances[:, :rows].lerp_(space.one_hot(given.indices), space.spread(given.has_index.float()))
            mean, deviation = mean.clone(), deviation.clone()
            mean[:, :rows].lerp_(given.scores, given.has_score.float())
            deviation[:, :rows] *= ~given.has_score
        # The expected sine of a Gaussian score: fine waves fade in as the noise fades out.
        angles = mean * self.frequencies
        fading = (
            (deviation.square() * (self.frequencies.square() / (-2 * math.log(2)))).clamp_(min=-40).exp2_()
        )
        parts = [
            chances.sub_(space.prior),
            mean * _SCORE_GAIN,
            deviation - 0.6,
            angles.sin().mul_(fading).flatten(0, 1),
            angles.cos_().mul_(fading).flatten(0, 1),
            (t * self.time_frequencies).cos_(),
        ]
        features = torch.empty(sum(map(len, parts)), t.shape[1], dtype=dtype, device=t.device)
        for target, part in zip(features.split([len(part) for part in parts]), parts, strict=True):
            target.copy_(part)
        return features
