"""Between stored pixels and what networks take and give."""

import torch
from torch import Tensor

from .images import Pixels


def to_float(pixels: Pixels) -> Tensor:
    """NxHxWx3 bytes -> a new Nx3xHxW tensor in [0, 1]."""
    return torch.tensor(pixels).permute(0, 3, 1, 2).contiguous() / 255


def _levels(images: Tensor) -> Tensor:
    return (images.clamp(0, 1) * 255).round()


def quantise(images: Tensor) -> Tensor:
    """What saving as 8 bits and reading back would give."""
    return _levels(images) / 255


def to_pixels(images: Tensor) -> Pixels:
    """Nx3xHxW floats -> NxHxWx3 bytes."""
    return _levels(images).byte().permute(0, 2, 3, 1).contiguous().cpu().numpy()


def with_mask(images: Tensor) -> Tensor:
    """Append TextZoom's mask: 1 where Pillow's 8-bit grey is at most its mean over the image."""
    red, green, blue = _levels(images).long().split(1, dim=1)
    grey = (19595 * red + 38470 * green + 7471 * blue + 32768) >> 16
    mask = grey * grey[0].numel() <= grey.sum((2, 3), keepdim=True)
    return torch.cat([images, mask.to(images.dtype)], 1)
