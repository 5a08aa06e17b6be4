"""`check`: the checks of `run-all` on more images, with what they found."""

from collections.abc import Iterator
from functools import partial

import torch

from .. import devices, networks, registry
from ..api import Method, Recognizer
from ..data.dataset import Dataset
from ..data.tensors import to_float
from ..errors import HarnessError, OutputError, describe
from ..records.schema import Protocol
from ..spec import Spec
from . import checks, fidelity, provenance
from .calls import super_resolve
from .readers import Reader
from .rows import FolderSource
from .runners import Runner


def inspect(spec: Spec, data: Dataset, device: torch.device) -> Iterator[str]:
    """A line for each check that passes; the first that fails is raised."""
    try:
        with devices.full_precision(device), torch.no_grad():
            if spec.target == "images":
                source = FolderSource(spec, data)
                yield f"ok  {sum(len(source.outputs(s, slice(None))) for s in data.subsets)} images read"
            else:
                yield from (_recognizer if spec.target in registry.names(Recognizer) else _method)(spec, data, device)
    except HarnessError:
        raise
    except Exception as error:
        raise OutputError(f"{spec.name} fails on a batch: {describe(error)}") from error


def _method(spec: Spec, data: Dataset, device: torch.device) -> Iterator[str]:
    with devices.settings_kept():
        descriptor = registry.find(Method, spec)
        trained = "weights" in spec.options or descriptor.weights
        built = networks.load(Method, spec) if trained else networks.build(descriptor, spec, None)
    network, pairs = built.module.to(device).eval(), data.spread(16)
    lr, count = to_float(pairs.lr).to(device), provenance.count_parameters(network)
    untrained = " (no weights given: `run-all` will need weights=)" if count and not built.checkpoint else ""
    yield f"ok  built, {count:,} parameters{untrained}"
    call = partial(super_resolve, mask=built.mask)
    output = checks.check_range(call(network, lr))
    checks.check_method(partial(call, network), lr, output)
    yield f"ok  shape: Nx{3 + built.mask}x16x64 -> Nx3x32x128"
    yield f"ok  finite values, range {output.min():.2f} to {output.max():.2f}"
    yield "ok  deterministic, and independent of the rest of the batch"
    for level in (0.0, 1.0):
        call(network, torch.full_like(lr[:1], level))
    yield "ok  finite on black and on white images"
    runner = Runner(network, call, lr[:4], output[:4], checks.agree)
    yield "ok  the generic optimisations " + ("apply" if runner.optimised else "do not apply; it runs as written")
    psnr = -10 * fidelity.mse(output, to_float(pairs.hr).to(device)).mean().log10()
    yield f"    PSNR on these {len(lr)} images: {psnr:.1f} dB"


def _recognizer(spec: Spec, data: Dataset, device: torch.device) -> Iterator[str]:
    reader, pairs = Reader(spec, data, Protocol(), device), data.spread(16)
    hr = to_float(pairs.hr).to(device)
    texts = reader(hr)
    yield f"ok  returns a text for each image, such as {texts[0]!r} for {pairs.labels[0]!r}"
    if texts != [reader(image)[0] for image in hr.split(1)]:
        raise OutputError("the texts differ when images are read one by one; expected the same")
    yield "ok  deterministic, and independent of the rest of the batch"
