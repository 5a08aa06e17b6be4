"""CRNN: Shi et al., "An End-to-End Trainable Neural Network for Image-Based Sequence Recognition", 2017."""

from collections.abc import Sequence
from itertools import groupby

from torch import Tensor, nn

from ..api import Citation, Recognizer
from ..files import user_folder
from ..text import ALPHABET
from . import BUNDLED
from .objectives import CTCObjective
from .parts import ProjectedLSTM, as_sequence, grey_input


class CRNN(nn.Module):
    """Seven convolutions, two LSTM layers and greedy CTC over 26 frames. Class 0 is the blank."""

    def __init__(self, widths: Sequence[int] = (64, 128, 256, 256, 512, 512, 512), hidden: int = 256) -> None:
        super().__init__()
        self.cnn = nn.Sequential()
        for index, (before, width) in enumerate(zip((1, *widths), widths, strict=False)):
            conv = nn.Conv2d(before, width, 2) if index == 6 else nn.Conv2d(before, width, 3, padding=1)
            self.cnn.add_module(f"conv{index}", conv)
            if index in (2, 4, 6):
                self.cnn.add_module(f"batchnorm{index}", nn.BatchNorm2d(width))
            else:  # pooling commutes with ReLU, which then has less to do
                pool = nn.MaxPool2d(2) if index < 2 else nn.MaxPool2d(2, (2, 1), (0, 1))
                self.cnn.add_module(f"pool{index}", pool)
            self.cnn.add_module(f"relu{index}", nn.ReLU(inplace=True))
        self.rnn = nn.Sequential(
            ProjectedLSTM(widths[-1], hidden, hidden), ProjectedLSTM(hidden, hidden, len(ALPHABET) + 1)
        )

    def logits(self, images: Tensor) -> Tensor:
        """Nx3x32x128 -> Nx26x37."""
        return self.rnn(as_sequence(self.cnn(grey_input(images))))

    def forward(self, images: Tensor) -> list[str]:
        frames = self.logits(images).argmax(-1).tolist()
        return ["".join(ALPHABET[i - 1] for i, _ in groupby(row) if i) for row in frames]


def lite(widths: tuple[int, ...] = (16, 48, 80, 80, 112, 112, 160), hidden: int = 96) -> CRNN:
    return CRNN(widths, hidden)


CITATION = Citation(
    "Shi, Baoguang and Bai, Xiang and Yao, Cong",
    "An End-to-End Trainable Neural Network for Image-Based Sequence Recognition and Its Application to "
    "Scene Text Recognition",
    "IEEE Transactions on Pattern Analysis and Machine Intelligence",
    2017,
)
RELEASED = Recognizer(lambda: CRNN(), "CRNN", lambda: user_folder() / "crnn.pth", CITATION, objective=CTCObjective)
LITE = Recognizer(lite, "CRNN-lite", BUNDLED / "crnn-lite.safetensors", CITATION, objective=CTCObjective)
