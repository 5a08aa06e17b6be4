"""The tuned path against the project's own eager one, side by side: `python -m tests.benchmarks.networks [DIR]`.

Weights are the parity formula's, so the full recognizers run without their checkpoints.
The device is the best one present.
"""

import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import torch
from tabulate import tabulate

from harness import Method, Recognizer, acceleration, devices
from harness.data import dataset
from harness.data.tensors import to_float, with_mask
from harness.evaluation import checks
from harness.evaluation.calls import read, super_resolve
from harness.evaluation.runners import Runner
from harness.evaluation.team import Team
from tests.support import load_reference, untrained

DEVICE = devices.choose(None)
ON_CPU = DEVICE.type == "cpu"
COUNT, BATCH = (64, 16) if ON_CPU else (256, 128)


def milliseconds(work, count=COUNT):
    """The best of a few runs, an image."""
    times = []
    for _ in range(2 if ON_CPU else 4):
        start = time.perf_counter()
        work()
        if not ON_CPU:
            torch.accelerator.synchronize()
        times.append(time.perf_counter() - start)
    return 1000 * min(times) / count


@torch.no_grad()
@devices.full_precision(DEVICE)
def inference(name, network, call, images, same, batch):
    runner = Runner(network.to(DEVICE), call, images[:4], same)
    eager = milliseconds(lambda: [call(network, part) for part in images.split(batch)])
    return name, eager, milliseconds(lambda: Team().map(runner, images.split(batch), DEVICE))


def training_step(name, lr, hr, mixed=False):
    """Forward and backward. The eager side is always float32."""

    def step(network, mixed):
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=mixed):
            output = network(lr)
        (output.float() - hr).square().mean().backward()

    eager, tuned = untrained(Method, name), acceleration.for_training(untrained(Method, name).module.to(DEVICE))
    lr, hr = (with_mask(lr), with_mask(hr)) if eager.mask else (lr, hr)
    cases = (eager.module.to(DEVICE), False), (tuned, mixed)
    return f"{name} training{', mixed' * mixed}", *(milliseconds(partial(step, *case), len(lr)) for case in cases)


def main(data=None):
    devices.keep_freed_memory()
    pairs, rows = dataset.load(data, limit=COUNT).spread(COUNT), []
    lr, hr = to_float(pairs.lr).to(DEVICE), to_float(pairs.hr).to(DEVICE)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("srresnet", "tsrn", "tbsrn"):
            built = load_reference(Method, name, name, Path(folder))
            call = partial(super_resolve, mask=built.mask)
            rows.append(inference(name, built.module, call, lr, checks.agree, BATCH))
        for name in ("aster", "moran", "crnn"):
            built = load_reference(Recognizer, name, name, Path(folder))
            rows.append(inference(name, built.module, read, hr, list.__eq__, 2 * BATCH))
    rows += [training_step(name, lr[:BATCH], hr[:BATCH]) for name in ("srresnet", "edsr", "vdsr", "tsrn")]
    rows += [training_step(name, lr[:BATCH], hr[:BATCH], mixed=True) for name in ("tsrn", "tsrgan", "tsrman")]
    print(tabulate([(*row, row[1] / row[2]) for row in rows], ["", "eager ms", "tuned ms", "ratio"], floatfmt=".3g"))


if __name__ == "__main__":
    main(*sys.argv[1:])
