"""MTSR's two branches."""

from typing import Literal

import torch
from torch import Tensor, nn

from harness.layers import identity
from harness.layers.blocks import PlainBlock, Upsampler, conv
from harness.layers.rectifier import TrainingRectifier

from ..recurrent import LineGRU
from ..transformer import HEADS, FeatureEnhancer
from .relative import RelativeAttention
from .sharing import FeatureSharing

WIDTH = 64
Position = Literal["absolute", "euclidean", "cross"]
Wiring = Literal["a", "b", "c"]


class Extractor(nn.Module):
    """Figure 3: an EDSR block, then the "BLSTM", which is TSRN's pair of recurrent units."""

    def __init__(self, blstm: bool) -> None:
        super().__init__()
        self.convolutions = PlainBlock(WIDTH, 1.0, bias=True)
        lines = (LineGRU(WIDTH, "columns"), LineGRU(WIDTH, "rows")) if blstm else ()
        self.recurrent = nn.Sequential(*lines)

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        """The features before and after the recurrent units."""
        local = self.convolutions(x)
        return local, self.recurrent(local)


class Block(nn.Module):
    """An SRBlock and the RecBlock beside it, wired as in Figure A1.

    Table 1's counts keep eq. 4's convolution without FST. It then joins the features from before and
    after the recurrent units.
    """

    def __init__(self, blstm: bool, fst: bool, fet: FeatureEnhancer | None, wiring: Wiring) -> None:
        super().__init__()
        self.sr = Extractor(blstm)
        self.reconstruction = Extractor(blstm) if fst else None
        self.fst = FeatureSharing(WIDTH) if fst else conv(2 * WIDTH, WIDTH, 1)
        self.fet, self.wiring = fet, wiring

    def forward(self, x: Tensor, source: Tensor) -> tuple[Tensor, Tensor]:
        local, sequential = self.sr(x)
        if self.reconstruction:
            _, source = self.reconstruction(source)
            shared = self.fst(sequential, source)
        else:
            shared = sequential + self.fst(torch.cat([sequential, local], 1))
        if self.fet is None:
            return shared, source
        return shared + self.fet({"a": sequential, "b": local, "c": shared}[self.wiring]), source

    def start_near_identity(self) -> None:
        if isinstance(self.fst, nn.Conv2d):
            identity.quieten(self.fst, 0.1)


class Ends(nn.Module):
    """What a branch has around its blocks: a head, a body convolution under a long skip, and a tail."""

    def __init__(self, channels: int, enlarge: bool) -> None:
        super().__init__()
        self.head, self.body, self.tail = conv(channels, WIDTH, 1), conv(WIDTH, WIDTH), conv(WIDTH, channels)
        self.upsampler = Upsampler(WIDTH, nn.Identity()) if enlarge else None

    def forward(self, shallow: Tensor, deep: Tensor) -> Tensor:
        features = shallow + self.body(deep)
        return self.tail(self.upsampler(features) if self.upsampler else features)

    def start_near_identity(self) -> None:
        identity.quieten(self.head, 1)
        self.head.weight[:, 3:] *= 0.1
        self.head.bias = nn.Parameter(-0.5 * self.head.weight.sum((1, 2, 3)))  # mid-grey gives zero
        identity.pass_through(self.head)
        self.body.weight[:3] = 0
        identity.quieten(self.body, 1)
        if self.upsampler:
            identity.enlarge(self.upsampler.conv, self.tail)
        else:
            identity.add_identity(self.tail, 0.05)


class MTSR(nn.Module):
    """NxCx16x64 -> NxCx32x128; in training with FST, also the NxCx16x64 reconstruction.

    `reconstruction_weight` is the paper's lambda_rec; lambda_sr is one minus it.
    """

    def __init__(
        self,
        mask: bool = True,
        stn: bool = True,
        blocks: int = 8,
        blstm: bool = True,
        fet: bool = True,
        fst: bool = True,
        position: Position = "absolute",
        wiring: Wiring = "b",
        reconstruction_weight: float = 0.4,
        dropout: float = 0.1,
    ) -> None:
        super().__init__()
        if not 0 <= reconstruction_weight <= 1:
            raise ValueError(f"reconstruction_weight is {reconstruction_weight}; expected 0 to 1")
        channels = 4 if mask else 3
        self.reconstruction_weight = reconstruction_weight
        self.stn = TrainingRectifier(channels) if stn else nn.Identity()
        self.sr = Ends(channels, enlarge=True)
        self.reconstruction = Ends(channels, enlarge=False) if fst else None
        self.blocks = nn.ModuleList(
            Block(blstm, fst, _enhancer(position, dropout) if fet else None, wiring) for _ in range(blocks)
        )

    def forward(self, x: Tensor) -> Tensor | tuple[Tensor, Tensor]:
        x = self.stn(x)
        deep = shallow = self.sr.head(x)
        source = shallow_source = self.reconstruction.head(x) if self.reconstruction else x
        for block in self.blocks:
            deep, source = block(deep, source)
        output = self.sr(shallow, deep)
        if self.reconstruction and self.training:
            return output, self.reconstruction(shallow_source, source)
        return output


def _enhancer(position: Position, dropout: float) -> FeatureEnhancer:
    relative = None if position == "absolute" else RelativeAttention(position, HEADS, WIDTH // HEADS, dropout)
    return FeatureEnhancer(WIDTH, dropout, relative)
