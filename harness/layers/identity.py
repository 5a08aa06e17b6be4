"""Starting weights with which a network already enlarges its input, so that training only has to sharpen it.

A module takes part by defining `start_near_identity()`.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn

# Quadratic interpolation a quarter of a pixel before and after a sample.
_TAPS = torch.tensor([[5, 30, -3], [-3, 30, 5]]) / 32


@torch.no_grad()
def start_near_identity(network: nn.Module) -> None:
    for part in reversed(list(network.modules())):
        if callable(start := getattr(part, "start_near_identity", None)):
            start()


def quieten(layer: nn.Conv2d | nn.BatchNorm2d | nn.Linear, factor: float) -> None:
    layer.weight.mul_(factor)
    if layer.bias is not None:
        layer.bias.zero_()


def add_identity(conv: nn.Conv2d, noise: float) -> None:
    """Keep `noise` of the random weights, around a kernel that copies its input."""
    quieten(conv, noise)
    conv.weight.add_(nn.init.dirac_(torch.empty_like(conv.weight)))


def see_edges(conv: nn.Conv2d, gain: float = 2) -> None:
    """Make a first layer's filters blind to flat colour, and weigh the mask little."""
    quieten(conv, gain * conv.weight.shape[-1] ** 0.5)
    rows, columns = (torch.arange(side) - side // 2 for side in conv.kernel_size)
    conv.weight.mul_((-(rows[:, None].square() + columns.square()) / 8).exp())
    conv.weight.sub_(conv.weight.mean((2, 3), keepdim=True))
    conv.weight[:, 3:] *= 0.1


def pass_through(conv: nn.Conv2d, channels: int = 3) -> None:
    """The first output channels copy the first input channels."""
    conv.weight[:channels] = nn.init.dirac_(torch.empty_like(conv.weight[:channels]))
    if conv.bias is not None:
        conv.bias[:channels] = 0


def interpolate(spread: nn.Conv2d, channel: int, colour: int, gain: float = 1, bias: float = 0) -> None:
    """After the pixel shuffle, `channel` of a sub-pixel convolution is its input `colour`, enlarged."""
    outputs = slice(4 * channel, 4 * channel + 4)
    spread.weight[outputs] = 0
    spread.weight[outputs, colour] = gain * torch.einsum("ay,bx->abyx", _TAPS, _TAPS).flatten(0, 1)
    if spread.bias is not None:
        spread.bias[outputs] = bias


def enlarge(spread: nn.Conv2d, tail: nn.Conv2d) -> None:
    """Carry channels 0-2 through a sub-pixel convolution and a linear tail."""
    quieten(spread, 1)
    spread.weight[:, :3] = 0
    for colour in range(3):
        interpolate(spread, colour, colour)
    add_identity(tail, 0.05)


def enlarge_through_tanh(spread: nn.Conv2d, activation: Callable[[Tensor], Tensor], tail: nn.Conv2d) -> None:
    """The same with an activation before the tail and a tanh after it.

    Each colour takes three channels with their own gain and bias, which the tail mixes so as to undo both.
    """
    gains, biases = (1.0, 2.0, 4.0), (0.5, -1.2, -3.6)
    levels = torch.linspace(0, 0.98, 64)[:, None]
    hinges = activation(levels * torch.tensor(gains) + torch.tensor(biases))
    slope = 1 - levels.square()  # how much an error before the tanh shows after it
    basis = torch.cat([hinges, torch.ones_like(levels)], 1) * slope
    mix = torch.linalg.solve(basis.T @ basis + 1e-3 * torch.eye(4), basis.T @ (levels.atanh() * slope))[:, 0]
    quieten(spread, 1)
    quieten(tail, 0.05)
    spread.weight[:, :3] = 0
    tail.weight[:, :9] = 0
    for channel in range(9):
        colour, hinge = divmod(channel, 3)
        interpolate(spread, channel, colour, gains[hinge], biases[hinge])
        tail.weight[colour, channel, tail.kernel_size[0] // 2, tail.kernel_size[1] // 2] = mix[hinge]
    if tail.bias is not None:
        tail.bias[:3] = mix[3]
