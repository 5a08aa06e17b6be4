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


class _Recurrence(torch.autograd.Function):
    """Tx2x3HxB projected inputs, 2x3HxH weights and both 2x3Hx1 biases -> Tx2xHxB states."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias_ih: Tensor, bias_hh: Tensor) -> Tensor:
        size = weight.shape[2]
        gates, hidden = weight.new_empty(2, *inputs.shape)
        states = weight.new_empty(len(inputs) + 1, 2, size, inputs.shape[3])
        state = states[0].zero_()
        views = gates, *gates.split(2 * size, 2), *gates.split(size, 2)[:2], hidden, *hidden.split(2 * size, 2)
        for given, following, rzn, rz, n, r, z, kept, kept_rz, kept_n in zip(inputs, states[1:], *views, strict=True):
            torch.add(given, bias_ih, out=rzn)
            torch.baddbmm(bias_hh, weight, state, out=kept)
            _advance(rz, r, n, kept_rz, kept_n)
            state = torch.lerp(n, state, z, out=following)
        ctx.save_for_backward(gates, states, hidden[:, :, 2 * size :], weight)
        ctx.dtype = inputs.dtype
        return states[1:]

    @staticmethod
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        gates, states, recalled, weight = ctx.saved_tensors
        size = weight.shape[2]
        to_inputs, to_weight = torch.empty_like(gates, dtype=ctx.dtype), torch.zeros_like(weight)
        to_gates, to_bias_ih, to_bias_hh, carried = map(torch.zeros_like, (gates[0], gates[0], gates[0], states[0]))
        to_r, to_z, to_n = to_gates.split(size, 1)
        views = incoming, to_inputs, states[:-1], recalled, *gates.split(size, 2)
        for arriving, to_input, state, kept_n, r, z, n in reversed(list(zip(*views, strict=True))):
            total = carried.add_(arriving)
            carried = total * z
            fresh = total.sub_(carried)
            torch.addcmul(fresh, fresh * n, n, value=-1, out=to_n)
            torch.mul(fresh.mul_(z), state - n, out=to_z)
            to_kept_n = to_n * r
            torch.mul(to_n - to_kept_n, kept_n * r, out=to_r)
            to_input.copy_(to_gates)
            to_bias_ih += to_gates
            to_n.copy_(to_kept_n)  # from here on, the gradient of the recurrent product
            to_bias_hh += to_gates
            to_weight.baddbmm_(to_gates, state.mT)
            carried.baddbmm_(weight.mT, to_gates)
        return to_inputs, to_weight, to_bias_ih.sum(2, keepdim=True), to_bias_hh.sum(2, keepdim=True)


def _learn(steps: Tensor, weight_ih: Tensor, weight_hh: Tensor, bias_ih: Tensor, bias_hh: Tensor) -> Tensor:
    """As `_infer`, with gradients. The batch is the last axis, so that each gate is one block of memory."""
    both = torch.stack([steps, steps.flip(0)], 1).flatten(0, 1)
    projected = torch.bmm(weight_ih.repeat(len(steps), 1, 1), both.mT).unflatten(0, (-1, 2))
    with torch.autocast("cpu", enabled=False):
        states = _Recurrence.apply(projected, weight_hh, bias_ih[..., None], bias_hh[..., None])
    forward, backward = states.to(steps.dtype).unbind(1)
    return torch.cat([forward, backward.flip(0)], 1).mT.contiguous()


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
