"""Exact rewrites that every network gets alike, plugins too. They need no compiler.

A stock layer is made faster by giving it a subclass, so its parameters and their names stay as they are.
"""

import copy
from collections.abc import Callable

import torch
from torch import nn

from .convolutions import NarrowConv, WideConv
from .folding import fold_norms
from .gru import FastGRU
from .linear import FastLinear
from .mish import FastMish
from .prelu import FastPReLU

Faster = NarrowConv | WideConv | FastGRU | FastLinear | FastMish | FastPReLU


def _swap_layers(network: nn.Module, *subclasses: type[Faster]) -> None:
    for layer in network.modules():
        for subclass in subclasses:
            if type(layer) is subclass.__base__ and subclass.suits(layer):
                layer.__class__ = subclass
        if type(layer) in (nn.Conv2d, nn.ConvTranspose2d, NarrowConv, WideConv):
            layer.to(memory_format=torch.channels_last)


def duplicate(network: nn.Module, share_weights: bool = False) -> nn.Module:
    """A deep copy, also of layers that keep computed tensors, as weight normalisation does."""
    held = [value for layer in network.modules() for value in vars(layer).values()]
    memo = {
        id(value): value.detach().clone() for value in held if isinstance(value, torch.Tensor) and not value.is_leaf
    }
    memo |= {id(weight): weight for weight in network.parameters() if share_weights}
    return copy.deepcopy(network, memo)


def for_training(network: nn.Module) -> nn.Module:
    """Speed up a network in place."""
    if next(network.parameters()).is_cpu:
        _swap_layers(network, NarrowConv, WideConv, FastGRU, FastMish, FastPReLU)
    return network


def for_inference(network: nn.Module, device: torch.device, call: Callable[[nn.Module], object]) -> nn.Module:
    """A faster copy of a network in eval mode. `call` runs it once, to show how its layers connect.

    A submodule with a `fold_for_inference()` method rewrites itself first.
    """
    fast = duplicate(network).requires_grad_(False)
    for part in list(fast.modules()):
        if callable(fold := getattr(part, "fold_for_inference", None)):
            fold()
    fold_norms(fast, call)
    _swap_layers(fast, *((NarrowConv, FastGRU, FastLinear, FastMish) if device.type == "cpu" else ()))
    return fast
