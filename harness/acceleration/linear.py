"""Matrix products through oneDNN. The BLAS that torch calls runs at a third of its rate on AMD processors."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F

_SMALLEST = 1 << 20  # multiplications; below this, setting oneDNN up costs more than it saves
_HAS_ONEDNN = hasattr(torch.ops.mkldnn, "_linear_pointwise")


def is_plain_inference(x: Tensor) -> bool:
    """Float32 on a CPU, with no gradients to keep."""
    return x.is_cpu and x.dtype == torch.float32 and not (torch.is_grad_enabled() or torch.is_autocast_enabled("cpu"))


def linear(x: Tensor, weight: Tensor, bias: Tensor | None = None) -> Tensor:
    """As `F.linear`."""
    if _HAS_ONEDNN and x.ndim > 1 and x.numel() * len(weight) >= _SMALLEST and is_plain_inference(x):
        # On a strided weight, oneDNN falls back to code that is a thousand times slower.
        return torch.ops.mkldnn._linear_pointwise(x.contiguous(), weight.contiguous(), bias, "none", [], "")
    return F.linear(x, weight, bias)


class FastLinear(nn.Linear):
    @staticmethod
    def suits(layer: Any) -> bool:
        return _HAS_ONEDNN

    def forward(self, x: Tensor) -> Tensor:
        return linear(x, self.weight, self.bias)
