"""Checkpoints in torch's format from before 1.6."""

import argparse
import io
import pickle
from collections import Counter, OrderedDict, deque

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from harness import legacy, weights
from harness.errors import WeightsError
from tests.support import Touches


def saved(content):
    torch.save(content, file := io.BytesIO(), _use_new_zipfile_serialization=False)
    return file.getvalue()


def assert_same(found, expected):
    torch.testing.assert_close(dict(found), dict(expected), rtol=0, atol=0)


@given(
    st.lists(st.integers(0, 4), max_size=3),
    st.sampled_from(
        [torch.float32, torch.float64, torch.float16, torch.bfloat16, torch.int64, torch.uint8, torch.bool]
    ),
)
def test_tensors_come_back_as_they_were(shape, dtype):
    whole = torch.arange(3 * np.prod(shape, dtype=int)).view(3, *shape).to(dtype)
    content = {"whole": whole, "part": whole[1], "turned": whole[1:].transpose(0, -1)}
    content["parameter"] = torch.nn.Parameter(whole.clone(), requires_grad=False)
    assert_same(legacy.read(io.BytesIO(saved(content))), content)


def test_other_objects_are_passed_over_and_never_run(tmp_path):
    tensors = torch.nn.BatchNorm2d(2).state_dict()
    others = [Touches(tmp_path / "ran"), argparse.Namespace(a=1), np.float32(1), Counter("ab"), deque([1, 2]), {1}]
    (file := tmp_path / "best.pth").write_bytes(saved({"state_dict": tensors, "others": others}))
    assert_same(weights.read(file).tensors, tensors)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "tensor",
    [
        b"ctorch._utils\n_rebuild_tensor\n(%btR",
        b"ctorch.cuda\nFloatTensor\n)R(%btb",
    ],
)
def test_files_of_python_2_and_a_gpu(tensor):
    """Byte strings, an OrderedDict made from a list, and a storage that is a part of another."""
    storage = b"(U\x07storagectorch.cuda\nFloatStorage\nU\x011U\x06cuda:0K\x04(U\x012K\x01K\x03ttQ"
    place = storage + b"K\x01ctorch\nSize\nK\x02\x85\x85RK\x01\x85"
    content = b"\x80\x02ccollections\nOrderedDict\n]](U\x01w" + tensor % place + b"ea\x85R."
    head = b"".join(pickle.dumps(value, 2) for value in (0x1950A86A20F9469CFC6C, 1001, {"little_endian": True}))
    data = pickle.dumps(["1"], 2) + np.array(4, "<i8").tobytes() + np.arange(4, dtype="<f4").tobytes()
    assert_same(legacy.read(io.BytesIO(head + content + data)), {"w": torch.tensor([2.0, 3.0])})


def test_a_file_that_is_cut_off_anywhere_is_refused(tmp_path):
    whole = saved(OrderedDict(a=torch.ones(3), b=torch.ones(2)))
    for length in range(len(whole)):
        (file := tmp_path / "best.pth").write_bytes(whole[:length])
        with pytest.raises(WeightsError, match="not a usable checkpoint"):
            weights.read(file)


def test_a_pickled_module_is_no_state_dict(tmp_path):
    (file := tmp_path / "best.pth").write_bytes(saved(torch.nn.Linear(1, 1)))
    with pytest.raises(WeightsError, match="no state dict"):
        weights.read(file)
