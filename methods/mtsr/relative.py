"""Contextual relative position encoding for the FET (eq. 11-13 and Appendix B), after Wu et al., ICCV 2021."""

import math
from functools import cache
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.acceleration.attention import attention
from harness.acceleration.linear import linear
from harness.api import LR_SIZE

_ALPHA, _BETA, _GAMMA = 4, 8, 32
_SIGNED = 2 * _BETA + 1  # buckets along one axis


def piecewise(distance: Tensor) -> Tensor:
    """The paper's g: exact up to alpha, then logarithmic, and constant at beta from gamma on."""
    size = distance.abs()
    far = _ALPHA + (size / _ALPHA).log() / math.log(_GAMMA / _ALPHA) * (_BETA - _ALPHA)
    return (distance.sign() * torch.where(size <= _ALPHA, size, far).round().clamp(max=_BETA)).long()


@cache
def _layout(device: torch.device) -> tuple[Tensor, Tensor, Tensor]:
    """The bucket of each pair of the 1024 positions by distance (eq. A2); that of each position and each of the
    16 rows and 64 columns (eq. A4, A5); and which row and column each position is on, as 1024x80 zeros and ones.
    """
    with torch.inference_mode(False):
        places = torch.cartesian_prod(*map(torch.arange, LR_SIZE)).float()
        offsets = [places[:, axis, None] - torch.arange(side) for axis, side in enumerate(LR_SIZE)]
        by_line = torch.cat([piecewise(part) + _BETA + axis * _SIGNED for axis, part in enumerate(offsets)], 1)
        by_distance = piecewise((places[:, None] - places).norm(dim=2))
        return by_distance.to(device), by_line.to(device), (torch.cat(offsets, 1) == 0).to(device)


def _by_bucket(weights: Tensor, index: Tensor, buckets: int) -> Tensor:
    """The weights of each query, summed for each bucket."""
    return weights.new_zeros(*weights.shape[:-1], buckets, dtype=torch.float32).scatter_add(-1, index, weights.float())


class RelativeAttention(nn.Module):
    """Attention on NxHx1024xD with learned vectors by relative position, in the scores and in the values."""

    def __init__(self, kind: Literal["euclidean", "cross"], heads: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.kind, self.dropout = kind, dropout
        shape = heads, _BETA + 1 if kind == "euclidean" else 2 * _SIGNED, depth
        self.for_scores, self.for_values = nn.Parameter(torch.zeros(shape)), nn.Parameter(torch.zeros(shape))

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scaled = query * query.shape[-1] ** -0.5
        mix = self._euclidean if self.kind == "euclidean" else self._cross
        mixed, totals = mix(scaled, key, value, scaled @ self.for_scores.mT)
        return mixed + totals @ self.for_values

    def _euclidean(self, query: Tensor, key: Tensor, value: Tensor, biases: Tensor) -> tuple[Tensor, Tensor]:
        """The mixed values, and the weight on each bucket."""
        index, mixed, totals = _layout(query.device)[0], [], []
        for q, k, v, bias in zip(*(x.flatten(0, 1) for x in (query, key, value, biases)), strict=True):
            weights = F.dropout((linear(q, k) + bias.gather(1, index)).softmax(1), self.dropout, self.training)
            mixed.append(linear(weights, v.T))
            totals.append(_by_bucket(weights, index, bias.shape[1]))
        return torch.stack(mixed).view(query.shape), torch.stack(totals).view(biases.shape)

    def _cross(self, query: Tensor, key: Tensor, value: Tensor, biases: Tensor) -> tuple[Tensor, Tensor]:
        """The same by plain attention: a key's row and column, appended to it, pick out the query's biases."""
        index, lines = (x.expand(*query.shape[:2], -1, -1) for x in _layout(query.device)[1:])
        wide = torch.cat([query, biases.gather(3, index)], 3)
        key, value = (torch.cat([x, lines.to(x.dtype)], 3) for x in (key, value))
        both = attention(wide * wide.shape[3] ** 0.5, key, value, self.dropout * self.training)
        mixed, on_lines = both.tensor_split([query.shape[3]], 3)
        return mixed, _by_bucket(on_lines, index, biases.shape[3])
