"""The feature sharing transformer (FST): hard attention from the SR branch into the reconstruction branch."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness.layers.identity import quieten


def _patches(features: Tensor) -> Tensor:
    """NxCxHxW -> Nx(H/2 W/2)x4C: patches of 2x2 that do not overlap."""
    count, channels, height, width = features.shape
    split = features.permute(0, 2, 3, 1).reshape(count, height // 2, 2, width // 2, 2 * channels)
    return split.transpose(2, 3).reshape(count, -1, 4 * channels)


def _as_map(patches: Tensor, height: int, width: int) -> Tensor:
    split = patches.view(len(patches), height // 2, width // 2, 2, -1).transpose(2, 3)
    return split.reshape(len(patches), height, width, -1).permute(0, 3, 1, 2)


class FeatureSharing(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.conv = nn.Conv2d(2 * width, width, 1)

    def forward(self, query: Tensor, source: Tensor) -> Tensor:
        """Both NxCxHxW. `source` is the paper's key and value."""
        height, width = query.shape[2:]
        values = _patches(source)
        relevance = F.normalize(_patches(query), dim=2) @ F.normalize(values, dim=2).mT  # eq. 1
        confidence, best = relevance.max(2, keepdim=True)  # eq. 3 and 2
        transferred = _as_map(values.gather(1, best.expand_as(values)), height, width)
        gate = _as_map(confidence.repeat(1, 1, 4), height, width)
        return torch.addcmul(query, self.conv(torch.cat([query, transferred], 1)), gate)  # eq. 4

    def start_near_identity(self) -> None:
        quieten(self.conv, 0.1)
