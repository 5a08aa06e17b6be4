"""Where networks run, and with which numerical settings."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from operator import attrgetter
from typing import Any

import torch

from .errors import SpecError, describe


def choose(name: str | torch.device | None) -> torch.device:
    """The named device, else the best one present. Under torchrun, each process takes its own GPU."""
    if name in (None, "auto"):
        name = "cuda" if torch.cuda.is_available() else "mps" if torch.backends.mps.is_available() else "cpu"
    if name == "cuda" and "LOCAL_RANK" in os.environ:
        name = f"cuda:{os.environ['LOCAL_RANK']}"
    try:
        return torch.zeros(1, device=name).add(1).device
    except (RuntimeError, AssertionError, ImportError) as error:
        cause = describe(error).split(". ")[0]
        raise SpecError(f"device {name!r} is not usable ({cause}); expected cpu, cuda[:N] or mps") from None


def emulates_bfloat16(device: torch.device) -> bool:
    """Whether this is an x86 processor with no bfloat16 instructions."""
    cpu = torch.cpu.get_capabilities()
    return device.type == "cpu" and cpu["architecture"] == "x86_64" and not (cpu["avx512_bf16"] or cpu["amx_bf16"])


def keep_freed_memory() -> None:
    """Stop glibc from returning each freed activation to the system and faulting it in again."""
    if platform.libc_ver()[0] == "glibc":
        libc, trim_threshold, mmap_threshold = ctypes.CDLL(None), -1, -3
        libc.mallopt(mmap_threshold, 32 << 20)
        libc.mallopt(trim_threshold, 2**31 - 1)


def _float32_backends() -> list[Any]:
    names = "cuda.matmul", "cudnn.conv", "cudnn.rnn", "mkldnn.matmul", "mkldnn.conv", "mkldnn.rnn"
    return list(attrgetter(*names)(torch.backends))


def _set_precision(matmul: str, cudnn_tf32: bool, by_backend: list[str]) -> None:
    """Torch has two sets of switches, and reading the older raises an error unless they agree."""
    torch.set_float32_matmul_precision(matmul)
    torch.backends.cudnn.allow_tf32 = cudnn_tf32
    for backend, precision in zip(_float32_backends(), by_backend, strict=True):
        backend.fp32_precision = precision


@contextmanager
def settings_kept() -> Iterator[None]:
    """Undoes any change to the default type, the threads, or how float32 is computed."""
    dtype, threads = torch.get_default_dtype(), torch.get_num_threads()
    by_backend = [backend.fp32_precision for backend in _float32_backends()]
    try:
        older = torch.get_float32_matmul_precision(), torch.backends.cudnn.allow_tf32
    except RuntimeError:
        older = "highest", True  # their defaults
    try:
        yield
    finally:
        _set_precision(*older, by_backend)
        torch.set_default_dtype(dtype)
        torch.set_num_threads(threads)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """Float32 proper: no TF32, and no autocast of the caller's."""
    with settings_kept(), torch.autocast(device.type, enabled=False):
        torch.set_default_dtype(torch.float32)
        _set_precision("highest", False, ["ieee"] * len(_float32_backends()))
        yield
