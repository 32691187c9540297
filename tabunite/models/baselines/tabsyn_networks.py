"""TabSyn's networks (Zhang et al. 2023, appendix D): a transformer VAE over column tokens, and a denoiser.

Tokens are laid out as (channel, column, row). A token has only four channels, so with them innermost a CPU
vectorises neither the layer norm nor the attention; with the rows innermost it vectorises both.
"""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional

from tabunite.models.neural import perceptron


def _uniform(bound: float, *shape: int) -> nn.Parameter:
    return nn.Parameter(torch.empty(shape).uniform_(-bound, bound))


class _TokenLinear(nn.Linear):
    def forward(self, tokens: Tensor) -> Tensor:
        return torch.addmm(self.bias[:, None], self.weight, tokens.flatten(1)).unflatten(1, tokens.shape[1:])


class _TokenNorm(nn.LayerNorm):
    def forward(self, tokens: Tensor) -> Tensor:
        centred = tokens - tokens.mean(dim=0)
        normal = centred * ((centred * centred).mean(dim=0) + self.eps).rsqrt()
        return torch.addcmul(self.bias[:, None, None], normal, self.weight[:, None, None])


class TransformerLayer(nn.Module):
    """One head of attention between a row's columns, then a feed-forward block; each is normalised first."""

    def __init__(self, channels: int, hidden: int, *, is_first: bool) -> None:
        super().__init__()
        # A norm on the raw tokens would hide how large a number is.
        self.attention_norm = nn.Identity() if is_first else _TokenNorm(channels)
        self.query_key_value = _TokenLinear(channels, 3 * channels)
        nn.init.zeros_(self.query_key_value.bias)
        self.feed_norm = _TokenNorm(channels)
        self.widen, self.narrow = _TokenLinear(channels, hidden), _TokenLinear(hidden, channels)

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.query_key_value(self.attention_norm(tokens)).chunk(3)
        affinity = (key[:, :, None] * (query / math.sqrt(len(query)))[:, None]).sum(dim=0)
        tokens = tokens + (affinity.softmax(dim=0) * value[:, :, None]).sum(dim=1)
        flat = self.feed_norm(tokens).flatten(1)
        # The bias as one more input channel: it saves two passes over the largest tensor.
        weight = torch.cat([self.widen.weight, self.widen.bias[:, None]], dim=1)
        hidden = (weight @ functional.pad(flat, (0, 0, 0, 1), value=1.0)).relu_()
        return tokens + self.narrow(hidden).view_as(tokens)


def _transformer(channels: int, hidden: int, layers: int) -> nn.Sequential:
    return nn.Sequential(*(TransformerLayer(channels, hidden, is_first=not n) for n in range(layers)))


class TokenVAE(nn.Module):
    """A number's token is its value times a learned vector, and a label's is looked up. Each adds a bias."""

    starts: Tensor  # where each label column begins among all options

    def __init__(self, numbers: int, sizes: list[int], channels: int, hidden: int, layers: int) -> None:
        super().__init__()
        self.numbers, self.sizes, self.channels = numbers, sizes, channels
        self.width = channels * (numbers + len(sizes))
        self.register_buffer("starts", torch.tensor([0, *sizes]).cumsum(0)[:-1, None], persistent=False)
        bound = channels**-0.5
        self.number_tokens = _uniform(bound, channels, numbers, 1)
        self.label_tokens = _uniform(bound, channels, sum(sizes))
        self.column_tokens = _uniform(bound, channels, numbers + len(sizes), 1)
        self.to_mean = _transformer(channels, hidden, layers)
        self.to_log_variance = _transformer(channels, hidden, layers)
        self.decoder = _transformer(channels, hidden, layers)
        self.number_heads = _uniform(bound, channels, numbers, 1)
        self.label_heads = nn.ModuleList(_TokenLinear(channels, size) for size in sizes)

    def losses(self, numbers: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
        """Reconstruction (mean squared error plus mean cross-entropy), and the KL divergence per latent."""
        tokens = self._tokenize(numbers, labels)
        mean, log_variance = self.to_mean(tokens), self.to_log_variance(tokens)
        spread = (log_variance / 2).exp()
        values, logits = self._detokenize(self.decoder(mean + spread * torch.randn_like(mean)))
        reconstruction = (values - numbers.T).square().sum() / max(numbers.numel(), 1)
        if logits:
            log_shares = torch.cat([each.log_softmax(dim=0) for each in logits])
            reconstruction = reconstruction - log_shares.gather(0, labels.T + self.starts).mean()
        return reconstruction, (mean.square() + spread.square() - log_variance - 1).mean() / 2

    def encode(self, numbers: Tensor, labels: Tensor) -> Tensor:
        """The posterior's mean, as one flat vector for each row."""
        return self.to_mean(self._tokenize(numbers, labels)).flatten(0, 1).T

    def decode(self, latents: Tensor) -> tuple[Tensor, Tensor]:
        """The numbers, and the likeliest labels."""
        tokens = latents.T.contiguous().view(self.channels, -1, len(latents))
        values, logits = self._detokenize(self.decoder(tokens))
        labels = latents.new_empty((len(latents), len(logits)), dtype=torch.long)
        for column, each in enumerate(logits):
            labels[:, column] = each.argmax(dim=0)
        return values.T, labels

    def _tokenize(self, numbers: Tensor, labels: Tensor) -> Tensor:
        options = labels.T + self.starts
        looked_up = self.label_tokens.index_select(1, options.flatten()).view(self.channels, *options.shape)
        return torch.cat([self.number_tokens * numbers.T.contiguous(), looked_up], dim=1) + self.column_tokens

    def _detokenize(self, tokens: Tensor) -> tuple[Tensor, list[Tensor]]:
        of_numbers, of_labels = tokens.split([self.numbers, len(self.sizes)], dim=1)
        logits = [head(token) for head, token in zip(self.label_heads, of_labels.unbind(1), strict=True)]
        return (of_numbers * self.number_heads).sum(dim=0), logits


class LatentMLP(nn.Module):
    """Project, add the noise level's embedding, then layers of 2d, 2d and d."""

    frequencies: Tensor

    def __init__(self, inputs: int, width: int, sinusoids: int) -> None:
        super().__init__()
        self.register_buffer("frequencies", 1e-4 ** (torch.arange(sinusoids) / sinusoids), persistent=False)
        self.project = nn.Linear(inputs, width)
        self.embed = perceptron([2 * sinusoids, 2 * sinusoids, width], nn.SiLU)
        self.layers = perceptron([width, 2 * width, 2 * width, width, inputs], nn.SiLU)

    def forward(self, x: Tensor, level: Tensor) -> Tensor:
        angles = level * self.frequencies
        return self.layers(
            self.project(x) + self.embed(torch.cat([angles.sin(), angles.cos()], dim=1))
        ).float()
