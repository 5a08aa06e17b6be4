"""Channel and spatial attention on NxCxHxW."""

import torch
from torch import Tensor, nn

from harness.layers.blocks import conv


class ChannelAttention(nn.Module):
    """RCAN's (Zhang et al., ECCV 2018)."""

    def __init__(self, width: int, reduction: int = 16) -> None:
        super().__init__()
        narrow = width // reduction
        self.gate = nn.Sequential(nn.Linear(width, narrow), nn.ReLU(), nn.Linear(narrow, width), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.mean((2, 3)))[..., None, None]


class SpatialAttention(nn.Module):
    """CBAM's (Woo et al., ECCV 2018): a 7x7 convolution over the mean and maximum along one axis.

    Along the height or the width instead of the channels, it is a branch of triplet attention.
    """

    def __init__(self, axis: int = 1, normalise: bool = False) -> None:
        super().__init__()
        self.axis = axis
        self.conv = conv(2, 1, 7, bias=False)
        self.norm = nn.BatchNorm2d(1) if normalise else nn.Identity()

    def gate(self, x: Tensor) -> Tensor:
        pooled = torch.stack([x.mean(self.axis), x.amax(self.axis)], 1)
        return self.norm(self.conv(pooled)).sigmoid().squeeze(1).unsqueeze(self.axis)

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x)


class TripletAttention(nn.Module):
    """Misra et al., WACV 2021: the mean of three such gates, one for each pair of axes."""

    def __init__(self) -> None:
        super().__init__()
        self.channel, self.row, self.column = (SpatialAttention(axis, normalise=True) for axis in (1, 2, 3))

    def forward(self, x: Tensor) -> Tensor:
        return x * (self.channel.gate(x) / 3 + self.row.gate(x) / 3 + self.column.gate(x) / 3)
