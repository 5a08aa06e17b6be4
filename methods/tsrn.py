"""TSRN: Wang et al., "Scene Text Image Super-Resolution in the Wild", ECCV 2020."""

from torch import Tensor, nn

from harness import Citation, Method
from harness.layers import skeleton
from harness.layers.blocks import NormalisedBlock

from . import WEIGHTS
from .recurrent import LineGRU


class SequentialBlock(NormalisedBlock):
    """The residual goes down each column; the sum then goes along each row, with no bypass."""

    def __init__(self) -> None:
        super().__init__(skeleton.WIDTH, nn.Mish())
        self.gru1, self.gru2 = LineGRU(skeleton.WIDTH, "columns"), LineGRU(skeleton.WIDTH, "rows")

    def forward(self, x: Tensor) -> Tensor:
        return self.gru2(x + self.gru1(self.residual(x)))


def build(mask: bool = True, stn: bool = True, blocks: int = 5) -> nn.Module:
    return skeleton.Skeleton([SequentialBlock() for _ in range(blocks)], nn.Mish(), mask, stn)


METHOD = Method(
    build,
    "TSRN",
    WEIGHTS / "tsrn.safetensors",
    Citation(
        "Wang, Wenjia and Xie, Enze and Liu, Xuebo and Wang, Wenhai and Liang, Ding and Shen, Chunhua and Bai, Xiang",
        "Scene Text Image Super-Resolution in the Wild",
        "European Conference on Computer Vision",
        2020,
    ),
    recipe={"loss": "mse+gradient"},
    renames=skeleton.RENAMES,
    read_options=skeleton.read_options,
)
