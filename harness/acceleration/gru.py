"""A bidirectional GRU for many short sequences on a CPU.

The stock layer runs each direction alone, on gates that are interleaved in memory. Here both
directions advance together and the batch is the last axis, so each gate is one contiguous block.
"""

from typing import Any

import torch
from torch import Tensor, nn


class _Recurrence(torch.autograd.Function):
    """Tx2x3HxB projected inputs, 2x3HxH weights and both 2x3Hx1 biases -> Tx2xHxB states."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias_ih: Tensor, bias_hh: Tensor) -> Tensor:
        steps, size, batch = len(inputs), weight.shape[2], inputs.shape[3]
        training = any(ctx.needs_input_grad)

        def buffer() -> Tensor:  # without a backward pass, every step reuses one that stays in the cache
            return weight.new_empty(steps if training else 1, 2, 3 * size, batch).expand(steps, -1, -1, -1)

        gates, hidden, states = buffer(), buffer(), weight.new_empty(steps + 1, 2, size, batch)
        state = states[0].zero_()
        views = (gates, *gates.split(2 * size, 2), *gates.split(size, 2)[:2], hidden, *hidden.split(2 * size, 2))
        for given, following, rzn, rz, n, r, z, kept, kept_rz, kept_n in zip(inputs, states[1:], *views, strict=True):
            torch.add(given, bias_ih, out=rzn)
            torch.baddbmm(bias_hh, weight, state, out=kept)
            rz.add_(kept_rz).sigmoid_()
            n.addcmul_(r, kept_n).mul_(2).sigmoid_().mul_(2).sub_(1)  # tanh, at half its cost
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


class FastGRU(nn.GRU):
    @staticmethod
    def suits(layer: Any) -> bool:
        return bool(layer.bidirectional and layer.num_layers == 1 and layer.bias)

    def forward(self, input: Any, hx: Tensor | None = None) -> tuple[Any, Tensor]:
        if hx is not None or not isinstance(input, Tensor) or input.ndim != 3:
            return super().forward(input, hx)
        weight_ih, weight_hh, bias_ih, bias_hh = (
            torch.stack([getattr(self, f"{name}_l0"), getattr(self, f"{name}_l0_reverse")])
            for name in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        steps = input.transpose(0, 1) if self.batch_first else input
        both = torch.stack([steps, steps.flip(0)], 1).flatten(0, 1)
        projected = torch.bmm(weight_ih.repeat(len(steps), 1, 1), both.mT).unflatten(0, (-1, 2))
        with torch.autocast("cpu", enabled=False):
            states = _Recurrence.apply(projected, weight_hh, bias_ih[..., None], bias_hh[..., None])
        forward, backward = states.to(input.dtype).unbind(1)
        output = torch.cat([forward, backward.flip(0)], 1).mT.contiguous()
        return output.transpose(0, 1) if self.batch_first else output, states[-1].mT.contiguous()
