"""Pixel losses. Each compares NxCxHxW output with a target of the same shape."""

from collections.abc import Callable

from torch import Tensor
from torch.nn import functional as F


def _gradient_magnitude(images: Tensor) -> Tensor:
    padded = F.pad(images, (1, 1, 1, 1))
    across = (padded[..., 1:-1, 2:] - padded[..., 1:-1, :-2]) / 2
    down = (padded[..., 2:, 1:-1] - padded[..., :-2, 1:-1]) / 2
    return (across.square() + down.square() + 1e-6).sqrt()


def gradient_prior(output: Tensor, target: Tensor) -> Tensor:
    """TSRN's gradient profile loss, on RGB."""
    return F.l1_loss(_gradient_magnitude(output[:, :3]), _gradient_magnitude(target[:, :3]))


def mse_with_gradient_prior(output: Tensor, target: Tensor) -> Tensor:
    return F.mse_loss(output, target) + 1e-4 * gradient_prior(output, target)


def charbonnier(output: Tensor, target: Tensor) -> Tensor:
    """Summed, as in LapSRN's code."""
    return ((output - target).square() + 1e-6).sqrt().sum()


def contrast(output: Tensor, target: Tensor) -> Tensor:
    """Each image's RMS error in pixels and in edges, relative to its contrast, so that faint text counts too."""
    scale = target[:, :3].std((2, 3), keepdim=True).mean(1, keepdim=True) + 0.02
    error = (output[:, :3] - target[:, :3]) / scale

    def rms(values: Tensor) -> Tensor:
        return (values.square().mean((1, 2, 3)) + 1e-6).sqrt().mean()

    return rms(error) + rms(error.diff(dim=2)) + rms(error.diff(dim=3))


LOSSES: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "mse": F.mse_loss,
    "mse+gradient": mse_with_gradient_prior,
    "l1": F.l1_loss,
    "charbonnier": charbonnier,
    "contrast": contrast,
}
