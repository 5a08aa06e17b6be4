"""The GPU's GRU kernels, in Triton's interpreter."""

import pytest

from tests.support import PROJECT, python

SCRIPT = """
import torch
from harness.acceleration import gru

torch.manual_seed(0)
layer, x = torch.nn.GRU(24, 32, bidirectional=True), torch.randn(5, 19, 24, requires_grad=True)
stacked = [torch.stack(pair) for pair in zip(*layer.all_weights)]
ours, stock = (
    (y, *torch.autograd.grad(y.sin().mean(), [x, *layer.parameters()])) for y in (gru._fused(x, *stacked), layer(x)[0])
)
print(max(((a - b).abs().max() / b.abs().max()).item() for a, b in zip(ours, stock)))
"""


def test_the_kernels_give_torchs_outputs_and_gradients(monkeypatch):
    pytest.importorskip("triton")
    monkeypatch.setenv("TRITON_INTERPRET", "1")  # read when Triton is imported
    assert float(python("-c", SCRIPT, cwd=PROJECT).stdout) < 2e-5
