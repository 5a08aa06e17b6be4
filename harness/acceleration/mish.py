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
        if not ctx.needs_input_grad[0]:
            return gate.mul_(x)
        ctx.save_for_backward(gate.addcmul(sigmoid.mul_(x), 1 - gate * gate))
        return gate.mul_(x)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Tensor:
        return gradient * ctx.saved_tensors[0]


class FastMish(nn.Mish):
    @staticmethod
    def suits(layer: Any) -> bool:
        return not layer.inplace

    def forward(self, x: Tensor) -> Tensor:
        return _Mish.apply(x)
