"""The recognizers against the reference code's outputs, with the tolerances of parity/README.md."""

from collections import OrderedDict

import numpy as np
import pytest
import torch

from harness import Recognizer, networks
from harness.acceleration import for_inference
from harness.layers.rectifier import set_corner_alignment
from harness.recognizers.aster import spell
from harness.recognizers.beam import beam_search
from harness.recognizers.parts import as_sequence, grey_input
from harness.spec import Spec
from harness.text import normalise
from tests.support import close, golden, load_reference, pipeline, reference_tensors

HR, BICUBIC = pipeline("hr")[:, :3], pipeline("bicubic")[:, :3]


@pytest.fixture
def hr(device):
    return HR.to(device)


@pytest.fixture(params=["as written", "optimised"])
def load(request, tmp_path, hr):
    def loaded(name):
        network = load_reference(Recognizer, name, name, tmp_path).module.to(hr.device)
        return network if request.param == "as written" else for_inference(network, hr.device, lambda n: n(hr[:1]))

    with torch.no_grad():
        yield loaded


def check_texts(network, hr, expected, suffix=""):
    assert list(map(normalise, network(hr))) == list(expected[f"text{suffix}"])
    assert list(map(normalise, network(BICUBIC.to(hr.device)))) == list(expected[f"text_bicubic{suffix}"])


def test_aster(load, hr):
    aster, expected = load("aster"), golden("aster")
    close(aster.stn.points(2 * hr - 1), expected["points"], 1e-5)
    close(aster.stn.tps.inverse_kernel, expected["inverse_kernel"], 5e-3)
    close(aster.stn.tps.target_coordinate_repr[::37], expected["target_coordinate_repr"], 1e-5)
    for aligned in (True, False):
        set_corner_alignment(aster, aligned)
        suffix, features = f"_align_{aligned}".lower(), aster.encode(hr)
        close(aster.stn(2 * hr - 1)[:2], expected[f"rectified{suffix}"], 5e-3)
        close(features[..., ::16], expected[f"features{suffix}"], 2e-2)
        logits = aster.decoder.greedy(features, 100)
        close(logits[:, :4], expected[f"logits{suffix}"], 0.1)
        greedy = logits.argmax(-1)
        close(greedy.masked_fill((greedy == aster.end).cumsum(1) > 0, -1), expected[f"greedy_ids{suffix}"], 0)
        close(beam_search(aster.decoder, features, aster.end), expected[f"ids{suffix}"], 0)
        check_texts(aster, hr, expected, suffix)


def test_aster_spelling():
    expected = golden("aster")
    assert [normalise(spell(ids)) for ids in expected["spelling_ids"].tolist()] == list(expected["spelling_text"])


def test_moran(load, hr):
    moran, expected = load("moran"), golden("moran")
    close(grey_input(hr)[:2], expected["input"], 2e-5)
    for aligned in (True, False):
        set_corner_alignment(moran, aligned)
        suffix, features = f"_align_{aligned}".lower(), moran.encode(hr)
        close(moran.rectifier(grey_input(hr))[:2], expected[f"rectified{suffix}"], 1e-4)
        close(features[..., ::16], expected[f"features{suffix}"], 1e-3)
        close(moran.decoder.greedy(features, 20), expected[f"logits{suffix}"], 5e-3)
        close(moran.reverse_decoder.greedy(features, 20), expected[f"logits_r2l{suffix}"], 5e-3)
        check_texts(moran, hr, expected, suffix)


def test_crnn(load, hr):
    crnn, expected = load("crnn"), golden("crnn")
    close(grey_input(hr)[:2], expected["input"], 2e-5)
    close(as_sequence(crnn.cnn(grey_input(hr)))[..., ::16], expected["features"], 1e-3)
    close(crnn.logits(hr), expected["logits"], 5e-3)
    check_texts(crnn, hr, expected)


@pytest.mark.parametrize("name", ["aster", "moran", "crnn"])
@torch.no_grad()
def test_files_shaped_like_the_released_ones(name, tmp_path):
    """The legacy pickle; ASTER's wrapper and stored spline; MORAN's prefix; no batch counters before torch 0.4."""
    tensors = reference_tensors(name)
    if name == "aster":
        spline = load_reference(Recognizer, name, name, tmp_path).module.stn.tps.state_dict(prefix="tps.")
        spline["tps.target_control_points"] += 1
        content = {"state_dict": OrderedDict(tensors | spline), "iters": 7, "best_res": 0.9}
    else:
        prefix = "module." * (name == "moran")
        content = OrderedDict((prefix + key, value) for key, value in tensors.items() if "num_batches" not in key)
    torch.save(content, tmp_path / "demo.pth.tar", _use_new_zipfile_serialization=False)
    network = networks.load(Recognizer, Spec(name, {"weights": str(tmp_path / "demo.pth.tar")})).module
    assert list(map(normalise, network(HR))) == list(golden(name)["text" if name == "crnn" else "text_align_true"])
    if name == "aster":
        np.testing.assert_equal(
            network.stn.tps.target_control_points.numpy(), spline["tps.target_control_points"].numpy()
        )
