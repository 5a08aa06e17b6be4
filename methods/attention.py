"""Channel and spatial attention on NxCxHxW.

Means are sums, and gates are laid out like channels-last features, so that no gradient has to be transposed.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.layers.blocks import conv


class ChannelAttention(nn.Module):
    """RCAN's (Zhang et al., ECCV 2018)."""

    def __init__(self, width: int, reduction: int = 16) -> None:
        super().__init__()
        narrow = width // reduction
        self.gate = nn.Sequential(nn.Linear(width, narrow), nn.ReLU(), nn.Linear(narrow, width), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.gate(x.sum((2, 3)) / (x.shape[2] * x.shape[3]))[..., None, None]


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
        """NxHxWxC, with length 1 along the axis."""
        pixels, along = x.permute(0, 2, 3, 1), (0, 3, 1, 2)[self.axis]
        if self.axis == 1:
            largest = pixels.amax(along)
        else:
            window = (x.shape[2], 1) if self.axis == 2 else (1, x.shape[3])
            places = F.max_pool2d(x.detach(), window, return_indices=True)[1].permute(0, 2, 3, 1).squeeze(along)
            largest = pixels.flatten(1, 2).gather(1, places)
        pooled = torch.stack([pixels.sum(along) / x.shape[self.axis], largest], 1)
        # The kernel runs down the channels first.
        scores = self.conv(pooled) if self.axis == 1 else self.conv(pooled.mT).mT
        return self.norm(scores.contiguous()).sigmoid().squeeze(1).unsqueeze(along)

    def forward(self, x: Tensor) -> Tensor:
        return _scale(x, self.gate(x))


def _scale(x: Tensor, gate: Tensor) -> Tensor:
    return (x.permute(0, 2, 3, 1) * gate).permute(0, 3, 1, 2)


class TripletAttention(nn.Module):
    """Misra et al., WACV 2021: the mean of three such gates, one for each pair of axes."""

    def __init__(self) -> None:
        super().__init__()
        self.channel, self.row, self.column = (SpatialAttention(axis, normalise=True) for axis in (1, 2, 3))

    def forward(self, x: Tensor) -> Tensor:
        return _scale(x, self.channel.gate(x) / 3 + self.row.gate(x) / 3 + self.column.gate(x) / 3)
