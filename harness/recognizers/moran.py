"""MORAN v2: Luo et al., "A Multi-Object Rectified Attention Network for Scene Text Recognition", 2019."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ..api import Citation, Recognizer
from ..files import user_folder
from ..layers.rectifier import Sampler
from ..text import ALPHABET
from . import BUNDLED
from .decoder import AttentionDecoder, AttentionRecognizer
from .objectives import AttentionObjective
from .parts import DEPTHS, WIDTHS, ProjectedLSTM, Stride, as_sequence, conv_norm, grey_input, stages

STEPS = 20


class OffsetRectifier(nn.Module):
    """MORN: moves each pixel of an Nx1x32x100 image up or down, in two passes at test time."""

    learning_rate_scale = 0.1
    grid: Tensor

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.cnn = nn.Sequential(nn.MaxPool2d(2))
        for index, (before, width) in enumerate(zip((1, *widths), widths, strict=False)):
            self.cnn.extend(conv_norm(before, width, 3)).append(nn.ReLU(inplace=True))
            if index < 2:
                self.cnn.append(nn.MaxPool2d(2))
        norm = nn.BatchNorm2d(1)
        nn.init.constant_(norm.weight, 0.01)  # offsets start near zero
        self.cnn.extend([nn.Conv2d(widths[-1], 1, 3, padding=1), norm])
        self.sample = Sampler()
        xs, ys = (torch.linspace(-1, 1, 100, dtype=torch.float64), torch.linspace(-1, 1, 32, dtype=torch.float64))
        grid = torch.stack(torch.meshgrid(xs, ys, indexing="xy"), -1).float()
        self.register_buffer("grid", grid, persistent=False)

    def forward(self, images: Tensor) -> Tensor:
        regular = grid = self.grid.expand(len(images), -1, -1, -1)
        warped = images
        for _ in range(1 if self.training else 2):
            raw = self.cnn(warped)
            offsets = F.max_pool2d(raw.relu(), 2, 1) - F.max_pool2d((-raw).relu(), 2, 1)
            grid = grid + F.pad(self.sample(offsets, regular).permute(0, 2, 3, 1), (1, 0))
            warped = self.sample(images, grid)
        return warped


class Block(nn.Module):
    def __init__(self, before: int, width: int, stride: Stride) -> None:
        super().__init__()
        first = stride != (1, 1)
        self.conv1 = conv_norm(before, width, 3 if first else 1, stride)
        self.conv2 = conv_norm(width, width, 3)
        self.downsample = conv_norm(before, width, 3, stride) if first else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return (self.conv2(self.conv1(x)) + self.downsample(x)).relu_()


class MORAN(AttentionRecognizer):
    """Reads left to right only, as the protocol does; `reverse_decoder` is loaded and not run."""

    end = len(ALPHABET)

    def __init__(
        self,
        widths: Sequence[int] = WIDTHS,
        depths: Sequence[int] = DEPTHS,
        hidden: int = 256,
        rectifier_widths: Sequence[int] = (64, 128, 64, 16),
        reverse: bool = True,
    ) -> None:
        super().__init__()
        self.rectifier = OffsetRectifier(rectifier_widths)
        self.cnn = nn.Sequential(conv_norm(1, widths[0], 3), *stages(Block, widths, depths))
        self.rnn = nn.Sequential(ProjectedLSTM(widths[-1], hidden, hidden), ProjectedLSTM(hidden, hidden, hidden))
        self.decoder = AttentionDecoder(hidden, hidden, self.end + 1, moran=True)
        self.reverse_decoder = AttentionDecoder(hidden, hidden, self.end + 1, moran=True) if reverse else None

    def encode(self, images: Tensor) -> Tensor:
        grey = grey_input(images)
        skipped = len(grey) // 2 if self.training else 0  # the paper skips the rectifier half of the time
        grey = torch.cat([grey[:skipped], self.rectifier(grey[skipped:])])
        return self.rnn(as_sequence(self.cnn(grey)))

    def forward(self, images: Tensor) -> list[str]:
        ids = self.decoder.greedy(self.encode(images), STEPS, self.end).argmax(-1)
        return ["".join((ALPHABET + "$")[i] for i in row).partition("$")[0] for row in ids.tolist()]


def lite(
    widths: tuple[int, ...] = (16, 48, 80, 96, 128), depths: tuple[int, ...] = (1, 2, 2, 1, 1), hidden: int = 96
) -> MORAN:
    return MORAN(widths, depths, hidden, rectifier_widths=(16, 16, 16, 16), reverse=False)


CITATION = Citation(
    "Luo, Canjie and Jin, Lianwen and Sun, Zenghui",
    "MORAN: A Multi-Object Rectified Attention Network for Scene Text Recognition",
    "Pattern Recognition",
    2019,
)
RELEASED = Recognizer(
    build=lambda: MORAN(),
    title="MORAN",
    weights=lambda: user_folder() / "moran.pth",
    citation=CITATION,
    objective=AttentionObjective,
    renames=(
        (r"^MORN\.", "rectifier."),
        (r"^ASRN\.cnn\.block(\d)\.", r"cnn.\1."),
        (r"^ASRN\.rnn\.", "rnn."),
        (r"^ASRN\.attentionL2R\.", "decoder."),
        (r"^ASRN\.attentionR2L\.", "reverse_decoder."),
        (r"attention_cell\.i2h", "key"),
        (r"attention_cell\.h2h", "query"),
        (r"attention_cell\.score", "score"),
        (r"attention_cell\.rnn", "cell"),
        (r"char_embeddings", "embedding.weight"),
        (r"generator", "output"),
    ),
)
LITE = Recognizer(lite, "MORAN-lite", BUNDLED / "moran-lite.safetensors", CITATION, objective=AttentionObjective)
