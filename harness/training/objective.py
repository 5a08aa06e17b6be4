"""The training step: from a batch to one loss."""

from typing import Any, NamedTuple

from torch import Tensor, nn

from .losses import LOSSES
from .recipes import Recipe


class Batch(NamedTuple):
    """NxCx16x64 and NxCx32x128 in [0, 1]; C is 4 for a method that takes the mask."""

    lr: Tensor
    hr: Tensor
    labels: list[str]


class Objective(nn.Module):
    """The recipe's pixel loss. Modules that a subclass adds are trained along, and are not saved."""

    def __init__(self, network: Any, recipe: Recipe) -> None:
        super().__init__()
        self.network = network
        self.recipe = recipe

    def pixel_loss(self, output: Tensor, target: Tensor) -> Tensor:
        return LOSSES[self.recipe.loss](output.float(), target[:, : output.shape[1]])

    def forward(self, batch: Batch) -> Tensor:
        output = self.network(batch.lr)
        output = output[0] if isinstance(output, tuple | list) else output
        return self.pixel_loss(output[:, : batch.hr.shape[1]], batch.hr)
