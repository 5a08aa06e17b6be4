"""FPS of a method alone, of each recognizer alone, and of each pair. Only the networks are timed."""

import platform
import re
import statistics
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .. import devices
from ..data.tensors import to_float
from ..records.schema import Machine, Network, Rate, Timing
from . import provenance
from .readers import Reader
from .rows import NetworkSource
from .scoring import Bench

TURNS = 5
_ROUNDS, _SECONDS = 5, 0.05  # a turn ends after this many rounds, or with the first that passes this time
_CPU_INFO = Path("/proc/cpuinfo")


def _processor() -> str:
    """Virtual machines give many generations one name, such as "AMD EPYC". Family and model tell those apart."""
    fields = dict(re.findall(r"^(.+?)\t+: (.+)", _CPU_INFO.read_text(), re.MULTILINE)) if _CPU_INFO.exists() else {}
    name: str = fields.get("model name") or platform.processor() or platform.machine()
    if "cpu family" in fields and not re.search(r"\d{3}", name):
        return f"{name} family {fields['cpu family']} model {fields['model']}"
    return name


def machine(device: torch.device) -> Machine:
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else _processor()
    threads = torch.get_num_threads()
    return Machine(device=device.type, hardware=hardware, threads=threads, precision="float32", torch=torch.__version__)


def _timed(call: Callable[[Tensor], Any], images: Tensor) -> tuple[Any, float]:
    def now() -> float:
        if not images.is_cpu:
            torch.accelerator.synchronize(images.device)
        return time.perf_counter()

    start = now()
    return call(images), now() - start


def _rate(method: Network | None, recognizer: Network | None, batch: int, seconds: list[float]) -> Rate:
    rates = [float(f"{batch / duration:.4g}") for duration in seconds]
    low, median, high = (round(rate, 3) for rate in statistics.quantiles(rates, method="inclusive"))
    return Rate(
        method=method.key if method else None,
        recognizer=recognizer.key if recognizer else None,
        names=" + ".join(network.name for network in (method, recognizer) if network),
        batch=batch,
        median=median,
        low=low,
        high=high,
        repeats=len(rates),
        source=Rate.source_of(method, recognizer),
    )


def is_stored(
    stored: Sequence[Timing], device: torch.device, method: Network | None, readers: Sequence[Reader]
) -> bool:
    """Whether this machine has timed these networks as they are now."""
    here = machine(device)
    have = {(r.method, r.recognizer, r.source) for timing in stored if timing.machine == here for r in timing.rates}
    key = method.key if method else None
    return all((key, reader.info.key, Rate.source_of(method, reader.info)) in have for reader in readers)


class Stopwatch:
    """One row's times. Rows take `TURNS` turns in rotation, so that a machine's slow spell falls on all alike.

    With a method, each recognizer is timed straight after it on its output; without, on HR images.
    """

    def __init__(self, bench: Bench, source: NetworkSource | None, readers: Sequence[Reader]) -> None:
        self._bench, self._source, self._readers = bench, source, readers
        self.method = source.info if source else None
        self._rounds: dict[int, list[list[float]]] = {1: [], 16 if bench.device.type == "cpu" else 256: []}

    def turn(self) -> None:
        bench = self._bench
        for batch, rounds in self._rounds.items():
            pool = bench.data.spread(4 * max(batch, 8))
            images = to_float(pool.lr if self._source else pool.hr).to(bench.device)
            with devices.full_precision(bench.device):
                if not rounds:
                    self._round(images, batch, -1)  # to warm up
                start = len(rounds)
                while len(rounds) < start + _ROUNDS and sum(map(sum, rounds[start:])) < _SECONDS:
                    rounds.append(self._round(images, batch, len(rounds)))

    def _round(self, images: Tensor, batch: int, number: int) -> list[float]:
        """The seconds of the method, then of each recognizer."""
        chosen = images[(torch.arange(batch) + number * batch) % len(images)]
        output, first = _timed(self._source.upscale, chosen) if self._source else (chosen, 0.0)
        return [first, *(_timed(reader, output)[1] for reader in self._readers)]

    def result(self) -> Timing:
        rates = []
        for batch, rounds in self._rounds.items():
            if self.method:
                rates.append(_rate(self.method, None, batch, [times[0] for times in rounds]))
            for place, reader in enumerate(self._readers, 1):
                rates.append(_rate(self.method, reader.info, batch, [times[0] + times[place] for times in rounds]))
        return Timing(machine=machine(self._bench.device), versions=provenance.versions(), rates=rates)
