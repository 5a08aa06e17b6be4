"""BICUBIC as the literature has it: torch's kernel (a = -0.75), aligned corners, unclamped."""

from torch import nn

from harness import Method


def build() -> nn.Module:
    return nn.Upsample(scale_factor=2, mode="bicubic", align_corners=True)


METHOD = Method(build, "BICUBIC")
