"""SRCNN: Dong et al., "Learning a Deep Convolutional Network for Image Super-Resolution", ECCV 2014."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from harness import Citation, Method
from harness.layers import identity
from harness.layers.blocks import conv

from . import WEIGHTS


class SRCNN(nn.Module):
    """Three layers after a nearest-neighbour enlargement (the paper's is bicubic; TextZoom's is not)."""

    def __init__(self) -> None:
        super().__init__()
        self.conv1, self.conv2, self.conv3 = conv(3, 64, 9), conv(64, 32, 1), conv(32, 3, 5)

    def forward(self, x: Tensor) -> Tensor:
        return self.conv3(self.conv2(self.conv1(F.interpolate(x, scale_factor=2)).relu_()).relu_())

    def start_near_identity(self) -> None:
        identity.see_edges(self.conv1)
        identity.pass_through(self.conv1)
        identity.quieten(self.conv2, 2)
        self.conv2.weight[:, :3] = 0
        identity.pass_through(self.conv2)
        identity.quieten(self.conv3, 0.05)
        taps = torch.tensor([0, 0.25, 0.5, 0.25, 0])  # turns nearest-neighbour into bilinear
        self.conv3.weight[:, :3] = torch.eye(3)[..., None, None] * torch.outer(taps, taps)


METHOD = Method(
    SRCNN,
    "SRCNN",
    WEIGHTS / "srcnn.safetensors",
    Citation(
        "Dong, Chao and Loy, Chen Change and He, Kaiming and Tang, Xiaoou",
        "Learning a Deep Convolutional Network for Image Super-Resolution",
        "European Conference on Computer Vision",
        2014,
    ),
)
