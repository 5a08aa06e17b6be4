"""EDSR: Lim et al., "Enhanced Deep Residual Networks for Single Image Super-Resolution", CVPRW 2017."""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor, nn

from harness import Citation, Method
from harness.layers import identity
from harness.layers.blocks import PlainBlock, Upsampler, conv
from harness.weights import count_indices

from . import WEIGHTS


def _mean_shift(sign: int) -> nn.Conv2d:
    """A frozen colour map. It is a full convolution because TextZoom's checkpoints hold random ones."""
    shift = nn.Conv2d(3, 3, 1).requires_grad_(False)
    shift.load_state_dict(
        {"weight": torch.eye(3)[..., None, None], "bias": sign * torch.tensor([0.4488, 0.4371, 0.4040])}
    )
    return shift


class EDSR(nn.Module):
    """The defaults are the paper's baseline; the STISR papers use `blocks=32,width=256`."""

    def __init__(self, blocks: int = 16, width: int = 64) -> None:
        super().__init__()
        self.sub_mean, self.add_mean = _mean_shift(-1), _mean_shift(1)
        self.conv_input = conv(3, width, bias=False)
        self.residual = nn.Sequential(*(PlainBlock(width, 0.1, bias=False) for _ in range(blocks)))
        self.conv_mid = conv(width, width, bias=False)
        self.upsampler = Upsampler(width, nn.Identity(), bias=False)
        self.conv_output = conv(width, 3, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        shallow = self.conv_input(self.sub_mean(x))
        deep = shallow + self.conv_mid(self.residual(shallow))
        return self.add_mean(self.conv_output(self.upsampler(deep)))

    def start_near_identity(self) -> None:
        identity.see_edges(self.conv_input)
        identity.pass_through(self.conv_input)
        self.conv_mid.weight[:3] = 0
        identity.enlarge(self.upsampler.conv, self.conv_output)


def read_options(tensors: Mapping[str, Tensor]) -> dict[str, Any]:
    return {"blocks": count_indices(tensors, "residual."), "width": len(tensors["conv_mid.weight"])}


def title(options: Mapping[str, Any]) -> str:
    size = options["blocks"], options["width"]
    return {(16, 64): "EDSR-baseline", (32, 256): "EDSR"}.get(size, "EDSR {}x{}".format(*size))


METHOD = Method(
    EDSR,
    title,
    WEIGHTS / "edsr.safetensors",
    Citation(
        "Lim, Bee and Son, Sanghyun and Kim, Heewon and Nah, Seungjun and Lee, Kyoung Mu",
        "Enhanced Deep Residual Networks for Single Image Super-Resolution",
        "IEEE Conference on Computer Vision and Pattern Recognition Workshops",
        2017,
    ),
    recipe={"loss": "l1"},
    renames=[(r"^upscale\.0\.", "upsampler.conv.")],
    read_options=read_options,
)
