"""SRResNet's frame, which TSRN and its successors fill with blocks of their own."""

from collections.abc import Iterable, Mapping
from typing import Any

from torch import Tensor, nn

from ..weights import count_indices
from . import identity, rectifier
from .blocks import Upsampler, conv

WIDTH = 64
RENAMES = (
    *rectifier.RENAMES,
    (r"^block1\.", "head."),
    *((rf"^block{index + 2}\.", f"blocks.{index}.") for index in range(5)),
    (r"^block7\.", "body."),
    (r"^block8\.0\.", "upsampler."),
    (r"^block8\.1\.", "tail."),
    (r"\.prelu\.", ".activation."),
)


class Skeleton(nn.Module):
    """NxCx16x64 -> NxCx32x128 in (-1, 1). The spatial transformer acts in training only."""

    def __init__(
        self,
        blocks: Iterable[nn.Module],
        activation: nn.Module,
        mask: bool,
        stn: bool,
        stn_view: tuple[int, int] = (32, 64),
    ) -> None:
        super().__init__()
        channels = 4 if mask else 3
        self.stn = rectifier.TrainingRectifier(channels, stn_view) if stn else nn.Identity()
        self.head = nn.Sequential(conv(channels, WIDTH, 9), nn.PReLU())
        self.blocks = nn.Sequential(*blocks)
        self.body = nn.Sequential(conv(WIDTH, WIDTH), nn.BatchNorm2d(WIDTH))
        self.upsampler = Upsampler(WIDTH, activation)
        self.tail = conv(WIDTH, channels, 9)

    def forward(self, x: Tensor) -> Tensor:
        shallow = self.head(self.stn(x))
        return self.tail(self.upsampler(shallow + self.body(self.blocks(shallow)))).tanh()

    def start_near_identity(self) -> None:
        (first, _), (_, norm) = self.head, self.body
        assert isinstance(first, nn.Conv2d) and isinstance(norm, nn.BatchNorm2d)
        identity.see_edges(first)
        identity.pass_through(first)
        identity.quieten(norm, 0.1)
        norm.weight[:3] = 0
        identity.enlarge_through_tanh(self.upsampler.conv, self.upsampler.activation, self.tail)


def read_options(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    return {
        "mask": tensors["head.0.weight"].shape[1] == 4,
        "stn": any(key.startswith("stn.") for key in tensors),
        "blocks": count_indices(tensors, "blocks."),
    }
