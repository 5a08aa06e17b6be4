"""What a method must do for its numbers to mean anything."""

from collections.abc import Callable

import torch
from torch import Tensor

from ..errors import OutputError

Upscale = Callable[[Tensor], Tensor]


def check_range(output: Tensor) -> Tensor:
    """Unclamped networks overshoot, so only a gross error is refused."""
    if output.abs().mean() > 4:
        low, high = output.aminmax()
        raise OutputError(f"the output runs from {low:.3g} to {high:.3g}; expected about 0 to 1, not 0 to 255")
    return output


def agree(a: Tensor, b: Tensor) -> bool:
    """Equal but for rounding. Hard attention can turn rounding into a local change, hence the mean."""
    return bool((a - b).abs().mean() < 1e-3)


@torch.no_grad()
def check_method(upscale: Upscale, lr: Tensor, output: Tensor) -> None:
    """`output` is what the method gave for the few images `lr`. It must give that again, in any batch."""
    if not torch.allclose(output, upscale(lr), atol=1e-4):
        raise OutputError("two calls on the same images differ; expected a deterministic method (seed any noise)")
    in_other_company = upscale(torch.cat([lr[:1], 1 - lr[1:].flip(3)]))[:1]
    if not torch.allclose(output[:1], in_other_company, atol=1e-4) or not agree(output[-1:], upscale(lr[-1:])):
        raise OutputError("an image's output depends on the rest of its batch; expected independent images")


def signature(output: Tensor) -> list[float]:
    """A few numbers an image that change when the output does."""
    pattern = torch.arange(output[0].numel(), dtype=torch.float64).square().sin()
    flat = output.flatten(1).cpu().double()
    figures = torch.stack([flat.mean(1), flat.std(1), flat @ pattern / pattern.norm() / 10], 1)
    return [round(figure, 6) for figure in figures.flatten().tolist()]
