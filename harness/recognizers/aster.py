"""ASTER: Shi et al., "An Attentional Scene Text Recognizer with Flexible Rectification", TPAMI 2019."""

import string
from collections.abc import Sequence

from torch import Tensor, nn

from ..api import Citation, Recognizer
from ..files import user_folder
from ..layers import rectifier
from . import BUNDLED
from .beam import beam_search
from .decoder import AttentionDecoder, AttentionRecognizer
from .objectives import AttentionObjective
from .parts import DEPTHS, WIDTHS, Stride, as_sequence, conv_norm, stages

CHARACTERS = string.digits + string.ascii_letters + string.punctuation  # then EOS, PADDING, UNKNOWN


class Block(nn.Module):
    def __init__(self, before: int, width: int, stride: Stride) -> None:
        super().__init__()
        self.conv1, self.bn1 = conv_norm(before, width, 1, stride, bias=False)
        self.conv2, self.bn2 = conv_norm(width, width, 3, bias=False)
        self.downsample = nn.Identity() if stride == (1, 1) else conv_norm(before, width, 1, stride, bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return (self.bn2(self.conv2(self.bn1(self.conv1(x)).relu_())) + self.downsample(x)).relu_()


class ASTER(AttentionRecognizer):
    """Thin-plate rectification, a ResNet, two LSTM layers, and beam search over an attention decoder."""

    end = len(CHARACTERS)

    def __init__(
        self,
        widths: Sequence[int] = WIDTHS,
        depths: Sequence[int] = DEPTHS,
        hidden: int = 256,
        stn_widths: Sequence[int] = rectifier.WIDTHS,
    ) -> None:
        super().__init__()
        self.stn = rectifier.Rectifier(3, (32, 100), stn_widths)
        stem = conv_norm(3, widths[0], 3, bias=False).append(nn.ReLU(inplace=True))
        self.cnn = nn.Sequential(stem, *stages(Block, widths, depths))
        self.rnn = nn.LSTM(widths[-1], hidden, 2, batch_first=True, bidirectional=True)
        self.decoder = AttentionDecoder(2 * hidden, 2 * hidden, len(CHARACTERS) + 3, moran=False)

    def encode(self, images: Tensor) -> Tensor:
        return self.rnn(as_sequence(self.cnn(self.stn(2 * images - 1))))[0]

    def forward(self, images: Tensor) -> list[str]:
        return [spell(ids) for ids in beam_search(self.decoder, self.encode(images), self.end).tolist()]


def spell(ids: list[int]) -> str:
    """The characters before the first EOS, without PADDING and UNKNOWN."""
    stop = [*ids, ASTER.end].index(ASTER.end)
    return "".join(CHARACTERS[i] for i in ids[:stop] if 0 <= i < len(CHARACTERS))


def lite(
    widths: tuple[int, ...] = (32, 48, 80, 112, 144), depths: tuple[int, ...] = (1, 2, 2, 1, 1), hidden: int = 80
) -> ASTER:
    return ASTER(widths, depths, hidden, stn_widths=(8, 16, 16, 32, 32, 32))


CITATION = Citation(
    "Shi, Baoguang and Yang, Mingkun and Wang, Xinggang and Lyu, Pengyuan and Yao, Cong and Bai, Xiang",
    "ASTER: An Attentional Scene Text Recognizer with Flexible Rectification",
    "IEEE Transactions on Pattern Analysis and Machine Intelligence",
    2019,
)
RELEASED = Recognizer(
    build=lambda: ASTER(),
    title="ASTER",
    weights=lambda: user_folder() / "aster.pth.tar",
    citation=CITATION,
    objective=AttentionObjective,
    renames=(
        *rectifier.RENAMES,
        (r"^encoder\.layer(\d)\.", r"cnn.\1."),
        (r"^encoder\.rnn\.", "rnn."),
        (r"^decoder\.decoder\.attention_unit\.xEmbed", "decoder.key"),
        (r"^decoder\.decoder\.attention_unit\.sEmbed", "decoder.query"),
        (r"^decoder\.decoder\.attention_unit\.wEmbed", "decoder.score"),
        (r"^decoder\.decoder\.tgt_embedding", "decoder.embedding"),
        (r"^decoder\.decoder\.gru\.(\w+)_l0", r"decoder.cell.\1"),
        (r"^decoder\.decoder\.fc", "decoder.output"),
    ),
)
LITE = Recognizer(lite, "ASTER-lite", BUNDLED / "aster-lite.safetensors", CITATION, objective=AttentionObjective)
