"""Per-image MSE and SSIM."""

from functools import cache

import torch
from torch import Tensor


def mse(output: Tensor, target: Tensor) -> Tensor:
    """NxCxHxW -> N, on the 0-1 scale."""
    return (output - target).square().mean((1, 2, 3))


@cache
def _window(side: int, device: torch.device) -> Tensor:
    """The 11-tap Gaussian of sigma 1.5 under zero padding, as a banded matrix."""
    with torch.inference_mode(False):
        positions = torch.arange(side, dtype=torch.float64)
        distance = (positions[:, None] - positions).abs()
        total = (-torch.arange(-5, 6, dtype=torch.float64).square() / 4.5).exp().sum()
        return ((-distance.square() / 4.5).exp() * (distance <= 5) / total).float().to(device)


def ssim(output: Tensor, target: Tensor) -> Tensor:
    """NxCxHxW -> N. Borders are zero-padded and kept, as in TextZoom's code."""
    rows, columns = (_window(side, output.device) for side in output.shape[2:])
    moments = torch.stack([output, target, output * output + target * target, output * target])
    mean_x, mean_y, squares, product = rows @ (moments @ columns)
    means_product, means_squares = mean_x * mean_y, mean_x * mean_x + mean_y * mean_y
    luminance = (2 * means_product + 1e-4) / (means_squares + 1e-4)
    structure = (2 * (product - means_product) + 9e-4) / (squares - means_squares + 9e-4)
    return (luminance * structure).mean((1, 2, 3))
