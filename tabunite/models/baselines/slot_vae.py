"""What TVAE and GOGGLE share as variational autoencoders (Kingma and Welling 2014) of one-hot points.

q(z | x) = N(mu(x), diag sigma(x)^2),  KL(q || N(0, I)) = sum(mu^2 + sigma^2 - 1 - log sigma^2) / 2
"""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from tabunite.models.gan.space import PointSpace
from tabunite.models.neural import perceptron


class GaussianPosterior(nn.Module):
    def __init__(self, widths: Sequence[int], latent: int) -> None:
        super().__init__()
        self.layers = perceptron([*widths, 2 * latent])

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """A draw of z for each row, and the divergence from the prior per row."""
        mean, log_variance = self.layers(points).float().chunk(2, dim=1)
        deviation = (log_variance / 2).exp()
        divergence = (mean.square() + deviation.square() - 1 - log_variance).sum() / (2 * len(points))
        return mean + deviation * torch.randn_like(mean), divergence


def cross_entropy(space: PointSpace, output: Tensor, points: Tensor) -> Tensor:
    """Of all the choices together, per row."""
    return -(points[:, space.scalars :] * space.log_probabilities(output)).sum() / len(points)


def scaled_steps(full_steps: int, rows: int) -> int:
    """`full_steps` from 30,000 rows up, fewer in proportion below, and never too few to converge."""
    return max(full_steps * min(rows, 30_000) // 30_000, full_steps // 20, 1_000)
