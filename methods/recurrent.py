"""TSRN's recurrent unit, which MTSR, TSRMAN and TSRGAN use too."""

from typing import Literal

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class LineGRU(nn.Module):
    """A 1x1 convolution, then a bidirectional GRU along each row or down each column of NxCxHxW."""

    def __init__(self, width: int, along: Literal["rows", "columns"]) -> None:
        super().__init__()
        self.conv1 = nn.Conv2d(width, width, 1)
        self.gru = nn.GRU(width, width // 2, bidirectional=True)
        self.to_lines, self.to_map = ((3, 0, 2, 1), (1, 3, 2, 0)) if along == "rows" else ((2, 0, 3, 1), (1, 3, 0, 2))
        self.folded = False

    def forward(self, x: Tensor) -> Tensor:
        lines = (x if self.folded else self.conv1(x)).permute(self.to_lines)
        output = self.gru(lines.flatten(1, 2))[0].unflatten(1, lines.shape[1:3])
        return output.permute(self.to_map).contiguous(memory_format=torch.channels_last)

    def fold_for_inference(self) -> None:
        """The convolution and the GRU's input weights are two linear maps in a row."""
        assert self.conv1.bias is not None
        for weight, _, bias, _ in self.gru.all_weights:
            bias.copy_(F.linear(self.conv1.bias, weight, bias))
            weight.copy_(weight @ self.conv1.weight.flatten(1))
        self.folded = True

    def start_near_identity(self) -> None:
        """Each direction hands on half of the channels, with its update gate mostly open."""
        size = self.gru.hidden_size
        nn.init.dirac_(self.conv1.weight)
        for half, (weight, recurrent, bias, recurrent_bias) in zip(
            torch.eye(2 * size).chunk(2), self.gru.all_weights, strict=True
        ):
            weight[2 * size :] = 0.1 * weight[2 * size :] + 1.1 * half
            recurrent.mul_(0.3)
            for tensor in (bias, recurrent_bias, self.conv1.bias):
                nn.init.zeros_(tensor)  # type: ignore[arg-type]
            bias[size : 2 * size] = -2
