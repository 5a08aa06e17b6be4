"""TBSRN's feature enhancer, which is also MTSR's FET: self-attention over all 16x64 positions."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.acceleration.attention import attention
from harness.api import LR_SIZE
from harness.layers.identity import quieten

HEADS = 4


def position_code(channels: int) -> Tensor:
    """1024xC: the column, then the row, each as alternating sines and cosines (MTSR, eq. 5-6)."""
    rates = 10000 ** (-torch.arange(0, channels // 2, 2) / (channels // 2))
    angles = torch.cartesian_prod(*map(torch.arange, LR_SIZE)).flip(1)[..., None] * rates
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)


def _project(layer: Any, features: Tensor, code: Tensor) -> Tensor:
    """A linear layer on the features and the code joined. A batch shares the code, so its part is computed once."""
    of_features, of_code = layer.weight.tensor_split([features.shape[2]], 1)
    return F.linear(features, of_features) + F.linear(code, of_code, layer.bias)


class UnbiasedNorm(nn.Module):
    """Not the stock layer norm: the deviation is unbiased, and epsilon is added outside the root."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(torch.ones(width)), nn.Parameter(torch.zeros(width))

    def forward(self, x: Tensor) -> Tensor:
        if x.dtype == torch.bfloat16:  # at this precision the place of epsilon is lost, and the stock kernel is faster
            weight = self.weight * (1 - 1 / x.shape[-1]) ** 0.5
            return F.layer_norm(x, weight.shape, weight, self.bias, 1e-12)
        centred = x - x.mean(-1, keepdim=True)
        deviation = torch.linalg.vector_norm(centred, dim=-1, keepdim=True) / (x.shape[-1] - 1) ** 0.5
        scaled = centred * (deviation + 1e-6).reciprocal()
        return torch.addcmul(self.bias.to(x.dtype), scaled, self.weight.to(x.dtype))


class Attention(nn.Module):
    """Scaled dot-product attention on NxHx1024xD (MTSR, eq. 8-10)."""

    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.dropout = dropout

    def forward(self, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        return attention(query, key, value, self.dropout * self.training)


class FeatureEnhancer(nn.Module):
    """One transformer layer on NxCx16x64. Without `attention` of its own, it appends a position code."""

    code: Tensor

    def __init__(self, channels: int, dropout: float, attention: nn.Module | None = None) -> None:
        super().__init__()
        self.register_buffer("code", position_code(channels)[:, : 0 if attention else None], persistent=False)
        width = channels + self.code.shape[1]
        self.projections = nn.ModuleList(nn.Linear(width, width) for _ in "qkvo")
        self.attention = attention or Attention(dropout)
        self.norm1, self.norm2 = UnbiasedNorm(width), UnbiasedNorm(width)
        self.expand, self.contract = nn.Linear(width, width), nn.Linear(width, width)
        self.dropout = nn.Dropout(dropout)
        self.linear = nn.Linear(width, channels)
        for weight in (weight for weight in self.parameters() if weight.ndim == 2):
            nn.init.xavier_uniform_(weight)

    def forward(self, x: Tensor) -> Tensor:
        features, code = x.flatten(2).mT, self.code.to(x.dtype)
        tokens = torch.cat([features, code.expand(len(x), -1, -1)], 2)
        *inputs, output = self.projections
        projected = (_project(layer, features, code) if self.training else layer(tokens) for layer in inputs)
        mixed = self.attention(*(part.unflatten(2, (HEADS, -1)).transpose(1, 2) for part in projected))
        tokens = self.norm1(tokens + output(mixed.transpose(1, 2).flatten(2)))
        tokens = self.norm2(tokens + self.contract(self.dropout(self.expand(tokens).relu_())))
        return self.linear(tokens).unflatten(1, LR_SIZE).permute(0, 3, 1, 2)

    def start_near_identity(self) -> None:
        """The output starts small, and with the features rather than the position code."""
        for layer in (self.projections[3], self.contract):
            assert isinstance(layer, nn.Linear)
            quieten(layer, 0.1)
        quieten(self.linear, 0.01)
        self.linear.weight.add_(0.1 * torch.eye(*self.linear.weight.shape))
