"""Mish from one sigmoid, which costs a fraction of softplus and tanh on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn


def _gate(x: Tensor) -> tuple[Tensor, Tensor]:
    """s = sigmoid(x), and tanh(softplus(x)) = s (2 - s) / (2 - s (2 - s))."""
    sigmoid = x.sigmoid()
    top = (2 - sigmoid).mul_(sigmoid)
    return sigmoid, top.div_(2 - top)


class _Mish(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor) -> Tensor:
        sigmoid, gate = _gate(x)
        ctx.save_for_backward(x, gate.addcmul(sigmoid.mul_(x), 1 - gate * gate))
        return gate.mul_(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        x, slope = ctx.saved_tensors
        if torch.is_grad_enabled():  # a gradient penalty differentiates this again
            return torch.autograd.grad(nn.functional.mish(x), x, gradient, create_graph=True)[0]
        return gradient * slope


class FastMish(nn.Mish):
    @staticmethod
    def suits(layer: Any) -> bool:
        return not layer.inplace

    def forward(self, x: Tensor) -> Tensor:
        if torch.is_grad_enabled():
            return _Mish.apply(x)
        return x.neg().sigmoid_().square_().add_(1).reciprocal_().mul_(2).sub_(1).mul_(x)  # the same, in one buffer
