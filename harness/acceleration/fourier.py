"""Convolutions through a Fourier transform down the columns. Unlike Winograd's, it is stable in bfloat16.

Each frequency takes three real products, at phases a third of a turn apart. The rows are convolved directly.
"""

import math
from functools import cache

import torch
from torch import Tensor
from torch.nn import functional as F


@cache
def _waves(height: int, kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """From a column of the input and of the kernel to the factors of each product, and from those to the output."""
    period, terms = height + kernel // 2, []
    for frequency in range(period // 2 + 1):
        thirds, share = (range(3), 8 / 3) if 2 * frequency % period else (range(1), 1)
        terms += [(math.tau * frequency / period, math.tau * third / 3, share / period) for third in thirds]
    rate, phase, scale = torch.tensor(terms, dtype=torch.float64).split(1, 1)
    rows, taps = rate * torch.arange(height), rate * (torch.arange(kernel) - kernel // 2)
    return (rows + phase).cos().float(), (taps - phase).cos().float(), (scale * (rows - phase).cos()).T.float()


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As an `F.conv2d` that keeps the size, for square kernels, in the precision of `x`."""
    (batch, channels, height, width), kernel = x.shape, weight.shape[2]
    of_input, of_kernel, to_output = _waves(height, kernel)
    with torch.autocast("cpu", enabled=False):
        kernels = (of_kernel @ weight.float().permute(2, 0, 3, 1).flatten(1)).to(x.dtype)
        columns = x.permute(0, 3, 2, 1).flatten(0, 1)
        factors = of_input.to(x.dtype).expand(len(columns), -1, -1).bmm(columns)
        products = F.conv2d(
            factors.view(batch, 1, width, -1).permute(0, 3, 1, 2),
            kernels.view(-1, 1, kernel, channels).permute(0, 3, 1, 2),
            padding=(0, kernel // 2),
            groups=len(of_input),
        )
        by_column = products.permute(0, 2, 3, 1).reshape(len(columns), len(of_input), -1)
        columns = to_output.to(x.dtype).expand(len(columns), -1, -1).bmm(by_column)
    output = columns.view(batch, width, height, -1).permute(0, 3, 2, 1).contiguous(memory_format=torch.channels_last)
    return output if bias is None else output + bias.to(x.dtype)[:, None, None]
