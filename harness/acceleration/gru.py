"""A bidirectional GRU for many short sequences on a CPU. Both directions advance together.

Without gradients, each step works in buffers that stay in the cache. With them, the inputs are
projected at once, which mixed precision speeds up, and the backward pass is written out.
"""

from typing import Any

import torch
from torch import Tensor, nn


def _advance(rz: Tensor, r: Tensor, n: Tensor, kept_rz: Tensor, kept_n: Tensor) -> None:
    """Turn the projected input into the gates r, z and the candidate n, in place."""
    rz.add_(kept_rz).sigmoid_()
    n.addcmul_(r, kept_n).mul_(2).sigmoid_().mul_(2).sub_(1)  # tanh, at half its cost


def _infer(steps: Tensor, weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor, bias_hh: Tensor) -> Tensor:
    """TxBxC -> TxBx2H. The parameters are stacked by direction."""
    batch, size = steps.shape[1], weight_hh.shape[2]
    output, state = steps.new_empty(len(steps), batch, 2, size), steps.new_zeros(2, batch, size)
    gates, kept = steps.new_empty(2, 2, batch, 3 * size)
    (rz, n), (r, z, _), (kept_rz, kept_n) = gates.split(2 * size, 2), gates.split(size, 2), kept.split(2 * size, 2)
    weight_hh, bias_hh = weight_hh.mT.contiguous(), bias_hh[:, None]
    inputs = [steps.unbind(), steps.unbind()[::-1]]
    outputs = [output[:, :, 0].unbind(), output[:, :, 1].unbind()[::-1]]
    directions = list(zip(inputs, outputs, weight_ih.mT.contiguous(), bias_ih, gates, state, strict=True))
    for t in range(len(steps)):
        for given, _, weight, bias, projected, _ in directions:
            torch.addmm(bias, given[t], weight, out=projected)
        torch.baddbmm(bias_hh, state, weight_hh, out=kept)
        _advance(rz, r, n, kept_rz, kept_n)
        torch.lerp(n, state, z, out=state)
        for _, made, _, _, _, own in directions:
            made[t].copy_(own)
    return output.flatten(2)


def _by_step(x: Tensor) -> list[Tensor]:
    """A contiguous 2xCxTxB as T views of 2xCxB, in which the second direction starts from the end."""
    _, channels, length, batch = x.shape
    shape, line = (2, channels, batch), length * batch
    return [
        x.as_strided(shape, (channels * line + (length - 1 - 2 * t) * batch, line, 1), x.storage_offset() + t * batch)
        for t in range(length)
    ]


class _Recurrence(torch.autograd.Function):
    """2x3HxTxB projected inputs, 2x3HxH weights and the candidate's 2xHx1 recurrent bias -> 2xHxTxB states."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        size, (length, batch) = weight.shape[2], inputs.shape[2:]
        gates, states = weight.new_empty(length, 2, 3 * size, batch), weight.new_empty(length + 1, 2, size, batch)
        output, state = inputs.new_empty(2, size, length, batch), states[0].zero_()
        kept, recalled = torch.empty_like(gates[0]), torch.empty_like(states[1:])
        kept_rz, kept_n = kept.split(2 * size, 1)
        ends = _by_step(inputs), _by_step(output), states[1:], recalled
        views = gates, *gates.split(2 * size, 2), *gates.split(size, 2)[:2]
        for given, made, following, biased_n, rzn, rz, n, r, z in zip(*ends, *views, strict=True):
            rzn.copy_(given)
            torch.bmm(weight, state, out=kept)
            _advance(rz, r, n, kept_rz, torch.add(kept_n, bias, out=biased_n))
            state = torch.lerp(n, state, z, out=following)
            made.copy_(state)
        ctx.save_for_backward(gates, states, recalled, weight)
        return output

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        gates, states, recalled, weight = ctx.saved_tensors
        size = weight.shape[2]
        to_inputs = incoming.new_empty(2, 3 * size, *incoming.shape[2:])
        to_weight, to_gates, to_bias, carried = map(torch.zeros_like, (weight, gates[0], states[0], states[0]))
        to_r, to_z, to_n = to_gates.split(size, 1)
        views = _by_step(incoming.contiguous()), _by_step(to_inputs), states[:-1], recalled, *gates.split(size, 2)
        for arriving, to_input, state, kept_n, r, z, n in reversed(list(zip(*views, strict=True))):
            total = carried.add_(arriving)
            carried = total * z
            fresh = total.sub_(carried)
            torch.addcmul(fresh, fresh * n, n, value=-1, out=to_n)
            torch.mul(fresh.mul_(z), state - n, out=to_z)
            torch.mul(to_n, kept_n, out=to_r).mul_(r).addcmul_(to_r, r, value=-1)
            to_input.copy_(to_gates)
            to_bias += to_n.mul_(r)  # from here on, the gradient of the recurrent product
            to_weight.baddbmm_(to_gates, state.mT)
            carried.baddbmm_(weight.mT, to_gates)
        return to_inputs, to_weight, to_bias.sum(2, keepdim=True)


def _learn(steps: Tensor, weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor, bias_hh: Tensor) -> Tensor:
    """As `_infer`, with gradients. The batch is the last axis, so that each gate is one block of memory."""
    size = weight_hh.shape[2]
    bias_rz, bias_n = bias_hh.split(2 * size, 1)
    bias = bias_ih + nn.functional.pad(bias_rz, (0, size))
    projected = torch.addmm(bias.view(-1, 1), weight_ih.flatten(0, 1), steps.flatten(0, 1).T)
    with torch.autocast("cpu", enabled=False):
        states = _Recurrence.apply(projected.view(2, -1, *steps.shape[:2]), weight_hh, bias_n[..., None])
    return states.view(2 * size, -1).T.contiguous().to(steps.dtype).unflatten(0, steps.shape[:2])


class FastGRU(nn.GRU):
    @staticmethod
    def suits(layer: Any) -> bool:
        return bool(layer.bidirectional and layer.num_layers == 1 and layer.bias)

    def forward(self, input: Any, hx: Tensor | None = None) -> tuple[Any, Tensor]:
        if hx is not None or not isinstance(input, Tensor) or input.ndim != 3:
            return super().forward(input, hx)
        names = "weight_ih", "weight_hh", "bias_ih", "bias_hh"
        stacked = [torch.stack([getattr(self, f"{name}_l0"), getattr(self, f"{name}_l0_reverse")]) for name in names]
        run = _learn if torch.is_grad_enabled() or torch.is_autocast_enabled("cpu") else _infer
        output = run(input.transpose(0, 1) if self.batch_first else input, *stacked)
        last = torch.stack([output[-1, :, : self.hidden_size], output[0, :, self.hidden_size :]])
        return output.transpose(0, 1) if self.batch_first else output, last
