"""Convolutions in tiles, with fewer multiplications (Lavin and Gray, CVPR 2016).

The transforms are sparse matrices, and padding is part of them. Float32 takes 4x4 tiles, which save three quarters or
more. In bfloat16 they have three times the rounding error of 2x2 tiles, which save five ninths.
"""

from functools import cache, lru_cache

import torch
from torch import Tensor

from .sparse import Sparse

TILES = {torch.float32: 4, torch.bfloat16: 2}
# Where the polynomials are evaluated, by the sides of tile and kernel. Opposite pairs make the transforms sparse.
POINTS = {(2, 3): (0, 1, -1), (4, 3): (0, 2 / 3, -2 / 3, 3 / 2, -3 / 2), (4, 5): (0, 1, -1, 1 / 2, -1 / 2, 2, -2)}
_PART = 1 << 18  # input values at a time, so that their transforms stay in the cache


@cache
def _matrices(tile: int, kernel: int) -> tuple[Tensor, Tensor, Tensor]:
    """From a tile of the input, of the kernel and of the output to its values at the points and at infinity."""
    points = torch.tensor(POINTS[tile, kernel], dtype=torch.float64)

    def evaluate(terms: int) -> Tensor:
        return torch.cat([torch.vander(points, terms, increasing=True), torch.eye(terms)[-1:]])

    return evaluate(len(points) + 1).inverse().T.round(decimals=12), evaluate(kernel), evaluate(tile)


def _along(matrix: Tensor, side: int, lines: int, length: int) -> tuple[Tensor, Tensor, Tensor]:
    """The rows, columns and values of (line, position) -> (point, line, tile)."""
    tiles, padding = length // side, (matrix.shape[1] - side) // 2
    point, line, tile, tap = torch.cartesian_prod(*map(torch.arange, (len(matrix), lines, tiles, matrix.shape[1]))).T
    position, values = side * tile + tap - padding, matrix[point, tap]
    kept = (values != 0) & (position >= 0) & (position < length)
    return ((point * lines + line) * tiles + tile)[kept], (line * length + position)[kept], values[kept]


@lru_cache(maxsize=64)
def _transforms(matrix: Tensor, dtype: torch.dtype, batch: int, height: int, width: int) -> list[Sparse]:
    """(image, row, column) -> (two points, image, tile): down the columns, then along the rows.

    In bfloat16 the two steps are one matrix, so that a value is rounded once.
    """
    side = TILES[dtype]
    rows, columns, values = down = _along(matrix, side, batch, height)
    lines = len(matrix) * batch * height // side
    if dtype == torch.float32:
        return [Sparse.of(*down, dtype), Sparse.of(*_along(matrix, side, lines, width), dtype)]
    across, positions, factors = (part[:, None] for part in _along(matrix, side, 1, width))
    tiles = width // side
    rows = (across // tiles * lines + rows) * tiles + across % tiles
    return [Sparse.of(rows.flatten(), (columns * width + positions).flatten(), (values * factors).flatten(), dtype)]


def _convolve_part(x: Tensor, kernels: Tensor, of_input: Tensor, of_output: Tensor) -> Tensor:
    """NxHxWxC -> NxOxHxW, with one CxO matrix of `kernels` for each pair of points."""
    batch, height, width, channels = x.shape
    for transform in _transforms(of_input, x.dtype, batch, height, width):
        x = transform(x)
    x = x.view(len(kernels), -1, channels).bmm(kernels)
    for transform in reversed(_transforms(of_output, x.dtype, batch, height, width)):
        x = transform.transpose()(x)
    return x.view(batch, height, width, -1).permute(0, 3, 1, 2)


def convolve(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """As an `F.conv2d` that keeps the size, in the precision of `x`, for sides that its tile divides."""
    of_input, of_kernel, of_output = _matrices(TILES[x.dtype], weight.shape[2])
    with torch.autocast("cpu", enabled=False):
        taps = weight.float().permute(3, 2, 1, 0).flatten(0, 1)
        kernels = torch.tensordot(torch.kron(of_kernel, of_kernel).float(), taps, 1).to(x.dtype)
        parts = x.permute(0, 2, 3, 1).split(max(1, _PART // x[0].numel()))
        output = torch.cat([_convolve_part(part, kernels, of_input, of_output) for part in parts])
    return output if bias is None else output.add_(bias.to(x.dtype)[:, None, None])
