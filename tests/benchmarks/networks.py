"""The tuned path against the project's own eager one, side by side: `python -m tests.benchmarks.networks [DIR]`.

Weights are the parity formula's, so the full recognizers run without their checkpoints.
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

CPU, COUNT = torch.device("cpu"), 64


def milliseconds(work, count=COUNT):
    """The better of two runs, an image."""
    times = []
    for _ in range(2):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return 1000 * min(times) / count


@torch.no_grad()
def inference(name, network, call, images, same, batch):
    runner = Runner(network, call, images[:4], call(network, images[:4]), same)
    eager = milliseconds(lambda: [call(network, part) for part in images.split(batch)])
    return name, eager, milliseconds(lambda: Team().map(runner, images.split(batch), CPU))


def training_step(name, lr, hr, mixed=False):
    """Forward and backward. The eager side is always float32."""

    def step(network, mixed):
        with torch.autocast("cpu", torch.bfloat16, enabled=mixed):
            output = network(lr)
        (output.float() - hr).square().mean().backward()

    eager, tuned = untrained(Method, name), acceleration.for_training(untrained(Method, name).module)
    lr, hr = (with_mask(lr), with_mask(hr)) if eager.mask else (lr, hr)
    cases = (eager.module, False), (tuned, mixed)
    return f"{name} training{', mixed' * mixed}", *(milliseconds(partial(step, *case), len(lr)) for case in cases)


def main(data=None):
    devices.keep_freed_memory()
    pairs, rows = dataset.load(data, limit=COUNT).spread(COUNT), []
    lr, hr = to_float(pairs.lr), to_float(pairs.hr)
    with tempfile.TemporaryDirectory() as folder:
        for name in ("srresnet", "tsrn", "tbsrn"):
            built = load_reference(Method, name, name, Path(folder))
            rows.append(inference(name, built.module, partial(super_resolve, mask=built.mask), lr, checks.agree, 16))
        for name in ("aster", "moran", "crnn"):
            rows.append(
                inference(name, load_reference(Recognizer, name, name, Path(folder)).module, read, hr, list.__eq__, 32)
            )
    rows += [training_step(name, lr[:16], hr[:16]) for name in ("srresnet", "edsr", "vdsr", "tsrn")]
    rows += [training_step(name, lr[:16], hr[:16], mixed=True) for name in ("tsrn", "tsrgan", "tsrman")]
    print(tabulate([(*row, row[1] / row[2]) for row in rows], ["", "eager ms", "tuned ms", "ratio"], floatfmt=".1f"))


if __name__ == "__main__":
    main(*sys.argv[1:])
