"""`harness.evaluate`: the protocol for a researcher's own code."""

import random
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import FunctionType

import numpy as np
import torch
from torch import nn

from .. import acceleration, devices
from ..api import Method
from ..data import dataset
from ..errors import SpecError
from ..importing import imports_kept
from ..networks import Built
from ..records.record import Record
from ..records.schema import Protocol
from ..spec import Spec
from .readers import open_readers
from .rows import NetworkSource, Source, check_name, open_row
from .scoring import BATCH_SIZE, Bench


@contextmanager
def _random_state_kept() -> Iterator[None]:
    states = random.getstate(), np.random.get_state()
    gpus = range(torch.cuda.device_count() if torch.cuda.is_initialized() else 0)
    try:
        with torch.random.fork_rng(gpus), torch.inference_mode(False):
            yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def _holds_functions(layer: nn.Module) -> bool:
    """A copy keeps the same hooks and lambdas, which would go on reading and writing the original."""
    held = *vars(layer).values(), *layer._forward_pre_hooks.values(), *layer._forward_hooks.values()
    return any(isinstance(value, FunctionType) for value in held)


def _borrow(module: nn.Module, cleanup: ExitStack) -> nn.Module:
    """A copy in float32 and eval mode. A module with no faithful copy is changed itself, and put back afterwards."""
    if isinstance(module, nn.DataParallel | nn.parallel.DistributedDataParallel):
        module = module.module
    if not any(map(_holds_functions, module.modules())):
        with suppress(TypeError, RuntimeError):
            return acceleration.duplicate(module).float().eval()
    for layer in module.modules():
        for state in (vars(layer), layer._buffers):
            cleanup.callback(state.update, dict(state))
    for weight in module.parameters():
        for tensor in (weight, weight.grad):
            if tensor is not None:
                cleanup.callback(setattr, tensor, "data", tensor.data)
    return module.float().eval()


def evaluate(
    method: nn.Module | str,
    data: Path | str | dataset.Dataset | None = None,
    *,
    recognizers: Sequence[str] | str = (),
    name: str | None = None,
    mask: bool = False,
    limit: int | None = None,
    device: str | torch.device | None = None,
    batch_size: int = BATCH_SIZE,
    eight_bit: bool = False,
    align_corners: bool = True,
) -> Record:
    """Score a module or a SPEC. Nothing is written until `record.save()`.

    `data` is a path, or what `harness.data.dataset.load` returned (which spares decoding at each call);
    the default is the synthetic sample set. `mask` says that a module takes the mask as a fourth channel.
    The caller's module and random state are left as they were.
    """
    if not isinstance(method, nn.Module | str):
        raise SpecError(f"cannot evaluate a {type(method).__name__}; expected a torch.nn.Module or a SPEC")
    if isinstance(data, dataset.Dataset) and limit is not None:
        raise SpecError("limit does not apply to loaded data; expected it in the call of dataset.load")
    protocol = Protocol(eight_bit=eight_bit, align_corners=align_corners)
    named = {"name": name} if name else {}
    with _random_state_kept(), imports_kept(), ExitStack() as cleanup:
        loaded = data if isinstance(data, dataset.Dataset) else dataset.load(data, limit)
        bench = Bench(loaded, protocol, devices.choose(device), batch_size)
        cleanup.enter_context(devices.full_precision(bench.device))
        source: Source
        if isinstance(method, str):
            spec = Spec.parse(method)
            source = open_row(Spec(spec.target, {**spec.options, **named}), loaded, protocol, bench.device)
        else:
            module = _borrow(method, cleanup)
            spec = Spec(f"python:{type(module).__name__}", named)
            check_name(spec)
            source = NetworkSource(Built(spec, Method(type(module)), module, {}, mask), loaded, protocol, bench.device)
        specs = [recognizers] if isinstance(recognizers, str) else recognizers
        return bench.score(source, open_readers(specs, loaded, protocol, bench.device))
