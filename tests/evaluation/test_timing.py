import itertools
from pathlib import Path

import pandas as pd
import pytest
import torch

from harness.evaluation import session, timing
from harness.records.store import Store
from harness.spec import Spec
from harness.training import ablation

pytestmark = pytest.mark.usefixtures("no_figures")

QUICK = "run-all", "--limit", 1, "--recognizer", "crnn-lite"
NETWORK = """
import torch
class {name}(torch.nn.Module):
    def forward(self, x):
        {line}
        return torch.nn.functional.interpolate(x, scale_factor=2)
"""


@pytest.fixture
def turns(monkeypatch):
    """The name of the method of each turn, in order."""
    names, turn = [], timing.Stopwatch.turn

    def noted(watch):
        names.append(watch.method and watch.method.name)
        turn(watch)

    monkeypatch.setattr(timing.Stopwatch, "turn", noted)
    return names


def stored_rates():
    (stored,), _ = Store(Path()).timings("sample-limit1")
    return {(rate.names, rate.batch): rate for rate in stored.rates}


def test_a_slow_spell_falls_on_all_rows_alike(cli, monkeypatch):
    calls = itertools.count()
    monkeypatch.setattr(timing, "_timed", lambda call, images: (call(images), 2.0 if next(calls) < 24 else 1.0))
    assert cli(*QUICK, "--method", "bicubic", "--method", "srcnn").code == 0
    rates = stored_rates()
    assert {rates[name, 1].median for name in ("bicubic", "srcnn")} == {1.0}
    assert {rates[name, 16].median for name in ("bicubic", "srcnn")} == {16.0}


def test_a_studys_variants_take_turns_and_keep_their_own_speed(cli, monkeypatch):
    variants = {str(blocks): Spec("srresnet", {"blocks": str(blocks)}) for blocks in (1, 2)}
    monkeypatch.setattr(ablation, "studies", lambda: {"depth": variants})
    timed = []

    def clock(call, images):
        timed.append(blocks := int(call.__self__.info.options["blocks"]))
        return images, blocks / 10

    monkeypatch.setattr(timing, "_timed", clock)
    assert cli("ablate", "depth", "--no-training").code == 0
    assert [blocks for blocks, _ in itertools.groupby(timed)] == [1, 2] * timing.TURNS
    assert list(pd.read_csv("reports/papers/depth-measured.csv")["FPS, SR alone batch 1"]) == [10, 5]


def test_large_rows_do_not_wait_in_memory(cli, turns, monkeypatch):
    monkeypatch.setattr(session, "_MOST_WAITING", 1000)
    assert cli(*QUICK, "--method", "srcnn", "--method", "bicubic").code == 0
    assert turns == ["srcnn"] * timing.TURNS + ["bicubic", None] * timing.TURNS


def test_a_failure_while_timing_costs_only_that_speed(cli):
    Path("tires.py").write_text(NETWORK.format(name="Tires", line="assert len(x) < 16, 'out of memory'"))
    done = cli(*QUICK, "--method", "tires.py:Tires", "--method", "bicubic")
    assert done.code == 1 and done.err.count("error: Tires") == 1 and "out of memory" in done.err
    assert {names for names, _ in stored_rates()} == {"bicubic", "bicubic + crnn-lite", "crnn-lite"}
    assert Path("results/sample-limit1/Tires.json").exists()


def test_each_project_is_timed_with_its_own_modules(cli):
    for name in ("first", "second"):
        Path(name).mkdir()
        Path(name, "late_blocks.py").write_text(f"{name} = 2")
        Path(name, "net.py").write_text(NETWORK.format(name=name, line=f"from late_blocks import {name}"))
    done = cli(*QUICK, "--method", "first/net.py:first", "--method", "second/net.py:second")
    assert done.code == 0 and {("first", 1), ("second", 1)} <= stored_rates().keys()


@pytest.mark.parametrize(
    ("name", "expected"),
    [("AMD EPYC", "AMD EPYC family 25 model 17"), ("AMD EPYC 9654 96-Core Processor",) * 2],
)
def test_processors_with_a_generic_name_are_told_apart(tmp_path, monkeypatch, name, expected):
    (tmp_path / "cpuinfo").write_text(f"processor\t: 0\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: {name}\n")
    monkeypatch.setattr(timing, "_CPU_INFO", tmp_path / "cpuinfo")
    assert timing.machine(torch.device("cpu")).hardware == expected
