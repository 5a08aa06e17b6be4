"""What a record says of a network, a data set and the software."""

import hashlib
import inspect
import json
import platform
import re
from importlib.metadata import version
from pathlib import Path
from typing import Any

import torch
from torch import nn

from .. import files
from ..api import Method
from ..data.dataset import Dataset
from ..networks import Built
from ..records.schema import Board, Protocol, SubsetInfo, stages


def board(data: Dataset, protocol: Protocol) -> Board:
    subsets = [SubsetInfo(name=s.name, size=len(s), total=s.total, fingerprint=s.fingerprint) for s in data.subsets]
    return Board(
        data=data.name,
        subsets=subsets,
        limit=data.limit,
        synthetic=data.synthetic,
        degradation=data.degradation,
        protocol=protocol,
    )


def versions() -> dict[str, str]:
    packages = ("stisr-bench", "torch", "numpy", "pillow")
    return {"python": platform.python_version()} | {name: version(name) for name in packages}


def _source_hash(built: Built) -> str:
    """Of the files that define the builder and every layer that is not torch's own."""
    parts = {built.descriptor.build, *(kind for layer in built.module.modules() for kind in type(layer).__mro__)}
    paths = set()
    for part in parts:
        module = inspect.getmodule(part)
        if module and module.__name__.partition(".")[0] != "torch" and getattr(module, "__file__", None):
            paths.add(Path(str(module.__file__)))
    contents = [path.read_bytes().replace(b"\r\n", b"\n") for path in paths if path.is_file()]
    return files.sha256(b"".join(sorted(contents)))


def _weights_hash(built: Built) -> str | None:
    """Of the file; for a module that came without one, of its tensors."""
    if built.checkpoint:
        return files.sha256(built.checkpoint.path)
    tensors = {key: value for key, value in built.module.state_dict().items() if isinstance(value, torch.Tensor)}
    digest = hashlib.sha256()
    for key, tensor in tensors.items():
        digest.update(key.encode() + tensor.cpu().contiguous().view(-1).view(torch.uint8).numpy().tobytes())
    return digest.hexdigest() if tensors else getattr(built.module, "weights_sha256", None)


def count_parameters(network: nn.Module) -> int:
    return sum(parameter.numel() for parameter in network.parameters())


def _stable(value: object) -> str:
    return re.sub(r" at 0x[0-9a-fA-F]+", "", str(value))


def _is_untaught(stage: dict[str, Any]) -> bool:
    return "samples" in stage and not stage.get("teacher")


def network(built: Built) -> dict[str, Any]:
    """The fields that a row and a column share."""
    descriptor = built.descriptor
    training = built.checkpoint.training if built.checkpoint else {}
    options, notes = dict(built.options), [descriptor.note]
    if isinstance(descriptor, Method):
        options["mask"] = built.mask
        if descriptor.text_focus and training and all(map(_is_untaught, stages(training))):
            notes.append("trained without its text-focus loss")
    return {
        "name": built.name,
        "title": built.title,
        "spec": str(built.spec),
        "target": Path(built.spec.target).name,
        "options": json.loads(json.dumps(options, default=_stable)),
        "weights_sha256": _weights_hash(built),
        "source_sha256": _source_hash(built),
        "parameters": count_parameters(built.module) if built.checkpoint or isinstance(descriptor, Method) else None,
        "training": training,
        "citation": descriptor.citation,
        "note": "; ".join(filter(None, notes)),
    }
