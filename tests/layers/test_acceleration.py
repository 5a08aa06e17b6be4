import pytest
import torch
from torch import nn
from torch.nn import functional as F

from harness.acceleration import convolutions, duplicate, for_inference, for_training, fourier, winograd
from harness.acceleration.attention import attention
from harness.acceleration.folding import FoldedNorm
from harness.acceleration.linear import linear
from harness.evaluation import checks
from harness.evaluation.runners import Runner
from tests.support import close


@pytest.mark.parametrize(
    ("layer", "shape"),
    [
        (nn.GRU(6, 4, bidirectional=True), (5, 3, 6)),
        (nn.GRU(6, 4, bidirectional=True, batch_first=True), (1, 7, 6)),
        (nn.Sequential(nn.Conv2d(3, 4, 1), nn.Mish()), (2, 3, 4, 4)),
        (nn.Sequential(nn.Conv2d(3, 4, 1), nn.PReLU(init=-0.3)), (2, 3, 4, 4)),
        (nn.Conv2d(32, 3, 9, padding=4), (2, 32, 6, 8)),
        (nn.Conv2d(32, 4, 3, padding=1, bias=False), (2, 32, 5, 8)),
    ],
)
def test_fast_layers_have_the_same_outputs_and_gradients(layer, shape):
    torch.manual_seed(0)
    x, fast = (4 * torch.randn(shape)).requires_grad_(), for_training(duplicate(layer))
    assert [type(part) for part in fast.modules()] != [type(part) for part in layer.modules()]

    def everything(module):
        outputs = module(x) if isinstance(module, nn.GRU) else [module(x)]
        return *outputs, *torch.autograd.grad(sum(y.sin().mean() for y in outputs), [x, *module.parameters()])

    for ours, stock in zip(everything(fast), everything(layer), strict=True):
        close(ours, stock.detach(), 2e-5)
    with torch.no_grad():
        for ours, stock in zip(fast(x), layer(x), strict=True):
            close(ours, stock, 2e-5)


@pytest.fixture
def tiled(monkeypatch):
    """The kernel size of each convolution that went through tiles, which are allowed on any processor."""
    sizes, convolve = [], winograd.convolve
    monkeypatch.setattr(convolutions, "_TILES_PAY", dict.fromkeys(winograd.TILES, True))
    monkeypatch.setattr(winograd, "convolve", lambda x, w, b: sizes.append(w.shape[2]) or convolve(x, w, b))
    return sizes


def assert_same_in_double(layer, shape, results, tolerance):
    """`tolerance` is relative to each result's largest value."""
    x = torch.randn(shape).contiguous(memory_format=torch.channels_last)
    ours = results(for_training(duplicate(layer)), x.requires_grad_())
    for found, exact in zip(
        ours, results(duplicate(layer).double(), x.detach().double().requires_grad_()), strict=True
    ):
        close(found, exact.detach(), tolerance * exact.abs().max().item())


@pytest.mark.parametrize(
    ("channels", "kernel", "bias", "size", "expected"),
    [
        ((32, 40), 3, True, (5, 16, 128), [3]),  # in two parts of unequal size
        ((40, 32), 3, False, (45, 4, 4), [3]),
        ((32, 32), 5, True, (2, 16, 16), [5]),
        ((32, 3), 9, True, (2, 24, 56), [5]),
        ((32, 32), 3, True, (9, 6, 16), []),
        ((32, 3), 9, False, (9, 12, 32), []),
    ],
)
def test_tiles_give_the_direct_sums_and_their_gradients(tiled, channels, kernel, bias, size, expected):
    def results(module, x):
        output = module(x)
        return output, *torch.autograd.grad(output.sin().sum(), [x, *module.parameters()])

    torch.manual_seed(0)
    layer = nn.Conv2d(*channels, kernel, padding=kernel // 2, bias=bias)
    assert_same_in_double(layer, (size[0], channels[0], *size[1:]), results, 2e-5)
    assert tiled == expected


def test_tiles_are_for_training_only(tiled):
    layer, x = for_training(nn.Conv2d(32, 32, 3, padding=1)), torch.rand(2, 16, 16, 32).permute(0, 3, 1, 2)
    with torch.no_grad():
        layer(x)
    with torch.autocast("cpu", torch.bfloat16):
        layer(x)
        with torch.no_grad():
            layer(x.bfloat16())
    layer(x.contiguous())
    assert tiled == []
    layer(x)
    assert tiled == [3]


@pytest.mark.parametrize(("height", "kernel"), [(16, 5), (9, 5), (8, 3), (1, 5)])
def test_waves_give_the_direct_sums_and_their_gradients(height, kernel):
    torch.manual_seed(0)
    given = [torch.randn(shape, requires_grad=True) for shape in ((2, 3, height, 7), (4, 3, kernel, kernel), (4,))]
    outputs = fourier.convolve(*given), F.conv2d(*(x.double() for x in given), padding=kernel // 2)
    for found, exact in zip(*((y, *torch.autograd.grad(y.sin().sum(), given)) for y in outputs), strict=True):
        close(found, exact.detach(), 2e-5 * exact.abs().max().item())


def distance(found, exact):
    return ((found.double() - exact).norm() / exact.norm()).item() / torch.finfo(torch.bfloat16).eps


@pytest.mark.parametrize("size", [(5, 16, 128), (16, 6, 10)])  # the first is in two parts of unequal size
def test_tiles_serve_mixed_precision_training_within_its_rounding(tiled, size):
    torch.manual_seed(0)
    layer = nn.Conv2d(32, 40, 3, padding=1)
    fast, plain = for_training(duplicate(layer)), layer.double()
    x, gradient = (torch.randn(*size, channels).bfloat16().permute(0, 3, 1, 2) for channels in (32, 40))
    with torch.autocast("cpu", torch.bfloat16):
        found = fast(x.requires_grad_())
    exact = plain(x.double())
    assert tiled == [3] and found.dtype == torch.bfloat16
    ours, stock = (
        (y, *torch.autograd.grad(y, [x, *module.parameters()], gradient.to(y.dtype)))
        for y, module in ((found, fast), (exact, plain))
    )
    assert max(map(distance, ours, stock, strict=True)) < 1


def test_waves_serve_mixed_precision_training_within_its_rounding(monkeypatch):
    calls, convolve = [], fourier.convolve
    monkeypatch.setattr(fourier, "convolve", lambda *given: calls.append(1) or convolve(*given))
    torch.manual_seed(0)
    layer = for_training(nn.Conv2d(32, 32, 5, padding=2))
    x = torch.randn(4, 8, 64, 32).bfloat16().permute(0, 3, 1, 2)
    exact = layer(x.float())
    with torch.autocast("cpu", torch.bfloat16):
        with torch.no_grad():
            layer(x)
        assert not calls
        found = layer(x)
    assert calls and found.dtype == torch.bfloat16
    assert distance(found, exact) < 1


@pytest.mark.parametrize("activation", [nn.Mish(), nn.PReLU()])
def test_a_gradient_penalty_has_the_stock_gradients(tiled, activation):
    def results(module, x):
        (slopes,) = torch.autograd.grad(module(x).square().sum(), x, create_graph=True)
        return torch.autograd.grad(slopes.square().sum(), [*module.parameters()])

    torch.manual_seed(0)
    assert_same_in_double(nn.Sequential(nn.Conv2d(32, 32, 3, padding=1), activation), (2, 32, 16, 16), results, 2e-5)
    assert tiled == [3]


class Wired(nn.Module):
    def __init__(self, wiring):
        super().__init__()
        self.conv, self.norm, self.wiring = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), wiring
        self.norm.running_mean += 1

    def forward(self, x):
        return self.wiring(self, x)


@pytest.mark.parametrize(
    ("wiring", "folds"),
    [
        (lambda m, x: m.norm(m.conv(x)), True),
        (lambda m, x: m.norm(y := m.conv(x)) + y, False),
        (lambda m, x: m.norm(m.conv(x).relu_()), False),
        (lambda m, x: m.norm(m.conv(m.conv(x))), False),
        (lambda m, x: m.norm(m.conv(x)) + m.norm(x), False),
    ],
)
@torch.no_grad()
def test_a_norm_is_folded_only_where_that_is_exact(wiring, folds):
    network, x = Wired(wiring).eval(), torch.rand(2, 3, 4, 4)
    fast = for_inference(network, x.device, lambda copy: copy(x))
    assert isinstance(fast.norm, FoldedNorm) == folds
    close(fast(x), network(x), 1e-5)


@torch.no_grad()
def test_a_network_that_relies_on_its_memory_layout_runs_as_written():
    network, x = (
        nn.Sequential(nn.Conv2d(3, 3, 3), Wired(lambda m, x: x.view(len(x), -1))).eval(),
        torch.rand(2, 3, 6, 6),
    )
    runner = Runner(network, lambda module, images: module(images), x, network(x), checks.agree)
    assert not runner.optimised
    close(runner(x), network(x), 0)


@pytest.mark.parametrize("gain", [1, 100])  # the second overflows unless the maximum is subtracted
@torch.no_grad()
def test_attention_by_head_is_the_stock_attention(gain):
    torch.manual_seed(0)
    query, key, value = torch.randn(3, 2, 256, 3, 16).transpose(2, 3)
    expected = F.scaled_dot_product_attention(gain * query.double(), key.double(), value.double())
    close(attention(gain * query, key, value), expected, 2e-6 * gain)


@pytest.mark.parametrize("cores", [1, 2])  # two leave a head over
@pytest.mark.parametrize("offset", [0, 20])  # the second overflows unless the maximum is subtracted
def test_mixed_precision_attention_is_as_exact_as_a_softmax(monkeypatch, cores, offset):
    def results(attend, *given):
        mixed = attend(*given)
        return mixed, *torch.autograd.grad(mixed, given, gradient.to(mixed.dtype))

    def softmax(query, key, value):
        return (query / 4 @ key.mT).softmax(-1) @ value

    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    torch.manual_seed(0)
    *given, gradient = torch.randn(4, 1, 128, 3, 16).transpose(2, 3)
    given[0][..., 0] = given[1][..., 0] = offset
    given = [x.bfloat16().requires_grad_() for x in given]
    exact = results(F.scaled_dot_product_attention, *(x.double() for x in given))
    for ours, plain, wanted in zip(results(attention, *given), results(softmax, *given), exact, strict=True):
        assert distance(ours, wanted) < 2 * distance(plain, wanted)


@pytest.mark.parametrize("cores", [1, 2])
@pytest.mark.parametrize("gain", [1, 100])
def test_float32_attention_has_the_stock_gradients(monkeypatch, cores, gain):
    def results(attend, *given):
        mixed = attend(*given)
        return mixed, *torch.autograd.grad(mixed, given, gradient.to(mixed.dtype))

    monkeypatch.setattr(torch, "get_num_threads", lambda: cores)
    monkeypatch.setattr("harness.acceleration.attention._FLOAT32_PAYS", True)
    torch.manual_seed(0)
    shapes = (96, 16), (128, 16), (128, 8), (96, 8)  # fewer queries than keys, and narrower values
    query, key, value, gradient = (torch.randn(1, length, 3, depth).transpose(1, 2) for length, depth in shapes)
    given = [x.requires_grad_() for x in (gain * query, key, value)]
    exact = results(F.scaled_dot_product_attention, *(x.double() for x in given))
    stock = results(F.scaled_dot_product_attention, *given)
    for ours, plain, wanted in zip(results(attention, *given), stock, exact, strict=True):
        assert distance(ours, wanted) < 2 * distance(plain, wanted)


@torch.no_grad()
def test_linear_is_the_stock_one_on_strided_tensors():
    torch.manual_seed(0)
    x, weight, bias = torch.randn(64, 3, 200).permute(1, 2, 0), torch.randn(96, 128)[:, 64:], torch.randn(96)
    close(linear(x, weight, bias), F.linear(x.double(), weight.double(), bias.double()), 2e-5)
