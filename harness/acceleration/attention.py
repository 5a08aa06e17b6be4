"""Attention over long sequences. On a CPU, a head at a time beats the fused kernel."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from .linear import is_plain_inference, linear

_FLOAT32_PAYS = torch.backends.cpu.get_cpu_capability() == "AVX2"  # the kind of processor on which it was measured


def _weigh(multiply: Callable[[Tensor, Tensor], Tensor], query: Tensor, key: Tensor) -> tuple[Tensor, Tensor]:
    """The weights before they are normalised, and their totals.

    The scores are in powers of two. Their maximum is subtracted only where the range calls for it.
    """
    weights = multiply(query, key).exp2_()
    totals = weights.sum(-1, keepdim=True)
    low, high = totals.aminmax()
    if low > 1e-20 and high < 1e20:
        return weights, totals
    scores = multiply(query, key)
    weights = scores.sub_(scores.amax(-1, keepdim=True)).exp2_()
    return weights, weights.sum(-1, keepdim=True)


def _one_head(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    weights, totals = _weigh(linear, query, key)
    return linear(weights, value.T).div_(totals)


def _groups(size: int, *tensors: Tensor) -> Iterator[tuple[Tensor, ...]]:
    return zip(*(x.split(size) for x in tensors), strict=True)


class _Heads(torch.autograd.Function):
    """BxLxD each, with a head for each core at a time. The softmax's gradient is one pass over the LxL weights."""

    @staticmethod
    def forward(ctx: Any, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
        mixed, totals = (value.new_empty(*query.shape[:2], depth) for depth in (value.shape[2], 1))
        kept = []
        for q, k, v, out, total in _groups(torch.get_num_threads(), query, key.mT, value, mixed, totals):
            weights, total[:] = _weigh(torch.bmm, q, k)
            torch.bmm(weights, v, out=out)
            kept.append(weights)
        ctx.save_for_backward(query, key, value, totals, mixed.div_(totals), *kept)
        return mixed

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, ...]:
        query, key, value, totals, mixed, *kept = ctx.saved_tensors
        gradient = gradient / totals
        # Further columns of the product subtract each row's weighted mean. An even width is faster.
        mean = (gradient * mixed).sum(2, keepdim=True)
        left, right = torch.cat([gradient, mean, mean], 2).mul_(math.log(2)), F.pad(value, (0, 2), value=-0.5)
        results, buffer = tuple(x.new_empty(x.shape) for x in (query, key, value)), torch.empty_like(kept[0])
        groups = _groups(len(buffer), left, right.mT, gradient, query, key, *results)
        for weights, (a, b, g, q, k, of_query, of_key, of_value) in zip(kept, groups, strict=True):
            of_scores = torch.bmm(a, b, out=buffer[: len(a)]).mul_(weights)
            of_value[:] = torch.bmm(g.mT, weights).mT  # in float32, transposing the weights instead is slower
            of_key[:] = torch.bmm(q.mT, of_scores).mT
            torch.bmm(of_scores, k, out=of_query)
        return results


def _learns_by_head(query: Tensor, dropout: float) -> bool:
    """Float32 training, in which the fused kernel computes the weights a second time instead of keeping them."""
    plain = query.is_cpu and query.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
    return _FLOAT32_PAYS and plain and not dropout


def attention(query: Tensor, key: Tensor, value: Tensor, dropout: float = 0) -> Tensor:
    """As `F.scaled_dot_product_attention` on NxHxLxD."""
    scale, shape = query.shape[-1] ** -0.5, (*query.shape[:-1], value.shape[-1])
    if is_plain_inference(query) and not dropout:
        mixed = [
            _one_head(q * (scale / math.log(2)), k, v)
            for image in zip(query, key, value, strict=True)
            for q, k, v in zip(*image, strict=True)
        ]
    elif not ((query.is_cpu and query.dtype == torch.bfloat16) or _learns_by_head(query, dropout)):
        return F.scaled_dot_product_attention(query, key, value, dropout_p=dropout)
    elif dropout or not torch.is_grad_enabled():
        heads = zip(*(x.flatten(0, 1) for x in (query * scale, key, value)), strict=True)
        mixed = [F.dropout((q @ k.T).softmax(-1), dropout) @ v for q, k, v in heads]
    else:
        return _Heads.apply(*(x.flatten(0, 1) for x in (query * (scale / math.log(2)), key, value))).view(shape)
    return torch.stack(mixed).view(shape)
