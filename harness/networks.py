"""From a SPEC to a module: options, construction and weights."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import nn

from . import devices, registry, weights
from .api import Method, Network
from .errors import HarnessError, SpecError, WeightsError, describe
from .spec import Spec, convert, convert_value, parameters


@dataclass
class Built:
    """A module with all that is known of it. `options` holds every option of its builder."""

    spec: Spec
    descriptor: Network
    module: nn.Module
    options: dict[str, Any]
    mask: bool
    checkpoint: weights.Checkpoint | None = None

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def title(self) -> str:
        title = self.descriptor.title
        if "name" in self.spec.options or not title:
            return self.name
        return title if isinstance(title, str) else title(self.options)


@devices.settings_kept()  # research code often changes them as it is imported
def load(kind: type[Network], spec: Spec) -> Built:
    """A network to be scored: in eval mode, and never with random weights."""
    descriptor = registry.find(kind, spec)
    named = spec.options.get("weights")
    default = descriptor.weights_file if descriptor.has_weights else None
    built = build(descriptor, spec, named or default)
    if built.checkpoint is None and next(built.module.parameters(), None) is not None:
        place = f", or the file {descriptor.weights_file} (see `fetch`)" if descriptor.weights else ""
        raise WeightsError(f"{spec.target} has parameters but no weights; expected weights=FILE{place}")
    built.module.eval()
    return built


def build(
    descriptor: Network, spec: Spec, path: Path | str | None, defaults: Mapping[str, Any] | None = None, seed: int = 0
) -> Built:
    """Options come from the SPEC, else the checkpoint, else `defaults`, else the builder."""
    known = parameters(descriptor.build)
    typed = {key: value for key, value in spec.options.items() if key not in ("name", "weights")}
    mask = isinstance(descriptor, Method) and descriptor.mask
    checkpoint = weights.read(Path(path).expanduser(), descriptor.renames) if path else None
    stored = _stored_options(descriptor, checkpoint) if checkpoint else {}
    if isinstance(descriptor, Method) and "mask" not in known:
        mask = convert_value("mask", typed.pop("mask", stored.pop("mask", mask)), bool)
    given = convert(typed, descriptor.build)
    stored = convert({key: value for key, value in stored.items() if key in known}, descriptor.build)
    if "weights" not in spec.options and (clash := [k for k in given if stored.get(k, given[k]) != given[k]]):
        raise WeightsError(
            f"{spec.target}'s own weights have {clash[0]}={stored[clash[0]]}; "
            f"expected weights=FILE for {spec} (make it with `train`)"
        )
    chosen = {key: value for key, value in (defaults or {}).items() if key in known} | stored | given
    try:
        with torch.random.fork_rng(devices=[]):
            torch.default_generator.manual_seed(seed)
            module = descriptor.build(**chosen)
    except HarnessError:
        raise
    except Exception as error:
        raise SpecError(f"{spec} cannot be built: {describe(error)}") from error
    if not isinstance(module, nn.Module):
        raise SpecError(f"{spec.target} builds a {type(module).__name__}; expected a torch.nn.Module")
    if checkpoint:
        weights.load(module, checkpoint, spec.target)
        checkpoint.tensors = {}
    options = {key: p.default for key, p in known.items() if p.default is not p.empty} | chosen
    return Built(spec, descriptor, module, options, bool(options.get("mask", mask)), checkpoint)


def _stored_options(descriptor: Network, checkpoint: weights.Checkpoint) -> dict[str, Any]:
    if checkpoint.options or descriptor.read_options is None:
        return dict(checkpoint.options)
    try:
        return descriptor.read_options(checkpoint.tensors)
    except KeyError:  # another network's file: loading it names the mismatch
        return {}
