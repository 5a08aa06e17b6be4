"""ASTER's spatial transformer: a localisation network and a thin-plate spline (Shi et al., TPAMI 2019)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..api import LR_SIZE

POINTS = 20
WIDTHS = (32, 64, 128, 256, 256, 256)
RENAMES = (
    (r"^stn_head\.stn_convnet\.", "stn.features."),
    (r"^stn_head\.stn_fc1\.", "stn.hidden."),
    (r"^stn_head\.stn_fc2\.", "stn.output."),
    (r"^tps\.", "stn.tps."),
)


class Sampler(nn.Module):
    """Bilinear `grid_sample` with zero padding. The protocol's corner switch sets `align_corners`."""

    align_corners = True

    def forward(self, images: Tensor, grid: Tensor) -> Tensor:
        return F.grid_sample(images.float(), grid.float(), align_corners=self.align_corners)


def set_corner_alignment(network: nn.Module, aligned: bool) -> None:
    for module in network.modules():
        if isinstance(module, Sampler):
            module.align_corners = aligned


def _two_rows(margin: float) -> Tensor:
    """20x2 points (x, y) along the top and bottom edges."""
    xs = torch.linspace(margin, 1 - margin, POINTS // 2, dtype=torch.float64)
    return torch.cartesian_prod(xs[[0, -1]], xs).flip(1).float()


def _describe(points: Tensor, targets: Tensor) -> Tensor:
    """Nx23: U(r) = r^2 ln r to each target, then 1, x, y."""
    squared = (points[:, None] - targets).square().sum(-1)
    return torch.cat([0.5 * torch.xlogy(squared, squared), torch.ones(len(points), 1), points], 1)


class ThinPlateSpline(nn.Module):
    """Warps images so that 20 source points land on two straight rows."""

    inverse_kernel: Tensor
    padding_matrix: Tensor
    target_coordinate_repr: Tensor

    def __init__(self, size: tuple[int, int]) -> None:
        super().__init__()
        self.size = size
        self.sample = Sampler()
        targets = _two_rows(0.05)
        rows = _describe(targets, targets)
        system = torch.cat([rows, F.pad(rows[:, POINTS:].T, (0, 3))])
        pixels = torch.cartesian_prod(*(torch.arange(side) / (side - 1) for side in size)).flip(1)
        self.register_buffer("inverse_kernel", system.double().inverse().float().contiguous())
        self.register_buffer("padding_matrix", torch.zeros(3, 2))
        self.register_buffer("target_coordinate_repr", _describe(pixels, targets))
        self.register_buffer("target_control_points", targets)

    def forward(self, images: Tensor, points: Tensor) -> Tensor:
        """NxCxHxW images and Nx20x2 points in [0, 1] -> NxC images of `size`."""
        with torch.autocast(images.device.type, enabled=False):
            # The inverse has large entries that cancel. Multiplying the two constants first keeps
            # their rounding out of the part that depends on the batch.
            basis = self.target_coordinate_repr @ self.inverse_kernel
            padded = torch.cat([points.float(), self.padding_matrix.expand(len(points), 3, 2)], 1)
            source = (padded.mT @ basis.T).mT
            return self.sample(images, source.clamp(0, 1).unflatten(1, self.size) * 2 - 1)


class Rectifier(nn.Module):
    """Predicts control points from the input resized to `view` (32x64 or 16x64), and warps the input to `size`."""

    learning_rate_scale = 0.1

    def __init__(
        self, channels: int, size: tuple[int, int], widths: Sequence[int] = WIDTHS, view: tuple[int, int] = (32, 64)
    ) -> None:
        super().__init__()
        layers: list[nn.Module] = []
        for before, width in zip((channels, *widths), widths, strict=False):
            conv = nn.Conv2d(before, width, 3, padding=1)
            nn.init.kaiming_normal_(conv.weight, mode="fan_out")
            layers += [nn.Sequential(conv, nn.BatchNorm2d(width), nn.ReLU(inplace=True)), nn.MaxPool2d(2)]
        self.view = view
        self.features = nn.Sequential(*layers[:-3], nn.MaxPool2d((view[0] // 16, 2)), layers[-2])
        flat = 2 * widths[-1]
        linear = nn.Linear(flat, flat)
        self.hidden = nn.Sequential(linear, nn.BatchNorm1d(flat), nn.ReLU())
        self.output = nn.Linear(flat, 2 * POINTS)
        self.tps = ThinPlateSpline(size)
        nn.init.normal_(linear.weight, std=0.001)
        nn.init.zeros_(self.output.weight)
        self.output.bias.data = _two_rows(0.01).flatten()

    def viewed(self, images: Tensor) -> Tensor:
        return F.interpolate(images, self.view, mode="bilinear", align_corners=True)

    def points(self, images: Tensor) -> Tensor:
        """NxCxHxW -> Nx20x2."""
        hidden = self.hidden(self.features(self.viewed(images)).flatten(1))
        with torch.autocast(images.device.type, enabled=False):
            return self.output(0.1 * hidden.float()).unflatten(1, (POINTS, 2))

    def forward(self, images: Tensor) -> Tensor:
        return self.tps(images, self.points(images))


class TrainingRectifier(Rectifier):
    """The SR networks' use of it: lines LR up with HR in training, and does nothing at test time.

    TSRN's code enlarges the input to 32x64 and samples that; TBSRN's stays at 16x64.
    """

    def __init__(self, channels: int, view: tuple[int, int] = (32, 64)) -> None:
        super().__init__(channels, LR_SIZE, view=view)

    def forward(self, images: Tensor) -> Tensor:
        return super().forward(self.viewed(images)) if self.training else images
