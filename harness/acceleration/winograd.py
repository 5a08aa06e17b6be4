"""Convolutions in 4x4 tiles, with a quarter of the multiplications or fewer (Lavin and Gray, CVPR 2016).

The transforms are sparse matrices, applied down the columns and then along the rows. Padding is part of them.
"""

from functools import cache, lru_cache
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn import functional as F

TILE = 4
# Where the polynomials are evaluated, by kernel size. Opposite pairs make the transforms sparse.
POINTS = {3: (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2), 5: (0, 1, -1, 1 / 2, -1 / 2, 2, -2)}
_PART = 1 << 18  # input values at a time, so that their transforms stay in the cache


@cache
def _matrices(kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """From a tile of the input, of the kernel and of the output to its values at the points and at infinity."""
    points = torch.tensor(POINTS[kernel], dtype=torch.float64)

    def evaluate(terms: int) -> Tensor:
        return torch.cat([torch.vander(points, terms, increasing=True), torch.eye(terms)[-1:]])

    return evaluate(len(points) + 1).inverse().T.round(decimals=12), evaluate(kernel), evaluate(TILE)


class _Sparse(NamedTuple):
    """A matrix in compressed rows. `embedding_bag` applies it twice as fast as a sparse product does."""

    columns: Tensor
    starts: Tensor
    values: Tensor

    @staticmethod
    def of(rows: Tensor, columns: Tensor, values: Tensor) -> "_Sparse":
        order, counts = rows.argsort(stable=True), rows.bincount()
        return _Sparse(columns[order].int(), (counts.cumsum(0) - counts).int(), values[order].float())


@lru_cache(maxsize=64)
def _transform(matrix: Tensor, lines: int, length: int) -> tuple[_Sparse, _Sparse]:
    """(line, position) -> (point, line, tile), and its transpose."""
    tiles, padding = length // TILE, (matrix.shape[1] - TILE) // 2
    point, line, tile, tap = torch.cartesian_prod(*map(torch.arange, (len(matrix), lines, tiles, matrix.shape[1]))).T
    position, values = TILE * tile + tap - padding, matrix[point, tap]
    kept = (values != 0) & (position >= 0) & (position < length)
    rows, columns = ((point * lines + line) * tiles + tile)[kept], (line * length + position)[kept]
    return _Sparse.of(rows, columns, values[kept]), _Sparse.of(columns, rows, values[kept])


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, matrix: _Sparse, transpose: _Sparse) -> Tensor:
        ctx.reverse = transpose, matrix
        table = x.detach().contiguous()
        return F.embedding_bag(matrix.columns, table, matrix.starts, mode="sum", per_sample_weights=matrix.values)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Product.apply(gradient, *ctx.reverse), None, None


def _convolve_part(x: Tensor, kernels: Tensor, of_input: Tensor, of_output: Tensor) -> Tensor:
    """NxHxWxC -> NxOxHxW, with one CxO matrix of `kernels` for each pair of points."""
    batch, height, width, channels = x.shape
    lines = len(of_input) * batch * height // TILE
    tiles = _Product.apply(x.reshape(batch * height, -1), *_transform(of_input, batch, height))
    tiles = _Product.apply(tiles.view(-1, channels), *_transform(of_input, lines, width))
    products = tiles.view(len(kernels), -1, channels).bmm(kernels)
    output = _Product.apply(products.flatten(0, 1), *_transform(of_output, lines, width)[::-1])
    output = _Product.apply(output.view(lines, -1), *_transform(of_output, batch, height)[::-1])
    return output.view(batch, height, width, -1).permute(0, 3, 1, 2)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As a float32 `F.conv2d` that keeps the size, for 3x3 or 5x5 kernels and sides that 4 divides."""
    of_input, of_kernel, of_output = _matrices(weight.shape[2])
    taps = weight.permute(3, 2, 1, 0).flatten(0, 1)
    kernels = torch.tensordot(torch.kron(of_kernel, of_kernel).float(), taps, 1)
    parts = x.permute(0, 2, 3, 1).split(max(1, _PART // x[0].numel()))
    output = torch.cat([_convolve_part(part, kernels, of_input, of_output) for part in parts])
    return output if bias is None else output.add_(bias[:, None, None])
