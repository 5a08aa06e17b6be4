"""Adam, and Muon (Jordan et al., 2024), which needs far fewer samples on a short budget."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from .recipes import Recipe


def _orthogonalise(matrices: Tensor) -> Tensor:
    """Five Newton-Schulz steps bring the singular values of each of BxMxN matrices near 1."""
    tall = matrices.shape[1] > matrices.shape[2]
    x = matrices.mT if tall else matrices
    x = x / (x.float().norm(dim=(1, 2), keepdim=True) + 1e-12).to(x.dtype)
    for _ in range(5):
        gram = x @ x.mT
        x = torch.baddbmm(x, torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315), x, beta=3.4445)
    return x.mT if tall else x


class Muon(torch.optim.AdamW):
    """Orthogonalised momentum for groups marked `muon`, scaled to Adam's step size; AdamW for the rest.

    torch's own Muon takes no convolutions.
    """

    dtype = torch.float32

    @torch.no_grad()
    def step(self, closure: Callable[[], Any] | None = None) -> Any:
        for group in (group for group in self.param_groups if group["muon"]):
            by_shape: dict[torch.Size, list[tuple[Tensor, Tensor]]] = {}
            for weight in (weight for weight in group["params"] if weight.grad is not None):
                state = self.state[weight]
                if not state:
                    state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
                direction = weight.grad.lerp(state["momentum"].lerp_(weight.grad, 0.05), 0.95)
                by_shape.setdefault(weight.shape, []).append((weight, direction.flatten(1).to(self.dtype)))
                weight.grad = None  # so that AdamW passes over it
            for pairs in by_shape.values():
                updates = _orthogonalise(torch.stack([direction for _, direction in pairs]))
                size = group["lr"] * 0.2 * max(updates.shape[1:]) ** 0.5
                for (weight, _), update in zip(pairs, updates, strict=True):
                    weight.mul_(1 - group["lr"] * group["weight_decay"])
                    weight.sub_(update.reshape(weight.shape), alpha=size)
        return super().step(closure)


def create(module: nn.Module, recipe: Recipe) -> torch.optim.Optimizer:
    """Under Muon, a submodule's `learning_rate_scale` applies to all its parameters."""
    trained = [parameter for parameter in module.parameters() if parameter.requires_grad]
    settings: dict[str, Any] = {"lr": recipe.learning_rate, "weight_decay": recipe.weight_decay, "fused": True}
    if recipe.optimizer == "adam":
        groups = [{"params": trained, "scale": 1.0}]
        return torch.optim.AdamW(groups, betas=(recipe.beta1, 0.999), **settings)
    scales = {
        parameter: scale
        for part in module.modules()
        if (scale := getattr(part, "learning_rate_scale", None))
        for parameter in part.parameters()
    }
    kinds: dict[tuple[bool, float], list[nn.Parameter]] = {}
    for parameter in trained:
        is_matrix = parameter.ndim > 1 and len(parameter) > 1
        kinds.setdefault((is_matrix, scales.get(parameter, 1.0)), []).append(parameter)
    muon = Muon(
        [{"params": params, "muon": matrix, "scale": scale} for (matrix, scale), params in kinds.items()],
        betas=(recipe.beta1, 0.99),
        **settings,
    )
    muon.dtype = getattr(torch, recipe.precision)
    return muon


def set_learning_rate(optimizer: torch.optim.Optimizer, recipe: Recipe, step: int, steps: int) -> float:
    """The trapezoid rises over the first 3% of the steps and falls to zero over the last 70%."""
    ramps = min(1, (step + 1) / (0.03 * steps), (steps - step) / (0.7 * steps))
    rate = recipe.learning_rate * (ramps if recipe.schedule == "trapezoid" else 1)
    for group in optimizer.param_groups:
        group["lr"] = rate * group["scale"]
    return rate
