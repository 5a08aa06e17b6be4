"""PReLU with one slope, whose backward pass torch does not vectorise on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn


class _PReLU(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(x, slope)
        return nn.functional.leaky_relu(x, float(slope))

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor]:
        x, slope = ctx.saved_tensors
        if torch.is_grad_enabled():  # a gradient penalty differentiates this again
            to_x = gradient.where(x > 0, gradient * slope[0])
        else:
            to_x = torch.ops.aten.leaky_relu_backward(gradient, x, float(slope), False)
        return to_x, x.clamp_max(0).mul_(gradient).sum(dtype=slope.dtype).view(1)


class FastPReLU(nn.PReLU):
    @staticmethod
    def suits(layer: Any) -> bool:
        return bool(layer.num_parameters == 1)

    def forward(self, x: Tensor) -> Tensor:
        return _PReLU.apply(x, self.weight)
