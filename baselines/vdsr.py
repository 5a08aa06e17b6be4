"""VDSR: Kim et al., "Accurate Image Super-Resolution Using Very Deep Convolutional Networks", CVPR 2016."""

from torch import Tensor, nn
from torch.nn import functional as F

from harness import Citation, Method
from harness.layers import identity
from harness.layers.blocks import conv

from . import WEIGHTS


class VDSR(nn.Module):
    """Twenty layers without biases predict what the nearest-neighbour enlargement lacks."""

    def __init__(self) -> None:
        super().__init__()
        self.input = conv(3, 64, bias=False)
        self.layers = nn.ModuleList(conv(64, 64, bias=False) for _ in range(18))
        self.output = conv(64, 3, bias=False)
        for weight in self.parameters():
            nn.init.kaiming_normal_(weight, mode="fan_out")

    def forward(self, x: Tensor) -> Tensor:
        enlarged = F.interpolate(x, scale_factor=2)
        features = self.input(enlarged).relu_()
        for layer in self.layers:
            features = layer(features).relu_()
        return enlarged + self.output(features)

    def start_near_identity(self) -> None:
        identity.see_edges(self.input, 4)
        for layer in self.layers:
            assert isinstance(layer, nn.Conv2d)
            identity.add_identity(layer, 0.1)
        identity.quieten(self.output, 0.005)


METHOD = Method(
    VDSR,
    "VDSR",
    WEIGHTS / "vdsr.safetensors",
    Citation(
        "Kim, Jiwon and Lee, Jung Kwon and Lee, Kyoung Mu",
        "Accurate Image Super-Resolution Using Very Deep Convolutional Networks",
        "IEEE Conference on Computer Vision and Pattern Recognition",
        2016,
    ),
    renames=[(r"^residual_layer\.(\d+)\.conv\.", r"layers.\1.")],
)
