"""The output convolution, which a CPU runs well below its peak, rearranged."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def _keeps_size(layer: Any) -> bool:
    plain = layer.stride == layer.dilation == (1, 1) and layer.groups == 1 and layer.padding_mode == "zeros"
    return bool(plain and layer.padding == tuple((side - 1) / 2 for side in layer.kernel_size))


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
        return F.pixel_shuffle(F.conv2d(x, weight, bias, 2, self.padding), 2)
