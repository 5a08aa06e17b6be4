"""What several test files share."""

import os
import subprocess
import sys
from pathlib import Path

import lmdb
import numpy as np
import pandas as pd
import torch

from harness import networks, registry
from harness.data import images
from harness.records import schema
from harness.records.record import Record
from harness.spec import Spec
from tests.parity.formula_weights import formula_weights

PROJECT = Path(__file__).parent.parent
PARITY = PROJECT / "tests" / "parity"
NETWORKS = """
import torch
from torch import nn

class Near(nn.Module):
    def __init__(self, gain: float = 1.0):
        super().__init__()
        self.gain = gain
    def forward(self, x):
        return nn.functional.interpolate(x, scale_factor=2) * self.gain

class Learned(nn.Sequential):
    def __init__(self):
        super().__init__(nn.Conv2d(3, 12, 3, padding=1), nn.BatchNorm2d(12), nn.Dropout(0.1), nn.PixelShuffle(2))

class Flattens(Learned):
    def forward(self, x): return self[3](self[0](x).view(len(x), -1).view(-1, 12, 16, 64))
class SkipsALayer(Learned):
    def forward(self, x): return self[3](self[0](x))
class Small(nn.Identity): pass
class NotANumber(Near):
    def forward(self, x): return super().forward(x) * torch.nan
class Bytes(Near):
    def forward(self, x): return super().forward(x) * 255
class Mixes(Near):
    def forward(self, x): return super().forward(0.9 * x + 0.1 * x.mean(0))
class Noisy(Near):
    def forward(self, x): return super().forward(x + 0.01 * torch.randn_like(x))
class Raises(Near):
    def forward(self, x): raise KeyError("boom")
class Scribbles(Near):
    def forward(self, x):
        output = super().forward(x)
        x.zero_()
        return torch.cat([output, output[:, :1]], 1), "extra"
class Parrot(nn.Module):
    def __init__(self, word: str = "the"):
        super().__init__()
        self.word = word
    def forward(self, x): return [self.word] * len(x)
"""


class Touches:
    """Unpickling this would leave a file."""

    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def golden(name):
    return np.load(PARITY / "golden" / f"{name}.npz")


def pipeline(name):
    array = torch.from_numpy(golden("pipeline")[name])
    return array / 255 if array.dtype == torch.uint8 else array


def reference_tensors(manifest):
    return {key: torch.from_numpy(value) for key, value in formula_weights(manifest).items()}


def load_reference(kind, name, manifest, folder):
    """A network loaded from a checkpoint with the reference's keys, as a user would load it."""
    file = folder / f"{manifest}.pth"
    torch.save({"state_dict_G": reference_tensors(manifest), "info": {"arch": name}}, file)
    built = networks.load(kind, Spec(name, {"weights": str(file)}))
    file.unlink()
    return built


def untrained(kind, text):
    spec = Spec.parse(text)
    return networks.build(registry.find(kind, spec), spec, None)


def close(actual, expected, tolerance):
    actual = actual.detach().cpu() if isinstance(actual, torch.Tensor) else actual
    np.testing.assert_allclose(np.asarray(actual), np.asarray(expected), rtol=0, atol=tolerance)


def entries(subset):
    found = {b"num-samples": str(len(subset)).encode()}
    for index, (lr, hr, label) in enumerate(zip(subset.lr, subset.hr, subset.labels, strict=True), 1):
        found |= {b"image_lr-%09d" % index: images.encode(lr), b"image_hr-%09d" % index: images.encode(hr)}
        found[b"label-%09d" % index] = label.encode()
    return found


def write_lmdb(folder, content):
    folder.mkdir(parents=True)
    with lmdb.open(str(folder), map_size=1 << 32, lock=False) as environment, environment.begin(write=True) as writer:
        for key, value in content.items():
            writer.put(key, value)
    return folder


def write_pairs(folder, subset):
    return write_lmdb(folder, entries(subset))


def python(*arguments, cwd=None, path=None, check=True):
    """Runs a new interpreter."""
    environment = os.environ | ({"PYTHONPATH": str(path)} if path else {})
    command = [sys.executable, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, env=environment, capture_output=True, text=True)
    assert not check or done.returncode == 0, done.stdout + done.stderr
    return done


TORCHRUN = ["-m", "torch.distributed.run", "--standalone", "--local-addr=127.0.0.1", "--nproc-per-node=2"]


def torchrun(*arguments, cwd):
    return python(*TORCHRUN, "-m", "harness", *arguments, cwd=cwd)


def made_up(name, share=0.5, sizes=None, recognizers=("crnn-lite",), labels=None, training=None, seed=0):
    """A record with invented outcomes, for testing what reads records."""
    sizes, rng = sizes or {"easy": 120, "medium": 100, "hard": 80}, np.random.default_rng(seed)
    count = sum(sizes.values())
    labels = labels or [f"word{number}" for number in range(count)]
    samples = {
        "subset": [subset for subset, size in sizes.items() for _ in range(size)],
        "index": [index + 1 for size in sizes.values() for index in range(size)],
        "label": labels,
        "mse": rng.uniform(0.005, 0.015, count).round(7),
        "ssim": rng.uniform(0.6, 0.8, count).round(7),
    }
    for column in recognizers:
        samples[column] = [label if rng.random() < share else f"x{label}" for label in labels]
    subsets = [
        schema.SubsetInfo(name=key, size=size, total=size, fingerprint=f"{key}{size}") for key, size in sizes.items()
    ]
    info = schema.RecordInfo(
        board=schema.Board(data="made-up", subsets=subsets),
        row=schema.Row(name=name, title=name, spec=name, target=name.partition("#")[0], training=training or {}),
        recognizers=[schema.Column(name=key, title=key, spec=key, target=key) for key in recognizers],
        bicubic_psnr=20,
        versions={},
    )
    return Record(info, pd.DataFrame(samples))
