"""What differs on an NVIDIA GPU. The parity tests run there too."""

import pandas as pd
import pytest
import torch
from torch import nn

import harness
from harness import devices, weights
from harness.acceleration import duplicate, for_training
from harness.acceleration.gru import FastGRU
from harness.evaluation.verify import differences
from harness.spec import Spec
from harness.training import loop
from tests.support import close

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no CUDA device")


def outputs_and_gradients(layer, x, scale=1.0, mixed=False):
    x = x.to(next(layer.parameters())).requires_grad_()
    with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
        output = layer(x)[0]
    return output, *torch.autograd.grad(scale * output.double().sin().sum(), [x, *layer.parameters()])


def assert_as_in_double(layer, shape, tolerance, **settings):
    x, fast = torch.randn(shape), for_training(duplicate(layer).cuda())
    with devices.full_precision(torch.device("cuda")):
        ours = outputs_and_gradients(fast, x, **settings)
    for found, exact in zip(ours, outputs_and_gradients(layer.double(), x, **settings), strict=True):
        close(found.double(), exact.detach(), tolerance * exact.abs().max().item())
    return fast


@pytest.mark.parametrize(("size", "shape", "batch_first"), [(32, (64, 37, 24), False), (16, (3, 1, 24), True)])
def test_the_fused_gru_has_the_same_outputs_and_gradients(size, shape, batch_first):
    pytest.importorskip("triton")
    torch.manual_seed(0)
    layer = nn.GRU(24, size, bidirectional=True, batch_first=batch_first)
    assert type(assert_as_in_double(layer, shape, 2e-5)) is FastGRU


@pytest.mark.parametrize(("kind", "size"), [(nn.GRU, 32), (nn.GRU, 40), (nn.LSTM, 32)])
def test_small_gradients_survive_mixed_precision(kind, size):
    torch.manual_seed(0)
    assert_as_in_double(kind(24, size, bidirectional=True), (16, 40, 24), 3e-2, scale=1e-9, mixed=True)


@pytest.mark.parametrize("method", ["bicubic", "lapsrn", "tsrgan", "mtsr", "tsrman"])
def test_a_gpu_scores_as_a_cpu_does(method):
    on_cpu, on_gpu = (harness.evaluate(method, limit=4, device=device) for device in ("cpu", "cuda"))
    assert differences(on_cpu, on_gpu) == ([], 0)


def test_a_gpu_trains_as_a_cpu_does(root, tmp_path):
    """With the spatial transformer, and with batches from other processes."""
    settings = {"samples": 12, "batch_size": 4, "held_out": 2, "validations": 1}
    with devices.full_precision(torch.device("cuda")):
        made = [
            loop.train(Spec("tsrn", {"blocks": "1"}), root, tmp_path / d, None, settings, d) for d in ("cpu", "cuda")
        ]
    on_cpu, on_gpu = (pd.read_csv(file.with_name("log.csv")).loss for file in made)
    assert list(on_gpu) == pytest.approx(list(on_cpu), rel=0.01)
    assert weights.read(made[1]).training["samples"] == 12
