"""Networks made ready to run: optimised, and safe to call from several threads."""

import threading
from collections.abc import Callable

import torch
from torch import Tensor, nn

from .. import acceleration


class Runner[Result]:
    """Calls the optimised copy of a network if that gives `expected` for `probe`, else the network itself."""

    def __init__(
        self,
        network: nn.Module,
        call: Callable[[nn.Module, Tensor], Result],
        probe: Tensor,
        expected: Result,
        same: Callable[[Result, Result], bool],
    ) -> None:
        self._call, self._network = call, network
        self._local, self._lock = threading.local(), threading.Lock()
        with torch.no_grad():
            try:
                fast = acceleration.for_inference(network, probe.device, lambda copy: call(copy, probe[:1]))
                if same(call(fast, probe), expected):
                    self._network = fast
            except Exception:  # it cannot be copied, or relies on a memory layout
                pass
        self.optimised = self._network is not network

    @torch.no_grad()
    def __call__(self, images: Tensor) -> Result:
        if not self.optimised:
            with self._lock:
                return self._call(self._network, images)
        # A network may keep state during a call, so each thread gets its own, with shared weights.
        if not hasattr(self._local, "network"):
            self._local.network = acceleration.duplicate(self._network, share_weights=True)
        return self._call(self._local.network, images)
