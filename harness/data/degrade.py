"""A camera, roughly: optical blur, shake, sharpening and noise. Each image draws its own."""

import math

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..api import LR_SIZE
from .tensors import quantise


class Dice:
    """Seeded random tensors, one value an image unless a shape is given."""

    def __init__(self, rng: np.random.Generator, count: int) -> None:
        self.count = count
        self._generator = torch.Generator().manual_seed(int(rng.integers(2**63)))

    def uniform(self, low: float, high: float, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return low + (high - low) * torch.rand(self.count, *shape, generator=self._generator)

    def normal(self, shape: tuple[int, ...] = (1, 1, 1)) -> Tensor:
        return torch.randn(self.count, *shape, generator=self._generator)

    def chance(self, probability: float) -> Tensor:
        return (self.uniform(0, 1) < probability).float()

    def field(self, channels: int, cells: tuple[int, int], size: tuple[int, ...]) -> Tensor:
        """Smooth noise of `size` that varies over a grid of `cells`."""
        return F.interpolate(self.normal((channels, *cells)), size, mode="bilinear", align_corners=True)


def blur(images: Tensor, sigma: Tensor, stretch: Tensor, dice: Dice) -> Tensor:
    """Blur of about `sigma` rows, and `stretch` times as many columns: a crop is blurred before it is resized."""
    padded = F.pad(images, (16, 16, 8, 8), mode="replicate")
    rows = torch.fft.fftfreq(padded.shape[2])[:, None] * sigma * dice.uniform(0.85, 1.15)
    columns = torch.fft.rfftfreq(padded.shape[3]) * sigma * stretch * dice.uniform(0.85, 1.15)
    squared = 2 * math.pi**2 * (rows.square() + columns.square())
    gaussian = (-squared.clamp(max=30)).exp()
    heavy_tailed = (1 + squared / 2).reciprocal().square()
    defocus = torch.sinc((6 * squared).sqrt() / math.pi) * (-0.1 * squared.clamp(max=100)).exp()
    response = torch.where(dice.chance(0.35) > 0, defocus, gaussian.lerp(heavy_tailed, dice.uniform(0, 1)))
    shake = torch.sinc(2 * (rows * dice.normal() + columns * dice.normal()) * dice.chance(0.3))
    sharpening = 1 + dice.chance(0.5) * dice.uniform(0, 1) * (1 - gaussian)
    spectrum = torch.fft.rfft2(padded) * (response * shake * sharpening)
    return torch.fft.irfft2(spectrum)[..., 8:-8, 16:-16]


def degrade(hr: Tensor, stretch: Tensor, rng: np.random.Generator, sigmas: tuple[float, float]) -> Tensor:
    """Nx3x32x128 -> Nx3x16x64 on the 8-bit grid, with a blur drawn from `sigmas` (in HR rows)."""
    dice = Dice(rng, len(hr))
    gamma = dice.uniform(1, 2.2)  # lenses mix light, not pixel values
    blurred = blur(hr.clamp(min=1e-3) ** gamma, dice.uniform(*sigmas), stretch, dice).clamp(min=1e-6)
    lr = F.interpolate(blurred ** (1 / gamma), LR_SIZE, mode="bicubic", antialias=True)
    contrast = lr.std((2, 3), keepdim=True).mean(1, keepdim=True)
    noise = (
        dice.uniform(0, 0.09) * dice.field(1, (10, 28), LR_SIZE)
        + dice.uniform(0, 0.14) * dice.field(3, (4, 12), LR_SIZE)
        + dice.uniform(0, 0.03) * dice.normal((1, *LR_SIZE))
    )
    return quantise(lr + noise * (contrast + 0.03))
