"""The input conversion and the encoder blocks that the recognizers share."""

from collections.abc import Callable, Sequence

from torch import Tensor, nn
from torch.nn import functional as F

Stride = tuple[int, int]
STRIDES = ((2, 2), (2, 2), (2, 1), (2, 1), (2, 1))
WIDTHS = (32, 64, 128, 256, 512)
DEPTHS = (3, 4, 6, 6, 3)


def grey_input(images: Tensor) -> Tensor:
    """Nx3x32x128 -> Nx1x32x100, left in [0, 1] as in the literature. Both steps are linear and commute."""
    red, green, blue = images.split(1, dim=1)
    return F.interpolate(0.299 * red + 0.587 * green + 0.114 * blue, (32, 100), mode="bicubic")


def conv_norm(before: int, width: int, kernel: int, stride: Stride = (1, 1), bias: bool = True) -> nn.Sequential:
    conv = nn.Conv2d(before, width, kernel, stride, kernel // 2, bias=bias)
    return nn.Sequential(conv, nn.BatchNorm2d(width))


def stages(
    block: Callable[[int, int, Stride], nn.Module], widths: Sequence[int], depths: Sequence[int]
) -> list[nn.Module]:
    """Five residual stages that take 32x100 to 1x25."""
    return [
        nn.Sequential(block(before, width, stride), *(block(width, width, (1, 1)) for _ in range(depth - 1)))
        for before, width, depth, stride in zip((widths[0], *widths[:-1]), widths, depths, STRIDES, strict=True)
    ]


def as_sequence(features: Tensor) -> Tensor:
    """NxCx1xT -> NxTxC."""
    return features.squeeze(2).mT


class ProjectedLSTM(nn.Module):
    """A bidirectional LSTM and a linear layer: NxTxC -> NxTxO."""

    def __init__(self, before: int, hidden: int, outputs: int) -> None:
        super().__init__()
        self.rnn = nn.LSTM(before, hidden, bidirectional=True, batch_first=True)
        self.embedding = nn.Linear(2 * hidden, outputs)

    def forward(self, sequence: Tensor) -> Tensor:
        return self.embedding(self.rnn(sequence)[0])
