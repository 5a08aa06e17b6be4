"""Checkpoints from before torch 1.6, such as the released recognizers. Torch reads them only by running their code.

A file is five pickles (a magic number, a version, facts about the machine, the content, the storages' keys), and then
each storage as a 64-bit count and its little-endian elements.
"""

import pickle
from collections import OrderedDict
from typing import Any, BinaryIO, Self

import torch

_MAGIC = (0x1950A86A20F9469CFC6C).to_bytes(10, "little")
_TYPES = {
    "Double": torch.float64,
    "Float": torch.float32,
    "Half": torch.float16,
    "BFloat16": torch.bfloat16,
    "Long": torch.int64,
    "Int": torch.int32,
    "Short": torch.int16,
    "Char": torch.int8,
    "Byte": torch.uint8,
    "Bool": torch.bool,
}


class _Ignored:
    """Stands in for every class and function that a state dict does not need, so that none is imported or called."""

    def __init__(self, *arguments: Any) -> None:
        pass

    def __call__(self, *arguments: Any) -> Self:
        return self

    __setstate__ = __setitem__ = extend = __init__


class _View:
    """A tensor's storage, offset, size and stride. The oldest files give them as the state of an empty tensor."""

    def __init__(self, *state: Any) -> None:
        self.state = state

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.state = state


class _Reader(pickle.Unpickler):
    def __init__(self, file: BinaryIO, types: dict[str, torch.dtype]) -> None:
        super().__init__(file, encoding="latin-1")
        self.types = types

    def find_class(self, module: str, name: str) -> Any:
        if module in ("torch", "torch.cuda") and name.endswith(("Storage", "Tensor")):
            return _View if name.endswith("Tensor") else _TYPES[name.removesuffix("Storage")]
        known = {
            "collections.OrderedDict": OrderedDict,
            "torch.Size": tuple,
            "torch._utils._rebuild_tensor": _View,
            "torch._utils._rebuild_tensor_v2": _View,
            "torch._utils._rebuild_parameter": lambda data, *_: data,
        }
        return known.get(f"{module}.{name}", _Ignored)

    def persistent_load(self, pid: Any) -> Any:
        """The storage's key, and where in it this part starts."""
        if pid[0] != "storage":  # a pickled module's source
            return _Ignored
        _, dtype, key, _, _, part = pid
        self.types[key] = dtype
        return key, part[1] if part else 0


def read(file: BinaryIO) -> Any:
    """The content, with the tensors of its dictionaries on the CPU."""
    if _MAGIC not in file.read(32):
        raise ValueError("torch did not write it")
    file.seek(0)
    types: dict[str, torch.dtype] = {}
    *_, content, keys = (_Reader(file, types).load() for _ in range(5))
    storages = {}
    for key in keys:
        size = int.from_bytes(header := file.read(8), "little") * types[key].itemsize
        if len(header) < 8 or len(data := bytearray(file.read(size))) < size:
            raise ValueError("it is cut off")
        storages[key] = torch.frombuffer(data, dtype=types[key]) if size else torch.empty(0, dtype=types[key])

    def filled(value: Any) -> Any:
        if isinstance(value, _View):
            (key, start), offset, size, stride, *_ = value.state
            return storages[key].as_strided(size, stride, start + offset)
        return {name: filled(inner) for name, inner in value.items()} if isinstance(value, dict) else value

    return filled(content)
