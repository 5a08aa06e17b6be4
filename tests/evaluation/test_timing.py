import pytest
import torch

from harness.evaluation import timing


@pytest.mark.parametrize(
    ("name", "expected"),
    [("AMD EPYC", "AMD EPYC family 25 model 17"), ("AMD EPYC 9654 96-Core Processor",) * 2],
)
def test_processors_with_a_generic_name_are_told_apart(tmp_path, monkeypatch, name, expected):
    (tmp_path / "cpuinfo").write_text(f"processor\t: 0\ncpu family\t: 25\nmodel\t\t: 17\nmodel name\t: {name}\n")
    monkeypatch.setattr(timing, "_CPU_INFO", tmp_path / "cpuinfo")
    assert timing.machine(torch.device("cpu")).hardware == expected
