"""TBSRN: Chen et al., "Scene Text Telescope: Text-Focused Scene Image Super-Resolution", CVPR 2021."""

from torch import Tensor, nn

from harness import Citation, Method
from harness.layers import skeleton
from harness.layers.blocks import NormalisedBlock

from . import WEIGHTS
from .transformer import FeatureEnhancer


class TransformerBlock(NormalisedBlock):
    def __init__(self, dropout: float) -> None:
        super().__init__(skeleton.WIDTH, nn.Mish())
        self.enhancer = FeatureEnhancer(skeleton.WIDTH, dropout)

    def forward(self, x: Tensor) -> Tensor:
        return x + self.enhancer(self.residual(x))

    def start_near_identity(self) -> None:
        """The enhancer's output starts small, so the residual keeps its size beside the position code."""


def build(mask: bool = False, stn: bool = True, blocks: int = 5, dropout: float = 0.1) -> nn.Module:
    return skeleton.Skeleton(
        [TransformerBlock(dropout) for _ in range(blocks)], nn.Mish(), mask, stn, stn_view=(16, 64)
    )


METHOD = Method(
    build,
    "TBSRN",
    WEIGHTS / "tbsrn.safetensors",
    Citation(
        "Chen, Jingye and Li, Bin and Xue, Xiangyang",
        "Scene Text Telescope: Text-Focused Scene Image Super-Resolution",
        "IEEE Conference on Computer Vision and Pattern Recognition",
        2021,
    ),
    recipe={"learning_rate": 1e-4, "batch_size": 16},
    text_focus=True,
    renames=(
        (r"^(conv|bn)\.|\.gru[12]\.|\.compress_attention_linear\.", None),  # stored, and never run
        *skeleton.RENAMES,
        (r"\.feature_enhancer\.", ".enhancer."),
        (r"\.multihead\.linears\.", ".projections."),
        (r"\.mul_layernorm1\.", ".norm1."),
        (r"\.mul_layernorm3\.", ".norm2."),
        (r"\.pff\.w_1\.", ".expand."),
        (r"\.pff\.w_2\.", ".contract."),
        (r"\.a_2$", ".weight"),
        (r"\.b_2$", ".bias"),
    ),
    read_options=skeleton.read_options,
)
