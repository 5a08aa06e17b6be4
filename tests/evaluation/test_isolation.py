"""One network's imports and settings reach neither the next network nor the caller."""

import importlib
import random
import sys
from contextlib import nullcontext
from pathlib import Path

import pytest
import torch

import harness
from harness import devices, networks
from harness.importing import imports_kept
from harness.records import store
from harness.spec import Spec
from harness.training import ablation

NETWORK = """
{imports}
from torch import nn

class Net(nn.Module):
    def forward(self, x):
        {late}
        return nn.functional.interpolate(x, scale_factor=2) * GAIN
"""
STRICT = """
import torch
{setting}
class Strict(torch.nn.Module):
    def forward(self, x):
        assert torch.get_float32_matmul_precision() == "highest" and not torch.backends.cudnn.allow_tf32
        assert torch.backends.mkldnn.conv.fp32_precision == "ieee"
        return torch.nn.functional.interpolate(x, scale_factor=2)
"""
CLIMB = "import pathlib, sys; sys.path.append(str(pathlib.Path(__file__).parent / '..'))\n"
LAYOUTS = {  # the network's file, the file that it imports, and how
    "module": ("net.py", "blocks.py", "from blocks import GAIN", ""),
    "folder": ("net.py", "blocks/gain.py", "from blocks.gain import GAIN", ""),
    "package": ("net.py", "blocks/__init__.py", "from blocks import GAIN", ""),
    "late": ("net.py", "blocks.py", "", "from blocks import GAIN"),
    "parent": ("model/net.py", "blocks.py", CLIMB + "from blocks import GAIN", ""),
}


@pytest.fixture(autouse=True)
def no_blocks():
    for name in ("blocks", "blocks.gain"):
        sys.modules.pop(name, None)


def project(folder, gain, layout="module"):
    network, other, imports, late = LAYOUTS[layout]
    for name, text in ((network, NETWORK.format(imports=imports, late=late)), (other, f"GAIN = {gain}")):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return f"{folder / network}:Net,name={folder.name}"


def psnr(spec):
    return harness.evaluate(str(spec), limit=3, recognizers="crnn-lite").value("psnr")


@pytest.mark.parametrize("layout", LAYOUTS)
def test_two_projects_get_their_own_modules(run_all, cli, nets, tmp_path, layout):
    gains = {"first": 1.0, "second": 0.5}
    assert run_all(*(project(tmp_path / name, gain, layout) for name, gain in gains.items())).code == 0
    for name, gain in gains.items():
        stored = store.read(Path(f"results/sample-limit3/{name}.json"))
        assert stored.value("psnr") == pytest.approx(psnr(f"{nets}:Near,gain={gain}"))
    assert cli("verify", "--limit", 3).code == 0


@pytest.mark.parametrize("layout", ["module", "folder", "package", "late"])
def test_projects_in_any_order_beside_the_working_folder(tmp_path, monkeypatch, layout):
    specs = {gain: project(tmp_path / name, gain, layout) for gain, name in enumerate(("new", "new/old", "other"))}
    monkeypatch.syspath_prepend(tmp_path / "new")
    draw = random.Random(0)
    for gain in draw.choices(list(specs), k=60):
        with draw.choice([nullcontext, imports_kept])():
            network = networks.load(harness.Method, Spec.parse(specs[gain])).module
            assert network(torch.ones(1, 3, 16, 64)).mean() == gain


def test_the_callers_module_of_that_name_is_neither_used_nor_lost(nets, tmp_path, monkeypatch):
    project(tmp_path / "mine", 1.0)
    monkeypatch.syspath_prepend(tmp_path / "mine")
    mine, path = importlib.import_module("blocks"), list(sys.path)
    assert psnr(project(tmp_path / "other", 0.5)) == psnr(f"{nets}:Near,gain=0.5")
    assert sys.modules["blocks"] is mine and sys.path == path


def test_an_edit_beside_the_file_is_seen_by_the_next_call(nets, tmp_path):
    for gain in (1.0, 0.25):
        assert psnr(project(tmp_path / "mine", gain)) == psnr(f"{nets}:Near,gain={gain}")


def test_a_module_runs_once_however_projects_alternate(tmp_path, capsys):
    specs = [project(tmp_path / name, f"{gain}; print('{name}')") for name, gain in (("a", 1.0), ("b", 0.5))]
    scores = [psnr(spec) for spec in specs * 2]
    assert scores[:2] == scores[2:] and scores[0] > scores[1]
    assert capsys.readouterr().out == "a\nb\n"


def test_a_data_folder_does_not_hide_the_callers_package(tmp_path, monkeypatch):
    project(tmp_path / "library", "1.0; import sys; sys.imports += 1", "package")
    monkeypatch.syspath_prepend(tmp_path / "library")
    monkeypatch.setattr(sys, "imports", 0, raising=False)
    importlib.import_module("blocks")
    spec = project(tmp_path / "mine", 0.5)
    (tmp_path / "mine/blocks.py").unlink()
    (tmp_path / "mine/blocks").mkdir()
    psnr(spec)
    assert sys.imports == 1


def test_a_file_beside_it_does_not_hide_the_standard_library(tmp_path):
    spec = project(tmp_path / "mine", 1.0)
    (tmp_path / "mine/wave.py").touch()
    networks.load(harness.Method, Spec.parse(spec))
    assert "mine" not in Path(importlib.util.find_spec("wave").origin).parts


@pytest.mark.parametrize(
    "setting",
    ["os.chdir(os.path.dirname(__file__))", "torch.set_default_dtype(torch.double)", "torch.set_num_threads(5)"],
)
def test_what_a_file_sets_ends_with_its_import(run_all, tmp_path, setting):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine/strict.py").write_text(STRICT.format(setting=f"import os; {setting}"))
    threads = torch.get_num_threads()
    assert run_all("mine/strict.py:Strict", "srcnn").code == 0
    assert {file.stem for file in tmp_path.glob("results/sample-limit3/*.json")} == {"Strict", "srcnn"}
    assert torch.get_num_threads() == threads


def test_check_runs_a_file_under_the_settings_of_run_all(cli, tmp_path):
    (tmp_path / "strict.py").write_text(STRICT.format(setting="torch.set_float32_matmul_precision('high')"))
    assert cli("check", f"{tmp_path}/strict.py:Strict").code == 0


def test_a_plugin_does_not_set_the_threads_for_a_study(monkeypatch, tmp_path):
    (tmp_path / "greedy.py").write_text(
        "import harness, torch; torch.set_num_threads(5); METHOD = harness.Method(torch.nn.Identity, studies={'s': {}})"
    )
    (tmp_path / "greedy-1.dist-info").mkdir()
    (tmp_path / "greedy-1.dist-info/METADATA").write_text("Name: greedy\nVersion: 1\n")
    (tmp_path / "greedy-1.dist-info/entry_points.txt").write_text("[stisr_bench.methods]\ngreedy = greedy:METHOD\n")
    monkeypatch.syspath_prepend(tmp_path)
    threads = torch.get_num_threads()
    assert "s" in ablation.studies() and torch.get_num_threads() == threads


@pytest.mark.parametrize(
    "setting",
    [
        "torch.set_float32_matmul_precision('medium')",
        "torch.set_default_dtype(torch.bfloat16)",
        "torch.backends.cuda.matmul.allow_tf32 = True",
        "torch.backends.cuda.matmul.fp32_precision = 'tf32'",
        "torch.backends.cudnn.conv.fp32_precision = 'ieee'",
        "torch.backends.mkldnn.conv.fp32_precision = 'bf16'",
    ],
)
def test_scoring_is_in_float32_whoever_asked_for_less(nets, tmp_path, setting):
    def state():
        return [backend.fp32_precision for backend in devices._float32_backends()]

    (tmp_path / "strict.py").write_text(STRICT.format(setting=setting))
    expected = psnr(f"{nets}:Near")
    assert psnr(tmp_path / "strict.py:Strict") == expected
    with devices.settings_kept():
        exec(setting, {"torch": torch})
        callers = state()
        assert psnr(tmp_path / "strict.py:Strict") == expected and state() == callers
