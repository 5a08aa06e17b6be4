"""TSRMAN: Lu et al., "Real Scene Text Image Super-Resolution Based on Multi-Scale and Attention Fusion", 2023."""

from torch import Tensor, nn
from torch.nn import functional as F

from harness import Citation, Method
from harness.acceleration.convolutions import convolve
from harness.layers import skeleton
from harness.layers.blocks import conv

from . import WEIGHTS
from .attention import ChannelAttention, SpatialAttention
from .recurrent import LineGRU
from .tsrn import SequentialBlock

WIDTH = skeleton.WIDTH


class MRA(nn.Module):
    """Three times [multi-scale block, batch norm, PReLU, channel attention], spatial attention, a GRU.

    A multi-scale block sums 1x1, 3x3 and 5x5 convolutions, which is one 5x5 convolution with the
    summed kernels. The three blocks share the 1x1 and the 5x5 (section 3.2).
    """

    def __init__(self, multi_scale: bool, attention: bool) -> None:
        super().__init__()
        self.convs = nn.ModuleList(conv(WIDTH, WIDTH) for _ in range(3))
        self.shared = nn.ModuleList(conv(WIDTH, WIDTH, kernel) for kernel in (1, 5) if multi_scale)
        self.gates = nn.ModuleList(
            nn.Sequential(nn.BatchNorm2d(WIDTH), nn.PReLU(), ChannelAttention(WIDTH) if attention else nn.Identity())
            for _ in range(3)
        )
        self.spatial = SpatialAttention() if attention else nn.Identity()
        self.gru = LineGRU(WIDTH, "rows")

    def _summed(self, own: nn.Module) -> dict[str, Tensor]:
        parts = [dict(layer.named_parameters()) for layer in (own, *self.shared)]
        kernels = [F.pad(part["weight"], [(5 - part["weight"].shape[-1]) // 2] * 4) for part in parts]
        return {"weight": sum(kernels[1:], kernels[0]), "bias": sum((p["bias"] for p in parts[1:]), parts[0]["bias"])}

    def forward(self, x: Tensor) -> Tensor:
        features = x
        for own, gate in zip(self.convs, self.gates, strict=True):
            if self.shared:
                summed = self._summed(own)
                features = gate(convolve(features, **summed))
            else:
                features = gate(own(features))
        return x + self.gru(self.spatial(features))

    def fold_for_inference(self) -> None:
        for index, own in enumerate(list(self.convs) if self.shared else []):
            self.convs[index] = conv(WIDTH, WIDTH, 5)
            self.convs[index].load_state_dict(self._summed(own), assign=True)
        self.shared = nn.ModuleList()


def build(
    mask: bool = True, stn: bool = True, blocks: int = 5, multi_scale: bool = True, attention: bool = True
) -> nn.Module:
    """With neither `multi_scale` nor `attention` this is TSRN, the baseline of the paper's Table 2."""
    body = [MRA(multi_scale, attention) if multi_scale or attention else SequentialBlock() for _ in range(blocks)]
    return skeleton.Skeleton(body, nn.Mish(), mask, stn)


METHOD = Method(
    build,
    "TSRMAN",
    WEIGHTS / "tsrman.safetensors",
    Citation(
        "Lu and Wei and Ma and Xue and Fu",
        "Real Scene Text Image Super-Resolution Based on Multi-Scale and Attention Fusion",
        "Journal of Information Processing Systems",
        2023,
    ),
    note="reimplemented from the paper",
    recipe={"loss": "mse+gradient", "batch_size": 64, "beta1": 0.9},
    studies={
        "tsrman-depth": {f"{count} MRA": {"blocks": count} for count in range(3, 8)},
        "tsrman-components": {
            "TSRN": {"multi_scale": False, "attention": False},
            "multi-scale": {"attention": False},
            "attention": {"multi_scale": False},
            "both": {},
        },
    },
)
