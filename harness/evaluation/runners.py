"""Networks made ready to run: optimised, and safe to call from several threads."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .. import acceleration
from .lockstep import in_lockstep

_AS_WRITTEN = threading.Lock()  # one for all, since two networks from one file can share state too


class Runner[Result: (Tensor, list[str])]:
    """Gives each thread an optimised copy of a network, if two such copies, run at once on halves of `probe`,
    give `expected`. Otherwise threads take turns with the network itself.
    """

    def __init__(
        self,
        network: nn.Module,
        call: Callable[[nn.Module, Tensor], Result],
        probe: Tensor,
        expected: Result,
        same: Callable[[Result, Result], bool],
    ) -> None:
        self._call: Callable[[nn.Module, Tensor], Result] = call
        self._network, self._local = network, threading.local()
        try:
            with torch.no_grad():
                self._fast = acceleration.for_inference(network, probe.device, lambda copy: call(copy, probe[:1]))
            size = (len(probe) + 1) // 2
            halves = [slice(start, start + size) for start in range(0, len(probe), size)]
            results = in_lockstep(self._on_own_copy, [probe[half] for half in halves])
            self.optimised = all(same(result, expected[half]) for result, half in zip(results, halves, strict=True))
        except Exception:  # it cannot be copied, or relies on a memory layout
            self.optimised = False
        if not self.optimised:
            vars(self).pop("_fast", None)

    def __call__(self, images: Tensor) -> Result:
        if self.optimised:
            return self._on_own_copy(images)
        with _AS_WRITTEN, torch.no_grad():
            return self._call(self._network, images)

    def _on_own_copy(self, images: Tensor) -> Result:
        if not hasattr(self._local, "network"):
            self._local.network = acceleration.duplicate(self._fast, share_weights=True)
        with torch.no_grad():
            return self._call(self._local.network, images)
