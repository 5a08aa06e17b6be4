"""Folds each batch norm into the convolution before it, found by watching one forward pass."""

from collections import Counter
from collections.abc import Callable
from contextlib import ExitStack
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import fuse_conv_bn_weights
from torch.overrides import TorchFunctionMode


class _Uses(TorchFunctionMode):
    """Counts how often each tensor goes into an operation that gives tensors."""

    def __init__(self) -> None:
        super().__init__()
        self.counts: Counter[Tensor] = Counter()

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if not isinstance(result, int | torch.Size | torch.dtype | torch.device):
            for argument in (*args, *(kwargs or {}).values()):
                items = argument if isinstance(argument, list | tuple) else [argument]
                self.counts.update(item for item in items if isinstance(item, Tensor))
        return result


class FoldedNorm(nn.BatchNorm2d):
    """A batch norm whose work the convolution before it now does."""

    def forward(self, x: Tensor) -> Tensor:
        return x


def fold_norms(network: nn.Module, call: Callable[[nn.Module], object]) -> None:
    """Only where the convolution's weights and output serve that norm and nothing else."""
    if not any(type(layer) is nn.BatchNorm2d for layer in network.modules()):
        return
    made_by: dict[Tensor, Any] = {}
    fed: list[tuple[Any, Tensor]] = []
    with ExitStack() as hooks, _Uses() as uses:
        for layer in network.modules():
            if type(layer) is nn.Conv2d:
                hooks.enter_context(layer.register_forward_hook(lambda conv, _, y: made_by.update({y: conv})))
            elif type(layer) is nn.BatchNorm2d and layer.track_running_stats and not layer.training:
                hooks.enter_context(layer.register_forward_pre_hook(lambda norm, x: fed.append((norm, x[0]))))
        call(network)
    for norm, x in fed:
        conv = made_by.get(x)
        if conv is not None and uses.counts[x] == uses.counts[conv.weight] == uses.counts[norm.running_mean] == 1:
            statistics = norm.running_mean, norm.running_var, norm.eps, norm.weight, norm.bias
            conv.weight, conv.bias = fuse_conv_bn_weights(conv.weight, conv.bias, *statistics)
            norm.__class__ = FoldedNorm
