"""Contextual relative position encoding for the FET (eq. 11-13 and Appendix B), after Wu et al., ICCV 2021."""

import math
from functools import cache
from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.api import LR_SIZE

_ALPHA, _BETA, _GAMMA = 4, 8, 32


def piecewise(distance: Tensor) -> Tensor:
    """The paper's g: exact up to alpha, then logarithmic, and constant at beta from gamma on."""
    size = distance.abs()
    far = _ALPHA + (size / _ALPHA).log() / math.log(_GAMMA / _ALPHA) * (_BETA - _ALPHA)
    return (distance.sign() * torch.where(size <= _ALPHA, size, far).round().clamp(max=_BETA)).long()


@cache
def buckets(kind: str, device: torch.device) -> tuple[Tensor, ...]:
    """For each table, the 1024x1024 rows that pairs of positions use (eq. A2, A4, A5)."""
    with torch.inference_mode(False):
        places = torch.cartesian_prod(*map(torch.arange, LR_SIZE)).float().to(device)
        offsets = places[:, None] - places
        if kind == "euclidean":
            return (piecewise(offsets.norm(dim=2)),)
        return tuple(piecewise(offsets[..., axis]) + _BETA for axis in (0, 1))


class RelativeAttention(nn.Module):
    """Attention on NxHx1024xD with learned vectors by relative position, in the scores and in the values."""

    def __init__(self, kind: Literal["euclidean", "cross"], heads: int, depth: int, dropout: float) -> None:
        super().__init__()
        self.kind, self.dropout = kind, dropout
        shape = (1, heads, _BETA + 1, depth) if kind == "euclidean" else (2, heads, 2 * _BETA + 1, depth)
        self.for_scores, self.for_values = nn.Parameter(torch.zeros(shape)), nn.Parameter(torch.zeros(shape))

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        scaled = query * query.shape[-1] ** -0.5
        return torch.stack([self._one_image(*parts) for parts in zip(scaled, key, value, strict=True)])

    def _one_image(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        indices = [index.expand(len(query), -1, -1) for index in buckets(self.kind, query.device)]
        scores = query @ key.mT
        for table, index in zip(self.for_scores, indices, strict=True):
            scores = scores + (query @ table.mT).gather(2, index)
        weights = F.dropout(scores.softmax(-1), self.dropout, self.training)
        mixed = weights @ value
        for table, index in zip(self.for_values, indices, strict=True):
            totals = weights.new_zeros(*weights.shape[:2], table.shape[1], dtype=table.dtype)
            mixed = mixed + totals.scatter_add(2, index, weights.to(table.dtype)) @ table
        return mixed
