"""TSRGAN: Fang et al., Neurocomputing 455, 2021. Built from the abstract, on TSRN's skeleton."""

import torch
from torch import Tensor, nn
from torch.func import functional_call
from torch.nn import functional as F

from harness import Citation, Method
from harness.layers import skeleton
from harness.training.objective import Batch, Objective
from harness.training.recipes import Recipe

from . import WEIGHTS
from .attention import TripletAttention
from .tsrn import SequentialBlock


class TripletBlock(SequentialBlock):
    """TSRN's block with triplet attention on the convolutions' output."""

    def __init__(self) -> None:
        super().__init__()
        self.attention = TripletAttention()

    def residual(self, x: Tensor) -> Tensor:
        return self.attention(super().residual(x))


def build(mask: bool = True, stn: bool = True, blocks: int = 5) -> nn.Module:
    return skeleton.Skeleton([TripletBlock() for _ in range(blocks)], nn.Mish(), mask, stn)


def haar_details(images: Tensor) -> Tensor:
    """NxCxHxW -> NCx3x(H/2)x(W/2): the three high-frequency bands of the Haar wavelet."""
    filters = images.new_tensor([[1, -1, 1, -1], [1, 1, -1, -1], [1, -1, -1, 1]]).view(3, 1, 2, 2) / 2
    return F.conv2d(images.flatten(0, 1)[:, None], filters, stride=2)


class AdversarialObjective(Objective):
    """Pixels + 0.1 x wavelet L1 + 0.001 x the adversarial loss; the discriminator learns in the same step."""

    def __init__(self, network: nn.Module, recipe: Recipe) -> None:
        super().__init__(network, recipe)
        self.discriminator = nn.Sequential()
        for before, width in ((3, 32), (32, 64), (64, 64)):
            self.discriminator.extend([nn.Conv2d(before, width, 4, 2, 1), nn.LeakyReLU(0.2)])
        self.discriminator.append(nn.Conv2d(64, 1, 3, padding=1))

    def forward(self, batch: Batch) -> Tensor:
        output = self.network(batch.lr).float()
        made, real = output[:, :3], batch.hr[:, :3]
        frozen = {name: weight.detach() for name, weight in self.discriminator.named_parameters()}
        fooling = F.softplus(-functional_call(self.discriminator, frozen, made).float()).mean()
        on_made, on_real = self.discriminator(torch.cat([made.detach(), real])).float().chunk(2)
        judging = F.softplus(on_made).mean() + F.softplus(-on_real).mean()
        wavelet = haar_details(made - real).float().abs().mean()
        return self.pixel_loss(output, batch.hr) + 0.1 * wavelet + 0.001 * (fooling + judging)


METHOD = Method(
    build,
    "TSRGAN",
    WEIGHTS / "tsrgan.safetensors",
    Citation(
        "Fang, C. and Zhu, Y. and Liao, L. and Ling, X.",
        "TSRGAN: Real-World Text Image Super-Resolution Based on Adversarial Learning and Triplet Attention",
        "Neurocomputing",
        2021,
    ),
    note="built from the paper's abstract",
    objective=AdversarialObjective,
)
