"""A bidirectional GRU's recurrence as one Triton kernel each way. Each program keeps a few sequences in registers.

Gates are TxBx2x3H and states TxBx2xH: time, sequence, direction, then r, z and the candidate n.
"""

# mypy: allow-untyped-defs
# Triton reads a kernel's annotations as its own types.

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor
from torch.nn import functional as F

_LINES = 16  # sequences a program


@triton.jit
def _square(H: tl.constexpr):
    return tl.arange(0, H)[:, None] * H + tl.arange(0, H)[None, :]


@triton.jit
def _place(step, length, batch, lines):
    """Where this direction's `step` of each sequence lies, in rows of one direction's gates or state."""
    direction = tl.program_id(1)
    time = step + direction * (length - 1 - 2 * step)
    return (time.to(tl.int64) * batch + lines) * 2 + direction


@triton.jit
def _gates(given, inside, state, w_r, w_z, w_n, b_n, H: tl.constexpr, PRECISION: tl.constexpr):
    """r, z, n, and the part of n that comes from the state."""
    r = tl.sigmoid(tl.load(given, inside, 0) + tl.dot(state, tl.trans(w_r), input_precision=PRECISION))
    z = tl.sigmoid(tl.load(given + H, inside, 0) + tl.dot(state, tl.trans(w_z), input_precision=PRECISION))
    kept = tl.dot(state, tl.trans(w_n), input_precision=PRECISION) + b_n
    return r, z, 2 * tl.sigmoid(2 * (tl.load(given + 2 * H, inside, 0) + r * kept)) - 1, kept


@triton.jit
def _parameters(weight, bias, H: tl.constexpr):
    own = weight + tl.program_id(1) * 3 * H * H + _square(H)
    b_n = tl.load(bias + tl.program_id(1) * H + tl.arange(0, H)[None, :])
    return tl.load(own), tl.load(own + H * H), tl.load(own + 2 * H * H), b_n


@triton.jit(do_not_specialize=["length", "batch"])
def _forward(
    inputs, weight, bias, states, length, batch, H: tl.constexpr, LINES: tl.constexpr, PRECISION: tl.constexpr
):
    lines, units = tl.program_id(0) * LINES + tl.arange(0, LINES)[:, None], tl.arange(0, H)[None, :]
    w_r, w_z, w_n, b_n = _parameters(weight, bias, H)
    inside, state = lines < batch, tl.zeros((LINES, H), tl.float32)
    for step in range(length):
        place = _place(step, length, batch, lines)
        _, z, n, _ = _gates(inputs + place * 3 * H + units, inside, state, w_r, w_z, w_n, b_n, H, PRECISION)
        state = n + z * (state - n)
        tl.store(states + place * H + units, state, inside)


@triton.jit(do_not_specialize=["length", "batch"])
def _backward(
    inputs,
    weight,
    bias,
    states,
    incoming,
    to_inputs,
    to_weight,
    to_bias,
    length,
    batch,
    H: tl.constexpr,
    LINES: tl.constexpr,
    PRECISION: tl.constexpr,
):
    """The gates are computed again from the states. Each program writes its own share of the parameters' gradients."""
    lines, units = tl.program_id(0) * LINES + tl.arange(0, LINES)[:, None], tl.arange(0, H)[None, :]
    w_r, w_z, w_n, b_n = _parameters(weight, bias, H)
    inside, carried, of_bias = lines < batch, tl.zeros((LINES, H), tl.float32), tl.zeros((LINES, H), tl.float32)
    of_r, of_z, of_n = tl.zeros((H, H), tl.float32), tl.zeros((H, H), tl.float32), tl.zeros((H, H), tl.float32)
    for done in range(length):
        step = length - 1 - done
        place, before = _place(step, length, batch, lines), _place(step - 1, length, batch, lines)
        state = tl.load(states + before * H + units, lines < batch * (step > 0), 0).to(tl.float32)
        r, z, n, kept = _gates(inputs + place * 3 * H + units, inside, state, w_r, w_z, w_n, b_n, H, PRECISION)
        total = carried + tl.load(incoming + place * H + units, inside, 0)
        to_n, to_z = total * (1 - z) * (1 - n * n), total * (state - n) * z * (1 - z)
        to_kept = to_n * r
        to_r = to_kept * kept * (1 - r)
        tl.store(to_inputs + place * 3 * H + units, to_r, inside)
        tl.store(to_inputs + place * 3 * H + H + units, to_z, inside)
        tl.store(to_inputs + place * 3 * H + 2 * H + units, to_n, inside)
        carried = tl.dot(to_r, w_r, total * z, input_precision=PRECISION)
        carried = tl.dot(to_z, w_z, carried, input_precision=PRECISION)
        carried = tl.dot(to_kept, w_n, carried, input_precision=PRECISION)
        of_r = tl.dot(tl.trans(to_r), state, of_r, input_precision=PRECISION)
        of_z = tl.dot(tl.trans(to_z), state, of_z, input_precision=PRECISION)
        of_n = tl.dot(tl.trans(to_kept), state, of_n, input_precision=PRECISION)
        of_bias += to_kept
    share = tl.program_id(0) * 2 + tl.program_id(1)
    own = to_weight + share * 3 * H * H + _square(H)
    tl.store(own, of_r)
    tl.store(own + H * H, of_z)
    tl.store(own + 2 * H * H, of_n)
    tl.store(to_bias + share * H + tl.arange(0, H), tl.sum(of_bias, 0))


def _launch(kernel: Any, inputs: Tensor, weight: Tensor, *others: Tensor) -> None:
    """TF32 is used where cuDNN would use it."""
    length, batch = inputs.shape[:2]
    precision = "tf32" if torch.backends.cudnn.allow_tf32 else "ieee"
    with torch.cuda.device_of(inputs):
        grid = triton.cdiv(batch, _LINES), 2
        kernel[grid](inputs, weight, *others, length, batch, weight.shape[2], _LINES, precision)


class _Recurrence(torch.autograd.Function):
    """TxBx6H projected inputs, 2x3HxH weights and the candidate's 2xH recurrent bias -> TxBx2H states."""

    @staticmethod
    def forward(ctx: Any, inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        states = inputs.new_empty(*inputs.shape[:2], bias.numel())
        _launch(_forward, inputs, weight, bias, states)
        ctx.save_for_backward(inputs, weight, bias, states)
        return states

    @staticmethod
    @torch.autograd.function.once_differentiable
    def backward(ctx: Any, incoming: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        inputs, weight, bias, states = ctx.saved_tensors
        programs = triton.cdiv(inputs.shape[1], _LINES)
        to_inputs, (to_weight, to_bias) = (
            torch.empty_like(inputs),
            (x.new_empty(programs, *x.shape) for x in (weight, bias)),
        )
        _launch(_backward, inputs, weight, bias, states, incoming.contiguous(), to_inputs, to_weight, to_bias)
        return to_inputs, to_weight.sum(0), to_bias.sum(0)


@torch.compiler.disable
def run(steps: Tensor, weight_ih: Tensor, weight_hh: Tensor, bias: Tensor, bias_n: Tensor) -> Tensor:
    """TxBxC -> TxBx2H. The parameters are stacked by direction."""
    projected = F.linear(steps, weight_ih.flatten(0, 1), bias.flatten())
    return _Recurrence.apply(projected.contiguous(), weight_hh, bias_n.contiguous())
