"""Convolutions that a CPU runs faster when they are rearranged."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from . import fourier, winograd

_CPU = torch.cpu.get_capabilities()
# The kinds of processor on which tiles were measured. One with AMX has not been tried.
_TILES_PAY = {
    torch.float32: torch.backends.cpu.get_cpu_capability() == "AVX2",
    torch.bfloat16: _CPU.get("avx512_bf16") and not _CPU.get("amx_tile"),
}


def _keeps_size(layer: Any) -> bool:
    plain = layer.stride == layer.dilation == (1, 1) and layer.groups == 1 and layer.padding_mode == "zeros"
    return bool(plain and layer.padding == tuple((side - 1) / 2 for side in layer.kernel_size))


def _learns_in(x: Tensor, dtype: torch.dtype) -> bool:
    """Training in that precision, on channels-last input: the transforms give no other layout."""
    precision = x.dtype == dtype and (dtype == torch.bfloat16 or not torch.is_autocast_enabled("cpu"))
    return precision and torch.is_grad_enabled() and x.is_cpu and x.is_contiguous(memory_format=torch.channels_last)


def _takes_tiles(x: Tensor, dtype: torch.dtype, stride: int = 1) -> bool:
    """Training, with enough tiles to repay transforming the kernels."""
    if not (_TILES_PAY[dtype] and _learns_in(x, dtype)):
        return False
    side = stride * winograd.TILES[dtype]
    return x.shape[2] % side == x.shape[3] % side == 0 and x[:, 0].numel() >= (4 * stride) ** 2 * x.shape[1]


def _takes_waves(x: Tensor) -> bool:
    """Mixed-precision training, on enough short columns to repay the transforms."""
    return _learns_in(x, torch.bfloat16) and 8 <= x.shape[2] <= 32 and len(x) * x.shape[3] >= 256


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As an `F.conv2d` that keeps the size, for 3x3 or 5x5 kernels between many channels."""
    if _takes_tiles(x, torch.float32) or (weight.shape[2] == 3 and _takes_tiles(x, torch.bfloat16)):
        return winograd.convolve(x, weight, bias)
    if weight.shape[2] == 5 and _takes_waves(x):
        return fourier.convolve(x, weight, bias)
    return F.conv2d(x, weight, bias, padding=weight.shape[2] // 2)


class WideConv(nn.Conv2d):
    @staticmethod
    def suits(layer: Any) -> bool:
        return _keeps_size(layer) and layer.kernel_size in ((3, 3), (5, 5)) and min(layer.weight.shape[:2]) >= 32

    def forward(self, x: Tensor) -> Tensor:
        return convolve(x, self.weight, self.bias)


def _pack(x: Tensor) -> Tensor:
    """Each 2x2 pixels become one with four times the channels."""
    blocks = x.unflatten(3, (-1, 2)).unflatten(2, (-1, 2)).permute(0, 2, 4, 3, 5, 1)
    return blocks.flatten(3).permute(0, 3, 1, 2)


class NarrowConv(nn.Conv2d):
    """With at most four outputs, most vector lanes idle. This computes 2x2 pixels at once, at stride 2."""

    @staticmethod
    def suits(layer: Any) -> bool:
        return _keeps_size(layer) and layer.out_channels <= 4 and layer.in_channels >= 32

    def forward(self, x: Tensor) -> Tensor:
        if x.shape[-1] % 2 or x.shape[-2] % 2:
            return super().forward(x)
        shifted = [F.pad(self.weight, (right, 1 - right, down, 1 - down)) for down in (0, 1) for right in (0, 1)]
        weight = torch.stack(shifted, 1).flatten(0, 1)
        bias = None if self.bias is None else self.bias.repeat_interleave(4)
        if self.kernel_size == (9, 9) and _takes_tiles(x, torch.float32, stride=2):
            return F.pixel_shuffle(winograd.convolve(_pack(x), _pack(weight), bias), 2)
        return F.pixel_shuffle(F.conv2d(x, weight, bias, 2, self.padding), 2)
