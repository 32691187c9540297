"""The discrete slots' codes, and what a slot's own noisy code says about its state in closed form.

Every tensor in this package has one *column* for each table row, and the states of all slots stacked down
its rows. Sums within a slot are then sparse products, which cost the same for a state however wide the table.
"""

import math
from typing import Self

import numpy as np
import torch
from scipy import sparse
from scipy.special import ndtri
from torch import Tensor
from torch.nn.functional import embedding_bag

from tabunite.encoding.codebooks import analog_bits
from tabunite.encoding.states import StateEncoder

_LABEL_BITS = 1.5
_RANK_BITS = 1.0
_QUANTILE = 2.2
_LOGIT_LIMIT = 100  # 2^100 and its inverse are ordinary float32 numbers


class _SparseProduct:
    """A fixed sparse matrix that multiplies from the left."""

    def __init__(self, matrix: sparse.spmatrix, device: torch.device) -> None:
        rows = sparse.csr_matrix(matrix, dtype=np.float32)
        self._columns, self._starts, self._values = (
            torch.from_numpy(array).to(device) for array in (rows.indices, rows.indptr[:-1], rows.data)
        )

    def __call__(self, dense: Tensor) -> Tensor:
        if not len(self._starts):
            return dense[:0]
        return embedding_bag(
            self._columns, dense.contiguous(), self._starts, mode="sum", per_sample_weights=self._values
        )


def _stacked(blocks: list[np.ndarray]) -> sparse.spmatrix:
    return sparse.block_diag(blocks, "csr") if blocks else sparse.csr_matrix((0, 0))


def _codebook(shares: np.ndarray, ordered_states: int) -> np.ndarray:
    """Bits of each state's frequency rank; for a wholly discrete number, its normal quantile too."""
    bits = analog_bits(len(shares))[np.argsort(np.argsort(-shares, kind="stable"))]
    codes = bits * _LABEL_BITS
    if ordered_states > 2:
        within = shares[:ordered_states] / shares[:ordered_states].sum()
        scores = np.zeros(len(shares))
        scores[:ordered_states] = ndtri(np.cumsum(within) - within / 2)
        codes = np.column_stack([scores * _QUANTILE, bits * _RANK_BITS])
    return codes - shares @ codes


class Space:
    """Logits are in bits, not nats: exp2 is four times as fast as exp."""

    def __init__(self, encoder: StateEncoder, shares: np.ndarray, device: torch.device) -> None:
        self.shares, self.device = shares, device
        self.sizes = encoder.sizes
        self.continuous = len(encoder.curves)
        starts = np.cumsum([0, *self.sizes])[:-1]
        ordered = [
            len(encoder.numbers[name].states) if name in encoder.numbers and name not in encoder.curves else 0
            for name in encoder.discrete
        ] + [0] * len(encoder.links)
        books = [
            _codebook(shares[s : s + size], n) for s, size, n in zip(starts, self.sizes, ordered, strict=True)
        ]
        codes = _stacked(books)
        members = _stacked([np.ones((size, 1)) for size in self.sizes])
        dimensions = _stacked([np.ones((book.shape[1], 1)) for book in books])
        lengths = np.asarray(codes.multiply(codes).sum(axis=1)).reshape(-1, 1)
        own = sparse.hstack([codes, -members / 2, sparse.csr_matrix(np.c_[-lengths / 2, np.log(shares)])])
        self.width = codes.shape[1]
        self.starts = torch.from_numpy(starts).to(device)[:, None]
        self.prior = torch.from_numpy(shares).float().to(device)[:, None]
        self._slot_of_state = torch.from_numpy(members.indices).to(device)
        self._slot_of_dimension = torch.from_numpy(dimensions.indices).to(device)
        self._own_logits = _SparseProduct(own / math.log(2), device)
        self._sum_dimensions = _SparseProduct(dimensions.T, device)
        self._weigh_codes = _SparseProduct(codes.T, device)
        self.slot_sums = _SparseProduct(members.T, device)

    @classmethod
    def fit(cls, encoder: StateEncoder, indices: np.ndarray, device: torch.device) -> Self:
        counts = [
            np.bincount(slot, minlength=size) + 1e-3
            for slot, size in zip(indices.T, encoder.sizes, strict=True)
        ]
        return cls(encoder, np.concatenate([[], *(count / count.sum() for count in counts)]), device)

    def spread(self, by_slot: Tensor) -> Tensor:
        """Each slot's row, once for each of its states."""
        return by_slot.index_select(0, self._slot_of_state)

    def one_hot(self, indices: Tensor) -> Tensor:
        blank = torch.zeros(len(self.prior), indices.shape[1], device=self.device)
        return blank.scatter_(0, indices + self.starts, 1.0)

    def codes(self, indices: Tensor) -> Tensor:
        return self._weigh_codes(self.one_hot(indices))

    def own_logits(self, x_t: Tensor, t: Tensor) -> Tensor:
        """log prior_k - |x_t - t C_k|^2 / 2 (1 - t)^2, in float32 because its large terms cancel."""
        precision = (1 - t) ** -2
        terms = [
            precision * t * x_t,
            precision * self._sum_dimensions(x_t * x_t),
            precision * t * t,
            torch.ones_like(t),
        ]
        return self._own_logits(torch.cat(terms))

    def odds(self, logits: Tensor) -> Tensor:
        return logits.clamp(-_LOGIT_LIMIT, _LOGIT_LIMIT).exp2_()

    def softmax(self, logits: Tensor) -> Tensor:
        odds = self.odds(logits)
        return odds.mul_(self.spread(self.slot_sums(odds).reciprocal_()))

    def expected_codes(self, logits: Tensor) -> Tensor:
        odds = self.odds(logits)
        return self._weigh_codes(odds).div_(self.slot_sums(odds).index_select(0, self._slot_of_dimension))

    def draw(self, logits: Tensor, uniforms: Tensor) -> Tensor:
        """One state for each slot, by the inverse of its distribution function."""
        drawn = torch.empty(uniforms.shape, dtype=torch.long, device=self.device)
        for slot, own in enumerate(logits.split(self.sizes) if self.sizes else ()):
            cumulative = (own - own.amax(0)).exp2_().T.cumsum(1).contiguous().expand(uniforms.shape[1], -1)
            wanted = uniforms[slot, :, None] * cumulative[:, -1:]
            drawn[slot] = torch.searchsorted(cumulative.contiguous(), wanted)[:, 0]
        return drawn
