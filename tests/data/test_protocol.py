"""Preprocessing, metrics and losses against the reference's numbers."""

import json

import numpy as np
import pytest
import torch
from PIL import Image
from skimage.metrics import structural_similarity

import harness
from harness.api import HR_SIZE, LR_SIZE
from harness.data import dataset, images
from harness.data.tensors import to_float, with_mask
from harness.evaluation import fidelity
from harness.records import statistics
from harness.text import normalise
from harness.training import losses
from tests.support import PARITY, close, golden, pipeline, untrained


@pytest.mark.parametrize(("role", "size"), [("lr", LR_SIZE), ("hr", HR_SIZE)])
def test_resize_and_mask(role, size):
    pixels = [images.resize(images.decode(PARITY / "inputs" / f"{n}_{role}.png", ""), size) for n in range(8)]
    assert torch.equal(with_mask(to_float(np.stack(pixels))), pipeline(role))


def test_the_mask_is_pillows_on_any_colours():
    pixels = np.random.default_rng(0).integers(0, 256, (20, 16, 64, 3), np.uint8)
    pixels[0] = 77
    greys = [np.asarray(Image.fromarray(image).convert("L")) for image in pixels]
    close(with_mask(to_float(pixels))[:, 3], [grey <= grey.mean() for grey in greys], 0)


def test_bicubic_metrics_and_losses():
    expected, hr = golden("pipeline"), pipeline("hr")
    output = untrained(harness.Method, "bicubic").module(pipeline("lr"))
    close(output, expected["bicubic"], 2e-5)
    errors, similarities = (metric(output[:, :3], hr[:, :3]) for metric in (fidelity.mse, fidelity.ssim))
    close(-10 * errors.log10(), expected["psnr"], 2e-5)
    close(statistics.pooled_psnr([errors.double().numpy()]).value, expected["psnr_batch"], 2e-5)
    close(similarities, expected["ssim"], 2e-5)
    close(similarities.mean(), expected["ssim_batch"], 2e-5)
    close(losses.mse_with_gradient_prior(output, hr), expected["loss"], 1e-7)
    close(losses.gradient_prior(output, hr), expected["gradient_prior"], 1e-7)


def test_ssim_agrees_with_scikit_image(sample):
    a, b = to_float(sample.subsets[0].hr[:4]), to_float(sample.subsets[0].lr[:4].repeat(2, 1).repeat(2, 2))
    settings = {"gaussian_weights": True, "sigma": 1.5, "use_sample_covariance": False, "data_range": 1}
    padded = (torch.nn.functional.pad(x, (5, 5, 5, 5)).double().numpy() for x in (a, b))
    expected = [structural_similarity(x, y, channel_axis=0, **settings) for x, y in zip(*padded, strict=True)]
    close(fidelity.ssim(a, b), expected, 2e-5)


def test_string_filter():
    cases = json.loads((PARITY / "golden" / "strings.json").read_text())
    assert [normalise(c["label"]) == normalise(c["prediction"]) for c in cases] == [c["correct"] for c in cases]


@pytest.fixture(scope="module")
def textzoom(real):
    return dataset.load(real / "data" / "TextZoom")


def figures(record, metric, digits):
    return [round(record.value(metric, "", subset), digits) for subset in ("easy", "medium", "hard")]


def test_bicubic_on_textzoom(textzoom, nets):
    record = harness.evaluate("bicubic", textzoom, recognizers=f"{nets}:Parrot")
    assert record.info.board.is_textzoom and record.info.board.folder_name == "textzoom"
    assert figures(record, "psnr", 3) == [22.328, 18.985, 19.392]
    assert figures(record, "ssim", 4) == [0.7906, 0.6268, 0.6594]


def test_third_party_tsrn_on_textzoom(textzoom, real, nets):
    spec = f"tsrn:weights={real / 'checkpoints' / 'tsrn_third_party.pth'},name=outside"
    hard = dataset.Dataset("hard", textzoom.subsets[2:])
    assert round(harness.evaluate(spec, hard, recognizers=f"{nets}:Parrot").value("ssim"), 4) == 0.7009
