"""The one way in which any command calls a network, with the checks on what comes back."""

import torch
from torch import Tensor, nn

from ..api import HR_SIZE
from ..data.tensors import with_mask
from ..errors import OutputError


def super_resolve(network: nn.Module, lr: Tensor, mask: bool) -> Tensor:
    """Nx3x16x64 -> Nx3x32x128 in float32, unclamped. The network gets its own copy of the input."""
    output = network(with_mask(lr) if mask else lr.clone())
    return checked(output[0] if isinstance(output, tuple | list) and output else output, len(lr))


def checked(output: object, count: int) -> Tensor:
    """The RGB of a method's output, if it can be scored. It is a copy, since a method may reuse its memory."""
    if not isinstance(output, Tensor) or not output.is_floating_point():
        kind = output.dtype if isinstance(output, Tensor) else type(output).__name__
        raise OutputError(f"the output is {kind}; expected a float tensor")
    if output.shape not in ((count, 3, *HR_SIZE), (count, 4, *HR_SIZE)):
        raise OutputError(f"the output is {'x'.join(map(str, output.shape))}; expected {count}x3x32x128")
    rgb = output[:, :3].to(torch.float32, memory_format=torch.contiguous_format, copy=True)
    if not rgb.isfinite().all():
        raise OutputError("the output holds NaN or infinity; expected finite values")
    return rgb


def read(network: nn.Module, images: Tensor) -> list[str]:
    """Nx3x32x128 -> N texts."""
    texts = network(images.clone())
    if not isinstance(texts, list | tuple) or len(texts) != len(images) or not all(isinstance(t, str) for t in texts):
        raise OutputError(f"a recognizer returned {str(texts)[:40]!r}; expected a list of {len(images)} strings")
    return list(texts)
