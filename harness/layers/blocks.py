"""Residual blocks and the sub-pixel upsampler. All keep Nx64xHxW unless they say otherwise."""

from torch import Tensor, nn

from .identity import quieten


def conv(before: int, width: int, kernel: int = 3, bias: bool = True) -> nn.Conv2d:
    """A convolution that keeps the size."""
    return nn.Conv2d(before, width, kernel, padding=kernel // 2, bias=bias)


class NormalisedBlock(nn.Module):
    """SRResNet's block (Ledig et al., CVPR 2017). Text networks add to `residual` in their own ways."""

    def __init__(self, width: int, activation: nn.Module) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv(width, width), nn.BatchNorm2d(width)
        self.activation = activation
        self.conv2, self.bn2 = conv(width, width), nn.BatchNorm2d(width)

    def residual(self, x: Tensor) -> Tensor:
        return self.bn2(self.conv2(self.activation(self.bn1(self.conv1(x)))))

    def forward(self, x: Tensor) -> Tensor:
        return x + self.residual(x)

    def start_near_identity(self) -> None:
        quieten(self.bn2, 0.1)


class PlainBlock(nn.Module):
    """EDSR's block (Lim et al., CVPR Workshops 2017): no normalisation, and a scaled residual."""

    def __init__(self, width: int, scale: float, bias: bool) -> None:
        super().__init__()
        self.conv1, self.conv2 = conv(width, width, bias=bias), conv(width, width, bias=bias)
        self.scale = scale

    def forward(self, x: Tensor) -> Tensor:
        return x.add(self.conv2(self.conv1(x).relu_()), alpha=self.scale)

    def start_near_identity(self) -> None:
        quieten(self.conv1, 2)
        quieten(self.conv2, 0.3 / self.scale)


class Upsampler(nn.Module):
    """NxCxHxW -> NxCx2Hx2W (Shi et al., CVPR 2016)."""

    def __init__(self, width: int, activation: nn.Module, bias: bool = True) -> None:
        super().__init__()
        self.conv = conv(width, 4 * width, bias=bias)
        self.activation = activation

    def forward(self, x: Tensor) -> Tensor:
        return self.activation(nn.functional.pixel_shuffle(self.conv(x), 2))
