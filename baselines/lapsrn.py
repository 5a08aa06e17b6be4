"""LapSRN: Lai et al., "Deep Laplacian Pyramid Networks for Fast and Accurate Super-Resolution", CVPR 2017."""

import torch
from torch import Tensor, nn

from harness import Citation, Method
from harness.layers import identity
from harness.layers.blocks import conv

from . import WEIGHTS


def _bilinear(channels: int) -> nn.ConvTranspose2d:
    """A learnable x2 enlargement that starts as bilinear in each channel."""
    layer = nn.ConvTranspose2d(channels, channels, 4, 2, 1, bias=False)
    taps = torch.tensor([0.25, 0.75, 0.75, 0.25])
    layer.weight.data = torch.eye(channels)[..., None, None] * torch.outer(taps, taps)
    return layer


class LapSRN(nn.Module):
    """One level of the pyramid: an enlarged image plus a predicted residual."""

    def __init__(self) -> None:
        super().__init__()
        self.conv_input = conv(3, 64, bias=False)
        self.features = nn.Sequential()
        for layer in (*(conv(64, 64, bias=False) for _ in range(10)), _bilinear(64)):
            self.features.extend([layer, nn.LeakyReLU(0.2, inplace=True)])
        self.residual = conv(64, 3, bias=False)
        self.enlarge = _bilinear(3)
        for layer in self.modules():  # type: ignore[assignment]
            if isinstance(layer, nn.Conv2d):
                nn.init.kaiming_normal_(layer.weight, mode="fan_out")

    def forward(self, x: Tensor) -> Tensor:
        shallow = nn.functional.leaky_relu(self.conv_input(x), 0.2)
        return self.enlarge(x) + self.residual(self.features(shallow))

    def start_near_identity(self) -> None:
        identity.see_edges(self.conv_input, 4)
        for layer in self.features:
            if isinstance(layer, nn.Conv2d):
                identity.add_identity(layer, 0.2)
        identity.quieten(self.residual, 0.005)


METHOD = Method(
    LapSRN,
    "LapSRN",
    WEIGHTS / "lapsrn.safetensors",
    Citation(
        "Lai, Wei-Sheng and Huang, Jia-Bin and Ahuja, Narendra and Yang, Ming-Hsuan",
        "Deep Laplacian Pyramid Networks for Fast and Accurate Super-Resolution",
        "IEEE Conference on Computer Vision and Pattern Recognition",
        2017,
    ),
    recipe={"loss": "charbonnier"},
    renames=[
        (r"^convt_[FIR]2\.", None),  # the x4 level, which TextZoom's code stores and never runs
        (r"^convt_F1\.0\.cov_block\.", "features."),
        (r"^convt_R1\.", "residual."),
        (r"^convt_I1\.", "enlarge."),
    ],
)
