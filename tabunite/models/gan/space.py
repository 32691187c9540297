"""Slots as tensors. A *point* is a row's scalars followed by each of its choices, one-hot."""

from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.bundle import Arrays
from tabunite.encoding.slots import SlotEncoder
from tabunite.errors import check_name

_LEAST_SPREAD = 0.02  # a scalar that hardly varies must not outweigh the others


class PointSpace(nn.Module):
    starts: Tensor  # where in a point each choice begins
    owners: Tensor  # the column behind each place in a point

    def __init__(self, encoder: SlotEncoder) -> None:
        super().__init__()
        self.encoder = encoder
        self.scalars, self.sizes = len(encoder.scalars), list(encoder.choices.values())
        self.width = self.scalars + sum(self.sizes)
        self.columns = len(encoder.columns)
        sizes = torch.tensor(self.sizes, dtype=torch.long)
        numbers = {name: number for number, name in enumerate(encoder.columns)}
        slot_owners = torch.tensor([numbers[name] for name in (*encoder.scalars, *encoder.choices)])
        slot_widths = torch.cat([torch.ones(self.scalars, dtype=torch.long), sizes])
        self.register_buffer("starts", self.scalars + sizes.cumsum(0) - sizes, persistent=False)
        self.register_buffer("owners", slot_owners.repeat_interleave(slot_widths), persistent=False)

    def places(self, *names: str) -> Tensor:
        """Which places in a point belong to these columns."""
        numbers = [list(self.encoder.columns).index(name) for name in names]
        return torch.isin(self.owners, torch.tensor(numbers, dtype=torch.long, device=self.owners.device))

    def label(self, asked: str, allowed: list[str]) -> list[str]:
        """The column that a GAN treats as the class: the one asked for, else the last category, else none."""
        return [check_name("label column", asked, allowed)] if asked else self.encoder.categories[-1:]

    def activate(self, logits: Tensor, temperature: float) -> Tensor:
        """A generator's output as a point: tanh on the scalars, and a Gumbel-softmax draw of each choice."""
        scalars, options = self._split(logits)
        drawn = self._by_choice(partial(torch.softmax, dim=0), _with_gumbel_noise(options) / temperature)
        return torch.cat([scalars.tanh(), drawn], dim=1)

    def log_probabilities(self, logits: Tensor) -> Tensor:
        """Of every option within its choice."""
        return self._by_choice(partial(torch.log_softmax, dim=0), self._split(logits)[1])

    def reconstruction_loss(self, output: Tensor, points: Tensor) -> Tensor:
        """Squared error of the scalars and cross-entropy of the choices, per column."""
        scalars, options = self._split(points)
        squares = (self._split(output)[0] - scalars).square().sum()
        return (squares - (options * self.log_probabilities(output)).sum()) / (len(points) * self.columns)

    def harden(self, logits: Tensor) -> dict[str, Tensor]:
        """The draw of `activate`, as the encoder's arrays."""
        return {"scalars": self._split(logits)[0].tanh(), "choices": self.draw_choices(logits)}

    def draw_choices(
        self, logits: Tensor, temperature: float = 1.0, random: torch.Generator | None = None
    ) -> Tensor:
        """An option of each choice, drawn from its softmax; at temperature 0, the likeliest."""
        noisy = _with_gumbel_noise(self._split(logits)[1], temperature, random)
        choices = torch.empty(len(logits), len(self.sizes), dtype=torch.int32, device=logits.device)
        for number, options in enumerate(noisy.split(self.sizes, dim=1)):
            choices[:, number] = options.argmax(dim=1)
        return choices

    def _split(self, points: Tensor) -> tuple[Tensor, ...]:
        return points.float().split([self.scalars, self.width - self.scalars], dim=1)

    def _by_choice(self, normalise: Callable[[Tensor], Tensor], options: Tensor) -> Tensor:
        """Not `Slots.softmax`, which clamps logits: divided by a low temperature, these go far past that."""
        if not self.sizes:
            return options
        # Rows along the inner axis: a CPU vectorises that, and cannot a choice's handful of options.
        return torch.cat([normalise(choice) for choice in options.T.contiguous().split(self.sizes)]).T


class RealPoints:
    """The training rows. They are kept as indices, and a batch is made one-hot when it is asked for."""

    def __init__(self, space: PointSpace, arrays: Arrays | dict[str, Tensor]) -> None:
        self.space, device = space, space.owners.device
        self.scalars = torch.as_tensor(arrays["scalars"], device=device).contiguous()
        self.hot = (torch.as_tensor(arrays["choices"], device=device) + space.starts).contiguous()

    def __len__(self) -> int:
        return len(self.scalars)

    def __getitem__(self, rows: Tensor) -> Tensor:
        padded = functional.pad(self.scalars[rows], (0, self.space.width - self.space.scalars))
        return padded.scatter_(1, self.hot[rows], 1.0)

    def mean(self) -> Tensor:
        """The mean point: each scalar's mean, and each option's share of the rows."""
        means = torch.bincount(self.hot.flatten(), minlength=self.space.width) / len(self)
        means[: self.space.scalars] = self.scalars.mean(dim=0)
        return means


class Standardise(nn.Module):
    """Gives the scalars of real points mean 0 and deviation 1.

    A long tail squeezes most of a min-max scaled column against -1. Read as it is, and the more so in
    bfloat16, it looks constant to a network.
    """

    centre: Tensor
    scale: Tensor

    def __init__(self, real: RealPoints) -> None:
        super().__init__()
        options, centre = (0, real.space.width - real.space.scalars), real.scalars.mean(dim=0)
        spread = (real.scalars - centre).square().mean(dim=0).sqrt()
        self.register_buffer("centre", functional.pad(centre, options))
        self.register_buffer("scale", functional.pad(spread.clamp(min=_LEAST_SPREAD), options, value=1.0))

    def forward(self, points: Tensor) -> Tensor:
        return (points - self.centre) / self.scale


def draw_one_hot(odds: Tensor, rows: int) -> Tensor:
    """Vectors whose one is placed by `odds`. With no odds, as in a table without labels, they are empty."""
    vectors = odds.new_zeros(rows, len(odds))
    return vectors.scatter_(1, odds.multinomial(rows, True)[:, None], 1.0) if len(odds) else vectors


def _with_gumbel_noise(logits: Tensor, scale: float = 1.0, random: torch.Generator | None = None) -> Tensor:
    uniform = torch.rand(logits.shape, generator=random, device=logits.device).clamp_(min=1e-20)
    return logits.sub(uniform.log_().neg_().log_(), alpha=scale)
