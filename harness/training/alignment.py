"""TextZoom's pairs are two photographs, a few pixels and a shade apart. This brings HR onto LR."""

from dataclasses import replace

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ..data.dataset import Subset
from ..data.tensors import to_float, to_pixels


def _standardise(images: Tensor) -> Tensor:
    centred = images - images.mean((2, 3), keepdim=True)
    return centred / (centred.square().mean((2, 3), keepdim=True) + 1e-6).sqrt()


def _move(images: Tensor, shifts: Tensor, mode: str) -> Tensor:
    """`shifts` is Nx2x2: the change of scale and the offset, for x and for y."""
    theta = torch.cat([torch.diag_embed(1 + shifts[..., 0]), shifts[..., 1:]], 2)
    grid = F.affine_grid(theta, list(images.shape), align_corners=False)
    return F.grid_sample(images, grid, mode, "border", align_corners=False)


def _align(lr: Tensor, hr: Tensor) -> Tensor:
    fixed = _standardise(lr.mean(1, keepdim=True))
    moving = F.avg_pool2d(F.pad(hr.mean(1, keepdim=True), (1, 1, 1, 1), mode="replicate"), 4, 2)
    shifts = torch.zeros(len(lr), 2, 2, requires_grad=True)
    optimizer = torch.optim.Adam([shifts], betas=(0.5, 0.9))
    for rate in np.linspace(0.012, 0.001, 24):
        optimizer.param_groups[0]["lr"] = rate
        optimizer.zero_grad()
        correlation = (_standardise(_move(moving, shifts, "bilinear")) * fixed).mean((1, 2, 3))
        (2 * shifts[..., 0].square().sum() + 0.5 * shifts[..., 1].square().sum() - correlation.sum()).backward()
        optimizer.step()
    moved = _move(hr, shifts.detach(), "bicubic")
    return moved + lr.mean((2, 3), keepdim=True) - moved.mean((2, 3), keepdim=True)


def align(pairs: Subset) -> Subset:
    """Shift and scale each HR image to correlate best with its LR image, and give it that mean colour."""
    chunks = [slice(start, start + 128) for start in range(0, len(pairs), 128)]
    aligned = [to_pixels(_align(to_float(pairs.lr[chunk]), to_float(pairs.hr[chunk]))) for chunk in chunks]
    return replace(pairs, hr=np.concatenate(aligned))
