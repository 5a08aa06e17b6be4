"""The SR networks against the reference code's outputs, with the tolerances of parity/README.md."""

import pytest
import torch

from harness import Method
from harness.acceleration import for_inference
from harness.layers.rectifier import set_corner_alignment
from tests.support import close, golden, load_reference, pipeline

MANIFESTS = "srcnn vdsr srresnet srresnet_mask edsr lapsrn tsrn tsrn_nomask tsrn_nostn tbsrn tbsrn_mask"


@pytest.mark.parametrize("manifest", MANIFESTS.split())
@torch.no_grad()
def test_output_as_written_and_optimised(manifest, tmp_path, device):
    built = load_reference(Method, manifest.partition("_")[0], manifest, tmp_path)
    lr, expected = pipeline("lr")[:2, : 3 + built.mask].to(device), golden(manifest)["output"]
    close(built.module.to(device)(lr), expected, 2e-4)
    close(for_inference(built.module, lr.device, lambda network: network(lr[:1]))(lr), expected, 2e-4)
    if manifest == "edsr":
        assert (built.options, built.title) == ({"blocks": 32, "width": 256}, "EDSR")


@pytest.mark.parametrize("name", ["tsrn", "tbsrn"])
@torch.no_grad()
def test_spatial_transformer_in_training(name, tmp_path, device):
    built = load_reference(Method, name, name, tmp_path)
    stn, expected = built.module.to(device).train().stn, golden(name)
    lr = pipeline("lr")[:, : 3 + built.mask].to(device)
    close(stn.points(lr), expected["train_points"], 1e-5)
    for aligned in (True, False):
        set_corner_alignment(stn, aligned)
        close(stn(lr)[:2], expected[f"train_warp_align_{aligned}".lower()], 5e-3)
