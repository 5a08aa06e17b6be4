"""An example method: bicubic plus a learned correction."""

from torch import Tensor, nn

from harness import Method


class Sharpen(nn.Module):
    def __init__(self, width: int = 32) -> None:  # `sharpen:width=64` arrives here as an int
        super().__init__()
        self.enlarge = nn.Upsample(scale_factor=2, mode="bicubic")
        last = nn.Conv2d(width, 3 * 4, 5, padding=2)
        nn.init.zeros_(last.weight)
        self.correct = nn.Sequential(nn.Conv2d(3, width, 5, padding=2), nn.ReLU(), last, nn.PixelShuffle(2))

    def forward(self, lr: Tensor) -> Tensor:
        """Nx3x16x64 in [0, 1] -> Nx3x32x128."""
        return self.enlarge(lr) + self.correct(lr - lr.mean((2, 3), keepdim=True))


METHOD = Method(build=Sharpen, title="Sharpen", recipe={"loss": "l1", "batch_size": 16, "epochs": 5})
