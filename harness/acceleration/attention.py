"""Attention over long sequences. On a CPU, a head at a time beats the fused kernel."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from .linear import is_plain_inference, linear


def _one_head(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    """LxD each, with scores in powers of two. The maximum is subtracted only where the range calls for it."""
    weights = linear(query, key).exp2_()
    totals = weights.sum(1, keepdim=True)
    low, high = totals.aminmax()
    if low > 1e-20 and high < 1e20:
        return linear(weights, value.T).div_(totals)
    return linear(linear(query, key).mul_(math.log(2)).softmax(1), value.T)


def attention(query: Tensor, key: Tensor, value: Tensor, dropout: float = 0) -> Tensor:
    """As `F.scaled_dot_product_attention` on NxHxLxD."""
    scale = query.shape[-1] ** -0.5
    if is_plain_inference(query) and not dropout:
        mixed = [
            _one_head(q * (scale / math.log(2)), k, v)
            for image in zip(query, key, value, strict=True)
            for q, k, v in zip(*image, strict=True)
        ]
    elif query.is_cpu and query.dtype == torch.bfloat16:
        heads = zip(*(x.flatten(0, 1) for x in (query * scale, key, value)), strict=True)
        mixed = [F.dropout((q @ k.T).softmax(-1), dropout) @ v for q, k, v in heads]
    else:
        return F.scaled_dot_product_attention(query, key, value, dropout_p=dropout)
    return torch.stack(mixed).view(query.shape)
