import threading

import pytest
import torch
from torch import nn

import harness
from harness.evaluation import checks, lockstep
from harness.evaluation.runners import Runner

STATEFUL = """
import torch
from torch import nn

TAPPED, OUTPUT = {}, torch.empty(16, 3, 32, 128)

class Plain(nn.Module):
    def __init__(self):
        super().__init__()
        self.up, self.blur = nn.Upsample(scale_factor=2), nn.AvgPool2d(5, 1, 2)
    def forward(self, x):
        large = self.up(x)
        return self.blur(large) / 2 + self.recall(large) / 2
    def recall(self, large): return large
class KeepsAnAttribute(Plain):
    def forward(self, x):
        self.kept = self.up(x)
        return super().forward(x)
    def recall(self, large): return self.kept
class HooksIntoAGlobal(Plain):
    def __init__(self):
        super().__init__()
        self.up.register_forward_hook(lambda layer, x, y: TAPPED.update(large=y))
    def recall(self, large): return TAPPED["large"]
class HooksIntoItself(Plain):
    def __init__(self):
        super().__init__()
        self.tapped = {}
        self.up.register_forward_hook(lambda layer, x, y: self.tapped.update(large=y))
    def recall(self, large): return self.tapped["large"]
class ReusesItsOutput(Plain):
    def __init__(self):
        super().__init__()
        self.output = OUTPUT.clone()
    def forward(self, x): return self.output[: len(x)].copy_(super().forward(x))
class ReusesAGlobalOutput(Plain):
    def forward(self, x): return OUTPUT[: len(x)].copy_(super().forward(x))
"""


@pytest.mark.parametrize(
    ("name", "copied"),
    [
        ("KeepsAnAttribute", True),
        ("ReusesItsOutput", True),
        ("HooksIntoAGlobal", False),
        ("HooksIntoItself", False),
        ("ReusesAGlobalOutput", False),
    ],
)
def test_where_a_method_keeps_its_state_changes_no_result(cli, tmp_path, name, copied):
    (tmp_path / "stateful.py").write_text(STATEFUL)
    assert ("optimisations apply" in cli("check", f"stateful.py:{name}").out) == copied
    found, expected = (
        harness.evaluate(f"stateful.py:{each}", limit=8, batch_size=4, recognizers="crnn-lite").samples
        for each in (name, "Plain")
    )
    assert found["mse"].tolist() == pytest.approx(expected["mse"].tolist(), rel=1e-5)


class Layered(nn.Module):
    def __init__(self):
        super().__init__()
        torch.manual_seed(0)
        self.conv, self.norm, self.up = nn.Conv2d(3, 3, 1), nn.BatchNorm2d(3), nn.Upsample(scale_factor=2)

    def forward(self, x):
        return self.up(x + self.norm(self.conv(x)) / 10)


class WithAHook(Layered):
    def __init__(self):
        super().__init__()
        self.norm.register_forward_hook(lambda layer, x, y: setattr(self, "tapped", y))

    def forward(self, x):
        self.norm(self.conv(x))
        return self.up(x + self.tapped / 10)


class WithALambda(Layered):
    def __init__(self):
        super().__init__()
        self.detail = lambda x: self.norm(self.conv(x))

    def forward(self, x):
        return self.up(x + self.detail(x) / 10)


@pytest.mark.parametrize("kind", [WithAHook, WithALambda])
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_evaluate_scores_a_module_that_refers_to_itself_and_puts_it_back(kind, dtype):
    def state(network):
        return [*network.state_dict().values(), *(weight.grad for weight in network.parameters())]

    network, plain = kind().to(dtype), Layered().to(dtype)
    for each in (network, plain):
        each(torch.linspace(0, 1, 3 * 16 * 64, dtype=dtype).view(1, 3, 16, 64)).sum().backward()
    found, expected = (harness.evaluate(each, limit=4, recognizers="crnn-lite").samples for each in (network, plain))
    assert found["mse"].tolist() == pytest.approx(expected["mse"].tolist(), rel=1e-4)
    assert all(layer.training for layer in network.modules())
    torch.testing.assert_close(state(network), state(plain), rtol=0, atol=0)


def test_a_recognizer_that_shares_a_runtime_outside_torch_runs_as_written():
    runtime = {}

    def read(network, images):
        runtime["input"] = images.tolist()
        return list(map(str, runtime["input"]))

    probe = torch.arange(4)
    assert not Runner(nn.Identity(), read, probe, ["0", "1", "2", "3"], list.__eq__).optimised


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_a_probe_of_any_size_is_compared_whole(count):
    probe = torch.arange(float(count))
    wrong = torch.cat([probe[:-1], probe[-1:] + 1])
    assert Runner(nn.Identity(), nn.Module.__call__, probe, probe, checks.agree).optimised
    assert not Runner(nn.Identity(), nn.Module.__call__, probe, wrong, checks.agree).optimised


def test_lockstep_survives_unequal_work_and_a_lock(monkeypatch):
    monkeypatch.setattr(lockstep, "_PATIENCE", 0.01)
    lock = threading.Lock()

    def count(steps):
        return sum(1 for _ in range(steps))

    def guarded(steps):
        with lock:
            return count(steps)

    assert lockstep.in_lockstep(count, [1, 5]) == lockstep.in_lockstep(guarded, [1, 5]) == [1, 5]
