"""Checkpoints: safe reading, strict loading, and our own safetensors files."""

import json
import pickle
import re
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import save as serialise
from torch import Tensor, nn

from . import files, legacy
from .errors import WeightsError, describe

FORMAT = 1
_METADATA_KEY = "stisr_bench"
_WRAPPERS = ("state_dict_G", "state_dict", "model_state_dict", "model", "params_ema", "params", "net")
# Old checkpoints lack the counters; the spline's buffers are constants that the module computes too.
_OPTIONAL = re.compile(r"num_batches_tracked$|(^|\.)tps\.(inverse_kernel|padding_matrix|target_\w+)$")


@dataclass
class Checkpoint:
    """A file's tensors and, for our own files, the network's options and how it was trained."""

    path: Path
    tensors: dict[str, Tensor]
    options: dict[str, Any] = field(default_factory=dict)
    training: dict[str, Any] = field(default_factory=dict)


def read(path: Path, renames: Sequence[tuple[str, str | None]] = ()) -> Checkpoint:
    """Read a safetensors or torch file without running pickled code."""
    if not path.is_file():
        raise WeightsError(f"{path} not found; expected a .safetensors or torch checkpoint file")
    try:
        tensors, about = _read_safetensors(path) if path.suffix == ".safetensors" else (_read_torch(path), {})
    except WeightsError:
        raise
    except Exception as error:
        unsafe = isinstance(error, pickle.UnpicklingError) and re.search(r"GLOBAL (\S+)", str(error))
        cause = f"it holds the pickled object {unsafe[1]}" if unsafe else describe(error).split(". ")[0]
        raise WeightsError(f"{path} is not a usable checkpoint ({cause}); expected a state dict") from error
    if about.get("format", FORMAT) > FORMAT:
        raise WeightsError(f"{path} has format {about['format']}; expected {FORMAT}. Upgrade stisr-bench")
    renamed = {new: value for key, value in tensors.items() if (new := _rename(key, renames))}
    return Checkpoint(path, renamed, about.get("options", {}), about.get("training", {}))


def _read_safetensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    with safe_open(path, "pt") as file:
        about = json.loads((file.metadata() or {}).get(_METADATA_KEY, "{}"))
        return {key: file.get_tensor(key) for key in file.keys()}, about  # noqa: SIM118 (not a dict)


def _read_torch(path: Path) -> dict[str, Tensor]:
    with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # torch remarks on pickle protocols
        is_zip = file.peek().startswith(b"PK")
        content = torch.load(file, map_location="cpu", weights_only=True) if is_zip else legacy.read(file)
    if isinstance(content, Mapping):
        content = next((content[key] for key in _WRAPPERS if isinstance(content.get(key), Mapping)), content)
    if not isinstance(content, Mapping) or not all(isinstance(value, Tensor) for value in content.values()):
        raise WeightsError(f"{path} holds no state dict; expected one, bare or under {', '.join(_WRAPPERS)}")
    tensors = dict(content)
    while tensors and all(re.match(r"(module|_orig_mod)\.", key) for key in tensors):
        tensors = {key.partition(".")[2]: value for key, value in tensors.items()}
    return tensors


def _rename(key: str, renames: Sequence[tuple[str, str | None]]) -> str | None:
    for pattern, replacement in renames:
        if replacement is not None:
            key = re.sub(pattern, replacement, key)
        elif re.search(pattern, key):
            return None
    return key


def load(module: nn.Module, checkpoint: Checkpoint, name: str) -> None:
    """Load all of a checkpoint into all of a module, or nothing."""
    own, given = module.state_dict(), checkpoint.tensors
    faults = {
        "missing": [key for key in own if key not in given and not _OPTIONAL.search(key)],
        "unexpected": [key for key in given if key not in own],
        "of another shape": [
            f"{key} is {list(value.shape)}, expected {list(own[key].shape)}"
            for key, value in given.items()
            if key in own and value.shape != own[key].shape
        ],
    }
    if found := [f"{len(keys)} tensors {fault} (first: {keys[0]})" for fault, keys in faults.items() if keys]:
        raise WeightsError(f"{checkpoint.path} does not fit {name}: {'; '.join(found)}")
    if broken := [key for key, value in given.items() if value.isnan().any()]:
        raise WeightsError(f"{checkpoint.path}: {broken[0]} holds NaN; expected finite weights")
    module.load_state_dict(own | given)


def save(path: Path, module: nn.Module, options: Mapping[str, Any], training: Mapping[str, Any], half: bool) -> None:
    """Write a file that `weights=` takes. With `half`, parameters are float16; statistics stay float32."""
    halved = {name for name, _ in module.named_parameters(remove_duplicate=False)} if half else set()
    tensors = {
        key: (value.half() if key in halved else value).cpu().clone(memory_format=torch.contiguous_format)
        for key, value in module.state_dict().items()
    }
    write(Checkpoint(path, tensors, dict(options), dict(training)))


def write(checkpoint: Checkpoint) -> None:
    about = json.dumps({"format": FORMAT, "options": checkpoint.options, "training": checkpoint.training}, default=str)
    files.write(checkpoint.path, serialise(checkpoint.tensors, {_METADATA_KEY: about}))


def count_indices(tensors: Mapping[str, Tensor], prefix: str) -> int:
    """How many numbered children a checkpoint has under `prefix`."""
    return len({key.removeprefix(prefix).partition(".")[0] for key in tensors if key.startswith(prefix)})
